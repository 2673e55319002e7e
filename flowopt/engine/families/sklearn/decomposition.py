"""Principal components: one decomposition for every number of them."""

from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from ...._compat.cloning import changed
from ...._compat.fitting import fit_pca, project
from .. import StepAside, Training
from . import ScikitLearnFamily, require_plain_output


class PCAFamily(ScikitLearnFamily):
    classes = (PCA,)
    # The last five are only for the solvers that it leaves to the estimator.
    parameters = """n_components whiten svd_solver
        tol iterated_power n_oversamples power_iteration_normalizer random_state"""

    def fit(self, pca: Any, data: Training) -> "_Projection":
        require_plain_output(pca, data)
        shape = data.array(data.X).shape
        if pca.n_components in ("mle", 0) or (pca.n_components or 0) > min(shape):
            raise StepAside('n_components is "mle", zero or too large')
        if (solver := _solver(pca, *shape)) not in ("full", "covariance_eigh"):
            raise StepAside(f"the solver {solver}")
        data.take_path(solver)
        return _Projection(pca, data, solver)


class _Projection:
    def __init__(self, pca: Any, data: Training, solver: str) -> None:
        self._data, X = data, data.array(data.X)

        def decomposed() -> tuple[Any, np.ndarray | None]:
            whole = PCA(svd_solver=solver)
            return whole, fit_pca(whole, X.copy(order="K"))

        whole, left_vectors = data.memo(("decomposition", solver), decomposed)
        count = min(X.shape) if pca.n_components is None else pca.n_components
        if count < 1:
            count = whole.explained_variance_ratio_.cumsum().searchsorted(count, side="right") + 1
        self._model = changed(
            whole,
            whiten=pca.whiten,
            components_=whole.components_[:count].copy(order="K"),
            explained_variance_=whole.explained_variance_[:count],
        )
        if left_vectors is not None:
            scale = (len(X) - 1) ** 0.5 if pca.whiten else whole.singular_values_[:count]
            self.training_output = left_vectors[:, :count] * scale

    def transform(self, X: Any) -> np.ndarray:
        return project(self._model, self._data.array(X))


def _solver(pca: Any, n_samples: int, n_features: int) -> str:
    """What ``svd_solver="auto"`` comes to, which depends on the number of components."""
    if pca.svd_solver != "auto":
        return pca.svd_solver
    if n_features <= 1000 and n_samples >= 10 * n_features:
        return "covariance_eigh"
    are_few = 1 <= (pca.n_components or 0) < 0.8 * min(n_samples, n_features)
    return "randomized" if are_few and max(n_samples, n_features) > 500 else "full"
