"""Pairs of data and model for ``ags_clock.py``, and the tuners that race on them.

Every tuner gets the same ranges, the same five folds and one thread. It returns its trace: for
each candidate that it scored on all folds, the seconds so far, the mean score and the settings.
"""

import time
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from xgboost import XGBClassifier, XGBRegressor


class Span(NamedTuple):
    """A range of one parameter. It holds whole numbers if its ends are whole."""

    low: float
    high: float
    log: bool = True

    @property
    def is_whole(self):
        return isinstance(self.low, int)


class Race(NamedTuple):
    estimator: Any
    spans: dict
    scoring: str
    table: str
    #: The tuners get so many rows. The others show how good their winners really are.
    n_rows: int


_BOOSTING = {
    "n_estimators": Span(10, 600),
    "learning_rate": Span(0.005, 0.5),
    "subsample": Span(0.4, 1.0, log=False),
    "colsample_bytree": Span(0.2, 1.0, log=False),
    "reg_alpha": Span(1e-4, 10.0),
    "reg_lambda": Span(1e-3, 100.0),
}
_LIGHTGBM = _BOOSTING | {"num_leaves": Span(4, 128), "min_child_samples": Span(2, 100)}
_XGBOOST = _BOOSTING | {"max_depth": Span(2, 10, log=False), "min_child_weight": Span(0.1, 50.0)}
_FOREST = {
    "n_estimators": Span(10, 200),
    "max_depth": Span(2, 30),
    "min_samples_leaf": Span(1, 50),
    "max_features": Span(0.1, 1.0, log=False),
}
_SVR = {
    "svr__C": Span(0.01, 100.0),
    "svr__gamma": Span(1e-4, 10.0),
    "svr__epsilon": Span(0.01, 1.0),
}

#: The search was designed on these.
TUNED_ON = {
    "bank, LightGBM": Race(
        LGBMClassifier(random_state=0, n_jobs=1, verbose=-1, subsample_freq=1),
        _LIGHTGBM,
        "neg_log_loss",
        "bank",
        3000,
    ),
    "wine, XGBoost": Race(XGBRegressor(random_state=0, n_jobs=1), _XGBOOST, "r2", "wine", 2000),
    "abalone, forest": Race(
        ensemble.RandomForestRegressor(random_state=0), _FOREST, "r2", "abalone", 2000
    ),
    "digits, PCA and SVC": Race(
        Pipeline([("pca", PCA(svd_solver="full")), ("svc", SVC())]),
        {
            "pca__n_components": Span(4, 60, log=False),
            "svc__C": Span(0.01, 1000.0),
            "svc__gamma": Span(1e-6, 0.1),
        },
        "accuracy",
        "digits",
        1400,
    ),
    "bikes, XGBoost": Race(
        XGBRegressor(random_state=0, n_jobs=1), _XGBOOST, "neg_mean_absolute_error", "bikes", 3000
    ),
    "abalone, scaler and histogram boosting": Race(
        Pipeline(
            [
                ("scale", StandardScaler()),
                ("boost", ensemble.HistGradientBoostingRegressor(random_state=0)),
            ]
        ),
        {
            "boost__max_iter": Span(10, 500),
            "boost__learning_rate": Span(0.01, 0.5),
            "boost__max_leaf_nodes": Span(3, 64),
            "boost__min_samples_leaf": Span(2, 100),
            "boost__l2_regularization": Span(1e-3, 100.0),
            "boost__max_features": Span(0.2, 1.0, log=False),
        },
        "r2",
        "abalone",
        2000,
    ),
    "bank, extra trees": Race(
        ensemble.ExtraTreesClassifier(random_state=0), _FOREST, "roc_auc", "bank", 2500
    ),
    "wine, scaler and SVR": Race(
        Pipeline([("scale", StandardScaler()), ("svr", SVR())]), _SVR, "r2", "wine", 1500
    ),
}
#: No constant of the search was chosen on these.
HELD_OUT = {
    "bikes, LightGBM": Race(
        LGBMRegressor(random_state=0, n_jobs=1, verbose=-1, subsample_freq=1),
        _LIGHTGBM,
        "neg_root_mean_squared_error",
        "bikes",
        2500,
    ),
    "bank, XGBoost": Race(
        XGBClassifier(random_state=0, n_jobs=1), _XGBOOST, "roc_auc", "bank", 2500
    ),
    "wine, forest": Race(
        ensemble.RandomForestRegressor(random_state=0),
        _FOREST,
        "neg_mean_absolute_error",
        "wine",
        1500,
    ),
    "abalone, scaler and SVR": Race(
        Pipeline([("scale", StandardScaler()), ("svr", SVR())]), _SVR, "r2", "abalone", 1500
    ),
}


