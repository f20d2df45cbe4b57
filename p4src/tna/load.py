"""Writes the output of `burette tofino` to a Tofino that runs titrator.p4, or reads its counters.

Run it with the Python of the switch's software, which has bfrt_grpc. It needs nothing of Burette's.
"""

from __future__ import annotations

import argparse
import json
import logging
import sys
from collections import Counter
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from bfrt_grpc import client

FORMAT = 2
FORMATS = (1, FORMAT)
PROGRAM = "titrator"
ALL_PIPES, PIPE_SHIFT = 0xFFFF, 7
FRAMING_BYTES = 18
SHOCK_ABSORBER, REDUNDANCY_BUFFER, EXPRESS_LANE = QUEUES = range(3)
ALL_MEMORY = {"size_cells": 194_124}
BATCH = 1024  # entries in one request

METERS, ARRIVALS, DEPARTURES = (
    "pipe.Ingress.shock_absorber",
    "pipe.Ingress.arrivals",
    "pipe.Egress.departures",
)
LANES, MIRRORS, QUEUE_DROPS = "pipe.Egress.lanes", "$mirror.cfg", "tf1.tm.counter.queue"
# Ingress first, so that a removed link takes no more frames.
LINK_TABLES = {"pipe.Ingress.links": "in_port", "pipe.Egress.links": "out_port"}
REGISTERS = (
    "pipe.Ingress.entering.slots",
    "pipe.Egress.leaving.slots",
    "pipe.Ingress.lanes.absorbed",
    *(f"pipe.Ingress.reported.{name}" for name in ("express", "absorber", "arrival")),
)

# A counter's index is a port, two bits of class, and these two bits of fate.
CLASSES = ("source", "repair", "other")
FATES = {
    ARRIVALS: ("queued", "dropped_refused", "dropped_overflow"),
    DEPARTURES: ("forwarded", "dropped_surplus", "dropped_stale"),
}
# That of LANES is a port, two bits of lane, and whether the frame was marked.
LANE_EVENTS = {
    "marked": 1,
    "repair_or_spilled": REDUNDANCY_BUFFER << 1,
    "expressed": EXPRESS_LANE << 1,
}


