"""The sinks that write data sets, and the operations that read them."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from commandline import flowopt
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import loadmat
from shared_files import SHARED, needs_shared

from flowopt import FeatureVector, NodeChain, TimeSeries
from flowopt.data.batch import ANNOTATIONS
from flowopt.errors import SpecError
from flowopt.io import load_input
from flowopt.io.archives import write_archive
from flowopt.io.epochs import read_epochs

SPLIT = {"node": "CV_Splitter", "parameters": {"splits": 3}}
SCALE, FEATURES, WINDOWS = "StandardScaler", "Feature_Vector_Sink", "Time_Series_Sink"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, y = np.random.default_rng(0), np.tile(["left", "it's right"], 30)
    X = 1e-9 * (rng.standard_normal((60, 4, 8)) + 0.3 * (y == "left")[:, None, None])
    groups = np.repeat(list("abcdef"), 10)
    np.savez("table.npz", X=X[..., 0], y=y, groups=groups, feature_names=["a", "b c", "d,e", "f"])
    np.savez("windows.npz", X=X, y=y, groups=groups, sfreq=8, channel_names=list("wxyz"))


def run(source, output, *nodes, options="", **keys):
    chain = [{"node": node} if isinstance(node, str) else node for node in nodes]
    Path("spec.yaml").write_text(yaml.safe_dump({"node_chain": chain, **keys}))
    return flowopt(f"run spec.yaml {options}", "--input", source, "--output", output)


def succeed(*arguments, **keys):
    finished = run(*arguments, **keys)
    assert finished.status == 0, finished.err
    return finished


def scores(folder):
    """The classifier's score for each test sample of each run and split."""
    columns = pd.read_csv(f"{folder}/predictions.csv").filter(like="score")
    assert columns.size
    return columns.to_numpy()


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_parts_of_a_split_data_set_are_freed_as_they_are_joined():
    X = np.random.default_rng(0).normal(size=(10, 100, 4, 250))
    Path("metadata.yaml").write_text("{archive_pattern: x_sp_tt.npz, train_test: True, splits: 5}")
    for index, part in enumerate(X):
        side = "test" if index % 2 else "train"
        write_archive(TimeSeries(part), Path(f"x_sp{index // 2}_{side}.npz"))
    load_input(Path.cwd())  # so that imports do not count
    tracemalloc.start()
    try:
        [dataset] = load_input(Path.cwd())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(dataset.data.X, np.concatenate(X))
    assert peak < 2.5 * X.nbytes  # this counts the joined array in full before it is written to


def test_an_archive_keeps_all_that_is_known_about_the_windows():
    known = {name: np.arange(3.0) + index for index, name in enumerate(ANNOTATIONS)}
    known |= {"y": np.array(["010", "é", ""], object), "times": np.arange(3).astype("M8[D]")}
    X = np.ones((3, 2, 4), np.float32)
    data = TimeSeries(X, sfreq=12.5, channel_names=["C3", "C4"], first_sample_ms=-80, **known)
    data = data.replace(extras={"site": np.array(list("aab"))}, spare=X[:, :1], spare_names=["EOG"])
    write_archive(data, Path("sub-07.npz"))
    again = read_epochs("sub-07.npz")
    assert again.X.dtype == np.float32
    np.testing.assert_equal(vars(again), vars(data))


def test_an_archive_keeps_sparse_features_and_columns_of_text():
    write_archive(FeatureVector(sparse.eye(3, 50, format="csr")), Path("sparse.npz"))
    assert (sparse.eye(3, 50) != read_epochs("sparse.npz").X).nnz == 0
    frame = pd.DataFrame({"town": ["Köln", np.nan, "007"], "age": [1.5, np.nan, 3]})
    write_archive(FeatureVector(frame), Path("frame.npz"))
    pd.testing.assert_frame_equal(read_epochs("frame.npz").X, frame)


@pytest.mark.parametrize("storage_format", [None, ["csv", "real"]])
def test_two_operations_score_as_one_does(storage_format):
    # Of so few groups, two runs would draw the same ones.
    split = {"node": "TrainTestSplitter", "parameters": {"random": True, "by_group": False}}
    succeed("table.npz", "whole", split, SCALE, "SVC", runs=3)
    succeed("table.npz", "first", split, SCALE, FEATURES, runs=3, storage_format=storage_format)
    succeed("first", "second", "SVC")
    assert_array_equal(scores("second"), scores("whole"))


def test_a_later_splitter_keeps_the_groups_apart():
    succeed("windows.npz", "unsplit", WINDOWS, storage_format="pickle")
    succeed("unsplit", "split", SPLIT, "Time_Domain_Features", FEATURES)
    [(name, data, folds, *_)] = load_input("split")
    assert (name, len(folds[0])) == ("windows", 3)
    for train, test, _ in folds[0]:
        assert sorted([*set(data.groups[train]), *set(data.groups[test])]) == list("abcdef")


