"""Burette on real FPGA boards."""