class Switch:
    def __init__(self, connection: Any, device: int) -> None:
        self._tables, self._device = connection.bfrt_info_get(PROGRAM), device
        connection.bind_pipeline_config(PROGRAM)

    def apply(self, settings: dict[str, Any]) -> None:
        """Makes these the switch's only links."""
        meters = self._tables.table_get(METERS)
        meters.attribute_meter_bytecount_adjust_set(self._target(), settings["meter_adjust_bytes"])
        if settings["format"] == 1:  # it sizes no pool, and has one for all its queues
            self._write("tf1.tm.pool.cfg", {"pool": "EG_APP_POOL_0"}, ALL_MEMORY, None, None)
        for entry in settings["entries"]:
            self._write(**entry)
        for name, field in LINK_TABLES.items():
            wanted = [link[field] for link in settings["links"].values()]
            for port in self._ports(name):
                if port not in wanted:
                    table = self._tables.table_get(name)
                    table.entry_del(self._target(), [_make_key(table, {field: port})])

    def counters(self, in_port: int, out_port: int) -> dict[str, int]:
        """Arrivals are read last, so that no more packets have left than have come."""
        counts: Counter[str] = Counter()
        for qid in QUEUES:
            drops = self._read(QUEUE_DROPS, self._queue_key(out_port, qid), out_port >> PIPE_SHIFT)
            name = "repair_dropped_overflow" if qid == REDUNDANCY_BUFFER else "lost"
            counts[f"{name}_packets"] += drops["drop_count_packets"]
        counts["lost_packets"] += self._read("tf1.tm.counter.ig_port", {"dev_port": in_port})[
            "drop_count_packets"
        ]
        for event, index in LANE_EVENTS.items():
            counts.update(self._tally(event, LANES, out_port << 3 | index))
        for name, port in ((DEPARTURES, out_port), (ARRIVALS, in_port)):
            for (row, kind), (column, fate) in product(enumerate(CLASSES), enumerate(FATES[name])):
                tally = self._tally(f"{kind}_{fate}", name, port << 4 | row << 2 | column)
                counts.update(tally)
                if name == ARRIVALS:
                    counts.update({key.replace(fate, "received"): n for key, n in tally.items()})
        for unit in ("packets", "bytes"):
            left = sum(counts[f"repair_{fate}_{unit}"] for fate in FATES[DEPARTURES])
            counts[f"spilled_{unit}"] = max(counts.pop(f"repair_or_spilled_{unit}") - left, 0)
        gone = (*FATES[DEPARTURES], "dropped_overflow")
        waiting = counts["repair_queued_packets"] - sum(counts[f"repair_{f}_packets"] for f in gone)
        counts["redundancy_packets"] = max(waiting, 0)  # the overflow includes spill
        return dict(counts)

    def clear(self) -> None:
        """Forgets the links, the generations, the queues' depths and the counters."""
        zero = {"drop_count_packets": 0}
        for port in self._ports("pipe.Ingress.links"):
            self._write("tf1.tm.counter.ig_port", {"dev_port": port}, zero, None, None)
        for port, qid in product(self._ports("pipe.Egress.links"), QUEUES):
            self._write(QUEUE_DROPS, {"dev_port": port, "qid": qid}, zero, None, port >> PIPE_SHIFT)
        for name in (*LINK_TABLES, *REGISTERS, *FATES, LANES):
            self._tables.table_get(name).entry_del(self._target())

    def _ports(self, name: str) -> list[int]:
        entries = self._tables.table_get(name).entry_get(self._target(), flags={"from_hw": False})
        # The default entry has no key.
        return [key.to_dict()[LINK_TABLES[name]]["value"] for _, key, *_ in entries if key]

    def _tally(self, event: str, name: str, index: int) -> dict[str, int]:
        cell = self._read(name, {"$COUNTER_INDEX": index})
        packets = cell["$COUNTER_SPEC_PKTS"]
        size = cell["$COUNTER_SPEC_BYTES"] - FRAMING_BYTES * packets
        return {f"{event}_packets": packets, f"{event}_bytes": size}

    def _write(
        self,
        table: str,
        key: dict[str, Any],
        data: dict[str, Any],
        action: str | None,
        pipe: int | None,
        count: int = 1,
    ) -> None:
        handle, target = self._tables.table_get(table), self._target(pipe)
        argument = {bool: "bool_val", str: "str_val", int: "val", float: "float_val"}
        fields = [client.DataTuple(k, **{argument[type(v)]: v}) for k, v in data.items()]
        content = handle.make_data(fields, action)
        if not key:
            handle.default_entry_set(target, content)
            return
        keys = [self._queue_key(**key) if "qid" in key else key]
        keys += [{name: first + n for name, first in key.items()} for n in range(1, count)]
        if table == MIRRORS:  # which has no add-or-modify
            with suppress(client.BfruntimeRpcException):
                handle.entry_add(target, [_make_key(handle, key)], [content])
        write = handle.entry_add_or_mod if table in LINK_TABLES else handle.entry_mod
        for start in range(0, count, BATCH):
            batch = [_make_key(handle, each) for each in keys[start : start + BATCH]]
            write(target, batch, [content] * len(batch))

    def _queue_key(self, dev_port: int, qid: int) -> dict[str, int]:
        """Which queues a port has depends on how its group of four is divided."""
        port = self._read("tf1.tm.port.cfg", {"dev_port": dev_port})
        if port["port_queues_count"] < len(QUEUES):
            sys.exit(f"Port {dev_port} lacks its three queues. Add the port to the switch first.")
        return {"pg_id": port["pg_id"], "pg_queue": port["egress_qid_queues"][qid]}

    def _read(self, name: str, key: dict[str, int], pipe: int | None = None) -> Any:
        table = self._tables.table_get(name)
        data, *_ = next(table.entry_get(self._target(pipe), [_make_key(table, key)]))
        return data.to_dict()

    def _target(self, pipe: int | None = None) -> Any:
        return client.Target(self._device, ALL_PIPES if pipe is None else pipe)


def _make_key(table: Any, key: dict[str, Any]) -> Any:
    return table.make_key([client.KeyTuple(name, value) for name, value in key.items()])


def _read_settings(file: Path) -> Any:
    try:
        settings = json.loads(file.read_bytes())
        if settings["format"] in FORMATS and settings["entries"]:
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
