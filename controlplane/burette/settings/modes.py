"""What a chain does to traffic before the link."""

from enum import StrEnum


class Mode(StrEnum):
    PLAIN = "plain"
    CODED = "coded"
    TITRATED = "titrated"
    ADAPTIVE = "adaptive"
    PEP = "pep"
    PEP_TITRATED = "pep+titrated"

    @property
    def codes(self) -> bool:
        return self not in (Mode.PLAIN, Mode.PEP)

    @property
    def titrates(self) -> bool:
        return self in (Mode.TITRATED, Mode.PEP_TITRATED)

    @property
    def splits(self) -> bool:
        """Whether proxies split each TCP connection at both ends of the satellite leg."""
        return self in (Mode.PEP, Mode.PEP_TITRATED)
