"""A table of packet counts, with a slot for each recent generation."""

from .headers import Header

_GENERATIONS = 2**24
_HIGHEST_COUNT = 511


class Counts:
    def __init__(self, slots: int):
        self._slots = slots
        self._owners: dict[int, tuple[int, int, int]] = {}

    def of(self, header: Header) -> int:
        run, generation, count = self._owners.get(header.generation % self._slots, (0, 0, 0))
        return count if (run, generation) == (header.run, header.generation) else 0

    def add(self, header: Header):
        slot = header.generation % self._slots
        if header.kind == "repair" and slot in self._owners:
            run, generation, _ = self._owners[slot]
            lead = (generation - header.generation) % _GENERATIONS
            if run == header.run and 0 < lead <= _GENERATIONS // 2:
                return
        count = min(self.of(header) + 1, _HIGHEST_COUNT)
        self._owners[slot] = (header.run, header.generation, count)
