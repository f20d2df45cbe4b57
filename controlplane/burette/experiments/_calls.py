"""Works out the loss, delay, jitter and score of the call packets that were sent in a period."""

from collections import Counter
from collections.abc import Iterable, Sequence

from burette.experiments._e_model import call_score
from burette.experiments.statistics import percentile
from burette.testbed.traffic import CallNews

_JITTER_GAIN = 1 / 16  # RFC 3550, section 6.4.1
_REMEMBERED_PACKETS = 1024  # of each stream, to tell a duplicate


class _Stream:
    """One way of one call."""

    def __init__(self) -> None:
        self._numbers = [-1] * _REMEMBERED_PACKETS
        self._last_delay_s: float | None = None
        self.jitter_s = 0.0

    def takes(self, number: int, delay_s: float) -> bool:
        """Give it the packets as they arrived. False for a duplicate."""
        if self._numbers[number % _REMEMBERED_PACKETS] == number:
            return False
        self._numbers[number % _REMEMBERED_PACKETS] = number
        if self._last_delay_s is not None:
            self.jitter_s += _JITTER_GAIN * (abs(delay_s - self._last_delay_s) - self.jitter_s)
        self._last_delay_s = delay_s
        return True


class _Way:
    """One way of all calls together."""

    def __init__(self, calls: int) -> None:
        self._streams = [_Stream() for _ in range(calls)]
        self._delays_s: Counter[float] = Counter()  # to four digits, which bounds the memory
        self._jitter_sum_s = 0.0
        self.received = 0

    def add(self, call: int, arrivals: Iterable[tuple[int, float]], period: range) -> None:
        stream = self._streams[call]
        for number, delay_s in arrivals:
            if stream.takes(number, delay_s) and number in period:
                self.received += 1
                self._delays_s[float(f"{delay_s:.4g}")] += 1
                self._jitter_sum_s += stream.jitter_s

    def figures(self, sent: int) -> dict[str, float | None]:
        return {
            "call_loss_ratio": 1 - self.received / sent,
            "call_delay_p50_s": percentile(self._delays_s, 50),
            "call_delay_p95_s": percentile(self._delays_s, 95),
            "call_delay_p99_s": percentile(self._delays_s, 99),
            "call_jitter_s": self._jitter_sum_s / self.received if self.received else None,
            "call_mos": call_score(self._delays_s, sent),
        }


class CallMeter:
    """Give it all news of the calls, from their start until the period's last packet is in."""

    def __init__(self, calls: int) -> None:
        self._periods = [range(0)] * calls  # of each call's packet numbers
        self._down, self._up = _Way(calls), _Way(calls)

    def before_period(self, news: Sequence[CallNews]) -> None:
        self._periods = [range(call.sent, call.sent) for call in news]
        self.after_period(news)

    def within_period(self, news: Sequence[CallNews]) -> None:
        pairs = zip(self._periods, news, strict=True)
        self._periods = [range(period.start, call.sent) for period, call in pairs]
        self.after_period(news)

    def after_period(self, news: Sequence[CallNews]) -> None:
        for number, (period, call) in enumerate(zip(self._periods, news, strict=True)):
            self._down.add(number, call.down, period)
            self._up.add(number, call.up, period)

    @property
    def misses_packets(self) -> bool:
        return min(self._down.received, self._up.received) < self._sent

    @property
    def _sent(self) -> int:
        return sum(map(len, self._periods))

    def figures(self) -> dict[str, float | None]:
        """By their names in a Run."""
        if not self._sent:
            return {}
        up = {f"up_{name}": value for name, value in self._up.figures(self._sent).items()}
        return self._down.figures(self._sent) | up
