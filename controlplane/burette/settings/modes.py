"""The table of modes: what each puts in front of the link, where it can run, and what it costs."""

from dataclasses import dataclass
from enum import Flag, StrEnum, auto
from typing import Self


class Stage(StrEnum):
    """Stands in front of the link. All but titrator and qdisc have a counterpart behind it."""

    PROXY = "proxy"
    ENCODER = "encoder"
    TITRATOR = "titrator"  # under the published rule
    BARE_GATEWAY = "bare gateway"
    SEALED_GATEWAY = "sealed gateway"
    QDISC = "qdisc"  # Linux's own, or a user's command in its place


class Target(Flag):
    """Where a mode can run, besides an experiment with the RTL."""

    BMV2 = auto()  # an experiment with titrator.target = "bmv2"
    TUNNEL = auto()
    INTERFACES = auto()  # this and the next two are `burette titrate`
    CARD = auto()
    SWITCH = auto()
    BOARD = auto()


@dataclass(frozen=True)
class Row:
    summary: str
    stages: tuple[Stage, ...]
    header_bytes: int  # the most that it adds to a packet, which the hosts' MTU leaves free
    targets: Target
    cpu_cost: float  # of a whole testbed, as a multiple of plain's
    is_default: bool = False  # runs when no mode is named


_GATEWAYS = {Stage.BARE_GATEWAY, Stage.SEALED_GATEWAY}
_IN_THE_GUEST = 6.5  # the cost of a qdisc that this kernel lacks


class Mode(StrEnum):
    row: Row

    PLAIN = (
        "plain",
        Row(
            "The link alone.",
            stages=(),
            header_bytes=0,
            targets=Target.BMV2 | Target.CARD | Target.BOARD,
            cpu_cost=1,
            is_default=True,
        ),
    )
    CODED = (
        "coded",
        Row(
            "A fixed code, with all of its repair.",
            stages=(Stage.ENCODER,),
            header_bytes=40,
            targets=Target.BMV2 | Target.TUNNEL,
            cpu_cost=1.15,
            is_default=True,
        ),
    )
    TITRATED = (
        "titrated",
        Row(
            "A fixed code, and the published rule lets through only the repair that is needed.",
            stages=(Stage.ENCODER, Stage.TITRATOR),
            header_bytes=40,
            targets=~Target(0),
            cpu_cost=1.35,
            is_default=True,
        ),
    )
    ADAPTIVE = (
        "adaptive",
        Row(
            "The adaptive gateway, unencrypted, and with no header while the link is clean.",
            stages=(Stage.BARE_GATEWAY,),
            header_bytes=40,
            targets=~Target(0),
            cpu_cost=1.35,
            is_default=True,
        ),
    )
    TUNNEL = (
        "tunnel",
        Row(
            "The adaptive gateway as `burette tunnel` runs it, with its headers and encryption.",
            stages=(Stage.SEALED_GATEWAY,),
            header_bytes=56,
            targets=Target(0),
            cpu_cost=1.5,
        ),
    )
    PEP = (
        "pep",
        Row(
            "A proxy at each end splits every TCP connection.",
            stages=(Stage.PROXY,),
            header_bytes=0,
            targets=Target.BMV2,
            cpu_cost=1.25,
        ),
    )
    PEP_TITRATED = (
        "pep+titrated",
        Row(
            "The proxies, with `titrated` between them.",
            stages=(Stage.PROXY, Stage.ENCODER, Stage.TITRATOR),
            header_bytes=40,
            targets=Target.BMV2,
            cpu_cost=1.6,
        ),
    )
    CAKE = (
        "cake",
        Row(
            "Linux's CAKE, shaped to the link's rate.",
            stages=(Stage.QDISC,),
            header_bytes=0,
            targets=Target.BMV2,
            cpu_cost=_IN_THE_GUEST,
        ),
    )
    FQ_CODEL = (
        "fq_codel",
        Row(
            "Linux's FQ-CoDel, under HTB at the link's rate.",
            stages=(Stage.QDISC,),
            header_bytes=0,
            targets=Target.BMV2,
            cpu_cost=_IN_THE_GUEST,
        ),
    )
    CUSTOM = (
        "custom",
        Row(
            "Any qdisc under HTB, or your own command between two interfaces.",
            stages=(Stage.QDISC,),
            header_bytes=0,
            targets=Target.BMV2,
            cpu_cost=_IN_THE_GUEST,
        ),
    )

    def __new__(cls, name: str, row: Row | None = None) -> Self:
        """`row` is optional only for type checkers, which take Mode("plain") for a call of this."""
        assert row
        mode = str.__new__(cls, name)
        mode._value_, mode.row = name, row
        return mode

    @property
    def adapts(self) -> bool:
        return not _GATEWAYS.isdisjoint(self.row.stages)

    @property
    def codes(self) -> bool:
        return self.adapts or Stage.ENCODER in self.row.stages

    @property
    def titrates(self) -> bool:
        """Under the published rule."""
        return Stage.TITRATOR in self.row.stages

    @property
    def splits(self) -> bool:
        """Whether proxies split each TCP connection at both ends of the satellite leg."""
        return Stage.PROXY in self.row.stages


DEFAULT_MODES = tuple(mode for mode in Mode if mode.row.is_default)


def modes_on(target: Target) -> list[Mode]:
    return [mode for mode in Mode if target in mode.row.targets]


def either(modes: list[Mode]) -> str:
    """Such as "coded, titrated or adaptive"."""
    return " or ".join(filter(None, [", ".join(modes[:-1]), modes[-1]]))
