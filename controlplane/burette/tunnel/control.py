"""How other commands reach a running tunnel: one JSON line each way, on a Unix socket.

The socket's name is abstract, so it belongs to the network namespace, as the interface does, and
leaves no file behind. Such a name has no permissions, so the tunnel checks who is asking.
"""

import json
import os
import socket
import struct
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from burette.errors import BuretteError

if TYPE_CHECKING:
    from burette.tunnel.end import End

_LONGEST_LINE_BYTES = 65536


def _name(interface: str) -> str:
    return f"\0burette/tunnel/{interface}"


def _user_of(connection: socket.socket) -> int:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("iII", credentials)[1])


def listen(interface: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(_name(interface))
    except OSError:
        listener.close()
        raise
    listener.listen()
    listener.setblocking(False)
    return listener


def answer(listener: socket.socket, end: "End") -> None:
    """Serves one waiting request."""
    with suppress(OSError, ValueError), listener.accept()[0] as connection:
        connection.settimeout(1)
        reply: object = {"error": "Only root and the tunnel's own user may control it."}
        if _user_of(connection) in (0, os.geteuid()):
            with connection.makefile("rb") as lines:
                reply = _carry_out(json.loads(lines.readline(_LONGEST_LINE_BYTES)), end)
        connection.sendall(json.dumps(reply).encode() + b"\n")


def _carry_out(request: object, end: "End") -> object:
    match request:
        case {"set": list(overrides)}:
            try:
                return {"result": end.change([str(override) for override in overrides])}
            except BuretteError as error:
                return {"error": str(error)}
    return {"result": end.status()}


def ask(interface: str, request: dict[str, object]) -> Any:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(60)
        try:
            connection.connect(_name(interface))
            with suppress(BrokenPipeError):  # a refusal may already be waiting
                connection.sendall(json.dumps(request).encode() + b"\n")
            with connection.makefile("rb") as lines:
                reply = json.loads(lines.readline(_LONGEST_LINE_BYTES))
        except (OSError, ValueError):
            raise BuretteError(
                f"No tunnel answers for {interface} in this network namespace. "
                "Start one, or name its --interface."
            ) from None
    if "error" in reply:
        raise BuretteError(reply["error"])
    return reply["result"]
