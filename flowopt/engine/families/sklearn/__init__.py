"""The families of scikit-learn's estimators, in modules that are named after its packages."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...._compat.fit_inputs import has_configured_output
from ...._compat.versions import TESTED_RELEASES
from ..contract import Family, StepAside
from ..equivalence import Equivalence
from ..training import Training


class ScikitLearnFamily(Family):
    tested = TESTED_RELEASES


class ScikitLearnRule(Equivalence):
    tested = TESTED_RELEASES


class SolverRule(ScikitLearnRule):
    """For a solver that counts its iterations in ``n_iter_``, and only stops at ``max_iter``."""

    limits = "max_iter"

    def needed(self, estimator: Any, model: Any, data: Training) -> Mapping[str, float]:
        # A solver that has used all its iterations may have been stopped, or have converged.
        return {"max_iter": np.max(model.n_iter_) + 1}


def require_plain_output(transformer: Any, data: Training) -> None:
    """Step aside if a transformer is asked for DataFrames, or is given weights."""
    if has_configured_output(transformer):
        raise StepAside("set_output")
    if data.weights is not None:
        raise StepAside("sample weights")
