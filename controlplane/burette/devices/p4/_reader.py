"""Reads the counters of whatever links a switch has, and changes nothing there."""

from collections.abc import Sequence
from typing import Any

import finsy
from finsy.p4entity import decode_entity, encode_entities
from finsy.proto import p4r

from burette.devices.p4._session import PIPELINE_NAME, Session
from burette.devices.p4.counters import _wanted_cells, name_counters
from burette.devices.p4.hold_queues import UnreachableError
from burette.devices.p4.links import TABLE, _pair_name
from burette.errors import BuretteError


class SwitchReader(Session):
    def counters(self) -> dict[str, dict[str, int]]:
        """By link, since the pipeline was loaded."""
        return self._run(self._read_counters())

    async def _read_counters(self) -> dict[str, dict[str, int]]:
        async with self._onlooker() as onlooker:
            p4info = await self._running_pipeline(onlooker)
            if not p4info:
                raise UnreachableError(
                    f"{self._address.p4runtime}: the switch has no pipeline. "
                    "Set it up with --ports, and without --read-only."
                )
            if p4info.pkg_info.name != PIPELINE_NAME:
                raise BuretteError(self._foreign(p4info))
            schema = finsy.P4Schema(p4info)

            async def read(wanted: Sequence[Any]) -> list[Any]:
                entities = encode_entities(wanted, schema)
                request = p4r.ReadRequest(device_id=self._address.device_id, entities=entities)
                replies = [reply async for reply in onlooker.request_iter(request)]
                return [decode_entity(each, schema) for reply in replies for each in reply.entities]

            entries = await read([finsy.P4TableEntry(TABLE)])
            ports = {" ".join(_pair_name(entry)): entry["in_port"] for entry in entries}
            cells = {cell.index or 0: cell for cell in await read(_wanted_cells(ports.values()))}
        return {name: name_counters(port, cells) for name, port in sorted(ports.items())}
