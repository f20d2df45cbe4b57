"""Each link has its own queue, rate, margin, generations and counters."""

import time

from frames import SIZE, others, repairs, sources
from ptf.testutils import send_packet, verify_no_other_packets
from titrator_test import QUEUE_PACKETS, TitratorTest, bmv2_only


@bmv2_only
class TheQueueIsFullToTheByteWithOverhead(TitratorTest):
    def runTest(self):
        self.configure(overhead_bytes=50, queue_bytes=3 * (SIZE + 50))
        self.assert_passes(others(2))
        self.send(others(1, size=SIZE + 1))
        self.assert_passes(others(1))
        self.await_counts(other_dropped_overflow=1)


@bmv2_only
class TheQueueDrainsAtTheLinkRate(TitratorTest):
    def runTest(self):
        packets_per_s, room = 50, 40
        self.configure(rate_bps=packets_per_s * SIZE * 8, queue_bytes=room * SIZE)
        burst = others(room)
        start = time.monotonic()
        self.send(burst)
        self.assert_out(burst)
        time.sleep(0.4)
        self.send(burst)
        end = time.monotonic()
        admitted = self.client.counters()["down"]["other_forwarded_packets"] - room
        self.take(admitted)
        # On a slow machine the bounds lie further apart, and still hold.
        self.assertGreaterEqual(admitted, 0.4 * packets_per_s - 1)
        self.assertLessEqual(admitted, (end - start) * packets_per_s)


@bmv2_only
class AFrameIsLateOnlyIfTheLinkWaitedForIt(TitratorTest):
    def runTest(self):
        # The first frame finds the link idle. The others wait for it, for over two hours.
        self.configure(rate_bps=1, tolerance_us=0)
        self.assert_passes(sources(3))
        self.await_counts(source_late=1)


class LinksAndDirectionsAreIndependent(TitratorTest):
    def runTest(self):
        self.configure("up", in_port=2, out_port=1, margin=1)
        self.configure("far", in_port=126, out_port=3, margin=2)
        self.open("up")
        self.open("far")
        source, repair = sources(QUEUE_PACKETS + 1), repairs(3, of=QUEUE_PACKETS + 1)
        self.send(source + repair)
        self.assert_out(source[:-1])
        for name, margin in (("up", 1), ("far", 2)):
            for packet in source:
                self.assert_passes([packet], name)
            self.send(repair, name)
            self.assert_out(repair[:margin], name, any_order=True)
            self.await_counts(name, source_dropped_overflow=0, repair_dropped_refused=3 - margin)
        self.assert_held(1)
        self.open()
        self.assert_out(repair[:1])


@bmv2_only
class TheHighestPortHoldsRepairToo(TitratorTest):
    def runTest(self):
        self.configure("far", in_port=126, out_port=3, residual_bytes=0)
        self.send(repair := repairs(1, of=1), "far")
        self.assert_held(1, "far")
        self.configure("far", residual_bytes=SIZE)
        self.assert_out(repair, "far")


class ARemovedLinkCarriesNothing(TitratorTest):
    def runTest(self):
        self.configure("far", in_port=126, out_port=3)
        self.assert_passes(others(1), "far")
        del self.links["far"]
        self.configure()
        send_packet(self, 126, others(1)[0])
        verify_no_other_packets(self, timeout=0.2)


@bmv2_only
class CountersAddUpInPacketsAndBytes(TitratorTest):
    def runTest(self):
        self.configure(queue_bytes=1000, residual_bytes=500, redundancy_bytes=700)
        self.assert_passes(sources(2, size=100) + repairs(1, of=9, size=300) + others(1, size=450))
        self.send(sources(1, first=2, size=60) + others(2, size=70))  # 50 bytes are free
        self.send(repairs(1, of=3, size=80))  # the generation has had three packets
        self.send(repair := repairs(3, of=3, generation=1, size=330))  # two fit the buffer
        expected = {
            "source_received": (3, 260),
            "source_forwarded": (2, 200),
            "source_dropped_overflow": (1, 60),
            "other_received": (3, 590),
            "other_forwarded": (1, 450),
            "other_dropped_overflow": (2, 140),
            "repair_received": (5, 1370),
            "repair_forwarded": (1, 300),
            "repair_dropped_refused": (1, 80),
            "repair_dropped_overflow": (1, 330),
            "repair_held": (2, 660),
            "redundancy": (2, 660),
        }
        self.assert_held(2)
        self.assertEqual(
            {key: count for key, count in self.client.counters()["down"].items() if count},
            {
                f"{key}_{unit}": count
                for key, counts in expected.items()
                for unit, count in zip(("packets", "bytes"), counts, strict=True)
            },
        )
        self.open()
        self.assert_out(repair[:2], any_order=True)
        self.assertEqual(self.client.counters()["down"]["repair_forwarded_bytes"], 960)
