"""Keeps a switch titrating, over P4Runtime. The switch needs no client in order to forward."""

import asyncio
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import finsy

from burette.devices.p4._session import PIPELINE_NAME, Session
from burette.devices.p4._session import SwitchAddress as SwitchAddress
from burette.devices.p4.counters import _wanted_cells, name_counters
from burette.devices.p4.hold_queues import UnreachableError, _ports_of, set_queues
from burette.devices.p4.links import TABLE, SwitchLink, _pair_name, _ports_in, _settings_in
from burette.devices.p4.pipeline import Pipeline
from burette.errors import BuretteError

_T = TypeVar("_T")
_VISIT_S = 3.0  # a controller that has left again by then was only visiting


class _NoRoomError(BuretteError):
    """The switch still has the links that it had."""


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


class SwitchClient(Session):
    """Every call first restores the pipeline and the settings, if the switch has lost them."""

    def __init__(
        self,
        address: SwitchAddress,
        pipeline: Pipeline,
        replace: bool = False,
        in_a_hurry: Callable[[], bool] = lambda: False,
        notify: Callable[[str], None] = lambda line: None,
    ) -> None:
        """`replace` lets the first connection overwrite a pipeline that is not Burette's."""
        super().__init__(address, in_a_hurry)
        self._replace, self._notify = replace, notify
        self._options = finsy.SwitchOptions(
            p4info=pipeline.p4info,
            p4blob=pipeline.program,
            device_id=address.device_id,
            initial_election_id=address.election_id,
            channel_credentials=address.tls,
        )
        self._switch: finsy.Switch | None = None
        self.links: dict[str, SwitchLink] = {}
        self._applied = False

    def apply(self, links: Mapping[str, SwitchLink]) -> None:
        """Makes these the switch's only links. Their queues, held repair and counters carry on."""
        before, self.links, self._applied = self.links, dict(links), False
        try:
            self.counters()
        except _NoRoomError:
            self.links = before
            raise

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

    def _disconnect(self) -> None:
        self._switch = None
        super()._disconnect()

    async def _read_counters(self) -> dict[str, dict[str, int]]:
        switch = await self._restore()
        wanted = _wanted_cells(link.in_port for link in self.links.values())
        cells = {cell.index or 0: cell for cell in await _read(switch, wanted)}
        await self._check_standing(switch)
        return {name: name_counters(link.in_port, cells) for name, link in self.links.items()}

    async def _restore(self) -> finsy.Switch:
        if self._switch is None:
            if not self._replace:
                await self._refuse_foreign_pipeline()
            # finsy loads the pipeline, unless the switch runs this very one.
            switch = finsy.Switch("switch", self._address.p4runtime, self._options)
            self._switch = await self._connection.enter_async_context(switch)
            self._replace = self._applied = False
        await self._check_standing(self._switch)
        present = {
            entry["in_port"]: entry
            for entry in await _read(self._switch, [finsy.P4TableEntry(TABLE)])
        }
        if self._applied and not self._are_ours(present):
            self._notify("Another client has changed the switch's links. Restoring them.")
            self._applied = False
        if not self._applied:
            self._warn(present)
            unused = await self._add_groups(self._switch)
            # Rates next: a packet in a loop with no rate would spin as fast as BMv2 can go.
            set_queues(self._address.thrift, self.links.values())
            await self._write_entries(self._switch, present)
            await self._switch.write([-group for group in unused])
            self._applied = True
        return self._switch

    async def _refuse_foreign_pipeline(self) -> None:
        async with self._onlooker() as onlooker:
            p4info = await self._running_pipeline(onlooker)
        if p4info and p4info.pkg_info.name != PIPELINE_NAME:
            raise BuretteError(f"{self._foreign(p4info)} Add --replace to overwrite it.")

    async def _check_standing(self, switch: finsy.Switch) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_VISIT_S):
                while self._applied and switch.is_up and not switch.is_primary:
                    await asyncio.sleep(0.05)
        if not switch.is_up:
            raise self._unreachable("the connection was lost")
        if not switch.is_primary:
            raise BuretteError(
                f"{self._address.p4runtime}: lost the election to another controller, whose id is "
                f"{switch.primary_id}. Stop it, or add --election-id {switch.primary_id + 1}."
            )

    def _are_ours(self, present: Mapping[int, finsy.P4TableEntry]) -> bool:
        ours = {link.in_port: _settings_in(link.entry()) for link in self.links.values()}
        return ours == {port: _settings_in(entry) for port, entry in present.items()}

    def _warn(self, present: Mapping[int, finsy.P4TableEntry]) -> None:
        ways = {(link.in_port, link.out_port) for link in self.links.values()}
        removed = (entry for entry in present.values() if _ports_in(entry) not in ways)
        for name in sorted({_pair_name(entry)[0] for entry in removed}):
            self._notify(f"Removing link {name}, which --ports does not name.")
        known = _ports_of(self._address.thrift)
        for port in sorted({port for way in ways for port in way} - known):
            self._notify(
                f"The switch has no port {port}, so its link carries nothing. "
                f"Its ports are: {', '.join(map(str, sorted(known))) or 'none'}."
            )

    async def _add_groups(self, switch: finsy.Switch) -> list[finsy.P4MulticastGroupEntry]:
        """Returns those that the links no longer use."""
        groups = {g.multicast_group_id: g for link in self.links.values() for g in link._groups()}
        made = {
            g.multicast_group_id: g for g in await _read(switch, [finsy.P4MulticastGroupEntry()])
        }
        try:
            # finsy spells insert, modify and delete as +, ~ and -.
            await switch.write([+group for number, group in groups.items() if number not in made])
        except finsy.P4ClientError as error:
            if not error.details:  # which a refused update has
                raise
            raise _NoRoomError(
                f"{self._address.p4runtime}: the switch has too few multicast nodes for these "
                "links. Start BMv2 with a higher --max-l1-entries and --max-l2-entries."
            ) from None
        return [group for number, group in made.items() if number not in groups]

    async def _write_entries(
        self, switch: finsy.Switch, present: dict[int, finsy.P4TableEntry]
    ) -> None:
        updates = [
            ~link.entry() if present.pop(link.in_port, None) else +link.entry()
            for link in self.links.values()
        ]
        await switch.write([updates, [-entry for entry in present.values()]])
