"""Drives the traffic program (sim/traffic): downloads from world to island, and RTT probes."""

import resource
from dataclasses import dataclass

from burette.devices.native import NativeProgram, split_numbers
from burette.errors import BuretteError
from burette.settings.scenario import Traffic
from burette.settings.units import nanoseconds
from burette.testbed.network import ISLAND, WORLD, Network


@dataclass(frozen=True)
class Sample:
    """Totals since the start, except for the answers, which are those since the last sample."""

    time_s: float
    background_bytes: int
    bulk_bytes: int
    completed_flows: int
    failed_flows: int
    probes_sent: int
    probe_rtts_s: dict[int, float]  # by the probe's number
    congestion_control: str  # empty before the first connection

    @property
    def total_bytes(self) -> int:
        return self.background_bytes + self.bulk_bytes


class TrafficGenerator(NativeProgram):
    def __init__(self, network: Network, settings: Traffic) -> None:
        _allow_sockets(settings.channels)
        super().__init__("burette-traffic", pass_fds=(network.world.fd, network.island.fd))
        self._settings = settings
        self.call(
            "open",
            world_namespace=network.world.fd,
            island_namespace=network.island.fd,
            world_address=WORLD.address,
            island_address=ISLAND.address,
            probe_interval_ns=nanoseconds(settings.probe_interval),
        )

    def start_channels(self) -> None:
        self.call(
            "channels",
            count=self._settings.channels,
            seed=self._settings.seed,
            median_bytes=self._settings.flow_median,
            sigma=self._settings.flow_sigma,
            largest_bytes=self._settings.flow_largest,
        )

    def start_bulk_flow(self) -> None:
        self.call("bulk")

    def sample(self) -> Sample:
        reply = self.call("sample")
        answers = split_numbers(reply.pop("probe_answers"))
        return Sample(
            time_s=int(reply.pop("time_ns")) / 1e9,
            probe_rtts_s={n: rtt / 1e9 for n, rtt in zip(answers[::2], answers[1::2], strict=True)},
            congestion_control=reply.pop("congestion_control"),
            **{name: int(value) for name, value in reply.items()},
        )


def _allow_sockets(channels: int) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most < 2 * channels + 100:
        raise BuretteError(
            f"traffic.channels = {channels} needs more than the {most} open files allowed. "
            "Raise `ulimit -Hn`."
        )
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
