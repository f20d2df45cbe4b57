"""What every case starts from: a fresh switch, and a link that it can stall and open.

A stalled link has a rate of zero, so its queue holds exactly what was admitted, however long the
machine takes. No case but those about time itself depends on timing.
"""

import time
from collections import Counter
from dataclasses import replace

import ptf
from frames import CODED_PORT, SIZE, others
from ptf.base_tests import BaseTest
from ptf.testutils import dp_poll, group, send_packet

from burette.devices.p4.counters import packets_of
from burette.devices.p4.links import SwitchLink

PATIENCE_S = 20.0
OPEN_BPS = 10**10
QUEUE_PACKETS = 10
RESIDUAL_PACKETS = 2

STALLED = SwitchLink(
    in_port=1,
    out_port=2,
    coded_port=CODED_PORT,
    rate_bps=0,
    overhead_bytes=0,
    queue_bytes=QUEUE_PACKETS * SIZE,
    residual_bytes=RESIDUAL_PACKETS * SIZE,
    redundancy_bytes=1000 * SIZE,
    margin=0,
    timeout_us=3600 * 10**6,
    tolerance_us=3600 * 10**6,
)

# For what another switch does not promise: a queue exact to the byte, a verdict on repair that is
# still held, truncated headers, and a client that restores the switch.
bmv2_only = group("bmv2")

# Few enough frames for any socket buffer on the way.
_BATCH = 16


class TitratorTest(BaseTest):
    def setUp(self):
        super().setUp()
        self.dataplane = ptf.dataplane_instance
        self.target = ptf.config["target"]
        self.target.start_switch()
        self.addCleanup(self.target.stop_switch)
        self.client = self.target.start_client()
        self.addCleanup(self.target.stop_client)
        self.dataplane.flush()
        self.links, self.sent, self.seen = {}, Counter(), Counter()
        self.configure()

    def tearDown(self):
        """Whatever the case did: nothing else comes out, and every packet is accounted for."""
        for name in list(self.links):
            self.open(name)
            self.await_counts(name, redundancy=0)
            self.assert_passes(others(1), name)
            counters = self.client.counters()[name]
            for unit in ("packets", "bytes"):
                # Stale spill is counted once for both of its classes.
                for kinds in (("repair",), ("source", "other", "spill")):
                    sums = Counter()
                    for key, count in counters.items():
                        kind, event, *_ = key.split("_")
                        if kind in kinds and key.endswith(unit):
                            sums[event] += count
                    self.assertEqual(sums["forwarded"] + sums["dropped"], sums["received"])
        super().tearDown()

    def configure(self, name="down", **settings):
        self.links[name] = replace(self.links.get(name, STALLED), **settings)
        self.client.apply(self.links)

    def open(self, name="down"):
        self.configure(name, rate_bps=OPEN_BPS)

    def inject(self, frames, name="down"):
        for frame in frames:
            send_packet(self, self.links[name].in_port, frame)
        self.sent[name] += len(frames)

    def send(self, frames, name="down"):
        """Returns when the switch has decided on every frame."""
        for start in range(0, len(frames), _BATCH):
            self.inject(frames[start : start + _BATCH], name)
            self._await(name, lambda counters: packets_of(counters, "received"), self.sent[name])

    def take(self, count, name="down"):
        """The next frames to leave by the link."""
        frames = []
        while len(frames) < count:
            result = dp_poll(self, port_number=self.links[name].out_port, timeout=PATIENCE_S)
            if not isinstance(result, self.dataplane.PollSuccess):
                self.fail(f"Only {len(frames)} of {count} frames came out.")
            frames.append(result.packet)
        self.seen[name] += count
        return frames

    def assert_out(self, frames, name="down", any_order=False):
        """These frames have left, byte for byte, and no others."""
        arrange = sorted if any_order else list
        self.assertEqual(arrange(self.take(len(frames), name)), arrange(frames))
        self.assertEqual(packets_of(self.client.counters()[name], "forwarded"), self.seen[name])

    def assert_passes(self, frames, name="down"):
        self.send(frames, name)
        self.assert_out(frames, name)

    def assert_held(self, count, name="down"):
        """This many packets stay in the switch, although it has had time to look at them again."""
        time.sleep(0.1)
        self.assert_out([], name)
        self.await_counts(name, redundancy=count)

    def await_counts(self, name="down", **packets):
        self._await(name, lambda now: {key: now[f"{key}_packets"] for key in packets}, packets)

    def _await(self, name, reading, expected):
        deadline = time.monotonic() + PATIENCE_S
        while (found := reading(self.client.counters()[name])) != expected:
            if time.monotonic() > deadline:
                self.assertEqual(found, expected)
            time.sleep(0.005)
