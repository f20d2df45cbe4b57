"""The encoder's part of the [coding] table, made from the kernel's own list of settings."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import create_model

from burette._declarations import Knob, knobs
from burette.settings.section import Section, Whole
from burette.settings.units import RATE, SIZE, TIME, Quantity

# By the kernel's unit: the setting's type, its dimension, and the kernel's units in one of ours.
_UNITS = {
    "count": (int, None, 1),
    "bytes": (int, SIZE, 1),
    "nanoseconds": (float, TIME, 10**9),
    "bps": (float, RATE, 1),
}


def _field(knob: Knob) -> Any:
    kind, dimension, scale = _UNITS[knob.unit]
    limits = (
        Quantity(dimension, *(dimension.format(n / scale) for n in (knob.least, knob.most)))
        if dimension
        else Whole(knob.least, knob.most)
    )
    return Annotated[kind, limits], kind(knob.usual / scale)


if TYPE_CHECKING:

    class Knobs(Section):
        """Only those that the control plane itself reads."""

        generation: int = 0
        repair: int = 0
        interleave: int = 0
        threshold: int = 0
        window: int = 0
        defer: float = 0
        defer_generations: int = 0

else:
    Knobs = create_model("Knobs", __base__=Section, **{k.key: _field(k) for k in knobs()})


def kernel_values(settings: Knobs) -> dict[str, int]:
    """By the kernel's names, and in its units."""
    return {k.field: round(getattr(settings, k.key) * _UNITS[k.unit][2]) for k in knobs()}
