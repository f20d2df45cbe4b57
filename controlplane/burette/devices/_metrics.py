"""Serves counters to Prometheus, under their declared names and meanings."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from burette.devices._counters import declarations
from burette.settings.addresses import SocketAddress


class Sample(NamedTuple):
    name: str
    value: float
    meaning: str
    can_fall: bool = True


Reader = Callable[[], Mapping[str, Iterable[Sample]]]  # by the value of their label


def samples_of(counters: Mapping[str, int]) -> Iterator[Sample]:
    """The keys are "part.name"."""
    for name, count in counters.items():
        if declared := declarations().get(name):  # another tunnel may be of a later release
            meaning = f"{declared.part.capitalize()}, in {declared.unit}: {declared.help}"
            yield Sample(name, count, meaning, declared.can_fall)


class _Collector(Collector):
    def __init__(self, label: str, read: Reader) -> None:
        self._label, self._read = label, read

    def collect(self) -> Iterable[Metric]:
        families: dict[str, GaugeMetricFamily | CounterMetricFamily] = {}
        for owner, samples in self._read().items():
            for name, value, meaning, can_fall in samples:
                kind = GaugeMetricFamily if can_fall else CounterMetricFamily
                family = kind(f"burette_{name.replace('.', '_')}", meaning, labels=[self._label])
                families.setdefault(name, family).add_metric([owner], value)
        return families.values()


def serve(address: SocketAddress, label: str, read: Reader) -> None:
    """In a thread that ends with the process."""
    registry = CollectorRegistry()
    registry.register(_Collector(label, read))
    start_http_server(address.port, str(address.ip), registry)
