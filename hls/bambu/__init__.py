"""Takes the chip's kernels through PandA Bambu, Verilator, Yosys and nextpnr."""
