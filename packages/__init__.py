"""Builds the Debian packages and the wheels. See docs/reference/packages.md."""
