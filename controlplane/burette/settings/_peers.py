"""A tunnel's peer as an address or a name, and the port that its inner network stands for."""

import re
from typing import NamedTuple

from burette.errors import BuretteError
from burette.settings.addresses import Interface, SocketAddress, socket_address

AUTO_PORTS = 256

_LABEL = r"[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9])?"
# One whose last label is a number is a mistyped address, which a resolver might take for another.
_NAME = re.compile(rf"((?:{_LABEL}\.)*(?!\d+\b(?!-)|0x){_LABEL}\.?)(?::(\d*))?", re.IGNORECASE)
_LONGEST_NAME = 254


class PeerName(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def read_peer(text: str, default_port: int) -> SocketAddress | PeerName:
    named = _NAME.fullmatch(text.strip())
    if not named or len(named[1]) > _LONGEST_NAME:
        return socket_address("--peer", text, default_port)
    port = int(named[2][:6]) if named[2] else default_port
    if not 1 <= port <= 65535:
        raise BuretteError(f"--peer {text} has a port out of range. Use 1 to 65535.")
    return PeerName(named[1], port)


def auto_port(first_port: int, address: Interface) -> int:
    """Both ends have the same inner network, and each of a hub's tunnels has another."""
    network = address.network
    if network.num_addresses == 1:
        raise BuretteError(
            f"--auto-port needs a first --address in a network that both ends share, not {address}."
        )
    port = first_port + int(network.network_address) // network.num_addresses % AUTO_PORTS
    if port > 65535:
        raise BuretteError(f"--auto-port would choose port {port}. Lower coding.port.")
    return port
