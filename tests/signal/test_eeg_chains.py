"""Whole chains on EEG: reference scores, leaks, and saved models."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shared_files import SHARED, needs_shared

from flowopt import InputError, NodeChain, TimeSeries
from flowopt.data import Markers, Recordings
from flowopt.io.epochs import read_epochs
from flowopt.io.recordings import read_recordings
from flowopt.spec import load_yaml
from flowopt_nodes import (
    CrossValidationSplitterNode,
    Stream2TimeSeriesSourceNode,
    SyntheticEEGSourceNode,
)

FLAT = "- node: Time_Domain_Features"
LOG_VARIANCE = "- node: Log_Variance_Features"
XDAWN = """- node: xDAWN
  parameters: {retained_channels: 2, erp_class_label: $__POSITIVE__, center: True}
"""
CSP = "- node: CSP\n  parameters: {retained_channels: 4, center: True}\n"
REFERENCE = """
- node: Time_Series_Source
- node: Butterworth_Filter
  parameters: {pass_band: $__BAND__, target_frequency: $__RATE__}
- node: CV_Splitter
  parameters: {splits: 21}
FEATURES
- node: Gaussian_Feature_Normalization
- node: Shrinkage_LDA
- node: Classification_Performance_Sink
  parameters: {ir_class: $__POSITIVE__, calc_train: False}
"""
#: Pass band, rate after downsampling, positive class.
SETTINGS = {
    "muse_p300": ([1, 15], 32, "Target"),
    "muse_n170": ([1, 30], 64, "Face"),
    "physionet_hands_feet": ([8, 30], 160, "Hands"),
    "physionet_left_right": ([8, 30], 160, "Right"),
}
WINDOWS = """
window_defs:
  standard: {classname: Standard, markername: 1, startoffsetms: 0, endoffsetms: 500}
  target: {classname: Target, markername: 2, startoffsetms: 0, endoffsetms: 500}
