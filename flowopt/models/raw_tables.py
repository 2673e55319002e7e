"""The first steps of an export, which take a table as ``pandas.read_csv`` gives it."""

import math
import re
from typing import Any

from sklearn.preprocessing import FunctionTransformer

from ..data.notation import CONVERTIBLE_UNITS, CURRENCIES, NO_NUMBER, conversion_factor
from ..data.schema import Column, Schema
from ..node import plain

#: A table with more columns was written by a program, and steps for each would make it slow.
_MOST_TYPED_COLUMNS = 200


def reading_steps(schema: Schema) -> list[Any]:
    """Steps that name the columns and read their numbers, as flowopt's reader did in training."""
    numbers = {column.name: _number_steps(column) for column in _written_numbers(schema)}
    return [*_to_pandas(schema), *([plain.assigning(numbers)] if numbers else [])]


def _written_numbers(schema: Schema) -> list[Column]:
    """The columns of numbers that pandas may give as text."""
    columns = [column for column in schema.features if column.holds_numbers]
    is_from_text = any(column.format or column.unit for column in columns)
    if is_from_text and len(schema.features) <= _MOST_TYPED_COLUMNS:
        return columns
    return [column for column in columns if column.unit or column.format == ","]


def _to_pandas(schema: Schema) -> list[Any]:
    """A table without a header has its columns in the order of training, the label left out."""
    import pandas as pd

    if schema.has_header:  # this takes polars frames too
        return [FunctionTransformer(pd.api.interchange.from_dataframe)]
    names = [column.name for column in schema.columns if column.role != "label"]
    first = plain.calling("take", list(range(len(names))), axis=1)
    return [FunctionTransformer(pd.DataFrame), first, plain.calling("set_axis", names, axis=1)]


def _number_steps(column: Column) -> list[Any]:
    """Cells that are numbers already stay as they are. Text that is no number is an error."""
    import pandas as pd

    rewriting = [plain.calling("replace", old, new, regex=True) for old, new in _rewrites(column)]
    return [plain.selecting(column.name), *rewriting, FunctionTransformer(pd.to_numeric)]


def _rewrites(column: Column) -> list[tuple[str, str]]:
    """Patterns and their replacements, which in turn give a number as Python writes it."""
    gaps = "|".join(map(re.escape, sorted(NO_NUMBER)))
    thousands = "." if column.format == "," else ","
    rewrites = [
        (rf"(?i)^\s*({gaps})\s*$", ""),
        ("[\N{MINUS SIGN}\N{EN DASH}]", "-"),
        (rf"(?<=\d)[{thousands}'\N{{RIGHT SINGLE QUOTATION MARK}}](?=\d{{3}}(?!\d))|\s", ""),
        (r"^\((.*)\)$|^(.+)-$", r"-\1\2"),  # as accountants write a negative amount
    ]
    if column.format == ",":
        rewrites.append((",", "."))
    if column.type == "flag":
        rewrites += [("(?i)^true$", "1"), ("(?i)^false$", "0")]
    if column.unit == "%":
        return [*rewrites, ("%$", "e-2")]
    if not column.unit or column.unit in CURRENCIES:
        return [*rewrites, (f"[{CURRENCIES}]", "")] if column.unit else rewrites
    for unit in dict.fromkeys([column.unit, *CONVERTIBLE_UNITS]):
        factor = conversion_factor(unit, column.unit)
        if factor is not None and (power := round(math.log10(factor), 9)).is_integer():
            rewrites.append((rf"(?<=\d){re.escape(unit)}$", f"e{power:.0f}"))
    return rewrites
