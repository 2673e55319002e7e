"""The one place where bytes become text."""

import unicodedata
from pathlib import Path

from ..errors import InputError
from .files import explaining, record_input

#: Unicode, and Windows' code pages for Cyrillic, Western, Greek, Turkish, Hebrew and Arabic text. A
#: table has too little prose to tell more apart: Western text would be taken for the others.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"),
    *("cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
)


def read_text(path: str | Path, max_bytes: int | None = None) -> str:
    """A file's text, with ``\\n`` line ends and composed accents."""
    import chardet

    record_input(path)
    with explaining("read", path), Path(path).open("rb") as file:
        content = file.read(-1 if max_bytes is None else max_bytes + 1)
    if max_bytes is not None and len(content) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)
    try:
        text = content.decode(found["encoding"] or "")
    except (LookupError, UnicodeError):
        raise InputError(
            f"{path} is not a text file, nor of a kind that flowopt reads. If it is text, save it "
            "as UTF-8."
        ) from None
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
