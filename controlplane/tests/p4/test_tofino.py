"""From scenarios to a Tofino's settings. Only the last test needs the Tofino compiler."""

import json
import subprocess
import sys
from collections import defaultdict
from dataclasses import asdict, replace

import pytest
from support import ROOT

from burette.devices.tofino.compiler import Build, check_fit, find_compiler
from burette.devices.tofino.links import read_links
from burette.devices.tofino.schema import check_entries
from burette.devices.tofino.settings import Entry, settings_of
from burette.errors import BuretteError
from burette.settings.modes import Mode

FIT = [sys.executable, ROOT / "tools/fit_tofino.py"]


def data_of(entries, table, **key):
    (data,) = (e["data"] for e in entries if e["table"].endswith(table) and e["key"] == key)
    return data


def test_a_scenario_sets_each_direction_at_its_own_ports(burette):
    overrides = ["--set", "link.up.rate=2 Mb/s", "--set", "titrator.margin=3"]
    settings = json.loads(burette("tofino", "geo-16", "--ports", "4:132", *overrides).stdout)
    entries = settings["entries"]
    assert settings["links"]["4:132 up"] == {"in_port": 132, "out_port": 4}
    # The timeout is 500 ms of bare RTT, plus 120 kB at the direction's rate.
    for in_port, out_port, kbps, timeout_s in ((4, 132, 16_000, 0.56), (132, 4, 2000, 0.98)):
        link = data_of(entries, "Ingress.links", in_port=in_port)
        assert link == {"out_port": out_port, "coded_port": 7373, "margin": 3}
        gate = data_of(entries, "Egress.links", out_port=out_port)
        assert gate == {"margin": 3, "timeout_ticks": pytest.approx(timeout_s / 65.536e-6, abs=1)}
        shaper = data_of(entries, "port.sched_shaping", dev_port=out_port)
        assert (shaper["max_rate"], shaper["max_burst_size"]) == (kbps, 10_000)
        assert data_of(entries, "port.sched_cfg", dev_port=out_port) == {"max_rate_enable": True}
        meter = data_of(entries, "shock_absorber", **{"$METER_INDEX": in_port})
        assert meter["$METER_SPEC_PBS_KBITS"] == 960
        assert 0.997 * kbps < meter["$METER_SPEC_PIR_KBPS"] < kbps
        queues = [data_of(entries, "queue.sched_cfg", dev_port=out_port, qid=q) for q in (0, 1)]
        assert [queue["max_priority"] for queue in queues] == ["HIGH", "LOW"]
        repair = data_of(entries, "queue.buffer", dev_port=out_port, qid=1)
        assert repair["pool_max_cells"] == pytest.approx(kbps * 125 * timeout_s / 80, abs=1)
    pipes = {e["key"]["dev_port"]: e["pipe"] for e in entries if "qid" in e["key"]}
    assert pipes == {4: 0, 132: 1}


def pairs(count):
    return [f"{n}:{128 + n}" for n in range(count)]


def memory_of(count, *overrides, mode=Mode.TITRATED):
    """For each egress pool, its size and its queues' limits, by queue id."""
    entries = settings_of(read_links(pairs(count), "geo-16", overrides, mode)).entries
    sizes = {e.key["pool"]: e.data["size_cells"] for e in entries if e.table.endswith("pool.cfg")}
    assert sizes.pop("IG_APP_POOL_0") > sum(sizes.values())
    own = sum(e.data["guaranteed_cells"] - 20 for e in entries if e.table.endswith("queue.buffer"))
    assert sum(sizes.values()) + own <= 266_240 - 46_080 - 12_288 - 4096 - 8192 - 1460
    limits = {pool: defaultdict(list) for pool in sizes}
    for entry in (e for e in entries if e.table.endswith("queue.buffer")):
        limits[entry.data["pool_id"]][entry.key["qid"]].append(entry.data["pool_max_cells"])
    return [(sizes[pool], limits[pool]) for pool in sorted(sizes)]


@pytest.mark.parametrize(("count", "overrides"), [(3, []), (30, []), (64, ["link.queue=50 kB"])])
def test_held_repair_has_its_own_pool_and_no_pool_can_run_out(count, overrides):
    (source_cells, source), (held_cells, held), _ = memory_of(count, *overrides)
    assert (list(source), list(held)) == ([0], [1])
    assert (source_cells, held_cells) == (sum(source[0]), sum(held[1]))
    assert min(source[0]) * 80 >= 2 * (50_000 if overrides else 120_000)
    assert min(held[1]) * 80 >= 15_000


