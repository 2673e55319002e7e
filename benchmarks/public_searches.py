"""Time searches that are shaped like those in public code, beside scikit-learn, refit included.

    python benchmarks/public_searches.py [--jobs 2] [--further | --forests [--no-seed]] [NAME ...]

The searches are read from ../shared/searches/searches.py, or with ``--further`` from
further_searches.py. One worker is timed in CPU seconds, and two by the clock with both pools warm.
``--forests`` runs only the searches with a forest, at its full size. Its targets are for the four
bare forests, on which they were set. The exit status is 1 if a split score differs or a target is
missed.
"""

import argparse
import importlib
import os
import sys
import warnings
from functools import partial
from itertools import compress
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from sklearn import model_selection
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits
from timing import CLOCKS, best_times, compile_ahead, verdict

import flowopt

FOLDER = Path(__file__).resolve().parents[2] / "shared/searches"
#: Timings of a second or two differ by about this much from run to run.
NOISE = 0.9


def fitted(library, case, data, jobs):
    """The search's score for each split and candidate."""
    refit = case.scoring[0] if isinstance(case.scoring, list) else True
    options = {"cv": case.cv, "scoring": case.scoring, "refit": refit, "n_jobs": jobs}
    if case.n_iter is None:
        search = library.GridSearchCV(case.estimator, case.space, **options)
    else:
        options |= {"n_iter": case.n_iter, "random_state": 0}
        search = library.RandomizedSearchCV(case.estimator, case.space, **options)
    results = search.fit(*data).cv_results_
    return np.array([values for key, values in results.items() if key.startswith("split")])


def seeds_of(estimator):
    return {name: v for name, v in estimator.get_params().items() if name.endswith("random_state")}


def holds_forest(case):
    return "Forest" in repr(case.estimator)


def without_seeds(case):
    unseeded = clone(case.estimator).set_params(**dict.fromkeys(seeds_of(case.estimator)))
    return type(case)(**vars(case) | {"estimator": unseeded})


def compare(name, case, jobs, is_repeatable):
    """The speed-up, and whether the scores are identical."""
    data = case.data()
    sides = {side: partial(fitted, side, case, data, jobs) for side in (model_selection, flowopt)}
    runs = best_times(sides, clock=CLOCKS["cpu" if jobs == 1 else "wall"], most_runs=3)
    (theirs, their_time), (ours, our_time) = runs.values()
    is_same = not is_repeatable or np.array_equal(theirs, ours, equal_nan=True)
    print(
        f"{name:30}{theirs.shape[1]:5}{their_time:9.2f} s{our_time:8.2f} s"
        f"{their_time / our_time:8.1f}x{'' if is_same else '  SCORES DIFFER'}",
        flush=True,
    )
    return their_time / our_time, is_same


def warm_up(jobs):
    """Load the libraries and the compiled code, and start both pools, which outlive a search."""
    compile_ahead()
    forest = RandomForestClassifier(60, random_state=0)
    for library in (model_selection, flowopt) * 2:
        search = library.GridSearchCV(forest, {"min_samples_leaf": [1, 2, 3]}, n_jobs=jobs)
        search.fit(*load_digits(return_X_y=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="parts of the searches' names")
    parser.add_argument("--jobs", type=int, choices=(1, 2), default=1)
    parser.add_argument("--further", action="store_true")
    parser.add_argument("--forests", action="store_true")
    parser.add_argument("--no-seed", action="store_true")
    options = parser.parse_args()
    if options.forests:
        os.environ["FLOWOPT_TREES"] = "100"
    sys.path.insert(0, str(FOLDER))
    sys.dont_write_bytecode = True
    suite = importlib.import_module("further_searches" if options.further else "searches")
    cases = {
        name: without_seeds(case) if options.no_seed else case
        for name, case in suite.SEARCHES.items()
        if any(part in name for part in options.names)
        and (holds_forest(case) or not options.forests)
    }
    warm_up(options.jobs)
    print(f"{'search':29}points    sklearn   flowopt speed-up")
    results = [compare(*entry, options.jobs, not options.no_seed) for entry in cases.items()]
    ratios, are_same = zip(*results, strict=True)
    target, aimed_at = {1: 5, 2: 4}[options.jobs], ratios
    if options.forests:
        print(f"Geometric mean with the forests inside wrappers: {geometric_mean(ratios):.3g}")
        are_bare = (hasattr(case.estimator, "n_estimators") for case in cases.values())
        target, aimed_at = 30 if options.no_seed else 15, [*compress(ratios, are_bare)] or ratios
    met = [
        verdict("Geometric mean of the speed-ups", geometric_mean(aimed_at), least=target),
        verdict("Median", median(ratios), least=3.5 if options.jobs == 1 else 1),
        verdict("Least speed-up", min(ratios), least=NOISE),
    ]
    return 0 if all(met) and all(are_same) else 1


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        sys.exit(main())
