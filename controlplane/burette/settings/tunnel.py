"""What one end of a tunnel takes from a scenario, which may be no more than a few overrides."""

from collections.abc import Sequence
from dataclasses import dataclass

from burette.errors import BuretteError
from burette.settings.link import Direction
from burette.settings.loading import load_with_fallbacks
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario

# The rate stands in only so that the scenario is whole: nothing is paced by it.
_FALLBACKS = {"name": "tunnel", "link.rate": "100 Mb/s", "link.delay": "250 ms"}
_QUEUE_S = 0.06
_LEAST_QUEUE_BYTES = 100_000


@dataclass(frozen=True)
class EndSettings:
    scenario: Scenario
    outgoing: Direction
    incoming: Direction
    titrates: bool
    knows_incoming_rate: bool
    mode: Mode | None = None  # as asked for

    @property
    def adapts(self) -> bool:
        return self.mode is Mode.ADAPTIVE


def load_end(
    source: str | None,
    overrides: Sequence[str],
    island: bool,
    before: EndSettings | None = None,
    mode: Mode | None = None,
) -> EndSettings:
    """The world end sends on [link], and the island end on [link.up]."""
    if mode not in (None, Mode.CODED, Mode.TITRATED, Mode.ADAPTIVE):
        raise BuretteError(f"A tunnel has no mode {mode}. Use coded, titrated or adaptive.")

    def load(queue_bytes: int) -> EndSettings:
        fallbacks = _FALLBACKS | {"link.queue": f"{queue_bytes} B"}
        scenario, given = load_with_fallbacks(source, overrides, fallbacks)
        down, up = "link.rate" in given, "link.up.rate" in given
        # A lone link.rate is this end's own. The peer may send faster, so it paces no delivery.
        has_rate = down or (island and up)
        if mode and mode is not Mode.CODED and not has_rate:
            raise BuretteError(f"--mode {mode} needs the rate, such as --set link.rate=16Mb/s.")
        titrates = has_rate and mode is not Mode.CODED
        if island:
            return EndSettings(
                scenario, scenario.link.up, scenario.link, titrates, down and up, mode
            )
        return EndSettings(scenario, scenario.link, scenario.link.up, titrates, up, mode)

    # A running titrator takes a new rate without a hitch, but not a new queue.
    if before and before.titrates:
        return load(before.outgoing.queue)
    rate_bps = load(_LEAST_QUEUE_BYTES).outgoing.rate
    return load(max(round(rate_bps / 8 * _QUEUE_S), _LEAST_QUEUE_BYTES))
