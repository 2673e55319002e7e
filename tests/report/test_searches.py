"""What the report says of searches, and the figures that fitted ones give."""

import time
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from flowopt import AdaptiveGreedySearch, GridSearchCV, InputError, NodeChain, PatternSearchCV
from flowopt.report import figures
from flowopt.report.facts import SearchFacts
from flowopt.report.page import Report
from flowopt.report.tuning import Entry, Tuning
from flowopt.search.loop import Search
from flowopt.search.ranges import Range
from flowopt.search.record import SearchRecord
from flowopt.search.space import Space
from flowopt.search.trial import Objective, Outcome
from flowopt.testing import sample_features
from flowopt_nodes import GridSearchNode, PatternSearchNode

DATA = sample_features()


def record_of(points, fold_scores, sign=1, **options):
    def evaluator(jobs, deadline):
        return [Outcome(fold_scores(**point)[fold]) for point, fold in jobs]

    evaluator.n_folds = len(fold_scores(**points[0]))
    search = Search(evaluator, Objective(sign))
    search.evaluate(points)
    parts = search.objective, search.n_folds, search.trials, search.best
    return SearchRecord("Made up", "score", *parts, seconds=1.0, **options)


def tuning_of(*records):
    return Tuning([Entry(f"Split {i}", SearchFacts.of(r)) for i, r in enumerate(records, 1)])


def sides_of(variable):
    return {edge.side: times for edge, times in variable.edges.items()}


def won_by(winner, tried, listed):
    points, space = [{"x": x} for x in tried], Space({"x": listed} if listed else {})
    return record_of(points, lambda x: [float(x == winner)] * 2, space=space)


@pytest.mark.parametrize(
    ("winner", "tried", "listed", "edges"),
    [
        (10, [1, 10, 2], [1, 10, 2], {"highest": 1}),
        (1, [1, 2], [1, 2, 3], {"lowest": 1}),
        (2, [1, 2], [1, 2, 3], {}),
        (500, [3, 500], range(1000), {}),
        (999, [3, 999], range(1000), {"highest": 1}),
        (3, [1, 2, 3, None], [1, 2, 3, None], {}),
        (2, [1, 2], [1, 2], {}),
        ("c", "abc", list("abc"), {}),
        (2.75, [0, 1, 2.75], [], {"highest": 1}),
    ],
)
def test_an_edge_is_one_of_the_whole_range(winner, tried, listed, edges):
    assert sides_of(tuning_of(won_by(winner, tried, listed)).variables[0]) == edges


@pytest.mark.parametrize(
    ("winners", "words"),
    [
        ([2, 2, 2], "2 in every split"),
        ([2, 1, 2], "2 in 2 of 3 splits"),
        ([10, 2], "from 2 to 10"),
    ],
)
def test_agreement_of_the_outer_splits(winners, words):
    tuning = tuning_of(*(won_by(winner, [1, 2, 10], [1, 2, 10]) for winner in winners))
    assert words in tuning.variables[0].agreement


@pytest.mark.parametrize("sign", [1, -1])
def test_rivals_are_complete_and_within_one_standard_error(sign):
    table = np.array([[0.7, 0.9], [0.71, 0.71], [0.69, 0.69], [0.99, np.nan]]) * sign
    tuning = tuning_of(record_of([{"x": x} for x in range(4)], lambda x: table[x], sign))
    assert tuning.first.standard_error == pytest.approx(0.1)
    assert tuning.first.n_rivals == 1
    assert figures.progress(tuning)["data"][0]["y"] == pytest.approx([0.8 * sign] * 2)


def test_the_landscape_has_the_best_of_each_cell_over_the_two_strongest_variables():
    grid = {"weak": [0, 1, 2], "x": [0, 1, 2, 3], "y": [0, 1, 2]}
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    record = record_of(points, lambda weak, x, y: [weak + 10 * x + 100 * y] * 2, space=Space(grid))
    tiles, winner = figures.landscapes(tuning_of(record))["Split 1"]["data"]
    assert tiles["z"] == [[2 + 10 * x + 100 * y for x in range(4)] for y in range(3)]
    assert (winner["x"], winner["y"]) == ([3], [2])


def test_a_grid_search_shows_its_scores_whatever_the_parameters_are_called():
    grids = [{"metric": ["l1", "l2"], "n_neighbors": [1, 5, 9]}, {"n_neighbors": [15]}]
    search = GridSearchCV(KNeighborsClassifier(), grids, cv=2).fit(DATA.X, DATA.y)
    found = search.report().figures
    assert list(found) == ["progress", "landscape", "effect of metric", "effect of n_neighbors"]
    assert found["progress"].data[0].y[-1] == pytest.approx(search.best_score_)
    assert found["effect of metric"].layout.xaxis.ticktext == ("l1", "l2")
    assert "A fitted search cannot tell" in search.report()._repr_html_()


