"""What the cases of adaptive mode start from. Their figures follow from docs/internals/rtl.md.

Unless a case gives a window, use never fades, so every verdict is a matter of arithmetic.
"""

from frames import ETHERNET, SIZE, frame
from scapy.layers.inet import IP, UDP
from titrator_test import TitratorTest

from burette.devices._switch_levels import Levels
from burette.devices.p4.counters import packets_of

FAR = 10**7
ONLY_ABSORBS = Levels(spill_bytes=FAR, mark_bytes=FAR)
MODEM_BYTES = 2 * SIZE


def packets(count, port=1, to=2, sender=1, size=SIZE, link=ETHERNET, **fields):
    """Of one flow, to one subscriber."""
    ip = IP(src=f"192.0.2.{sender}", dst=f"198.51.100.{to}", **fields)
    udp = UDP(sport=port, dport=443)
    return [frame(number.to_bytes(2, "big"), size, link, ip, udp) for number in range(count)]


def flows(count, **fields):
    """A packet of each."""
    return [packets(1, port=100 + number, **fields)[0] for number in range(count)]


class AdaptiveTest(TitratorTest):
    def setUp(self):
        super().setUp()
        self.configure(absorber_bytes=FAR, queue_bytes=40 * SIZE, levels=ONLY_ABSORBS)

    def tearDown(self):
        for name in self.links:
            self.drain(name)
        super().tearDown()

    def set_levels(self, **levels):
        self.configure(levels=Levels(**{"spill_bytes": FAR, "mark_bytes": FAR} | levels))

    def fill_modem(self, **fields):
        """From then on, all that is absorbed stays in the switch."""
        self.configure(queue_bytes=MODEM_BYTES)
        self.assert_passes(packets(2, **{"port": 9, "to": 9, "sender": 9} | fields))

    def assert_lanes(self, frames, expressed=0, spilled=0, marked=0):
        """The rest is absorbed."""
        expected = {"expressed": expressed, "spilled": spilled, "marked": marked}
        before = self.client.counters()["down"]
        self.send(frames)
        self.await_counts(**{key: before[f"{key}_packets"] + n for key, n in expected.items()})

    def drain(self, name="down"):
        """All that has left or is still to leave."""
        self.open(name)
        self.await_counts(name, shock_absorber=0, redundancy=0)
        forwarded = packets_of(self.client.counters()[name], "forwarded")
        return self.take(forwarded - self.seen[name], name)
