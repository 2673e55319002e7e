"""Boosting: a shorter run is the first stages of a longer one."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn import config_context, ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ....._compat.boosting import bare_trees, quick_stages
from ....._compat.cloning import changed
from ....._compat.ensembles import HISTOGRAM_STAGES, shared_bins
from ....._compat.trees import Limits, TreeBuilder
from ....._utils.keys import freeze
from ....seeding import Repeatability
from ... import StepAside, Training, settings
from ...contract import EstimatorFailed, has_valid_parameters, unknown_parameter
from ...refitting import RefittingFamily
from ...tree_builder import CRITERIA, QuickBuilder, RankedData
from ...trees import GROWTH_PARAMETERS, ranked_data, repeatability_of, trees_ahead
from .. import ScikitLearnFamily, ScikitLearnRule
from ..tree import TreeFamily

_TREES = TreeFamily()
#: A growing booster runs to so many times the size that is asked for: further if it cannot be
#: resumed, since it then starts over each time.
_AHEAD_IF_RESUMED, _AHEAD_IF_RESTARTED = 1.5, 3


class _Run(NamedTuple):
    model: Any
    seconds: float


class _BoostingFamily(ScikitLearnFamily):
    """Fits the round's longest run first, and cuts the real estimator short for the others."""

    is_random = True
    #: The parameter that counts the stages.
    size: ClassVar[str] = "n_estimators"
    #: Fitted attributes with an entry per stage. The first has none for stages that did not run.
    stages: ClassVar[tuple[str, ...]]

    def can_resume(self, model: Any) -> bool:
        """Whether a warm start of the fitted model carries on exactly as one longer run would."""
        return False

    def shortcuts(self, model: Any, data: Training) -> AbstractContextManager[None]:
        """A block within which the model's ``fit`` is quicker, with the same result."""
        return nullcontext()

    def fit(self, booster: Any, data: Training) -> Any:
        key, size = settings(booster, self.size), getattr(booster, self.size)
        run = data.memo(key, lambda: None)
        if run is None or self._falls_short(run.model, size):
            data.keep(key, None)  # a run that fails half way must leave nothing behind
            run = self._long_enough(booster, run, data)
            data.keep(key, run)
        n_stages = self._n_stages(run.model)
        if size < n_stages:
            data.take_path("cut short")
        data.charge(run.seconds * min(size, n_stages) / n_stages)
        first = {name: getattr(run.model, name)[:size] for name in self.stages}
        return changed(run.model, **first, **{self.size: size})

    def grow(self, booster: Any, data: Training, sizes: Sequence[int]) -> Iterator[Any]:
        models, reached, factor = super().grow(booster, data, sizes), 0, _AHEAD_IF_RESUMED
        for size in sizes:
            if size > reached:
                reached = max(each for each in sizes if each <= factor * size)
                longer = changed(booster, **{self.size: reached})
                with suppress(EstimatorFailed):  # it may fail only beyond this size
                    run, _ = data.measure(partial(self.fit, longer, data))
                    factor = _AHEAD_IF_RESUMED if self.can_resume(run) else _AHEAD_IF_RESTARTED
            yield next(models)

    def _n_stages(self, model: Any) -> int:
        return len(getattr(model, self.stages[0]))

    def _falls_short(self, model: Any, size: int) -> bool:
        """Not if it stopped by itself: a longer run would stop there too."""
        return size > getattr(model, self.size) == self._n_stages(model)

    def _long_enough(self, booster: Any, shorter: _Run | None, data: Training) -> _Run:
        """The round's longest run, or the booster's own if that fails: it may fail late."""
        size = getattr(booster, self.size)
        longest = max(getattr(peer, self.size) for peer in data.peers(booster, self.size))
        failures: dict[int, Exception] = data.memo(("failures", settings(booster, self.size)), dict)
        if longest > size and longest not in failures:
            try:
                return self._run(booster, longest, shorter, data)
            except EstimatorFailed as failure:
                failures[longest], shorter = failure.error.with_traceback(None), None
        if size in failures:
            raise EstimatorFailed(failures[size])
        return self._run(booster, size, shorter, data)

    def _run(self, booster: Any, size: int, shorter: _Run | None, data: Training) -> _Run:
        if shorter is not None and self.can_resume(shorter.model):
            data.take_path("resumed")
            model, before = changed(shorter.model, warm_start=True), shorter.seconds
        else:
            model, before = changed(booster), 0.0
        setattr(model, self.size, size)
        # The booster's own parameters are valid, and it would check them again for each tree.
        has_own_trees = getattr(booster, "estimator", None) is None
        with config_context(skip_parameter_validation=has_own_trees), self.shortcuts(model, data):
            _, seconds = data.measure(lambda: data.fit_in_place(model))
        return _Run(model, before + seconds)