def test_merge_joins_the_windows_of_data_that_is_not_split():
    merging = {"node": WINDOWS, "parameters": {"merge": True}}
    assert "4 channels x 480 samples" in succeed("windows.npz", "merged", merging).out
    data = load_input("merged")[0].data
    assert_array_equal(data.X, [np.hstack(np.load("windows.npz")["X"])])
    assert (list(data.y), data.sfreq, data.channel_names) == (["Window"], 8, list("wxyz"))
    assert "merge would join training and test" in run("windows.npz", "split", SPLIT, merging).err


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("lambda x: x[0].start_time", [1, 0, 3, 2]),
        ("lambda (window, label): window.end_time", [0, 1, 3, 2]),
        ("lambda pair: pair[1]", [1, 3, 0, 2]),
    ],
)
def test_sort_string_orders_the_windows_with_all_that_is_known_of_them(text, order):
    times = {"start_ms": [5, 0, 2, 1], "end_ms": [6, 9, 4, 3], "recordings": list("rrss")}
    windows = TimeSeries(np.arange(8.0).reshape(4, 1, 2), list("baba"), **times)
    write_archive(windows, Path("timed.npz"))
    succeed("timed.npz", "sorted", {"node": WINDOWS, "parameters": {"sort_string": text}})
    data = load_input("sorted")[0].data
    for name in ("X", "y", "start_ms"):
        assert_array_equal(getattr(data, name), getattr(windows, name)[order])


@pytest.mark.parametrize(
    ("text", "message"),
    [("lambda x: x[0].tag", "sort_string must be"), ("lambda x: x[0].start_time", "have none")],
)
def test_a_sort_string_that_cannot_be_followed_is_an_error(text, message):
    sink = {"node": WINDOWS, "parameters": {"sort_string": text}}
    assert message in run("windows.npz", "sorted", sink).err


def test_stored_splits_cannot_be_split_again():
    succeed("table.npz", "first", "All_Train_Splitter", SCALE, FEATURES)
    assert "table is split already. Remove CV_Splitter" in run("first", "second", SPLIT, "SVC").err


def test_copies_of_samples_are_no_further_evidence():
    each_group = {"node": "CV_Splitter", "parameters": {"splits": 6}}
    assert "recur in 2 of 3 runs" in succeed("table.npz", "first", each_group, FEATURES, runs=3).out
    assert list(load_input("first")[0].folds) == [0]
    assert "split and processed beforehand" in run("first", "second", "SVC", permutations=20).err


def test_nothing_learns_from_data_that_is_yet_to_be_split():
    finished = run("table.npz", "first", SCALE, FEATURES)
    assert "StandardScaler learns from the data, but the chain has no splitter" in finished.err
    assert not list(Path("first").glob("{*"))


def test_features_that_differ_by_split_lose_their_names_and_keep_their_values():
    select = {"node": "SelectKBest", "parameters": {"k": 2}}
    succeed("windows.npz", "whole", SPLIT, "Time_Domain_Features", SCALE, select, "SVC")
    succeed("windows.npz", "first", SPLIT, "Time_Domain_Features", SCALE, select, FEATURES)
    succeed("first", "second", "SVC")
    assert_array_equal(scores("second"), scores("whole"))
    assert load_input("first")[0].data.feature_names is None


def test_parameters_are_inherited_even_if_hidden_or_set_again():
    pca = {"node": "sklearn.decomposition.PCA", "parameters": {"n_components": "${__N__}"}}
    ranges = {"parameter_ranges": {"__N__": [1, 2]}}
    succeed("table.npz", "first", SPLIT, SCALE, pca, FEATURES, **ranges)
    assert sorted(path.name for path in Path("first").glob("{*")) == [
        "{table}{__N__#1}",
        "{table}{__N__#2}",
    ]
    svc = {"node": "SVC", "parameters": {"C": "${__N__}"}}
    succeed("first", "second", svc, parameter_ranges={"__N__": [5]})
    rows = pd.read_csv("second/results.csv")[["__Dataset__", "input__N__", "__N__"]]
    assert rows.to_numpy().tolist() == [["table", 1, 5]] * 3 + [["table", 2, 5]] * 3

    succeed("table.npz", "first", SPLIT, SCALE, pca, FEATURES, hide_parameters=["__N__"], **ranges)
    assert [each.data.shape[1] for each in load_input("first")] == [1, 2]


