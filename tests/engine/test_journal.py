import importlib
import os
import shutil
import sqlite3
import sys
import textwrap
import threading
from collections import defaultdict
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commandline import flowopt
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from troublemakers import Moody, X, errors, fold_scores, logged, start, y

from flowopt import AdaptiveGreedySearch, GridSearchCV, InputError, NodeChain, SearchError
from flowopt.engine.failures import ENDED_THE_RUN
from flowopt.engine.journal import fingerprint, resume
from flowopt.engine.journal.fingerprint import Fingerprinter
from flowopt.engine.journal.store import Codec, Entry, Journal
from flowopt.engine.runner import Runner
from flowopt.node.registry import find_class
from flowopt.search.trial import Outcome

pytestmark = pytest.mark.filterwarnings("ignore:.*(candidates failed|non-finite)")

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format1_journal.sqlite"


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal.sqlite"


@pytest.fixture
def search(journal):
    def fitted(cuts=(0.0, 0.5), moody=None, X=X, y=y, fit_params=None, **options):
        options = {"cv": 3, "journal": journal, "refit": False, **options}
        return GridSearchCV(moody or Moody(), {"cut": cuts}, **options).fit(
            X, y, **fit_params or {}
        )

    return fitted


def test_a_second_search_only_checks_each_candidate_and_gives_the_same_table(search, fits):
    options = {"scoring": ["f1", "accuracy"], "return_train_score": True}
    first, _, second = search(**options), fits(), search(**options)
    assert fits() == 2
    assert pd.DataFrame(second.cv_results_).equals(pd.DataFrame(first.cv_results_))


def test_a_wider_grid_and_a_larger_budget_fit_only_what_is_new(search, fits, journal):
    search(), fits(), search([-1.0, 0.0, 0.5])
    assert fits() == 3 + 2  # the new candidate, and a check of each old one

    def adaptive(max_fits, journal):
        model, grid = GaussianNB(), {"var_smoothing": np.geomspace(0.01, 100, 40).tolist()}
        ags = AdaptiveGreedySearch(model, grid, n_jobs=1, max_fits=max_fits, journal=journal)
        return ags.fit(X, y), fits()

    adaptive(30, journal)
    (resumed, n_resumed), (whole, n_whole) = adaptive(60, journal), adaptive(60, None)
    assert n_resumed <= n_whole - 20
    assert_array_equal(fold_scores(resumed), fold_scores(whole))


def one_value_changed(array):
    changed = array.copy()
    changed.flat[-1] = 1 - changed.flat[-1]
    return changed


