"""AdaptiveGreedySearch beside Optuna (TPE and WilcoxonPruner) on real pipelines.

    python benchmarks/ags_pipelines.py --seeds 5

Optuna gets the same folds and as many fold fits as flowopt took. Both have one worker and refit
their winner, which is then scored on a third of the data that neither has seen.
"""

import argparse
import warnings
from numbers import Real
from statistics import geometric_mean

import numpy as np
import optuna
from sklearn.base import clone, is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv, train_test_split
from sklearn.utils import _safe_indexing as rows
from threadpoolctl import threadpool_limits
from timing import CLOCKS, best_time, verdict
from workloads import N_FOLDS, WORKLOADS

from flowopt import AdaptiveGreedySearch

#: The workloads' own grids are small. These are of the size that AGS is meant for.
LARGE_GRIDS = {
    "select + SVC": {
        "select__k": [2, 4, 8, 12, 20, 30],
        "svc__C": np.logspace(-2, 3, 11),
        "svc__gamma": np.logspace(-4, 1, 11),
    },
    "SVR": {
        "svr__C": np.logspace(-1, 2, 10),
        "svr__gamma": np.logspace(-3, 0, 10),
        "svr__epsilon": [0.03, 0.1, 0.3, 1, 3],
    },
    "PCA + neighbours": {
        "pca__n_components": [4, 6, 9, 13, 20, 30, 40, 55],
        "knn__n_neighbors": [1, 2, 3, 5, 7, 10, 14, 20, 28, 40],
        "knn__metric": ["euclidean", "manhattan", "cosine"],
        "knn__weights": ["uniform", "distance"],
    },
    "gradient boosting": {
        "boost__n_estimators": [10, 20, 40, 80],
        "boost__learning_rate": [0.02, 0.05, 0.1, 0.25, 0.6],
        "boost__max_depth": [1, 2, 3, 5],
        "boost__min_samples_leaf": [1, 4, 16, 40],
        "boost__max_features": [2, 5, 10],
    },
}


def with_flowopt(estimator, grid, scorer, X, y, folds, seed):
    search = AdaptiveGreedySearch(
        estimator, grid, scoring=scorer, cv=folds, n_jobs=1, random_state=seed
    ).fit(X, y)
    return search.best_estimator_, search.best_score_, search.total_folds_run


def with_optuna(estimator, grid, scorer, X, y, folds, seed, max_fits):
    rng, n_fits, complete = np.random.default_rng(seed), 0, []

    def suggest(trial, name, values):
        if isinstance(values[0], Real):  # listed in rising order
            return values[trial.suggest_int(name, 0, len(values) - 1)]
        return values[trial.suggest_categorical(name, range(len(values)))]

    def objective(trial):
        nonlocal n_fits
        model = clone(estimator).set_params(**{n: suggest(trial, n, v) for n, v in grid.items()})
        scores = []
        for fold in rng.permutation(len(folds)).tolist():  # as the pruner's manual advises
            train, test = folds[fold]
            model.fit(rows(X, train), y[train])
            scores.append(scorer(model, rows(X, test), y[test]))
            n_fits += 1
            trial.report(scores[-1], fold)
            if n_fits == max_fits:
                trial.study.stop()
            if n_fits == max_fits or trial.should_prune():
                break
        if len(scores) == len(folds):
            complete.append((np.mean(scores), model))
        return np.mean(scores)

    sampler, pruner = optuna.samplers.TPESampler(seed=seed), optuna.pruners.WilcoxonPruner()
    optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner).optimize(objective)
    score, winner = max(complete, key=lambda entry: entry[0])
    return winner.fit(X, y), score, n_fits


def measure(workload, grid, seed, clock):
    """For flowopt and for Optuna: seconds, fits, and the winner's inner and held-out scores."""
    (X, y), estimator, scorer = workload.data, workload.estimator, get_scorer(workload.scoring)
    classify = is_classifier(estimator)
    X, X_test, y, y_test = train_test_split(
        X, y, test_size=1 / 3, random_state=seed, stratify=y if classify else None
    )
    folds = list(check_cv(N_FOLDS, y, classifier=classify).split(X, y))

    def timed(tuner, *budget):
        (winner, score, n_fits), seconds = best_time(
            lambda: tuner(estimator, grid, scorer, X, y, folds, seed, *budget),
            clock=clock,
            most_runs=1,
        )
        return seconds, n_fits, score, scorer(winner, X_test, y_test)

    ours = timed(with_flowopt)
    return ours, timed(with_optuna, ours[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    parser.add_argument("--grids", nargs="+", choices=["large", "own"], default=["large", "own"])
    arguments = parser.parse_args()
    clock = CLOCKS[arguments.clock]
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    measure(WORKLOADS[0], {"svc__C": [1, 2]}, 0, clock)  # imports are not what is measured

    searches = {
        "large": [(w, LARGE_GRIDS[w.name]) for w in WORKLOADS if w.name in LARGE_GRIDS],
        "own": [(w, w.grid) for w in WORKLOADS],
    }
    for kind in arguments.grids:
        print(
            f"{kind + ' grids':<30}{'seconds':>8}{'fits':>6}{'inner':>11}{'held out':>11}  faster"
        )
        ratios = []
        for workload, grid in searches[kind]:
            means = np.mean([measure(workload, grid, s, clock) for s in range(arguments.seeds)], 0)
            ratios.append(means[1, 0] / means[0, 0])
            ours, theirs = ("{:>8.2f}{:>6.0f}{:>11.5g}{:>11.5g}".format(*row) for row in means)
            print(f"{workload.name:<21}flowopt  {ours}{ratios[-1]:>7.1f}x")
            print(f"{'':<21}Optuna   {theirs}", flush=True)
        verdict("Times faster, geometric mean", geometric_mean(ratios), least=2)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
