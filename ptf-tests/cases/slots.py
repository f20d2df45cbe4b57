"""A generation inherits no count from another that used its slot."""

from frames import others, repairs, sources
from titrator_test import RESIDUAL_PACKETS, TitratorTest

# Generations this far apart share a slot in any table whose size is a power of two.
SAME_SLOT = 1 << 23
LAST_GENERATION = (1 << 24) - 1


class NewcomerTest(TitratorTest):
    def assert_counts_from_zero(self, earlier, later):
        self.open()
        self.assert_passes(sources(4, **earlier))
        self.assert_passes(sources(3, **later))
        self.send(repair := repairs(2, of=4, **later))
        self.assert_out(repair[:1])


class AReusedSlotStartsFromZero(NewcomerTest):
    def runTest(self):
        self.assert_counts_from_zero({"generation": 7}, {"generation": 7 + SAME_SLOT})


class ARestartedEncoderStartsFromZero(NewcomerTest):
    def runTest(self):
        self.assert_counts_from_zero({"generation": 7, "run": 1}, {"generation": 7, "run": 2})


class RepairAloneTakesOverASlot(TitratorTest):
    def runTest(self):
        self.open()
        self.assert_passes(sources(4))
        self.send(repair := repairs(3, of=2, generation=SAME_SLOT))
        self.assert_out(repair[:2], any_order=True)


class GenerationsAreCountedApartAcrossTheWrap(TitratorTest):
    def runTest(self):
        self.open()
        missing = {LAST_GENERATION - 1: 0, LAST_GENERATION: 1, 0: 2, 1: 0}
        for run in (0, 255):
            for generation, count in missing.items():
                self.assert_passes(sources(4 - count, generation, run))
            for generation, count in missing.items():
                self.send(repair := repairs(3, 4, generation, run))
                self.assert_out(repair[:count], any_order=True)


class HeldRepairOutlivesItsSlotAndLeavesTheNewCountAlone(TitratorTest):
    def runTest(self):
        self.assert_passes(others(RESIDUAL_PACKETS))
        self.send(repair := repairs(1, of=1))
        self.assert_passes(sources(2, SAME_SLOT))
        self.assert_held(1)
        self.open()
        self.assert_out(repair)
        self.send(repair := repairs(2, 3, SAME_SLOT))
        self.assert_out(repair[:1])
