"""However a table is saved, it gives the clean file's samples, or a message with the cause."""

import csv
import io
import random
import unicodedata
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest

from flowopt.errors import InputError
from flowopt.io import load_input
from flowopt.spec import parse_yaml

HEADER = ["größe", "income", "city", "label"]
ROWS = [
    ["1.82", "52000.5", "Zürich", "yes"],
    ["-1.655", "1234.25", "New York", "no"],
    ["0.7", "48000", "Köln", "yes"],
    ["1.91", "", "Zürich", "no"],
    ["1.77", "950", "Köln", "yes"],
    ["1.6", "75000", "New York", "no"],
]
CLEAN = pd.DataFrame(
    {
        "größe": [1.82, -1.655, 0.7, 1.91, 1.77, 1.6],
        "income": [52000.5, 1234.25, 48000, np.nan, 950, 75000],
        "city": [row[2] for row in ROWS],
    }
)


def saved(rows=ROWS, header=HEADER, above=(), below=(), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(
        [*above, header, *rows, *below]
    )
    return text.getvalue()


def with_numbers(spell):
    return [[cell and spell(float(cell)) for cell in row[:2]] + row[2:] for row in ROWS]


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        [dataset] = load_input(tmp_path / name, **options)
        return dataset

    return read


def assert_clean(data):
    assert [name.lower() for name in data.feature_names] == HEADER[:3]
    pd.testing.assert_frame_equal(
        data.X.set_axis(HEADER[:3], axis=1), CLEAN, check_dtype=False, check_exact=True
    )
    assert data.y.tolist() == ["yes", "no"] * 3


WAYS = {
    "clean": saved(),
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "spaces": saved([[cell or "NA" for cell in row] for row in ROWS], delimiter=" "),
    "space after comma": saved().replace(",", ", "),
    "spaces around cells": saved().replace(",", " , "),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "crlf": saved(lineterminator="\r\n"),
    "cr": saved(lineterminator="\r"),
    "decimal commas": saved(with_numbers(lambda n: str(n).replace(".", ",")), delimiter=";"),
    "quoted decimal commas": saved(with_numbers(lambda n: str(n).replace(".", ","))),
    "thousands points": saved(with_numbers(german), delimiter=";"),
    "thousands commas": saved(with_numbers("{:,}".format)),
    "thousands spaces": saved(
        with_numbers(lambda n: german(n).replace(".", "\xa0")), delimiter=";"
    ),
    "exponents": saved(with_numbers("{:.8E}".format)),
    "currency": saved(with_numbers("{} €".format)),
    "units in cells": saved(with_numbers("{} m".format)),
    "typographic minus": saved().replace("-", "\N{MINUS SIGN}"),
    "brackets for minus": saved().replace("-1.655", "(1.655)"),
    **{f"missing as {w}": saved().replace(",,", f",{w},") for w in ("NA", "n/a", "?", "#DIV/0!")},
    "title": saved(above=[["Survey, wave 2"], []]),
    "padded title": saved(above=[["Survey", "", "", ""], [""] * 4], delimiter=";"),
    "export details": saved(above=[["Exported", "2024-01-31"], ["Rows", "6"]]),
    "group names": saved(above=[["body", "other", "other", "other"]]),
    "units row": saved([["m", "EUR", "", ""], *ROWS]),
    "one unit": saved([["[m]", "", "[-]", "[-]"], *ROWS]),
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "blank rows": "\n" + saved([*ROWS[:2], [], ["  "], [""] * 4, *ROWS[2:]]) + "\n,,,\n\n",
    "comments": "# made by hand\n" + saved([*ROWS[:2], ["# second day"], *ROWS[2:]]),
    "joined files": saved([*ROWS[:3], HEADER, *ROWS[3:]]),
    "total": saved(below=[["Total", "178134.75", "", ""]]),
    "average": saved(below=[["Mean (n=6)", "35626.95", "", ""]]),
    "footnote": saved(below=[[], ["Source: our survey"]]),
    "trailing separator": saved().replace("\n", ",\n"),
    "margin column": "," + saved().replace("\n", "\n,"),
    "pandas index": saved([[i, *row] for i, row in enumerate(ROWS)], ["", *HEADER]),
    "R row names": saved([[i + 1, *row] for i, row in enumerate(ROWS)]),
    "header case and spaces": saved(header=["Größe ", " INCOME", "City", " Label "]),
    "label spelling": saved().replace("Köln,yes", "Köln,Yes.", 1),
    "decomposed accents": unicodedata.normalize("NFD", saved()),
    **{
        encoding: saved(lineterminator="\r\n").encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")
    },
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_saving_gives_the_clean_result(read, way):
    assert_clean(read(WAYS[way]).data)


def test_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet("Data")
    for row in [["Survey"], [], HEADER, *with_numbers(float)]:
        sheet.append(row)
    book.save(tmp_path / "data.XLSX")
    [dataset] = load_input(tmp_path / "data.XLSX")
    assert_clean(dataset.data)
    assert dataset.data.row_numbers.tolist() == [4, 5, 6, 7, 8, 9]
    assert "only 'Data' is read" in dataset.notes[-1]


def test_arff_with_comments_quotes_and_missing_values(read):
    head = (
        "% survey\n@RELATION s\n@attribute 'größe' real\n@ATTRIBUTE income NUMERIC\n"
        "@attribute city string\n@attribute class {yes, no}\n\n@DATA\n% rows\n"
    )
    body = "".join(f"{a},{b or '?'}, '{c}',{d}\n" for a, b, c, d in ROWS)
    data = read(head + body, "data.arff").data
    assert_clean(data)
    assert data.row_numbers[0] == 10


def test_row_numbers_are_those_of_the_file(read):
    data = read("Title\n\na,b,label\n1,2,x\n\n3,,y\n").data
    assert data.row_numbers.tolist() == [4, 6]
    with pytest.raises(InputError, match="row 6, column 'b' is missing"):
        data.numeric()


def test_a_late_decimal_comma_is_read_too(read):
    data = read("a;label\n" + "1;x\n" * 500 + "2,5;y\n").data
    assert data.X[-2:, 0].tolist() == [1, 2.5]


def test_a_spec_may_have_the_no_break_spaces_of_a_web_page():
    text = "- node: A\n  parameters: {a: 1, b: 2}".replace(" ", "\xa0")
    assert parse_yaml(text) == [{"node": "A", "parameters": {"a": 1, "b": 2}}]


def test_names_may_be_numbers(read):
    data = read("400,410,420,label\n" + "0.1,0.2,0.3,a\n0.4,0.5,0.6,b\n" * 3).data
    assert (data.feature_names, data.shape) == (["400", "410", "420"], (6, 3))


def test_a_table_without_header_keeps_its_first_row(read):
    text = "1.5,2,Target\n3,4,Standard\n5,6,Target\n7,8,Standard\n"
    with pytest.raises(InputError, match="no header"):
        read(text)
    for content in (text, text.replace("\n", ",\n")):
        assert read(content, label_column="-1").data.X[:, 0].tolist() == [1.5, 3, 5, 7]


def test_a_first_row_of_missing_values_is_data(read):
    assert len(read("a,b,label\nNA,NA,x\n1,2,x\n3,4,y\n5,6,y\n").data) == 4


@pytest.mark.parametrize(
    "text",
    [
        "red,small,yes\nblue,big,no\nred,big,yes\nblue,small,no\n",
        "1.5,2,rare\n" + "3,4,x\n5,6,y\n" * 6,
        "1,,,,,x\n" + "1,2,3,4,5,x\n2,3,4,5,6,y\n" * 4,
    ],
)
def test_a_first_row_of_words_a_rare_class_or_gaps_is_no_header(read, text):
    assert len(read(text, label_column="-1").data) == text.count("\n")


def test_a_last_row_with_a_class_is_no_total(read):
    assert len(read("firm,x,label\nShell,1.5,a\nBP,2.5,b\nTotal,3.5,a\n").data) == 3


def test_a_last_row_with_only_a_name_is_no_footnote(read):
    text = "city,a,b\nOslo,1,2\nNew York,,\n"
    assert len(read(text, needs_labels=False, feature_names=["city", "a", "b"]).data) == 2


def test_a_semicolon_in_every_row_may_be_text(read):
    data = read("tags,x,label\n" + "a;b,1.5,x\nc;d,2.5,y\n" * 50).data
    assert data.X["tags"][:2].tolist() == ["a;b", "c;d"]


def test_a_model_finds_its_columns_if_their_names_are_numbers(read):
    data = read("400,410\n1,2\n3,4\n", needs_labels=False, feature_names=["410", "400"]).data
    assert data.X.tolist() == [[2, 1], [4, 3]]


def test_a_wide_table_with_gaps_is_not_read_column_by_column(read, monkeypatch):
    monkeypatch.delattr("flowopt.io.columns.find_numbers")
    rows = [["NA"] * 1200 + ["None"], [0.5] * 1200 + ["Mild"]] * 3
    data = read(saved(rows, [*(f"g{i}" for i in range(1200)), "label"])).data
    assert (np.nansum(data.X), data.y[0]) == (1800, "None")


LONG = "a,b,label\n" + "".join(f"{i / 7},{i % 9},{'xy'[i % 2]}\n" for i in range(400))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved().replace("950", "about 950"), "'about 950' in row 6, column 'income' is not a num"),
        ("a,b,label\n<0.5,<1,z\n" + "1.5,2,x\n3,4,y\n" * 3, "'<0.5' in row 2, column 'a'"),
        ("a,label\nl.5,z\n" + "1.5,x\n3,y\n" * 3, "'l.5' in row 2, column 'a'"),
        ("a,label\n$5,x\n€5,y\n", "'€5' in row 3, column 'a' is in another unit"),
        ("a,label\n5%,x\n0.06,x\n7,y\n", "'7' in row 4, column 'a' is in another unit"),
        (LONG + "1,oops,x\n", "'oops' in row 402, column 'b'"),
        ("a,b,label\n1,2,x\nsoon,3,\n4,5,y\n6,7,x\n", "'soon' in row 3, column 'a'"),
        ("a;label\n1.234;x\n950;y\n", "'1.234' in row 2, column 'a' may have decimals or thous"),
        ('a,label\n"1,234",x\n950,y\n', "'1,234' in row 2, column 'a' may have decimals or thous"),
        ("t;a;label\n0.25;27,832;x\n0.5;1,005;y\n", "'27,832' in row 2, column 'a' may have dec"),
        (saved().replace("0.7", "0,7"), "row 4 has more cells"),
        (LONG + "1,5,2,x\n", "row 402 has more cells"),
        ("a,label\n1,5,x\n7,5,y\n3,1,x\n", "more cells"),
        (LONG + '1,2,"x\n3,4,y\n', "quotation mark in row 402"),
        (saved().replace("Köln,yes", "Köln,", 1), "'label' has no value in row 4"),
        ("a,a,label\n1,2,x\n", "several columns are called 'a'"),
        ("a,b,label\n", "no rows of data"),
        ("", "empty"),
        ("PAR1\x15\x04\x15\x10\x00\x01\x02\x03" * 50, "not a text file"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, content, message):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        read(content)


@pytest.mark.parametrize("name", ["data.csv", "data.arff", "data.xlsx"])
def test_mangled_files_give_samples_or_a_message(read, name):
    rng, lengths = random.Random(0), set()
    pieces = [*",;\t\"'\n #-.(){}%\\\0", "", "NA", "label", "Total", "1e999", "sep=", "\n\n"]
    arff = "@attribute a real\n@attribute class {x,y}\n@data\n1,x\n2,y\n"
    for _ in range(80 if name != "data.xlsx" else 3):
        text = rng.choice([saved(), "a;label\n1,5;2\n"]) if name != "data.arff" else arff
        for _ in range(rng.randint(1, 6)):
            start = rng.randint(0, len(text))
            text = text[:start] + rng.choice(pieces) + text[start + rng.choice([0, 1, 9, 99]) :]
        lengths.add(0)
        with suppress(InputError):
            lengths.add(len(read(text, name).data))
    assert (max(lengths) > 0) == (name != "data.xlsx")
