"""How a command that runs until it is stopped learns of the stop.

A signal is only noted, and the command looks for it between two steps. An exception from the
handler would land anywhere: in half a request, in an event loop, or in the clean-up after an
earlier signal. Signals often come twice: `timeout` sends one to the command and one to its group.
"""

import atexit
import ctypes
import os
import select
import signal

_STOPS = (signal.SIGINT, signal.SIGTERM)


class Stop:
    """From now until the process ends, Ctrl-C and SIGTERM interrupt nothing."""

    def __init__(self) -> None:
        self._event = os.eventfd(0)
        # SIGINT needs its handler too, since a shell has its background jobs ignore it.
        for number in _STOPS:
            signal.signal(number, lambda *_: os.eventfd_write(self._event, 1))
        atexit.register(_ignore_stops)

    def take_hangups_too(self) -> None:
        """For a command that must tidy up when its terminal closes. nohup still has its way."""
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, signal.getsignal(signal.SIGTERM))

    def came(self, within_s: float = 0.0) -> bool:
        return bool(select.select([self._event], [], [], within_s)[0])


def _ignore_stops() -> None:
    """As Python ends, it gives the signals that it handles their deadly default again."""
    for number in _STOPS:
        # The kernel first: Python complains of a signal that arrives while it changes a handler.
        ctypes.CDLL(None).signal(number, ctypes.c_void_p(signal.SIG_IGN))
        signal.signal(number, signal.SIG_IGN)
