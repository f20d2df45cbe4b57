"""The socket that the command opens for its dataplane."""

import socket
from ipaddress import ip_address

from pyroute2 import IPRoute

from burette.settings.addresses import SocketAddress
from burette.testbed.isolation import run_isolated
from burette.tunnel.interface import open_socket


def called_address(_progress):
    with IPRoute() as routes:
        routes.link("set", ifname="lo", state="up")
    with open_socket(SocketAddress(ip_address("0.0.0.0"), 7373)) as udp:
        udp.sendto(b"early", ("127.0.0.7", 7373))
        udp.setsockopt(socket.IPPROTO_IP, 8, 1)  # IP_PKTINFO, as the dataplane does later
        ((_, _, details),) = udp.recvmsg(16, 64)[1]
    return socket.inet_ntoa(details[4:8])


def test_a_call_that_comes_before_the_dataplane_still_says_whom_it_called():
    assert run_isolated(called_address) == "127.0.0.7"
