"""Reads the commands of the deployment guide."""

import re
from typing import NamedTuple

from packages.targets import ROOT

_GUIDE = "guides/isp.md"
_SIDES = {
    "# At both ends": ("world", "island"),
    "# At the world end": ("world",),
    "# At the island end": ("island",),
}


class Block(NamedTuple):
    script: str
    sides: tuple[str, ...]  # by its first line; none if it is only an example


def blocks(page: str = _GUIDE) -> list[Block]:
    text = (ROOT / "docs" / page).read_text()
    scripts = re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [Block(script, _SIDES.get(script.splitlines()[0], ())) for script in scripts]


def script_with(words: str, page: str = _GUIDE) -> str:
    (script,) = (block.script for block in blocks(page) if words in block.script)
    return script