"""
FILTER = "- node: Butterworth_Filter\n  parameters: {pass_band: [1, 12]}\n"
SOURCE = "- node: EEG_Source\n  parameters: {windower_spec_file: windows.yaml}\n"
LEARNERS = f"{FLAT}\n- node: Shrinkage_LDA\n"


@cache
def epochs(name):
    return read_epochs(SHARED / f"eeg/{name}.npz")


def reference_chain(name, features):
    values = dict(zip(("__BAND__", "__RATE__", "__POSITIVE__"), SETTINGS[name], strict=True))
    return NodeChain.from_yaml(REFERENCE.replace("FEATURES", features), values)


@needs_shared
@pytest.mark.parametrize(
    ("name", "groups", "features", "auc", "balanced_accuracy"),
    [
        ("muse_p300", "sub1_ses1", XDAWN + FLAT, 0.7080, 0.5789),
        ("muse_p300", "sub1_ses1", FLAT, 0.7078, 0.5920),
        ("muse_p300", "", XDAWN + FLAT, 0.6692, 0.5134),
        ("muse_p300", "", FLAT, 0.6998, 0.5288),
        ("muse_n170", "", XDAWN + FLAT, 0.5743, 0.5428),
        ("muse_n170", "", FLAT, 0.6212, 0.5934),
        ("physionet_hands_feet", "", CSP + LOG_VARIANCE, 0.9940, 0.9792),
        ("physionet_hands_feet", "", LOG_VARIANCE, 0.9613, 0.9092),
        ("physionet_left_right", "", CSP + LOG_VARIANCE, 0.8512, 0.7723),
        ("physionet_left_right", "", LOG_VARIANCE, 0.6756, 0.5402),
    ],
    ids=range(10),
)
def test_reference_scores(name, groups, features, auc, balanced_accuracy):
    data = epochs(name)[np.strings.startswith(epochs(name).groups, groups)]
    means = (
        reference_chain(name, features)
        .evaluate(data, groups=data.groups)[["AUC", "Balanced_accuracy"]]
        .mean()
    )
    assert_allclose(means, [auc, balanced_accuracy], atol=5e-5)


@needs_shared
def test_pyriemann_by_dotted_name_gives_the_scores_of_xdawn():
    theirs = (
        "- node: pyriemann.spatialfilters.Xdawn\n  parameters: {nfilter: 2, classes: [Target]}\n"
    )
    data = epochs("muse_p300")[np.strings.startswith(epochs("muse_p300").groups, "sub1_ses1")]
    table = reference_chain("muse_p300", theirs + FLAT).evaluate(data)
    assert_allclose(table["AUC"], [0.7973, 0.7783, 0.6559, 0.7053, 0.6410, 0.6703], atol=5e-5)


@needs_shared
def test_shuffled_labels_score_chance_through_csp():
    name, rng = "physionet_left_right", np.random.default_rng(0)
    chain, data = reference_chain(name, CSP + LOG_VARIANCE), epochs(name)
    scores = [chain.evaluate(data, rng.permutation(data.y))["AUC"].mean() for _ in range(4)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("features", [XDAWN + FLAT, CSP + LOG_VARIANCE, LOG_VARIANCE], ids=range(3))
def test_volts_and_microvolts_give_the_same_scores(features):
    chain, data = reference_chain("muse_p300", features), SyntheticEEGSourceNode().generate()
    volts = data.replace(X=data.X * 1e-6)
    assert_allclose(
        chain.fit(data).decision_function(data), chain.fit(volts).decision_function(volts)
    )


@needs_shared
def test_the_raw_p300_reference_chain_runs_on_a_recording():
    recording = read_recordings(SHARED / "eeg/muse_p300_sub1_ses1_run1.csv")
    [markers] = recording.markers
    renamed = markers._replace(names=[f"Stimulus/S  {name}" for name in markers.names])
    chain = NodeChain.from_yaml(SHARED / "pyspace/specs/node_chains/ref_P300_raw_flow.yaml")
    layout = {"sfreq": recording.sfreq, "channel_names": recording.channel_names}
    table = chain.evaluate(Recordings(recording.X, [renamed], **layout))
    assert (len(table), (table["Positives"] + table["Negatives"]).sum()) == (5, 197)


@needs_shared
def test_the_lrp_reference_definitions_keep_each_trial_together():
    path = SHARED / "pyspace/specs/node_chains/windower/lrp_ref_flow_window_spec.yaml"
    markers = Markers(["S  8", "S 64", "S128", "S  9"], [10, 100, 1000, 1900])
    cut = Stream2TimeSeriesSourceNode(path).transform(
        Recordings([np.zeros((1, 2000))], [markers], sfreq=100)
    )
    trial = list(load_yaml(path)["window_defs"])[-2::-1]
    assert cut.window_names.tolist() == ["no_move"] * 4 + trial


def oddball(seed=0):
    """A recording whose windows overlap, with a response to each target."""
    rng = np.random.default_rng(seed)
    onsets, codes = 20 + 25 * np.arange(150), rng.choice([1, 2], 150)
    signal = rng.standard_normal((3, 4000))
    signal[1, np.add.outer(onsets[codes == 2], range(5, 15))] += 3
    return Recordings([signal], [(codes, onsets)], sfreq=64, channel_names=["Fz", "Pz", "Oz"])


def chain_in(folder, *parts):
    (folder / "windows.yaml").write_text(WINDOWS)
    (folder / "chain.yaml").write_text("".join(parts))
    return NodeChain.from_yaml(folder / "chain.yaml")


def test_windows_of_one_recording_never_share_a_sample_across_a_split(tmp_path):
    counting = Recordings([np.arange(4000)[None]], oddball().markers, sfreq=64)
    windows = chain_in(tmp_path, SOURCE).fit_transform(counting)
    for fold in CrossValidationSplitterNode(splits=5).split(windows):
        assert not np.intersect1d(windows.X[fold.train], windows.X[fold.test]).size
        assert len(fold.train) + len(fold.test) > 140


def test_a_saved_model_needs_no_windower_file(tmp_path):
    chain = chain_in(tmp_path, FILTER, SOURCE, LEARNERS).fit(oddball())
    chain.save(tmp_path / "model.flowopt")
    (tmp_path / "windows.yaml").unlink()
    loaded, later = NodeChain.load(tmp_path / "model.flowopt"), oddball(seed=1)
    assert_array_equal(loaded.decision_function(later), chain.decision_function(later))
    assert loaded.score(later) > 0.95


def test_cut_windows_are_taken_only_where_they_give_the_same(tmp_path):
    data = oddball()
    windows = chain_in(tmp_path, SOURCE).fit_transform(data)
    chain = chain_in(tmp_path, "- node: Average_Reference\n", SOURCE, FILTER, LEARNERS).fit(data)
    assert_allclose(chain.decision_function(windows.X), chain.decision_function(data))
    with pytest.raises(InputError, match="have 20 samples from 0 ms, but EEG_Source cuts 33"):
        chain.predict(windows.X[..., :20])
    with pytest.raises(InputError, match="from -200 ms"):
        chain.predict(windows.replace(first_sample_ms=-200))
    with pytest.raises(InputError, match="had 3 channels"):
        chain.predict(windows.X[:, :2])
    with pytest.raises(InputError, match="needs the continuous signal"):
        chain_in(tmp_path, FILTER, SOURCE, LEARNERS).fit(data).predict(windows)


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_saved_model_matches_channels_by_name_and_checks_the_rate(tmp_path, is_cut):
    def given(order, sfreq=64):
        names = [whole.channel_names[index] for index in order]
        if is_cut:
            return TimeSeries(windows.X[:, order], windows.y, sfreq=sfreq, channel_names=names)
        return Recordings([whole.X[0][order]], whole.markers, sfreq=sfreq, channel_names=names)

    whole = oddball()
    windows = chain_in(tmp_path, SOURCE).fit_transform(whole)
    chain = chain_in(tmp_path, "" if is_cut else SOURCE, LEARNERS).fit(given([0, 1, 2]))
    chain.save(tmp_path / "model.flowopt")
    loaded = NodeChain.load(tmp_path / "model.flowopt")
    assert_allclose(loaded.decision_function(given([2, 0, 1])), chain.decision_function(windows))
    with pytest.raises(InputError, match="128 Hz, but it was 64 Hz"):
        loaded.predict(given([0, 1, 2], sfreq=128))
    with pytest.raises(InputError, match="lacks the channel Pz"):
        loaded.predict(given([0, 2]))


def test_the_transformations_of_a_chain_give_its_scores():
    data = SyntheticEEGSourceNode().generate()
    chain = reference_chain("muse_p300", XDAWN + FLAT).fit(data)
    spatial, normalization, classifier = chain.get_previous_transformations()
    values = (spatial.matrix.T @ chain.nodes_[1].transform(data).X).reshape(len(data), -1)
    for step in (normalization, classifier):
        values = values @ step.matrix + step.offset
    assert_allclose(values[:, 0], chain.decision_function(data), atol=1e-9)
    # The classifier weighs components, so the last node that knows the sensors is xDAWN.
    assert chain.get_sensor_ranking() == spatial.sensor_ranking()


@pytest.mark.parametrize(
    "features",
    [FLAT, "- node: Local_Straightline_Features\n  parameters: {segment_width: 90, stepsize: 90}"],
    ids=range(2),
)
@pytest.mark.parametrize("classifier", ["Shrinkage_LDA", "LibSVM_Classifier", "LogisticRegression"])
def test_a_classifier_inside_an_optimizer_ranks_the_sensors(tmp_path, features, classifier):
    search = f"""
- node: Grid_Search
  parameters:
    optimization: {{ranges: {{~~P~~: [0, 5]}}}}
    nodes:
      - node: Feature_Normalization
        parameters: {{outlier_percentage: ~~P~~}}
      - node: {classifier}
"""
    ranking = chain_in(tmp_path, SOURCE, features, search).fit(oddball()).get_sensor_ranking()
    assert sorted(name for name, _ in ranking) == ["Fz", "Oz", "Pz"]
    assert ranking[-1][0] == "Pz"
