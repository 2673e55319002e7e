"""A scikit-learn estimator, under a candidate's parameters, as the engine's list of steps."""

import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._compat.cloning import changed, is_flat, quick_clone
from .._compat.fit_inputs import has_callbacks
from .._utils.keys import freeze
from ..boosters.stopping import fit_stopping_early, needs_validation_rows
from ..context import SharedWork
from ..data import Batch, ModelPrediction
from ..data.predictions import defensive_copy
from ..node.adapter import SklearnNode
from ..node.base import BaseNode
from ..node.estimator_node import EstimatorNode
from ..node.samplers import is_sampler
from ..search.trial import Point


class PerRow(NamedTuple):
    """A fit parameter with a value per sample. It travels, and is split, in ``Batch.extras``."""

    name: str


def resolved(arguments: Mapping[str, Any], data: Batch) -> dict[str, Any]:
    return {k: data.extras[v.name] if isinstance(v, PerRow) else v for k, v in arguments.items()}


class Outline(NamedTuple):
    """A Pipeline without its estimators."""

    #: scikit-learn's ``Pipeline``, or imbalanced-learn's.
    kind: type
    #: Each step's name, with ``True`` if the step is not skipped.
    steps: tuple[tuple[str, Any], ...]


class _Step(BaseNode):
    def execute_held_out(self, data: Batch) -> Batch:
        """Training rows that are to be scored travel with the held-out ones, as ``training``.

        They go through ``transform``, not the ``fit_transform`` that the next step is trained on.
        """
        output = self._execute(data)
        if (training := getattr(data, "training", None)) is None:
            return output
        return output.replace(training=self._execute(training))


class TrainingColumns(_Step):
    """Cuts a precomputed kernel, or distances, down to the columns of the training rows."""

    def _train(self, data: Batch) -> None:
        self.columns_ = data.row_numbers

    def _execute(self, data: Batch) -> Batch:
        return data.replace(X=data.X[np.ix_(np.arange(len(data)), self.columns_)])


class PipelineStep(_Step, SklearnNode):
    """One step, treated exactly as a ``Pipeline`` would: no seeding, no conversion of data."""

    fit_arguments: Mapping[str, Any] | None = None
    #: On a last step, what ``reassembled`` needs to know of the Pipeline.
    outline: "Outline | None" = None

    @cached_property
    def is_pairwise(self) -> bool:
        try:
            return get_tags(self.estimator).input_tags.pairwise
        except (AttributeError, TypeError, ValueError):  # no tags, or parameters that fit refuses
            return False

    def as_estimator(self, data: Batch) -> Any:
        return quick_clone(self.estimator)

    def is_supervised(self) -> bool:
        return False  # the estimator has its own message for a missing y

    def is_row_wise(self) -> bool:
        return self.role == "transform" and not self.fit_arguments and super().is_row_wise()

    def _fit_params(self, estimator: Any, data: Batch) -> Mapping[str, Any]:
        return resolved(self.fit_arguments, data) if self.fit_arguments else {}

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        """Other candidates get the same targets and weights, and an estimator may write to them."""
        model, extras = self.estimator, data.extras
        if not type(model).__module__.startswith("sklearn."):  # families know weights by identity
            extras = {name: defensive_copy(values, model) for name, values in extras.items()}
        return super().train_and_execute(
            data.replace(y=defensive_copy(data.y, model), extras=extras), work
        )

    def _inputs(self, data: Batch) -> Batch:
        return data

    def _transformed(self, data: Batch, X: Any) -> Batch:
        return data.replace(X=X)

    def _explaining(self, data: Batch) -> AbstractContextManager[None]:
        return nullcontext()


class FlatStep(PipelineStep):
    """One of scikit-learn's own estimators, with only constants as parameters. It needs no care."""

    def as_estimator(self, data: Batch) -> Any:
        return changed(self.estimator)

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        return EstimatorNode.train_and_execute(self, data, work)


