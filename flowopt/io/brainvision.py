"""BrainVision headers as pySPACE writes them: without the first line, which names the format."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_FIRST_LINE = b"Brain Vision Data Exchange Header File Version 1.0\n"
_NAMED_FILE = re.compile(rb"^((?:DataFile|MarkerFile) *= *)(\S[^\r\n]*)", re.M | re.I)


@contextmanager
def with_first_line(path: Path) -> Iterator[Path]:
    """``path``, or a completed copy of a header that begins with a section.

    MNE skips the first line unread, and would lose that section's title.
    """
    is_header = path.suffix.lower() == ".vhdr"
    header = path.read_bytes().removeprefix(BOM_UTF8) if is_header else b""
    if not header.startswith(b"["):
        yield path
        return
    # The copy lies elsewhere, so it names the data and the markers by their whole paths.
    home = os.fsencode(f"{path.absolute().parent}{os.sep}")
    header = _NAMED_FILE.sub(lambda entry: entry[1] + home + entry[2], header)
    with TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(_FIRST_LINE + header)
        yield copy
