import json

import numpy as np
import pytest
import yaml
from shared_files import SHARED, needs_shared

from flowopt import FeatureVector, InputError, SpecError
from flowopt.node.registry import find_class
from flowopt_nodes import CrossValidationSplitterNode as CV
from flowopt_nodes import TrainTestSplitterNode as TrainTest
from flowopt_nodes import TransferSplitterNode as Transfer

UNGUARDED = {"by_group": False, "allow_overlap": True}


def batch(y, **annotations):
    return FeatureVector(np.zeros((len(y), 1)), y, **annotations)


def windows(y, step=250.0, **annotations):
    start = np.arange(len(y)) * step
    return batch(y, start_ms=start, end_ms=start + 1000, **annotations)


def transfer(method, **parameters):
    names = {"wdefs_train": ["a", "b"], "wdefs_test": ["b", "c"], "wdefs_split": ["b"]}
    return Transfer(split_method=method, **{"splits": 3, **names, **parameters})


def as_lists(folds):
    return [(fold.train.tolist(), fold.test.tolist()) for fold in folds]


@needs_shared
@pytest.mark.parametrize("case", ["split_plain", "split_time", "split_transfer"])
def test_folds_equal_those_of_pyspace(case):
    folder = SHARED / "pyspace" / "cases" / case
    entries = yaml.safe_load((folder / "spec.yaml").read_text())
    expected = json.loads((folder / "expected.json").read_text())
    samples = expected["samples"]
    data = batch(
        samples["label"],
        start_ms=samples.get("start_ms"),
        end_ms=samples.get("end_ms"),
        window_names=samples.get("wdef_name"),
        recordings=np.cumsum(samples["new_set"]) if "new_set" in samples else None,
    )
    for split in expected["splits"]:
        entry = entries[split["entry"]]
        node = find_class(entry["node"])(**entry.get("parameters", {}), **UNGUARDED)
        node.validate()
        if getattr(node, "split_method", None) == "time":
            continue  # pySPACE loses the last windows there; the next test has the mended blocks
        order = sorted if case == "split_plain" and split["entry"] in (0, 1, 4) else list
        folds = node.split(data, split["run"])
        assert as_lists(folds) == [(f["train"], order(f["test"])) for f in split["folds"]], entry
        assert {fold.run for fold in folds} == {split["run"]}


def test_time_blocks_begin_at_the_first_window_and_keep_the_last():
    start = 50_000 + np.arange(9) * 1000
    data = batch([0] * 9, start_ms=start, end_ms=start + 500, window_names=["b"] * 9)
    tests = [fold.test.tolist() for fold in transfer("time").split(data)]
    assert tests == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]


@pytest.mark.filterwarnings("ignore:CV_Splitter does not stratify")
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    "node",
    [
        CV(4),
        CV(4, stratified=False),
        CV(4, random=False),
        CV(3, time_dependent=True),
        CV(3, time_dependent=True, stratified=False, stratified_class=1),
        TrainTest(),
        TrainTest(0.7, random=False, reverse=True),
        TrainTest(num_train_instances=20, class_label=1),
        transfer("count", random=True, sort=True),
        transfer("count", splits=1, num_split_instances=20, sort=True),
        transfer("time"),
        transfer("set_flag"),
        transfer("all_data"),
    ],
    ids=repr,
)
def test_no_group_and_no_instant_is_on_both_sides(node, grouped):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        start = rng.uniform(0, 60_000, 200)
        data = batch(
            rng.integers(2, size=200),
            start_ms=start,
            end_ms=start + rng.uniform(100, 1500, 200),
            recordings=rng.choice(["r1", "r2", "r3"], 200),
            groups=rng.integers(2 + seed, size=200) if grouped else None,
            window_names=rng.choice(list("abc"), 200),
        )
        for train, test, _ in node.split(data, seed):
            a, b = data.take(train), data.take(test)
            assert len(a) and len(b)
            overlaps = (a.start_ms[:, None] < b.end_ms) & (b.start_ms < a.end_ms[:, None])
            assert not (overlaps & (a.recordings[:, None] == b.recordings)).any()
            assert not grouped or not set(a.groups) & set(b.groups)


@pytest.mark.parametrize("seed", range(30))
def test_group_folds_hold_both_classes_if_the_groups_allow(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 40, rng.integers(12, 30))
    groups = np.repeat(np.arange(len(sizes)), sizes)
    y = rng.random(len(groups)) < rng.choice([0, 0.1, 1], len(sizes))[groups]
    splits = min(5, len(set(groups[y])), len(set(groups[~y])))
    folds = CV(splits).split(batch(y, groups=groups), seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(y)))
    assert [len(set(y[fold.test])) for fold in folds] == [2] * splits


