"""Finding the column that says which person, animal or device a row is from.

Rows of one individual resemble each other, so they must stay on one side of every split.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..errors import InputError, listing
from .schema import is_prose

if TYPE_CHECKING:
    import pandas as pd

#: What a column identifies. ``None`` stands for a column that is no id, and so is a feature.
IdKind = Literal["individual", "row", "unknown"] | None


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


#: Nobody keeps a flag under these names, so 0 and 1 are two subjects.
_SUBJECTS = "subject subj sbj"
#: Words under these names are the names of people.
_PEOPLE = "subj sbj participant patient person proband volunteer respondent speaker individual"
#: These name an individual even with no "id" beside them.
_INDIVIDUALS = f"""{_SUBJECTS} {_PEOPLE} user customer client student pupil employee donor athlete
    player author writer animal mouse rat monkey chick cow device machine teilnehmer vp sujet"""
#: Alone, these are as likely a count or a measurement: the size of an engine, or of a family.
_WITH_ID = """sub pat pt part ppt cust emp member worker driver rider child kid infant baby mother
    twin family household hh account visitor buyer borrower candidate learner teacher doctor
    physician rater annotator listener signer resident inmate dog cat bird fish pig sheep goat horse
    calf hen fly bee worm macaque hamster ferret rabbit zebrafish larva tree plant
    watch wearable specimen sensor unit engine motor vehicle car truck turbine pump
    battery bearing meter robot phone equipment asset serial patienten probanden personen kunden
    host seller owner reviewer artist actor agent guest nurse surgeon cardholder policyholder voter
    applicant subscriber shopper consumer passenger runner jockey batter pitcher indiv anon
    paciente gerbil lizard whale dolphin turtle frog bat deer chimp primate piglet lamb chicken
    disk camera scanner aircraft"""
#: Each of these names an id of an individual, in some field.
_KNOWN_IDS = "usubjid mrn ssn seqn imei msisdn vin eartag"
#: An id of one of these is the code of a category.
_CATEGORIES = """type category cat class status kind source disposition level grade group gender sex
    race ethnicity region country state city zone zip department dept method mode reason colou?r
    season month weekday weather brand genre channel currency language condition event stimulus stim
    treatment diagnosis species breed plan tier segment education occupation job industry payment
    role priority rate ratecode location pulocation dolocation neighbou?rhood district county
    province area label activity task phase stage size material fuel make format platform os browser
    shift day hour year topic severity outcome drug arm sector nationality marital married position
    score"""
#: These name goods, places, kinds and amounts. Unlike with the above, an id of one is in doubt.
_DESCRIPTIONS = """product article item sku model variety variant flavou?r manufacturer profession
    title post postal plz town village street borough municipality nation territory airport icd
    stock description error fault defect procedure tariff mcc naics sic isco age week hr minute
    income salary price amount count quantity dose weight height length duration"""
_ID = "id uid uuid guid identifier ident"
_NUMBER = (
    "no nr nbr num number nummer idx ix index code key name hash tag serial # ref pseudonym mac"
)
#: These may follow the name of an id, as in ``user_id_hashed``.
_VERSIONS = r"hashed anon anonymi[sz]ed masked encoded enc new old orig original raw str \d [xy]"

# The patterns match the words of a name, in lower case and joined by spaces.
_NOUN = _any_of(f"{_INDIVIDUALS} {_WITH_ID}")
_BARE_NOUNS = frozenset(f"{_INDIVIDUALS} {_WITH_ID} name".split())
_INDIVIDUAL_ID = re.compile(
    rf"(.* )?{_NOUN}( unique| study| local)? ?{_any_of(f'{_ID} {_NUMBER}')}"
    rf"( {_any_of(f'{_NUMBER} {_VERSIONS}')})?|participant label|mac address"
    rf"|{_any_of(_ID)} ?(of )?{_NOUN}|(.* )?{_any_of(_KNOWN_IDS)}"
    rf"|{_any_of('id pid uid sid rid eid serial')}|id {_any_of(_NUMBER)}|ear tag"
)
_CATEGORY_ID = re.compile(rf"(.* )?{_any_of(_CATEGORIES)} ?id|id {_any_of(_CATEGORIES)}")
_DESCRIPTION = re.compile(
    rf"(.* )?(?!(group|class|event|source|label)s?\b){_any_of(f'{_CATEGORIES} {_DESCRIPTIONS}')}s?"
    rf"( ?{_any_of(f'{_ID} {_NUMBER} abb abbr fips?')})?( ?\d+)?"
)
_ROW_ID = re.compile(r"index|idx|unnamed \d+|level 0|row ?(id|no|nr|number)?")
_OTHER_ID = re.compile(
    rf"(.* )?{_any_of(_ID)}|id .*|(sample|record) ?(id|no|nr|number)?"
    rf"|{_any_of('case order passenger transaction item product session visit')}id"
)
#: An id only if its values all differ.
_COUNTER = re.compile(r"(.* )?(no|nr)|number|key|case|obs")
_QUESTION = re.compile(r"(has|is|n|num|number of|same|new) .*")
#: Values that show a column to sort individuals into kinds, rather than to name them.
_KINDS = re.compile(
    _any_of(
        """yes no true false ja nein new returning existing old regular loyal male female control
        healthy (in|out)?patient adult child private business mobile desktop
        tablet laptop phone ios android gold silver premium retail corporate cat dog"""
    )
)
_FLAGS = ({"0", "1"}, {"-1", "1"}, {"y", "n"}, {"m", "f"})
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.[^\W\d]{2,}")
#: More distinct words than this under a name such as ``user`` are names.
_MOST_KINDS = 20
#: An id with more distinct values than this share of the rows hardly ever repeats.
_NEARLY_ALL = 0.8


@lru_cache(maxsize=2**16)
def name_words(name: object) -> str:
    """The words of a column's name in lower case: ``patient id`` for ``PatientID``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).casefold()


