"""Time searches on two workers beside the same searches on one.

    python benchmarks/workers.py

Each time is the least of a few. A cold search runs in a new process and pays for starting its
workers. The exit status is 1 if the scores differ or a target is missed.
"""

import sys
import time
import warnings

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from flowopt import AdaptiveGreedySearch, GridSearchCV, NodeChain

#: The least speed-up: of long searches, and of the others, which must only not lose.
LONG, NOISE = 1.6, 0.9
SMALL = make_classification(200, random_state=0)
LARGE = make_classification(3000, 40, n_informative=20, random_state=0)
TREES = {"max_depth": list(range(1, 21)), "min_samples_leaf": list(range(1, 21))}
NESTED = """
- node: CV_Splitter
  parameters: {splits: 10}
- node: AGS_Search
  parameters:
    optimization:
      ranges: {~~DEPTH~~: 'eval(range(1, 21))', ~~LEAF~~: 'eval(range(1, 21))'}
      max_fits: 300
    nodes:
      - node: DecisionTreeClassifier
        parameters: {max_depth: ~~DEPTH~~, min_samples_leaf: ~~LEAF~~}
- node: Classification_Performance_Sink
"""


def scores_of(search, data):
    return search.fit(*data).cv_results_["mean_test_score"]


def tiny_grid(n_jobs):
    grid = {"C": np.logspace(-2, 2, 8)}
    return scores_of(GridSearchCV(LogisticRegression(), grid, n_jobs=n_jobs), SMALL)


def tiny_rounds(n_jobs):
    tree = DecisionTreeClassifier(random_state=0)
    return scores_of(AdaptiveGreedySearch(tree, TREES, max_fits=200, n_jobs=n_jobs), SMALL)


def long_grid(n_jobs):
    network = make_pipeline(StandardScaler(), MLPClassifier(max_iter=20, random_state=0))
    grid = {"mlpclassifier__alpha": np.logspace(-4, 1, 9)}
    return scores_of(GridSearchCV(network, grid, n_jobs=n_jobs), LARGE)


def long_rounds(n_jobs):
    """A booster over its default ranges, whose fits differ tenfold in length: 20 s or more."""
    booster = HistGradientBoostingClassifier(random_state=0)
    options = {"scoring": "neg_log_loss", "max_fits": 80, "refit": False, "n_jobs": n_jobs}
    return scores_of(AdaptiveGreedySearch(booster, "auto", **options), LARGE)


def nested_tiny_rounds(n_jobs):
    return NodeChain.from_yaml(NESTED, n_jobs=n_jobs).evaluate(*SMALL)["Balanced_accuracy"]


#: The search, whether it starts cold, and its target.
CASES = [
    (tiny_grid, True, NOISE),
    (tiny_rounds, True, NOISE),
    (long_grid, True, NOISE),
    (long_grid, False, LONG),
    (long_rounds, False, LONG),
    (nested_tiny_rounds, False, LONG),
    (tiny_grid, False, NOISE),
    (tiny_rounds, False, NOISE),
]


def timed(search, n_jobs):
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    with threadpool_limits(1):
        started = time.perf_counter()
        scores = search(n_jobs)
        return time.perf_counter() - started, np.asarray(scores)


def timed_cold(search, n_jobs):
    with ProcessPoolExecutor(1) as fresh:
        return fresh.submit(timed, search, n_jobs).result()


def main():
    is_met = True
    print(f"{'search':20}{'pool':6}{'1 worker':>10}{'2 workers':>11}{'speed-up':>10}")
    for search, is_cold, target in CASES:
        runs = {1: [], 2: []}
        for n_jobs in [1, 2] * 3:
            runs[n_jobs].append((timed_cold if is_cold else timed)(search, n_jobs))
        (one, serial), (two, spread) = (min(runs[n], key=lambda run: run[0]) for n in (1, 2))
        faults = ["scores differ"] * (not np.array_equal(serial, spread, equal_nan=True))
        faults += [f"under {target}x"] * (one / two < target)
        is_met &= not faults
        pool = "cold" if is_cold else "warm"
        print(f"{search.__name__:20}{pool:6}{one:9.2f}s{two:10.2f}s{one / two:9.2f}x", *faults)
    return not is_met


if __name__ == "__main__":
    sys.exit(main())
