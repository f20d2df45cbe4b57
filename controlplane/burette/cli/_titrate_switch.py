"""`burette titrate --switch`. It is imported late, since gRPC is slow to import."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from burette.cli._service import service
from burette.cli.output import messages
from burette.cli.signals import Stop
from burette.devices.p4._reader import SwitchReader
from burette.devices.p4.client import SwitchAddress, SwitchClient, tls_credentials
from burette.devices.p4.hold_queues import UnreachableError, default_thrift_address, split_address
from burette.devices.p4.links import SwitchLink
from burette.devices.p4.pipeline import compile_pipeline
from burette.devices.p4.watch import _readings, watch
from burette.errors import BuretteError
from burette.testbed.chain import Counters


def switch_address(
    switch: str,
    thrift: str | None,
    device_id: int,
    election_id: int,
    tls_files: tuple[Path | None, Path | None, Path | None],
) -> SwitchAddress:
    ca, cert, key = tls_files
    if bool(cert) != bool(key) or (cert and not ca):
        raise BuretteError("--tls-cert and --tls-key go together, and need --tls-ca.")
    split_address(switch)
    thrift = thrift or default_thrift_address(switch)
    split_address(thrift)
    tls = tls_credentials(ca, cert, key) if ca else None
    return SwitchAddress(switch, thrift, device_id, election_id, tls)


def control(
    address: SwitchAddress, current_links: Callable[[], Mapping[str, SwitchLink]], replace: bool
) -> Generator[Counters, None, None]:
    pipeline, stop = compile_pipeline(), Stop()
    with SwitchClient(address, pipeline, replace, stop.came, messages.print) as client:
        with _first_call(stop):
            client.apply(current_links())
            yield client.counters()
        yield from watch(client, current_links, messages.print, partial(_rest, stop))


def look(address: SwitchAddress) -> Generator[Counters, None, None]:
    stop = Stop()
    with SwitchReader(address, stop.came) as reader:
        with _first_call(stop):
            yield reader.counters()
        yield from _readings(
            reader.counters, messages.print, partial(_rest, stop), "The switch is back."
        )


def _rest(stop: Stop, seconds: float) -> bool:
    service.alive()  # also while the switch is away
    return stop.came(seconds)


@contextmanager
def _first_call(stop: Stop) -> Iterator[None]:
    try:
        yield
    except UnreachableError:
        if stop.came():
            raise KeyboardInterrupt from None
        raise
