"""How people write numbers in tables: the words for a gap, and units that can be converted."""

from functools import lru_cache

#: Missing in any column. All of these words are compared in lower case.
BLANKS = ("", "?", "nan", "n/a", "#n/a", "<na>")
#: Missing among numbers. Among words, "None" or "NA" may well be a category.
NO_NUMBER = frozenset(
    (
        *BLANKS,
        *("na", "n.a.", "null", "none", "nil", "missing", ".", "-", "--"),
        *("\N{EN DASH}", "\N{EM DASH}", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    )
)
CURRENCIES = "$€£¥"
#: For mass, length, volume and time: the size of each unit in the smallest one.
_SIZES = (
    {"\N{GREEK SMALL LETTER MU}g": 1, "mg": 10**3, "g": 10**6, "kg": 10**9},
    {"mm": 1, "cm": 10, "m": 1000, "km": 10**6},
    {"ml": 1, "mL": 1, "cl": 10, "dl": 100, "l": 1000, "L": 1000},
    {"ms": 1, "s": 1000, "min": 60_000, "h": 3_600_000},
)
CONVERTIBLE_UNITS = [unit for sizes in _SIZES for unit in sizes]


@lru_cache(maxsize=1024)
def conversion_factor(unit: str, target: str) -> float | None:
    """What turns a number in ``unit`` into one in ``target``; ``None`` if that is not certain."""
    if unit == target:
        return 1.0
    for sizes in _SIZES:
        if unit in sizes and target in sizes:
            return sizes[unit] / sizes[target]
    if unit.casefold() == target.casefold() and not (len(unit) <= 3 and unit[0] in "mM"):
        return 1.0  # KG is kg, but MW is not mW
    # A spreadsheet's format adds a currency sign or drops it, and the amount stays the same.
    return 1.0 if unit + target in set(CURRENCIES) else None
