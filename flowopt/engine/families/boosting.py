"""Boosting: a shorter run is the first stages of a longer one."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn import config_context, ensemble

from .base import Training, changed, is_repeatable, settings


class _Booster(NamedTuple):
    #: The parameter that counts the stages.
    size: str
    #: Fitted attributes with an entry per stage. The first has none for stages that did not run.
    stages: tuple[str, ...]
    #: Whether a warm start carries on exactly as one longer run would.
    resumes: Callable[[Any], bool]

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
            if model is not None and self.resumes(model):
                vars(model).update({self.size: size, "warm_start": True})
            else:
                longest = size if self.resumes(booster) else max(sizes)
                model = changed(booster, **{self.size: longest})
            # The booster's own parameters are checked, and it would check them for each tree.
            with config_context(skip_parameter_validation=state.get("estimator") is None):
                data.keep(key, data.refitted(model))
        first = {name: getattr(model, name)[:size] for name in self.stages}
        return changed(model, **first, **{self.size: size})

    def _falls_short(self, model: Any, size: int) -> bool:
        """Not if it stopped by itself: a longer run would stop there too."""
        return size > getattr(model, self.size) == len(getattr(model, self.stages[0]))


def _never_stops_early(model: Any) -> bool:
    return not getattr(model, "do_early_stopping_", model.early_stopping is True)


_GRADIENT = _Booster("n_estimators", ("estimators_",), lambda model: not model.n_iter_no_change)
_HISTOGRAM = _Booster("max_iter", ("_predictors",), _never_stops_early)
_ADAPTIVE = _Booster("n_estimators", ("estimators_", "estimator_weights_"), lambda _: False)

FAMILY = {
    ensemble.GradientBoostingClassifier: _GRADIENT,
    ensemble.GradientBoostingRegressor: _GRADIENT,
    ensemble.HistGradientBoostingClassifier: _HISTOGRAM,
    ensemble.HistGradientBoostingRegressor: _HISTOGRAM,
    ensemble.AdaBoostClassifier: _ADAPTIVE,
    ensemble.AdaBoostRegressor: _ADAPTIVE,
}
