"""Every setting of a scenario, with its default and its limits."""

from typing import Annotated, Literal

from burette.errors import BuretteError
from burette.settings._knobs import Knobs
from burette.settings._qdiscs import Custom, Qdisc
from burette.settings.commands import Commands
from burette.settings.limits import LONGEST_DELAY_S, MOST_BYTES_IN_FLIGHT, MOST_INTERLEAVED_PACKETS
from burette.settings.link import Buffer, Delay, Direction, Link
from burette.settings.section import AnyCase, Section, Whole
from burette.settings.traffic import Traffic, World
from burette.settings.units import SHARE, SIZE, TIME, Quantity


class Coding(Knobs):
    target: Annotated[Literal["native", "rtl"], AnyCase] = "native"
    delivery: Annotated[Literal["auto", "at-once", "in-order"], AnyCase] = "auto"
    wait: Delay = 0.15
    pace: Annotated[float, Quantity(SHARE, "100%", "10000%")] = 1.1
    port: Annotated[int, Whole(1, 65535)] = 7373

    def in_order(self, direction: Direction) -> bool:
        # Where only overflow loses packets, waiting for them would just hide it from TCP.
        if self.delivery == "auto":
            return direction.lossy and self.target == "native"
        return self.delivery == "in-order"


class Titrator(Section):
    target: Annotated[Literal["rtl", "bmv2"], AnyCase] = "rtl"
    margin: Annotated[int, Whole(0, 255)] = 0
    residual: Buffer = 10_000
    redundancy: Buffer = 2_000_000
    timeout: Delay | None = None


class Adaptive(Section):
    # What the gateway knows of the link's rate. Only an experiment can tell it at every moment.
    rate: Annotated[Literal["ceiling", "unknown", "pinned", "told"], AnyCase] = "ceiling"
    buffer: Annotated[float, Quantity(TIME, "1 ms", "1 s")] = 0.09
    timeout: Delay = 0.6
    window: Annotated[float, Quantity(TIME, "10 ms", "2 s")] | None = None


class Pep(Section):
    cc: Annotated[Literal["cubic", "reno", "bbr"], AnyCase] | None = None


class Host(Section):
    slack: Annotated[float, Quantity(TIME, "0 s", "10 ms")] = 50e-6
    tolerance: Annotated[float, Quantity(TIME, "1 us", "10 s")] = 5e-3
    snap: Annotated[int, Quantity(SIZE, "14 B", "9216 B")] = 9216
    keep_awake: bool | None = None
    guest: bool | None = None  # by default only for a qdisc that this kernel lacks


class Tunnel(Section):
    mtu: Annotated[int, Quantity(SIZE, "576 B", "9000 B")] = 1500
    copy_dscp: bool = False
    rekey: Annotated[float, Quantity(TIME, "1 s", "24 h")] = 600.0
    first_generation: Annotated[int, Whole(0, 2**24 - 1)] | None = None


