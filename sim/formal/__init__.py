"""Formal proofs of the RTL. See docs/proofs.md."""
