"""The coder."""
