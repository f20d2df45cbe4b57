"""Light flows and calls go first, within a budget for the link and for each subscriber."""

import time

from adaptive_test import FAR, AdaptiveTest, flows, packets
from frames import SIZE, sources
from titrator_test import bmv2_only

EF = 46 << 2
FIRST_IS_FREE = 4 * SIZE  # with this sparse level, a packet weighs what its flow has sent before


@bmv2_only
class AFlowGoesFirstUntilItsWeightAndTheQueueReachTheLevel(AdaptiveTest):
    def runTest(self):
        self.set_levels(express_bytes=12 * SIZE, budget_bytes=FAR, sparse_bytes=FIRST_IS_FREE)
        self.assert_lanes(packets(8), expressed=6)  # each adds to both
        self.assert_lanes(packets(1, port=2), expressed=1)


@bmv2_only
class ASubscriberHasHalfOfTheBudgetHoweverManyFlows(AdaptiveTest):
    def runTest(self):
        self.set_levels(express_bytes=FAR, budget_bytes=8 * SIZE, sparse_bytes=FIRST_IS_FREE)
        self.assert_lanes(flows(6), expressed=4)
        self.assert_lanes(flows(6, to=3), expressed=2)  # half of what is left


@bmv2_only
class ATightBudgetGoesToCallsAndToEf(AdaptiveTest):
    def runTest(self):
        self.set_levels(express_bytes=FAR, budget_bytes=20 * SIZE, sparse_bytes=FIRST_IS_FREE)
        self.assert_lanes(packets(4), expressed=2)  # weight counts 16 times
        self.assert_lanes(packets(10, port=2, size=200), expressed=10)
        # EF weighs nothing, and has the rest of its subscriber's half.
        self.assert_lanes(packets(8, tos=EF), expressed=6)


@bmv2_only
class OnlyAWeightlessFlowOvertakesItself(AdaptiveTest):
    def runTest(self):
        self.fill_modem()
        self.configure(queue_bytes=2 * SIZE + 500)
        self.assert_lanes(packets(1))
        self.set_levels(express_bytes=FAR, budget_bytes=FAR)
        self.assert_lanes(packets(1, size=600))
        self.assert_passes(packets(1, port=2, size=100))
        self.set_levels(express_bytes=FAR, budget_bytes=FAR, sparse_bytes=2 * SIZE)
        self.assert_passes(packets(1, size=100))
        self.await_counts(expressed=2, shock_absorber=2)
        self.drain()
        self.set_levels(express_bytes=FAR, budget_bytes=FAR)
        self.assert_lanes(packets(1), expressed=1)


@bmv2_only
class CodedTrafficNeverGoesFirst(AdaptiveTest):
    def runTest(self):
        self.set_levels(express_bytes=FAR, budget_bytes=FAR, sparse_bytes=FAR)
        self.assert_lanes(sources(2) + packets(1), expressed=1)


@bmv2_only
class UseFadesOverTheWindow(AdaptiveTest):
    def runTest(self):
        self.open()
        self.configure(window_us=2_000_000)  # so it halves in 1.39 s
        self.set_levels(express_bytes=5 * SIZE, budget_bytes=FAR, sparse_bytes=4 * 50)
        start = time.monotonic()
        self.send(packets(10))
        sent, before = time.monotonic(), self.client.counters()["down"]["expressed_packets"]
        time.sleep(0.9)
        self.send(packets(1, size=50))
        if time.monotonic() - start < 1.2:  # a slower machine cannot tell
            self.await_counts(expressed=before)
        time.sleep(max(sent + 1.7 - time.monotonic(), 0))
        self.assert_lanes(packets(1, size=50), expressed=1)
