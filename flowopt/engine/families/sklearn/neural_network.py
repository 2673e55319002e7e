"""Multi-layer perceptrons: each solver reads only some of the parameters."""

from typing import Any

from sklearn.neural_network import MLPClassifier, MLPRegressor

from .. import Training
from . import SolverRule

_STOCHASTIC = "batch_size shuffle learning_rate_init early_stopping n_iter_no_change"
_READ_BY_SOLVER = {
    "lbfgs": "max_fun",
    "adam": f"{_STOCHASTIC} beta_1 beta_2 epsilon",
    "sgd": f"{_STOCHASTIC} learning_rate momentum nesterovs_momentum",
}


class PerceptronRule(SolverRule):
    classes = (MLPClassifier, MLPRegressor)
    merges = f"""{_STOCHASTIC} max_fun beta_1 beta_2 epsilon learning_rate momentum
        nesterovs_momentum power_t validation_fraction verbose"""
    parameters = f"""{merges} hidden_layer_sizes activation solver alpha loss max_iter tol
        random_state"""

    def effect(self, mlp: Any, data: Training) -> Any:
        read = _READ_BY_SOLVER[mlp.solver].split()
        if "early_stopping" in read and mlp.early_stopping:
            read.append("validation_fraction")
        if "learning_rate" in read and mlp.learning_rate == "invscaling":
            read.append("power_t")
        return [getattr(mlp, name) for name in read]
