"""What only the real board has: its clocks, its three PHYs and its LEDs."""

from litedram.phy import ECP5DDRPHY
from liteeth.phy.ecp5rgmii import LiteEthPHYRGMII
from litex.gen import LiteXModule
from litex.soc.cores.clock import ECP5PLL
from litex.soc.interconnect.csr import CSRStatus
from litex_boards.platforms.lattice_versa_ecp5 import Platform
from migen import Cat, ClockDomain, ClockDomainsRenamer, ClockSignal, If, Instance, Signal
from migen.genlib.cdc import MultiReg
from migen.genlib.resetsync import AsyncResetSynchronizer

from boards.versa_ecp5.gateware import sizes
from boards.versa_ecp5.gateware.bump import PORTS
from boards.versa_ecp5.gateware.system import System
from burette.devices.serial_bus import BAUD


class _Clocks(LiteXModule):
    """The DDR3 PHY stops the edge clock and resets its divider to align the two."""

    def __init__(self, platform: Platform, phy: ECP5DDRPHY, has_coder: bool) -> None:
        for name in ("oscillator", "init", "edge", "sys2x", "sys"):
            setattr(self, f"cd_{name}", ClockDomain(name, reset_less=name == "oscillator"))
        oscillator, settling = platform.request("clk100"), Signal(17)
        self.comb += self.cd_oscillator.clk.eq(oscillator)
        self.sync.oscillator += If(~settling[-1], settling.eq(settling + 1))

        self.pll = pll = ECP5PLL()
        self.comb += pll.reset.eq(~settling[-1] | ~platform.request("rst_n"))
        pll.register_clkin(oscillator, sizes.OSCILLATOR_HZ)
        pll.create_clkout(self.cd_edge, 2 * sizes.MEMORY_HZ, margin=0)
        pll.create_clkout(self.cd_init, sizes.CORE_HZ, margin=0)
        if has_coder:
            self.cd_coding = ClockDomain("coding")
            pll.create_clkout(self.cd_coding, sizes.CODER_HZ, margin=0, with_reset=False)
        edge, divided = self.cd_sys2x.clk, self.cd_sys.clk
        self.specials += [
            Instance("ECLKSYNCB", i_ECLKI=self.cd_edge.clk, i_STOP=phy.init.stop, o_ECLKO=edge),
            Instance(
                "CLKDIVF",
                p_DIV="2.0",
                i_CLKI=edge,
                i_RST=phy.init.reset,
                i_ALIGNWD=0,
                o_CDIVX=divided,
            ),
            AsyncResetSynchronizer(self.cd_sys, ~pll.locked | phy.init.reset),
        ]


def assemble(platform: Platform, design: str = "link") -> System:
    system = System(platform, BAUD, design)
    dram = ECP5DDRPHY(platform.request("ddram"), sizes.MEMORY_HZ)
    system.crg = _Clocks(platform, dram, design == "gateway")
    clocks = {"core": ClockSignal("init"), **{port: ClockSignal(f"{port}_rx") for port in PORTS}}
    if design == "gateway":
        clocks["coder"] = ClockSignal("coding")
    system.add_bump(dram, clocks)
    links = [_add_port(system, platform, number, port) for number, port in enumerate(PORTS)]

    heartbeat = Signal(sizes.MEMORY_HZ.bit_length() - 1)
    system.sync += heartbeat.eq(heartbeat + 1)
    lit = Cat(heartbeat[-1], system.board.control.fields.open, *(link[0] for link in links))
    leds = platform.request_all("user_led")
    system.comb += leds.eq(~Cat(lit, *[0] * (len(leds) - len(lit))))  # they light when low
    system.describe()
    return system


def _add_port(system: System, platform: Platform, number: int, port: str) -> Signal:
    """Returns the PHY's in-band status. The board's PHYs delay both clocks themselves."""
    pins = platform.request("eth_clocks", number), platform.request("eth", number)
    phy = LiteEthPHYRGMII(*pins, tx_delay=0, rx_delay=0)
    domains = {"eth_rx": f"{port}_rx", "eth_tx": f"{port}_tx"}
    system.add_module(f"{port}_phy", ClockDomainsRenamer(domains)(phy))
    received, sent = system.board.receivers[port].wire, system.board.transmitters[port].wire
    system.comb += [
        received.valid.eq(phy.source.valid),
        received.data.eq(phy.source.data),
        phy.sink.valid.eq(sent.valid),
        phy.sink.data.eq(sent.data),
    ]
    link = CSRStatus(len(phy.rx.inband_status.status), name=f"{port}_link")
    setattr(system.board, link.name, link)
    system.specials += MultiReg(phy.rx.inband_status.status, link.status)
    return link.status
