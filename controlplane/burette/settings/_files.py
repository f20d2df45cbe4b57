"""Reads a file that a user names, and never waits long: it may be a pipe or a device."""

import errno
import os
import select
import time
from pathlib import Path

_WRITER_WAIT_S = 1
_LONGEST_WAIT_S = 10
_CHUNK_BYTES = 1 << 20

# A shell's <(...) gives its text once, and a reload must not take it for an empty file.
_piped: dict[str, bytes] = {}


def read_start(path: Path, most_bytes: int) -> bytes:
    """Raises OSError, also if the end does not come."""
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        content, name = _read(fd, most_bytes), os.path.realpath(f"/proc/self/fd/{fd}")
    finally:
        os.close(fd)
    if "/fd/pipe:" in name:
        content = _piped[name] = content or _piped.get(name, b"")
    return content


def _read(fd: int, most_bytes: int) -> bytes:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    deadline_s = time.monotonic() + _LONGEST_WAIT_S
    content = bytearray()
    while len(content) < most_bytes:
        is_ready = poller.poll(1000 * _WRITER_WAIT_S)
        try:
            chunk = os.read(fd, min(most_bytes - len(content), _CHUNK_BYTES))
        except BlockingIOError:
            pass
        else:
            if not chunk and not is_ready:
                raise OSError(errno.EPIPE, "nothing writes to this pipe. Name an ordinary file")
            if not chunk:
                break
            content += chunk
        if time.monotonic() > deadline_s:
            cause = f"it has not ended after {_LONGEST_WAIT_S} s. Save it as an ordinary file first"
            raise OSError(errno.ETIMEDOUT, cause)
    return bytes(content)
