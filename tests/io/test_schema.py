"""A table's schema: shown, overridden, kept by the model, and used to read new tables."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commandline import flowopt

from flowopt import NodeChain
from flowopt.errors import InputError
from flowopt.io import load_input

N = 40
X = np.random.default_rng(0).normal(size=N).round(2)
DAYS = pd.date_range("2024-01-01", periods=N)
CHAIN = "[{node: One_Hot_Encoding}, {node: DecisionTreeClassifier}]"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("chain.yaml").write_text(CHAIN)


def write(decimal=".", **columns):
    columns = {"x": X, "label": ["a", "b"], **columns}
    table = pd.DataFrame({name: np.resize(values, N) for name, values in columns.items()})
    table.to_csv("t.tsv", sep="\t", index=False, decimal=decimal)
    return table


def read(options=None, **columns):
    write(**columns)
    return load_input("t.tsv", **options or {})[0]


def read_new(trained, cells):
    """The column v of a new table, read by the schema of one in which it held ``trained``."""
    schema = read(v=trained, decimal=",").schema
    Path("new.tsv").write_text("x\tv\n" + "".join(f"1\t{cell}\n" for cell in cells))
    [new] = load_input("new.tsv", schema=schema, needs_labels=False)
    return np.asarray(new.data.X)[:, 1].tolist(), new.notes


def roles(dataset):
    return {row["column"]: f"{row['role']} {row['type']}".strip() for row in dataset.schema.rows()}


def test_check_shows_the_schema_and_options_override_the_spec():
    write(zip=[10115, 20095], weight=["7 kg", "9 kg"], site=[1, 2, 3], ward=[4, 5], y=["p", "q"])
    keys = "label_column: label\ncolumns: {zip: text, site: group, x: ignore}"
    Path("op.yaml").write_text(f"{keys}\nnode_chain: {CHAIN}")
    shown = flowopt("check op.yaml --input t.tsv --column ward=group --column y=label").out
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    assert lines[2:9] == [
        "x ignore as given",
        "label feature text a, b",
        "zip feature text 10115, 20095 as given",
        "weight feature number kg decimal point",
        "site feature number",
        "ward group text as given",
        "y label text p, q",
    ]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--column x=txt", "Did you mean 'text'"),
        ("--column x", "NAME=ROLE"),
        ("--column label=number", "'a' in row 2, column 'label' is not a number"),
        ("--column x=group --column v=group", "only one column can have the role group"),
        ("--label-column x --label-column v", "--label-column is given 2 times"),
    ],
)
def test_wrong_options_are_named(option, message):
    write(v=[1, 2])
    done = flowopt(f"check chain.yaml --input t.tsv {option}")
    assert done.status == 2
    assert message in done.err


@pytest.mark.parametrize("role", ["group", "text", "id"])
def test_each_advice_on_an_unclear_id_works(role):
    with pytest.raises(InputError, match=f"shop_id={role}"):
        read(shop_id=[1, 2, 3])
    data = read({"columns": {"shop_id": role}}, shop_id=[1, 2, 3]).data
    assert (data.groups is not None) == (role == "group")
    assert ("shop_id" in data.feature_names) == (role == "text")


def test_sorted_dates_give_times_and_a_role_does_so_in_any_order():
    dataset = read(day=DAYS[::-1].strftime("%d.%m.%Y"), kind_id=[1, 2])
    assert (dataset.data.times == DAYS[::-1]).all()
    assert dataset.data.feature_names == ["x", "kind_id"]
    assert read(visit=[3, 1, 2]).data.times is None
    assert read({"columns": {"visit": "time"}}, visit=[3, 1, 2]).data.times[:2].tolist() == [3, 1]


def test_dates_that_start_anew_for_each_individual_give_groups_and_times():
    days = pd.date_range("2024", periods=100)
    table = pd.DataFrame({"cow_id": np.repeat([1, 2], 100), "day": [*days, *days], "label": 1})
    table.assign(x=0.5).to_csv("t.csv", index=False)
    data = load_input("t.csv")[0].data
    assert set(data.groups) == {"1", "2"}
    assert (data.times == table.day).all()


def test_unsorted_dates_give_times_and_a_note():
    days = DAYS[X.argsort()]
    dataset = read(date=days.strftime("%F"))
    assert (dataset.data.times == days).all()
    assert any("dated by column 'date'" in note for note in dataset.notes)


def test_a_wrong_role_in_a_spec_is_found_without_data():
    Path("op.yaml").write_text(f"node_chain: {CHAIN}\ncolumns: {{x: txt}}")
    assert "op.yaml:2: column 'x' has no role 'txt'" in flowopt("check op.yaml").err


@pytest.mark.parametrize("name", ["v", "label"])
@pytest.mark.parametrize(
    "values",
    [
        ["1", "1-", "2", "2-"],
        ["None", "1", "2"],
        ["01234", "90210"],
        ["bit", "bIt"],
        ["1.1", "1.10", "2"],
        [str(10**17), str(10**17 + 1)],
        ["NA", "APAC"],
    ],
)
def test_no_real_value_is_changed(name, values):
    data = read(**{name: values}).data
    assert list(data.y if name == "label" else data.X[name])[: len(values)] == values


def test_a_last_zero_is_part_of_a_label_unless_it_pads_all_of_them():
    assert set(read(label=["1.2", "1.10"]).data.y) == {"1.2", "1.10"}
    assert set(read(label=["1.10", "2.25"]).data.y) == {1.1, 2.25}


def test_a_leading_zero_far_down_the_file_is_kept():
    Path("t.csv").write_text("zip,label\n" + "90210,a\n10001,b\n" * 200 + "00501,a\n")
    assert load_input("t.csv")[0].data.X["zip"].iloc[-1] == "00501"


@pytest.mark.parametrize(
    "pattern", ["Good  food, number {}. ", "nice phone {}", "这家店的菜很好吃{}"]
)
def test_prose_stays_as_typed(pattern):
    texts = ["N/A", "", "GOOD.", "good", "good", *(pattern.format(i) for i in range(N - 5))]
    assert read(said=texts).data.X["said"].tolist() == texts


@pytest.mark.parametrize(
    "row", ["1.5 'a b'  x", "1.5\t'a b'\tx", "1.5,'a b',x,", "1.5, 'a b', x , "]
)
def test_arff_rows_with_spaces_or_a_last_comma(row):
    head = "@attribute u real\n@attribute s string\n@attribute class {x, X}\n@data\n"
    Path("t.arff").write_text(head + f"{row}\n" * 30 + row.replace("x", "X"))
    data = load_input("t.arff")[0].data
    assert (data.X.iloc[-1].tolist(), set(data.y)) == ([1.5, "a b"], {"x", "X"})


@pytest.mark.parametrize(
    ("trained", "cells", "values"),
    [
        (["10%", "90%"], ["5 %", "0"], [0.05, 0]),
        (["7 kg", "9 kg"], ["500 g", "2kg"], [0.5, 2]),
        (["10.000", "950"], ["20.000"], [20_000]),
        (["10.000", "950"], ["20.000", "0.5"], [20, 0.5]),
        (["$5", "$7"], ["6"], [6]),
        (["yes", "no"], ["1", "0"], ["yes", "no"]),
        (["yes", "no", "unknown"], ["N", "TRUE"], ["no", "yes"]),
        ([1, 0], ["no", "Yes"], [0, 1]),
        (["1", "2", "3+"], ["2.0"], ["2"]),
        (["00501", "90210"], ["501"], ["00501"]),
        ([5, 7], ["007"], [7]),
    ],
)
def test_new_values_are_converted_where_that_is_certain(trained, cells, values):
    assert read_new(trained, cells) == (values, [])


@pytest.mark.parametrize(
    ("trained", "cells"),
    [
        (["10%", "90%"], ["10"]),
        (["10%", "90%"], ["0,1"]),
        ([10, 90], ["10%", "20"]),
        (["7 kg", "9 kg"], ["7 lb"]),
        (["7 mW", "9 mW"], ["7 MW"]),
        (["$5", "$7"], ["€6"]),
        (["yes", "no"], ["1", "2"]),
        ([5, 7], ["TRUE"]),
    ],
)
def test_other_new_values_are_refused(trained, cells):
    with pytest.raises(InputError, match="row 2, column 'v'"):
        read_new(trained, cells)


def read_alone(trained, decimal, cell):
    """A number in a new table that shows no decimal mark."""
    schema = read(v=trained, decimal=decimal).schema
    Path("new.tsv").write_text(f"x\tv\n1\t{cell}\n")
    return load_input("new.tsv", schema=schema, needs_labels=False)[0].data.X[0, 1]


@pytest.mark.parametrize("decimal", ".,")
def test_three_digits_after_a_mark_are_read_as_in_training_only_if_the_sizes_agree(decimal):
    thousands, small, large = {".": ",", ",": "."}[decimal], [5.5, 12.25], [950.5, 12000.25]
    assert read_alone(small, decimal, f"10{decimal}125") == 10.125
    assert read_alone(large, decimal, f"10{thousands}125") == 10125
    assert read_alone(large, decimal, f"10{decimal}1250") == 10.125
    for trained, mark in [(large, decimal), (small, thousands)]:
        with pytest.raises(InputError, match="column 'v' may have decimals or thousands"):
            read_alone(trained, decimal, f"10{mark}000")


@pytest.mark.parametrize("cell", ["1.826", "1,826"])
def test_a_mark_in_a_column_of_whole_numbers_sets_off_thousands(cell):
    assert read_alone([20, 5000], ".", cell) == 1826
    with pytest.raises(InputError, match="may have decimals or thousands"):
        read_alone([20, 50], ".", cell)


@pytest.mark.parametrize("limit", ["0", "1", "5"])
def test_a_whole_number_among_padded_decimals_is_no_sign_of_thousands(limit):
    assert read(x=[1, 2], v=[limit, "3.750"]).data.X[:2, 1].tolist() == [int(limit), 3.75]


def test_points_for_thousands_are_not_taken_for_decimals_in_a_table_with_tabs():
    with pytest.raises(InputError, match="may have decimals or thousands"):
        read(x=[1, 2], v=["950", "10.000"])
    assert read(x=[1, 2], v=["9.500", "10.000"]).data.X[:2, 1].tolist() == [9.5, 10]


@pytest.mark.parametrize("role", ["group", "number"])
def test_an_id_under_any_name_needs_a_role_if_it_decides_the_labels(role):
    ids = np.arange(200) % 40
    table = pd.DataFrame({"x": np.sqrt(range(200)), "wer": ids, "label": ids % 2})
    table.to_csv("t.csv", index=False)
    with pytest.raises(InputError, match=f"wer={role}"):
        load_input("t.csv")
    data = load_input("t.csv", columns={"wer": role})[0].data
    assert (data.groups is not None) == (role == "group")


def test_unseen_categories_are_counted():
    values, [note] = read_new(["Oslo", "Rome"], ["Bern", "rome", "Bern"])
    assert values == ["Bern", "Rome", "Bern"]
    assert "2 of 3 rows" in note


def test_a_model_from_python_predicts_every_row_and_copies_ids():
    dataset = read(v=["10%", "90%"], x=[1.5])
    chain = NodeChain.from_yaml("chain.yaml").fit(dataset.data)
    chain.save("model")
    assert NodeChain.load("model").schema_ == dataset.schema
    Path("new.csv").write_text("Order ID,v,x\n007,15%,1\nTotal,85%,1\n")
    assert flowopt("predict model --input new.csv --output out.csv").status == 0
    out = pd.read_csv("out.csv", dtype=str)
    assert (out.prediction.tolist(), out.iloc[:, -1].tolist()) == (["a", "b"], ["007", "Total"])
    assert out.columns[-1] == "Order ID"
    with pytest.raises(InputError, match="'v' is in another unit"):
        chain.predict(read(v=[10, 90]).data)


@pytest.mark.parametrize("place", [0, 1, 2])
def test_without_a_header_rows_may_lack_the_label_wherever_it_stood(place):
    table = write(v=["M", "F"])[["x", "v"]]
    table.to_csv("new.csv", header=False, index=False)
    table.insert(place, "label", np.resize([3, 4], N))
    table.to_csv("t.csv", header=False, index=False)
    [trained] = load_input("t.csv", label_column=str(place + 1))
    for name in ("new.csv", "t.csv"):
        [new] = load_input(name, schema=trained.schema, needs_labels=False)
        pd.testing.assert_frame_equal(new.data.X, trained.data.X)


def test_without_a_header_in_training_a_single_new_row_may_have_one_or_not():
    Path("t.csv").write_text("".join(f"{i} kg,red,{i % 2}\n" for i in range(0, 60, 5)))
    [trained] = load_input("t.csv", label_column="-1")
    for text in ("6 kg,red", "mass,colour\n6 kg,red", "feature_1,feature_0\nred,6 kg"):
        Path("new.csv").write_text(text)
        [new] = load_input("new.csv", schema=trained.schema, needs_labels=False)
        assert new.data.X.to_numpy().tolist() == [[6, "red"]]


def test_a_model_without_a_schema_reads_numbers_as_it_did():
    write(w=["010", "2-"])
    [new] = load_input("t.tsv", needs_labels=False, feature_names=["w", "x"])
    assert new.data.X[:2, 0].tolist() == [10, -2]


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_arrow_files_keep_their_types(kind):
    table = write(code=["1", "2"], flag=[True, False], mouse_id=[1, 2, 3], price=[Decimal("1.5")])
    table["n"] = pd.array([None, *[4] * (N - 1)], "Int64")
    getattr(table.set_index(DAYS.rename("day")), f"to_{kind}")(f"t.{kind}")
    [dataset] = load_input(f"t.{kind}")
    assert roles(dataset) == {
        **{"day": "time date", "x": "feature number", "label": "label text"},
        **{"code": "feature text", "flag": "feature flag", "mouse_id": "group text"},
        **{"price": "feature number", "n": "feature number"},
    }
    [again] = load_input(f"t.{kind}", schema=dataset.schema)
    assert again.data.X.iloc[1].tolist() == [X[1], "2", 0, 1.5, 4]


def test_dates_become_features_and_are_read_as_in_training():
    write(day=DAYS.strftime("%d/%m/%Y"), label=np.where(DAYS.day_of_week < 5, "work", "rest"))
    Path("chain.yaml").write_text(CHAIN.replace("[", "[{node: Date_Features}, "))
    assert flowopt("fit chain.yaml --input t.tsv --model model").status == 0
    Path("new.csv").write_text("x,day\n0,02/03/2024\n0,04/03/2024\n0,03/06/2024\n")
    assert flowopt("predict model --input new.csv --output out.csv").status == 0
    assert pd.read_csv("out.csv").prediction.tolist() == ["rest", "work", "work"]


def test_a_long_label_does_not_make_every_row_long():
    def journal_size(rare_label):
        table = pd.DataFrame(
            {"x": np.resize(X, 4004), "label": ["a", "b"] * 2000 + [rare_label] * 4}
        )
        table.to_csv("t.csv", index=False)
        assert flowopt(f"run chain.yaml --input t.csv --output {len(rare_label)}").status == 0
        return Path(f"{len(rare_label)}/journal.sqlite").stat().st_size

    Path("chain.yaml").write_text(
        "[{node: CV_Splitter, parameters: {splits: 2}}, {node: GaussianNB}]"
    )
    assert journal_size("x" * 250) < 1.5 * journal_size("x")
    first = Path("250/results.csv").read_text()
    journal_size("x" * 250)  # this time from the journal
    assert Path("250/results.csv").read_text() == first


def test_arff_rows_may_mix_their_separators_and_end_in_a_comment():
    head = "@relation r\n@attribute p real\n@attribute q string\n@attribute class {a,b}\n@data\n"
    Path("t.arff").write_text(head + "1,New York,a % checked\n2, '5 %' b\n3 Rome b\n")
    data = load_input("t.arff")[0].data
    assert data.X.to_numpy().tolist() == [[1, "New York"], [2, "5 %"], [3, "Rome"]]
    assert data.y.tolist() == ["a", "b", "b"]


def test_a_unit_may_follow_its_number_without_a_space():
    assert read_new([f"{kg}kg" for kg in range(50, 70)], ["61500g", "55 kg"])[0] == [61.5, 55]
    assert read_new(["3g", "4g", "5g"], ["4g"])[0] == ["4g"]


def test_the_codes_of_a_short_new_table_are_its_ids():
    schema = read().schema
    Path("new.csv").write_text("ref,x,age\nTX-07,1,30\nTX-08,2,40\n")
    [new] = load_input("new.csv", schema=schema, needs_labels=False)
    assert {name: list(ids) for name, ids in new.ids.items()} == {"ref": ["TX-07", "TX-08"]}


def test_dates_without_separators_give_times_under_any_name():
    assert read(sold=DAYS.strftime("%Y%m%d")).data.times[0] == 20240101
    assert read(sold=np.arange(N) * 7 + 20240101).data.times is None
