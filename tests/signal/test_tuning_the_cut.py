"""Filters on the continuous signal, and the limits of the windows, as variables of a search."""

from pathlib import Path
from textwrap import indent

import mne
import numpy as np
import pandas as pd
import pytest
from commandline import flowopt
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import butter, sosfiltfilt
from shared_files import SHARED, needs_shared
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import PredefinedSplit, cross_val_score

from flowopt import InputError, NodeChain, Recordings, SpecError, TimeSeries
from flowopt.chain.trials import as_trials
from flowopt.data import Markers
from flowopt_nodes import ButterworthFilterNode, CropNode
from flowopt_nodes import CrossValidationSplitterNode as CV

SPEC = """
- node: CV_Splitter
  parameters: {splits: 3}
- node: Grid_Search
  parameters:
    optimization: {ranges: RANGES}
    validation_set: {splits: 3}
    evaluation: {metric: AUC}
    nodes:
      - node: Butterworth_Filter
        parameters: {pass_band: ~~BAND~~, target_frequency: ~~RATE~~}
      - node: EEG_Source
        parameters:
          no_overlap: True
          window_defs:
            a: {classname: T1, markername: T1, startoffsetms: ~~START~~, endoffsetms: ~~END~~}
            b: {classname: T2, markername: T2, startoffsetms: ~~START~~, endoffsetms: ~~END~~}
      - node: Log_Variance_Features
      - node: LinearDiscriminantAnalysis
"""


def spec(band="[[2, 6], [8, 12]]", start="[0, 500]", end="[400, 1000]", rate="[null]"):
    ranges = f"{{~~BAND~~: {band}, ~~START~~: {start}, ~~END~~: {end}, ~~RATE~~: {rate}}}"
    return SPEC.replace("RANGES", ranges)


def recordings(count=1, apart=120, **annotations):
    """T2 is followed by a burst of 10 Hz from 500 to 1000 ms, and before that by loud noise."""
    rng, positions = np.random.default_rng(0), 50.4 + apart * np.arange(60)
    signals, markers = [], []
    for _ in range(count):
        names = rng.permutation(["T1", "T2"] * 30)
        signal = rng.normal(size=(2, 60 * apart))
        for name, at in zip(names[:-1], positions[:-1].astype(int), strict=True):
            signal[0, at + 50 : at + 100] += (name == "T2") * np.sin(np.arange(50) * np.pi / 5)
            signal[0, at + 10 : at + 25] *= rng.uniform(1, 10)
        signals.append(signal)
        markers.append(Markers(names, positions))
    return Recordings(signals, markers, sfreq=100, **annotations)


def test_a_single_recording_tunes_band_and_window_and_the_winner_is_a_plain_chain(tmp_path):
    data = recordings()
    chain = NodeChain.from_yaml(spec(rate="[null, 50]")).fit(data)
    assert (chain.best_params_["~~BAND~~"], chain.best_params_["~~START~~"]) == ([8, 12], 500)
    plain = NodeChain([node.fresh() for node in chain.nodes_[1].nodes_]).fit(data)
    chain.save(tmp_path / "model")
    new = recordings(2)[1:]
    assert_array_equal(
        NodeChain.load(tmp_path / "model").decision_function(new), plain.decision_function(new)
    )


@pytest.mark.filterwarnings("ignore:Left out")
def test_folds_keep_the_widest_windows_apart_and_all_candidates_cut_the_same_markers():
    data = recordings(apart=80)
    data = data.with_markers([data.markers[0]._replace(bad_spans=[[1505, 1506]])])
    [_, search] = NodeChain.from_yaml(spec(start="[-200, 0]", rate="[null, 25]")).nodes
    with pytest.warns(UserWarning, match="on a bad span"):
        trials = as_trials(data, [search])
    assert len(trials) == 57  # the last is too late for 1000 ms, and two reach the bad span
    flows, _ = search.outermost_candidates()
    for band_pass, source, *_ in flows:
        windows = source.execute(band_pass.execute(trials))
        alone = source.execute(band_pass.execute(data))
        assert_array_equal(windows.X, alone.X[np.isin(alone.start_ms, windows.start_ms)])
        for train, test, _ in CV(3).split(trials):
            starts, ends = windows.start_ms, windows.end_ms
            assert not (
                (starts[train, None] < ends[test]) & (starts[test] < ends[train, None])
            ).any()


