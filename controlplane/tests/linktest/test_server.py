"""The server on loopback, spoken to as sim/linktest/message.hpp lays down."""

import random
import socket
import struct

import pytest

from burette.errors import BuretteError
from burette.experiments.linktest.ends import Address, Server, record
from burette.experiments.linktest.plan import plan_test
from burette.settings.loading import load_scenario

PING, PONG, BUSY, DATA, FETCH, REPORT, CLOSE = range(0x424C5410, 0x424C5417)
PLAN = plan_test(load_scenario("geo-8", ["link.delay=0s"]))


@pytest.fixture
def server():
    with Server(Address("127.0.0.1", 0)) as server:
        yield server


@pytest.fixture
def client(server):
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(30)
        client.connect((server.address.host, server.address.port))
        yield client


def message(kind: int, test: int = 7, index: int = 0, packets: int = 0, size: int = 28) -> bytes:
    return struct.pack("!4I", kind, test, index, packets).ljust(size, b"\0")


def ask(client: socket.socket, request: bytes) -> tuple[int, ...]:
    client.send(request)
    answer = client.recv(2000)
    assert len(answer) < len(request)
    return struct.unpack(f"!{len(answer) // 4}I", answer)


def test_a_report_tells_which_packets_came_and_in_what_order(client):
    assert ask(client, message(PING, index=3, packets=4))[:3] == (PONG, 7, 3)
    for index in (2, 0, 2):
        client.send(message(DATA, index=index, size=1472))
    client.send(message(DATA, test=8, index=1))
    kind, _, _, *arrivals = ask(client, message(FETCH, size=100))
    assert kind == REPORT
    assert arrivals[1] == arrivals[3] == 0 < arrivals[2] < arrivals[0]


def test_datagrams_that_come_joined_count_and_are_answered_one_by_one(client):
    ask(client, message(PING, packets=4))
    client.setsockopt(socket.IPPROTO_UDP, 103, 100)  # UDP_SEGMENT
    data = b"".join(message(DATA, index=index, size=100) for index in (0, 2, 3))
    kind, _, _, *arrivals = ask(client, data + message(FETCH, size=50))
    assert kind == REPORT
    assert [arrival > 0 for arrival in arrivals] == [True, False, True, True]


@pytest.mark.parametrize("size", [28, 29, 32, 33, 1472])
def test_a_report_is_shorter_than_its_request(client, size):
    ask(client, message(PING, packets=1000))
    assert 4 * len(ask(client, message(FETCH, size=size))) >= size - 4


def test_junk_gets_no_answer_and_leaves_the_test_alone(client):
    ask(client, message(PING, packets=4))
    draw = random.Random(1)
    for junk in (
        *(draw.randbytes(size) for size in (0, 1, 12, 27, 28, 1472, 1473, 60_000)),
        *(message(kind) for kind in (PONG, BUSY, REPORT, CLOSE + 1)),
        *(message(kind, index=index) for kind in (DATA, FETCH) for index in (4, 2**32 - 1)),
        message(FETCH)[:27],
        message(FETCH, size=9000),
        message(CLOSE, test=8),
        message(PING, test=8, packets=2**32 - 1),
    ):
        client.send(junk)
    assert ask(client, message(FETCH, size=100)) == (REPORT, 7, 0, 0, 0, 0, 0)


def test_a_second_client_is_refused_until_the_first_has_closed(client):
    ask(client, message(PING, packets=4))
    assert ask(client, message(PING, test=8, packets=4))[0] == BUSY
    client.send(message(CLOSE))
    assert ask(client, message(PING, test=8, packets=4))[0] == PONG


def test_a_port_in_use_is_named(server):
    with pytest.raises(BuretteError, match=f"{server.address}: Address already in use"):
        Server(server.address)


def test_a_silent_peer_gets_only_pings():
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(BuretteError, match=r"no answer in 2\.2 s\. .*--serve"):
            record(PLAN, Address(*silent.getsockname()))
        silent.setblocking(False)
        sizes = set()
        with pytest.raises(BlockingIOError):  # noqa: PT012
            while True:
                sizes.add(len(silent.recv(2000)))
    assert sizes == {28}