@pytest.mark.parametrize(
    "change",
    [
        {"X": one_value_changed(X)},
        {"X": X.astype(np.float32)},
        {"y": one_value_changed(y)},
        {"cv": KFold(3, shuffle=True, random_state=0)},
        {"moody": Moody(seconds=1e-9)},
        {"scoring": "f1"},
        {"scoring": make_scorer(recall_score, pos_label=0)},
        {"return_train_score": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_reuses_nothing(search, fits, change):
    search(), search(scoring=make_scorer(recall_score, pos_label=1)), fits(), search(**change)
    assert fits() == 6


def test_other_weights_versions_or_configuration_reuse_nothing(journal, fits, monkeypatch):
    def count(weights):
        grid = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2, journal=journal)
        grid.fit(X, y, sample_weight=weights)
        return fits()

    assert [count(y + 1.0), count(y + 1.0), count(y + 2.0)] == [2, 0, 2]
    with config_context(transform_output="pandas"):
        assert count(y + 1.0) == 2
    monkeypatch.setattr(resume, "release", lambda name: "another")
    assert count(y + 1.0) == 2


def test_an_interrupted_search_resumes_in_this_process(search, tmp_path):
    log, cuts = tmp_path / "log", [0.1, 0.2, "interrupted once"]
    with pytest.raises(KeyboardInterrupt):
        search(cuts, Moody(log=str(log)))
    resumed = search(cuts, Moody(log=str(log)))
    assert len(logged(log)) == 9 + 1 + 2  # with the interrupted fit, and two checks
    assert len({entry["pid"] for entry in logged(log)}) == 1
    assert_array_equal(fold_scores(resumed), fold_scores(search([0.1, 0.2, 0.0], journal=None)))


def test_a_failure_is_not_frozen_in(search, tmp_path, monkeypatch):
    monkeypatch.setattr(Runner, "_plain_stage", lambda *_: np.empty(2**50))
    moody, cuts = Moody(log=str(tmp_path / "log")), [0.1, "short of memory once"]
    assert "MemoryError" in errors(search(cuts, moody))[cuts[1]]
    assert not errors(search(cuts, moody))


def test_what_cannot_be_fingerprinted_is_not_reused(search, fits):
    lock = threading.Lock()
    for _ in range(2):
        search(scoring=lambda *_: float(lock.locked()))
        assert fits() == 6


def test_a_fit_that_was_running_at_three_deaths_is_given_up(search, journal):
    search([0.0])
    with closing(sqlite3.connect(journal)) as db, db:
        db.execute("UPDATE fits SET starts = 3, outcome = NULL")
    assert errors(search()) == {0.0: ENDED_THE_RUN}


def column_from(source):
    """The column that the user's code below is told to use, in ways that no fingerprint sees."""
    if source == "argv":
        return int(sys.argv[-1])
    if source == "environment":
        return int(os.environ["FLOWOPT_TEST_" + "column".upper()])
    return int(Path("column").read_text())


def one_column(X, source):
    with suppress(ImportError):
        import a_package_that_is_not_installed  # noqa: F401
    return X[:, [column_from(source)]]


@pytest.fixture
def choose_column(tmp_path, monkeypatch):
    def choose(column):
        monkeypatch.setattr(sys, "argv", ["script", str(column)])
        monkeypatch.setenv("FLOWOPT_TEST_COLUMN", str(column))
        Path("column").write_text(str(column))

    monkeypatch.chdir(tmp_path)
    return choose


def column_search(journal, source="file", values=(0.001, 1, 10)):
    step = FunctionTransformer(one_column, kw_args={"source": source})
    model, grid = make_pipeline(step, GaussianNB()), {"gaussiannb__var_smoothing": values}
    options = {"cv": 3, "scoring": "neg_log_loss", "refit": False}
    return fold_scores(GridSearchCV(model, grid, journal=journal, **options).fit(X, y))


@pytest.mark.parametrize("source", ["argv", "environment", "file"])
def test_a_step_that_reads_hidden_input_gets_no_stale_score(journal, fits, choose_column, source):
    for column in (0, 1, 0):
        choose_column(column)
        expected, _ = column_search(None, source), fits()
        for n_fits in (9, 1):  # all of them, and then only the check
            assert_array_equal(column_search(journal, source), expected)
            assert fits() == n_fits


def test_a_step_from_an_installed_package_is_checked_too(journal, choose_column, monkeypatch):
    Path("installed_steps.py").write_text(
        "from pathlib import Path\n"
        "def one_column(X): return X[:, [int(Path('column').read_text())]]"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    folders = (*fingerprint._INSTALL_FOLDERS, str(Path.cwd()))
    monkeypatch.setattr(fingerprint, "_INSTALL_FOLDERS", folders)
    step = FunctionTransformer(importlib.import_module("installed_steps").one_column)
    search = GridSearchCV(make_pipeline(step, GaussianNB()), {}, cv=3, scoring="neg_log_loss")
    for column in (0, 1):
        choose_column(column)
        expected = fold_scores(search.set_params(journal=None).fit(X, y))
        assert_array_equal(fold_scores(search.set_params(journal=journal).fit(X, y)), expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: pd.DataFrame(X).map(str)])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_check_is_not_fooled_by_an_equal_score(journal, choose_column, form, n_jobs):
    step = FunctionTransformer(lambda X: form(one_column(X, "file")))
    model, grid = make_pipeline(step, DummyClassifier()), {"dummyclassifier__random_state": [0]}
    n_fitted = []
    for column in (0, 0, 1):
        choose_column(column)
        search = GridSearchCV(model, grid, cv=3, journal=journal, n_jobs=n_jobs).fit(X, y)
        n_fitted.append(search.sharing_.set_index("estimator").fits["DummyClassifier"])
    assert n_fitted == [3, 1, 3]


def test_a_scorer_that_reads_hidden_input_gets_no_stale_score(journal, fits, choose_column):
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1, 2]}, journal=journal)
    search.set_params(scoring=lambda *_: column_from("file"))
    for column, n_fits in [(1, 10), (1, 1), (2, 10)]:
        choose_column(column)
        assert (fold_scores(search.fit(X, y)) == column).all()
        assert fits() == n_fits


def test_a_check_vouches_only_for_fits_from_the_same_circumstances(journal, choose_column):
    for column, values in [(0, [1]), (1, [10]), (1, [10, 1]), (0, [10]), (0, [10, 1])]:
        choose_column(column)
        expected = column_search(None, values=values)
        assert_array_equal(column_search(journal, values=values), expected)