class SamplerStep(PipelineStep):
    """A sampler in imbalanced-learn's ``Pipeline``: it changes the training rows, and no others."""

    def is_row_wise(self) -> bool:
        return False

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        self.estimator_ = sampler = self.as_estimator(data)
        X, y = sampler.fit_resample(
            defensive_copy(data.X, sampler),
            defensive_copy(data.y, sampler),
            **self._fit_params(sampler, data),
        )
        # Per-row fit parameters of later steps stay as they are, as they do in that Pipeline.
        return data.replace(X=X, y=y, row_numbers=None)

    def _execute(self, data: Batch) -> Batch:
        return data


class StoppingStep(PipelineStep):
    """A booster, or a Pipeline that ends in one, that stops early by some of its training rows."""

    validation_fraction: float = 0.0

    def _fit(self, data: Batch, work: SharedWork | None, *, transform: bool) -> None:
        estimator, self._coded_classes = self.as_estimator(data), None
        fit_params = self._fit_params(estimator, data)
        self.estimator_ = fit_stopping_early(
            estimator, data, fit_params, self.validation_fraction, work=work
        )


def reassembled(fitted: Sequence[Any], data: Batch) -> Batch:
    """The estimator that was taken apart into these steps, with its input."""
    if isinstance(fitted[0], TrainingColumns):
        return reassembled(fitted[1:], fitted[0]._execute(data))
    models = iter(step.estimator_ for step in fitted)
    if (outline := fitted[-1].outline) is None:
        model = next(models)
    else:
        model = outline.kind(
            [(name, next(models) if s is True else s) for name, s in outline.steps]
        )
    return data.derive(ModelPrediction, model=model, inputs=data)


