"""The settings of one end of a tunnel. All are optional, and it reads a scenario's files too."""

from collections.abc import Sequence
from dataclasses import dataclass

from burette.errors import BuretteError
from burette.settings.link import Delay, Direction, Link, Rate
from burette.settings.loading import Setting, read_given, validated
from burette.settings.modes import Mode, Target, either, modes_on
from burette.settings.scenario import GatewaySettings, Host, Tunnel

_QUEUE_S = 0.06
_LEAST_QUEUE_BYTES = 100_000


class _Way(Direction):
    """A real link, of which the operator need not know anything."""

    rate: Rate | None = None  # type: ignore[assignment]
    delay: Delay = 0.25


class _Link(_Way, Link):
    up: _Way


class TunnelSettings(GatewaySettings):
    name: str = "tunnel"
    link: _Link
    host: Host = Host()
    tunnel: Tunnel = Tunnel()


@dataclass(frozen=True)
class EndSettings:
    scenario: TunnelSettings
    outgoing: Direction  # its rate is None unless one was given
    incoming: Direction
    titrates: bool
    knows_incoming_rate: bool
    mode: Mode | None = None  # as asked for

    @property
    def adapts(self) -> bool:
        return self.mode is not None and self.mode.adapts

    @property
    def paced_bps(self) -> float | None:
        return self.outgoing.rate if self.titrates else None


def is_read(key: str) -> bool:
    """The other tables describe an experiment."""
    return key.partition(".")[0] in TunnelSettings.model_fields


def _check_knowledge(knowledge: str, has_rate: bool) -> None:
    if knowledge == "told":
        raise BuretteError(
            'adaptive.rate = "told" is for experiments. Use "ceiling", "unknown" or "pinned".'
        )
    if knowledge == "pinned" and not has_rate:
        raise BuretteError('adaptive.rate = "pinned" needs the rate, such as link.rate=16Mb/s.')


def load_end(
    source: str | None,
    overrides: Sequence[str],
    island: bool,
    before: EndSettings | None = None,
    mode: Mode | None = None,
) -> EndSettings:
    """The world end sends on [link], and the island end on [link.up]."""
    if mode and Target.TUNNEL not in mode.row.targets:
        raise BuretteError(f"A tunnel has no mode {mode}. Use {either(modes_on(Target.TUNNEL))}.")
    origin = source or "--set"
    given = {key: value for key, value in read_given(source, overrides).items() if is_read(key)}
    down, up = "link.rate" in given, "link.up.rate" in given
    # A lone link.rate is this end's own. The peer may send faster, so it paces no delivery.
    has_rate = down or (island and up)
    titrates = mode.titrates or mode.adapts if mode else has_rate

    def load(queue_bytes: int) -> EndSettings:
        queue = {"link.queue": Setting(f"{queue_bytes} B", origin)}
        settings = validated(TunnelSettings, queue | given, origin)
        settings.check_size()
        if settings.coding.target != "native":
            raise BuretteError(
                f'{origin}: a tunnel codes in software. Set coding.target = "native".'
            )
        link = settings.link
        if mode and mode.adapts:
            _check_knowledge(settings.adaptive.rate, has_rate)
        if island:
            return EndSettings(settings, link.up, link, titrates, down and up, mode)
        return EndSettings(settings, link, link.up, titrates, up, mode)

    if mode and mode.titrates and not has_rate:
        raise BuretteError(f"--mode {mode} needs the rate, such as --set link.rate=16Mb/s.")
    # A running titrator takes a new rate without a hitch, but not a new queue.
    if before and before.titrates:
        return load(before.outgoing.queue)
    rate_bps = load(_LEAST_QUEUE_BYTES).paced_bps or 0
    return load(max(round(rate_bps / 8 * _QUEUE_S), _LEAST_QUEUE_BYTES))
