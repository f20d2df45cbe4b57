"""`burette keygen`."""

from burette.settings.keys import new_key


def keygen() -> None:
    """Write a new tunnel key to standard output. Both ends need the same one."""
    print(new_key())
