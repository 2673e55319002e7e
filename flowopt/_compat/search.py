"""The private parts of scikit-learn's ``BaseSearchCV``, on which the search estimators stand.

Using them keeps flowopt's arguments, metadata routing and ``cv_results_`` equal to those of the
installed scikit-learn, whichever version that is.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils.validation import _check_method_params, _num_samples

from .fit_inputs import describes_eval_set

__all__ = ["BaseSearchCV"]

#: scikit-learn has callbacks from 1.9 on.
_HAS_CALLBACKS = find_spec("sklearn.callback") is not None


def check_arguments(search: BaseSearchCV) -> None:
    """Raise scikit-learn's own error for a wrong ``cv``, ``refit``, ``scoring`` and so on."""
    search._validate_params()


def route_params(search: BaseSearchCV, X: Any, params: Mapping[str, Any]) -> Any:
    """The parameters of ``fit``, sorted into those of the estimator, scorer and splitter."""
    checked = _check_method_params(X, params=params)
    whole = {name: value for name, value in params.items() if describes_eval_set(name)}
    return search._get_routed_params_for_fit(checked | whole)


def replace_routed_splitter(router: Any, splitter: Any) -> None:
    """Have a search's metadata router ask this splitter which metadata it wants."""
    router.add(splitter=splitter, method_mapping=router._route_mappings["splitter"].mapping)


def scorer_of(search: BaseSearchCV) -> Any:
    """The callable that ``scoring`` stands for."""
    return search._get_scorers()[0]


def check_refit_metric(search: BaseSearchCV, scores: Mapping[str, Any]) -> None:
    """Raise unless ``refit`` says which of several metrics decides."""
    search._check_refit_for_multimetric(scores)


def index_chosen_by_refit(search: BaseSearchCV) -> int:
    """What a callable ``refit`` returns for ``cv_results_``, once it is known to be an index."""
    return search._select_best_index(search.refit, None, search.cv_results_)


def format_results(
    search: BaseSearchCV, candidates: Sequence[Any], fits: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """``cv_results_``, from an entry for each candidate and fold."""
    return search._format_results(candidates, search.n_splits_, fits)


def n_samples(X: Any) -> int:
    return _num_samples(X)


class Callbacks:
    """Tells the callbacks that were given to ``set_callbacks`` of a search and of its refit."""

    def __init__(self, search: BaseSearchCV, X: Any, y: Any, routed: Any) -> None:
        self._search, self._arguments = search, {"estimator": search, "X": X, "y": y}
        # scikit-learn 1.10 routes metadata to callbacks. 1.9 gives them the weights.
        weights = {n: v for n, v in routed.estimator.fit.items() if n == "sample_weight"} or None
        # Without any metadata, routing has an entry for every name, but one without these hooks.
        hooks = dict.fromkeys(("on_fit_task_begin", "on_fit_task_end"), weights)
        self._metadata = hooks | routed.get("callback", {})

    @contextmanager
    def searching(self) -> Iterator[None]:
        if not _HAS_CALLBACKS:
            yield
            return
        from sklearn.callback._callback_support import callback_management_context

        with callback_management_context(self._search):
            self._task = self._search._init_callback_context(
                max_subtasks=int(bool(self._search.refit))
            )
            with self._announcing(self._task):
                yield

    @contextmanager
    def refitting(self, winner: Any) -> Iterator[None]:
        if not _HAS_CALLBACKS:
            yield
            return
        task = self._task.subcontext("refit-with-best-params")
        with task.propagate_callback_context(winner), self._announcing(task):
            yield

    @contextmanager
    def _announcing(self, task: Any) -> Iterator[None]:
        task.call_on_fit_task_begin(**self._arguments, metadata=self._metadata["on_fit_task_begin"])
        yield
        task.call_on_fit_task_end(**self._arguments, metadata=self._metadata["on_fit_task_end"])
