"""The interleaver, the size threshold, deferred repair, and changes of settings in mid-stream."""

import random
from itertools import zip_longest

import pytest
from codec_harness import MS, NEVER, Decoding, Encoding
from codec_model import Generation, generations, packets_of

SOURCE, REPAIR, UNCODED = 0x10, 0x11, 0x13


def in_turn(lists: list[list[bytes]]) -> list[bytes]:
    return [packet for turn in zip_longest(*lists) for packet in turn if packet is not None]


def repair_times(result) -> list[int]:
    return [t for p, t in zip(result.packets, result.times, strict=True) if p[0] == REPAIR]


@pytest.mark.parametrize("count", [1, 2, 3, 4, 8, 11, 12])
def test_interleaver_deals_source_and_repair_in_turn(codec, count):
    packets = packets_of([10 + 30 * i for i in range(count)])
    start = {"generation": 2**24 - 2, "sequence": 2**16 - 2}
    result = codec.encode([*packets, MS, b"next"], 4, 7, MS, interleave=3, **start)
    block = [
        Generation(packets[i::3], 2**24 - 2 + i, 2**16 - 2 + i, stride=3)
        for i in range(min(count, 3))
    ]
    assert result.packets == [
        *in_turn([g.sources() for g in block]),
        *in_turn([g.repairs(-(-7 * len(g.packets) // 4)) for g in block]),
        Generation([b"next"], 2**24 - 2 + len(block), 2**16 - 2 + count).source(0),
    ]


@pytest.mark.parametrize("start", [5, 50, 70, 90])
def test_interleaver_recovers_a_burst_that_the_plain_code_cannot(codec, start):
    packets = packets_of([50] * 160)

    def after_a_burst_of_12(interleave: int) -> list[bytes]:
        wire = codec.encode(packets, 20, 4, interleave=interleave).packets
        return codec.decode([*wire[:start], *wire[start + 12 :], NEVER], MS).packets

    assert len(after_a_burst_of_12(1)) < len(packets)
    assert after_a_burst_of_12(4) == packets


@pytest.mark.parametrize(("size", "interleave"), [(1, 32), (64, 32), (255, 8), (5, 2)])
def test_lossy_interleaved_stream_stays_in_order_and_its_losses_are_counted(
    fast_codec, size, interleave
):
    draw, packets = random.Random(size), packets_of([12] * 70_000)
    times = sorted(draw.randrange(1000) ** 2 * MS for _ in packets)  # full blocks, then short ones
    script = [*zip(times, packets, strict=True), NEVER]
    options = {"generation": 2**24 - 99, "interleave": interleave, "defer_generations": 2}
    wire = fast_codec.encode(script, size, size // 10 + 1, 2000 * MS, **options).packets
    last = max(i for i, p in enumerate(wire) if p[0] == SOURCE)
    kept = [p for i, p in enumerate(wire) if i in (0, last) or draw.random() > 0.1]
    result = fast_codec.decode([*enumerate(kept), NEVER], 10_000)
    delivered = set(result.packets)
    assert result.packets == [p for p in packets if p in delivered]
    assert result.counters["recovered_packets"] > 1000
    assert result.counters["unrecovered_packets"] == len(packets) - len(delivered) > 0
    assert result.counters["resyncs"] == result.counters["failed_recoveries"] == 0


def test_largest_block_of_the_largest_packets_is_repaired(fast_codec):
    packets = packets_of([9216] * 2060)
    wire = fast_codec.encode(packets, 64, 64, interleave=32).packets
    result = fast_codec.decode([wire[0], *wire[1024:]], MS)
    assert result.packets == packets


def test_small_packets_go_uncoded_and_take_no_place_in_a_generation(codec):
    packets = packets_of([100, 99, 1, 101])
    result = codec.encode(packets, 2, 1, run=0xAB, generation=0x123456, threshold_bytes=100)
    coded = Generation(packets[::3], 0x123456, run=0xAB)
    assert result.packets == [
        coded.source(0),
        bytes.fromhex("13 00 3456 ab 123456") + packets[1],
        bytes.fromhex("13 01 3456 ab 123456") + packets[2],
        coded.source(1),
        coded.repair(0),
    ]
    assert (result.counters["uncoded_packets"], result.counters["uncoded_bytes"]) == (2, 116)


def test_uncoded_packets_count_through_byte_1_and_the_generation_field(codec):
    wire = codec.encode([b"a"] * 600, 1, 0, generation=2**24 - 1, threshold_bytes=2).packets
    assert [int.from_bytes(p[5:8] + p[1:2]) for p in wire] == [
        (i - 256) % 2**32 for i in range(600)
    ]


def test_uncoded_packet_is_delivered_once_and_neither_waits_nor_is_waited_for(codec):
    packets = packets_of([200, 20, 200, 20, 200, 20, 200])
    wire = codec.encode(packets, 60, 0, threshold_bytes=100).packets
    arrivals = [0, 2, 3, 3, 6, 5, 3]
    result = codec.decode([*enumerate(wire[i] for i in arrivals), NEVER], MS)
    assert result.packets == [packets[i] for i in (0, 2, 3, 5, 6)]
    assert result.times == [0, 1, 2, 5, 4 + MS]
    assert result.drops == {"duplicate": 2}


def test_old_uncoded_copy_is_late_but_a_restarted_encoder_is_heard(codec):
    def uncoded(origin: int, group: int) -> bytes:
        return bytes([UNCODED, 0, 0, origin]) + group.to_bytes(4) + bytes([origin])

    result = codec.decode([uncoded(1, 5), uncoded(1, 5 + 1024), uncoded(1, 5), uncoded(2, 5)])
    assert (result.packets, result.drops) == ([b"\1", b"\1", b"\2"], {"late": 1})


@pytest.mark.parametrize(
    ("deferral", "expected_ms"),
    [
        ({"defer_generations": 1}, [3, 5, 15]),
        ({"defer_generations": 2}, [5, 23, 25]),
        ({"defer_ns": 3 * MS}, [4, 6, 8]),
        ({"defer_generations": 1, "defer_ns": 3 * MS}, [4, 6, 15]),
    ],
    ids=str,
)
def test_deferred_repair_leaves_on_time_also_when_traffic_stops(codec, deferral, expected_ms):
    packets = packets_of([30] * 6)
    script = [*((i * MS, p) for i, p in enumerate(packets)), NEVER - 1]
    result = codec.encode(script, 2, 1, 10 * MS, **deferral)
    assert repair_times(result) == [time * MS for time in expected_ms]
    repairs = [p for p in result.packets if p[0] == REPAIR]
    assert repairs == [g.repair(0) for g in generations(packets, 2)]
    assert result.next_events[-1] == NEVER


@pytest.mark.parametrize("deferral", [{"defer_generations": 1}, {"defer_ns": 30 * MS}], ids=str)
def test_deferred_repair_escapes_the_overflow_that_took_its_sources(codec, deferral):
    packets = packets_of([100] * 20)

    def through_a_queue(**options: int) -> list[bytes]:
        """A burst of 20 meets a queue of 17 that sends one packet a millisecond."""
        wire = codec.encode([*packets, NEVER - 1], 20, 4, 50 * MS, **options)
        sent, free_ns = [], 0
        for time_ns, packet in zip(wire.times, wire.packets, strict=True):
            if free_ns - time_ns < 17 * MS:
                free_ns = max(free_ns, time_ns) + MS
                sent.append((free_ns, packet))
        return codec.decode(sent).packets

    assert through_a_queue() == packets[:17]
    assert through_a_queue(**deferral) == packets


@pytest.mark.parametrize(("length", "count"), [(9000, 1500), (8, 20_000)], ids=["bytes", "slots"])
def test_full_encoder_sends_its_oldest_repair_early_and_loses_none(fast_codec, length, count):
    packets = packets_of([length] * count)
    result = fast_codec.encode([*packets, MS], 2, 4, defer_ns=MS)
    prompt = fast_codec.encode(packets, 2, 4)
    assert sorted(result.packets) == sorted(prompt.packets)
    assert 0 < result.counters["forced_packets"] == repair_times(result).count(0) < count


def test_encoder_changes_its_code_in_mid_stream_and_the_decoder_follows(codec):
    draw = random.Random(7)
    packets = packets_of([draw.randint(8, 99) for _ in range(600)])
    script = []
    for i, packet in enumerate(packets):
        if i % 37 == 36:
            code = Encoding(draw.randint(1, 9), 9, run=i % 256, interleave=draw.randint(1, 5))
            options = {"threshold_bytes": draw.choice([0, 30]), "defer_ns": draw.choice([0, 50])}
            script.append((i, code._replace(**options)))
        script.append((i, packet))
    wire = codec.encode([*script, NEVER], 7, 9, run=3).packets
    assert len({p[:8] for p in wire}) == len(wire)
    assert {p[4] for p in wire} == {3}
    result = codec.decode([p for i, p in enumerate(wire) if p[0] != SOURCE or i % 9 != 8], MS)
    assert sorted(result.packets) == sorted(packets)
    assert result.counters["resyncs"] == 0


def test_waiting_repair_follows_a_new_deferral(codec):
    result = codec.encode([b"a", (5, Encoding(1, 1, defer_ns=7)), NEVER], 1, 1, defer_ns=MS)
    assert repair_times(result) == [7]


@pytest.mark.parametrize(
    ("new", "expected_ms"),
    [(Decoding(False, 0), [5, 5]), (Decoding(True, 20 * MS, 8_000_000), [20, 21])],
)
def test_held_packets_follow_the_decoders_new_settings(codec, new, expected_ms):
    generation = Generation(packets_of([1000] * 3))
    result = codec.decode([*generation.sources(lost=(0,)), (5 * MS, new), NEVER], 100 * MS)
    assert result.packets == generation.packets[1:]
    assert result.times == [time * MS for time in expected_ms]


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (Encoding(1, 1, interleave=0), "interleave of 0"),
        (Encoding(1, 1, interleave=33), "interleave of 33"),
        (Encoding(1, 255, interleave=9), "interleave of 9 is out of range. Use 1 to 8"),
        (Encoding(1, 1, threshold_bytes=9217), "threshold of 9217"),
        (Encoding(1, 1, defer_generations=256), "generations of 256"),
    ],
)
def test_change_to_a_setting_out_of_range_is_refused(codec, bad, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        codec.encode([(0, bad)], 1, 1)
