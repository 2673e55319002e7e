"""Which columns become labels, groups and features."""

import numpy as np
import pandas as pd
import pytest

from flowopt import NodeChain
from flowopt.errors import InputError
from flowopt.io import load_input
from flowopt_nodes import OneHotEncodingNode

N = 12
X = np.linspace(0.5, 3, N)


@pytest.fixture
def read(tmp_path):
    def read(columns, **options):
        table = pd.DataFrame({"x": X, "label": ["a", "b"] * (N // 2), **columns})
        table.dropna(axis=1, how="all").to_csv(tmp_path / "data.csv", index=False)
        [dataset] = load_input(tmp_path / "data.csv", **options)
        return dataset

    return read


def test_a_table_of_numbers_is_an_array_of_floats(read):
    dataset = read({"count": [3, 4] * 6, "flag": [True, False] * 6})
    assert dataset.name == "data"
    assert dataset.data.feature_names == ["x", "count", "flag"]
    assert dataset.data.X.dtype == float
    assert dataset.data.X[0].tolist() == [0.5, 3, 1]


@pytest.mark.parametrize(
    ("typed", "labels"),
    [
        (["yes", "no"], ["yes", "no"]),
        (["010", "020"], ["010", "020"]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["None", "Mild"], ["None", "Mild"]),
        (["NA", "EU"], ["NA", "EU"]),
        (["Aa", "AA"], ["Aa", "AA"]),
        (["AaBb", "AABB", "aabb"], ["AaBb", "AABB", "aabb"]),
        (["CM7", "Cm7"], ["CM7", "Cm7"]),
        ([str(2**53), str(2**53 + 1)], [str(2**53), str(2**53 + 1)]),
        (["1 star", "2 star"], ["1 star", "2 star"]),
        (["1", "2", "3+"], ["1", "2", "3+"]),
        (["-1", "+1"], [-1, 1]),
        (["1.0", "0"], [1, 0]),
        (["0.25", "1e3"], [0.25, 1000.0]),
    ],
)
def test_labels_stay_as_typed_unless_they_are_numbers(read, typed, labels):
    found = read({"label": typed * (N // len(typed))}).data.y.tolist()[: len(typed)]
    assert [(label, type(label)) for label in found] == [(label, type(label)) for label in labels]


@pytest.mark.parametrize("labels", [["ill", "well", "NA"], ["1.5", "2.5", "NA"]])
def test_a_missing_label_is_no_class(read, labels):
    with pytest.raises(InputError, match="no value in row 4, 7"):
        read({"label": labels * 4})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ID", np.arange(N) * 7),
        ("PassengerId", np.arange(N) * 7),
        ("subject_id", [1, 2, 3] * 4),
        ("Unnamed: 0", np.arange(N) * 7),
        ("No.", np.arange(N) * 7),
        ("position", np.arange(N)[::-1] + 1),
        ("name", [f"Person {i}" for i in range(N)]),
        ("visit", ["31/01/2024", "01/02/2024"] * 6),
        ("visit", ["5-Jan-24", "Feb 6, 2024"] * 6),
        ("orderid", np.arange(N) * 7),
        ("Name", [f"Doe, Mr. John the {i}th" for i in range(N)]),
        ("Remarks", ["checked"] * N),
    ],
)
def test_ids_are_left_out_and_said_to_be(read, name, values):
    dataset = read({name: values})
    assert dataset.data.feature_names == ["x"]
    assert repr(name) in dataset.notes[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("acid", np.arange(N) * 7),
        ("body mass index", np.arange(N) * 7),
        ("index", X),
        ("vintage", np.arange(N) + 2001),
        ("doors", ["2", "4", "more"] * 4),
        ("children", ["0", "1", "2", "3", "4+", "4+", "4+", "0", "1", "2", "3", "0"]),
        ("has_id", [0, 1] * 6),
        ("customer", ["yes", "no"] * 6),
        ("review", [f"this was visit number {i}" for i in range(N)]),
    ],
)
def test_what_only_resembles_an_id_stays(read, name, values):
    dataset = read({name: values})
    assert (dataset.data.feature_names, dataset.notes) == (["x", name], [])


def test_columns_are_chosen_by_name_in_any_case(read):
    columns = {"label": None, "Sick Leave": [0, 1] * 6, "Ward": ["01", "1"] * 6, "z": ["?!"] * N}
    data = read(columns, label_column="sick  leave", group_column="WARD", ignore_columns=["Z"]).data
    assert data.feature_names == ["x"]
    assert (data.y[:2].tolist(), data.groups[:2].tolist()) == ([0, 1], ["01", "1"])


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"label": None, "kind": X}, {}, "no column is called label.*: x, kind"),
        ({"class": X}, {}, "several columns may hold the labels.*label, class"),
        ({}, {"label_column": "lable"}, "Did you mean 'label'"),
        ({}, {"ignore_columns": ["x"]}, "no column is left"),
        ({}, {"group_column": "label"}, "both the labels and the groups"),
        ({}, {"feature_names": ["x", "age"]}, "lacks the column age"),
    ],
)
def test_a_wrong_choice_of_columns_is_named(read, columns, options, message):
    with pytest.raises(InputError, match=message):
        read(columns, **options)


