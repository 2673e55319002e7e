"""Saved models: the same predictions, and no code from the file."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
import yaml
from commandline import flowopt
from numpy.testing import assert_allclose, assert_array_equal
from samples import SPECIAL_SAMPLES, Constant
from scipy.stats import loguniform
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import RandomizedSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, SplineTransformer
from sklearn.svm import SVC

from flowopt import AdaptiveGreedySearch, GridSearchCV, InputError, NodeChain, SpecError
from flowopt.data import Markers, Recordings
from flowopt.models import model_file
from flowopt.node.registry import node_classes
from flowopt.node.roles import DatasetSinkNode, SinkNode, SplitterNode
from flowopt.testing import documented_example, sample_features, sample_windows

FIXTURES = Path(__file__).parent / "fixtures"

TABLE_SPEC = """
- node: CV_Splitter
- node: One_Hot_Encoding
- node: SimpleImputer
- node: Gaussian_Feature_Normalization
- node: Grid_Search
  parameters:
    optimization: {ranges: {~~K~~: [2, 4]}}
    validation_set: {splits: 2}
    nodes:
      - node: SelectKBest
        parameters: {k: ~~K~~, score_func: f_classif}
      - node: Pattern_Search
        parameters:
          optimization: {start: [1], min_bound: [0.1], max_iter: 2}
          variables: [~~C~~]
          validation_set: {splits: 2}
          nodes:
            - node: LibSVM_Classifier
              parameters: {complexity: ~~C~~, kernel_type: RBF}
- node: PSF
- node: Classification_Performance_Sink
"""
EEG_SPEC = """
- node: Butterworth_Filter
  parameters: {pass_band: [1, 20]}
- node: EEG_Source
  parameters:
    window_defs:
      a: {classname: Standard, markername: S 1, startoffsetms: 0, endoffsetms: 500}
      b: {classname: Target, markername: S 2, startoffsetms: 0, endoffsetms: 500}
- node: xDAWN
  parameters: {erp_class_label: Target, retained_channels: 2}
