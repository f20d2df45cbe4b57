"""Titrated network coding for satellite links, and an exact link emulator."""
