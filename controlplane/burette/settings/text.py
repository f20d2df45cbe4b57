"""Reads the text files that users write."""

import io
from pathlib import Path

from burette.errors import BuretteError
from burette.settings._files import read_start
from burette.settings.units import SIZE

_LONGEST_NAME = 4096  # that Linux takes


def read_text(path: Path, limit_bytes: int) -> str:
    name = _on_one_line(path)
    try:
        content = read_start(path, limit_bytes + 1)
        if len(content) > limit_bytes:
            raise BuretteError(f"{name}: the file is over the limit of {SIZE.format(limit_bytes)}.")
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except OSError as error:
        raise BuretteError(f"{name}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BuretteError(f"{name}: the file is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError:  # such as a null character
        raise BuretteError(f"{name} has a character that no file's name can hold.") from None


def _on_one_line(path: Path) -> str:
    name = str(path) if len(str(path)) <= _LONGEST_NAME else f"{str(path)[:100]}..."
    return name if name.isprintable() else repr(name)
