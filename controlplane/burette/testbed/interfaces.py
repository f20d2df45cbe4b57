"""Checks a user's own interfaces before the host takes them."""

import socket

from pyroute2 import IPRoute

from burette.errors import BuretteError

_UP = 0x1
_ETHERNET = 1


def check_interfaces(one: str, other: str) -> None:
    if one == other:
        raise BuretteError(f"Both ends are {one}. Name two different interfaces.")
    with IPRoute() as routes:
        links = {link.get_attr("IFLA_IFNAME"): link for link in routes.get_links()}
    for name in (one, other):
        if name not in links:
            raise BuretteError(f"There is no interface {name}. There are {', '.join(links)}.")
        if links[name]["ifi_type"] != _ETHERNET:
            raise BuretteError(f"{name} is not an Ethernet interface.")
        if not links[name]["flags"] & _UP:
            raise BuretteError(f"{name} is down. Run `ip link set {name} up`.")
    try:
        socket.socket(socket.AF_PACKET, socket.SOCK_RAW).close()
    except PermissionError:
        raise BuretteError(
            f"Taking frames from {one} and {other} needs CAP_NET_RAW. Run as root, or in a user "
            "namespace that owns them (`unshare -rn`)."
        ) from None
