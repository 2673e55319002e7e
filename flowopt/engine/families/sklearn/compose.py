"""``ColumnTransformer``: a branch is fitted once, whatever the others are."""

from sklearn.compose import ColumnTransformer

from ..branches import BranchFamily


class ColumnTransformerFamily(BranchFamily):
    classes = (ColumnTransformer,)
    parameters = f"""{BranchFamily.parameters} transformers remainder sparse_threshold
        force_int_remainder_cols"""
    branches = "transformers"
