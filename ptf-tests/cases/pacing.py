"""The shock absorber keeps its order, and gives the modem no more than the link can take."""

import time

from adaptive_test import MODEM_BYTES, AdaptiveTest, packets
from frames import SIZE
from titrator_test import bmv2_only

BYTES_A_SECOND = 40_000
MIXED = [packets(1, port=n, size=size)[0] for n, size in enumerate([1500, 60, 700, 1500, 240] * 8)]
MIXED_BYTES = 32_000
AHEAD_BYTES = MODEM_BYTES + 2 * 1500  # a packet may come back early by its own slots and a gap's


@bmv2_only
class PacketsOfAnySizeLeaveInOrderAtTheLinkRate(AdaptiveTest):
    def runTest(self):
        self.configure(rate_bps=8 * BYTES_A_SECOND)
        start = time.monotonic()
        self.inject(MIXED)
        self.assert_out(MIXED)
        self.assertGreater((time.monotonic() - start) * BYTES_A_SECOND, MIXED_BYTES - AHEAD_BYTES)


@bmv2_only
class TheShockAbsorberMakesWayForWhatWentFirst(AdaptiveTest):
    def runTest(self):
        rate = BYTES_A_SECOND // 2
        heavy = packets(20, size=1500)
        # BMv2 is slow to make its first copies, which would keep the calls waiting.
        self.send(heavy)
        self.drain()
        self.configure(rate_bps=8 * rate)
        calls = packets(10, port=2, tos=46 << 2)
        self.set_levels(express_bytes=15 * SIZE, budget_bytes=40 * SIZE)
        start = time.monotonic()
        self.inject(heavy + calls)
        frames = self.take(30)
        self.assertGreater((time.monotonic() - start) * rate, 40 * SIZE - AHEAD_BYTES)
        self.assertEqual([frame for frame in frames if frame in heavy], heavy)
        self.assertIn(frames[-1], heavy)


@bmv2_only
class TheRateChangesWithNothingLostOrReordered(AdaptiveTest):
    def runTest(self):
        for factor in (2, 8, 1, 4):
            self.configure(rate_bps=8 * BYTES_A_SECOND * factor)
            self.send(MIXED[:15])
        self.assert_out(MIXED[:15] * 4)


@bmv2_only
class TheShockAbsorberDropsAtItsTail(AdaptiveTest):
    def runTest(self):
        self.fill_modem()
        self.configure(absorber_bytes=3 * SIZE)
        self.send(frames := packets(4))
        self.await_counts(shock_absorber=3, other_dropped_overflow=1)
        self.assertEqual(sorted(self.drain()), sorted(frames[:3]))


@bmv2_only
class AFrameLargerThanTheModemGoesWhenThatIsEmpty(AdaptiveTest):
    def runTest(self):
        self.configure(rate_bps=8 * BYTES_A_SECOND, queue_bytes=SIZE, residual_bytes=SIZE)
        self.assert_passes(packets(1, size=1500))


@bmv2_only
class AChangeOfModeDropsWhatWasAbsorbed(AdaptiveTest):
    def runTest(self):
        self.fill_modem()
        self.send(packets(2))
        self.configure(absorber_bytes=0)
        self.await_counts(shock_absorber=0, other_dropped_overflow=2)
