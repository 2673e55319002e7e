"""XGBoost."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

from ..data import Batch
from .library import Library

#: From XGBoost's page on parameters. Unlike LightGBM, the library cannot list them.
_KEYWORDS = """
    aft_loss_distribution aft_loss_distribution_scale alpha boost_from_average
    disable_default_eval_metric eta expectile_alpha extmem_single_page feature_selector
    huber_slope lambda lambdarank_bias_norm lambdarank_normalization lambdarank_num_pair_per_sample
    lambdarank_pair_method lambdarank_score_normalization lambdarank_unbiased
    max_cached_hist_node min_split_loss ndcg_exp_gain normalize_type nthread num_class num_target
    one_drop process_type quantile_alpha rate_drop refresh_leaf sample_type seed
    seed_per_iteration skip_drop sparse_threshold top_k tweedie_variance_power updater use_rmm
"""
#: XGBoost now ignores these, but code that was written for its first releases still passes them.
_RETIRED = "predictor silent use_label_encoder"


class XGBoost(Library):
    module = "xgboost"
    seed_names = ("random_state", "seed")
    thread_names = ("n_jobs", "nthread")
    defaults: ClassVar = {("verbosity",): 0}

    def keywords(self) -> Collection[str]:
        return [*_KEYWORDS.split(), *_RETIRED.split()]

    def stops_early(self, given: Mapping[str, Any]) -> bool:
        kind = self.imported().callback.EarlyStopping
        callbacks = given.get("callbacks") or ()
        return super().stops_early(given) or any(isinstance(each, kind) for each in callbacks)

    def validation_arguments(
        self, booster: Any, rows: Batch, fit_params: Mapping[str, Any]
    ) -> dict[str, Any]:
        per_row = {
            "sample_weight_eval_set": rows.weights,
            "base_margin_eval_set": rows.extras.get("base_margin"),
        }
        given = {name: [values] for name, values in per_row.items() if values is not None}
        return {"eval_set": [(rows.X, rows.y)], "verbose": False, **given}

    def best_round(self, booster: Any) -> int:
        return booster.best_iteration + 1

    def category_settings(self, columns: Sequence[str]) -> dict[str, Any]:
        return {"enable_categorical": True}

    def to_native(self, value: Any) -> list[Any] | None:
        is_booster = isinstance(value, self.imported().Booster)
        return [bytes(value.save_raw("ubj"))] if is_booster else None

    def from_native(self, *parts: Any) -> Any:
        [trees] = parts
        return self.imported().Booster(model_file=bytearray(trees))
