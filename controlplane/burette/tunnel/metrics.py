"""A tunnel's status as Prometheus metrics."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from burette.devices._counters import declarations
from burette.settings.addresses import SocketAddress
from burette.tunnel.end import Status


def _samples(status: Status) -> Iterator[tuple[str, float, str, bool]]:
    """Each one's name, value and meaning, and whether it can fall."""
    counters = dict(status["counters"])
    silence = declarations()["channel.silence_ns"].help
    levels = {
        "up": (status["up"], "1 while the peer answers."),
        "reload_ok": (status.get("reload_ok", True), "0 if the last reload failed."),
        "mtu_bytes": (status["mtu_bytes"], "The longest packet that the tunnel carries."),
        "generation_packets": (status["generation"], "The size of a generation that is sent."),
        "repair_packets": (status["repair"], "The repair that is made for each generation."),
        "rate_bits_per_second": (status["rate_bps"] or 0, "The paced rate, or 0 for none."),
        "silence_seconds": (counters.pop("channel.silence_ns") / 1e9, silence),
    }
    for name, (level, meaning) in levels.items():
        yield name, level, meaning, True
    for name, count in counters.items():
        if declared := declarations().get(name):  # another tunnel may be of a later release
            meaning = f"{declared.part.capitalize()}, in {declared.unit}: {declared.help}"
            yield name, count, meaning, declared.can_fall


class _StatusCollector(Collector):
    def __init__(self, read: Callable[[], Sequence[Status]]) -> None:
        self._read = read

    def collect(self) -> Iterable[Metric]:
        families: dict[str, GaugeMetricFamily | CounterMetricFamily] = {}
        for status in self._read():
            for name, value, meaning, can_fall in _samples(status):
                kind = GaugeMetricFamily if can_fall else CounterMetricFamily
                family = kind(f"burette_{name.replace('.', '_')}", meaning, labels=["interface"])
                families.setdefault(name, family).add_metric([status["interface"]], value)
        return families.values()


def _serve(address: SocketAddress, read: Callable[[], Sequence[Status]]) -> None:
    registry = CollectorRegistry()
    registry.register(_StatusCollector(read))
    start_http_server(address.port, str(address.ip), registry)


def serve_metrics(address: SocketAddress, read: Callable[[], Status]) -> None:
    """In a thread that ends with the process."""
    _serve(address, lambda: [read()])
