"""The result of `burette linktest`, in SI base units."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel

from burette.experiments.results import HostHealth


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    CANNOT_JUDGE = "cannot judge"


class Figures(BaseModel):
    """None is a figure that the test could not measure."""

    rate_bps: float | None = None
    rtt_s: float | None = None
    queue_bytes: int | None = None


class Stage(BaseModel):
    stage: int
    name: str
    verdict: Verdict
    reason: str
    sent_packets: int
    lost_packets: int


class SenderHealth(BaseModel):
    lateness_p50_s: float
    lateness_p99_s: float
    lateness_max_s: float


class Judgement(BaseModel):
    format: Literal[1] = 1
    verdict: Verdict
    nominal: Figures
    measured: Figures
    packet_bytes: int
    stages: list[Stage]
    faults: list[str]
    sender: SenderHealth
    host: HostHealth | None = None
