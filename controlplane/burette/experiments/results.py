"""The results of `burette run`, as docs/reference/results.md describes them, and their folder."""

import platform
import re
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from burette.experiments._storage import prepare_captures as prepare_captures
from burette.experiments._storage import prepare_folder as prepare_folder
from burette.experiments._storage import read_stored, write_whole
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario

RESULTS_FILE = "results.json"


class HostHealth(BaseModel):
    cpu_cores: float
    peak_memory_bytes: int
    lateness_p50_s: float | None
    lateness_p99_s: float | None
    lateness_max_s: float | None
    real_time_priority: bool


class GeneratorHealth(BaseModel):
    cpu_cores: float
    peak_memory_bytes: int
    wait_p99_s: float | None
    wait_max_s: float | None


class Interval(BaseModel):
    """A slice of the measured period. Probes belong to the slice in which they were sent."""

    end_s: float
    goodput_bps: float
    bulk_goodput_bps: float
    capacity_bps: float | None = None
    throughput_bps: float = 0
    udp_received_bps: float = 0
    rtt_p50_s: float | None
    rtt_max_s: float | None = None
    probes_lost: int
    queue_bytes: float = 0
    queue_max_bytes: int = 0
    redundancy_bytes: float = 0
    concurrent_flows: float = 0
    flow_goodput_bps: list[float] = []  # one for each of `Run.flows`


class Losses(BaseModel):
    overflow: int = 0
    random: int = 0
    outage: int = 0
    unrecovered: int = 0  # of all three, what the island never got


class LinkBytes(BaseModel):
    goodput: int = 0  # the generator's
    programs: int = 0  # the rest of the goodput: that of the scenario's commands
    udp: int = 0
    duplicates: int = 0
    headers: int = 0
    coding: int = 0
    unused_repair: int = 0
    lost: int = 0
    idle: int = 0


class SizeClass(BaseModel):
    least_bytes: int
    below_bytes: int | None
    flows: int
    p50_s: float | None
    p95_s: float | None


class Server(BaseModel):
    address: str
    delay_s: float
    bare_rtt_s: float | None
    flows: int
    bytes: int


class FlowResult(BaseModel):
    """One of `traffic.flows`. Its goodput is over the time in which it ran."""

    start_s: float
    end_s: float | None = None  # None if it still ran when the measured period ended
    cc: str
    direction: Literal["down", "up"]
    subscriber: int
    rtt_s: float
    bytes: int = 0
    goodput_bps: float
    fair_share_s: float | None


class CommandResult(BaseModel):
    name: str
    role: str
    host: str
    arguments: list[str]
    status: int | None  # None if it was still running when the measured period ended
    duration_s: float
    output: str


class Run(BaseModel):
    """A key that was added within the format has a default, so that earlier files still load."""

    mode: Mode
    valid: bool
    faults: list[str]
    warnings: list[str] = []
    duration_s: float

    goodput_bps: float
    bulk_goodput_bps: float
    bulk_rate_bps: float | None = None
    bulk_completion_s: float | None = None
    udp_offered_bps: float = 0
    udp_received_bps: float = 0

    capacity_bps: float | None = None
    throughput_bps: float = 0
    utilisation: float | None = None
    link_bytes: LinkBytes = LinkBytes()
    loss_ratio: float = 0
    loss_packets: Losses = Losses()
    retransmitted_packets: int = 0
    repair_ratio: float
    repair_bytes: int
    repair_sent_packets: int = 0
    repair_used_packets: int = 0

    queue_mean_bytes: float = 0
    queue_p95_bytes: int = 0
    bare_rtt_s: float | None = None
    rtt_p50_s: float | None
    rtt_p95_s: float | None
    data_delay_p50_s: float | None
    data_delay_p95_s: float | None
    data_delay_p99_s: float | None
    probes_sent: int
    probes_lost: int

    started_flows: int = 0
    completed_flows: int
    failed_flows: int
    starved_channels: int = 0
    concurrent_flows: float = 0
    flow_mean_bytes: float | None = None
    flow_mean_packets: float | None = None
    flow_packet_gap_s: float | None = None
    short_flow_p50_s: float | None = None
    short_flow_p95_s: float | None = None
    completion: list[SizeClass] = []
    servers: list[Server] = []

    call_loss_ratio: float | None = None
    call_delay_p50_s: float | None = None
    call_delay_p95_s: float | None = None
    call_delay_p99_s: float | None = None
    call_jitter_s: float | None = None
    call_mos: float | None = None
    up_call_loss_ratio: float | None = None
    up_call_delay_p50_s: float | None = None
    up_call_delay_p95_s: float | None = None
    up_call_delay_p99_s: float | None = None
    up_call_jitter_s: float | None = None
    up_call_mos: float | None = None

    fairness: float | None = None
    fair_share_s: float | None = None
    flows: list[FlowResult] = []

    commands: list[CommandResult] = []
    host: HostHealth
    generator: GeneratorHealth | None = None
    counters: dict[str, dict[str, int]] = Field(repr=False)
    timeline: list[Interval] = Field(repr=False)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def data_delay_between(self) -> Literal["hosts", "proxies"]:
        """No TCP packet goes from host to host where proxies split the connections."""
        return "proxies" if self.mode.splits else "hosts"


def _versions() -> dict[str, str]:
    return {"burette": version("burette"), "linux": platform.release()}


class Results(BaseModel):
    format: Literal[1] = 1
    scenario: dict[str, Any]
    versions: dict[str, str] = Field(default_factory=_versions)
    runs: list[Run] = []

    def save(self, folder: Path) -> None:
        write_whole(folder / RESULTS_FILE, self.model_dump_json(indent=1))

    @classmethod
    def load(cls, folder: Path) -> "Results":
        return read_stored(cls, folder / RESULTS_FILE)


def new_folder(scenario: Scenario) -> Path:
    name = re.sub(r"\W+", "-", scenario.name)[:40].strip("-")
    return Path("results", f"{datetime.now():%Y%m%d-%H%M%S}-{name}")