def test_a_window_that_the_folds_did_not_foresee_is_refused():
    [_, narrow], [_, wide] = (
        NodeChain.from_yaml(spec(end=end)).nodes for end in ("[600]", "[700]")
    )
    with pytest.raises(InputError, match="beyond what the folds keep apart"):
        wide.planned_nodes()[1].execute(as_trials(recordings(), [narrow]))


def test_limits_from_ranges_never_fail_a_candidate():
    text = spec(start="eval(Real(0, 300))", end="eval(Real(996, 1000))")
    text = text.replace("Grid_Search", "Random_Search").replace("{ranges", "{n_iter: 20, ranges")
    search = NodeChain.from_yaml(text).fit(recordings()).nodes_[1]
    assert [trial.is_complete for trial in search.record_.trials] == [True] * 20


def test_a_pattern_search_may_walk_to_the_ends_of_its_ranges():
    text = spec("[[8, 12]]", "eval(Real(0, 500))", "eval(Real(600, 1000))")
    text = text.replace("Grid_S", "Pattern_S").replace("{ranges", "{stop_step_size: 0.2, ranges")
    trials = NodeChain.from_yaml(text).fit(recordings()).nodes_[1].record_.trials
    assert len(trials) > 3
    assert not any(trial.error for trial in trials)


def test_markers_cannot_be_variables():
    text = spec(rate="[T1, T3]").replace(", target_frequency: ~~RATE~~", "")
    with pytest.raises(SpecError, match="scored on the same markers"):
        NodeChain.from_yaml(text.replace("markername: T1", "markername: ~~RATE~~")).fit(
            recordings()
        )


def test_subjects_are_held_out_around_the_search_from_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = recordings(3)
    for number, (signal, markers) in enumerate(zip(data.X, data.markers, strict=True), 1):
        table = pd.DataFrame({"time": np.arange(7200) / 100, "C3": signal[0], "C4": signal[1]})
        table.loc[markers.positions.astype(int), "Marker"] = markers.names
        table.to_csv(f"sub-{number}.csv", index=False)
    Path("spec.yaml").write_text(spec(end="[1000]"))
    done = flowopt("run spec.yaml --input sub-*.csv --output out")
    assert done.status == 0, done.err
    results = pd.read_csv("out/results.csv")
    assert results["__Held_Out__"].tolist() == ["sub-1", "sub-2", "sub-3"]
    assert results["~~START~~"].tolist() == [500] * 3
    assert results["AUC"].min() > 0.9


@needs_shared
def test_nested_scores_equal_those_of_mne_and_scikit_learn():
    raw = mne.io.read_raw_edf(SHARED / "eeg/S001R06.edf", preload=True, verbose="error")
    raw.pick(["C3..", "Cz..", "C4.."])
    events, _ = mne.events_from_annotations(raw, {"T1": 1, "T2": 2}, verbose="error")
    y, features = events[:, 2], {}
    for band in [(8, 14), (14, 30)]:
        sections = butter(4, band, "bandpass", fs=160, output="sos")
        filtered = raw.copy().apply_function(lambda x, sos=sections: sosfiltfilt(sos, x))
        for end in (1500, 3500):
            epochs = mne.Epochs(filtered, events, None, 0.5, end / 1000, None, verbose="error")
            features[band, end] = np.log(epochs.get_data(verbose="error")[..., :-1].var(axis=2))

    def auc(X, rows, folds):
        model = LinearDiscriminantAnalysis()
        return cross_val_score(model, X[rows], y[rows], cv=folds, scoring="roc_auc").mean()

    def folds(rows, run):
        parts = np.empty(len(rows))
        for number, fold in enumerate(
            CV(3).split(TimeSeries(np.zeros((len(rows), 1, 1)), y[rows]), run)
        ):
            parts[fold.test] = number
        return PredefinedSplit(parts)

    everything, inner, outer = np.arange(len(y)), [], []
    for train, test in folds(everything, 0).split():
        scores = {key: auc(X, train, folds(train, 0)) for key, X in features.items()}
        best = min(scores, key=lambda key: (-round(scores[key], 12), key))
        inner.append(scores[best])
        outer.append(auc(features[best], everything, [(train, test)]))
    table = NodeChain.from_yaml(spec("[[8, 14], [14, 30]]", "[500]", "[1500, 3500]")).evaluate(raw)
    assert_allclose(table["~~Pon_value~~"], inner)
    assert_allclose(table["AUC"], outer)


