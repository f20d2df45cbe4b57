"""The field, the coefficients and the vector forms, against the RFCs and the galois library."""

import json
import random
import re
import subprocess
from itertools import islice

import pytest
from codec_harness import MACHINE
from codec_model import FIELD, Generation, coefficients, multiples, packets_of, tinymt32

RFC_8682_SEED_1 = [2545341989, 981918433, 3715302833, 2387538352, 3591001365]
RFC_8681_KEY_1 = [37, 225, 177, 176, 21, 246, 54, 139, 168, 237]


@pytest.fixture(scope="module")
def probe(fast_codec):
    return json.loads(subprocess.check_output(fast_codec.command("kernel_probe")))


def test_tinymt32_gives_the_rfc_vector(probe):
    assert probe["tinymt_seed_1"] == RFC_8682_SEED_1
    assert list(islice(tinymt32(1), 5)) == RFC_8682_SEED_1


def test_repair_of_unit_vectors_shows_the_rfc_coefficients(codec):
    units = [bytes(i) + b"\x01" for i in range(10)]
    assert list(codec.encode(units, 10, 2).packets[-1][12:]) == RFC_8681_KEY_1
    assert coefficients(1, 10) == RFC_8681_KEY_1


def test_no_key_needs_more_draws_than_the_static_bound(probe):
    assert probe["keys_that_run_out_of_draws"] == []


def test_inverses_agree_with_galois(probe):
    assert probe["inverses"][1:] == (FIELD.elements[1:] ** -1).tolist()


def test_gfni_matrices_multiply_by_the_instructions_definition(probe):
    def affine(matrix: int, byte: int) -> int:
        # GF2P8AFFINEQB: bit i is the parity of the input masked by the matrix's byte 7 - i.
        rows = matrix.to_bytes(8, "little")
        return sum((rows[7 - i] & byte).bit_count() % 2 << i for i in range(8))

    assert affine(0x0102040810204080, 0x35) == 0x35  # the instruction's well-known identity
    for coefficient, matrix in enumerate(probe["affine_matrices"]):
        assert [affine(matrix, byte) for byte in range(256)] == multiples(coefficient).tolist()


def test_encoder_builds_repair_later_from_generation_and_key(probe):
    generation = Generation([bytes([9900 % 256]), bytes([9901 % 256])], 4950, 9900)
    header, head, body = probe["repair_4950"]
    assert header.to_bytes(8) + head.to_bytes(4) + bytes([body]) == generation.repair(777)
    assert probe["repair_10"] == []  # no longer kept


@pytest.mark.parametrize("build", ["codec", "fast_codec"])
def test_every_form_gives_the_models_bytes_for_any_number_of_rows(build, request):
    lengths = [1, 31, 32, 33, 63, 64, 65, 127, 128, 129, 300, 200, 2]
    generation = Generation(packets_of(lengths))
    forms = request.getfixturevalue(build).forms()
    assert forms[0].form == "portable"
    for rows in range(1, 13):
        wire = generation.sources() + generation.repairs(rows)
        for form in forms:
            assert form.encode(generation.packets, 13, rows).packets == wire, form.form
            survivors = wire[rows:] + generation.repairs(rows + 2)
            assert form.decode(survivors, max_wait_ns=1).packets == generation.packets, form.form


def test_every_form_codes_the_largest_generation_as_the_model_does(fast_codec):
    lengths = random.Random(1).choices(range(1, 1501), k=254)
    generation = Generation(packets_of([*lengths, 9216]))
    repairs = generation.repairs(255)
    for form in fast_codec.forms():
        assert form.encode(generation.packets, 255, 255).packets[255:] == repairs, form.form
        only_repair = [*repairs, generation.repair(255), generation.repair(65535)]
        assert form.decode(only_repair).packets == generation.packets, form.form


@pytest.mark.skipif(MACHINE != "aarch64", reason="NEON is arm64's")
def test_every_arm64_processor_has_the_neon_form(fast_codec):
    assert [each.form for each in fast_codec.forms()] == ["portable", "neon"]


def test_a_form_of_another_processor_is_refused(codec):
    foreign = "neon" if MACHINE == "x86_64" else "avx2"
    with pytest.raises(RuntimeError, match=f"cannot run the codec's {foreign} form"):
        type(codec)(codec.folder, foreign).decode([])


@pytest.mark.skipif(MACHINE != "x86_64", reason="only x86 has forms past its baseline")
@pytest.mark.parametrize("form", ["avx2", "gfni"])
def test_no_function_with_wide_instructions_can_reach_another_unit(codec, form):
    (unit,) = codec.folder.rglob(f"form_{form}.cpp.o")
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", unit], text=True)
    bodies = dict(re.findall(r"^\w+ <(.+)>:\n((?:.+\n)+)", listing, re.MULTILINE))
    wide = {name for name, body in bodies.items() if re.search(r":\tv\w+ ", body)}
    shared = subprocess.check_output(["nm", "-gj", "--defined-only", unit], text=True).split()
    assert wide
    assert shared
    assert wide.isdisjoint(shared)
