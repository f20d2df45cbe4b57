"""How other commands reach a running tunnel: one JSON line each way, on a Unix socket.

The socket's name is abstract, so it belongs to the network namespace, as the interface does, and
leaves no file behind. Such a name has no permissions, so the tunnel checks who is asking.
"""

import json
import os
import re
import socket
import struct
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from burette.errors import BuretteError

if TYPE_CHECKING:
    from burette.tunnel.end import End, Status

_LONGEST_LINE_BYTES = 65536
_NEIGHBOURS_PATIENCE_S = 2


def _name(interface: str) -> str:
    return f"\0burette/tunnel/{interface}"


def _is_trusted(connection: socket.socket) -> bool:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return struct.unpack("iII", credentials)[1] in (0, os.geteuid())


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
        if _is_trusted(connection):
            with connection.makefile("rb") as lines:
                reply = _carry_out(json.loads(lines.readline(_LONGEST_LINE_BYTES)), end)
        connection.sendall(json.dumps(reply).encode() + b"\n")


def _carry_out(request: object, end: "End") -> object:
    try:
        match request:
            case {"set": list(overrides)}:
                return {"result": end.change([str(override) for override in overrides])}
            case {"reload": True}:
                return {"result": end._reload()}
    except BuretteError as error:
        return {"error": str(error)}
    return {"result": end.status()}


def ask(interface: str, request: dict[str, object]) -> Any:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(60)
        try:
            connection.connect(_name(interface))
            reply = _exchange(connection, request)
        except (OSError, ValueError):
            raise BuretteError(
                f"No tunnel answers for {interface} in this network namespace. "
                "Start one, or name its --interface."
            ) from None
    if "error" in reply:
        raise BuretteError(reply["error"])
    return reply["result"]


def _exchange(connection: socket.socket, request: dict[str, object]) -> Any:
    with suppress(BrokenPipeError):  # a refusal may already be waiting
        connection.sendall(json.dumps(request).encode() + b"\n")
    with connection.makefile("rb") as lines:
        return json.loads(lines.readline(_LONGEST_LINE_BYTES))


def _interfaces() -> list[str]:
    """Of the tunnels that listen in this network namespace."""
    sockets = Path("/proc/self/net/unix").read_text(errors="replace")
    return sorted(set(re.findall(rf" @{_name('')[1:]}([\w.-]{{1,15}})$", sockets, re.MULTILINE)))


def _neighbours_status(interface: str) -> "Status | None":
    """Any user could listen under such a name, so only those who may ask are believed."""
    with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_NEIGHBOURS_PATIENCE_S)
        connection.connect(_name(interface))
        if _is_trusted(connection):
            status: Status | None = _exchange(connection, {}).get("result")
            return status
    return None
