"""IP addresses as people write them on a command line."""

import re
from ipaddress import (
    IPv4Address,
    IPv4Interface,
    IPv4Network,
    IPv6Address,
    IPv6Interface,
    IPv6Network,
    ip_address,
    ip_interface,
    ip_network,
)
from typing import NamedTuple

from burette.errors import BuretteError

Interface = IPv4Interface | IPv6Interface
Network = IPv4Network | IPv6Network


class SocketAddress(NamedTuple):
    ip: IPv4Address | IPv6Address
    port: int

    def __str__(self) -> str:
        return f"{self.ip}:{self.port}" if self.ip.version == 4 else f"[{self.ip}]:{self.port}"


def socket_address(option: str, text: str, default_port: int) -> SocketAddress:
    parts = re.fullmatch(r"\[(.*)\](?::(.*))?|([^:]*):([^:]*)", text.strip())
    host, port = (parts[1] or parts[3], parts[2] or parts[4]) if parts else (text.strip(), None)
    try:
        address = SocketAddress(ip_address(host or ""), int(port) if port else default_port)
    except ValueError:
        raise BuretteError(
            f"{option} {text} is not an IP address{' or a name' * (option == '--peer')}. "
            "Write it like 192.0.2.1, 192.0.2.1:7373 or [2001:db8::1]:7373."
        ) from None
    if not 1 <= address.port <= 65535:
        raise BuretteError(f"{option} {text} has a port out of range. Use 1 to 65535.")
    return address


def interface_address(option: str, text: str) -> Interface:
    try:
        if "/" in text:
            return ip_interface(text.strip())
    except ValueError:
        pass
    raise BuretteError(
        f"{option} {text} is not an address with a prefix length. "
        "Write it like 10.73.0.1/30 or fd73::1/64."
    )


def network(option: str, text: str) -> Network:
    try:
        return ip_network(text.strip())
    except ValueError:
        raise BuretteError(
            f"{option} {text} is not a network. Write it like 198.51.100.0/24, with no host bits."
        ) from None