def test_many_groups_are_shared_out_evenly_and_a_rare_class_reaches_every_fold():
    groups = np.arange(30_000) // 3
    y = np.where(groups % 2000 == 7, 2, groups % 2)
    for fold in CV(5).split(batch(y, groups=groups)):
        assert np.bincount(y[fold.test]) == pytest.approx([3000, 3000, 3], rel=0.02)


def test_group_folds_follow_the_run_number():
    rng = np.random.default_rng(0)
    data = batch(rng.integers(2, size=300), groups=rng.integers(20, size=300))
    for node in (CV(4), TrainTest(0.75)):
        assert as_lists(node.split(data, 1)) == as_lists(node.split(data, 1))
        assert as_lists(node.split(data, 1)) != as_lists(node.split(data, 2))
        assert len(node.split(data, 1)[0].train) == pytest.approx(225, abs=15)


def test_few_groups_are_a_fold_each_and_one_group_is_none():
    y = np.arange(30) % 2
    folds = CV(10).split(batch(y, groups=np.repeat(["b", "a", "c"], 10)))
    assert [fold.test[0] for fold in folds] == [10, 0, 20]
    plain = as_lists(CV(3).split(batch(y)))
    assert as_lists(CV(3).split(batch(y, groups=["a"] * 30))) == plain
    assert as_lists(CV(3, **UNGUARDED).split(windows(y, groups=np.arange(30) // 5))) == plain


def test_windows_that_only_touch_or_are_of_other_recordings_do_not_overlap():
    y = np.arange(30) % 2
    plain = as_lists(CV(3).split(batch(y)))
    start = np.arange(30) * 1000 / 300
    assert as_lists(CV(3).split(batch(y, start_ms=start, end_ms=start + 1000 / 300))) == plain
    assert as_lists(CV(3).split(windows(y, step=0, recordings=np.arange(30)))) == plain


def test_overlapping_windows_are_cut_into_blocks_and_lose_only_their_edges():
    middle = CV(5).split(windows(np.arange(100) % 2))[2]
    assert middle.test.tolist() == list(range(40, 60))
    assert middle.train.tolist() == [*range(37), *range(63, 100)]
    [fold] = TrainTest(0.7).split(windows(np.arange(100) % 2))
    assert as_lists([fold]) == [(list(range(67)), list(range(70, 100)))]


@pytest.mark.parametrize("node", [CV(5), TrainTest()], ids=repr)
def test_blocks_hold_both_classes_when_one_class_follows_the_other(node):
    y = np.repeat([0, 1], 50)
    for fold in node.split(windows(y)):
        assert set(y[fold.train]) == set(y[fold.test]) == {0, 1}


def test_stratified_class_has_no_effect_on_stratified_folds():
    data = windows(np.arange(30) % 2, step=2000)
    node = CV(3, time_dependent=True, stratified_class=1)
    node.validate()
    assert as_lists(node.split(data)) == as_lists(CV(3, time_dependent=True).split(data))


def test_a_regression_is_split_without_labels():
    folds = CV(4).split(FeatureVector(np.zeros((10, 1))))
    assert [fold.test.tolist() for fold in folds] == [[9, 4, 0], [5, 2], [7, 1, 3], [6, 8]]


def test_a_fit_without_test_data_keeps_the_training_definitions():
    data = batch([0] * 4, window_names=list("cabc"))
    assert transfer("count").training_rows(data).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("node", "data", "message"),
    [
        (CV(5), batch(list("aaaab")), "'b' has one sample"),
        (CV(5, stratified=False), batch([0, 1, 0]), "5 splits of 3 samples"),
        (CV(2, time_dependent=True), batch([0, 1]), "needs each window's start_ms"),
        (CV(2, time_dependent=True), windows([0] * 9), "2 splits of 1 trials"),
        (CV(2), windows([0, 1] * 3, step=10), "overlaps a test window"),
        (CV(2), batch([0, 1, 0, 1], groups=[1, 2, np.nan, 1]), "groups are missing"),
        (CV(2), batch(np.array(["a", None, "a"], object)), "labels are missing"),
        (TrainTest(0.01), batch([0, 1]), "none of the 2 samples"),
        (TrainTest(num_train_instances=3), batch(["Target", "x"]), "1 samples of Target"),
        (transfer("count"), batch([0], window_names=["z"]), "wdefs_train. The data has: z"),
    ],
)
def test_data_that_cannot_be_split_is_explained(node, data, message):
    with pytest.raises(InputError, match=message):
        node.split(data)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (CV(1), "splits must be at least 2"),
        (TrainTest(70), "train_ratio"),
        (transfer("set_flag_reverse"), "not supported"),
        (transfer("count", wdefs_split=None), "wdefs_split"),
    ],
)
def test_bad_parameters_are_named(node, message):
    with pytest.raises(SpecError, match=message):
        node.validate()
