"""The guards against the future, copies and shared markers, and the advice of splitters."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import sparse
from shared_files import SHARED, needs_shared
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold

from flowopt import FeatureVector, FlowoptError, InputError, NodeChain, SpecError
from flowopt.chain.evaluation import draw_folds
from flowopt.data import Fold, Markers, Recordings, as_batch
from flowopt.data.copies import find_copies
from flowopt.node.roles import SplitterNode
from flowopt_nodes import CrossValidationSplitterNode as CV
from flowopt_nodes import Stream2TimeSeriesSourceNode
from flowopt_nodes import TrainTestSplitterNode as TrainTest
from flowopt_nodes import TransferSplitterNode as Transfer

NEAREST = {"node": "KNeighborsClassifier", "parameters": {"n_neighbors": 1}}


def noise(y, **annotations):
    return FeatureVector(np.random.default_rng(0).normal(size=(len(y), 3)), y, **annotations)


def search(**sections):
    nodes = [{"node": "RidgeClassifier", "parameters": {"alpha": "~~A~~"}}]
    ranges = {"optimization": {"ranges": {"~~A~~": [1, 10]}}}
    return {"node": "Grid_Search", "parameters": {"nodes": nodes, **ranges, **sections}}


def transfer(**parameters):
    return Transfer(["a", "b"], ["a", "b"], "count", 4, wdefs_split=["a"], **parameters)


class OwnSplitter(SplitterNode):
    shuffle: bool = False

    def split(self, data, run=0):
        folds = KFold(4, shuffle=self.shuffle, random_state=run if self.shuffle else None)
        return [Fold(train, test) for train, test in folds.split(data.X)]


# Time


@pytest.mark.parametrize("groups", ["none", "panel", "in turn", "visits"])
@pytest.mark.parametrize("node", [CV(), CV(3), TrainTest(0.7), TrainTest(reverse=True)], ids=repr)
def test_neither_the_future_nor_a_group_reaches_the_training_part(node, groups):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        times = np.sort(rng.integers(4 + 10 * seed, size=300))
        choices = {
            "none": None,
            "panel": rng.integers(2 + seed, size=300),
            "in turn": np.arange(300) * (2 + seed) // 300,
            "visits": rng.integers(150, size=300),
        }
        data = noise(rng.integers(2, size=300), times=times, groups=choices[groups])
        data = data[[slice(None), slice(None, None, -1), rng.permutation(300)][seed % 3]]
        folds = node.split(data)
        tested = np.concatenate([fold.test for fold in folds])
        assert len(set(tested)) == len(tested)
        for train, test, _ in folds:
            assert data.times[train].max() < data.times[test].min()
            assert groups == "none" or not set(data.groups[train]) & set(data.groups[test])


def test_forward_folds_are_equal_periods_in_either_direction():
    days = np.datetime64("2020-01-01") + np.arange(60) // 2
    data = noise(np.arange(60) % 2, times=days)
    folds = [(f.train.tolist(), f.test.tolist()) for f in CV(5).split(data)]
    assert folds == [([*range(n)], [*range(n, n + 10)]) for n in range(10, 60, 10)]
    assert [(59 - f.test).tolist() for f in CV(5).split(data[::-1])] == [b for _, b in folds]
    table = NodeChain([CV(5), NEAREST]).evaluate(data)
    assert table["__Held_Out__"][0] == "2020-01-06 to 2020-01-10"


def test_by_time_can_be_turned_off_and_on():
    y = np.arange(60) % 2
    plain, dated = noise(y), noise(y, times=np.arange(60))

    def tests(node, data):
        return [fold.test.tolist() for fold in node.split(data)]

    assert tests(CV(by_time=False), dated) == tests(CV(), plain) != tests(CV(), dated)
    assert tests(CV(by_time=True), plain) == tests(CV(), dated)
    assert tests(CV(), noise(y, times=np.zeros(60))) == tests(CV(), plain)
    assert len(tests(CV(), noise(y, times=np.arange(60) // 20))) == 2


def test_panel_data_tests_each_group_and_keeps_most_of_the_past():
    rows = np.arange(1100)
    data = noise(rows % 2, groups=rows % 10, times=rows // 10)
    folds = CV().split(data)
    assert {group for fold in folds for group in data.groups[fold.test]} == set(range(10))
    assert [len(fold.train) for fold in folds] == list(range(80, 880, 80))
    assert all(set(data.y[fold.test]) == {0, 1} for fold in folds)


def test_by_time_reaches_the_optimizers_after_it():
    class Witness(CV):
        def dependence(self, data):
            seen.append(data.times is not None)
            return super().dependence(data)

    seen = []
    chain = NodeChain([CV(2, by_time=True), search(validation_set={"split_node": Witness(2)})])
    chain.evaluate(noise(np.arange(60) % 2))
    chain.fit(noise(np.arange(60) % 2))
    assert seen == [True] * 3


@pytest.mark.parametrize("seed", range(4))
def test_a_search_works_on_forward_folds_with_a_rare_class_that_comes_late(seed):
    y = (np.random.default_rng(seed).random(300) < 0.08) & (np.arange(300) > 70)
    table = NodeChain([CV(), search()]).evaluate(noise(y.astype(int), times=np.arange(300)))
    assert len(table) == 10
    assert table.attrs["summary"]["Balanced_accuracy"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", ["panel", "staggered"])
def test_a_nested_search_works_with_groups_and_times_and_a_rare_class(layout, seed):
    rng = np.random.default_rng(seed)
    staggered = np.arange(120) // 20 + rng.integers(3, size=120)
    groups = rng.integers(5, size=120) if layout == "panel" else staggered
    data = noise((rng.random(120) < 0.15) * 1, groups=groups, times=np.arange(120) // 4)
    table = NodeChain([CV(5), search()]).evaluate(data)
    assert len(table) >= 2
    assert table["~~Pon_value~~"].between(0, 1).all()


def test_a_class_that_the_past_lacks_is_tested_all_the_same():
    y = np.where(np.arange(120) < 100, np.arange(120) % 2, 2)
    table = NodeChain([CV(5), NEAREST]).evaluate(noise(y, times=np.arange(120)))
    assert table["Accuracy"].iloc[-1] == 0
    assert 0 < table.attrs["summary"]["Balanced_accuracy"] < 0.5


# Copies


def one_hot(rng, levels, columns):
    return np.hstack([np.eye(levels)[rng.integers(levels, size=1000)] for _ in range(columns)])


def passengers(rng):
    rank, family = rng.integers(3, size=900), rng.poisson(0.5, 900)
    fare = (3 - rank) ** 2 * (7 + rng.geometric(0.15, 900) / 8) * (1 + family)
    age = np.where(rng.random(900) < 0.2, np.nan, rng.normal(38 - 6 * rank, 12).round())
    return np.column_stack([rank, family, fare, age, rng.random(900) < 0.35])


def with_ratio(rng):
    height, weight = rng.normal([170, 70], 10, (500, 2)).round().T
    return np.column_stack([height, weight, weight / height**2])


def prose(rng):
    return [" ".join(map(str, words)) for words in rng.integers(500, size=(100, 8))]


def with_gaps(rng):
    return np.where(rng.random((100, 12)) < 0.3, np.nan, rng.normal(size=(100, 12)))


def composite_design(factors):
    corners = 2 * np.indices([2] * factors).reshape(factors, -1).T - 1
    return np.vstack([corners, 1.68 * np.eye(factors), -1.68 * np.eye(factors)])


COARSE = {
    "iris": lambda rng: rng.permutation(load_iris().data),
    "passengers": passengers,
    "ratio": with_ratio,
    "one-hot": lambda rng: one_hot(rng, 2, 8),
    "wide one-hot": lambda rng: sparse.csr_matrix(one_hot(rng, 20, 3)),
    "binary": lambda rng: rng.random((500, 13)) < 0.5,
    "rare binary": lambda rng: rng.random((1000, 60)) < 0.03,
    "questionnaire": lambda rng: rng.normal(rng.normal(size=(700, 1)), 0.2, (700, 20)).round(),
    "columns twice": lambda rng: rng.integers(5, size=(600, 4)).repeat(6, axis=1),
    "design": lambda rng: np.tile(np.indices((3, 4, 5)).reshape(3, -1).T, (5, 1)),
    "composite design": lambda rng: np.tile(composite_design(4), (2, 1)),
    "design with lost runs": lambda rng: np.tile(
        np.indices((3, 4, 5)).reshape(3, -1).T[3:], (2, 1)
    ),
    "doses": lambda rng: np.logspace(-3, 3, 25).repeat(3)[:, None],
    "few kinds": lambda rng: rng.normal(size=(6, 4))[rng.integers(6, size=500)],
    "rare counts": lambda rng: rng.poisson(0.25, (1000, 10)),
    "ages": lambda rng: rng.integers(18, 80, (300, 1)),
    "blank rows": lambda rng: np.vstack([rng.normal(size=(100, 4)), np.zeros((30, 4))]),
}
FINE = {
    "two columns": lambda rng: rng.normal(size=(150, 2)).round(2),
    "one column": lambda rng: rng.normal(size=(150, 1)),
    "binary": lambda rng: rng.random((200, 30)) < 0.5,
    "gaps": with_gaps,
    "small numbers": lambda rng: rng.integers(10, size=(200, 5)),
    "windows": lambda rng: rng.normal(size=(40, 4, 50)),
    "sparse": lambda rng: sparse.random(100, 1000, 0.02, random_state=rng),
    "prose": prose,
    "few rows": lambda rng: rng.normal(size=(12, 5)),
    "frame": lambda rng: pd.DataFrame({"text": prose(rng), "kind": ["a", None] * 50}),
    "dicts": lambda rng: np.array([{"a": a, "b": b} for a, b in rng.random((50, 2)).tolist()]),
}


@pytest.mark.parametrize("name", COARSE)
def test_rows_that_are_equal_by_chance_are_no_copies(name):
    for seed in range(5):
        assert find_copies(COARSE[name](np.random.default_rng(seed))) is None


@pytest.mark.parametrize("name", ["binary", "passengers", "ratio", "design", "rare counts"])
def test_labels_that_follow_from_coarse_columns_show_no_copies(name):
    for seed in range(5):
        X = np.asarray(COARSE[name](rng := np.random.default_rng(seed)), float)
        amounts = np.nan_to_num(X) @ rng.normal(size=X.shape[1])
        assert find_copies(X, amounts) is find_copies(X, amounts > np.median(amounts)) is None


def test_popular_combinations_are_no_copies_if_the_columns_decide_the_label():
    rng = np.random.default_rng(0)
    offers = np.indices((4,) * 6).reshape(6, -1).T
    X = rng.choice(offers, 2000, p=rng.dirichlet(np.ones(len(offers))))
    by_one_column = (X[:, 0] > 1) ^ (rng.random(len(X)) < 0.05)
    for y in (X.sum(axis=1), X.sum(axis=1) > 9, by_one_column):
        assert find_copies(X, y) is None


@pytest.mark.parametrize("is_regression", [False, True])
@pytest.mark.parametrize(("width", "n_levels"), [(5, 5), (12, 2)])
def test_labels_show_copies_of_some_rows_of_a_coarse_table(width, n_levels, is_regression):
    rng = np.random.default_rng(0)
    original = rng.permutation(np.arange(1300) % 1000)
    y = rng.normal(size=1000) if is_regression else rng.integers(2, size=1000)
    data = as_batch(rng.integers(n_levels, size=(1000, width)), y)[original]
    for train, test, _ in draw_folds(CV(3), data, [0], is_regression=is_regression):
        assert not set(original[train]) & set(original[test])


@pytest.mark.parametrize("name", FINE)
def test_copies_are_found_in_any_form_of_data(name):
    for seed in range(5):
        data = as_batch(FINE[name](np.random.default_rng(seed)))
        first, second = find_copies(data[np.tile(np.arange(len(data)), 2)].X).reshape(2, -1)
        assert (first == second).all()
        assert len(set(first)) >= 0.97 * len(data)


@pytest.mark.parametrize("n_copied", [100, 300])
@pytest.mark.parametrize(("width", "scale"), [(5, 1000), (10, 1000), (20, 0)])
def test_copies_are_found_in_a_table_that_is_mostly_zeros(width, scale, n_copied):
    rng = np.random.default_rng(0)
    X = (rng.random((300, width)) < 0.2) * (1 + scale * rng.random((300, width)))
    codes = find_copies(np.vstack([X, X[:n_copied]]))
    assert ((codes[:n_copied] == codes[300:]) == X[:n_copied].any(axis=1)).all()


@needs_shared
def test_the_wine_table_has_copies_and_the_bank_table_has_none():
    wine = pd.read_csv(SHARED / "tables" / "winequality-white.csv", header=None).iloc[:, :-1]
    assert find_copies(wine).max() + 1 == len(wine.drop_duplicates())
    bank = pd.read_csv(SHARED / "tables" / "bank.csv", sep=";").drop(columns=["duration", "y"])
    assert bank.duplicated().any()
    assert find_copies(bank) is None
    assert find_copies(pd.get_dummies(bank)) is None


@pytest.mark.parametrize("node", [CV(5), TrainTest(0.7), transfer(), OwnSplitter(True)], ids=repr)
def test_only_the_copies_of_test_rows_are_dropped_whatever_their_label(node):
    rng = np.random.default_rng(0)
    original = rng.permutation(np.arange(200) % 100)
    data = noise([0] * 100)[original].annotate(
        y=rng.integers(2, size=200), window_names=["a"] * 200
    )
    unguarded = node.fresh().set_params(allow_overlap=True)
    pairs = (draw_folds(each, data, [0], is_regression=False) for each in (node, unguarded))
    for fold, (train, test, _) in zip(*pairs, strict=True):
        assert fold.test.tolist() == test.tolist()
        assert fold.train.tolist() == [row for row in train if original[row] not in original[test]]


@pytest.mark.parametrize("node", [CV(5), TrainTest()], ids=repr)
def test_an_oversampled_class_keeps_its_training_rows_and_does_not_leak(node):
    original = np.append(np.arange(300), np.arange(300, 315).repeat(20))
    data = noise(np.arange(315) // 300)[original]
    for train, test, _ in node.split(data):
        assert not set(original[train]) & set(original[test])
        assert len(train) + len(test) == 600
        assert set(data.y[train]) == set(data.y[test]) == {0, 1}


# Markers


@pytest.mark.parametrize("second_start", [500, 3000])
@pytest.mark.parametrize(
    "node", [CV(4), CV(4, time_dependent=True), TrainTest(), transfer()], ids=repr
)
def test_the_windows_of_a_marker_stay_on_one_side(node, second_start):
    markers = Markers(["left", "right"] * 11 + ["left"], np.arange(1, 24) * 60)
    signal = np.random.default_rng(0).normal(size=(2, 1500))
    definitions = {
        name: {
            "classname": marker,
            "markername": marker,
            "startoffsetms": ms,
            "endoffsetms": ms + 1000,
        }
        for name, marker, ms in [
            ("a", "left", 0),
            ("b", "right", 0),
            ("c", "left", second_start),
            ("d", "right", second_start),
        ]
    }
    source = Stream2TimeSeriesSourceNode(window_defs=definitions)
    data = source.train_and_execute(Recordings([signal], markers=[markers], sfreq=10))
    data = data.annotate(window_names=["a"] * len(data))
    for train, test, _ in node.split(data):
        assert set(np.bincount(test // 2)) <= {0, 2}
        assert len(train) and not set(train // 2) & set(test // 2)


# A splitter of one's own


def test_a_splitter_of_ones_own_is_guarded():
    rows = np.arange(80)
    data = noise(rows % 2, times=rows, groups=rows // 8)
    folds = draw_folds(OwnSplitter(), data, [0], is_regression=False)
    assert [fold.train.tolist() for fold in folds] == [[*range(n)] for n in (16, 40, 56)]


def test_a_subclass_keeps_its_own_split():
    class FirstFold(CV):
        def split(self, data, run=0):
            return super().split(data, run)[:1]

    assert len(NodeChain([FirstFold(), NEAREST]).evaluate(noise(np.arange(40) % 2))) == 1


# Runs


def test_runs_that_repeat_folds_and_results_add_no_rows():
    groups = np.repeat(["S10", "S2", "S1"], 20)
    data = noise(np.arange(60) % 2, groups=groups)
    assert len(NodeChain([CV(), NEAREST]).evaluate(data, runs=3)) == 3
    assert len(NodeChain([CV(4, by_group=False), NEAREST]).evaluate(data, runs=3)) == 12
    seeded = NodeChain([CV(), {"node": "ExtraTreeClassifier"}]).evaluate(data, runs=3)
    assert seeded["__Key_Run__"].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    [record] = NodeChain([search(validation_set={"runs": 3})]).fit(data).search_records()
    assert record.n_folds == 3


def test_held_out_groups_are_named_in_natural_order():
    data = noise(np.arange(60) % 2, groups=np.repeat(["S1", "S10", "S2"], 20))
    table = NodeChain([TrainTest(0.3, random=False), NEAREST]).evaluate(data)
    assert table["__Held_Out__"].tolist() == ["S2, S10"]


# Advice

ROWS = np.arange(60)
TROUBLES = {
    "lonely class": (CV(), noise(np.append(ROWS % 2, 2))),
    "too many splits": (CV(9, stratified=False), noise(ROWS[:8] % 2)),
    "overlap": (CV(2), noise(ROWS % 2, start_ms=ROWS, end_ms=ROWS + 1000)),
    "one class at a time": (CV(), noise(ROWS // 30, times=ROWS // 30)),
    "a group for each class": (CV(), noise(ROWS % 2, times=ROWS, groups=ROWS % 2)),
    "one time": (CV(by_time=True), noise(ROWS % 2, times=ROWS * 0)),
    "own folds part groups": (OwnSplitter(), noise(ROWS % 2, groups=ROWS % 3)),
    "own folds shuffle time": (OwnSplitter(True), noise(np.arange(900) % 2, times=np.arange(900))),
}


@pytest.mark.parametrize("name", TROUBLES)
def test_the_advice_of_a_splitter_works(name):
    node, data = TROUBLES[name]
    with pytest.raises(InputError) as error:
        NodeChain([node, NEAREST]).evaluate(data)
    remedy = yaml.safe_load(re.search(r"Set (.*)\.$", str(error.value))[1])
    table = NodeChain([node.fresh().set_params(**remedy), NEAREST]).evaluate(data)
    assert 0 <= table.attrs["summary"]["Accuracy"] <= 1


def advised_sections(sections, data):
    """Each section of an optimizer that the error for these sections spells out."""
    with pytest.raises(InputError) as error:
        NodeChain([search(**sections)]).fit(data)
    found = re.findall(
        r"(?:validation_set|evaluation): \{.*?\}(?=[ .,])(?!, \w+:)", str(error.value)
    )
    return [yaml.safe_load(each) for each in found]


@pytest.mark.parametrize("name", ["lonely class", "overlap", "one class at a time", "one time"])
def test_the_advice_of_an_inner_splitter_works(name):
    node, data = TROUBLES[name]
    advice = advised_sections({"validation_set": {"split_node": node}}, data)
    sections = {key: value for each in advice for key, value in each.items()}
    assert NodeChain([search(**sections)]).fit(data).best_params_["~~A~~"] in (1, 10)


def test_a_search_takes_fewer_splits_if_a_class_is_in_few_groups():
    person = np.arange(80) // 10
    [record] = NodeChain([search()]).fit(noise(person < 3, groups=person)).search_records()
    assert record.n_folds == 3


def test_the_advice_on_an_undefined_inner_metric_works():
    person = np.arange(80) // 10
    data = noise(np.where(person < 1, 2, person % 2), groups=person)
    [sections] = advised_sections({}, data)
    assert NodeChain([search(**sections)]).fit(data).best_params_["~~A~~"] in (1, 10)


def test_the_advice_on_a_metric_that_needs_more_works_in_a_search():
    data = noise(ROWS % 3)
    with pytest.raises(SpecError, match="name it as ir_class beside the metric"):
        NodeChain([search(evaluation={"metric": "AUC"})]).fit(data)
    assert NodeChain([search(evaluation={"metric": "AUC", "ir_class": 1})]).fit(data).best_params_

    data, entry = noise(ROWS % 2), search(evaluation={"metric": "neg_log_loss"})
    with pytest.raises(FlowoptError, match="PSF right after the classifier"):
        NodeChain([entry]).fit(data)
    entry["parameters"]["nodes"].append({"node": "PSF"})
    assert NodeChain([entry]).fit(data).best_params_
