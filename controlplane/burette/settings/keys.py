"""The tunnel's shared key: 32 random bytes, written in Base64. No message quotes one."""

import base64
import codecs
import re
import secrets
from pathlib import Path

from burette.errors import BuretteError
from burette.settings._files import read_start

KEY_BYTES = 32
_KEY_TEXT = re.compile(r"[A-Za-z0-9+/]{43}=")
_LONGEST_FILE_BYTES = 4096


def new_key() -> str:
    return base64.b64encode(secrets.token_bytes(KEY_BYTES)).decode()


def read_key(path: Path) -> bytes:
    try:
        content = read_start(path, _LONGEST_FILE_BYTES)
    except OSError as error:
        if re.fullmatch(r"[A-Za-z0-9+/]{40,43}=", str(path)):  # Path drops a doubled slash
            raise BuretteError("--key-file takes the name of a file, not the key.") from None
        raise BuretteError(f"{path}: {error.strerror}.") from None
    # PowerShell's > writes UTF-16.
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if wide else "utf-8-sig", errors="replace").strip()
    if not _KEY_TEXT.fullmatch(text):
        raise BuretteError(f"{path} does not hold a key. Make one with `burette keygen`.")
    return base64.b64decode(text)
