"""Looks after a running switch: follows its settings, and waits for it while it is away."""

from collections.abc import Callable, Iterator, Mapping

from burette.devices.p4.client import SwitchClient, _NoRoomError
from burette.devices.p4.hold_queues import UnreachableError
from burette.devices.p4.links import SwitchLink
from burette.errors import BuretteError

_INTERVAL_S = 0.5


def watch(
    client: SwitchClient,
    current_links: Callable[[], Mapping[str, SwitchLink]],
    notify: Callable[[str], None],
    stops_within: Callable[[float], bool],
) -> Iterator[dict[str, dict[str, int]]]:
    """Yields counters until it is stopped. Fails only if someone else takes the switch."""
    complaint = ""
    refused: Mapping[str, SwitchLink] | None = None

    def read() -> dict[str, dict[str, int]]:
        nonlocal complaint, refused
        try:
            links, complaint = current_links(), ""
        except BuretteError as error:
            if str(error) != complaint:
                notify(f"{error} The switch keeps its settings.")
            links, complaint = client.links, str(error)
        if links not in (client.links, refused):
            try:
                client.apply(links)
                notify("The new settings apply.")
            except _NoRoomError as error:
                notify(f"{error} The switch keeps its settings.")
                refused = links
        return client.counters()

    return _readings(
        read, notify, stops_within, "The switch is back, with its pipeline and settings."
    )


def _readings(
    read: Callable[[], dict[str, dict[str, int]]],
    notify: Callable[[str], None],
    stops_within: Callable[[float], bool],
    when_back: str,
) -> Iterator[dict[str, dict[str, int]]]:
    away = False
    while True:
        try:
            counters = read()
        except UnreachableError as error:
            if not (away or stops_within(0)):
                notify(f"{error} Trying again.")
            away = True
        else:
            if away:
                notify(when_back)
            away = False
            yield counters
        if stops_within(_INTERVAL_S):
            return
