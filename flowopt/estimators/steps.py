"""A scikit-learn estimator, under a candidate's parameters, as the engine's list of steps."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline

from ..adapter import SklearnNode
from ..data import Batch
from ..keys import freeze
from ..quick import quick_clone
from ..search.trial import Point


class PerRow(NamedTuple):
    """A fit parameter with a value per sample. It travels, and is split, in ``Batch.extras``."""

    name: str


def resolved(arguments: Mapping[str, Any], data: Batch) -> dict[str, Any]:
    return {k: data.extras[v.name] if isinstance(v, PerRow) else v for k, v in arguments.items()}


class PipelineStep(SklearnNode):
    """One step, treated exactly as a ``Pipeline`` would: no seeding, no conversion of data."""

    fit_arguments: Mapping[str, Any] | None = None
    #: On a last step, for ``reassembled``: each step's name, with ``True`` if it is not skipped.
    outline: Any = None

    def as_estimator(self, data: Batch) -> Any:
        return quick_clone(self.estimator)

    def is_supervised(self) -> bool:
        return False  # the estimator has its own message for a missing y

    def is_row_wise(self) -> bool:
        return self.role == "transform" and not self.fit_arguments and super().is_row_wise()

    def _fit_params(self, estimator: Any, data: Batch) -> Mapping[str, Any]:
        return resolved(self.fit_arguments or {}, data)

    def _inputs(self, data: Batch) -> Batch:
        return data

    def _transformed(self, data: Batch, X: Any) -> Batch:
        return data.replace(X=X)

    def _explaining(self, data: Batch) -> AbstractContextManager[None]:
        return nullcontext()


def reassembled(fitted: Sequence[Any]) -> Any:
    """The fitted estimator that was taken apart into these steps."""
    models = iter(step.estimator_ for step in fitted)
    if (outline := fitted[-1].outline) is None:
        return next(models)
    return Pipeline([(name, next(models) if step is True else step) for name, step in outline])


class StepMaker:
    """Takes pipelines apart, and configures each distinct step only once."""

    def __init__(
        self, estimator: Any, fit_params: Mapping[str, Any], *, whole: bool, outlined: bool
    ) -> None:
        """With ``whole``, the estimator stays one step; with ``outlined``, it is reassembled."""
        self._outlined = outlined
        self._estimator, self._fit_params, self._whole = estimator, fit_params, whole
        self._made: dict[Hashable, PipelineStep] = {}

    def __call__(self, point: Point) -> list[PipelineStep]:
        return list(self._steps(self._estimator, point, self._fit_params, "predict"))

    def _steps(
        self,
        estimator: Any,
        params: Point,
        fit_params: Mapping[str, Any],
        role: Any,
        outline: Any = None,
    ) -> Iterator[PipelineStep]:
        is_inner = self._outlined and estimator is not self._estimator
        if is_inner or not self._can_take_apart(estimator, params, fit_params):
            key = (id(estimator), freeze(params), freeze(fit_params), role, outline)
            if key not in self._made:
                self._made[key] = PipelineStep(
                    quick_clone(estimator, params), role, fit_params, outline
                )
            yield self._made[key]
            return
        by_step, fit_by_step = _by_step(params), _by_step(fit_params)
        *leading, (last_name, last) = steps = [(n, params.get(n, s)) for n, s in estimator.steps]
        for name, step in leading:
            if not _is_skipped(step):
                yield from self._steps(step, by_step[name], fit_by_step[name], "transform")
        if self._outlined:
            outline = tuple((name, step if _is_skipped(step) else True) for name, step in steps)
        yield from self._steps(last, by_step[last_name], fit_by_step[last_name], role, outline)

    def _can_take_apart(self, estimator: Any, params: Point, fit_params: Mapping[str, Any]) -> bool:
        """Anything unusual or wrong is left to the Pipeline itself, with its own messages."""
        if self._whole or type(estimator) is not Pipeline or estimator.transform_input:
            return False
        steps = {name: params.get(name, step) for name, step in estimator.steps}
        working = {name: step for name, step in steps.items() if not _is_skipped(step)}
        last = next(reversed(steps), None)
        return (
            len(steps) == len(estimator.steps)
            and last in working
            and all(hasattr(step, "fit") for step in working.values())
            and all(hasattr(step, "transform") for name, step in working.items() if name != last)
            and all(key in steps or key.partition("__")[0] in working for key in params)
            and all("__" in key and key.partition("__")[0] in steps for key in fit_params)
        )


def _is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _by_step(params: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    grouped: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in params.items():
        name, separator, rest = key.partition("__")
        if separator:
            grouped[name][rest] = value
    return grouped
