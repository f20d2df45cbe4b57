"""One TCP flow across `burette emulate`, between hosts whose offloads are on."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from statistics import median

from burette.devices.native import spawn
from burette.settings.loading import load_scenario
from burette.testbed.namespaces import Namespace
from burette.testbed.network import ISLAND, host_pair
from emulator.subjects import Link, cpu_seconds, emulating

HEADINGS = ("link, Gb/s", "goodput, Gb/s", "of what the link allows", "the emulator's CPU")

_RATES_BPS = (2e9, 5e9, 10e9)
_DELAY_S = 0.001
_SECONDS = 4
_PAYLOAD_SHARE = 1448 / 1500


def rows() -> Iterator[list[str]]:
    for rate_bps in _RATES_BPS:
        link = Link(rate_bps, _DELAY_S, round(rate_bps / 8 * 4 * _DELAY_S))
        goodput_bps, cores = map(median, zip(*(_one_flow(link) for _ in range(3)), strict=True))
        share = goodput_bps / (rate_bps * _PAYLOAD_SHARE)
        yield [f"{rate_bps / 1e9:g}", f"{goodput_bps / 1e9:.2f}", f"{share:.0%}", f"{cores:.0%}"]


def _one_flow(link: Link) -> tuple[float, float]:
    with (
        closing(Namespace()) as middle,
        middle.entered(),
        host_pair(load_scenario("geo-16", link.settings), offloads=True) as network,
        emulating(link) as processes,
    ):
        with network.island.entered():
            server = spawn(f"iperf3 -s -1 -B {ISLAND.address}".split(), stdout=subprocess.DEVNULL)
        with server, network.world.entered():
            time.sleep(0.3)
            before_s = cpu_seconds(processes)
            client = f"iperf3 -c {ISLAND.address} -C cubic -Z -t {_SECONDS} -J".split()
            try:
                output = subprocess.check_output(client, timeout=_SECONDS + 60)
            finally:
                server.kill()
        received = json.loads(output)["end"]["sum_received"]
        return received["bits_per_second"], (cpu_seconds(processes) - before_s) / _SECONDS
