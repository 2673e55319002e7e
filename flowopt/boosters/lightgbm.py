"""LightGBM."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from .._compat.boosters import lightgbm_aliases
from ..data import Batch
from .library import Library


class LightGBM(Library):
    module = "lightgbm"
    seed_names = ("random_state", "seed", "random_seed")
    thread_names = ("n_jobs", "num_threads", "num_thread", "nthread", "nthreads")
    defaults: ClassVar = {
        ("verbose", "verbosity"): -1,
        # Else LightGBM chooses by timing both ways, and the sums depend on the number of threads.
        ("force_col_wise", "force_row_wise"): True,
        ("deterministic",): True,
    }
    category_names = (
        *("categorical_feature", "categorical_features", "categorical_column"),
        *("cat_feature", "cat_column"),
    )
    label_names = ("class_weight",)
    stopping_names = (
        *("early_stopping_rounds", "early_stopping_round"),
        *("early_stopping", "n_iter_no_change"),
    )
    keeps_labels = True

    def keywords(self) -> Collection[str]:
        return [name for names in lightgbm_aliases().values() for name in names]

    def stops_early(self, given: Mapping[str, Any]) -> bool:
        callbacks = given.get("callbacks") or ()
        has_callback = any(getattr(each, "stopping_rounds", 0) > 0 for each in callbacks)
        return has_callback or super().stops_early(given)

    def validation_arguments(
        self, booster: Any, rows: Batch, fit_params: Mapping[str, Any]
    ) -> dict[str, Any]:
        weighting = {
            "eval_sample_weight": rows.weights,
            "eval_class_weight": booster.class_weight,
            "eval_init_score": rows.extras.get("init_score"),
        }
        given = {name: [values] for name, values in weighting.items() if values is not None}
        return {"eval_set": [(rows.X, rows.y)], **given}

    def best_round(self, booster: Any) -> int:
        return booster.best_iteration_ or booster.n_iter_

    def to_native(self, value: Any) -> list[Any] | None:
        if not isinstance(value, self.imported().Booster):
            return None
        return [value.model_to_string(num_iteration=-1).encode(), value.best_iteration]

    def from_native(self, *parts: Any) -> Any:
        trees, best_iteration = parts
        booster = self.imported().Booster(model_str=trees.decode())
        booster.best_iteration = best_iteration
        return booster
