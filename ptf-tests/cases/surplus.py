"""A generation gets size + margin packets onto the link, and no more."""

from frames import others, repairs, sources
from titrator_test import QUEUE_PACKETS, RESIDUAL_PACKETS, TitratorTest


class RepairForAWholeGenerationIsRefused(TitratorTest):
    def runTest(self):
        self.open()
        self.assert_passes(sources(6))
        self.send(repairs(3, of=6))
        self.await_counts(repair_dropped_refused=3, repair_forwarded=0)


class AGenerationOneShortGetsOneRepair(TitratorTest):
    def runTest(self):
        self.open()
        self.assert_passes(sources(5))
        self.send(repair := repairs(3, of=6))
        self.assert_out(repair[:1])
        self.await_counts(repair_dropped_refused=2)


class TheMarginLetsThatManyMoreThrough(TitratorTest):
    def runTest(self):
        self.open()
        self.configure(margin=2)
        for generation, missing in enumerate((0, 1)):
            self.assert_passes(sources(6 - missing, generation))
            self.send(repair := repairs(5, 6, generation))
            self.assert_out(repair[: missing + 2], any_order=True)


class SizePlusMarginMayPassOneByte(TitratorTest):
    def runTest(self):
        self.open()
        self.configure(margin=3)
        for first in range(0, 255, 51):
            self.assert_passes(sources(51, first=first, size=46))
        self.send(repair := repairs(5, of=255, size=46))
        self.assert_out(repair[:3], any_order=True)


class AShortGenerationIsJudgedByItsTrueSize(TitratorTest):
    def runTest(self):
        self.open()
        self.assert_passes(sources(8, generation=0))
        self.send(repairs(1, of=8, generation=0))
        self.assert_passes(sources(2, generation=1))
        self.send(repairs(1, of=2, generation=1))
        self.send(repair := repairs(2, of=1, generation=2))
        self.assert_out(repair[:1])
        self.await_counts(repair_dropped_refused=3)


class SourceDroppedAtTheTailIsMadeUpExactly(TitratorTest):
    def runTest(self):
        size = QUEUE_PACKETS + 3
        self.send((source := sources(size)) + (repair := repairs(6, of=size)))
        self.assert_out(source[:QUEUE_PACKETS])
        self.assert_held(3)
        self.await_counts(source_dropped_overflow=3, repair_dropped_refused=3)
        self.open()
        self.assert_out(repair[:3], any_order=True)


class HeldRepairBecomesSurplusWhenLateSourceArrives(TitratorTest):
    def runTest(self):
        self.assert_passes(others(RESIDUAL_PACKETS) + sources(2))
        self.send(repairs(1, of=3))
        self.assert_held(1)
        self.assert_passes(sources(1, first=2))
        self.open()
        self.await_counts(repair_dropped_surplus=1, redundancy=0)


class ReleasedRepairCountsTowardsItsGeneration(TitratorTest):
    def runTest(self):
        self.assert_passes(others(RESIDUAL_PACKETS))
        self.send(repair := repairs(3, of=3))
        self.assert_passes(sources(1))
        self.assert_held(3)
        self.open()
        self.assertLess(set(self.take(2)), set(repair))
        self.await_counts(repair_forwarded=2, repair_dropped_surplus=1)
