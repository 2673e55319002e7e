"""``ColumnTransformer`` and a transformed target: each part is fitted once."""

from sklearn.compose import ColumnTransformer, TransformedTargetRegressor

from ..branches import BranchFamily
from ..wrappers import WrapperFamily


class ColumnTransformerFamily(BranchFamily):
    classes = (ColumnTransformer,)
    parameters = f"""{BranchFamily.parameters} transformers remainder sparse_threshold
        force_int_remainder_cols"""
    branches = "transformers"


class TransformedTargetFamily(WrapperFamily):
    classes = (TransformedTargetRegressor,)
    parameters = "regressor transformer func inverse_func check_inverse"
    members = "regressor"
