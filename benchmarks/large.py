"""Time three searches on many rows beside scikit-learn, and compare the memory that they need.

    python benchmarks/large.py [NAME ...]

Each side runs once, in a process of its own on one thread. Times are CPU seconds with the refit.
The exit status is 1 if a split score differs or a target is missed.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from sklearn import model_selection
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from timing import compile_ahead, verdict
from xgboost import XGBClassifier

import flowopt

#: For each search: the estimator, its grid, the rows, and the least speed-up.
SEARCHES = {
    "forest": (
        RandomForestClassifier(random_state=0),
        {"n_estimators": [5, 10], "max_depth": [10, None], "min_samples_leaf": [1, 5]},
        100_000,
        4,
    ),
    "XGBoost": (
        XGBClassifier(random_state=0, n_jobs=1),
        {"n_estimators": [50, 100], "max_depth": [3, 6], "learning_rate": [0.05, 0.2]},
        100_000,
        1.5,
    ),
    "SVC": (SVC(), {"C": [0.3, 3], "gamma": [0.01, 0.03]}, 20_000, 1),
}


def measured(name, is_ours):
    """The split scores, the CPU seconds and the peak memory in megabytes."""
    estimator, grid, rows, _ = SEARCHES[name]
    X, y = make_classification(rows, 20, n_informative=8, flip_y=0.05, random_state=0)
    search = (flowopt if is_ours else model_selection).GridSearchCV(estimator, grid, cv=3)
    with threadpool_limits(1):
        start = time.process_time()
        results = search.fit(X, y).cv_results_
        seconds = time.process_time() - start
    scores = [values for key, values in results.items() if key.startswith("split")]
    return scores, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def compare(name):
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        runs = [fresh.submit(measured, name, is_ours).result() for is_ours in (False, True)]
    (theirs, their_time, their_mb), (ours, our_time, our_mb) = runs
    print(f"{name}: scikit-learn {their_time:.1f} s and {their_mb:.0f} MB,", end=" ")
    print(f"flowopt {our_time:.1f} s and {our_mb:.0f} MB")
    met = [
        verdict("  Speed-up", their_time / our_time, least=SEARCHES[name][3]),
        verdict("  Extra megabytes", our_mb - their_mb, most=flowopt.GridSearchCV.cache_mb),
        verdict("  Largest difference in a score", np.abs(np.subtract(ours, theirs)).max(), most=0),
    ]
    return all(met)


if __name__ == "__main__":
    compile_ahead()
    are_met = [compare(name) for name in sys.argv[1:] or SEARCHES]
    sys.exit(not all(are_met))