- node: Time_Domain_Features
- node: Shrinkage_LDA
- node: Threshold_Optimization
"""


def noise(*shape):
    return np.random.RandomState(0).normal(size=shape)  # this stream never changes


def visits():
    age, weight = noise(2, 40)
    table = pd.DataFrame({"age": age, "weight": weight, "doors": ["02", "4", "4", "more"] * 10})
    table.loc[3, "weight"] = np.nan
    return table, np.where(age + (table.doors == "4") > 0.5, "ill", "well")


def recording():
    signal, onsets = noise(3, 2600), np.arange(1, 25) * 100
    signal[1, onsets[1::2, None] + np.arange(30)] += 2
    markers = Markers(["S 1", "S 2"] * 12, onsets)
    return Recordings([signal], [markers], sfreq=100.0, channel_names=["C3", "Cz", "C4"])


def table_chain():
    return NodeChain.from_yaml(TABLE_SPEC).fit(*visits())


def eeg_chain():
    return NodeChain.from_yaml(EEG_SPEC).fit(recording())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.flowopt"


def reloaded(chain, path):
    chain.save(path)
    return NodeChain.load(path)


@pytest.mark.parametrize("name", sorted(node_classes()))
def test_every_node_gives_the_same_once_loaded(name, path):
    node = documented_example(node_classes()[name])
    scores = isinstance(node, SinkNode) and not isinstance(node, DatasetSinkNode)
    takes = ["PredictionVector"] if scores or isinstance(node, SplitterNode) else node.input_types
    data = sample_features()
    if "TimeSeries" in takes and "FeatureVector" not in takes:
        data = SPECIAL_SAMPLES.get(name, sample_windows)()
    if isinstance(node, SplitterNode):
        nodes, data = [node, SVC()], data.annotate(window_names=data.y)
    else:
        nodes = [SVC(), node] if list(takes) == ["PredictionVector"] else [node]
    chain = NodeChain(nodes).fit(data)
    assert_array_equal(reloaded(chain, path).transform(data).X, chain.transform(data).X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.RandomForestClassifier(3, class_weight={False: 1, True: 3}),
        ensemble.GradientBoostingClassifier(n_estimators=3),
        ensemble.HistGradientBoostingClassifier(max_iter=3),
        ensemble.VotingClassifier([("sgd", SGDClassifier("log_loss"))], voting="soft"),
        KNeighborsClassifier(algorithm="kd_tree"),
        KNeighborsClassifier(algorithm="ball_tree", p=1),
        MLPClassifier((3,), max_iter=3),
        GaussianProcessClassifier(optimizer=None),
        CalibratedClassifierCV(SVC(), method="isotonic", cv=2),
        make_pipeline(SelectKBest(mutual_info_classif, k=2), SplineTransformer(), SVC()),
        make_pipeline(FunctionTransformer(np.tanh), SVC(class_weight={0: 1, 1: 2.5})),
        GridSearchCV(SVC(), {"C": [1, 2], "class_weight": [None, {True: 2}]}, cv=2),
        AdaptiveGreedySearch(SVC(), {"C": [1, 2]}, cv=2, n_jobs=1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimators_keep_their_scores_and_parameters(estimator, path):
    data = sample_features()
    chain = NodeChain([estimator]).fit(data.X, data.y == "Target")
    loaded = reloaded(chain, path)
    assert_array_equal(loaded.decision_function(data.X), chain.decision_function(data.X))
    assert repr(loaded.nodes_[0].estimator_) == repr(chain.nodes_[0].estimator_)


def test_a_search_over_distributions_can_be_run_again_once_loaded(path):
    search = RandomizedSearchCV(SVC(), {"C": loguniform(0.1, 10)}, n_iter=2, cv=2)
    chain = NodeChain([search]).fit(data := sample_features())
    again = reloaded(chain, path).fit(data)
    assert again.nodes_[0].estimator_.best_params_ == chain.nodes_[0].estimator_.best_params_


@pytest.mark.parametrize("scoring", ["accuracy", make_scorer(f1_score, pos_label="Standard")])
def test_a_tuned_threshold_is_kept(scoring, path):
    tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, cv=2, thresholds=9)
    chain = NodeChain([tuned]).fit(data := sample_features())
    assert_array_equal(reloaded(chain, path).predict(data), chain.predict(data))


def test_histogram_boosting_keeps_its_categories(path):
    table, y = visits()
    table = table.astype({"doors": "category"})
    booster = ensemble.HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3)
    chain = NodeChain([booster]).fit(table, y)
    assert_array_equal(reloaded(chain, path).predict_proba(table), chain.predict_proba(table))


def test_mnes_spatial_filter_is_saved(path):
    pytest.importorskip("mne")
    csp = {"node": "mne.decoding.CSP", "parameters": {"n_components": 2}}
    chain = NodeChain([csp, SVC()]).fit(data := sample_windows())
    assert_array_equal(reloaded(chain, path).decision_function(data), chain.decision_function(data))


def test_a_spec_names_functions_and_the_iterative_imputer(path):
    spec = """
    - node: IterativeImputer
    - {node: FunctionTransformer, parameters: {func: np.tanh}}
    - node: TransformedTargetRegressor
      parameters: {regressor: {node: LinearRegression}, func: log1p, inverse_func: numpy.expm1}
    """
    X = noise(40, 2)
    y = np.expm1(np.tanh(X[:, 0]))
    X[3, 1] = np.nan
    assert_allclose(reloaded(NodeChain.from_yaml(spec).fit(X, y), path).predict(X), y)
    with pytest.raises(SpecError, match=r"unknown func 'logp1'.*'log1p'"):
        NodeChain.from_yaml(spec.replace("log1p", "logp1"))


def test_a_column_transformer_finds_its_columns_by_name(path):
    table, y = visits()
    table["story"] = [f"felt {label} on day {day}" for day, label in enumerate(y)]
    steps = [
        ("numbers", SimpleImputer(), make_column_selector(dtype_include="number")),
        ("doors", OneHotEncoder(), table.columns[2:3]),
        ("story", TfidfVectorizer(), "story"),
    ]
    chain = NodeChain([ColumnTransformer(steps, sparse_threshold=1), SVC()]).fit(table, y)
    shuffled = table.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1)
    scores = reloaded(chain, path).decision_function(shuffled)
    assert_array_equal(scores, chain.decision_function(table))


def test_a_third_partys_estimators_match_channels_and_refuse_another_rate(path):
    pytest.importorskip("pyriemann")
    names = ["pyriemann.estimation.Covariances", "pyriemann.classification.MDM"]
    data = sample_windows()
    chain = NodeChain([{"node": name} for name in names]).fit(data)
    loaded = reloaded(chain, path)
    swapped = data.replace(X=data.X[:, ::-1], channel_names=data.channel_names[::-1])
    assert_allclose(loaded.decision_function(swapped), chain.decision_function(data))
    with pytest.raises(InputError, match="256"):
        loaded.predict(data.replace(sfreq=256.0))


def test_a_loaded_chain_goes_on_learning(path):
    old, new = sample_features(), sample_features(seed=1)
    chain = NodeChain([{"node": "LibSVM_Classifier", "parameters": {"retrain": True}}]).fit(old)
    loaded = reloaded(chain, path).partial_fit(new.X, new.y)
    expected = chain.partial_fit(new.X, new.y).decision_function(old.X)
    assert_array_equal(loaded.decision_function(old.X), expected)


def test_the_file_has_the_spec_and_versions_but_no_trace_of_the_search(path):
    chain = table_chain().set_params(journal=path.with_name("journal.sqlite"))
    loaded = reloaded(chain, path)
    text = zipfile.ZipFile(path).read("model.json").decode()
    description = json.loads(text)
    assert (description["format"], description["versions"]["numpy"]) == (2, np.__version__)
    assert len(description["spec"]) == 7
    assert not [word for word in ("record_", "Trial", "flowopt_nodes", ".sqlite") if word in text]
    assert (loaded.best_params_, loaded.search_records()) == (chain.best_params_, [])
    assert loaded.fit(*visits()).best_params_ == chain.best_params_


@pytest.mark.filterwarnings("ignore:.*was saved with scikit-learn")
def test_models_of_format_1_still_predict_the_same():
    expected = json.loads((FIXTURES / "format1_expected.json").read_text())
    for name, data in (("table", visits()[0]), ("eeg", recording())):
        chain = NodeChain.load(FIXTURES / f"format1_{name}.flowopt")
        assert chain.predict(data).tolist() == expected[name]["predicted"]
        assert_allclose(chain.decision_function(data), expected[name]["scores"], atol=1e-9)
        assert chain.best_params_ == expected[name]["best_params"]


def test_fit_then_predict_in_a_new_process(tmp_path, path):
    table, y = visits()
    table.assign(id=range(40), label=y).to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "spec.yaml").write_text(TABLE_SPEC)
    fitted = flowopt(
        "fit", tmp_path / "spec.yaml", "--input", tmp_path / "train.csv", "--model", path
    )
    assert fitted.status == 0, fitted.err
    # Taken alone, this file's one "more" would pass for a slip among numbers.
    new = table.iloc[:4, ::-1].rename(columns=str.title)
    new.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    command = ["predict", path, "--input", "new.csv", "--output", "out/p.csv"]
    start = [sys.executable, "-c", "from flowopt.cli import main; main()"]
    subprocess.run([*start, *command], cwd=tmp_path, check=True)
    written, chain = pd.read_csv(tmp_path / "out/p.csv"), table_chain()
    assert written.row.tolist() == [2, 3, 4, 5]
    assert written.prediction.tolist() == chain.predict(table[:4]).tolist()
    assert_allclose(written.probability_well, chain.predict_proba(table[:4])[:, 1])


class Unpickling(Constant):
    def __setstate__(self, state):
        raise AssertionError("this must never run")


class Forgetful(Constant):
    answer = 0

    def fit(self, X, y):
        self.answer = 1
        return super().fit(X, y)

    def predict(self, X):
        return np.full(len(X), self.answer)

    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "answer"}


def test_a_long_recording_is_tried_on_a_stretch_that_has_markers(path):
    markers = Markers(["S 1", "S 2"] * 12, 70_000 + 100 * np.arange(24), [(0, 50_000)], [60_000])
    data = Recordings([noise(3, 100_000)], [markers], sfreq=100.0)
    start = yaml.safe_load(EEG_SPEC)[:2]
    chain = NodeChain([*start, {"node": "Log_Variance_Features"}, Forgetful()]).fit(data)
    assert chain._trial_rows.rows.X[0].shape == (3, 12_000)
    assert len(chain.predict(chain._trial_rows.rows)) == 24
    with pytest.raises(InputError, match="once loaded, it would predict differently"):
        chain.save(path)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (FunctionTransformer(lambda X: X), r"FunctionTransformer\.func.*lambda.* is code"),
        (Constant(unused=io.StringIO()), r"Constant\.unused.*StringIO is neither"),
        (Unpickling(), "__setstate__"),
        (KNeighborsClassifier(5), "cannot predict even its training data.*n_neighbors"),
        (Forgetful(), "once loaded, it would predict differently"),
    ],
)
def test_what_cannot_be_saved_is_named_and_the_old_file_stays(estimator, message, path):
    path.write_text("old")
    chain = NodeChain([estimator]).fit(np.ones((3, 1)), np.zeros(3))
    with pytest.raises(InputError, match=message):
        chain.save(path)
    assert path.read_text() == "old"


def test_the_rows_on_which_a_model_is_tried_stay_out_of_files(path):
    data = sample_features()
    chain = NodeChain([LogisticRegression()]).fit(data)
    chain.save(path)
    with zipfile.ZipFile(path) as archive:
        stored = b"".join(map(archive.read, archive.namelist())) + pickle.dumps(chain)
    assert data.X[0, 0].tobytes() not in stored
    assert str(data.X[0, 0]).encode() not in stored


def test_an_untrained_chain_is_not_saved(path):
    with pytest.raises(InputError, match="not trained"):
        NodeChain([SVC()]).save(path)


def test_saving_notices_what_would_come_back_changed(path, monkeypatch):
    chain = NodeChain([LogisticRegression()]).fit(sample_features())
    loads = skops.io.loads
    monkeypatch.setattr(skops.io, "loads", lambda *a, **k: [x[::-1] for x in loads(*a, **k)])
    with pytest.raises(InputError, match="would not be the same"):
        chain.save(path)


def edited(path, arrays=None, **changes):
    with (
        zipfile.ZipFile(FIXTURES / "format1_table.flowopt") as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        new.writestr("model.json", json.dumps(json.loads(old.read("model.json")) | changes))
        new.writestr("arrays.skops", arrays or old.read("arrays.skops"))
    return path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3}, "format 3, from a later flowopt"),
        ({"spec": {"$name": "builtins.print"}}, "print is neither"),
        ({"spec": {"$name": "numpy.load"}}, "numpy.load is code"),
        ({"spec": {"$object": ["pandas.DataFrame", {}]}}, "DataFrame is neither"),
        ({"spec": {"$object": ["absent_package.Model", {}]}}, "needs absent_package.Model"),
        ({"spec": {"$object": ["Absent_Node", {}]}}, "Absent_Node is not installed"),
        ({"spec": {"$leaf": 10**6}}, "damaged"),
        ({"arrays": skops.io.dumps([make_pipeline(SVC(), memory="cache")])}, "only numbers"),
        ({"arrays": skops.io.dumps([print])}, "Untrusted types.*print"),
        ({"arrays": skops.io.dumps([], compression=zipfile.ZIP_DEFLATED)}, "unpacked size"),
    ],
)
def test_a_file_cannot_widen_what_is_trusted(changes, message, path):
    with pytest.raises(InputError, match=message):
        NodeChain.load(edited(path, **changes))


@pytest.mark.parametrize("module", ["downloaded", "downloaded.inner"])
def test_a_module_that_came_with_the_model_is_not_imported(module, path, monkeypatch):
    source = path.parent / f"{module.replace('.', '/')}.py"
    source.parent.mkdir(exist_ok=True)
    source.write_text("raise AssertionError('this must never run')")
    monkeypatch.syspath_prepend(path.parent)
    with pytest.raises(InputError, match="lies beside it"):
        NodeChain.load(edited(path, spec={"$object": [f"{module}.Model", {}]}))


def test_another_scikit_learn_is_pointed_out(path):
    with pytest.warns(UserWarning, match=r"saved with scikit-learn 0\.24"):
        NodeChain.load(edited(path, versions={"sklearn": "0.24.1"}))


def test_a_file_past_the_limit_or_cut_short_is_refused(path, monkeypatch):
    path.write_bytes((FIXTURES / "format1_table.flowopt").read_bytes()[:-100])
    finished = flowopt("predict", path, "--input", "sklearn:iris", "--output", path.with_name("p"))
    assert (finished.status, "cut short" in finished.err) == (2, True)
    monkeypatch.setitem(model_file.LIMITS, "arrays.skops", 1000)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        NodeChain.load(FIXTURES / "format1_table.flowopt")
