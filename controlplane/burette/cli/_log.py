"""Output for a command that carries traffic, which no reader may stop or hold up."""

import atexit
import io
import os
import sys
import threading
from collections import deque
from contextlib import suppress
from select import select
from typing import Literal, TextIO

_MOST_WAITING_BYTES = 1_000_000
_LAST_WORDS_S = 1.0


class _Unblocked(io.TextIOBase):
    """A thread does the writing. What a reader has gone from, or is far behind with, is lost."""

    def __init__(self, stream: TextIO) -> None:
        stream.flush()
        self._stream = stream
        self._line = ""
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._drain, daemon=True).start()
        atexit.register(self._finish)

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._stream.isatty()

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding

    def write(self, text: str) -> int:
        """Keeps a line together, so that it is lost whole or not at all."""
        with self._changed:
            self._line += text
        if text.endswith("\n"):
            self.flush()
        return len(text)

    def flush(self) -> None:
        with self._changed:
            data, self._line = self._line.encode(self.encoding, "backslashreplace"), ""
            if data and self._waiting_bytes < _MOST_WAITING_BYTES:
                self._waiting.append(data)
                self._waiting_bytes += len(data)
                self._changed.notify_all()

    def _drain(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                rest = data = self._waiting.popleft()
            with suppress(OSError):
                while rest:
                    select([], [self.fileno()], [])  # it may have been made non-blocking
                    rest = rest[os.write(self.fileno(), rest) :]
            with self._changed:
                self._waiting_bytes -= len(data)
                self._changed.notify_all()

    def _finish(self) -> None:
        self.flush()
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting_bytes, _LAST_WORDS_S)


def unblock(*names: Literal["stdout", "stderr"]) -> None:
    """From now until the process ends."""
    for name in names:
        if stream := getattr(sys, name):  # None if it was closed from the start
            setattr(sys, name, _Unblocked(stream))