def is_description(name: object) -> bool:
    """Whether a column's name says that it holds categories or amounts, as ``postcode`` does.

    A ``group`` or a ``class`` does not, since it is as often a litter or the pupils of a teacher.
    """
    return bool(_DESCRIPTION.fullmatch(name_words(name)))


def individual_column(
    frame: pd.DataFrame, advice: str, *, stop_in_doubt: bool = True
) -> str | None:
    """The column of repeating ids that gives the groups, if there is one.

    Where that cannot be told, an ``InputError`` ends with ``advice``, in which ``{name}`` stands
    for the column. With ``stop_in_doubt=False`` the answer is then ``None``.
    """
    repeating: dict[IdKind, list[str]] = {"individual": [], "unknown": []}
    for name in frame.columns.drop_duplicates(keep=False):
        kind = id_kind(frame, name)
        if kind in repeating and 1 < frame[name].nunique() < frame[name].count():
            repeating[kind].append(name)
    # Beside an id, a name is the worse of the two: namesakes share it, and it may have gaps.
    ids = [name for name in repeating["individual"] if not name_words(name).endswith("name")]
    addresses = _repeating_addresses(frame)
    persons = [n for n in addresses if frame[n].nunique() > _MOST_KINDS and not frame[n].hasnans]
    repeating["unknown"] += [name for name in addresses if name not in repeating["unknown"]]
    if candidates := ids or persons or repeating["individual"]:
        for name in candidates:  # a family holds its members, so it keeps their rows together too
            if all(frame.groupby(o, observed=True)[name].nunique().max() <= 1 for o in candidates):
                return name
        problem = f"the ids in {listing(candidates)} repeat, and only one can give the groups."
    elif candidates := repeating["unknown"]:
        if len(candidates) == 1 and frame[candidates[0]].nunique() > _NEARLY_ALL * len(frame):
            return candidates[0]  # such values are no categories, and grouping them costs nothing
        problem = (
            f"the values of column {candidates[0]!r} repeat. It may identify individuals, whose "
            "rows must stay in one fold, or it may hold categories."
        )
    if candidates and stop_in_doubt:
        raise InputError(f"{problem} {advice.replace('{name}', str(candidates[0]))}")
    return None


def _repeating_addresses(frame: pd.DataFrame) -> list[str]:
    """The columns of e-mail addresses, under any name, in which some address recurs."""
    texts = frame.loc[:, ~frame.columns.duplicated(keep=False)].select_dtypes(exclude="number")
    names = []
    for name, top in zip(texts.columns, texts.head(10).to_numpy(object).T.tolist(), strict=True):
        if "@" not in str(top):
            continue
        cells = texts[name].dropna().astype(str).str.strip()
        # With gaps they cannot be groups, and a few repeats are no reason to stop.
        most = _NEARLY_ALL * len(cells) if len(cells) < len(frame) else len(cells) - 1
        if 1 < cells.nunique() <= most and cells.map(_ADDRESS.fullmatch).notna().mean() > 0.9:
            names.append(name)
    return names


def id_kind(frame: pd.DataFrame, name: str) -> IdKind:
    """What a column identifies, by its name and its values."""
    words = name_words(name)
    if not _may_name_ids(words):
        return None
    cells = frame[name].dropna()
    values = {str(value).strip().casefold().removesuffix(".0") for value in cells.unique()}
    is_measured = cells.dtype.kind == "f" and (cells != cells.round()).any()
    if is_measured or not values or values <= {"yes", "no", "true", "false"}:
        return None
    if words in _BARE_NOUNS:
        return _kind_under_noun(words, cells, values)
    if _INDIVIDUAL_ID.fullmatch(words):
        return "individual"
    if cells.is_unique or _ROW_ID.fullmatch(words):
        return "row"
    return "unknown" if _OTHER_ID.fullmatch(words) and not _CATEGORY_ID.fullmatch(words) else None


@lru_cache(maxsize=2**16)
def _may_name_ids(words: str) -> bool:
    patterns = (_INDIVIDUAL_ID, _ROW_ID, _OTHER_ID, _COUNTER)
    fits = words in _BARE_NOUNS or any(pattern.fullmatch(words) for pattern in patterns)
    return fits and not _QUESTION.fullmatch(words)


def _kind_under_noun(noun: str, cells: pd.Series, values: set[str]) -> IdKind:
    """A bare noun such as ``patient`` may hold ids, but also a flag, a count or a kind."""
    is_flag = any(values <= flag for flag in _FLAGS)
    are_few = len(values) <= _MOST_KINDS
    are_kinds = are_few and any(map(_KINDS.fullmatch, values))
    if (is_flag and noun not in _SUBJECTS.split()) or are_kinds or is_prose(noun, cells.to_numpy()):
        return None
    are_codes = all(len(value) <= 2 or re.search(r"\d", value) for value in values)
    if noun in _INDIVIDUALS.split():
        return "individual" if are_codes or not are_few or noun in _PEOPLE.split() else "unknown"
    # The rows of an individual usually follow each other, unlike those with the same count.
    codes = cells.factorize()[0]
    are_in_blocks = np.count_nonzero(np.diff(codes)) == codes.max() > 1
    are_repeated = 2 * len(values) <= len(cells)
    return "unknown" if are_repeated and (are_in_blocks or noun == "name") else None
