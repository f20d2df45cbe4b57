"""Reads Mahimahi and TheaterQ traces. The number of columns tells them apart."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import chain
from pathlib import Path

from burette.errors import BuretteError
from burette.settings.limits import LEAST_RATE_BPS, LONGEST_DELAY_S, MOST_QUEUE_BYTES, MOST_RATE_BPS
from burette.settings.rows import NumberTable
from burette.settings.timetable import Conditions, Timetable

MAX_TRACE_BYTES = 64_000_000
MAX_STEPS = 2_000_000

_MILLISECOND_NS = 1_000_000
_LONGEST_NS = 30 * 86_400 * 10**9
_CERTAIN = 2**32 - 1
_SIMPLE = ("keep", "latency", "rate", "loss", "limit")
_EXTENDED = ("keep", "latency", "jitter", "rate", "loss", "limit", "dup", "lag", "route", "fifo")
# The extended form has gained its last two columns one at a time, and files of each age are about.
_FORMS = {len(form): form for form in (_SIMPLE, _EXTENDED[:8], _EXTENDED[:9], _EXTENDED)}
_HEADINGS = {"keep": "keep|hold", "latency": "latency|delay", "rate": "rate", "loss": "loss"}

Rows = Iterable[tuple[int, list[int]]]


def read_trace(
    path: Path, nominal: Conditions, packet_bytes: int, limit_unit_bytes: int
) -> Timetable:
    """What the trace does not describe stays `nominal`. Both kinds of trace loop."""
    table = NumberTable(path, MAX_TRACE_BYTES)
    rows = iter(table)
    first = next(rows, None)
    if first is None:
        raise BuretteError(f"{path}: the trace has no rows of numbers.")
    line, values = first
    if len(values) == 1:
        return _mahimahi(table, chain([first], rows), nominal, packet_bytes)
    if columns := _FORMS.get(len(values)):
        return _theaterq(table, chain([first], rows), columns, nominal, limit_unit_bytes)
    raise table.error(
        line,
        f"there are {len(values)} values. A Mahimahi trace has 1 and a TheaterQ trace 5, or 8 "
        "to 10, written without commas or spaces inside a number.",
    )


def _mahimahi(table: NumberTable, rows: Rows, nominal: Conditions, packet_bytes: int) -> Timetable:
    """Each timestamp lends one full-size packet to the millisecond that ends at it."""
    chances: Counter[int] = Counter()
    last_ms = 0
    for line, (time_ms,) in rows:
        if time_ms < last_ms:
            raise table.error(line, f"the time goes back from {last_ms} to {time_ms} ms.")
        chances[time_ms] += 1
        last_ms = time_ms
        _check_length(table, line, len(chances), last_ms * _MILLISECOND_NS)
    if last_ms == 0:
        raise BuretteError(f"{table.path}: the last timestamp is the length, so it cannot be 0.")
    chances[last_ms] += chances.pop(0, 0)  # in a loop, the two are one instant

    @cache
    def lending(packets: int) -> Conditions:
        rate_bps = packets * packet_bytes * 8 * 1000
        if rate_bps > MOST_RATE_BPS:
            raise BuretteError(f"{table.path}: {packets} packets in one ms is over 100 Gb/s.")
        return nominal._replace(rate=rate_bps)

    starts = {0: lending(0)}
    for time_ms, packets in chances.items():
        starts[time_ms - 1] = lending(packets)
        starts[time_ms] = lending(0)
    del starts[last_ms]
    steps = [(start_ms * _MILLISECOND_NS, conditions) for start_ms, conditions in starts.items()]
    return Timetable.compact(steps, last_ms * _MILLISECOND_NS)


def _theaterq(
    table: NumberTable,
    rows: Rows,
    columns: tuple[str, ...],
    nominal: Conditions,
    limit_unit_bytes: int,
) -> Timetable:
    _check_heading(table, columns)
    steps, time_ns = [], 0
    for line, values in rows:
        row = dict(zip(columns, values, strict=True))
        if fault := _theaterq_fault(row, limit_unit_bytes):
            raise table.error(line, fault)
        # TheaterQ's jitter is uniform around the latency; ours is added to the delay.
        spread_ns = row.get("jitter", 0)
        conditions = Conditions(
            rate=None if row["rate"] == -1 else row["rate"],
            delay=(row["latency"] - spread_ns) / 1e9,
            queue=row["limit"] * limit_unit_bytes or nominal.queue,
            loss=row["loss"] / _CERTAIN,
            jitter=2 * spread_ns / 1e9 if "jitter" in row else nominal.jitter,
        )
        steps.append((time_ns, conditions))
        time_ns += row["keep"] * 1000
        _check_length(table, line, len(steps), time_ns)
    return Timetable.compact(steps, time_ns)


def _theaterq_fault(row: dict[str, int], limit_unit_bytes: int) -> str | None:
    if row["keep"] < 100:
        return f"the hold time is {row['keep']} microseconds. The least is 100."
    if not 0 <= row["latency"] <= LONGEST_DELAY_S * 1e9:
        return f"the latency is {row['latency']} ns. Use 0 to 10 s."
    if not 0 <= row.get("jitter", 0) <= min(row["latency"], LONGEST_DELAY_S * 1e9 / 2):
        return f"the jitter is {row['jitter']} ns. Use 0 up to the latency, and at most 5 s."
    if row["rate"] not in (-1, 0) and not LEAST_RATE_BPS <= row["rate"] <= MOST_RATE_BPS:
        return f"the rate is {row['rate']} b/s. Use 1 kb/s to 100 Gb/s, 0, or -1 for no limit."
    if not 0 <= row["loss"] <= _CERTAIN:
        return f"the loss is {row['loss']}. Use 0 to {_CERTAIN}, which is 100%."
    if not 0 <= row["limit"] * limit_unit_bytes <= MOST_QUEUE_BYTES:
        return f'the limit {row["limit"]} is not 0 to 1 GB. Is link.trace_limit = "bytes" meant?'
    if row.get("dup"):
        return "the row duplicates packets, which this link cannot do. Set that column to 0."
    return None


def _check_heading(table: NumberTable, columns: tuple[str, ...]) -> None:
    """Columns go by position, so a heading that names another order must not pass unseen."""
    names = re.split("[,;|\t]", table.heading.lower().strip(",;|\t "))
    names = names if len(names) > 1 else names[0].split()
    if len(names) != len(columns):
        return
    for column, pattern in _HEADINGS.items():
        places = [place for place, name in enumerate(names) if re.search(pattern, name)]
        if places and columns.index(column) not in places:
            order = ", ".join(column for column in columns if column in (*_SIMPLE, "jitter"))
            raise BuretteError(f"{table.path}: the columns must be in the order {order}.")


def _check_length(table: NumberTable, line: int, steps: int, time_ns: int) -> None:
    if steps > MAX_STEPS or time_ns > _LONGEST_NS:
        raise table.error(line, f"the trace passes the limit of {MAX_STEPS:,} steps or 30 days.")
