"""CatBoost, whose estimators do not derive from scikit-learn's ``BaseEstimator``."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from .._compat.boosters import restore_catboost_features, thread_share
from ..errors import InputError
from .library import Library


class CatBoost(Library):
    module = "catboost"
    seed_names = ("random_seed", "random_state")
    thread_names = ("thread_count",)
    defaults: ClassVar = {
        ("silent", "verbose", "logging_level"): True,
        # Else each fit writes its logs into a folder catboost_info.
        ("allow_writing_files", "train_dir", "save_snapshot"): False,
    }
    category_names = ("cat_features",)
    prose_name = "text_features"
    label_names = ("class_weights", "class_names")
    predicts_a_column = True
    allows_missing_categories = False

    def make_cloneable(self, booster: Any) -> None:
        """``clone`` refuses it if a parameter is a list or a dict, because it copies those."""

        def clone() -> Any:
            self.make_cloneable(other := type(booster)(**booster.get_params()))
            return other

        booster.__sklearn_clone__ = clone  # CatBoost leaves this out of copies and pickles

    def category_settings(self, columns: Sequence[str]) -> dict[str, Any]:
        return {"cat_features": tuple(columns)}

    def prediction_options(self) -> dict[str, Any]:
        return {"thread_count": thread_share()}

    def to_native(self, value: Any) -> list[Any] | None:
        if type(value).__name__ not in self.class_names:
            return None
        trees = None
        if value.is_fitted():
            with TemporaryDirectory() as folder:
                value.save_model(str(path := Path(folder, "model.cbm")))
                trees = path.read_bytes()
        return [type(value).__name__, value.get_params(), trees]

    def from_native(self, *parts: Any) -> Any:
        name, parameters, trees = parts
        if name not in self.class_names:
            raise InputError(f"catboost.{name} is not an estimator.")
        estimator = getattr(self.imported(), name)(**parameters)
        if trees is not None:
            # A model with text features that is loaded as a blob, as in a deep copy, cannot be
            # stored again: the next load crashes. One that is loaded from a stream can.
            restore_catboost_features(estimator.load_model(stream=BytesIO(trees)))
        return estimator
