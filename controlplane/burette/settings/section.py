"""What every table of a scenario has in common."""

from dataclasses import dataclass

from pydantic import BaseModel, BeforeValidator, ConfigDict, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema


class Section(BaseModel):
    """Values are in SI base units: seconds, bytes, bits a second, and shares of 1."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _word(value: object) -> object:
    return "-".join(value.lower().replace("_", " ").split()) if isinstance(value, str) else value


# Lets "In order" stand for "in-order".
AnyCase = BeforeValidator(_word)


@dataclass(frozen=True)
class Whole:
    """Annotates a field that holds a whole number within limits."""

    least: int
    most: int

    def read(self, value: object) -> int:
        advice = f"Use a whole number from {self.least} to {self.most}."
        try:
            number = int(str(value).strip().removesuffix(".0"))
        except ValueError:
            raise ValueError(f"is not a whole number. {advice}") from None
        if not self.least <= number <= self.most:
            raise ValueError(f"is out of range. {advice}")
        return number

    def __get_pydantic_core_schema__(self, _: type, __: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.read)
