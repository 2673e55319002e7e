"""The families of scikit-learn's estimators, in modules that are named after its packages."""

from typing import Any

from ...._compat.fit_inputs import has_configured_output
from ...._compat.versions import TESTED_RELEASES
from ..contract import Family, StepAside
from ..training import Training


class ScikitLearnFamily(Family):
    tested = TESTED_RELEASES


def require_plain_output(transformer: Any, data: Training) -> None:
    """Step aside if a transformer is asked for DataFrames, or is given weights."""
    if has_configured_output(transformer):
        raise StepAside("set_output")
    if data.weights is not None:
        raise StepAside("sample weights")
