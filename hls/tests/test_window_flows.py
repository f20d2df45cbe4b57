"""Which earlier packet the encoder names in `back`, for a packet to wait for."""

import random
from functools import partial

import pytest
from window_traffic import ICMP, TCP, UDP, ip

both_versions = pytest.mark.parametrize("version", [4, 6])
OTHER = b"not IP"


def backs(codec, packets: list[bytes]) -> list[int]:
    return [int.from_bytes(p[2:4]) for p in codec.encode(packets, 1, 0, window=1).packets]


@both_versions
def test_each_address_port_and_the_protocol_tell_flows_apart(codec, version):
    packet = partial(ip, length=500, version=version)
    flows = [packet(ICMP), OTHER]
    for protocol in (TCP, UDP):
        flows += [packet(protocol, ports=p) for p in ((1, 2), (1, 3), (3, 2), (2, 1), (257, 2))]
        flows += [packet(protocol, hosts=h) for h in ((1, 2), (1, 3), (3, 2), (2, 1))]
    assert backs(codec, flows * 2) == [0] * len(flows) + [len(flows)] * len(flows)


@both_versions
def test_nothing_else_tells_flows_apart(codec, version):
    def stirred(packet: bytes) -> bytes:
        """Has another traffic class and hop limit."""
        hops = 8 if version == 4 else 7
        return packet[:1] + b"\x30" + packet[2:hops] + b"\1" + packet[hops + 1 :]

    tcp = [ip(TCP, 90, version=version), stirred(ip(TCP, 1400, version=version, payload=b"\x80"))]
    icmp = [ip(ICMP, 90, ports=(n, n), version=version) for n in (1, 2)]
    assert backs(codec, tcp + icmp) == [0, 1, 0, 1]


def test_ports_are_found_behind_ipv4_options(codec):
    sizes = (0, 4, 36, 40)
    packets = [ip(TCP, 200, (port, 9), options=b"\1" * size) for size in sizes for port in (1, 2)]
    assert backs(codec, packets) == [0, 0, 2, 2, 2, 2, 2, 2]


def test_all_that_is_not_ip_is_one_flow(codec):
    packets = [b"\0", b"\x45", bytes(range(99)), b"\x60" * 39, b"\xff" * 999, b"\x45" * 19]
    assert backs(codec, packets) == [0, 1, 1, 1, 1, 1]


@both_versions
def test_packet_cut_anywhere_is_read_within_its_bounds(codec, version):
    whole = ip(UDP, 100, version=version, options=b"\1" * 40)
    packets = [whole[:length] for length in range(1, 100)]
    assert [p[8:] for p in codec.encode(packets, 1, 0, window=1).packets] == packets


@pytest.mark.parametrize(("distance", "back"), [(4096, 4096), (4097, 0), (2**16 + 1, 0)])
def test_flow_is_remembered_for_4096_packets(fast_codec, distance, back):
    assert backs(fast_codec, [ip(TCP, 40), *[OTHER] * (distance - 1), ip(TCP, 40)])[-1] == back


@both_versions
def test_small_udp_waits_only_in_a_flow_that_has_had_a_long_packet(codec, version):
    packets = [ip(UDP, length, version=version) for length in (60, 399, 399, 400, 60, 399)]
    assert backs(codec, packets) == [0, 0, 0, 0, 1, 1]  # nothing waits for a call either


def test_long_udp_packet_is_forgotten_after_4096_packets(fast_codec):
    assert backs(fast_codec, [ip(UDP, 400), *[ip(UDP, 60)] * 4098])[-4:] == [1, 1, 0, 0]


@both_versions
def test_rtp_never_waits_from_its_tenth_packet_even_with_stun_in_it(codec, version):
    firsts = [0x80, 0xBF] * 10 + [0, 0] + [0x90] * 3
    packets = [ip(UDP, 1200, version=version, payload=bytes([first])) for first in firsts]
    assert backs(codec, packets) == [0, *[1] * 8, *[0] * 16]


def test_an_encrypted_stream_is_not_taken_for_rtp(fast_codec):
    packets = [ip(UDP, 500, payload=bytes([first])) for first in random.Random(1).randbytes(20_000)]
    assert set(backs(fast_codec, packets)[1:]) == {1}


@pytest.mark.parametrize(
    ("protocol", "ports"), [(UDP, (4500, 9)), (UDP, (9, 4500)), (TCP, (9, 9))], ids=str
)
def test_ipsec_and_tcp_are_not_taken_for_rtp(codec, protocol, ports):
    assert backs(codec, [ip(protocol, 1200, ports, payload=b"\x80")] * 21) == [0, *[1] * 20]
