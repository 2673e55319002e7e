"""Time flowopt's grid search beside its fastest peer, refit included, and compare their scores.

    python benchmarks/engine.py [--jobs 2] [NAME ...]

NAME is part of a workload's name. Every process has one native thread. The exit status is 1 if
scores differ or a target is missed.
"""

import argparse
import sys
import tempfile
import warnings
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np
from sklearn import model_selection
from sklearn.linear_model import SGDClassifier
from threadpoolctl import threadpool_limits
from timing import CLOCKS, best_times, compile_ahead, verdict
from workloads import WORKLOADS, Workload, classes

import flowopt

#: By the number of workers: the least geometric mean, and the least single ratio.
TARGETS = {1: (6, 2), 2: (4, 1.5)}
MOST_YAML_RATIO = 1.1
MOST_DIFFERENCE = 1e-9
NOTHING_TO_SHARE = Workload(
    "nothing to share",
    classes(2000, 30),
    {"sgd": SGDClassifier(random_state=0)},
    {"sgd__alpha": np.logspace(-4, -1, 4), "sgd__loss": ["hinge", "log_loss"]},
    "accuracy",
)


def search(kind, work, jobs, estimator=None, **options):
    """The mean score of each candidate, in the order of ``ParameterGrid``."""
    estimator = work.estimator if estimator is None else estimator
    fitted = kind(estimator, work.grid, scoring=work.scoring, cv=work.cv, n_jobs=jobs, **options)
    return fitted.fit(*work.data).cv_results_["mean_test_score"]


def with_memory(work, jobs):
    with tempfile.TemporaryDirectory() as folder:
        estimator = work.estimator.set_params(memory=folder)
        return search(model_selection.GridSearchCV, work, jobs, estimator)


def with_dask(work, jobs):
    from dask_ml.model_selection import GridSearchCV

    return search(GridSearchCV, work, jobs, iid=False)


def as_yaml(text, work, jobs):
    chain = flowopt.NodeChain.from_yaml(text, n_jobs=jobs).fit(*work.data)
    return np.array([trial.objective for trial in chain.search_records()[0].trials])


def peers_for(work, jobs):
    peers = {"GridSearchCV": partial(search, model_selection.GridSearchCV, work, jobs)}
    if len(work.steps) > 1:
        peers["memory="] = partial(with_memory, work, jobs)
    if find_spec("dask_ml"):
        peers["dask-ml"] = partial(with_dask, work, jobs)
    else:
        warnings.warn("dask-ml is not installed, and so is left out.", stacklevel=1)
    return peers


def compare(work, jobs, timed):
    """The speed-up, the time as YAML over the time as an estimator, and the largest difference."""
    peers = peers_for(work, jobs)
    own = {
        "estimator": partial(search, flowopt.GridSearchCV, work, jobs),
        "yaml": partial(as_yaml, work.yaml(), work, jobs),
    }
    runs = timed(peers | own)
    peer = min(peers, key=lambda name: runs[name][1])
    theirs, their_time = runs["GridSearchCV"][0], runs[peer][1]
    (ours, our_time), (from_yaml, yaml_time) = runs["estimator"], runs["yaml"]
    differences = np.append(ours - theirs, np.sort(from_yaml) - np.sort(theirs))
    result = their_time / our_time, yaml_time / our_time, np.abs(differences).max()
    print(
        f"{work.name:20}{len(ours):5}  {peer:13}{their_time:7.2f} s{our_time:8.3f} s"
        + "{:8.1f}x{:7.2f}{:12.1g}".format(*result),
        flush=True,
    )
    return result


def warm_up(jobs):
    """Load the libraries and start both pools, which outlive a search."""
    for _ in range(jobs):
        for kind in (model_selection.GridSearchCV, flowopt.GridSearchCV):
            search(kind, WORKLOADS[0], jobs)
    as_yaml(WORKLOADS[0].yaml(), WORKLOADS[0], jobs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--jobs", type=int, choices=TARGETS, default=1)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a busy machine")
    options = parser.parse_args()
    if options.clock == "cpu" and options.jobs > 1:
        parser.error("the cpu clock does not see the workers")
    chosen = [work for work in WORKLOADS if any(name in work.name for name in options.names)]
    timed = partial(best_times, seconds=6, clock=CLOCKS[options.clock])
    warm_up(options.jobs)
    print(f"{'search':19}points  fastest peer     time   flowopt speed-up   YAML  difference")
    results = [compare(work, options.jobs, timed) for work in (*chosen, NOTHING_TO_SHARE)]
    (*ratios, unshared), yaml_ratios, differences = zip(*results, strict=True)
    mean, least = TARGETS[options.jobs]
    met = [
        verdict("Geometric mean of the speed-ups", geometric_mean(ratios), least=mean),
        verdict("Least speed-up", min(ratios), least=least),
        verdict("Speed-up with nothing to share", unshared, least=1),
        verdict("Worst YAML time over estimator time", max(yaml_ratios), most=MOST_YAML_RATIO),
        verdict("Largest difference in a score", np.max(differences), most=MOST_DIFFERENCE),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    compile_ahead()
    with threadpool_limits(1):
        sys.exit(main())
