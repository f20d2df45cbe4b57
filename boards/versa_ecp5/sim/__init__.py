"""Runs the board's gateware in Verilator, between its serial port and its Ethernet ports."""
