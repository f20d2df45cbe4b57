"""The cocotb benches of the RTL. docs/verification.md describes them."""
