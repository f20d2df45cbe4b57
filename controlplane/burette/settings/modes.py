"""What a chain does to traffic before the link."""

from enum import StrEnum


class Mode(StrEnum):
    PLAIN = "plain"
    CODED = "coded"
    TITRATED = "titrated"

    @property
    def codes(self) -> bool:
        return self is not Mode.PLAIN

    @property
    def titrates(self) -> bool:
        return self is Mode.TITRATED