class GatewaySettings(Section):
    """What an experiment and a tunnel share: all that shapes a queue and a coder."""

    name: str
    link: Link
    world: World = World()
    coding: Coding = Coding()
    titrator: Titrator = Titrator()
    adaptive: Adaptive = Adaptive()

    @property
    def directions(self) -> dict[str, Direction]:
        return {"down": self.link, "up": self.link.up}

    @property
    def bare_rtt(self) -> float:
        return self.link.delay + self.link.up.delay + 2 * self.world.delay

    def check_size(self) -> None:
        """Reads any traces, and refuses a code that the encoder cannot make."""
        self._check_window()
        packets = max(self.coding.generation, self.coding.repair)
        if self.coding.interleave * packets > MOST_INTERLEAVED_PACKETS:
            raise BuretteError(
                f"{self.name}: coding.interleave = {self.coding.interleave} is too deep for "
                f"generations of {self.coding.generation}+{self.coding.repair}. "
                f"Use at most {MOST_INTERLEAVED_PACKETS // packets}."
            )
        for direction in self.directions.values():
            _ = direction.timetable

    def _check_window(self) -> None:
        coding = self.coding
        if 0 < coding.window < coding.generation:
            raise BuretteError(
                f"{self.name}: coding.window = {coding.window} is shorter than its step, "
                f"coding.generation = {coding.generation}. Try a step of 10, with repair = 1."
            )
        if coding.window and (coding.interleave > 1 or coding.defer or coding.defer_generations):
            raise BuretteError(
                f"{self.name}: coding.window goes with neither interleaving nor deferral, which "
                "are the block code's. Make the window longer instead."
            )

    def repair_timeout(self, direction: Direction) -> float:
        """How long repair may wait: by default until TCP would have sent the packet again."""
        if self.titrator.timeout is not None:
            return self.titrator.timeout
        return min(self.bare_rtt + direction.full_queue_delay, LONGEST_DELAY_S)

    @property
    def _adaptive_window(self) -> float:
        """A CUBIC flow needs a queue of almost half a round trip to cover its back-off."""
        rtt = self.bare_rtt or 0.5  # `titrate` needs no delay, and then assumes a geostationary one
        return self.adaptive.window or min(max(rtt / 2, 0.12), 0.5)

    def shock_absorber_bytes(self, direction: Direction) -> int:
        """What is left of the link's queue beside the residual queue."""
        packet, residual = direction.full_packet_bytes, self.titrator.residual
        if min(residual, direction.queue - residual) < packet:
            raise BuretteError(
                f"{self.name}: titrator.residual = {SIZE.format(residual)} must split link.queue = "
                f"{SIZE.format(direction.queue)} into two parts of at least {packet} B each."
            )
        return direction.queue - residual


class Scenario(GatewaySettings):
    traffic: Traffic = Traffic()
    commands: Commands = Commands()
    pep: Pep = Pep()
    host: Host = Host()
    tunnel: Tunnel = Tunnel()
    cake: Qdisc = Qdisc()
    fq_codel: Qdisc = Qdisc()
    custom: Custom = Custom()

    @property
    def flow_rtts(self) -> tuple[float, ...]:
        """Of each long flow, with empty queues."""
        return tuple(self.bare_rtt if f.rtt is None else f.rtt for f in self.traffic.flows)

    @property
    def flow_delays(self) -> tuple[float, ...]:
        """The terrestrial delay, one way, that gives each long flow its RTT."""
        # Rounded, so that an RTT that is the link's own needs no delay line.
        return tuple(
            self.world.delay if flow.rtt is None else round((flow.rtt - self._link_rtt) / 2, 9)
            for flow in self.traffic.flows
        )

    @property
    def terrestrial_delays(self) -> tuple[float, ...]:
        return (self.world.delay, *self.world.server_delays, *self.flow_delays)

    @property
    def _link_rtt(self) -> float:
        return self.link.delay + self.link.up.delay

    @property
    def longest_rtt(self) -> float:
        """With full queues, and the longest hold in each decoder that delivers in order."""
        return 2 * max(self.terrestrial_delays) + sum(
            direction.longest_delay
            + direction.full_queue_delay
            + 2 * self.coding.wait * self.coding.in_order(direction)
            for direction in self.directions.values()
        )

    def check_size(self) -> None:
        """Reads any files, and refuses an interleaver or a link that would hold too much."""
        _ = self.traffic.sizes
        super().check_size()
        for number, delay in enumerate(self.flow_delays, 1):
            if delay < 0:
                raise BuretteError(
                    f"{self.name}: traffic.flows[{number}].rtt is under that of the link alone. "
                    f"Use {TIME.format(self._link_rtt)} or more."
                )
        for direction in self.directions.values():
            delays = {
                "link.delay": direction.longest_delay,
                "world.delay": self.world.longest_delay,
                "the rtt of traffic.flows": max(self.flow_delays, default=0),
            }
            for key, delay in delays.items():
                if (size := direction.peak_rate / 8 * delay) > MOST_BYTES_IN_FLIGHT:
                    raise BuretteError(
                        f"{self.name}: link.rate x {key} puts {size / 1e9:.3g} GB in flight. "
                        f"The limit is {SIZE.format(MOST_BYTES_IN_FLIGHT)}; lower one of them."
                    )
