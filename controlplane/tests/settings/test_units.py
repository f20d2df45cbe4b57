import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from burette.settings.units import RATE, SHARE, SIZE, TIME, Quantity


@pytest.mark.parametrize(
    ("dimension", "text", "value"),
    [
        (RATE, "16 Mb/s", 16e6),
        (RATE, "16Mbps", 16e6),
        (RATE, " 16\N{NO-BREAK SPACE}mbit / s ", 16e6),
        (RATE, "1,5 Gb/s", 1.5e9),
        (RATE, "5e2 kb/s", 5e5),
        (SIZE, "120 kB", 120_000),
        (SIZE, "120KB", 120_000),
        (SIZE, "2 MiB", 2 * 1024 * 1024),
        (SIZE, "120_000 bytes", 120_000),
        (TIME, "250 MS", 0.25),
        (TIME, "100 \N{MICRO SIGN}s", 1e-4),
        (TIME, "100 \N{GREEK SMALL LETTER MU}s", 1e-4),
        (TIME, "2 min", 120),
        (TIME, "0", 0),
        (SHARE, "1.3%", 0.013),
        (SHARE, "0,125 %", 0.00125),
    ],
)
def test_a_quantity_is_read_as_people_write_it(dimension, text, value):
    assert dimension.parse(text) == value


@pytest.mark.parametrize(
    ("dimension", "text", "cause"),
    [
        (RATE, "16", "no unit"),
        (RATE, "16 MB/s", "bits or bytes"),
        (RATE, "16 ms", "unknown unit"),
        (RATE, "fast", "not a number"),
        (RATE, "1.2.3 Mb/s", "not a number"),
        (SIZE, "120 kb", "bits or bytes"),
        (SIZE, "1,000 kB", "thousands or decimals"),
        (TIME, "nan s", "not a number"),
        (TIME, "5 m", "unknown unit"),
        (SHARE, 0.01, "no unit"),
    ],
)
def test_an_ambiguous_quantity_is_refused_with_its_cause(dimension, text, cause):
    with pytest.raises(ValueError, match=cause):
        dimension.parse(text)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([RATE, SIZE, TIME, SHARE]), st.floats(1e-12, 1e12))
def test_a_written_quantity_reads_back_exactly(dimension, value):
    assert dimension.parse(dimension.format(value)) == value


def test_an_annotation_can_be_hashed_as_python_3_11_needs():
    assert len({Quantity(TIME, "0 s", "1 s"), Quantity(TIME, "0 s", "1 s")}) == 1
