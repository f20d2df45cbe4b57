"""`make hls-open`: the chip's kernels through Bambu, simulation and routing."""

import argparse
import shutil
from concurrent.futures import ThreadPoolExecutor

from burette.devices.native import program_path
from hls.bambu import routing, simulation, verilog
from hls.bambu.steps import TOPS

_PACKET_BYTES = (1460, 576, 64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-D", action="append", default=[], metavar="NAME=VALUE", help="see hls/chip/limits.hpp"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the placer")
    parser.add_argument("--no-route", action="store_true", help="stop after the simulation")
    options = parser.parse_args()
    defines = [f"-D{define}" for define in options.D]

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda top: verilog.generate(top, defines), TOPS))
        simulation.build(defines)
        paces = {size: simulation.paces(size) for size in _PACKET_BYTES}
        installed = program_path("burette-host").with_name(simulation.LIBRARY.name)
        installed.unlink(missing_ok=True)  # a run may have it loaded
        shutil.copy(simulation.LIBRARY, installed)
        beat_bits = 8 * simulation.limits().beat_bytes
        tops = () if options.no_route else TOPS
        routed = dict(
            zip(
                tops,
                pool.map(lambda t: routing.route(t, beat_bits, options.seed), tops),
                strict=True,
            )
        )

    code = f"{simulation.GENERATION}+{simulation.limits().repair}"
    print(f"\nSource data at {code}, with {simulation.LOSS:.0%} loss before the decoder.")
    for top in TOPS:
        chip = routed.get(top)
        print(f"{top}: {_describe(chip) if chip else 'not routed'}")
        for size, each in paces.items():
            rate = f", {each[top].bits_a_cycle * chip.fmax_mhz:.0f} Mb/s" if chip else ""
            print(f"  packets of {size:>4} B: {each[top].cycles_a_beat:.2f} cycles a beat{rate}")


def _describe(chip: routing.Routed) -> str:
    return (
        f"{chip.luts:,} LUTs, {chip.flip_flops:,} flip-flops and {chip.block_rams} block RAMs "
        f"of the ECP5-45, Fmax {chip.fmax_mhz:.1f} MHz"
    )


if __name__ == "__main__":
    main()
