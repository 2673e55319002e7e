"""Private parts of scikit-learn's forests and boosters."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import signature
from typing import Any

import numpy as np
from sklearn.ensemble._forest import _generate_sample_indices, _get_n_samples_bootstrap

from .cloning import changed

#: The attribute of histogram gradient boosting that has an entry for each stage.
HISTOGRAM_STAGES = "_predictors"

#: From scikit-learn 1.9 on, weights decide how often a row is drawn. Before, they scale its count.
_DRAWS_BY_WEIGHT = "sample_weight" in signature(_generate_sample_indices).parameters


def forest_weights(forest: Any, y: Any, weights: np.ndarray | None) -> np.ndarray | None:
    """The samples' weights times those of their classes, as far as they hold for all trees."""
    if forest.class_weight is None:
        return weights
    given = [weights] if _DRAWS_BY_WEIGHT else []
    scratch = changed(forest, n_outputs_=1)
    _, by_class = scratch._validate_y_class_weight(np.asarray(y)[:, None], *given)
    if by_class is None or weights is None:
        return weights if by_class is None else by_class
    return weights * by_class


class Bootstrap:
    """Draws the rows for each tree of a forest."""

    def __init__(self, forest: Any, n_samples: int, weights: np.ndarray | None) -> None:
        self._n_samples = n_samples
        self._odds = [weights] if _DRAWS_BY_WEIGHT else []
        self._factors = None if _DRAWS_BY_WEIGHT else weights
        self._n_drawn = _get_n_samples_bootstrap(n_samples, forest.max_samples, *self._odds)

    def draw(self, rng: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are drawn, and the weight that each sample then has in the tree."""
        rows = _generate_sample_indices(rng, self._n_samples, self._n_drawn, *self._odds)
        counts = np.bincount(rows, minlength=self._n_samples)
        if self._factors is None:
            return rows, counts.astype(np.min_scalar_type(counts.max()))
        return rows, (self._factors * counts).astype(self._factors.dtype)


@contextmanager
def shared_bins(model: Any, memo: Callable[[Callable[[], Any]], Any]) -> Iterator[None]:
    """While it is fitted, histogram gradient boosting gets its binned data through ``memo``."""
    usual_bins = model._bin_data

    def bins(X: Any, *weights: Any, is_training_data: bool) -> Any:
        def binned() -> Any:
            return usual_bins(X, *weights, is_training_data=is_training_data)

        if model.do_early_stopping_ or len(X) > model._bin_mapper.subsample:  # rows are drawn
            return binned()
        model._bin_mapper, found = memo(lambda: (model._bin_mapper, binned()))
        return found

    with replaced(model, "_bin_data", bins):
        yield
    # Stopping by a scorer leaves this method bound to the model, so copies would use all stages.
    vars(model).pop("_raw_predict", None)


@contextmanager
def replaced(model: Any, method: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """An error in the replacement leaves the block as itself, whatever it became on its way."""
    errors: list[Exception] = []

    def recording(*args: Any, **kwargs: Any) -> Any:
        try:
            return replacement(*args, **kwargs)
        except Exception as error:
            errors.append(error)
            raise

    setattr(model, method, recording)
    try:
        yield
    finally:
        delattr(model, method)
        if errors:
            raise errors[0]
