"""Where the chip's kernels do less than the host's."""

from dataclasses import replace

import pytest
from codec_harness import MS
from codec_model import FOUR, Generation, generations, packets_of, sources


@pytest.fixture
def chip(codec):
    return replace(codec, form=str(codec.folder / "libchip_64.so"))


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ({"repair": 7}, "at most 6 repair packets"),
        ({"window": 30}, "no window"),
        ({"interleave": 2}, "does not interleave"),
        ({"defer_ns": 1}, "does not defer"),
    ],
)
def test_a_setting_that_it_lacks_is_refused(chip, setting, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        chip.encode([], **{"size": 30, "repair": 6} | setting)


def test_it_refuses_to_keep_order(chip):
    with pytest.raises(RuntimeError, match="cannot keep their order"):
        chip.decode([], MS)


def test_a_packet_over_2040_bytes_is_dropped_by_both(chip):
    assert chip.encode([bytes(2041), bytes(70_000)], 1, 1).drops == {"oversize": 2}
    generation = Generation([bytes(2041)])
    assert chip.decode([generation.source(0), generation.repair(0)]).drops == {"oversize": 2}


def test_repair_with_a_key_past_its_rows_is_surplus(chip):
    result = chip.decode([*FOUR.sources(lost=(3,)), FOUR.repair(6), FOUR.repair(5)])
    assert (result.packets, result.drops) == (FOUR.packets, {"surplus": 1})


@pytest.mark.parametrize(("later", "drops"), [(3, {}), (4, {"late": 1})])
def test_repair_is_of_use_for_three_more_generations_and_source_always(chip, later, drops):
    first, *rest = generations(packets_of([50] * 3 * (1 + later)), 3)
    result = chip.decode([first.source(0), *sources(rest), first.source(1), first.repair(0)])
    assert result.drops == drops
    assert first.packets[1] in result.packets
    assert (first.packets[2] in result.packets) == (not drops)
