"""``FeatureUnion``: a branch is fitted once, whatever the others are."""

from sklearn.pipeline import FeatureUnion

from ..branches import BranchFamily


class FeatureUnionFamily(BranchFamily):
    classes = (FeatureUnion,)
    parameters = f"{BranchFamily.parameters} transformer_list"
    branches = "transformer_list"