def test_for_a_model_only_its_columns_are_read(read):
    columns = {"label": ["a", ""] * 6, "Age": np.arange(N), "junk": ["word", *X[1:]]}
    data = read(columns, needs_labels=False, feature_names=["age", "x"]).data
    assert (data.feature_names, data.y, data.X[0].tolist()) == (["age", "x"], None, [0, 0.5])


def test_text_is_a_feature_only_if_it_is_encoded(read):
    data = read({"city": ["Rome", "Oslo"] * 6}).data
    with pytest.raises(InputError, match=r"'city' does not hold numbers.*One_Hot_Encoding"):
        NodeChain([{"node": "SVC"}]).fit(data)
    chain = NodeChain([{"node": "One_Hot_Encoding"}, {"node": "LogisticRegression"}]).fit(data)
    assert chain.score(data) == 1


def test_one_hot_encoding_passes_numbers_and_tolerates_new_categories():
    train = pd.DataFrame({"city": ["Rome", "Oslo", None], "age": [1, np.nan, 3]})
    node = OneHotEncodingNode().fit(train)
    assert node.feature_names_ == ["age", "city_(missing)", "city_Oslo", "city_Rome"]
    new = pd.DataFrame({"age": [np.nan, 5, 6], "city": ["OSLO", "Bern", None]})
    np.testing.assert_array_equal(
        node.transform(new), [[np.nan, 0, 1, 0], [5, 0, 0, 0], [6, 1, 0, 0]]
    )


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_gaps_do_not_change_what_a_column_is(gap):
    columns = {"flag": [True, False, gap], "n": [1, 2, gap], "rare": [np.nan, np.nan, "x"]}
    table = pd.DataFrame(columns, dtype=object)
    node = OneHotEncodingNode().fit(table[:2])
    np.testing.assert_array_equal(node.transform(table[1:]), [[0, 2, 1], [np.nan, np.nan, 0]])
    with pytest.raises(InputError, match="'n' holds text"):
        node.transform(table.assign(n="many"))


def test_sorted_years_give_times_and_stay_a_feature(read):
    data = read({"year": np.arange(N) + 2001}).data
    assert (data.feature_names, data.times[0]) == (["x", "year"], 2001)


def test_dates_are_no_categories():
    with pytest.raises(InputError, match="'day' holds dates"):
        OneHotEncodingNode().fit(pd.DataFrame({"day": pd.date_range("2024", periods=3)}))


def test_categories_that_look_like_numbers_are_found_in_new_data():
    node = OneHotEncodingNode().fit(pd.DataFrame({"doors": ["02", "4", "more"]}))
    assert node.transform(np.array([[4.0], [2.0]])).tolist() == [[0, 1, 0], [1, 0, 0]]


def test_one_hot_encoding_of_chosen_numbers_with_a_cap():
    table = pd.DataFrame({"zip": [10, 10, 10, 20, 30]})
    node = OneHotEncodingNode(max_categories=2, columns=["ZIP"]).fit(table)
    assert node.feature_names_ == ["zip_10", "zip_infrequent"]
    assert node.transform(pd.DataFrame({"zip": [10.0, 99.0]})).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("name", ["subject", "Patient ID", "participantId", "id"])
def test_a_persons_repeating_id_makes_the_groups(read, name):
    people = [3, 3, 7, 7, 9, 9] * 2
    data = read({name: people}).data
    assert (data.feature_names, data.groups.tolist()) == (["x"], list(map(str, people)))
    assert read({name: people}, ignore_columns=[name]).data.groups is None
    assert read({name: range(N)}).data.groups is None


def test_two_repeating_ids_are_a_question(read):
    columns = {"subject": [1, 2] * 6, "user_id": [1, 2, 3] * 4}
    with pytest.raises(InputError, match="subject, user_id repeat"):
        read(columns)
    assert len(set(read(columns, group_column="user_id").data.groups)) == 3


def test_a_timestamp_is_no_feature_and_a_repeating_number_gets_a_note(read):
    dataset = read({"timestamp": 1_700_000_000 + 60 * np.arange(N), "Order No": [7, 8, 9] * 4})
    assert dataset.data.feature_names == ["x", "Order No"]
    assert "'Order No' repeats" in " ".join(dataset.notes)
