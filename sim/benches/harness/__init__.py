"""Builds the RTL and plays its neighbours: streams, memory, registers and time."""
