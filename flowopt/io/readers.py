"""Calling the libraries that read signal files, with errors that name the file."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from .._utils.files import record_input
from ..data import edf
from ..errors import InputError, describe
from .brainvision import with_first_line

#: What MNE only warns of, though markers or samples are lost.
_DAMAGE = re.compile(
    r"MarkerFile .* no annotations|Number of records from the header|Invalid tag with only"
    r"|samples set to zero"
)
#: Markers outside the data show that it was cut short, unless the file states its own length.
_LATE_MARKERS = re.compile(r"Omitted \d+ annotation")
_STATE_THEIR_LENGTH = (*edf.SUFFIXES, ".gdf", ".set")
#: The files that may belong to one with this suffix, though MNE does not list them.
_COMPANIONS = {".vhdr": "*.vmrk", ".set": "{stem}.fdt", ".fif": "{stem}-*.fif"}


def library(name: str, path: Path) -> Any:
    """A module of the extra ``eeg``, which is needed to read ``path``."""
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"Reading {path.name} needs the package {name}. In the flowopt checkout, run: "
            'pip install ".[eeg]"'
        ) from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # parsers fail in many ways, assertions among them
        raise InputError(f"{path}: cannot read it. {describe(error)}") from error


def read_with_mne(path: Path, reader: str, **options: Any) -> Any:
    """What one of MNE's functions, such as ``io.read_raw``, gives. A damaged file is an error."""
    read = attrgetter(reader)(library("mne", path))
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        reading(path),
        with_first_line(path) as readable,
    ):
        content = read(readable, verbose="warning", **options)
    for text in (str(warning.message) for warning in caught):
        is_late = _LATE_MARKERS.search(text) and path.suffix.lower() not in _STATE_THEIR_LENGTH
        if (is_late or _DAMAGE.search(text)) and not edf.is_unfinished(path):
            raise InputError(f"{path} is incomplete. MNE says: {text}")
    record_input(path, *filter(None, getattr(content, "filenames", ())))
    if pattern := _COMPANIONS.get(path.suffix.lower()):
        record_input(*path.parent.glob(pattern.format(stem=escape(path.stem))))
    return content
