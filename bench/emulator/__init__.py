"""The parts of emulator_bench.py."""