def test_the_paths_are_those_of_the_climbers():
    grid = {"C": np.logspace(-3, 3, 13), "gamma": np.logspace(-4, 1, 11)}
    search = AdaptiveGreedySearch(SVC(), grid, cv=2, n_jobs=1).fit(DATA.X, DATA.y)
    traces = search.report().figures["landscape"].data
    drawn = [list(zip(t.x, t.y, strict=True)) for t in traces if t.name == "climbers' paths"]
    assert drawn
    taken = {step for climber in search.climbers for step in pairwise(climber.path)}
    assert {step for path in drawn for step in pairwise(path)} <= taken


def test_a_pattern_search_is_drawn_on_its_own_scale():
    bounds = {"C": (1e-3, 1e3), "gamma": (1e-5, 10)}
    search = PatternSearchCV(SVC(), bounds, log_scale=True, cv=2, max_iter=9).fit(DATA.X, DATA.y)
    assert search.report().figures["landscape"].layout.xaxis.type == "log"


def test_a_search_without_a_winner_has_a_report(tmp_path):
    search = GridSearchCV(SVC(), {"C": [1, 2]}, cv=2, scoring=["accuracy", "roc_auc"], refit=False)
    search.fit(DATA.X, DATA.y).report().save(tmp_path / "page.html")
    assert "no winner was chosen" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_chains_and_nodes_report_until_they_are_saved(tmp_path):
    node = GridSearchNode([SVC(C="~~C~~")], {"ranges": {"~~C~~": [1, 2]}}, {"splits": 2})
    chain = NodeChain([node]).fit(DATA)
    assert list(chain.report().figures) == ["progress", "effect of C"]
    assert list(chain.nodes_[0].report().figures) == ["progress", "effect of C"]
    chain.save(tmp_path / "model")
    for without_trials in (NodeChain.load(tmp_path / "model"), NodeChain([node])):
        with pytest.raises(InputError, match="no search to report"):
            without_trials.report()
    with pytest.raises(NotFittedError):
        GridSearchCV(SVC(), {"C": [1]}).report()


def test_a_few_trials_in_a_vast_grid_make_a_small_figure():
    grid = {"x": range(400), "y": range(400)}
    record = record_of([{"x": x, "y": x} for x in range(9)], lambda x, y: [x, y], space=Space(grid))
    assert len(str(figures.landscapes(tuning_of(record)))) < 5000


def test_ten_thousand_trials_are_quick_and_small(tmp_path):
    grid = {"x": range(100), "y": range(100)}
    points = [{"x": x, "y": y} for x, y in product(*grid.values())]
    record = record_of(points, lambda x, y: [x * y / 7, x + y], space=Space(grid))
    started = time.process_time()
    Report.of_searches("large", [record]).save(tmp_path / "page.html")
    assert time.process_time() - started < 3
    assert (tmp_path / "page.html").stat().st_size < 7e6


@pytest.mark.parametrize(
    ("high", "remark"),
    [(2.5, "its highest value tried won, near the bound 2.5"), (4, ""), (100, "")],
)
def test_a_walk_is_at_an_edge_only_near_its_bound(high, remark):
    [variable] = tuning_of(won_by(2, [0, 1, 2], Range(-np.inf, high))).variables
    assert variable.edge_remark == remark


def test_both_pattern_searches_record_their_bounds():
    node = PatternSearchNode(
        nodes=[LogisticRegression(C="~~C~~")],
        optimization={"start": {"~~C~~": 1}, "min_bound": {"~~C~~": 0}, "max_iter": 2},
        validation_set={"splits": 2},
    )
    assert SearchFacts.of(node.fit(DATA).record_).bounds == {"~~C~~": {"lowest": 0}}
    search = PatternSearchCV(LogisticRegression(), {"C": (1, 9)}, cv=2, max_iter=2)
    facts = SearchFacts.of(search.fit(DATA.X, DATA.y).record_)
    assert facts.bounds == {"C": {"lowest": 1, "highest": 9}}


