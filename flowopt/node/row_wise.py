"""Which estimators learn nothing and treat each sample alone."""

from typing import Any

from sklearn.preprocessing import Binarizer, FunctionTransformer, Normalizer

#: scikit-learn's own steps that learn nothing and treat each sample alone.
_ROW_WISE = (Binarizer, Normalizer)


class RowWise(FunctionTransformer):
    """A ``FunctionTransformer`` whose function treats each sample alone, such as a filter.

    At the head of a pipeline it runs once on all rows instead of once per fold. Any transformer
    of your own declares the same with the class attribute ``row_wise = True``.

    Parameters
    ----------
    func : callable
        Takes samples and gives as many. No sample's result may depend on another sample.
    inverse_func, validate, accept_sparse, check_inverse, feature_names_out, kw_args, inv_kw_args
        As in scikit-learn's ``FunctionTransformer``.

    Examples
    --------
    >>> import numpy as np
    >>> from flowopt import RowWise
    >>> RowWise(np.diff).fit_transform(np.array([[1, 3, 6]]))
    array([[2, 3]])
    """

    row_wise = True


def is_row_wise(estimator: Any) -> bool:
    if type(estimator) in _ROW_WISE or is_covariance_of_each_window(estimator):
        return True
    return getattr(estimator, "row_wise", False)


def is_covariances_class(kind: Any) -> bool:
    """Whether it is pyRiemann's ``Covariances``. This does not import pyRiemann."""
    return getattr(kind, "__name__", "") == "Covariances" and kind.__module__.startswith(
        "pyriemann."
    )


def is_covariance_of_each_window(estimator: Any) -> bool:
    """That holds for ``Covariances``, unless it draws random numbers or runs a user's function."""
    if not is_covariances_class(type(estimator)):
        return False
    return isinstance(estimator.estimator, str) and estimator.estimator != "mcd"