@cache
def _table(folder, name):
    """The features and the labels, with the rows shuffled."""
    if name == "digits":
        frame, label = load_digits(as_frame=True).frame, "target"
    elif name == "bank":
        frame, label = pd.read_csv(folder / "bank.csv", sep=";"), "y"
        frame[label] = (frame[label] == "yes").astype(int)
    elif name == "bikes":
        frame, label = pd.read_csv(folder / "bike_hours.csv"), "cnt"
        frame = frame.drop(columns=["instant", "dteday", "casual", "registered"])
    else:
        file = {"wine": "winequality-white.csv", "abalone": "abalone.csv"}[name]
        frame = pd.read_csv(folder / file, header=None)
        label = frame.columns[-1]
    frame = frame.sample(frac=1, random_state=0)
    return pd.get_dummies(frame.drop(columns=label)).to_numpy(float), frame[label].to_numpy()


class Heat:
    """One race on the folds of one seed."""

    def __init__(self, race, seed, folder):
        self.race, self.seed = race, seed
        X, y = _table(folder, race.table)
        self.X, self.y = X[: race.n_rows], y[: race.n_rows]
        self._unseen = X[race.n_rows :], y[race.n_rows :]
        kind = type(check_cv(5, self.y, classifier=is_classifier(race.estimator)))
        self.folds = list(kind(5, shuffle=True, random_state=seed).split(self.X, self.y))

    def score(self, params, folds):
        """The mean score of plain scikit-learn fits."""
        model, scoring = self._model(params), self.race.scoring
        return cross_val_score(model, self.X, self.y, cv=folds, scoring=scoring).mean()

    def unseen_score(self, params):
        model = self._model(params).fit(self.X, self.y)
        return get_scorer(self.race.scoring)(model, *self._unseen)

    def _model(self, params):
        return clone(self.race.estimator).set_params(**params)


def run_optuna(heat, seconds):
    """TPE, with the median pruner after each fold."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=heat.seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    trace, started = [], time.monotonic()
    while time.monotonic() - started < seconds:
        trial, scores = study.ask(), []
        for name, span in heat.race.spans.items():
            suggest = trial.suggest_int if span.is_whole else trial.suggest_float
            suggest(name, span.low, span.high, log=span.log)
        while len(scores) < len(heat.folds) and not trial.should_prune():
            scores.append(heat.score(trial.params, [heat.folds[len(scores)]]))
            trial.report(np.mean(scores), len(scores) - 1)
        if len(scores) < len(heat.folds):
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        else:
            study.tell(trial, np.mean(scores))
            trace.append((time.monotonic() - started, np.mean(scores), trial.params))
    return trace


def run_flaml(heat, seconds):
    """BlendSearch, which is told that small and shallow ensembles are cheap."""
    from flaml import tune

    space, cheap = {}, {}
    for name, span in heat.race.spans.items():
        if span.is_whole:
            space[name] = (tune.lograndint if span.log else tune.randint)(span.low, span.high + 1)
        else:
            space[name] = (tune.loguniform if span.log else tune.uniform)(span.low, span.high)
        if name.endswith(("n_estimators", "max_iter", "leaves", "leaf_nodes", "max_depth")):
            cheap[name] = span.low
    trace, started = [], time.monotonic()

    def objective(params):
        score = heat.score(params, heat.folds)
        trace.append((time.monotonic() - started, score, params))
        return {"score": score}

    goal = {"metric": "score", "mode": "max", "num_samples": -1, "time_budget_s": seconds}
    searcher = tune.searcher.BlendSearch(
        space=space, low_cost_partial_config=cheap, seed=heat.seed, **goal
    )
    tune.run(objective, space, search_alg=searcher, verbose=0, **goal)
    return trace


def run_flowopt(heat, seconds):
    """AGS at its defaults. Its trace has only the winner, at the time when the search ended."""
    from flowopt import AdaptiveGreedySearch, Integer, Real

    space = {
        name: (Integer if span.is_whole else Real)(*span) for name, span in heat.race.spans.items()
    }
    search = AdaptiveGreedySearch(
        heat.race.estimator,
        space,
        cv=heat.folds,
        scoring=heat.race.scoring,
        max_time=seconds,
        random_state=heat.seed,
        n_jobs=1,
        refit=False,
    )
    started = time.monotonic()
    search.fit(heat.X, heat.y)
    return [(time.monotonic() - started, search.best_score_, search.best_params_)]
