"""`burette board` on a mock of the gateway's bitstream."""

import json

import pytest
from mock_board import BLOCKS, CSR, DESCRIPTION

from burette.devices.board import Description
from burette.errors import BuretteError
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.testbed.board import board_config

SETTINGS = [
    "generation_size",
    "repair_count",
    "threshold_bytes",
    "timeout_4ns",
    "first_tag",
    "port",
]
NAMES = [*(f"coder_{name}" for name in SETTINGS), "encoder_generations", "decoder_dropped_late"]
OWN = {name: 0x9000 + 4 * place for place, name in enumerate(NAMES)}
GATEWAY = DESCRIPTION | {
    "format": 2,
    "coder_rows": 8,
    "blocks": {"titrator": BLOCKS["titrator"]},
    "csr": CSR | {f"board_{name}": address for name, address in OWN.items()},
}


def test_the_coder_is_set_while_it_is_in_reset_and_its_counters_are_read(mock, burette):
    mock.describe(GATEWAY)
    mock.registers[OWN["decoder_dropped_late"]] = 7
    code = ["--set", "coding.generation=30", "--set", "coding.timeout=10 s"]
    result = burette("board", "geo-16", mock.port, "--mode", "titrated", *code, "--once")
    assert result.returncode == 0, result.stderr
    assert "decoder: dropped_late 7" in result.stdout
    written = {name: mock.registers[OWN[f"coder_{name}"]] for name in SETTINGS}
    del written["first_tag"]  # random
    assert list(written.values()) == [30, 6, 0, 2_500_000_000, 7373]
    before = mock.writes[: mock.writes.index((OWN["coder_port"], 7373))]
    assert [value for at, value in before if at == CSR["board_control"]][-1] == 0

    counters = json.loads(burette("board-status", mock.port, "--json").stdout)["counters"]
    assert counters["down.encoder"] == {"generations": 0}
    assert "down.titrator" in counters


def test_the_island_end_paces_at_the_uplinks_rate():
    scenario, board = load_scenario("geo-16", ["link.up.rate=4Mb/s"]), Description(**GATEWAY)
    configs = [board_config(scenario, Mode.TITRATED, board, island) for island in (False, True)]
    assert [config.titrator.rate_bps for config in configs] == [16e6, 4e6]
    assert board_config(scenario, Mode.CODED, board).titrator is None


@pytest.mark.parametrize(
    ("mode", "setting", "remedy"),
    [
        (Mode.PLAIN, "coding.repair=8", "Use --mode coded or --mode titrated"),
        (Mode.CODED, "coding.repair=9", "Use at most 8"),
        (Mode.CODED, "coding.window=90", "Set coding.window = 0"),
        (Mode.TITRATED, "link.rate=2Gb/s", "Lower link.rate"),
        (Mode.TITRATED, "titrator.target=bmv2", "titrator is the RTL"),
    ],
)
def test_what_a_gateway_lacks_is_refused(mode, setting, remedy):
    with pytest.raises(BuretteError, match=remedy):
        board_config(load_scenario("geo-16", [setting]), mode, Description(**GATEWAY))


def test_a_link_has_no_island_end():
    with pytest.raises(BuretteError, match="Leave out --island"):
        board_config(load_scenario("geo-16"), Mode.PLAIN, Description(**DESCRIPTION), island=True)
