"""From paths, patterns and folders to the files of an input."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from glob import glob
from pathlib import Path

from ..data.levels import natural_order
from ..errors import InputError, suggestion
from .bids import SIDECARS

MNE_SUFFIXES = (".edf", ".bdf", ".gdf", ".vhdr", ".set", ".fif", ".fif.gz", ".xdf", ".cnt")
#: These folders of a BIDS study hold other versions of its recordings, or no recordings.
_OTHER_FOLDERS = ("derivatives", "sourcedata", "code", "stimuli", "phenotype")
#: MNE reads the later parts of a long recording with the first.
_LATER_PART = re.compile(r".*_split-0*([2-9]|[1-9][0-9]+)_.*\.fif")
#: A recording's header brings these with it.
_COMPANIONS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}


def locate(source: str | Path, folders: Sequence[Path | None]) -> list[Path]:
    """What a path or a pattern names, in the first of these folders where there is any."""
    path = Path(source).expanduser()
    roots = [folder for folder in folders if folder is not None]
    for root in roots:
        if matches := _matches(path, root):
            return matches
    places = list(dict.fromkeys(root / path for root in roots))
    beside = [other.name for place in places for other in place.parent.glob("*")]
    hint = suggestion(path.name, beside)
    hint = f" {hint}" if hint.startswith("Did") else ""
    raise InputError(f"There is no input {' or '.join(map(str, places))}.{hint}")


def _matches(path: Path, root: Path) -> list[Path]:
    if (root / path).exists():
        return [root / path]
    # Path.glob would take no absolute pattern, and would match hidden files.
    matches = glob(str(path), root_dir=root, recursive=True)  # noqa: PTH207
    return _in_order(root / match for match in matches)


def without_companions(files: Sequence[Path]) -> list[Path]:
    """The files without those that only go with a recording, which a pattern may match too."""
    given = set(files)

    def is_companion(path: Path) -> bool:
        if path.suffix in _COMPANIONS:
            return path.with_suffix(_COMPANIONS[path.suffix]) in given
        is_sidecar = path.suffix == ".json" or SIDECARS.fullmatch(path.name)
        return bool(is_sidecar or _LATER_PART.fullmatch(path.name))

    return [path for path in files if not is_companion(path)] or list(files)


def recordings_in(folder: Path) -> list[Path]:
    """A folder's recordings: those that MNE reads, or else its tables, or else its archives.

    The folders inside are searched too, if it has no recordings itself or they are of subjects.
    """
    own = _recordings(path for path in folder.iterdir() if not path.is_dir())
    if own and not any(path.is_dir() for path in folder.glob("sub-*")):
        return own
    return _recordings(_tree(folder))


def _tree(top: Path) -> Iterator[Path]:
    seen = set()
    for folder, inner, files in os.walk(top, followlinks=True):
        if (place := Path(folder).resolve()) in seen:  # a link may lead back
            inner.clear()
            continue
        seen.add(place)
        inner[:] = sorted(name for name in inner if name[0] != "." and name not in _OTHER_FOLDERS)
        yield from (Path(folder, name) for name in files)


def _recordings(paths: Iterable[Path]) -> list[Path]:
    files = [path for path in paths if path.name[0] != "." and not SIDECARS.fullmatch(path.name)]
    for endings in (MNE_SUFFIXES, (".csv", ".tsv"), (".npz",)):
        if found := [path for path in files if path.name.lower().endswith(endings)]:
            return without_companions(_in_order(found))
    return []


def _in_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: (natural_order(path.as_posix()), path))


def as_files(paths: str | Path | Sequence[str | Path]) -> list[Path]:
    """The files that these paths, patterns and folders of recordings name."""
    sources = [paths] if isinstance(paths, str | Path) else paths
    found = [
        path for source in sources for path in _matches(Path(source), Path()) or [Path(source)]
    ]
    files = [file for path in found for file in (recordings_in(path) if path.is_dir() else [path])]
    return without_companions(files)


def file_names(files: Sequence[Path]) -> list[str]:
    """Each file's path from the folder that holds them all."""
    if not files or len({file.resolve() for file in files}) < len(files):
        raise InputError("Give at least one recording, and each of them once.")
    places = whole_paths(files)
    folder = os.path.commonpath([Path(place).parent for place in places])
    return [Path(place).relative_to(folder).as_posix() for place in places]


def whole_paths(files: Sequence[Path]) -> list[str]:
    """Links are not followed, since those of a DataLad study lead to names that say nothing."""
    return [os.path.normpath(file.absolute()) for file in files]
