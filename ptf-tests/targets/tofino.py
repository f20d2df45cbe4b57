"""The PTF platform for a Tofino that already runs titrator.p4. It has never met a switch or model.

The cases' ports are device ports 1 to 4, which must be wired to the interfaces named here: those
of the makers' model. SDE_PYTHON names the Python that has bfrt_grpc.
"""

import json
import os
import subprocess
from dataclasses import asdict, fields, replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from burette.devices.tofino.links import FRAMING_BYTES, TofinoLink
from burette.devices.tofino.settings import REDUNDANCY_BUFFER, settings_of

DEVICE_PORTS = {1: 1, 2: 2, 3: 3, 126: 4}
LOADER = [os.environ.get("SDE_PYTHON", "python3"), Path(__file__).parents[2] / "p4src/tna/load.py"]

# The meter's depth is rounded, and it admits a packet while it is not in debt.
HALF_A_PACKET = 500


def settings_for(links):
    """A stalled link admits a queue's worth of source and lets it by, and holds all repair."""
    converted = {}
    for name, link in links.items():
        same = {f.name: getattr(link, f.name, f.default) for f in fields(TofinoLink)}
        ports = {key: DEVICE_PORTS[same[key]] for key in ("in_port", "out_port")}
        converted[name] = TofinoLink(
            **same | ports | {"queue_bytes": link.queue_bytes - HALF_A_PACKET}
        )
    settings = settings_of(converted)
    stalled = {link.out_port for link in converted.values() if not link.rate_bps}
    for entry in settings.entries:
        if entry.key.get("dev_port") in stalled:
            if entry.table == "tf1.tm.port.sched_cfg":
                entry.data["max_rate_enable"] = False
            elif entry.table == "tf1.tm.queue.sched_cfg" and entry.key["qid"] == REDUNDANCY_BUFFER:
                entry.data["scheduling_enable"] = False
    return replace(settings, meter_adjust_bytes=-FRAMING_BYTES)  # the cases count IP bytes


class Target:
    """It is its own client: the loader keeps no connection."""

    def start_switch(self):
        subprocess.run([*LOADER, "clear"], check=True)

    def stop_switch(self):
        pass

    def start_client(self):
        return self

    def stop_client(self):
        pass

    def apply(self, links):
        self._settings = settings_for(links)
        self._load("apply")

    def counters(self):
        return json.loads(self._load("counters"))["links"]

    def _load(self, verb):
        with NamedTemporaryFile("w") as file:
            json.dump(asdict(self._settings), file)
            file.flush()
            return subprocess.check_output([*LOADER, verb, file.name])


def platform_config_update(config):
    config["port_map"] = {(0, port): f"veth{2 * own + 1}" for port, own in DEVICE_PORTS.items()}
    config["target"] = Target()
