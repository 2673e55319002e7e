"""The one place where bytes become text."""

import unicodedata
from pathlib import Path
from typing import Any

from .errors import InputError
from .files import explaining

_UNICODE = ("utf_8", "utf_16", "utf_32")
#: What editors and spreadsheets save. Of readings that are equally plausible, the first is taken.
_ENCODINGS = (*_UNICODE, "cp1252", "cp1251", "cp932", "gb18030", "cp949", "cp1250", "utf_16_le")


def read_text(path: str | Path, max_bytes: int | None = None) -> str:
    """A file's text, whatever its encoding, with ``\\n`` line ends and composed accents."""
    from charset_normalizer import from_bytes

    with explaining("read", path), Path(path).open("rb") as file:
        content = file.read(-1 if max_bytes is None else max_bytes + 1)
    if max_bytes is not None and len(content) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    matches = from_bytes(content, cp_isolation=list(_ENCODINGS), threshold=2)
    match = min(matches, key=_rank, default=None)
    if match is None:
        raise InputError(f"{path} is not a text file. If it should be, save it as UTF-8.")
    return unicodedata.normalize("NFC", str(match).replace("\r\n", "\n").replace("\r", "\n"))


def _rank(match: Any) -> tuple[bool, float, int]:
    """A table has too little prose for ``best()``, which takes even UTF-8 for Korean."""
    position = min(map(_ENCODINGS.index, match.could_be_from_charset))
    return position >= len(_UNICODE), round(match.chaos, 1), position
