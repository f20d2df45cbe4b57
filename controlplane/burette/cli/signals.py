"""How a command that runs until it is stopped learns of the stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C or SIGTERM leaves the block, and the command goes on to its orderly end."""
    # SIGINT needs its handler too, since a shell has its background jobs ignore it.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
