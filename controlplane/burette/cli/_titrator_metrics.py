"""Offers Prometheus the latest reading of `burette titrate`, whatever its target."""

import time
from collections.abc import Iterator, Mapping

from burette.devices._metrics import Sample, samples_of, serve
from burette.errors import BuretteError
from burette.settings.addresses import SocketAddress

_PARTS = ("titrator", "ports")
_STALE_S = 5.0


class TitratorMetrics:
    def __init__(self, address: SocketAddress) -> None:
        self._latest: tuple[float, Mapping[str, Mapping[str, int]]] = (0, {})
        try:
            serve(address, "link", self._read)
        except OSError as error:
            raise BuretteError(
                f"No metrics on {address}: {error.strerror}. Choose another place with --metrics."
            ) from None

    def note(self, links: Mapping[str, Mapping[str, int]]) -> None:
        self._latest = time.monotonic(), links

    def _read(self) -> dict[str, Iterator[Sample]]:
        read_s, links = self._latest
        is_fresh = time.monotonic() - read_s < _STALE_S
        return {name: _samples(counters, is_fresh) for name, counters in links.items()}


def _samples(counters: Mapping[str, int], is_fresh: bool) -> Iterator[Sample]:
    yield Sample("titrator_up", is_fresh, "1 while the titrator answers.")
    if is_fresh:
        yield from samples_of(
            {f"{part}.{name}": count for part in _PARTS for name, count in counters.items()}
        )