def test_crop_goes_by_the_time_from_the_event():
    windows = TimeSeries(np.arange(10.0)[None, None], sfreq=100, first_sample_ms=-20)
    cropped = CropNode(0, 50).execute(windows)
    assert (cropped.X.ravel().tolist(), cropped.first_sample_ms) == ([2, 3, 4, 5, 6], 0)
    assert CropNode(15).execute(cropped).X.ravel().tolist() == [4, 5, 6]
    assert CropNode(end_ms=80).execute(windows).shape == windows.shape
    with pytest.raises(InputError, match="windows from -20 to 80 ms"):
        CropNode(0, 500).execute(windows)
    with pytest.raises(InputError, match="holds no sample"):
        CropNode(0.1, 0.5).execute(windows)


def test_permuted_labels_and_shuffled_channels_reach_windows_that_are_cut_later():
    chain = NodeChain.from_yaml(spec(band="[[8, 12]]", start="[500]", end="[1000]"))
    results = chain.evaluate(recordings(), permutations=2, importance=True)
    test = results.attrs["permutation_test"]
    assert max(test["scores"]) < 0.75 < test["score"]
    assert results.attrs["importance"]["feature"][0] == "0"
    assert sorted(results.attrs["predictions"]["row"]) == list(range(59))  # the last is cut off


@pytest.mark.parametrize("data", [recordings(2), recordings(apart=90)], ids=["two", "overlapping"])
def test_more_permutations_filter_no_more_recordings(monkeypatch, data):
    calls, counts, process = [], [], ButterworthFilterNode._process
    monkeypatch.setattr(
        ButterworthFilterNode, "_process", lambda *a: calls.append(1) or process(*a)
    )
    chain = NodeChain.from_yaml(spec(start="[0]", end="[1000]"))
    for permutations in (0, 3):
        calls.clear()
        chain.evaluate(data, permutations=permutations)
        counts.append(len(calls))
    assert counts[1] <= 2 * counts[0]


@pytest.mark.parametrize("choices", ["[[a], [b]]", "[[a], [c, b]]"])
def test_importance_follows_the_channels_that_each_split_chose(choices):
    """The burst is in channel a for the first subject, and in b for the second."""
    plain = recordings(2)
    signals = [plain.X[0][[0, 1, 1]], plain.X[1][[1, 0, 1]]]
    data = Recordings(signals, plain.markers, sfreq=100, channel_names=list("abc"), subjects=[1, 2])
    selection = "      - {node: Channel_Selection, parameters: {selected_channels: ~~USED~~}}\n"
    text = (
        spec(band="[[8, 12]]", start="[500]", end=f"[1000], ~~USED~~: {choices}")
        .replace("{splits: 3}", "{splits: 2, within: subject}", 1)
        .replace("    nodes:\n", "    nodes:\n" + selection)
    )
    results = NodeChain.from_yaml(text).evaluate(data, importance=True)
    importance = results.attrs["importance"].set_index("feature")["importance"]
    assert [used[-1] for used in results["~~USED~~"]] == ["a", "a", "b", "b"]
    assert importance[["a", "b"]].between(0.15, 0.35).all()  # a loss of a half, on half the splits


@pytest.mark.parametrize("splitter", ["", "- node: CV_Splitter"])
def test_an_optimizer_of_filters_alone_is_told_to_take_in_the_source(splitter):
    text = f"""{splitter}
- node: Grid_Search
  parameters:
    optimization:
      ranges:
        ~~BAND~~: [[2, 6], [8, 12]]
    nodes:
      - node: Butterworth_Filter
        parameters:
          pass_band: ~~BAND~~
- node: EEG_Source
  parameters:
    window_defs:
      a: {{classname: T1, markername: T1, startoffsetms: 500, endoffsetms: 1000}}
      b: {{classname: T2, markername: T2, startoffsetms: 500, endoffsetms: 1000}}
- node: Log_Variance_Features
- node: LinearDiscriminantAnalysis
"""
    with pytest.raises(SpecError, match="move the source into the optimizer's nodes"):
        NodeChain.from_yaml(text).fit(recordings())
    start, end = text.index("- node: EEG_Source"), text.index("- node: Log_Variance")
    advised = text[:start] + indent(text[start:end], " " * 6) + text[end:]
    assert NodeChain.from_yaml(advised).fit(recordings()).best_params_ == {"~~BAND~~": [8, 12]}
