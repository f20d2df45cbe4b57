"""Calls a switch over P4Runtime with a time limit, and turns its failures into plain errors."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import finsy
from finsy.gnmiclient import GNMIClientError
from finsy.proto import p4i, p4r

from burette.devices.p4.hold_queues import UnreachableError
from burette.errors import BuretteError

PIPELINE_NAME = "burette"

_T = TypeVar("_T")
_TIMEOUT_S = 20.0
_HURRIED_TIMEOUT_S = 1.0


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


class Session:
    """A call raises UnreachableError while the switch is away, and may be tried again."""

    def __init__(self, address: SwitchAddress, in_a_hurry: Callable[[], bool]) -> None:
        """Once `in_a_hurry` holds, a switch that is slow to answer soon counts as unreachable."""
        self._address, self._in_a_hurry = address, in_a_hurry
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._connection = AsyncExitStack()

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
        self._runner.run(self._connection.aclose())

    def _onlooker(self) -> finsy.P4Client:
        """It stands for no election, which would unseat the switch's controller."""
        return finsy.P4Client(self._address.p4runtime, self._address.tls)

    async def _running_pipeline(self, onlooker: finsy.P4Client) -> p4i.P4Info | None:
        request = p4r.GetForwardingPipelineConfigRequest(
            device_id=self._address.device_id,
            response_type=p4r.GetForwardingPipelineConfigRequest.P4INFO_AND_COOKIE,
        )
        try:
            p4info = (await onlooker.request(request)).config.p4info
        except finsy.P4ClientError as error:
            if error.is_pipeline_missing:
                return None
            raise
        return p4info if p4info.ByteSize() else None

    def _foreign(self, p4info: p4i.P4Info) -> str:
        name = p4info.pkg_info.name or "unnamed"
        return f"{self._address.p4runtime}: the switch runs another pipeline ({name})."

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
