"""The one place where bytes become text."""

import unicodedata
from pathlib import Path

from .errors import InputError
from .files import explaining


def read_text(path: str | Path, max_bytes: int | None = None) -> str:
    """A file's text, whatever its encoding, with ``\\n`` line ends and composed accents."""
    from charset_normalizer import from_bytes

    with explaining("read", path), Path(path).open("rb") as file:
        content = file.read(-1 if max_bytes is None else max_bytes + 1)
    if max_bytes is not None and len(content) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    match = from_bytes(content, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(f"{path} is not a text file. If it should be, save it as UTF-8.")
    return unicodedata.normalize("NFC", str(match).replace("\r\n", "\n").replace("\r", "\n"))
