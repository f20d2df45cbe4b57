"""The codec, built twice under build/codec/."""

import pytest

pytest.register_assert_rewrite("codec_harness")

from codec_harness import EMULATOR, Codec, build  # noqa: E402


@pytest.fixture(scope="session")
def codec() -> Codec:
    """Under ASan and UBSan, and with nothing inlined."""
    flags = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
    if EMULATOR:  # which would map ASan's terabytes of shadow at every start
        flags = "-O0 -fsanitize=undefined -fsanitize-undefined-trap-on-error"
    return Codec(build("sanitized", flags, "codec_driver", "fuzz_replay"))


@pytest.fixture(scope="session")
def fast_codec() -> Codec:
    """Optimized as it ships, and quick enough for long streams."""
    return Codec(build("optimized", "-O3", "codec_driver", "kernel_probe"))
