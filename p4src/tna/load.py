"""Writes the output of `burette tofino` to a Tofino that runs titrator.p4, or reads its counters.

Run it with the Python of the switch's software, which has bfrt_grpc. It needs nothing of Burette's.
"""

from __future__ import annotations

import argparse
import json
import logging
import sys
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

from bfrt_grpc import client

FORMAT = 1
PROGRAM = "titrator"
ALL_PIPES, PIPE_SHIFT = 0xFFFF, 7
FRAMING_BYTES = 18
REDUNDANCY_BUFFER = 1

METERS, ARRIVALS, DEPARTURES = (
    "pipe.Ingress.shock_absorber",
    "pipe.Ingress.arrivals",
    "pipe.Egress.departures",
)
# Ingress first, so that a removed link takes no more frames.
LINK_TABLES = {"pipe.Ingress.links": "in_port", "pipe.Egress.links": "out_port"}
REGISTERS = ("pipe.Ingress.entering.slots", "pipe.Egress.leaving.slots")

# A counter's index is a port, two bits of class, and these two bits of fate.
CLASSES = ("source", "repair", "other")
FATES = {
    ARRIVALS: ("queued", "dropped_refused", "dropped_overflow"),
    DEPARTURES: ("forwarded", "dropped_surplus", "dropped_stale"),
}


class Switch:
    def __init__(self, connection: Any, device: int) -> None:
        self._tables, self._device = connection.bfrt_info_get(PROGRAM), device
        connection.bind_pipeline_config(PROGRAM)

    def apply(self, settings: dict[str, Any]) -> None:
        """Makes these the switch's only links."""
        meters = self._tables.table_get(METERS)
        meters.attribute_meter_bytecount_adjust_set(self._target(), settings["meter_adjust_bytes"])
        for entry in settings["entries"]:
            self._write(**entry)
        for name, field in LINK_TABLES.items():
            table, wanted = self._tables.table_get(name), settings["links"].values()
            for _, key, *_ in list(table.entry_get(self._target(), flags={"from_hw": False})):
                # The default entry has no key.
                if key and key.to_dict()[field]["value"] not in (link[field] for link in wanted):
                    table.entry_del(self._target(), [key])

    def counters(self, in_port: int, out_port: int) -> dict[str, int]:
        """Arrivals are read last, so that no more packets have left than have come."""
        counts: Counter[str] = Counter()
        queue = self._queue_key(out_port, REDUNDANCY_BUFFER)
        drops = self._read("tf1.tm.counter.queue", queue, out_port >> PIPE_SHIFT)
        counts["repair_dropped_overflow_packets"] = drops["drop_count_packets"]
        for name, port in ((DEPARTURES, out_port), (ARRIVALS, in_port)):
            for (row, kind), (column, fate) in product(enumerate(CLASSES), enumerate(FATES[name])):
                cell = self._read(name, {"$COUNTER_INDEX": port << 4 | row << 2 | column})
                packets = cell["$COUNTER_SPEC_PKTS"]
                size = cell["$COUNTER_SPEC_BYTES"] - FRAMING_BYTES * packets
                for event in (fate, "received") if name == ARRIVALS else (fate,):
                    counts.update(
                        {f"{kind}_{event}_packets": packets, f"{kind}_{event}_bytes": size}
                    )
        gone = (*FATES[DEPARTURES], "dropped_overflow")
        counts["redundancy_packets"] = counts["repair_queued_packets"] - sum(
            counts[f"repair_{fate}_packets"] for fate in gone
        )
        return dict(counts)

    def clear(self) -> None:
        """Forgets the links, the generations and the program's counters."""
        for name in (*LINK_TABLES, *REGISTERS, *FATES):
            self._tables.table_get(name).entry_del(self._target())

    def _write(
        self,
        table: str,
        key: dict[str, int],
        data: dict[str, Any],
        action: str | None,
        pipe: int | None,
    ) -> None:
        handle, target = self._tables.table_get(table), self._target(pipe)
        argument = {bool: "bool_val", str: "str_val", int: "val"}
        fields = [client.DataTuple(k, **{argument[type(v)]: v}) for k, v in data.items()]
        content = handle.make_data(fields, action)
        if not key:
            handle.default_entry_set(target, content)
            return
        key = self._queue_key(**key) if "qid" in key else key
        write = handle.entry_add_or_mod if table in LINK_TABLES else handle.entry_mod
        write(target, [_make_key(handle, key)], [content])

    def _queue_key(self, dev_port: int, qid: int) -> dict[str, int]:
        """Which queues a port has depends on how its group of four is divided."""
        port = self._read("tf1.tm.port.cfg", {"dev_port": dev_port})
        if port["port_queues_count"] <= REDUNDANCY_BUFFER:
            sys.exit(f"Port {dev_port} lacks its two queues. Add the port to the switch first.")
        return {"pg_id": port["pg_id"], "pg_queue": port["egress_qid_queues"][qid]}

    def _read(self, name: str, key: dict[str, int], pipe: int | None = None) -> Any:
        table = self._tables.table_get(name)
        data, *_ = next(table.entry_get(self._target(pipe), [_make_key(table, key)]))
        return data.to_dict()

    def _target(self, pipe: int | None = None) -> Any:
        return client.Target(self._device, ALL_PIPES if pipe is None else pipe)


def _make_key(table: Any, key: dict[str, int]) -> Any:
    return table.make_key([client.KeyTuple(name, value) for name, value in key.items()])


def _read_settings(file: Path) -> Any:
    try:
        settings = json.loads(file.read_bytes())
        if settings["format"] == FORMAT and settings["entries"]:
            return settings
    except OSError as error:
        sys.exit(f"{file}: {error.strerror}.")
    except (ValueError, LookupError, TypeError):
        pass
    sys.exit(f"{file} is not what this version of `burette tofino` writes.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verb", choices=("apply", "counters", "clear"))
    parser.add_argument("settings", type=Path, nargs="?", help="from `burette tofino`")
    parser.add_argument("--switch", default="127.0.0.1:50052", metavar="HOST:PORT")
    parser.add_argument("--device-id", type=int, default=0, metavar="N")
    arguments = parser.parse_args()
    if (arguments.verb == "clear") == bool(arguments.settings):
        parser.error("apply and counters need a settings file, and clear takes none")
    settings = arguments.settings and _read_settings(arguments.settings)

    logging.disable()  # the library would repeat each error, and tell of each step
    try:
        connection = client.ClientInterface(arguments.switch, 0, arguments.device_id)
        try:
            switch = Switch(connection, arguments.device_id)
            if arguments.verb == "apply":
                switch.apply(settings)
            elif arguments.verb == "clear":
                switch.clear()
            else:
                links = {name: switch.counters(**link) for name, link in settings["links"].items()}
                print(json.dumps({"format": 1, "links": links}))
        finally:
            connection.tear_down_stream()
    except client.BfruntimeRpcException as error:
        sys.exit(f"{arguments.switch} refused a request: {' '.join(str(error).split())}")
    except RuntimeError:
        sys.exit(f"{arguments.switch}: no switch there runs {PROGRAM} and is free for a client.")


if __name__ == "__main__":
    main()
