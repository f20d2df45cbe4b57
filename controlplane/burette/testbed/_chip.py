"""What the chip's coder can do, in an experiment and on a board."""

from pathlib import Path

from burette.devices.native import program_path
from burette.errors import BuretteError
from burette.settings.scenario import Coding

LIBRARY = "libburette_chip.so"


def library() -> Path:
    """The Verilated kernels."""
    try:
        return program_path(LIBRARY)
    except BuretteError:
        raise BuretteError(
            'coding.target = "rtl" needs the Verilog of the coder. Run `make hls-open` first.'
        ) from None


def obstacle(coding: Coding) -> str | None:
    for key, is_set, plain in [
        ("window", coding.window, "0"),
        ("interleave", coding.interleave > 1, "1"),
        ("defer", coding.defer, '"0 s"'),
        ("defer_generations", coding.defer_generations, "0"),
        ("delivery", coding.delivery == "in-order", '"at-once"'),
    ]:
        if is_set:
            return f"the chip's coder has only the plain block code. Set coding.{key} = {plain}."
    return None