def test_an_evaluation_checks_the_users_nodes(journal, fits, choose_column):
    step = FunctionTransformer(one_column, kw_args={"source": "file"})
    nodes = [find_class("CV_Splitter")(splits=3), step, GaussianNB()]
    for column, n_fits in [(0, 3), (0, 1), (1, 3)]:
        choose_column(column)
        expected, _ = NodeChain(nodes).evaluate(X, y), fits()
        assert NodeChain(nodes, journal=journal).evaluate(X, y)["AUC"].equals(expected["AUC"])
        assert fits() == n_fits


OPERATION = """
input_path: sklearn:iris
runs: 2
parameter_ranges: {__MODEL__: [GaussianNB, LogisticRegression, ExtraTreeClassifier]}
node_chain:
  - node: CV_Splitter
    parameters: {splits: 3}
  - node: StandardScaler
  - node: ${__MODEL__}
  - node: Classification_Performance_Sink
    parameters: {sum_up_splits: %s}
"""


@pytest.mark.parametrize("pooled", [False, True])
def test_an_operation_without_optimizers_resumes(tmp_path, fits, pooled):
    (spec := tmp_path / "spec.yaml").write_text(OPERATION % pooled)
    results = []
    for expected in (18, 0):
        assert flowopt("run", spec, "--output", tmp_path).status == 0
        assert fits() == expected
        results.append((tmp_path / "results.csv").read_text())
    assert results[0] == results[1]


def test_the_run_number_counts(journal, fits):
    spec = (
        "- node: CV_Splitter\n  parameters: {splits: 2, random: False}\n- node: ExtraTreeClassifier"
    )
    counts = []
    for run in (1, 1, 2):
        NodeChain.from_yaml(spec, run=run, journal=journal).evaluate(X, y)
        counts.append(fits())
    assert counts == [2, 0, 2]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE fits SET outcome = replace(outcome, '[0.', '[1.')", "is damaged.*Delete it"),
        ("PRAGMA user_version = 2", "format 2, from a newer flowopt"),
        ("PRAGMA application_id = 7", "another program's database"),
    ],
)
def test_a_journal_that_cannot_be_trusted_is_refused(search, journal, statement, message):
    search()
    with closing(sqlite3.connect(journal)) as db, db:
        db.execute(statement)
    with pytest.raises(InputError, match=message):
        search()


@pytest.mark.parametrize("spoil", [lambda old: b"scores\n" * 99, lambda old: old[:5000]])
def test_the_command_names_a_damaged_journal(tmp_path, search, journal, spoil):
    search()
    journal.write_bytes(spoil(journal.read_bytes()))
    (spec := tmp_path / "spec.yaml").write_text(OPERATION % False)
    status, _, message = flowopt("run", spec, "--output", tmp_path)
    assert status == 2
    assert f"The journal {journal} is damaged" in message


def test_a_full_disk_stops_the_search_and_keeps_what_was_finished(search, fits, monkeypatch):
    cuts, prepare = np.linspace(-1, 1, 40).tolist(), Journal._prepare
    with monkeypatch.context() as patch:
        small = "PRAGMA max_page_count = 5"
        patch.setattr(Journal, "_prepare", lambda self: prepare(self) or self._db.execute(small))
        with pytest.raises(InputError, match="disk is full") as raised:
            search(cuts)
    assert not isinstance(raised.value, SearchError)
    before, resumed = fits(), search(cuts)
    assert 10 < before < 120
    assert before + fits() <= 120 + 1
    assert_array_equal(fold_scores(resumed), fold_scores(search(cuts, journal=None)))


def test_a_journal_of_format_1_opens(journal, search):
    shutil.copy(FORMAT_1, journal)
    codec = Codec(unpack=lambda plain, arrays: (plain, arrays[0].tolist()))
    with closing(Journal(journal, codec)) as opened:
        assert opened.has_crashes()
        assert opened.find([b"finished", b"timed out", b"running", b"absent"]) == {
            b"finished": Entry(Outcome(0.75, None, 1.5, 0.25, ({"AUC": 0.5}, [1, 2, 3])), 0),
            b"timed out": Entry(Outcome(0.0, "too slow", 2.0), 0),
            b"running": Entry(None, 1),
        }
    assert not errors(search())