@pytest.mark.parametrize(
    ("name", "scores", "edges"),
    [
        ("alpha", {-1: np.nan, 1: 0.9, 10: 0.5}, {"lowest": 1}),
        ("alpha", {1: 0.9, 10: 0.9, 100: 0.5}, {}),
        ("alpha", {0: 0.9, 1: 0.8, 10: 0.5}, {}),
        ("n_neighbors", {1: 0.9, 3: 0.8, 5: 0.5}, {}),
        ("select__k", {2: 0.5, 4: 0.6, 8: 0.9}, {}),
        ("select__k", {2: 0.5, 4: 0.6, 6: 0.9}, {"highest": 1}),
        ("C", {2: 0.5, 4: 0.6, 8: 0.9}, {"highest": 1}),
        ("max_depth", {2: 0.5, 4: 0.6, 8: 0.9}, {"highest": 1}),
        ("min_samples_split", {2: 0.9, 4: 0.6, 8: 0.5}, {}),
        ("k", {2: 0.5, 4: 0.6, 6: 0.9, "all": 0.7}, {}),
        ("subsample", {0.5: 0.5, 0.8: 0.6, 1.0: 0.9}, {}),
    ],
)
def test_an_edge_is_named_only_where_better_values_may_lie_beyond(name, scores, edges):
    record = record_of([{name: value} for value in scores], lambda **p: [scores[p[name]]] * 2)
    search = replace(SearchFacts.of(record), n_features=8)
    assert sides_of(Tuning([Entry("", search)]).variables[0]) == edges


def test_each_of_several_grids_is_judged_by_itself():
    grids = [{"kernel": ["a"], "C": [2, 3, 4]}, {"kernel": ["b"], "C": [4, 5, 6]}]
    points = [{"kernel": grid["kernel"][0], "C": C} for grid in grids for C in grid["C"]]
    record = record_of(points, lambda kernel, C: [C * (kernel == "a")] * 2, space=Space(grids))
    assert sides_of(tuning_of(record).variables[1]) == {"highest": 1}


@pytest.mark.parametrize(
    ("values", "scores", "remark"),
    [
        ([2, 3, 4], {"a": [0, 0, 1], "b": [0, 1, 0]}, "its highest value won"),
        ([2, 3, 4], {"a": [np.nan, 1, 0], "b": [0, 0, 0]}, "its lowest value that worked won"),
        (Range(2, 4), {"a": [0, 0, 1], "b": [0, 0, 0]}, "its highest value won"),
    ],
)
def test_ties_failures_and_bounds_of_other_grids_do_not_count(values, scores, remark):
    space = Space([{"kernel": ["a"], "C": values}, {"kernel": ["b"], "C": Range(2, 100)}])
    points = [{"kernel": kernel, "C": C} for kernel in "ab" for C in (2, 3, 4)]
    record = record_of(points, lambda kernel, C: [scores[kernel][C - 2]] * 2, space=space)
    assert tuning_of(record).variables[1].edge_remark == remark


def with_two_models(best):
    space = Space([{"model": [m], f"{m}1": [1, 2], f"{m}2": [1, 2]} for m in "ab"])

    def scores(model, **own):
        return [10 * (model == best) + sum(own.values())] * 2

    return record_of(space.points(), scores, space=space)


def test_a_variable_agrees_among_the_winners_that_have_it():
    tuning = tuning_of(*map(with_two_models, "aab"))
    agreements = {variable.name: variable.agreement for variable in tuning.variables}
    assert agreements["model"] == "is a in 2 of 3 splits"
    assert agreements["a1"] == "is 2 in every split whose winner has it"
    assert agreements["b1"] == ""
    assert not tuning.is_unanimous


def test_each_splits_landscape_is_that_of_its_winning_model():
    drawn = figures.landscapes(tuning_of(*map(with_two_models, "ab"))).values()
    axes = [
        {each["layout"][axis]["title"]["text"] for axis in ("xaxis", "yaxis")} for each in drawn
    ]
    assert axes == [{"a1", "a2"}, {"b1", "b2"}]
    assert [each["data"][-1]["name"] for each in drawn] == ["winner"] * 2


@pytest.mark.parametrize(("log", "scale", "share"), [(True, "log", 0.5), (False, "linear", 0.2)])
def test_a_range_is_drawn_on_the_scale_that_it_was_given(log, scale, share):
    tuning = tuning_of(won_by(8, [8, 16], Range(2, 32, log)))
    assert figures.effects(tuning)["x"]["layout"]["xaxis"]["type"] == scale
    assert tuning.variables[0].share("8") == pytest.approx(share)
    assert list(tuning.variables[0].ends.values()) == ["2", "32"]


def test_twelve_splits_have_twelve_colours():
    record = record_of([{"x": 1}], lambda x: [1, 1])
    lines = figures.progress(tuning_of(*[record] * 12))["data"]
    assert len({line["line"]["color"] for line in lines}) == 12


def test_the_page_says_what_was_shared_and_why_the_rest_was_not():
    savings = {"fits": {"SVC": {"": 1200, "its kernel is <callable>": 34}}}
    record = record_of([{"x": 1}], lambda x: [1, 1], savings=savings)
    table = Report.of_searches("", [record])._html().split('class="sharing"')[1].split("</table")[0]
    for cell in ("SVC", "1,234", "1,200", "its kernel is &lt;callable&gt; (34)"):
        assert f">{cell}<" in table
