"""Scenarios: their keys, units, presets and files."""