def test_adaptive_links_share_memory_only_for_their_bursts():
    overrides = ["link.up.rate=2 Mb/s", "adaptive.buffer=55 ms"]
    (express_cells, express), _, (cells, absorbers) = memory_of(64, *overrides, mode=Mode.ADAPTIVE)
    assert express_cells == sum(express[2])
    assert max(absorbers[0]) <= cells < sum(absorbers[0])
    entries = map(
        asdict, settings_of(read_links(pairs(64), "geo-16", overrides, Mode.ADAPTIVE)).entries
    )
    # 2 ms of residual queue and 55 of buffer.
    assert data_of(entries, "queue.buffer", dev_port=128, qid=0)["guaranteed_cells"] == 114_000 / 80


@pytest.mark.parametrize(
    ("count", "mode", "key"), [(31, "titrated", "link.queue"), (32, "adaptive", "adaptive.buffer")]
)
def test_links_that_the_memory_cannot_hold_are_refused(count, mode, key):
    with pytest.raises(BuretteError, match=rf"has 15\.53 MB for them. Lower {key}"):
        memory_of(count, mode=Mode(mode))


@pytest.mark.parametrize("residual_bytes", [1500, 10_000, 65_535, 65_536, 66_000, 100_000])
def test_the_burst_outlives_the_drivers_rounding(residual_bytes):
    link = read_links(["0:1"], "geo-16", [f"titrator.residual={residual_bytes} B"])["0:1 down"]
    exponent = min(link.burst_bytes.bit_length() - 4, 12)
    kept_bytes = (link.burst_bytes >> exponent & 15) << exponent
    assert kept_bytes >= max(1523, 0.88 * min(residual_bytes, 65_536))


def test_adaptive_mode_has_three_priorities_filters_and_reports(burette):
    command = [
        "tofino",
        "geo-16",
        "--ports",
        "4:132",
        "--ports",
        "8:12=meo-32",
        "--mode",
        "adaptive",
    ]
    entries = json.loads(burette(*command).stdout)["entries"]
    queues = [data_of(entries, "queue.sched_cfg", dev_port=132, qid=q) for q in (2, 0, 1)]
    assert [queue["max_priority"] for queue in queues] == ["HIGH", "4", "LOW"]
    fading = data_of(entries, "use.flows", **{"$LPF_INDEX": 0})
    assert fading["$LPF_SPEC_DECAY_TIME_CONSTANT_NS"] == 2e8
    for in_port, out_port, sends, recirculation in ((4, 132, 0, 68), (132, 4, 1, 196)):
        link = data_of(entries, "Ingress.links", in_port=in_port)
        # 2,000 bytes in each millisecond: 2 of residual queue, 90 of buffer and 200 of window.
        assert (link["subscribers_send"], link["spill_bytes"]) == (sends, 584_000)
        gate = data_of(entries, "Egress.links", out_port=out_port)
        mirror = data_of(entries, "mirror.cfg", **{"$sid": gate["session"]})
        assert (gate["in_port"], mirror["$ucast_egress_port"]) == (in_port, recirculation)


@pytest.mark.parametrize("rate_bps", [100_000, 999_999, 1_907_000, 16_000_000, 321_654_987])
@pytest.mark.parametrize("clock_hz", [1.0e9, 1.1e9, 1.22e9])
def test_the_meter_never_outruns_the_shaper_as_the_driver_rounds_it(rate_bps, clock_hz):
    link = read_links(["0:1"], "geo-16", [f"link.rate={rate_bps} b/s"])["0:1 down"]
    # Bytes in 80 clocks, as a 10-bit number over a power of two up to 2^15.
    per_period = link.shaper_kbps * 125 * 80 / clock_hz
    scale = max(2**exponent for exponent in range(16) if per_period * 2**exponent < 1024)
    shaped_bps = int(per_period * scale) / scale * 8 * clock_hz / 80
    assert link.meter_kbps * 1000 <= shaped_bps <= rate_bps


