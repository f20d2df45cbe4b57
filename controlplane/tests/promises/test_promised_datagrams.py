"""Today's tunnel end takes the place of a released one, in conversations that a release recorded.

conversations.py says how datagrams outlive the keys that sealed them.
"""

import struct
from collections import deque
from functools import cache
from types import SimpleNamespace

import pytest
from conversations import (
    CONVERSATIONS,
    KEEPALIVE,
    OTHER,
    REPAIR,
    REPORT,
    RESPONSE,
    SOURCE,
    UNCODED,
    Conversation,
    End,
    Recording,
)
from releases import each_release, read_json

pytestmark = each_release

PLACES = [(name, side) for name in CONVERSATIONS for side in OTHER]
ADAPTIVE = [(n, side) for n, side in PLACES if getattr(CONVERSATIONS[n], side)[0] == "adaptive"]
FIXED = [place for place in PLACES if place not in ADAPTIVE]


@cache
def replayed(release, name, side):
    heard = Recording(release, name, OTHER[side])
    with End(release / "key", CONVERSATIONS[name], side) as end:
        heard.play_to(end)
        return SimpleNamespace(
            heard=heard.datagrams,
            delivered=end.delivered,
            counters=end.program.read().counters,
            sent=end.packets_sent(),
            sent_by_the_release=Recording(release, name, side).packets(),
        )


def only(packets, *kinds):
    return [packet for packet in packets if packet.startswith(kinds)]


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_a_released_initiation_is_answered_as_it_was_recorded(release, name):
    initiation = Recording(release, name, "island").handshake
    response = Recording(release, name, "world").handshake
    with End(release / "key", CONVERSATIONS[name], "world") as end:
        end.receive(initiation.time_ns, initiation.data)
    assert [(sent.data[:8], len(sent.data)) for sent in end.sent] == [
        (RESPONSE, len(response.data))
    ]


@pytest.mark.parametrize(("name", "side"), PLACES)
def test_every_packet_of_a_released_peer_is_delivered_and_each_lost_one_recovered(
    release, name, side
):
    end, conversation = replayed(release, name, side), CONVERSATIONS[name]
    offered = list(conversation.offered(OTHER[side]).values())
    assert sorted(end.delivered) == sorted(offered)
    assert end.counters["decoder.recovered_packets"] == sum(d.lost for d in end.heard) > 0
    assert end.counters["channel.opened_packets"] >= sum(not d.lost for d in end.heard)
    if getattr(conversation, OTHER[side])[0] == "adaptive":  # whose reports ask for order
        coded = [datagram.data[8:] for datagram in end.heard if datagram.data.startswith(SOURCE)]
        assert [packet for packet in end.delivered if packet in coded] == coded


@pytest.mark.parametrize(("name", "side"), FIXED)
def test_a_coded_or_titrated_end_sends_what_the_release_sent_byte_for_byte(release, name, side):
    end = replayed(release, name, side)
    for kinds in ((SOURCE, UNCODED), (REPAIR,), (KEEPALIVE, REPORT)):
        assert only(end.sent, *kinds) == only(end.sent_by_the_release, *kinds)


@pytest.mark.parametrize(("name", "side"), ADAPTIVE)
def test_an_adaptive_end_learns_from_released_reports_and_echoes_them_alike(release, name, side):
    """How much repair it sends is its own choice, which may improve, and so is not compared."""

    def reports(packets):
        return [struct.unpack_from("!7I", report, 8) for report in only(packets, REPORT)]

    def echoes(packets):
        return {words[1]: words[2:4] for words in reports(packets) if words[1]}

    end = replayed(release, name, side)
    payloads = [packet[8:] for packet in only(end.sent, SOURCE, UNCODED)]
    assert payloads == list(CONVERSATIONS[name].offered(side).values())
    assert only(end.sent, REPAIR)
    assert end.counters["governor.heard_reports"] == len(only((d.data for d in end.heard), REPORT))
    assert end.counters["governor.lost_packets"] > 0
    today, released = echoes(end.sent), echoes(end.sent_by_the_release)
    shared = today.keys() & released.keys()
    assert len(shared) > 3
    assert {serial: today[serial] for serial in shared} == {s: released[s] for s in shared}
    # The wait and the rate that it asks of its peer are choices too, but their units are not.
    asked, asked_by_the_release = reports(end.sent)[0][5:], reports(end.sent_by_the_release)[0][5:]
    assert all(0.2 < now / was < 5 for now, was in zip(asked, asked_by_the_release, strict=True))


@pytest.mark.parametrize("mode", ["coded", "titrated", "adaptive"])
def test_the_counters_that_need_no_interface_keep_their_names(release, mode):
    """For a user without /dev/net/tun, whose run skips the test of a live tunnel."""
    released = read_json(release / "tunnel.json")[mode]["status"]["counters"]
    names = {name for name in released if not name.startswith(("inner.", "outer."))}
    assert not names - set(replayed(release, mode, "world").counters)


def test_a_released_peer_gets_the_block_code_of_the_same_rate_in_place_of_a_window(release):
    sliding = ("coded", "coding.generation=10", "coding.repair=1", "coding.window=60")
    with End(release / "key", Conversation(sliding, ()), "world") as end:
        end.shake_hands()
        now_ns = end.sent[0].time_ns
        for _ in range(60):
            end.step(now_ns, packet=struct.pack("!BBH", 0x45, 0, 100).ljust(100, b"\0"))
        sent = end.packets_sent()
    assert len(only(sent, SOURCE)) == 60
    assert [repair[1] for repair in only(sent, REPAIR)] == [60] * 6


def test_an_end_with_no_rate_finds_it_from_the_short_reports_of_a_released_peer(release):
    """That peer reports every 100 ms, and echoes packets and a clock but no bytes."""
    link_bps, delay_ns, interval_ns = {0: 2e6, 1: 5e6}, 20_000_000, 100_000_000
    in_flight, answers, echo, received, free_ns, found = deque(), deque(), None, 0, 0, []
    with End(release / "key", Conversation(("adaptive",), ()), "world") as end:
        end.shake_hands()
        start_ns = end.sent[0].time_ns
        for step, now_ns in enumerate(range(start_ns, start_ns + 6 * 10**9, 2_000_000), 1):
            end.sent.clear()
            while answers and answers[0][0] <= now_ns:
                end.receive(now_ns, end.peer.seal(answers.popleft()[1]))
            end.step(now_ns, packet=struct.pack("!BBH", 0x45, 0, 1400).ljust(1400, b"\0"))
            for datagram in (sent.data for sent in end.sent):
                slot_ns = 8e9 * (28 + len(datagram)) / link_bps[step > 1500]
                free_ns = max(free_ns, now_ns) + round(slot_ns)
                in_flight.append((free_ns + delay_ns, datagram))
            while in_flight and in_flight[0][0] <= now_ns:
                came_ns, datagram = in_flight.popleft()
                if datagram.startswith(REPORT):
                    echo = int.from_bytes(end.peer.open(datagram)[8:12]), received, came_ns // 1000
                received += not datagram.startswith(KEEPALIVE)
            if echo and now_ns % interval_ns == 0:
                words = (step, step, *echo, now_ns // 1000 - echo[2], 100_000, 4400)
                answers.append((now_ns + delay_ns, REPORT + struct.pack("!2x8I", *words)))
            if step % 1500 == 0:
                found.append(end.program.read().counters["governor.estimated_rate_bps"])
                assert free_ns - now_ns < 50_000_000
    assert found == pytest.approx([2e6, 5e6], rel=0.1)
