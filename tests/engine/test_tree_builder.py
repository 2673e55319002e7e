"""The compiled builder grows scikit-learn's very trees, and no search waits for its compiler."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import ParameterSampler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from flowopt.engine.families import loading
from flowopt.engine.families.tree_builder import checking
from flowopt.engine.families.tree_builder.checking import grows_same_tree
from flowopt.engine.families.tree_builder.loading import BuilderLoader

PARAMETERS = {
    "splitter": ["best", "best", "random"],
    "max_depth": [None, None, 1, 4],
    "max_leaf_nodes": [None, None, None, None, 2, 7, 40, 10**6],
    "min_samples_split": [2, 2, 7, 0.2],
    "min_samples_leaf": [1, 1, 3, 0.05],
    "max_features": [None, "sqrt", 1, 0.6],
    "min_weight_fraction_leaf": [0.0, 0.0, 0.0, 0.03],
    "min_impurity_decrease": [0.0, 0.0, 0.0, 0.004],
}
COLUMNS = [
    lambda x: x,
    lambda x: x.round(1),
    lambda x: x.round(),  # with zeros of both signs
    lambda x: x > 1.5,
    lambda x: (4 * x).round(),
    lambda x: x.round() + 6e-8 * (x * 9).round(),  # values that are nearly apart
    lambda x: x * 2e-7,
    lambda x: x + 1e6,
    lambda x: x * 1e30,
    lambda x: 0 * x + 3,
    lambda x: np.sort(x.round(2)),
    lambda x: abs(np.arange(len(x)) - len(x) // 2),  # a bad case for the median of three
]
TARGETS = [
    lambda y: y,
    lambda y: y.round(1),
    lambda y: (5 * y).round(),
    lambda y: (5 * y).round() + 1e5,
    lambda y: (y**5).round(),
    lambda y: (1e9 * y).round(),
    lambda y: y + 1e5,
    lambda y: y * 1e-6,
]
WEIGHTS = [
    lambda rng, n: None,
    lambda rng, n: np.bincount(rng.integers(n, size=n), minlength=n),
    lambda rng, n: rng.integers(1, 50, size=n).astype(float),
    lambda rng, n: rng.choice([0.1, 0.7], n),
    lambda rng, n: np.exp(rng.normal(0, 12, n)),
]


def random_case(rng, parameters, n_rows):
    def one_of(choices):
        return choices[rng.integers(len(choices))]

    numbers = rng.normal(size=(rng.integers(1, 9), n_rows))
    X = np.column_stack([one_of(COLUMNS)(x) for x in numbers]).astype(np.float32)
    form = one_of(["dense", "dense", "gaps", "sparse"])
    if form == "gaps":
        X[rng.random(X.shape) < rng.choice([0, 0.1, 0.9], X.shape[1])] = np.nan
    elif form == "sparse":
        X = sparse.csc_array(X * (rng.random(X.shape) < rng.choice([0.1, 0.5, 1], X.shape[1])))
    y = numbers[:3].sum(axis=0) + rng.normal(size=n_rows)
    if (criterion := one_of(["squared_error", "gini", "entropy"])) == "squared_error":
        tree, y = DecisionTreeRegressor(**parameters), one_of(TARGETS)(y)
    else:
        tree = DecisionTreeClassifier(criterion=criterion, **parameters)
        y = np.digitize(y, one_of([[0], [-1, 1], np.arange(-3, 4)]))
    return tree, X, y, one_of(WEIGHTS)(rng, n_rows), rng.integers(2**31 - 1)


@pytest.mark.parametrize("seed", range(3))
def test_every_node_is_scikit_learns(compiled_trees, seed):
    rng = np.random.default_rng(seed)
    for number, parameters in enumerate(ParameterSampler(PARAMETERS, 200, random_state=seed)):
        n_rows = 6000 if number % 50 == 0 else rng.choice([1, 2, 17, 60, 500, 500])
        assert grows_same_tree(*random_case(rng, parameters, n_rows)), (number, parameters)
    assert len(compiled_trees) > (150 if sys.platform == "linux" else 60)


@pytest.fixture
def compilers(monkeypatch, tmp_path):
    """The commands that new loaders would have started. Their folder is empty."""
    started = []

    def start(command, **_):
        started.append(command)
        return SimpleNamespace(poll=lambda: None)

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(f"{BuilderLoader.__module__}.OLDEST_RELEASE", (0, 0))
    monkeypatch.setattr(loading, "subprocess", SimpleNamespace(Popen=start, DEVNULL=None))
    monkeypatch.setattr(BuilderLoader, "import_code", lambda _: "the code")
    monkeypatch.setattr(loading.Loader, "_loaded", set())
    return started


def test_one_compiler_serves_all_processes_and_none_waits_for_it(compilers):
    loaders = [BuilderLoader() for _ in range(3)]
    assert [each.load_if_it_pays(0, 10) for each in 2 * loaders] == [None] * 6
    assert len(compilers) == 1
    loaders[0].verdict.write_text(loading.PASSED)
    assert [each.load_if_it_pays(0, 10) for each in loaders] == ["the code"] * 3


def test_a_compiler_that_was_killed_is_replaced(compilers):
    BuilderLoader().load_if_it_pays(0, 10)
    os.utime(BuilderLoader().mark, (0, 0))
    BuilderLoader().load_if_it_pays(0, 10)
    assert len(compilers) == 2


def test_small_trees_add_up_until_loading_pays(compilers):
    loader = BuilderLoader()
    loader.verdict.write_text(loading.PASSED)
    seconds = 0.4 * loading.SECONDS_THAT_PAY
    assert [loader.load_if_it_pays(seconds, 0) for _ in range(3)] == [None, None, "the code"]


@pytest.mark.parametrize(
    ("name", "replacement", "reason"),
    [
        ("grows_same_tree", lambda *_: False, "its results are not scikit-learn"),
        ("_cases", lambda: __import__("numba_for_this_numpy"), "No module named"),
    ],
)
def test_code_that_fails_its_check_is_not_used_and_says_so_once(
    monkeypatch, compilers, name, replacement, reason
):
    monkeypatch.setattr(checking, "LOADER", BuilderLoader())
    monkeypatch.setattr(checking, name, replacement)
    assert reason in checking.compile_and_check()
    loader = BuilderLoader()
    with pytest.warns(UserWarning, match=reason) as warned:
        assert [loader.load_if_it_pays(0, 10) for _ in range(2)] == [None, None]
    assert len(warned) == 1 and not compilers


def test_a_folder_that_cannot_be_made_costs_only_time(monkeypatch, compilers, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="NUMBA_CACHE_DIR"):
        assert BuilderLoader().load_if_it_pays(0, 10) is None


SCRIPT = """
import sys
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from flowopt import GridSearchCV
from flowopt.engine.families.tree_builder.loading import LOADER

def search(n_rows, n_trees):
    X = np.random.default_rng(0).normal(size=(n_rows, 16))
    GridSearchCV(RandomForestClassifier(), {"n_estimators": [n_trees]}, cv=2).fit(X, X[:, 0] > 0)

search(100, 5)
assert "numba" not in sys.modules
search(10000, 100)
from flowopt.engine.families.tree_builder.growing import grow
assert LOADER.code and sum(grow.stats.cache_hits.values()) == 1 and not grow.stats.cache_misses
"""


@pytest.mark.usefixtures("compiled_trees")
def test_a_new_process_reads_the_code_from_disk_and_only_for_enough_work():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
