"""Keeps a switch titrating, over P4Runtime. The switch needs no client in order to forward."""

import asyncio
import logging
import ssl
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import finsy
from finsy.gnmiclient import GNMIClientError
from finsy.proto import p4r

from burette.devices.p4.counters import ARRAY, cells_of, name_counters
from burette.devices.p4.hold_queues import UnreachableError, set_queues
from burette.devices.p4.links import TABLE, SwitchLink
from burette.devices.p4.pipeline import Pipeline
from burette.errors import BuretteError

_T = TypeVar("_T")
_TIMEOUT_S = 20.0
_HURRIED_TIMEOUT_S = 1.0
_PIPELINE_NAME = "burette"


class _FinsyLog(logging.Handler):
    """Keeps finsy's tracebacks off the screen. Some of its failures are told nowhere else."""

    failure: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info:
            self.failure = record.exc_info[1]


_finsy_log = _FinsyLog()
logging.getLogger("finsy").addHandler(_finsy_log)


@dataclass(frozen=True)
class SwitchAddress:
    p4runtime: str
    thrift: str
    device_id: int = 0
    election_id: int = 10
    tls: finsy.GRPCCredentialsTLS | None = None


def tls_credentials(ca: Path, cert: Path | None, key: Path | None) -> finsy.GRPCCredentialsTLS:
    """Reads the files first, since gRPC reports a bad one only as a switch that does not answer."""
    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError:
        raise BuretteError(f"{ca} is not a certificate in PEM form.") from None
    if cert:
        try:
            context.load_cert_chain(cert, key, password="")
        except OSError:
            raise BuretteError(
                f"{cert} and {key} are not a certificate and its unencrypted key, in PEM form."
            ) from None
    return finsy.GRPCCredentialsTLS(cacert=ca, cert=cert, private_key=key)


async def _read(switch: finsy.Switch, wanted: list[_T]) -> list[_T]:
    read: Any = switch.read  # its overloads are declared as coroutines, but it is a generator
    return [entity async for entity in read(wanted)]


