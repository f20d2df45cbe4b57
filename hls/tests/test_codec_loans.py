"""Packets that are lent give what pushed ones give, though their buffers go after each batch."""

import random

import pytest
from codec_harness import MS

CODES = {
    "few rows": {"size": 10, "repair": 3},
    "many rows": {"size": 20, "repair": 13},
    "interleaved and deferred": {"size": 6, "repair": 2, "interleave": 3, "defer_generations": 2},
    "short ones uncoded": {"size": 8, "repair": 4, "threshold_bytes": 100},
    "with memory": {"size": 5, "repair": 2, "window": 20, "threshold_bytes": 64},
}


def batches(packets, draw):
    """Some hold part of a generation, and some more packets than a coder keeps on loan."""
    script, sizes = [], (1, 2, 7, 30, 100, 700)
    while packets:
        size = draw.choice(sizes)
        script.append((len(script) * MS, packets[:size]))
        packets = packets[size:]
    return script


def singly(script):
    return [(time_ns, packet) for time_ns, packets in script for packet in packets]


def mistreated(packets, draw):
    arrived = []
    for packet in packets:
        if draw.random() < 0.01:
            at = draw.randrange(len(packet))
            packet = packet[:at] + draw.randbytes(1) + packet[at + 1 :]
        for _ in range(draw.choices((0, 1, 2), (10, 88, 2))[0]):
            arrived.insert(len(arrived) - (draw.random() < 0.03) * draw.randrange(40), packet)
    return arrived


def outcome(result):
    return result.packets, result.times, result.counters


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("wait_ns", [None, 3 * MS])
def test_lending_changes_nothing_that_comes_out(codec, fast_codec, code, wait_ns):
    draw = random.Random(f"{code} {wait_ns}")
    sizes = (1, 63, 64, 65, 128, 300, 301, 301, 301)
    script = batches([draw.randbytes(draw.choice(sizes)) for _ in range(1500)], draw)
    settings = CODES[code] | {"timeout_ns": 2 * MS}
    encoded = fast_codec.encode(singly(script), **settings)
    wire = batches(mistreated(encoded.packets, draw), draw)
    decoded = fast_codec.decode(singly(wire), wait_ns)
    assert decoded.counters["recovered_packets"] > 30

    for each in (codec, *fast_codec.forms()):
        assert outcome(each.encode(script, **settings)) == outcome(encoded)
        assert outcome(each.decode(wire, wait_ns)) == outcome(decoded)


def test_recovery_within_one_batch_does_not_come_round_to_a_loan(fast_codec):
    """Twelve packets complete twelve generations, and the repair of 400 more ends the lap."""
    draw = random.Random(1)
    packets = [draw.randbytes(9216) for _ in range(255 * 12 + 400)]
    wire = fast_codec.encode(packets[:-400], size=255, repair=255).packets
    repair = [wire[start + 255 : start + 510] for start in range(0, len(wire), 510)]
    rest = fast_codec.encode(packets[-400:], size=20, repair=20, interleave=2, generation=12)
    waiting = [packet for generation in repair for packet in generation[:-1]]
    batch = [generation[-1] for generation in repair]
    batch += [packet for number, packet in enumerate(rest.packets) if number % 80 >= 40]
    assert sorted(fast_codec.decode([*waiting, (0, batch)]).packets) == sorted(packets)


def test_a_generation_that_is_still_open_outlasts_more_loans_than_a_coder_keeps(codec):
    packets = [number.to_bytes(2) * 40 for number in range(1020)]
    encoded = codec.encode([(0, packets)], size=255, repair=8, interleave=4)
    arrived = [packet for number, packet in enumerate(encoded.packets) if number % 101 != 7]
    assert sorted(codec.decode([(0, arrived)]).packets) == packets
