"""A winner that could not be saved is reported before the search, and is never lost after it."""

import sys
import threading
from pathlib import Path
from types import ModuleType

import pytest
from commandline import flowopt
from sklearn.naive_bayes import GaussianNB

from flowopt import InputError, NodeChain, Real
from flowopt.testing import sample_features

SPEC = """
- node: Grid_Search
  parameters:
    optimization: {{ranges: {{~~MODEL~~: [GaussianNB, {}]}}}}
    nodes: [{{node: ~~MODEL~~}}]
"""


class Locking(GaussianNB):
    """It can be saved until it is trained."""

    n_fits = 0

    def fit(self, X, y):
        Locking.n_fits += 1
        self.lock_ = threading.Lock()
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("model", "message"), [("Birch", "Use KMeans"), ("own.Locking", "Locking.lock_")]
)
def test_check_and_fit_say_so_before_the_search(model, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = ModuleType("own")
    own.Locking = Locking
    monkeypatch.setitem(sys.modules, "own", own)
    monkeypatch.setattr(Locking, "__module__", "own")
    Path("spec.yaml").write_text(SPEC.format(model))
    checked = flowopt("check spec.yaml")
    assert (checked.status, message in checked.out) == (0, True)
    monkeypatch.setattr(Locking, "n_fits", 0)
    fitted = flowopt("fit spec.yaml --input sklearn:iris --model m")
    assert (fitted.status, message in fitted.err) == (2, True)
    assert Locking.n_fits <= 1
    assert not list(Path().glob("m*"))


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
