"""Needed repair waits for room on the link, but neither for ever nor in front of source."""

import time

from frames import SIZE, others, repairs, sources
from titrator_test import QUEUE_PACKETS, RESIDUAL_PACKETS, TitratorTest, bmv2_only


@bmv2_only
class RepairGoesOnlyWhileItFitsTheResidualQueue(TitratorTest):
    def runTest(self):
        self.assert_passes(others(RESIDUAL_PACKETS - 1))
        self.send(repair := repairs(1, of=1, size=SIZE + 1))
        self.assert_held(1)
        self.configure(residual_bytes=RESIDUAL_PACKETS * SIZE + 1)
        self.assert_out(repair)


class SourceAndOtherTrafficOvertakeHeldRepair(TitratorTest):
    def runTest(self):
        self.assert_passes(sources(RESIDUAL_PACKETS))
        self.send(repair := repairs(1, of=RESIDUAL_PACKETS + 1))
        self.assert_passes(sources(3, generation=1) + others(2))
        self.assert_held(1)
        self.open()
        self.assert_out(repair)


@bmv2_only
class HeldRepairWaitsUntilTheQueueHasDrained(TitratorTest):
    def runTest(self):
        drain_s = 0.5
        self.configure(rate_bps=round((QUEUE_PACKETS - RESIDUAL_PACKETS + 1) * SIZE * 8 / drain_s))
        source, repair = sources(QUEUE_PACKETS), repairs(1, of=QUEUE_PACKETS + 1)
        start = time.monotonic()
        self.inject(source + repair)
        self.assert_out(source + repair)
        self.assertGreaterEqual(time.monotonic() - start, drain_s)


@bmv2_only
class ScarceRoomGoesToTheOldestRepair(TitratorTest):
    def runTest(self):
        self.configure(residual_bytes=0)
        self.assert_passes(others(1))
        self.send(repair := repairs(200, of=200, size=100))
        for turn in (1, 2, 3):
            # The loops are at another point of their laps each time.
            self.assert_held(200 - 2 * (turn - 1))
            self.configure(residual_bytes=SIZE + 2 * 100 * turn)
            self.assertLess(set(self.take(2)), set(repair[:50]))
        self.configure(timeout_us=0)
        self.await_counts(redundancy=0)


@bmv2_only
class StaleRepairIsDroppedAndNoSooner(TitratorTest):
    def runTest(self):
        self.configure(timeout_us=400_000)
        self.assert_passes(others(RESIDUAL_PACKETS))
        repair = repairs(2, of=2)
        start = time.monotonic()
        self.send(repair)
        self.await_counts(repair_dropped_stale=2)
        self.assertGreaterEqual(time.monotonic() - start, 0.4)


class RepairThatOutlivesTheTimeoutNeverLeaves(TitratorTest):
    def runTest(self):
        self.configure(timeout_us=50_000)
        self.assert_passes(others(RESIDUAL_PACKETS))
        self.send(repairs(2, of=2))
        time.sleep(0.1)
        self.open()
        self.await_counts(repair_dropped_stale=2, repair_forwarded=0)


@bmv2_only
class DroppedRepairUsesNoLinkTime(TitratorTest):
    def runTest(self):
        self.configure(timeout_us=1)
        self.assert_passes(sources(RESIDUAL_PACKETS))
        self.send(repairs(5, of=RESIDUAL_PACKETS + 2))
        self.await_counts(repair_dropped_stale=2, repair_dropped_refused=3)
        self.assert_passes(others(QUEUE_PACKETS - RESIDUAL_PACKETS))


@bmv2_only
class TheRedundancyBufferDropsAtItsTailAndEmptiesAgain(TitratorTest):
    def runTest(self):
        self.configure(redundancy_bytes=3 * SIZE, residual_bytes=0)
        for generation in (0, 1):
            self.send(repair := repairs(5, 5, generation))
            self.assert_held(3)
            self.await_counts(repair_dropped_overflow=2 * (generation + 1))
            self.configure(residual_bytes=QUEUE_PACKETS * SIZE)
            self.assert_out(repair[:3], any_order=True)
            self.configure(residual_bytes=0)