@pytest.mark.parametrize("storage_format", ["csv", "arff"])
def test_a_table_for_other_programs_keeps_small_numbers(storage_format):
    succeed("table.npz", "out", FEATURES, storage_format=storage_format)
    path = Path("out/{table}/metadata.yaml")
    metadata = yaml.safe_load(path.read_text())
    del metadata["archive_pattern"]  # so that the table is read as one that pySPACE wrote
    path.write_text(yaml.safe_dump(metadata))
    data, original = load_input("out")[0].data, read_epochs("table.npz")
    assert_allclose(data.numeric(), original.X, rtol=1e-14)
    assert (data.feature_names, list(data.y)) == (original.feature_names, list(original.y))


def test_windows_for_other_programs():
    original, stem = read_epochs("windows.npz"), "{windows}/data_run0/time_series_sp0_test"
    succeed("windows.npz", "mat", WINDOWS, storage_format="mat")
    assert_array_equal(loadmat(f"mat/{stem}.mat")["data"], original.X.T)
    succeed("windows.npz", "csv", WINDOWS, storage_format="csv")
    table = pd.read_csv(f"csv/{stem}.csv")
    assert_allclose(table["x"], original.X[:, 1].ravel())
    assert table["marker"].dropna().to_dict() == dict(
        zip(range(0, 480, 8), original.y, strict=True)
    )
    assert_array_equal(load_input("csv")[0].data.X, original.X)


def test_no_input_and_no_file_of_the_user_is_lost():
    succeed("table.npz", "first", FEATURES)
    Path("first/{table}/notes.txt").write_text("mine")
    before = files_in("first")
    assert "which this command reads" in run("first", "first", SPLIT, FEATURES).err
    assert files_in("first") == before

    too_many = {"node": "sklearn.decomposition.PCA", "parameters": {"n_components": 9}}
    assert "kept in first/earlier_run" in run("table.npz", "first", SPLIT, too_many, FEATURES).err
    assert len(load_input("first/earlier_run")[0].data) == 60
    succeed("table.npz", "first", SPLIT, FEATURES)
    assert Path("first/{table}/notes.txt").read_text() == "mine"

    Path("other/{table}").mkdir(parents=True)
    Path("other/{table}/metadata.yaml").write_text("mine")
    assert "will not replace it" in run("table.npz", "other", FEATURES).err


def test_nil_sink_keeps_only_what_nodes_store():
    succeed("windows.npz", "out", SPLIT, {"node": "CSP", "parameters": {"store": True}}, "Nil_Sink")
    endings = sorted(path.suffix for path in files_in("out/{windows}"))
    assert endings == [".json"] * 3 + [".yaml"]
    assert "its chain ended in Nil_Sink" in run("out", "next", "SVC").err


def test_bad_requests_and_damaged_files_are_named():
    assert (
        "cannot write storage_format 'mat'"
        in run("table.npz", "a", FEATURES, storage_format="mat").err
    )
    assert "no scores to analyse" in run("table.npz", "a", FEATURES, options="--importance").err
    with pytest.raises(SpecError, match="Feature_Vector_Sink gives no scores"):
        NodeChain([SPLIT, {"node": FEATURES}]).evaluate(read_epochs("table.npz"))
    succeed("table.npz", "first", SPLIT, FEATURES)
    assert "wrote it with its labels" in run("first", "b", "SVC", group_column="a").err
    part = Path("first/{table}/data_run0/features_sp1_test.npz")
    part.write_bytes(part.read_bytes()[:200])
    assert f"{part}: cannot read it" in run("first", "b", "SVC").err


@needs_shared
def test_windowing_and_then_classifying_a_real_recording():
    window = {"startoffsetms": 500, "endoffsetms": 2500}
    definitions = {
        "hands": {"classname": "Hands", "markername": "T1", **window},
        "feet": {"classname": "Feet", "markername": "T2", **window},
    }
    cut = [
        {"node": "Butterworth_Filter", "parameters": {"pass_band": [8, 30]}},
        {"node": "EEG_Source", "parameters": {"window_defs": definitions}},
    ]
    csp = {"node": "CSP", "parameters": {"retained_channels": 4}}
    classify = [SPLIT, csp, "Log_Variance_Features", "Shrinkage_LDA"]
    recording = SHARED / "eeg/S001R06.edf"
    succeed(recording, "whole", *cut, *classify)
    succeed(recording, "windows", *cut, WINDOWS)
    succeed("windows", "scores", "Time_Series_Source", *classify)
    assert_allclose(scores("scores"), scores("whole"))
    data = load_input("windows")[0].data
    assert (data.shape, data.sfreq, data.first_sample_ms) == ((15, 64, 321), 160, 500)
    assert set(data.window_names) == {"hands", "feet"}
    assert_allclose(data.start_ms - data.marker_ms, 500)


def test_a_data_set_whose_name_was_left_empty_goes_by_its_folder():
    succeed("table.npz", "first", FEATURES)
    path = Path("first/{table}/metadata.yaml")
    path.write_text(path.read_text().replace("input_dataset_name: table", "input_dataset_name:"))
    assert load_input("first")[0].name == "{table}"
