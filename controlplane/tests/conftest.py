import subprocess
from dataclasses import dataclass

import pytest
from scapy.utils import RawPcapReader
from support import BURETTE

from burette.devices.host import Host
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.testbed.chain import DATA_DELAY, Chain


@pytest.fixture
def burette(tmp_path):
    """Runs the installed command in an empty folder."""

    def run(*arguments, prefix=(), **options):
        command = [*prefix, BURETTE, *map(str, arguments)]
        options = {"cwd": tmp_path, "timeout": 120} | options
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run


@dataclass
class Replayed:
    frames: list  # (time in ns, bytes), as they left the chain
    counters: dict
    data_delays: dict


@pytest.fixture
def replay(tmp_path):
    """Sends timed frames down a scenario's chain, in virtual time."""

    def run(frames, *overrides, mode=Mode.PLAIN, scenario="geo-16", until_ns=10**11):
        file = tmp_path / "replayed.pcap"
        with Host() as host:
            chain = Chain(host, load_scenario(scenario, overrides), mode, time_data=True)
            host.add_capture("out", file, snap_bytes=9216, live=False)
            host.add_path("replay", [*chain.stages("down"), "out"])
            chain.start_timetables(start_ns=0)
            host.replay("replay", frames, until_ns)
            counters, data_delays = chain.counters(), host.take_histogram(DATA_DELAY)
        with RawPcapReader(str(file)) as reader:
            out = [(meta.sec * 10**9 + meta.usec, frame) for frame, meta in reader]
        return Replayed(out, counters, data_delays)

    return run
