"""Boosting: a shorter run is the first stages of a longer one."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context, ensemble
from sklearn.ensemble._gb import _update_terminal_regions
from sklearn.tree import DecisionTreeRegressor

from ..._compat.cloning import changed
from ..._utils.keys import freeze
from .base import Training, is_repeatable, settings
from .trees import TreeBuilder

_BINNING = ("max_bins", "categorical_features", "class_weight")


class _Booster(NamedTuple):
    #: The parameter that counts the stages.
    size: str
    #: Fitted attributes with an entry per stage. The first has none for stages that did not run.
    stages: tuple[str, ...]
    #: Whether a warm start of a fitted model carries on exactly as one longer run would.
    resumes: Callable[[Any], bool]
    train: Callable[[Training, Any], Any] = Training.refitted

    def __call__(self, booster: Any, data: Training) -> Any | None:
        state = vars(booster)
        if not is_repeatable(booster) or any(map(state.get, ("verbose", "warm_start", "init"))):
            return None
        key, size = settings(booster, self.size), state[self.size]
        sizes: set[int] = data.any_fold().memo(key, set)
        sizes.add(size)
        model = data.memo(key, lambda: None)
        if model is None or self._falls_short(model, size):
            data.keep(key, None)  # a fit that fails half way leaves nothing behind
            resumes = model is not None and self.resumes(model)
            # What another fold was asked for, this one probably will be.
            model = changed(model if resumes else booster, **{self.size: max(sizes)})
            if resumes:
                model.warm_start = True
            # The booster's own parameters are checked, and it would check them for each tree.
            with config_context(skip_parameter_validation=state.get("estimator") is None):
                data.keep(key, self.train(data, model))
        first = {name: getattr(model, name)[:size] for name in self.stages}
        return changed(model, **first, **{self.size: size})

    def _falls_short(self, model: Any, size: int) -> bool:
        """Not if it stopped by itself: a longer run would stop there too."""
        return size > getattr(model, self.size) == len(getattr(model, self.stages[0]))


def _with_quick_stages(data: Training, model: Any) -> Any:
    """Fit gradient boosting with bare trees, which spares the checks around each."""
    if issparse(data.X) or model.loss == "huber" or model.n_iter_no_change:
        return data.refitted(model)
    builder, usual_stage = TreeBuilder(model, data, DecisionTreeRegressor()), model._fit_stage

    def stage(
        i: int, X: Any, y: Any, scores: Any, weights: Any, bag: Any, rng: Any, **_: Any
    ) -> Any:
        if i == 0:  # the first tree checks the input of predictions
            return usual_stage(i, X, y, scores, weights, bag, rng)
        loss, weights = model._loss, weights * bag
        residuals = -loss.gradient(y, scores).reshape(scores.shape)
        for k, own in enumerate(residuals.T):
            tree = builder.pruned(builder.build(own, weights, rng))
            truth = (y == k).astype(np.float64) if loss.is_multiclass else y
            _update_terminal_regions(
                loss, tree, X, truth, own, scores, weights, bag, model.learning_rate, k
            )
            model.estimators_[i, k] = SimpleNamespace(tree_=tree)
        return scores

    return _fitted_with(data, model, "_fit_stage", stage)


def _with_shared_bins(data: Training, model: Any) -> Any:
    usual_bins = model._bin_data

    def bins(X: Any, weights: Any, is_training_data: bool) -> Any:
        if model.do_early_stopping_ or len(X) > model._bin_mapper.subsample:  # rows are drawn
            return usual_bins(X, weights, is_training_data)
        key = ("bins", freeze([vars(model).get(name) for name in _BINNING]))
        model._bin_mapper, binned = data.memo(
            key, lambda: (model._bin_mapper, usual_bins(X, weights, is_training_data))
        )
        return binned

    _fitted_with(data, model, "_bin_data", bins)
    # Stopping by a scorer leaves this method bound to the model, so copies would use all stages.
    vars(model).pop("_raw_predict", None)
    return model


def _fitted_with(data: Training, model: Any, method: str, replacement: Callable[..., Any]) -> Any:
    setattr(model, method, replacement)
    data.refitted(model)
    delattr(model, method)
    return model


_GRADIENT = _Booster(
    "n_estimators", ("estimators_",), lambda model: not model.n_iter_no_change, _with_quick_stages
)
_HISTOGRAM = _Booster(
    "max_iter", ("_predictors",), lambda model: not model.do_early_stopping_, _with_shared_bins
)
_ADAPTIVE = _Booster("n_estimators", ("estimators_", "estimator_weights_"), lambda _: False)

FAMILY = {
    ensemble.GradientBoostingClassifier: _GRADIENT,
    ensemble.GradientBoostingRegressor: _GRADIENT,
    ensemble.HistGradientBoostingClassifier: _HISTOGRAM,
    ensemble.HistGradientBoostingRegressor: _HISTOGRAM,
    ensemble.AdaBoostClassifier: _ADAPTIVE,
    ensemble.AdaBoostRegressor: _ADAPTIVE,
}
