"""The [link] table of a scenario."""

from typing import Annotated, Any

from pydantic import model_validator

from burette.settings.section import Section
from burette.settings.units import RATE, SHARE, SIZE, TIME, Quantity

MTU_BYTES = 1500

Rate = Annotated[float, Quantity(RATE, "1 kb/s", "100 Gb/s")]
Delay = Annotated[float, Quantity(TIME, "0 s", "10 s")]
Buffer = Annotated[int, Quantity(SIZE, "1500 B", "1 GB")]
Probability = Annotated[float, Quantity(SHARE, "0%", "100%")]


class Direction(Section):
    rate: Rate
    delay: Delay
    queue: Buffer
    loss: Probability = 0.0
    overhead: Annotated[int, Quantity(SIZE, "0 B", "1 kB")] = 0

    @property
    def full_queue_delay(self) -> float:
        return self.queue * 8 / self.rate

    @property
    def full_packet_bytes(self) -> int:
        return MTU_BYTES + self.overhead

    @property
    def lossy(self) -> bool:
        return self.loss > 0


class Link(Direction):
    """The downlink, from world to island. `up` inherits whatever it does not set."""

    up: Direction

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, table: Any) -> Any:
        if not isinstance(table, dict) or not isinstance(table.get("up", {}), dict):
            return table
        shared = {key: value for key, value in table.items() if key in Direction.model_fields}
        return table | {"up": shared | table.get("up", {})}
