"""Makes a search one run for MLflow's autologging, which would otherwise log every fit."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from inspect import signature
from typing import Any

from ..errors import describe

_is_tracking: ContextVar[bool] = ContextVar("flowopt_is_tracking", default=False)
#: The integrations of MLflow that would log the fits of a search.
_FLAVORS = ("sklearn", "xgboost", "lightgbm")


@contextmanager
def as_one_run(search: Any) -> Iterator[None]:
    """Log nothing while an estimator or an optimizer node searches and refits, then its result.

    This does nothing unless the user has imported MLflow and turned its autologging on.
    """
    if "mlflow" not in sys.modules or _is_tracking.get():
        yield
        return
    import mlflow
    from mlflow.utils.autologging_utils import autologging_is_disabled, disable_autologging

    if all(map(autologging_is_disabled, _FLAVORS)):
        yield
        return
    with ExitStack() as stack:
        stack.callback(_is_tracking.reset, _is_tracking.set(True))
        if mlflow.active_run() is None:
            stack.enter_context(mlflow.start_run())
        stack.enter_context(disable_autologging())
        yield
        try:
            _log(search)
        except Exception as error:  # as in MLflow itself, a fault in logging must not cost the fit
            warnings.warn(f"MLflow did not log the search. {describe(error)}", stacklevel=3)


def _log(search: Any) -> None:
    """Under the names that MLflow gives to the results of scikit-learn's searches."""
    import mlflow
    import pandas as pd
    from mlflow.utils.autologging_utils import get_autologging_config

    kind, trials = type(search), pd.DataFrame(search.record_.rows())
    path = f"{kind.__module__}.{kind.__name__}"
    mlflow.set_tags({"estimator_name": kind.__name__, "estimator_class": path})
    winner = getattr(search, "best_params_", {})
    # MLflow allows no tilde in a name.
    best = {f"best_{name.strip('~')}": value for name, value in winner.items()}
    mlflow.log_params(search.get_params(deep=False) | best)
    if hasattr(search, "best_score_"):
        mlflow.log_metric("best_cv_score", search.best_score_)
    results = pd.DataFrame(search.cv_results_) if hasattr(search, "cv_results_") else trials
    mlflow.log_text(results.to_csv(index=False), "cv_results.csv")
    if get_autologging_config("sklearn", "log_models") and hasattr(search, "best_estimator_"):
        form = get_autologging_config("sklearn", "serialization_format")
        log_model = mlflow.sklearn.log_model
        # MLflow 3 has renamed this argument.
        keyword = "name" if "name" in signature(log_model).parameters else "artifact_path"
        log_model(search.best_estimator_, serialization_format=form, **{keyword: "best_estimator"})
