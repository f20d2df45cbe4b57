"""A tunnel's status as Prometheus metrics."""

from collections.abc import Callable, Iterator, Sequence

from burette.devices._counters import declarations
from burette.devices._metrics import Sample, samples_of, serve
from burette.settings.addresses import SocketAddress
from burette.tunnel.end import Status


def _samples(status: Status) -> Iterator[Sample]:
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
        yield Sample(name, level, meaning)
    yield from samples_of(counters)


def _serve(address: SocketAddress, read: Callable[[], Sequence[Status]]) -> None:
    serve(address, "interface", lambda: {each["interface"]: _samples(each) for each in read()})


def serve_metrics(address: SocketAddress, read: Callable[[], Status]) -> None:
    """In a thread that ends with the process."""
    _serve(address, lambda: [read()])
