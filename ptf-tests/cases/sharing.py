"""The more a sender has used, the sooner it spills."""

import time

from adaptive_test import AdaptiveTest, flows, packets
from frames import SIZE, repairs, sources
from titrator_test import bmv2_only


class SharingTest(AdaptiveTest):
    """The modem counts for two of the ten packets at which the load spills."""

    def start(self, **modem):
        self.fill_modem(**modem)
        self.set_levels(spill_bytes=10 * SIZE)


@bmv2_only
class AHeavyFlowSpillsWhileANewcomerFindsRoom(SharingTest):
    def runTest(self):
        self.start()
        self.assert_lanes(packets(6), spilled=2)  # each adds to the queue and to its use
        self.assert_lanes(packets(3, to=3), spilled=1)
        self.await_counts(shock_absorber=6, redundancy=3)


@bmv2_only
class ASubscribersOtherFlowsCountAgainstIt(SharingTest):
    def runTest(self):
        self.start()
        self.assert_lanes(flows(8), spilled=3)  # the fifth finds 2 + 4 + 1.25 x 3
        self.assert_lanes(flows(1, to=3))


@bmv2_only
class ASubscriberWithNoRivalsIsNotHeldBack(SharingTest):
    def runTest(self):
        self.start(to=2)
        self.assert_lanes(flows(9), spilled=1)


@bmv2_only
class ALightFlowDoesNotPayForItsSubscribersBusiest(SharingTest):
    def runTest(self):
        self.start()
        self.assert_lanes(packets(4))
        self.assert_lanes(packets(3, port=2), spilled=1)


@bmv2_only
class OnTheUplinkTheSubscriberIsTheSender(SharingTest):
    def runTest(self):
        self.configure(subscribers_send=True)
        self.start()
        self.assert_lanes([packets(1, to=20 + n)[0] for n in range(8)], spilled=3)


@bmv2_only
class AnEmptyShockAbsorberTakesAnyFlow(AdaptiveTest):
    def runTest(self):
        self.fill_modem()
        self.set_levels(spill_bytes=1)
        self.assert_lanes(packets(2), spilled=1)


@bmv2_only
class LastingSpillShortensEveryonesQueue(SharingTest):
    def runTest(self):
        self.start()
        self.assert_lanes(packets(4))
        self.configure(window_us=100_000, redundancy_bytes=0)  # a tick is 8.7 ms
        self.set_levels(spill_bytes=1)
        for packet in packets(170):
            self.inject([packet])
            time.sleep(0.009)
        self.await_counts(other_dropped_overflow=170)
        self.configure(redundancy_bytes=SIZE)
        self.set_levels(spill_bytes=10 * SIZE)
        # With a strain of 16 or more, the four that wait count as eight.
        self.assert_lanes(packets(1, to=3), spilled=1)


@bmv2_only
class SpillLeavesOnlyAfterTheShockAbsorber(SharingTest):
    def runTest(self):
        self.fill_modem()
        self.set_levels(spill_bytes=1)
        room_bytes = 2 * SIZE + 500  # for the spill alone
        self.configure(queue_bytes=room_bytes, residual_bytes=room_bytes)
        self.assert_lanes(frames := packets(1) + packets(1, size=100), spilled=1)
        self.assert_held(1)
        self.assertEqual(self.drain(), frames)


@bmv2_only
class SpillOverflowsItsBufferOrGoesStale(SharingTest):
    def runTest(self):
        self.start()
        self.configure(redundancy_bytes=2 * SIZE)
        self.assert_lanes(packets(7), spilled=2)
        self.configure(timeout_us=1)
        self.await_counts(
            other_dropped_overflow=1, spill_dropped_stale=2, redundancy=0, shock_absorber=4
        )


@bmv2_only
class RepairIsTitratedInAdaptiveModeToo(SharingTest):
    def runTest(self):
        self.start()
        self.assert_lanes(source := sources(2))
        self.assert_lanes(repair := repairs(2, of=3))
        self.await_counts(repair_dropped_refused=1, redundancy=1)
        self.assertEqual(sorted(self.drain()), sorted(source + repair[:1]))