class SwitchClient:
    """Every call first restores the pipeline and the settings, if the switch has lost them.

    A call raises UnreachableError while the switch is away, and may be tried again.
    """

    def __init__(
        self,
        address: SwitchAddress,
        pipeline: Pipeline,
        replace: bool = False,
        in_a_hurry: Callable[[], bool] = lambda: False,
    ) -> None:
        """`replace` lets the first connection overwrite a pipeline that is not Burette's.

        Once `in_a_hurry` holds, a switch that is slow to answer soon counts as unreachable.
        """
        self._in_a_hurry = in_a_hurry
        self._address = address
        self._replace = replace
        self._options = finsy.SwitchOptions(
            p4info=pipeline.p4info,
            p4blob=pipeline.program,
            device_id=address.device_id,
            initial_election_id=address.election_id,
            channel_credentials=address.tls,
        )
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._connection = AsyncExitStack()
        self._switch: finsy.Switch | None = None
        self.links: dict[str, SwitchLink] = {}
        self._applied = False

    def apply(self, links: Mapping[str, SwitchLink]) -> None:
        """Makes these the switch's only links. Their queues, held repair and counters carry on."""
        self.links, self._applied = dict(links), False
        self.counters()

    def counters(self) -> dict[str, dict[str, int]]:
        """By link, since the pipeline was loaded."""
        was_connected = self._switch is not None
        try:
            return self._run(self._read_counters())
        except UnreachableError:
            if not was_connected or self._in_a_hurry():
                raise
        # The switch may have restarted since the last call, and be back already.
        return self._run(self._read_counters())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()
        self._runner.close()

    def _run(self, work: Coroutine[Any, Any, _T]) -> _T:
        _finsy_log.failure = None
        try:
            return self._runner.run(self._in_time(work))
        except (finsy.P4ClientError, GNMIClientError, TimeoutError, BuretteError) as error:
            failure: BaseException | None = error
        except asyncio.CancelledError:
            # When one of its tasks fails, finsy cancels every call. Ctrl-C comes another way.
            failure = _finsy_log.failure
        self._disconnect()
        raise self._explain(failure)

    async def _in_time(self, work: Coroutine[Any, Any, _T]) -> _T:
        async with asyncio.timeout(_TIMEOUT_S) as limit:
            impatience = asyncio.create_task(self._cut_short(limit))
            try:
                return await work
            finally:
                impatience.cancel()

    async def _cut_short(self, limit: asyncio.Timeout) -> None:
        while not limit.expired():
            await asyncio.sleep(_HURRIED_TIMEOUT_S)
            if self._in_a_hurry() and not limit.expired():
                limit.reschedule(0)

    def _disconnect(self) -> None:
        self._switch = None
        self._runner.run(self._connection.aclose())

    async def _read_counters(self) -> dict[str, dict[str, int]]:
        switch = await self._restore()
        wanted = [
            finsy.P4CounterEntry(ARRAY, index=index)
            for link in self.links.values()
            for index in cells_of(link.in_port).values()
        ]
        cells = {cell.index or 0: cell for cell in await _read(switch, wanted)}
        self._check_standing(switch)
        return {name: name_counters(link.in_port, cells) for name, link in self.links.items()}

    async def _restore(self) -> finsy.Switch:
        if self._switch is None:
            if not self._replace:
                await self._refuse_foreign_pipeline()
            # finsy loads the pipeline, unless the switch runs this very one.
            switch = finsy.Switch("switch", self._address.p4runtime, self._options)
            self._switch = await self._connection.enter_async_context(switch)
            self._replace = self._applied = False
        self._check_standing(self._switch)
        if not self._applied:
            # Rates first: repair in a loop with no rate would spin as fast as BMv2 can go.
            set_queues(self._address.thrift, self.links.values())
            await self._write_entries(self._switch)
            self._applied = True
        return self._switch

    async def _refuse_foreign_pipeline(self) -> None:
        """Asks without standing for election, which would unseat the pipeline's own controller."""
        address = self._address
        request = p4r.GetForwardingPipelineConfigRequest(
            device_id=address.device_id,
            response_type=p4r.GetForwardingPipelineConfigRequest.P4INFO_AND_COOKIE,
        )
        async with finsy.P4Client(address.p4runtime, address.tls) as client:
            try:
                config = (await client.request(request)).config
            except finsy.P4ClientError as error:
                if error.is_pipeline_missing:
                    return
                raise
        name = config.p4info.pkg_info.name
        if config.p4info.ByteSize() and name != _PIPELINE_NAME:
            raise BuretteError(
                f"{address.p4runtime}: the switch runs another pipeline ({name or 'unnamed'}). "
                "Add --replace to overwrite it."
            )

    def _check_standing(self, switch: finsy.Switch) -> None:
        if not switch.is_up:
            raise self._unreachable("the connection was lost")
        if not switch.is_primary:
            raise BuretteError(
                f"{self._address.p4runtime}: lost the election to another controller, whose id is "
                f"{switch.primary_id}. Stop it, or add --election-id {switch.primary_id + 1}."
            )

    async def _write_entries(self, switch: finsy.Switch) -> None:
        entries = await _read(switch, [finsy.P4TableEntry(TABLE)])
        present = {entry["in_port"]: entry for entry in entries}
        # finsy spells insert, modify and delete as +, ~ and -.
        updates = [
            ~link.entry() if present.pop(link.in_port, None) else +link.entry()
            for link in self.links.values()
        ]
        await switch.write([updates, [-entry for entry in present.values()]])

    def _explain(self, error: BaseException | None) -> BuretteError:
        if isinstance(error, BuretteError):
            return error
        if isinstance(error, TimeoutError):
            return self._unreachable(f"no answer in {_TIMEOUT_S:g} s")
        if not isinstance(error, finsy.P4ClientError):
            return self._unreachable("the connection was lost")
        codes = finsy.GRPCStatusCode
        if error.code in (codes.UNAVAILABLE, codes.DEADLINE_EXCEEDED, codes.CANCELLED):
            # gRPC ends a long chain of causes with the one that matters.
            return self._unreachable(error.message.rpartition(": ")[2].strip(". "))
        if error.is_pipeline_missing:
            return self._unreachable("it has restarted")
        cause = next((detail.message for detail in error.details.values()), error.message)
        return BuretteError(
            f"{self._address.p4runtime}: the switch refused a request "
            f"({error.code.name}: {' '.join(cause.split())}). "
            f"Check that it is BMv2, that its device id is {self._address.device_id}, "
            "and that no other controller has taken over."
        )

    def _unreachable(self, cause: str) -> UnreachableError:
        return UnreachableError(
            f"{self._address.p4runtime}: cannot reach the switch ({cause}). "
            "Check that it runs, and that the address and the --tls options match its own."
        )
