"""Bursts that are overdue, which the host's second thread sends."""

import random
import socket
from functools import partial

import pytest
import wired

from burette.testbed.isolation import run_isolated
from burette.testbed.network import ISLAND

pytestmark = pytest.mark.realtime

UDP_SEGMENT = 103
DATAGRAM_BYTES = 8


def cross_in_turn(bursts, _):
    late = ("--set", "link.rate=1Gb/s", "--set", "host.slack=10ms")
    with wired.between_hosts("emulate", *late) as (network, summary):
        receiver = wired.open_socket(network.island, socket.AF_INET, socket.SOCK_DGRAM)
        receiver.bind((ISLAND.address, 0))
        sender = wired.open_socket(network.world, socket.AF_INET, socket.SOCK_DGRAM)
        sender.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, DATAGRAM_BYTES)
        arrived = []
        for burst in bursts:
            sender.sendto(burst, receiver.getsockname())
            arrived.append(b"".join(receiver.recv(99) for _ in burst[::DATAGRAM_BYTES]))
    return arrived, summary


def test_bursts_around_the_size_of_a_batch_keep_their_order_and_are_counted():
    lengths = [*range(1, 65), 1]
    bursts = [random.Random(length).randbytes(length * DATAGRAM_BYTES) for length in lengths]
    arrived, summary = run_isolated(partial(cross_in_turn, bursts))
    assert arrived == bursts
    assert summary["counters"]["down.ports"]["sent_frames"] == sum(lengths)