def test_the_queue_holds_all_that_the_meter_admits_in_frames_of_any_size():
    link = read_links(["0:1"], "geo-16", [])["0:1 down"]
    for queued_bytes in range(69, 1524):
        frames = 120_000 // queued_bytes + 1
        assert frames * -(-queued_bytes // 80) <= link.shock_absorber_cells


@pytest.mark.parametrize(("overhead", "gap"), [(0, 0), (18, 0), (38, 20)])
def test_overhead_beyond_ethernets_is_added_by_shaper_and_meter(overhead, gap):
    settings = settings_of(read_links(["0:1"], "geo-16", [f"link.overhead={overhead} B"]))
    assert settings.entries[0].data == {"packet_ifg_compensation": gap}
    assert settings.meter_adjust_bytes == gap + 5


@pytest.mark.parametrize(
    ("ports", "overrides", "complaint"),
    [
        (["0:64"], [], "no front port 64"),
        (["512:0"], [], "no front port 512"),
        (["0:1", "1:2"], [], "uses a port again"),
        ([f"{n}:{n + 1}" for n in range(0, 130, 2)], [], "room for 64 links, not 65"),
        (["0:1"], ["link.up.rate=64 kb/s"], "link.up.rate to be at least 100 kb/s"),
        (["0:1"], ["link.queue=6 MB"], "link.queue to be at most 5 MB"),
        (["0:1"], ["link.overhead=274 B"], "link.overhead to be at most 273 B"),
    ],
)
def test_what_the_chip_cannot_do_is_refused(ports, overrides, complaint):
    with pytest.raises(BuretteError, match=complaint):
        read_links(ports, "geo-16", overrides)


def bits(name, width, **more):
    return {"name": name, "mandatory": True, "type": {"type": "bytes", "width": width}, **more}


MODE = {"name": "mode", "type": {"type": "string", "choices": ["ON", "OFF"]}}
TABLE = {
    "name": "pipe.links",
    "size": 2,
    "key": [bits("port", 9, match_type="Exact")],
    "action_specs": [{"name": "set", "data": [bits("margin", 8)]}],
    "data": [{"mandatory": False, "singleton": MODE}],
}
GOOD = Entry("pipe.links", {"port": 511}, {"margin": 255, "mode": "ON"}, "set")


@pytest.fixture
def description(tmp_path):
    file = tmp_path / "bfrt.json"
    file.write_text(json.dumps({"tables": [TABLE]}))
    return file


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [
        ([GOOD] * 3, "holds 2 entries, not 3"),
        ([replace(GOOD, table="pipe.other")], "no table pipe.other"),
        ([replace(GOOD, action="get")], "no action get"),
        ([replace(GOOD, action=None)], "no action None"),
        ([replace(GOOD, key={"port": 512})], "cannot take port = 512"),
        ([replace(GOOD, key={})], "needs port"),
        ([replace(GOOD, data={})], "needs margin"),
        ([replace(GOOD, data={"margin": True})], "cannot take margin = True"),
        ([replace(GOOD, data={"margin": 0, "mode": "UP"})], "cannot take mode = UP"),
        ([replace(GOOD, data={"margin": 0, "rate": 1})], "no field rate"),
    ],
)
def test_entries_that_do_not_match_the_description_are_refused(description, entries, complaint):
    assert check_entries([GOOD, Entry("tf1.tm.port.cfg", {}, {})], description) == 1
    with pytest.raises(BuretteError, match=complaint):
        check_entries(entries, description)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"tables": [1]}', b"\xff\x00\x01"])
def test_a_file_that_describes_no_tables_is_named(description, content):
    description.write_bytes(content)
    with pytest.raises(BuretteError, match="does not describe BF Runtime tables"):
        check_entries([GOOD], description)


def test_a_stage_more_than_the_chip_has_fails():
    check_fit({"stages": 12})
    with pytest.raises(BuretteError, match="takes 13 stages"):
        check_fit({"stages": 13})


def test_a_compiler_that_loses_the_parsers_conditions_fails(tmp_path, monkeypatch):
    compiler = tmp_path / "bf-p4c"
    warning = "titrator.bfa:793: warning: Can't match parser state due to previous match"
    compiler.write_text(f'#!/bin/sh\necho "{warning}" >&2\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BuretteError, match="left the conditions out of the parser"):
        Build.compile(ROOT / "p4src/tna/titrator.p4", tmp_path / "build")


def test_without_the_compiler_the_fit_fails_and_says_where_to_get_it(tmp_path):
    result = subprocess.run(FIT, capture_output=True, text=True, env={"PATH": str(tmp_path)})
    assert result.returncode == 1
    assert "https://github.com/p4lang/open-p4studio" in result.stderr


def test_the_program_fits_and_its_tables_take_the_entries():
    try:
        find_compiler()
    except BuretteError as error:
        pytest.skip(str(error))
    report = subprocess.check_output(FIT, text=True)
    assert "titrated: the program's 384 entries for 64 links match" in report
    assert "adaptive: the program's 262 entries for 64 links match" in report
