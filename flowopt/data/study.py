"""Finding subjects, sessions and recordings in the names of files, and among columns."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .batch import B, plain_name
from .individuals import id_kind, name_words
from .labels import compact, encode
from .levels import LEVELS

if TYPE_CHECKING:
    import pandas as pd

#: Why a column that holds a level, or that a splitter names, is no feature.
SPLIT_REASON = "it says which rows belong together"
#: The words for each level. The shortest is the one that BIDS uses.
_WORDS = {
    "subject": "sub|subj|sbj|subject|participant|patient|person",
    "session": "ses|sess|session",
    "recording": "recording|run",
}
_COLUMNS = {
    level: re.compile(rf"({words})( ?(id|no|nr|num|number|idx|index|name|code))?")
    for level, words in _WORDS.items()
}
#: In a file's name: BIDS's ``sub-ann``, the looser ``Subject_3``, and PhysioNet's ``S001R06``.
_IN_NAMES = {
    "subject": rf"sub-[a-z0-9]+|(?:{_WORDS['subject']})[-_ ]?[0-9]+|s[0-9]{{3}}(?=r[0-9]{{2}})",
    "session": rf"ses-[a-z0-9]+|(?:{_WORDS['session']})[-_ ]?[0-9]+",
    **{entity: rf"{entity}-[a-z0-9]+" for entity in ("task", "acq", "run")},
}


def with_named_levels(data: B, names: np.ndarray, paths: Any = None) -> B:
    """The batch with the subjects and sessions that its samples' names show, where it has none.

    ``names`` has a name for each sample, such as that of its file. If ``paths`` has a whole path
    for each sample, those are searched instead. BIDS's ``task``, ``acq`` and ``run`` become
    columns.
    """
    texts, codes = encode(np.asarray(names if paths is None else paths), "groups")
    found = {}
    for key, pattern in _IN_NAMES.items():
        if any(values := [_last_match(pattern, str(text)) for text in texts]):
            found[key] = np.array(values)[codes]
    if "subject" in found:  # a file that names no subject is taken for one of its own
        found["subject"] = np.where(found["subject"] == "", names.astype(str), found["subject"])
    known = {level for level, annotation in LEVELS.items() if getattr(data, annotation) is not None}
    known.update(data.extras)
    return with_columns(data, {key: values for key, values in found.items() if key not in known})


def _last_match(pattern: str, path: str) -> str:
    """The last counts, since the folders above a study may be called anything."""
    matches = re.findall(rf"(?<![a-z])(?:{pattern})", path, re.IGNORECASE)
    if not matches:
        return ""
    # Sub-01 and sub-01 are one person. PhysioNet's S001 keeps its capital.
    return matches[-1].upper() if matches[-1][1].isdigit() else matches[-1].lower()


def with_columns(data: B, columns: Mapping[str, np.ndarray]) -> B:
    """The batch with these values for each sample, which are keyed by a level or a column."""
    levels = {LEVELS[key]: values for key, values in columns.items() if key in LEVELS}
    others = {key: compact(values) for key, values in columns.items() if key not in LEVELS}
    data = data.annotate(**levels)
    return data.replace(extras={**data.extras, **others}) if others else data


def level_of(name: object) -> str | None:
    """The level that a column's name stands for: ``session`` for ``SessionID``."""
    words = name_words(name)
    return next((level for level, pattern in _COLUMNS.items() if pattern.fullmatch(words)), None)


def study_columns(frame: pd.DataFrame, asked: Collection[str] = ()) -> dict[str, Any]:
    """The column of a table that holds each level, and each other name in ``asked``.

    ``asked`` has the names that the splitters go by. A column is taken unasked only if its values
    look the part too, since a subject may be maths, a session the evening, and a run a score.
    """
    wanted = {plain_name(name) for name in asked}
    columns = frame.columns.drop_duplicates(keep=False)
    found = {str(name): name for name in columns if plain_name(name) in wanted - LEVELS.keys()}
    by_level: dict[str | None, Any] = {}
    for name in columns:
        if (level := level_of(name)) not in by_level or plain_name(name) == level:
            by_level[level] = name
    for level in LEVELS:
        if (name := by_level.get(level)) is not None and (
            not wanted.isdisjoint((level, plain_name(name)))
            or _looks_like(level, frame, name, found.keys())
        ):
            found[level] = name
    return found


def _looks_like(level: str, frame: pd.DataFrame, name: Any, found: Collection[str]) -> bool:
    cells = frame[name]
    if cells.hasnans or cells.is_unique:
        return False
    if level == "subject":
        return id_kind(frame, name) == "individual"
    if cells.dtype.kind == "f" and (cells != cells.round()).any():
        return False
    if name_words(name).startswith("run") and "session" not in found:
        return False
    are_codes = all(re.search("[0-9]", str(value)) for value in cells.unique())
    return (are_codes or "subject" in found) and 2 * cells.nunique() <= len(cells)


def as_names(cells: pd.Series) -> np.ndarray:
    """A column as an array that can be sorted: its numbers, or else text that is empty in a gap."""
    values = cells.to_numpy()
    if values.dtype.kind in "biuf" and not cells.hasnans:
        return values
    codes, distinct = cells.factorize()
    return np.array([*(str(each).removesuffix(".0") for each in distinct), ""])[codes]
