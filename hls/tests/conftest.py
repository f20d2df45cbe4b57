"""The codec, as it ships and under sanitizers."""

from dataclasses import replace

import pytest
from hls.bambu import verilog

pytest.register_assert_rewrite("codec_harness")

from codec_harness import EMULATOR, HLS, Codec, build, build_as_shipped  # noqa: E402


@pytest.fixture(scope="session")
def codec() -> Codec:
    """Under ASan and UBSan, and with nothing inlined."""
    flags = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
    if EMULATOR:  # which would map ASan's terabytes of shadow at every start
        flags = "-O0 -fsanitize=undefined -fsanitize-undefined-trap-on-error"
    return Codec(build("sanitized", flags, "codec_driver", "fuzz_replay", "chip_32", "chip_64"))


@pytest.fixture(scope="session")
def fast_codec() -> Codec:
    """Optimized as it ships, and quick enough for long streams."""
    return Codec(build_as_shipped("codec_driver", "kernel_probe"))


@pytest.fixture(scope="session", params=["host", "chip_32", "chip_64", "verilog"])
def any_codec(request, codec) -> Codec:
    """The host's kernels, the chip's with each width of beat, and the Verilog made from those."""
    if request.param == "host":
        return codec
    library = codec.folder / f"lib{request.param}.so"
    if request.param == "verilog":
        library = HLS.parent / "build" / "hls-open" / "libburette_chip.so"
        if EMULATOR or not (library.exists() and verilog.exists()):
            pytest.skip("needs the Verilog of `make hls-open`, and so Bambu")
    return replace(codec, form=str(library))
