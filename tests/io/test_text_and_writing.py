import csv
import os

import pandas as pd
import pytest

from flowopt._utils.files import atomic_write
from flowopt._utils.text import read_text
from flowopt.errors import InputError
from flowopt.io import write_csv


@pytest.mark.parametrize(
    ("word", "legacy"),
    [
        ("Zürich", "cp1252"),
        ("température élevée", "cp1252"),
        ("Preis €", "cp1252"),
        ("España", "cp1252"),
        ("café", "cp1252"),
        ("возраст", "cp1251"),
        ("ηλικία", "cp1253"),
        ("Eskişehir", "cp1254"),
        ("ירושלים", "cp1255"),
        ("القاهرة", "cp1256"),
        ("wysokość łódź", "utf-8"),
        ("Lola 👨\u200d💻 ✅", "utf-8"),
    ],
)
def test_text_reads_the_same_in_each_encoding(tmp_path, word, legacy):
    text = "a;label\n" + f"1;{word}\n2;other\n" * 200
    for encoding in ("utf-8", "utf-8-sig", "utf-16", legacy):
        (tmp_path / "t").write_text(text, encoding, newline="\r\n")
        assert read_text(tmp_path / "t") == text


def test_text_past_the_limit_is_refused(tmp_path):
    (tmp_path / "t").write_text("12345")
    assert read_text(tmp_path / "t", max_bytes=5) == "12345"
    with pytest.raises(InputError, match="limit of 4 bytes"):
        read_text(tmp_path / "t", max_bytes=4)


def test_text_is_no_formula_and_numbers_stay_numbers(tmp_path):
    cells = {
        "=1+1": "'=1+1",
        " @SUM(A1)": "' @SUM(A1)",
        "-2+3": "'-2+3",
        "+A1": "'+A1",
        "\t=A1": "'\t'=A1",
        "a;=A1": "a;'=A1",
        "-1": "-1",
        -0.5: "-0.5",
        "Köln-Süd": "Köln-Süd",
        None: "",
    }
    write_csv(pd.DataFrame({"=name": list(cells), "score": -1.5}), tmp_path / "new" / "out.csv")
    with (tmp_path / "new" / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "score"]
    assert rows == [[written, "-1.5"] for written in cells.values()]


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    atomic_write(tmp_path / "out.csv", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"Cannot write .*out\.csv: No space left"):
        atomic_write(tmp_path / "out.csv", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]
