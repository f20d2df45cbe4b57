"""Experiments: what runs on a testbed, and what it measures."""
