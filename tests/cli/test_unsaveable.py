"""A winner that could not be saved is reported before the search, and is never lost after it."""

import sys
from pathlib import Path

import pytest
from commandline import flowopt
from sklearn.naive_bayes import GaussianNB

from flowopt import InputError, NodeChain, Real, Strategy, StrategySearchCV
from flowopt.chain import saveable
from flowopt.testing import sample_features
from flowopt_nodes import StrategySearchNode

SPEC = """
- node: Grid_Search
  parameters:
    optimization: {{ranges: {{~~MODEL~~: [GaussianNB, {}]}}}}
    nodes: [{{node: ~~MODEL~~}}]
"""


OWN = """
import sys, threading, time
from sklearn.naive_bayes import GaussianNB

class Locking(GaussianNB):
    def fit(self, X, y):  # it can be saved until it is trained
        self.lock_ = threading.Lock()
        return super().fit(X, y)

class Exiting(GaussianNB):
    def fit(self, X, y):
        sys.exit(0)

class Hanging(GaussianNB):
    def fit(self, X, y):
        time.sleep(1000)
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("own.py").write_text(OWN)
    yield
    sys.modules.pop("own", None)


def test_check_says_what_could_not_be_saved(own_module):
    Path("spec.yaml").write_text(SPEC.format("Birch"))
    checked = flowopt("check spec.yaml")
    assert (checked.status, "Use KMeans" in checked.out) == (0, True)


def test_fit_says_so_before_the_search_whatever_other_candidates_do(own_module):
    Path("spec.yaml").write_text(SPEC.format("own.Exiting, own.Locking"))
    fitted = flowopt("fit spec.yaml --input sklearn:iris --model m")
    assert (fitted.status, "Locking.lock_" in fitted.err) == (2, True)
    assert "The search chose" not in fitted.err
    assert not list(Path().glob("m*"))


def test_check_outlives_a_candidate_that_hangs(own_module, monkeypatch):
    monkeypatch.setattr(saveable, "_TRIAL_SECONDS", 0.2)
    Path("spec.yaml").write_text(SPEC.format("own.Hanging"))
    assert flowopt("check spec.yaml").out == "spec.yaml is valid.\n"


class Everything(Strategy):
    def explore(self, search, space):
        search.evaluate(space.points())


def test_a_strategy_and_a_callback_do_not_keep_a_chain_from_being_saved(tmp_path):
    optimization = {"ranges": {"~~V~~": [1e-9, 1]}, "callback": lambda trial: False}
    as_node = StrategySearchNode(
        [GaussianNB(var_smoothing="~~V~~")], optimization, strategy=Everything
    )
    as_estimator = StrategySearchCV(GaussianNB(), {"var_smoothing": [1e-9, 1]}, Everything())
    for search in (as_node, as_estimator):
        chain = NodeChain([search]).fit(data := sample_features())
        chain.save(tmp_path / "model")
        assert (NodeChain.load(tmp_path / "model").predict(data) == chain.predict(data)).all()


def test_a_booster_that_is_named_by_its_class_is_saved(tmp_path):
    booster = pytest.importorskip("catboost").CatBoostClassifier
    chain = NodeChain([{"node": booster, "parameters": {"iterations": 2}}])
    chain.fit(data := sample_features()).save(tmp_path / "model")
    assert (NodeChain.load(tmp_path / "model").fit(data).predict(data) == chain.predict(data)).all()


def test_a_failed_save_names_the_winner(tmp_path):
    chain = NodeChain.from_yaml(SPEC.format("DummyClassifier")).fit(sample_features())
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"Cannot write.*~~MODEL~~ = 'GaussianNB'"):
        chain.save(tmp_path / "file" / "model")


def test_ranges_are_saved_with_a_search(tmp_path):
    optimization = {"ranges": {"~~V~~": Real(1e-9, 1, log=True)}, "n_iter": 2}
    inner = [GaussianNB(var_smoothing="~~V~~")]
    search = {"node": "Random_Search", "parameters": {"optimization": optimization, "nodes": inner}}
    chain = NodeChain([search]).fit(sample_features())
    chain.save(tmp_path / "model")
    assert (
        NodeChain.load(tmp_path / "model").fit(sample_features()).best_params_ == chain.best_params_
    )
