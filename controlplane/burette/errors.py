"""The one error that users are meant to read."""


class BuretteError(Exception):
    """Names the place, the cause and the way out, in one line."""
