"""Drivers of the real-time host, the RTL blocks and P4 switches."""
