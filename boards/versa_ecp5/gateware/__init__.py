"""The logic around the RTL, in Migen. The bitstream and the simulation share all of it.

Its clock domains are "world" and "island" for the ports, "core" for the RTL, and "memory", which
has the controller's clock. All four are in reset while the board is stopped; "sys" is not.
"""
