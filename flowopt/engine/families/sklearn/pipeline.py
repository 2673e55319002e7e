"""``FeatureUnion`` and ``Pipeline``: each branch or step is fitted once."""

from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline

from .. import StepAside, Training
from ..branches import BranchFamily
from ..wrappers import WrapperFamily


class FeatureUnionFamily(BranchFamily):
    classes = (FeatureUnion,)
    parameters = f"{BranchFamily.parameters} transformer_list"
    branches = "transformer_list"


class PipelineFamily(WrapperFamily):
    """For one inside a wrapper or a node. A search takes its own Pipeline apart into steps."""

    classes = (Pipeline,)
    parameters = members = "steps"

    def fit_wrapper(self, model: Any, data: Training) -> None:
        if data.weights is not None:
            raise StepAside("sample weights")
        if not hasattr(model, "transform"):
            model.fit(data.X, data.y)
        elif hasattr(model, "predict"):  # nothing tells whether fit_transform will be asked for
            raise StepAside("a last step that both predicts and transforms")
        else:
            model.training_output = model.fit_transform(data.X, data.y)
