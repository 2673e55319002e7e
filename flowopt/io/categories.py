"""Categories: telling codes from numbers, and slips of spelling from values of their own."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from ..data.batch import plain_name
from ..data.notation import BLANKS, NO_NUMBER
from ..errors import listing
from .cells import Cells

#: The usual ways to write a flag, in lower case.
TRUTHS = dict.fromkeys(("1", "true", "t", "yes", "y", "ja"), 1.0) | dict.fromkeys(
    ("0", "false", "f", "no", "n", "nein"), 0.0
)
#: Codes in which case counts: Aa and AA, CM7 and Cm7, AaBb and AABB.
_CODE = re.compile(r"(?!(no|ja|ok)$)(.{0,2}|\D\D\d|(?:(.)\3++)+)")
#: A spelling with this many rows is no slip, however many rows the others have.
_COMMON = 10
#: Text with this many spaces is a sentence, and stays as it is.
_SENTENCE_GAPS = 3
#: A scale of grades or counts has no more steps than this.
_MOST_STEPS = 30


def are_codes(cells: Cells) -> bool:
    """Whether cells that could be read as numbers would lose something by it."""
    if not any(word[:1].isdigit() for word in cells.words):
        return False
    if any(word[:1] == "0" and word[1:].isdigit() for word in cells.words):
        return all(word.isdigit() or word.lower() in NO_NUMBER for word in cells.words)
    if len(cells.words) > _MOST_STEPS:
        return False
    if are_sections(dict(zip(cells.words, cells.counts, strict=True))):
        return True
    words = [word.lower() for word in cells.words]
    steps = [word for word in words if word == "none" or word not in NO_NUMBER]
    # The grade 2- is not minus two, and "none" beside 1 and 2 is an answer rather than a gap.
    is_scale = all(re.fullmatch(r"\d\d?[-+]?|none", step) for step in steps)
    has_none = "none" in steps and "0" not in steps and 1 < len(steps) <= 10
    return is_scale and (has_none or any(step[-1] in "-+" for step in steps))


def are_sections(counts: Mapping[str, int]) -> bool:
    """Whether a column's few values recur as both 1.1 and 1.10, as versions and sections do."""
    return len(counts) <= _MOST_STEPS and any(
        min(count, counts.get(word[:-1], 0)) > 2 and re.fullmatch(r"\d+\.[1-9]0", word)
        for word, count in counts.items()
        if word.endswith("0")
    )


def read_categories(cells: Cells, notes: list[str], *, rare_only: bool = True) -> np.ndarray:
    """A column as text, in which a rare "yes." or "paris" is read as the usual "Yes" or "Paris"."""
    if len(set(map(_spelling_key, cells.words))) == len(cells.words):
        return cells.text()
    counts: Counter[str] = Counter()
    for word, count in zip(cells.words, cells.counts.tolist(), strict=True):
        counts[word] += count
    usual: dict[str, str] = {}
    slips, kept = {}, []
    for word, count in counts.most_common():
        key = _spelling_key(word)
        if usual.setdefault(key, word) == word or _CODE.fullmatch(key) or key in BLANKS:
            continue
        if word.count(" ") >= _SENTENCE_GAPS:
            continue
        most = counts[usual[key]]
        is_rare = count == 1 < most or count < min(_COMMON, most / 10)
        if is_rare or not rare_only or key in TRUTHS or word.split() == usual[key].split():
            slips[word] = usual[key]
        else:
            kept.append(f"{word!r} and {usual[key]!r}")
    if slips:
        changes = listing((f"{slip!r} as {word!r}" for slip, word in slips.items()), 5)
        notes.append(f"Column {cells.name!r}: read {changes}.")
    if kept:
        notes.append(f"Column {cells.name!r}: kept apart {listing(kept, 5)}.")
    return cells.per_row([np.nan if w.lower() in BLANKS else slips.get(w, w) for w in cells.words])


def match_categories(cells: Cells, known: Sequence[str], notes: list[str]) -> np.ndarray:
    """New text in the spelling of the ``known`` categories. Those that are new are counted."""
    exact = set(known)
    new = [word for word in cells.words if word not in exact and word.lower() not in BLANKS]
    matches = _matches(new, known) if new else {}
    unseen = dict.fromkeys(word for word in new if word not in matches)
    is_unseen = np.array([word in unseen for word in cells.words], bool)
    if unseen and len(unseen) == len(set(new)) and exact.isdisjoint(cells.words):
        are_numbers = all(re.fullmatch(r"[-+]?[\d.,]+", word) for word in unseen)
        if are_numbers and not re.search(r"\d", "".join(known)):
            raise cells.refusal(
                is_unseen,
                f"is a number, but in training the column held {listing(known, 5)}. Use those.",
            )
    if unseen:
        notes.append(
            f"Column {cells.name!r}: {cells.counts[is_unseen].sum()} of {len(cells.codes)} rows "
            f"hold a category that was unseen in training: {listing(map(repr, unseen), 5)}."
        )
    words = [matches.get(word, word) for word in cells.words]
    return cells.per_row([np.nan if w.lower() in BLANKS and w not in exact else w for w in words])


def _matches(new: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """The category that each new word certainly stands for."""
    alike = defaultdict(list)
    for category in known:
        alike[_loose(category)].append(category)
    matches = {word: alike[_loose(word)][0] for word in new if len(alike[_loose(word)]) == 1}
    # 1 is "yes" beside 0, but not beside 2.
    flags = {TRUTHS[key]: words[0] for key, words in alike.items() if key in TRUTHS and words}
    others = [word for word in new if word not in matches and word.lower() not in NO_NUMBER]
    if len(flags) == 2 and all(_loose(word) in TRUTHS for word in others):
        matches |= {word: flags[TRUTHS[_loose(word)]] for word in others}
    return matches


@lru_cache(maxsize=1024)  # the columns of a wide table mostly hold the same few words
def _spelling_key(word: str) -> str:
    return plain_name(word).removesuffix(".")


def _loose(word: str) -> str:
    """A word without what a spreadsheet or a typist changes: 2 for 02 and 2.0, and paris."""
    whole = re.fullmatch(r"0*(\d+)([.,]0*)?", word)
    return whole[1] if whole else _spelling_key(word)
