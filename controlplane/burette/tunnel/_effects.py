"""Finds the keys that do nothing at an end, by trying its settings with and without each."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from burette.errors import BuretteError
from burette.settings._knobs import kernel_values
from burette.settings.loading import read_override
from burette.settings.tunnel import EndSettings, is_read
from burette.tunnel import blocks


def fixed_at_start(settings: EndSettings) -> dict[str, object]:
    scenario = settings.scenario
    return {
        "coding.port": scenario.coding.port,
        "host.slack": scenario.host.slack,
        "tunnel.rekey": scenario.tunnel.rekey,
        "tunnel.first_generation": scenario.tunnel.first_generation,
    }


def key_of(override: str) -> str:
    return read_override(override)[0]


def without(overrides: Sequence[str], keys: Collection[str]) -> list[str]:
    return [text for text in overrides if key_of(text) not in keys]


def _in_force(settings: EndSettings, peer_sets_delivery: bool) -> object:
    code = blocks.code(settings)
    return (
        None if settings.adapts else kernel_values(settings.scenario.coding),
        (code.max_wait_ns, code.pace_bps) if code.in_order and not peer_sets_delivery else None,
        blocks.titration(settings, 4),
        settings.scenario.tunnel.mtu,
        settings.scenario.tunnel.copy_dscp,
        fixed_at_start(settings),
    )


def idle_keys(
    earlier: Sequence[str],
    overrides: Sequence[str],
    load: Callable[[tuple[str, ...]], EndSettings],
    peer_sets_delivery: bool,
) -> list[str]:
    """Those of `overrides` on which nothing depends that the dataplane is told."""

    def trial(given: Sequence[str]) -> object:
        with suppress(BuretteError):
            return _in_force(load(tuple(given)), peer_sets_delivery)
        return None

    def is_idle(key: str) -> bool:
        own = [text for text in overrides if key_of(text) == key]
        given = [*earlier, *overrides]
        # Against its last value and its default; and alone, as two keys can do the same thing.
        bases = [[*earlier, *without(overrides, [key])], without(given, [key]), earlier]
        # It may have had this value all along, so a neighbouring one is tried too.
        name, _, value = own[-1].partition("=")
        nearby = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), value, count=1)
        if nearby != value:
            bases.append([*given, f"{name}={nearby}"])
        if any(trial(base) != trial([*base, *own]) for base in bases):
            return False
        return nearby != value or load(tuple(given)) != load(tuple(bases[1]))

    keys = dict.fromkeys(map(key_of, overrides))
    return [key for key in keys if not is_read(key) or is_idle(key)]