CODE = """
import functools
import helper
from flowopt import BaseNode

OFFSET = 1

@functools.cache
def inner(x):
    return x * 2 if x else outer(1)

def outer(x, scale=3):
    import late
    return inner(x) * scale + OFFSET + helper.shift() + late.SHIFT

def closure(factor):
    return lambda x: outer(x) * factor

class Parent(BaseNode):
    kinds = {"a", "b", "c"}

    @property
    def size(self):
        return 4

class Node(Parent):
    width: int = 5

    def _execute(self, data):
        return [function(row) for row in data]

function = closure(6)
"""
SOURCES = {"code": CODE, "helper": "def shift():\n    return 7\n", "late": "SHIFT = 8\n"}


def digest_of_node(folder, monkeypatch, old="", new=""):
    folder.mkdir()
    with monkeypatch.context() as patch:
        patch.syspath_prepend(folder)
        for name in ("helper", "late"):
            (folder / f"{name}.py").write_text(SOURCES[name].replace(old, new))
        scope = {"__name__": "__main__"}
        exec(CODE.replace(old, new), scope)
        digest = Fingerprinter()(scope["Node"]()).digest
    del sys.modules["helper"]
    assert "late" not in sys.modules
    assert digest is not None
    return digest


def test_any_edit_to_what_a_node_runs_changes_its_fingerprint(tmp_path, monkeypatch):
    edits = [(str(number), "9") for number in range(1, 8)] + [
        ('"c"', '"d"'),
        ("* factor", "/ factor"),
    ]
    digests = [
        digest_of_node(tmp_path / str(index), monkeypatch, *edit)
        for index, edit in enumerate([("", ""), ("OFFSET = 1", "# moved\n\nOFFSET = 1"), *edits])
    ]
    assert digests[0] == digests[1]
    assert len(set(digests)) == len(edits) + 1


@pytest.mark.parametrize(
    "expression",
    [
        "lambda: getattr(settings, 'LIMIT')",
        "defaultdict(lambda: LIMIT, node='SVC')",
    ],
)
def test_a_value_that_is_read_indirectly_counts(expression, monkeypatch):
    settings = type(sys)("settings")
    monkeypatch.setitem(sys.modules, "settings", settings)
    scope = {"settings": settings, "defaultdict": defaultdict}
    value, digests = eval(expression, scope), []
    for limit in "112":
        settings.LIMIT = scope["LIMIT"] = limit
        digests.append(Fingerprinter()(value).digest)
    assert None is not digests[0] == digests[1] != digests[2]


def test_unequal_values_have_unequal_fingerprints():
    frame = pd.DataFrame({"a": ["x", "y"], "b": pd.Categorical(["u", "v"])})
    values = [
        *(
            1,
            1.0,
            True,
            "1",
            b"1",
            [1],
            (1,),
            {1},
            {1: 1},
            np.float32(1),
            np.ones(1),
            np.array(1.0),
        ),
        *(np.eye(2), np.eye(2).ravel(), sparse.csr_array(np.eye(2)), np.ma.masked_equal([1, 2], 1)),
        *(frame, frame[::-1], frame.rename(columns={"a": "c"}), frame.replace("x", "z")),
        *(np.array(["x"], object), np.array(["y"], object), np.array(["2020"], "M8[D]")),
        *(
            np.log,
            np.exp,
            np.mean,
            len,
            partial(np.round, decimals=1),
            partial(np.round, decimals=2),
        ),
        *(lambda x: x + 1, lambda x: x - 1, np.random.RandomState(0), np.random.RandomState(1)),
        *({"node": "SVC"}, {"node": "SVR"}, Moody().fit, Moody(1).fit, make_scorer(recall_score)),
    ]
    digests = [Fingerprinter()(value).digest for value in values]
    assert None not in digests
    assert len(set(digests)) == len(values)


@pytest.mark.parametrize("value", [{"node": "~~KIND~~"}, iter(x for x in X)])
def test_a_value_that_cannot_be_looked_into_has_no_fingerprint(value):
    assert Fingerprinter()(value).digest is None


def test_fingerprints_are_equal_in_another_process():
    setup = textwrap.dedent("""
        from troublemakers import Moody, X
        from flowopt.engine.journal.fingerprint import Fingerprinter
        values = [Moody(), X, set("abcdefgh"), lambda x: x in {"p", "q", "r"}]
        digest = Fingerprinter()(values).digest
    """)
    other, scope = start("-c", setup + "print(digest.hex())"), {"__name__": "__main__"}
    exec(setup, scope)
    assert other.communicate()[0].strip() == scope["digest"].hex()
