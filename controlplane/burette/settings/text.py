"""Reads the text files that users write."""

import io
from pathlib import Path

from burette.errors import BuretteError
from burette.settings._files import read_start
from burette.settings.units import SIZE


def read_text(path: Path, limit_bytes: int) -> str:
    try:
        content = read_start(path, limit_bytes + 1)
        if len(content) > limit_bytes:
            raise BuretteError(f"{path}: the file is over the limit of {SIZE.format(limit_bytes)}.")
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except OSError as error:
        raise BuretteError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BuretteError(f"{path}: the file is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError:  # such as a null character
        raise BuretteError(f"{str(path)!r} has a character that no file's name can hold.") from None