class GradientBoostingFamily(_BoostingFamily, RefittingFamily):
    classes = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
    parameters = f"""{GROWTH_PARAMETERS} n_estimators loss alpha learning_rate subsample
        validation_fraction n_iter_no_change tol warm_start verbose"""
    stages = ("estimators_",)

    def can_resume(self, model: Any) -> bool:
        return not model.n_iter_no_change

    def shortcuts(self, model: Any, data: Training) -> AbstractContextManager[None]:
        # With early stopping, the trees are not grown on all of the fold's rows.
        builder = partial(_builder, model, data, not model.n_iter_no_change)
        return quick_stages(model, builder, is_bare=True)

    def refitting(self, model: Any) -> AbstractContextManager[None]:
        def builder(tree: Any, X: np.ndarray, _: int | None) -> TreeBuilder:
            return QuickBuilder(tree, tree, RankedData(X, None), None, lambda: model.n_estimators)

        return quick_stages(model, builder, is_bare=False)


class GradientBoostingRule(ScikitLearnRule):
    """Settings that mean the same numbers, and depths that no tree has reached."""

    classes = GradientBoostingFamily.classes
    parameters = GradientBoostingFamily.parameters
    is_random = True
    merges = "min_samples_split max_features"
    limits = "max_depth"

    def effect(self, model: Any, data: Training) -> Any:
        if model.n_iter_no_change or len(shape := getattr(data.X, "shape", ())) != 2:
            raise StepAside("the size of the trees' data is not known")
        limits = Limits.of(model, *shape)
        return limits.min_samples_split, limits.max_features

    def needed(self, estimator: Any, model: Any, data: Training) -> dict[str, float]:
        if estimator.ccp_alpha:  # a tree may have been deeper before it was pruned
            return {}
        return {"max_depth": 1 + max(each.tree_.max_depth for each in model.estimators_.flat)}


def _builder(
    model: Any, data: Training, has_all_rows: bool, tree: Any, X: np.ndarray, n_classes: int | None
) -> TreeBuilder:
    ranked = ranked_data(X, None, data) if has_all_rows else RankedData(X, None)
    any_order = repeatability_of(model) is Repeatability.NONE
    ahead = partial(trees_ahead, model, data)
    return QuickBuilder(tree, tree, ranked, n_classes, ahead, any_order=any_order)


class HistogramBoostingFamily(_BoostingFamily):
    classes = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
    parameters = """max_iter loss quantile learning_rate max_leaf_nodes max_depth min_samples_leaf
        l2_regularization max_features max_bins categorical_features monotonic_cst interaction_cst
        early_stopping scoring validation_fraction n_iter_no_change tol random_state class_weight"""
    size = "max_iter"
    stages = (HISTOGRAM_STAGES,)

    def can_resume(self, model: Any) -> bool:
        return not model.do_early_stopping_

    def shortcuts(self, model: Any, data: Training) -> AbstractContextManager[None]:
        names = ("max_bins", "categorical_features", "class_weight")
        key = ("bins", freeze([vars(model).get(name) for name in names]))
        return shared_bins(model, partial(data.memo, key))


class AdaBoostFamily(_BoostingFamily):
    classes = (ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor)
    parameters = "n_estimators estimator learning_rate loss random_state"
    stages = ("estimators_", "estimator_weights_")

    def shortcuts(self, model: Any, data: Training) -> AbstractContextManager[None]:
        is_classifier = isinstance(model, ensemble.AdaBoostClassifier)
        kind = DecisionTreeClassifier if is_classifier else DecisionTreeRegressor
        if model.estimator is not None and not _is_plain_tree(model.estimator, kind):
            return nullcontext()
        try:  # the trees would make these checks
            data.array(data.X, np.float32)
            data.labels() if is_classifier else data.targets()
        except StepAside:
            return nullcontext()
        # A regressor draws other rows for each tree.
        return bare_trees(model, partial(_builder, model, data, is_classifier))


def _is_plain_tree(tree: Any, kind: Any) -> bool:
    return (
        type(tree) is kind
        and has_valid_parameters(tree)
        and unknown_parameter(_TREES, tree) is None
        and tree.criterion in CRITERIA
        and getattr(tree, "class_weight", None) is None
    )
