"""The codec, built twice under build/codec/."""

import pytest

pytest.register_assert_rewrite("codec_harness")

from codec_harness import Codec, build  # noqa: E402


@pytest.fixture(scope="session")
def codec() -> Codec:
    """Under ASan and UBSan, and with nothing inlined."""
    flags = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
    return Codec(build("sanitized", flags, "codec_driver", "fuzz_replay"))


@pytest.fixture(scope="session")
def fast_codec() -> Codec:
    """Optimized as it ships, and quick enough for long streams."""
    return Codec(build("optimized", "-O3", "codec_driver", "kernel_probe"))
