"""The report reads with any values, and its advice on ranges holds."""

import html
from types import SimpleNamespace

import numpy as np
import pytest
from commandline import flowopt
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import chi2
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from flowopt import GridSearchCV
from flowopt.report import wording
from flowopt.report.comparison import Entrant, _comparison
from flowopt.report.labels import distinct_labels
from flowopt.testing import sample_features

DATA = sample_features()


def test_labels_show_the_part_that_differs():
    forests = [RandomForestClassifier(n, max_depth=3, random_state=0) for n in (5, 500)]
    values = [*forests, SVC(), chi2, lambda: 1, lambda: 2, 0.1000001, 0.1000002]
    assert list(distinct_labels(map(str, values)).values()) == [
        "RandomForestClassifier(…n_estimators=5",
        "RandomForestClassifier(…n_estimators=500",
        "SVC()",
        "chi2",
        "<lambda> #5",
        "<lambda> #6",
        "0.1000001",
        "0.1000002",
    ]


@pytest.mark.parametrize(
    ("values", "ends"),
    [
        (
            [SVC(C=1e-3, class_weight="balanced", coef0=0.125, degree=n, tol=0.1) for n in (2, 4)]
            + [SVC(C=1e-3, class_weight="balanced", coef0=0.125, gamma=2, kernel="poly")],
            ["SVC(…degree=2", "SVC(…degree=4", "SVC(…gamma=2"],
        ),
        (
            [
                RandomForestClassifier(n, criterion="log_loss", max_depth=depth)
                for depth in (2, 3)
                for n in (5, 6)
            ],
            [f"…max_depth={depth}, n_estimators={n}" for depth in (2, 3) for n in (5, 6)],
        ),
        ([f"{'deep/' * 20}sub-{n}/{'deep/' * 9}eeg.fif" for n in (1, 2)], ["…sub-1", "…sub-2"]),
        ([(100,) * 20 + tail for tail in ((1, 2), (2, 1))], ["100, 1, 2)", "100, 2, 1)"]),
        ([np.log1p, np.sqrt], ["log1p", "sqrt"]),
    ],
)
def test_a_label_ends_in_what_sets_its_value_apart(values, ends):
    labels = distinct_labels(map(str, values)).values()
    assert [label[-len(end) :] for label, end in zip(labels, ends, strict=True)] == ends
    assert max(map(len, labels)) <= 48


def test_whole_estimators_have_a_label_each_a_narrow_tooltip_and_their_whole_text():
    models = [SVC(), *(RandomForestClassifier(n, max_depth=2, random_state=0) for n in (2, 3))]
    search = GridSearchCV(Pipeline([("clf", SVC())]), {"clf": models}, cv=2).fit(DATA.X, DATA.y)
    report = search.report()
    effect = report.figures["effect of clf"]
    assert len(set(effect.layout.yaxis.ticktext)) == 3
    assert list(effect.data[0].x) == pytest.approx(search.cv_results_["mean_test_score"])
    for tooltip in effect.data[0].text:
        assert tooltip.startswith("inner score")
        assert max(map(len, tooltip.split("<br>"))) <= 32
    assert all(" ".join(str(model).split()) in html.unescape(report._html()) for model in models)


def test_estimators_that_differ_only_where_scikit_learn_cuts_them_stay_apart():
    def pipeline(n):
        steps = [(f"step_{i}_{'x' * 40}", PCA(n) if i == 10 else None) for i in range(20)]
        return Pipeline([*steps, ("svc", SVC())])

    models = [pipeline(2), pipeline(3)]
    assert str(models[0]) == str(models[1])
    search = GridSearchCV(Pipeline([("clf", SVC())]), {"clf": models}, cv=2).fit(DATA.X, DATA.y)
    labels = search.report().figures["effect of clf"].layout.yaxis.ticktext
    assert [label[-14:] for label in labels] == ["n_components=2", "n_components=3"]


@pytest.mark.filterwarnings("ignore")
def test_a_failures_reason_keeps_its_end():
    grid = {"metric": ["l1", "manhatan"]}
    search = GridSearchCV(KNeighborsClassifier(), grid, cv=2).fit(DATA.X, DATA.y)
    assert "Got 'manhatan' instead" in html.unescape(search.report()._html())
    assert wording.both_ends("a" * 500 + " the end", 40).endswith("the end")


def test_a_count_of_all_features_is_no_edge():
    def remark(components):
        search = GridSearchCV(
            PCA(), {"n_components": components}, scoring=lambda m, X: m.n_components, cv=2
        )
        return "At an edge" in search.fit(DATA.X).report()._html()

    assert DATA.X.shape[1] == 8
    assert remark([2, 4, 7])
    assert not remark([2, 4, 8])


def test_settings_that_look_alike_keep_the_numbers_of_the_ranking():
    evaluation = SimpleNamespace(
        setting={}, dataset="", sink=SimpleNamespace(is_loss=lambda _: False)
    )
    entrants = [Entrant(evaluation, "score", overall) for overall in (0.9, 0.8)]
    by_subject = [{"a": 0.5, "b": 0.6}, {"a": 0.7, "b": 0.9}]
    standings = _comparison(entrants, "score", "subject", by_subject).standings
    assert [(each.label, each.mean) for each in standings] == [("#2", 0.8), ("#1", 0.55)]


def test_hidden_settings_are_told_apart_and_a_ranking_can_be_at_chance(tmp_path):
    (tmp_path / "op.yaml").write_text("""
        input_path: sklearn:iris
        parameter_ranges: {__S__: [prior, most_frequent]}
        hide_parameters: [__S__]
        node_chain:
          - {node: CV_Splitter, parameters: {splits: 2}}
          - {node: DummyClassifier, parameters: {strategy: $__S__}}
    """)
    done = flowopt("run", tmp_path / "op.yaml", "--output", tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "no better than chance" in done.out
    assert "no better than chance" in page
    assert "<option>#1</option>" in page
    assert "<option>#2</option>" in page
