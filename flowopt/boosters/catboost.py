"""CatBoost, whose estimators do not derive from scikit-learn's ``BaseEstimator``."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from .._compat.boosters import restore_catboost_features, thread_share
from ..data import Batch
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
    stopping_names = ("early_stopping_rounds", "od_wait", "od_pval", "use_best_model")
    predicts_a_column = True
    allows_missing_categories = False

    def stops_early(self, given: Mapping[str, Any]) -> bool:
        return given.get("od_type") == "Iter" or super().stops_early(given)

    def validation_arguments(
        self, booster: Any, rows: Batch, fit_params: Mapping[str, Any]
    ) -> dict[str, Any]:
        baseline = rows.extras.get("baseline")
        if rows.weights is None and baseline is None:
            return {"eval_set": [(rows.X, rows.y)]}
        # Only a Pool can hold them, and it has to be told the kinds of columns once more.
        given = {**booster.get_params(), **fit_params}
        kinds = {n: given.get(n) for n in ("cat_features", "text_features", "embedding_features")}
        kinds = {name: list(columns) for name, columns in kinds.items() if columns is not None}
        pool = self.imported().Pool(rows.X, rows.y, weight=rows.weights, baseline=baseline, **kinds)
        return {"eval_set": [pool]}

    def best_round(self, booster: Any) -> int:
        return booster.tree_count_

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