class StepMaker:
    """Takes pipelines apart, and configures each distinct step only once."""

    def __init__(
        self,
        estimator: Any,
        fit_params: Mapping[str, Any],
        *,
        whole: bool,
        outlined: bool,
        validation_fraction: float | None,
    ) -> None:
        """With ``whole``, the estimator stays one step; with ``outlined``, it is reassembled.

        ``validation_fraction`` is ``None`` if no candidate holds a booster.
        """
        self._outlined, self._fraction = outlined, validation_fraction
        self._estimator, self._fit_params, self._whole = estimator, fit_params, whole
        self._made: dict[Hashable, PipelineStep] = {}
        self._is_divisible: dict[Hashable, bool] = {}
        self._columns = TrainingColumns()

    def __call__(self, point: Point) -> list[BaseNode]:
        steps = list(self._steps(self._estimator, point, self._fit_params, "predict"))
        return [self._columns, *steps] if steps[0].is_pairwise else [*steps]

    def _steps(
        self,
        estimator: Any,
        params: Point,
        fit_params: Mapping[str, Any],
        role: Any,
        outline: Outline | None = None,
    ) -> Iterator[PipelineStep]:
        is_inner = self._outlined and estimator is not self._estimator
        if is_inner or not self._takes_apart(estimator, params, fit_params, role):
            key = (id(estimator), freeze(params), freeze(fit_params), role, outline)
            if key not in self._made:
                self._made[key] = self._step(
                    quick_clone(estimator, params), role, fit_params, outline
                )
            yield self._made[key]
            return
        by_step, fit_by_step = _by_step(params), _by_step(fit_params)
        *leading, (last_name, last) = steps = [(n, params.get(n, s)) for n, s in estimator.steps]
        for name, step in leading:
            if not _is_skipped(step):
                job = "resample" if _resamples(estimator, step) else "transform"
                yield from self._steps(step, by_step[name], fit_by_step[name], job)
        if self._outlined:
            kept = tuple((name, step if _is_skipped(step) else True) for name, step in steps)
            outline = Outline(type(estimator), kept)
        yield from self._steps(last, by_step[last_name], fit_by_step[last_name], role, outline)

    def _step(
        self, estimator: Any, role: Any, fit_params: Mapping[str, Any], outline: Outline | None
    ) -> PipelineStep:
        if self._fraction and role == "predict" and needs_validation_rows(estimator, fit_params):
            return StoppingStep(estimator, role, fit_params, outline, self._fraction)
        if role == "resample":
            return SamplerStep(estimator, role, fit_params, outline)
        kind = FlatStep if is_flat(estimator) else PipelineStep
        return kind(estimator, role, fit_params, outline)

    def _validates_before_sampling(
        self, pipeline: Pipeline, params: Point, fit_params: Mapping[str, Any]
    ) -> bool:
        """Whether what a sampler is given depends on the booster at the end."""
        steps = [params.get(name, step) for name, step in pipeline.steps]
        if not self._fraction or not any(map(is_sampler, steps)):
            return False
        return needs_validation_rows(quick_clone(pipeline, params), fit_params)

    def _takes_apart(
        self, estimator: Any, params: Point, fit_params: Mapping[str, Any], role: str
    ) -> bool:
        """Values matter only to boosters, and where they replace a step."""
        if not isinstance(estimator, Pipeline):
            return False
        if self._fraction or any("__" not in name for name in params):
            return self._can_take_apart(estimator, params, fit_params, role)
        key = (id(estimator), role, tuple(params), tuple(fit_params))
        if key not in self._is_divisible:
            self._is_divisible[key] = self._can_take_apart(estimator, params, fit_params, role)
        return self._is_divisible[key]

    def _can_take_apart(
        self, estimator: Any, params: Point, fit_params: Mapping[str, Any], role: str
    ) -> bool:
        """Anything unusual or wrong is left to the Pipeline itself, with its own messages."""
        takes_samplers = role == "predict" and type(estimator) is _imblearn_pipeline()
        if self._whole or not (type(estimator) is Pipeline or takes_samplers):
            return False
        if _transforms_fit_params(estimator, fit_params):
            return False
        if estimator.verbose or has_callbacks(estimator):
            return False
        steps = {name: params.get(name, step) for name, step in estimator.steps}
        working = {name: step for name, step in steps.items() if not _is_skipped(step)}
        last = next(reversed(steps), None)
        return (
            len(steps) == len(estimator.steps)
            and last in working
            and not any("__" in name or name in vars(estimator) for name in steps)
            and all(hasattr(step, "fit") for step in working.values())
            and all(_can_lead(estimator, step) for name, step in working.items() if name != last)
            and all(key in steps or key.partition("__")[0] in working for key in params)
            and all("__" in key and key.partition("__")[0] in steps for key in fit_params)
            and not self._validates_before_sampling(estimator, params, fit_params)
        )


def _imblearn_pipeline() -> Any:
    """imbalanced-learn's ``Pipeline``; ``None`` until it is imported, as nothing is one."""
    return getattr(sys.modules.get("imblearn.pipeline"), "Pipeline", None)


def _resamples(pipeline: Pipeline, step: Any) -> bool:
    return type(pipeline) is not Pipeline and hasattr(step, "fit_resample")


def _can_lead(pipeline: Pipeline, step: Any) -> bool:
    """Whether the pipeline accepts this step before its last."""
    if type(pipeline) is not Pipeline and isinstance(step, Pipeline):
        return False
    if _resamples(pipeline, step):
        return not hasattr(step, "transform") and not hasattr(step, "fit_transform")
    return hasattr(step, "transform")


def _transforms_fit_params(pipeline: Pipeline, fit_params: Mapping[str, Any]) -> bool:
    """Since scikit-learn 1.10 every Pipeline would transform ``X_val``, if it were given one."""
    names = pipeline.transform_input or ()
    if names and names != type(pipeline)([]).transform_input:
        return True
    return any(key.rpartition("__")[2] in names for key in fit_params)


def _is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _by_step(params: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    grouped: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in params.items():
        name, separator, rest = key.partition("__")
        if separator:
            grouped[name][rest] = value
    return grouped
