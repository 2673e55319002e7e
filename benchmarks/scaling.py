"""Check that time and memory grow no faster than the fits do.

    python benchmarks/scaling.py [--clock cpu]

Each search runs at a tenth of its size and at its whole size, on one thread. With ten times the
rows, the yardstick is how much the plain fits grow. The exit status is 1 if a target is missed.
"""

import argparse
import sys
import tracemalloc
from functools import partial

import numpy as np
from engine import search
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from threadpoolctl import threadpool_limits
from timing import CLOCKS, best_time, verdict
from workloads import WORKLOADS, Workload, classes, friedman

import flowopt

#: Room for noise, and for data that no longer fits the processor's caches.
SLACK = 1.25


def trivial(n_candidates):
    steps = {"guess": DummyRegressor(strategy="constant")}
    grid = {"guess__constant": np.linspace(0, 20, n_candidates).tolist()}
    work = Workload("trivial", friedman(50), steps, grid, "neg_mean_squared_error")
    work.cv = work.cv[:2]
    return work


def peak_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def check_growth(title, functions, timed, most_time):
    """Compare a small search with one of ten times its size."""
    small, large = (timed(function)[1] for function in functions)
    what = f"{title}, time ({small:.2f} s to {large:.2f} s)"
    is_met = verdict(what, large / small, most=round(SLACK * most_time, 1))
    small, large = (peak_bytes(function) / 2**20 for function in functions)
    what = f"{title}, memory ({small:.0f} MB to {large:.0f} MB)"
    return verdict(what, large / small, most=SLACK * 10) and is_met


def more_candidates(timed):
    sizes = [trivial(1000), trivial(10_000)]
    searches = [partial(search, flowopt.GridSearchCV, work, 1) for work in sizes]
    yield check_growth("10,000 candidates", searches, timed, 10)


def more_rows(timed):
    by_name = {work.name: work for work in WORKLOADS}
    for name, data in {
        "polynomial ridge": partial(friedman, n_features=20),
        "shrinkage LDA": partial(classes, n_features=200),
        "decision tree": partial(classes, n_features=12),
    }.items():
        sizes = [by_name[name].on(data(n_rows)) for n_rows in (500, 5000)]
        searches = [partial(search, flowopt.GridSearchCV, work, 1) for work in sizes]
        small, large = (timed(partial(one_fit, work))[1] for work in sizes)
        yield check_growth(f"Ten times the rows, {name}", searches, timed, max(10, large / small))


def one_fit(work):
    return clone(work.estimator).fit(*work.data)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a busy machine")
    timed = partial(best_time, clock=CLOCKS[parser.parse_args().clock])
    met = [*more_candidates(timed), *more_rows(timed)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
