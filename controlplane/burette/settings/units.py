"""Quantities as people write them, such as "16 Mb/s", to and from SI base units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

_NUMBER_AND_UNIT = re.compile(r"([-+]?[0-9.,_]*[0-9]\.?(?:[eE][-+]?[0-9]{1,3})?)\s*(.*)")
_DECIMAL_COMMA = re.compile(r"[-+]?(0,[0-9]+|[0-9]+,([0-9]{1,2}|[0-9]{4,}))")
_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


@dataclass(frozen=True, eq=False)  # Python 3.11 hashes whatever annotates a type in a union
class Dimension:
    """A kind of quantity. Errors continue a sentence that begins with the key and its value."""

    example: str
    shown: Mapping[str, Decimal | int]  # the units that we write, smallest first
    aliases: Mapping[str, Decimal | int] = field(default_factory=dict)
    ambiguous: str | None = None  # spellings in which letter case decides between bit and byte

    def parse(self, value: object) -> float:
        match = _NUMBER_AND_UNIT.fullmatch(str(value).strip())
        if not match:
            raise ValueError(f'is not a number with a unit. Write it like "{self.example}".')
        number, unit = _number(match[1]), "".join(match[2].split())
        if not unit and number != 0:
            raise ValueError(f'has no unit. Write it like "{self.example}".')
        return float(number * self._factor(unit)) if unit else 0.0

    def format(self, value: float) -> str:
        """The text that parses back to exactly this value."""
        exact = Decimal(repr(value))
        fitting = [unit for unit, factor in self.shown.items() if factor <= abs(exact)]
        unit = fitting[-1] if fitting else next(iter(self.shown))
        if value == 0:
            unit = self.example.lstrip("0123456789. ")
        number = f"{(exact / self.shown[unit]).normalize():f}"
        return number + unit if unit == "%" else f"{number} {unit}"

    def _factor(self, unit: str) -> Decimal | int:
        if self.ambiguous and re.fullmatch(self.ambiguous, unit):
            raise ValueError(f'could mean bits or bytes. Write it like "{self.example}".')
        known = {name.casefold(): f for name, f in {**self.aliases, **self.shown}.items()}
        if unit.casefold() not in known:
            raise ValueError(f"has an unknown unit. Use one of {', '.join(self.shown)}.")
        return known[unit.casefold()]


def _number(text: str) -> Decimal:
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    if "," in text:
        raise ValueError("has a comma that could mark thousands or decimals. Write 1000 or 1.5.")
    try:
        return Decimal(text)
    except ArithmeticError:
        raise ValueError("is not a number.") from None


def _prefixed(*units: str) -> dict[str, int]:
    return {prefix + unit: factor for prefix, factor in _PREFIXES.items() for unit in units}


RATE = Dimension(
    "16 Mb/s",
    {"b/s": 1, "kb/s": 10**3, "Mb/s": 10**6, "Gb/s": 10**9},
    _prefixed("bps", "bit", "bit/s", "bits/s", "bit/sec", "bits/sec"),
    ambiguous=r"[kKmMgG]?B(/[sS]|[pP][sS])",
)
SIZE = Dimension(
    "120 kB",
    {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9},
    {**_prefixed("byte", "bytes"), "KiB": 2**10, "MiB": 2**20, "GiB": 2**30},
    ambiguous=r"[kKmMgG]?b",
)
TIME = Dimension(
    "250 ms",
    {"ns": Decimal("1e-9"), "us": Decimal("1e-6"), "ms": Decimal("1e-3"), "s": 1},
    {"µs": Decimal("1e-6"), "msec": Decimal("1e-3")}
    | dict.fromkeys(("sec", "secs", "second", "seconds"), 1)
    | dict.fromkeys(("min", "mins", "minute", "minutes"), 60)
    | dict.fromkeys(("h", "hour", "hours"), 3600)
    | dict.fromkeys(("d", "day", "days"), 86400),
)
SHARE = Dimension("1.5%", {"%": Decimal("0.01")}, {"percent": Decimal("0.01")})


@dataclass(frozen=True)
class Quantity:
    """Annotates a model's field: it is read and written with a unit, and held in base units."""

    dimension: Dimension
    least: str
    most: str

    def read(self, value: object) -> float:
        number = self.dimension.parse(value)
        if not self.dimension.parse(self.least) <= number <= self.dimension.parse(self.most):
            raise ValueError(f"is out of range. Use {self.least} to {self.most}.")
        return number

    def __get_pydantic_core_schema__(self, kind: type, _: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: round(self.read(value)) if kind is int else self.read(value),
            serialization=core_schema.plain_serializer_function_ser_schema(self.dimension.format),
        )


def nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)
