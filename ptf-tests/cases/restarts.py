"""Traffic survives a client that goes away, and the client survives a switch that does."""

import time
from contextlib import suppress

from frames import SIZE, others, repairs, sources
from titrator_test import PATIENCE_S, RESIDUAL_PACKETS, TitratorTest, bmv2_only

from burette.devices.p4.hold_queues import UnreachableError


class TheSwitchTitratesWithoutItsClientAndKeepsItsStateForTheNext(TitratorTest):
    def runTest(self):
        self.target.stop_client()
        source, repair = sources(RESIDUAL_PACKETS), repairs(2, of=RESIDUAL_PACKETS + 1)
        self.inject(source + repair + (last := others(1)))
        self.assertEqual(self.take(len(source) + 1), source + last)
        self.client = self.target.start_client()
        self.configure()
        self.await_counts(source_forwarded=len(source), repair_dropped_refused=1, redundancy=1)
        self.open()
        self.assert_out(repair[:1])


class RestartTest(TitratorTest):
    def bring_switch_back(self):
        self.target.start_switch(same_address=True)
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            with suppress(UnreachableError):
                self.client.counters()
                break
            time.sleep(0.1)
        self.sent.clear()
        self.seen.clear()
        self.await_counts(other_received=0)
        self.assert_passes(others(RESIDUAL_PACKETS))


@bmv2_only
class TheClientRestoresASwitchThatRestartedUnseen(RestartTest):
    def runTest(self):
        self.configure(timeout_us=0)
        self.assert_passes(others(1))
        self.target.stop_switch()
        self.bring_switch_back()
        # Each is stale after one lap, and one of the two loops gets at least half of them.
        repair = repairs(200, of=200, size=SIZE // 10)
        start = time.monotonic()
        self.send(repair)
        self.await_counts(repair_dropped_stale=200)
        self.assertGreaterEqual(time.monotonic() - start, 99 / self.links["down"].loop_pps)


@bmv2_only
class TheClientRestoresASwitchWithSettingsChangedWhileItWasAway(RestartTest):
    def runTest(self):
        self.target.stop_switch()
        with self.assertRaises(UnreachableError):
            self.configure(margin=1)
        self.bring_switch_back()
        # One loop gets more than the 64 packets that a BMv2 queue holds until it is told otherwise.
        self.send(repair := repairs(120, of=119, size=SIZE // 10))
        self.assert_held(120)
        self.open()
        self.assert_out(repair, any_order=True)
