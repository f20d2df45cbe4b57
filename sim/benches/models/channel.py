"""The link's random draws: Gilbert-Elliott loss, outages and jitter."""

from collections.abc import Iterator, Sequence


def xorshift(state: int) -> Iterator[int]:
    while True:
        yield state
        state ^= state << 13 & (1 << 64) - 1
        state ^= state >> 7
        state ^= state << 17 & (1 << 64) - 1


def chance(probability: float) -> int:
    return round(probability * 2**31)


class Channel:
    def __init__(self, seeds: Sequence[int]):
        """The seeds are those for loss, state and jitter."""
        self._draws = zip(*map(xorshift, seeds), strict=True)
        self._bad = False

    def cross(self, config) -> tuple[bool, int]:
        """Whether the next frame is lost, and its jitter."""
        loss, state, jitter = next(self._draws)
        lost = config.outage or loss >> 33 < chance(config.bad_loss if self._bad else config.loss)
        self._bad ^= state >> 33 < chance(config.bad_to_good if self._bad else config.good_to_bad)
        return lost, 0 if lost else (jitter >> 40) * config.jitter_ns >> 24
