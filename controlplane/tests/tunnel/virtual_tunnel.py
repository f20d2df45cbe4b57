"""Two tunnel ends and the link between them, in virtual time."""

import heapq
import struct
from itertools import count
from unittest.mock import create_autospec

from support import MS

from burette.devices.tunnel import TunnelProgram
from burette.settings.addresses import interface_address, socket_address
from burette.settings.tunnel import load_end
from burette.tunnel.end import End, Plan
from burette.tunnel.interface import TunInterface

SECOND = 1000 * MS
KEY = bytes(range(32))
WORLD, ISLAND, STRANGER = "192.0.2.1/7373", "192.0.2.2/7373", "203.0.113.9/4444"
SOURCE, REPAIR, CONTROL = 0x10, 0x11, 0x12
WINDOW_SOURCE, WINDOW_REPAIR = 0x14, 0x15
INITIATION, RESPONSE = bytes.fromhex("1201000000000000"), bytes.fromhex("1202000000000000")
MTU = 1444


def packet(number, size=200):
    header = struct.pack("!BBHIBBH8x", 0x45, 0, size, 0, 64, 253, 0)
    return header + number.to_bytes(4) + bytes([number % 251]) * (size - 24)


def packets(numbers, size=200):
    return [packet(number, size) for number in numbers]


def socket_of(text):
    return text and socket_address("address", text.replace("/", ":"), 0)


class VirtualEnd:
    """The real end and its dataplane. Only the interface is a stand-in."""

    def __init__(self, link, address):
        self.link, self.address = link, address
        self.program, self.next_ns, self.mode = None, None, None
        self.delivered, self.delivery_times = [], []
        self.log = []
        self.modem_free_ns = 0
        self.sent = []  # time, destination, datagram
        self.classes = {}  # the outer traffic class, by datagram

    def start(self, *overrides, peer=None, key=KEY, **plan):
        self.stop()
        inside = [interface_address("address", "10.73.0.1/30")]
        outside = socket_of(self.address), socket_of(peer)
        plan = Plan("burette0", *outside, inside, [], None, overrides, False, **plan)
        self.tun = tun = create_autospec(TunInterface, instance=True)
        tun.dropped_packets.return_value = 0
        self.program = TunnelProgram()
        settings = load_end(None, overrides, island=False, mode=self.mode)
        self.end = End(plan, settings, tun, self.program, self.log.append)
        self.end.start(key)
        self.step()

    def change(self, *overrides):
        self.step()
        answer = self.end.change(overrides)
        self.step()
        return answer

    def stop(self):
        if self.program:
            self.program.close()
        self.program = None

    def step(self, **arrival):
        now_ns = self.link.now_ns
        reply = self.program.call("step", time_ns=now_ns, **arrival)
        self.next_ns = int(reply["next_ns"])
        for item in filter(None, reply["output"].split(",")):
            destination, _, digits = item.partition("@")
            data = bytes.fromhex(digits)
            if destination == "inner":
                self.delivered.append(data)
                self.delivery_times.append(now_ns)
            else:
                destination, _, traffic_class = destination.partition("+")
                self.classes[data] = int(traffic_class or 0)
                self.sent.append((now_ns, destination, data))
                self.link.carry(self, destination, data)

    def send(self, packets, gap_ns=0):
        for inner in packets:
            self.step(packet=inner)
            self.link.run(gap_ns)

    def receive(self, datagram, sender=STRANGER):
        self.step(datagram=datagram, sender=sender, **{"class": self.link.marks(datagram)})

    def datagrams(self, start=b""):
        start = bytes([start]) if isinstance(start, int) else start
        return [datagram for _, _, datagram in self.sent if datagram.startswith(start)]

    @property
    def peer(self):
        peer = self.program.read().peer
        return peer and f"{peer.ip}/{peer.port}"

    def __getitem__(self, counter):
        return self.program.read().counters[counter]


class VirtualLink:
    def __init__(self):
        self.now_ns = 1000 * SECOND
        self.delay_ns = 300 * MS
        self.rate_bps = None
        self.loses = lambda sender, datagram: False
        self.marks = lambda datagram: 0  # the traffic class that it arrives with
        self.world, self.island = VirtualEnd(self, WORLD), VirtualEnd(self, ISLAND)
        self._in_flight, self._order = [], count()

    def connect(self, world=(), island=()):
        """The world end does not know where the island is."""
        self.world.start(*world)
        self.island.start(*island, peer=WORLD)
        self.run(4 * self.delay_ns + MS)

    def carry(self, sender, destination, datagram):
        if not self.loses(sender, datagram):
            due = (self._serve(sender, datagram) + self.delay_ns, next(self._order))
            heapq.heappush(self._in_flight, (*due, sender.address, destination, datagram))

    def _serve(self, sender, datagram):
        """When it leaves a modem whose queue has no limit."""
        if not self.rate_bps:
            return self.now_ns
        slot_ns = round(8 * (28 + len(datagram)) * SECOND / self.rate_bps)
        sender.modem_free_ns = max(sender.modem_free_ns, self.now_ns) + slot_ns
        return sender.modem_free_ns

    def run(self, duration_ns):
        until_ns = self.now_ns + duration_ns
        ends = [end for end in (self.world, self.island) if end.program]
        while True:
            times = [end.next_ns for end in ends] + [item[0] for item in self._in_flight[:1]]
            if min(times, default=until_ns + 1) > until_ns:
                break
            self.now_ns = max(self.now_ns, min(times))
            if self._in_flight and self._in_flight[0][0] <= self.now_ns:
                *_, sender, destination, datagram = heapq.heappop(self._in_flight)
                for end in ends:
                    if end.address == destination:
                        end.receive(datagram, sender)
            for end in ends:
                if end.next_ns <= self.now_ns:
                    end.step()
        self.now_ns = until_ns

    def exchange(self, numbers, gap_ns):
        for inner in packets(numbers):
            for end in (self.world, self.island):
                if end.program:
                    end.send([inner])
            self.run(gap_ns)
