"""The tunnel's TUN interface and UDP socket. The interface goes when its descriptor is closed."""

import errno
import fcntl
import os
import re
import socket
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import Any

from pyroute2 import IPRoute, NetlinkError

from burette.errors import BuretteError
from burette.settings.addresses import Interface, Network, SocketAddress
from burette.tunnel._netlink import TUNNEL_GROUP
from burette.tunnel._queue_drops import QueueDrops
from burette.tunnel._routing import Routing

_TUNSETIFF = 0x400454CA
_TUNSETOFFLOAD = 0x400454D0
_TUN_WITH_VIRTIO_HEADER = 0x0001 | 0x1000 | 0x4000  # IFF_TUN, IFF_NO_PI, IFF_VNET_HDR
_CHECKSUM_AND_TCP_OFFLOADS = 0x01 | 0x02 | 0x04 | 0x08  # TUN_F_CSUM, TSO4, TSO6, TSO_ECN
_QUEUE_PACKETS = 8192
_NEVER_FRAGMENT = 2
_IP_PKTINFO = 8
_BIND_TO_INDEX = 62  # SO_BINDTOIFINDEX
# For each IP version: the family, the level, and the options MTU_DISCOVER and MTU.
_IP = {4: (socket.AF_INET, socket.IPPROTO_IP, 10, 14), 6: (socket.AF_INET6, 41, 23, 24)}


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,14}", name):
        raise BuretteError(f"--interface {name} is not a name. Use up to 15 letters and digits.")


class TunInterface:
    def __init__(self, name: str) -> None:
        self.name = name
        self._routing: Routing | None = None
        try:
            self.fd = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
            fcntl.ioctl(
                self.fd, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _TUN_WITH_VIRTIO_HEADER)
            )
        except OSError as error:
            if error.errno in (errno.EBUSY, errno.EINVAL):
                raise BuretteError(
                    f"The interface {name} is in use. Name another with --interface."
                ) from None
            raise BuretteError(
                f"Cannot create {name} with /dev/net/tun: {error.strerror}. A tunnel needs that "
                "device and CAP_NET_ADMIN; run it as root."
            ) from None
        fcntl.ioctl(self.fd, _TUNSETOFFLOAD, _CHECKSUM_AND_TCP_OFFLOADS)
        self._index = socket.if_nametoindex(name)
        self._queue_drops = QueueDrops()
        self._queue_drops.watch(self._index)
        with IPRoute() as kernel:
            kernel.link("set", index=self._index, group=TUNNEL_GROUP)

    def bring_up(
        self,
        mtu_bytes: int,
        addresses: Sequence[Interface],
        routes: Sequence[Network],
        metric: int | None = None,
        is_routed: bool = True,
        sources: Sequence[IPv4Address | IPv6Address] = (),
    ) -> None:
        """Unless `is_routed`, it has neither routes nor carrier until `keep` says so."""
        try:
            with IPRoute() as kernel:
                kernel.link(
                    "set", index=self._index, mtu=mtu_bytes, txqlen=_QUEUE_PACKETS, state="up"
                )
        except NetlinkError as error:
            raise BuretteError(f"Cannot bring {self.name} up: {os.strerror(error.code)}.") from None
        self._routing = Routing(self.name, self.fd, addresses, routes, metric, sources)
        self._routing.start(is_routed)

    def keep(self, is_routed: bool, log: Callable[[str], None]) -> None:
        """Puts back what a bounce has taken away, and gives or takes routes and carrier."""
        if self._routing:
            self._routing.keep(is_routed, log)

    def is_up(self) -> bool:
        return bool(self._routing and self._routing.is_up)

    def _rises(self) -> int:
        return self._routing.rises if self._routing else 0

    def check_present(self) -> None:
        if self._routing:
            self._routing.check_present()

    def set_mtu(self, mtu_bytes: int) -> None:
        with IPRoute() as kernel:
            kernel.link("set", index=self._index, mtu=mtu_bytes)

    def carries(self, peer: SocketAddress, local: SocketAddress) -> bool:
        """Whether the route to the peer leads into the tunnel itself."""
        source = {} if local.ip.is_unspecified else {"src": str(local.ip)}
        with suppress(NetlinkError), IPRoute() as kernel:
            (route,) = kernel.route("get", dst=str(peer.ip).partition("%")[0], **source)
            return bool(route.get_attr("RTA_OIF") == self._index)
        return False

    def dropped_packets(self) -> int:
        """What the kernel dropped because the tunnel did not read in time, and a qdisc's drops."""
        for line in Path("/proc/self/net/dev").read_text().splitlines():
            name, _, numbers = line.partition(":")
            if name.strip() == self.name:
                return int(numbers.split()[11]) + self._queue_drops.total()
        return 0

    def close(self) -> None:
        if self._routing:
            self._routing.close()
        os.close(self.fd)


def _as_tuple(address: SocketAddress) -> Any:
    return socket.getaddrinfo(str(address.ip), address.port, flags=socket.AI_NUMERICHOST)[0][4]


def open_socket(local: SocketAddress) -> socket.socket:
    family, level, discover, _ = _IP[local.ip.version]
    udp = socket.socket(family, socket.SOCK_DGRAM)
    try:
        udp.setsockopt(level, discover, _NEVER_FRAGMENT)
        if family == socket.AF_INET6:
            udp.setsockopt(level, socket.IPV6_V6ONLY, 1)
        else:  # or a call that comes before the dataplane is up would not say whom it called
            udp.setsockopt(level, _IP_PKTINFO, 1)
        udp.bind(_as_tuple(local))
    except OSError as error:
        udp.close()
        advice = (
            "Choose another port, as IP:PORT."
            if error.errno in (errno.EADDRINUSE, errno.EACCES)
            else "Give an address of this machine, or 0.0.0.0 or :: for any."
        )
        raise BuretteError(f"--local {local}: {error.strerror}. {advice}") from None
    return udp


def path_mtu(local: SocketAddress, peer: SocketAddress, interface: int | None = None) -> int | None:
    """What the kernel knows from its route and from "packet too big" replies. Sends nothing."""
    family, level, _, mtu = _IP[local.ip.version]
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        if interface is not None:
            probe.setsockopt(socket.SOL_SOCKET, _BIND_TO_INDEX, interface)
        probe.bind(_as_tuple(local._replace(port=0)))
        probe.connect(_as_tuple(peer))
        return probe.getsockopt(level, mtu)
    return None
