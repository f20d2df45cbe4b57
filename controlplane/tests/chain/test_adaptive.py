"""Both ends of an adaptive link, in virtual time."""

import random
import struct
from contextlib import ExitStack

import pytest
from scapy.utils import RawPcapReader
from support import MS, number_of, udp_frame

from burette.devices.host import Host
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.testbed.chain import Chain

SECOND = 1000 * MS
RTT = 500 * MS
SLOT = 730_000  # of a full packet at 16 Mb/s


class Link:
    def __init__(self, host, capture, overrides):
        self.host, self.capture, self.now, self.sent = host, capture, 0, []
        self.chain = Chain(host, load_scenario("geo-16", overrides), Mode.ADAPTIVE)
        host.add_capture("out", capture, snap_bytes=46, live=False)
        host.add_path("down", [*self.chain.stages("down"), "out"])
        host.add_path("up", self.chain.stages("up"))
        self.chain.start_timetables(start_ns=0)

    def run(self, duration, load=0.7, each_step=lambda: None):
        """Offers one flow at a share of the link's rate."""
        for _ in range(duration // (20 * MS)):
            times = range(self.now, self.now + 20 * MS, round(SLOT / load)) if load else ()
            self.offer([(time, 1460) for time in times], self.now + 20 * MS)
            each_step()

    def offer(self, arrivals, until):
        frames = [(t, udp_frame(len(self.sent) + n, size)) for n, (t, size) in enumerate(arrivals)]
        self.sent += [time for time, _ in arrivals]
        self.host.replay("down", frames, until)
        self.host.replay("up", [], until)
        self.now = until

    def __getitem__(self, name):
        stage, _, counter = name.rpartition(".")
        return self.host.stage_counters(f"down.{stage}")[counter]

    def finish(self):
        """The delay of each packet that arrived, by its number, in the order of arrival."""
        self.run(2 * SECOND, load=0)
        self.host.close()
        with RawPcapReader(str(self.capture)) as reader:
            out = [(number_of(frame), meta.sec * SECOND + meta.usec) for frame, meta in reader]
        assert len(out) == len(dict(out))
        return {number: time - self.sent[number] for number, time in out}


@pytest.fixture
def link(tmp_path):
    with ExitStack() as stack:
        yield lambda *overrides: Link(stack.enter_context(Host()), tmp_path / "out", overrides)


def test_a_link_that_has_proved_clean_carries_no_header_and_no_repair(link):
    link = link()
    link.run(10 * SECOND)
    coded, first = link["encoder.source_packets"], len(link.sent)
    link.run(2 * SECOND)
    assert link["encoder.source_packets"] == coded
    delays = link.finish()
    assert len(delays) == len(link.sent)
    assert min(delays[n] for n in range(first, len(delays))) == 250 * MS + SLOT


@pytest.mark.parametrize(
    ("impairment", "loss", "most_repair"),
    [
        (["link.loss=0.1%"], 0.001, 0.1),  # two thirds of it in the link's idle time
        (["link.loss=1.6%"], 0.016, 0.12),
        (["link.loss=5%"], 0.05, 0.22),
        (["link.good_to_bad=1.8%", "link.bad_to_good=64.5%"], 0.027, 0.22),
    ],
)
def test_loss_is_hidden_in_order_with_repair_to_match(link, impairment, loss, most_repair):
    link = link(*impairment)
    link.run(12 * SECOND)
    assert loss < link["encoder.repair_packets"] / len(link.sent) < most_repair
    assert link["decoder.recovered_packets"] > loss * len(link.sent) / 2
    delays = link.finish()
    assert list(delays) == list(range(len(link.sent)))
    assert max(delays.values()) < 400 * MS


@pytest.mark.parametrize(("before", "after"), [(0, 1.6), (0.1, 5), (5, 0.1)])
def test_the_code_settles_within_ten_round_trips_of_a_step_in_loss(link, before, after):
    link = link(f"link.loss={before}%", f'link.schedule=[{{at = "10 s", loss = "{after}%"}}]')
    link.run(10 * SECOND + 10 * RTT)
    repairs, lost = [], link["decoder.unrecovered_packets"]
    link.run(6 * SECOND, each_step=lambda: repairs.append(link["encoder.code_repair"]))
    assert repairs[0] == pytest.approx(sum(repairs) / len(repairs), rel=0.15, abs=2)
    assert repairs[0] > link["encoder.code_generation"] * after / 100
    assert link["decoder.unrecovered_packets"] == lost


@pytest.mark.parametrize("loss", [0, 5])
def test_twice_the_links_rate_is_not_taken_for_loss_and_delay_stays_bounded(link, loss):
    link = link(f"link.loss={loss}%")
    link.run(8 * SECOND, load=2)
    assert link["encoder.estimated_loss_ppm"] == pytest.approx(loss * 10_000, rel=0.25)
    assert link["link.dropped_overflow_packets"] == 0
    assert link["link.received_bytes"] == pytest.approx(8 * 2_000_000, rel=0.01)
    delays = sorted(link.finish().values())
    assert delays[len(delays) * 9 // 10] < (500 if loss else 350) * MS
    assert delays[-1] < 1100 * MS


def test_without_feedback_the_code_stays_as_it_was(link):
    link = link("link.loss=1.6%", 'link.up.schedule=[{at = "5 s", loss = "100%"}]')
    link.run(6 * SECOND)
    repair = link["encoder.code_repair"]
    link.run(10 * SECOND)
    assert link["encoder.code_repair"] == repair
    assert len(link.finish()) == len(link.sent)


@pytest.mark.parametrize("outage", ["50 ms", "2 s"])
def test_an_outage_is_not_taken_for_loss(link, outage):
    link = link(f'link.schedule=[{{at = "10.03 s", outage = "{outage}"}}]')
    link.run(13 * SECOND)
    assert link["link.dropped_outage_packets"] > 40
    assert link["encoder.code_repair"] == 0


def test_the_overflow_of_a_modem_that_is_slower_than_pinned_brings_no_more_repair(link):
    link = link('link.schedule=[{at = "3 s", rate = "14 Mb/s"}]', "adaptive.rate=pinned")
    link.run(8 * SECOND, load=1.1)
    assert link["encoder.overflowed_packets"] > 400
    assert link["encoder.code_repair"] <= 4


def test_repair_does_not_overflow_a_small_modem_queue(link):
    link = link("link.loss=5%", "link.queue=15kB")
    link.run(4 * SECOND, load=1.1)
    assert link["link.dropped_overflow_packets"] == 0


@pytest.mark.parametrize("settings", [["rate=256kb/s"], ["rate=1Mb/s", "delay=20ms", "loss=0.1%"]])
def test_a_path_too_short_in_packets_to_suffer_from_its_loss_is_not_coded(link, settings):
    link = link(*(f"link.{setting}" for setting in settings))
    link.run(15 * SECOND, load=0.1)
    assert link["encoder.code_repair"] == 0


@pytest.mark.parametrize(("victim", "address"), [("up", 1), ("down", 2)])
def test_forged_reports_are_refused_at_both_ends(link, victim, address):
    link, draw = link("link.loss=1.6%"), random.Random(1)
    head = bytearray(udp_frame(0, 64)[:42])
    head[30:38] = struct.pack("!4B2H", 192, 0, 2, address, 7373, 7373)

    def forge():
        report = bytes(head) + b"\x12\x03" + draw.randbytes(34)
        link.host.replay("forger", [(link.now, report)], link.now)

    link.run(SECOND)
    link.host.add_path("forger", [f"{victim}.decoder"])  # which takes its output away
    link.run(6 * SECOND, each_step=forge)
    stage = "down.encoder" if victim == "up" else "up.encoder"
    assert link.host.stage_counters(stage)["refused_reports"] == 300
    assert link["encoder.estimated_loss_ppm"] == pytest.approx(16_000, rel=0.4)


def test_other_traffic_to_the_coding_port_crosses_bare(replay):
    frame = bytearray(udp_frame(0, 40))
    frame[36:38] = struct.pack("!H", 7373)
    out = replay([(0, bytes(frame))], mode=Mode.ADAPTIVE, until_ns=SECOND)
    assert [arrived for _, arrived in out.frames] == [frame]


def test_the_output_does_not_depend_on_how_often_the_host_runs(replay):
    frames = [(number * SLOT // 2, udp_frame(number, 1460)) for number in range(1000)]
    with_ticks = sorted([*frames, *((time + 1000, b"") for time, _ in frames[::3])])
    few, many = (replay(f, mode=Mode.ADAPTIVE, until_ns=3 * SECOND) for f in (frames, with_ticks))
    assert few.frames == many.frames
    assert len(few.frames) > 500
