"""What the families of wrappers, such as stacking or one-vs-rest, have in common."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, ClassVar

from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.utils.validation import has_fit_parameter

from ..._compat.cloning import changed
from ...data.predictions import defensive_copy
from .contract import EstimatorFailed, StepAside, names_in
from .members import Member, Place, WeightedMember
from .peers import Peers
from .refitting import RefittingFamily, quick_members
from .sklearn import ScikitLearnFamily
from .training import Training


class WrapperFamily(ScikitLearnFamily, RefittingFamily):
    """Runs the real wrapper, whose members are fitted once and served by their own families.

    Attributes
    ----------
    members : str
        The parameters that hold an estimator, or a list of them with their names.
    reads_members : bool, default=False
        Whether the wrapper reads its members' coefficients or importances, which only the real
        estimators have.
    """

    members: ClassVar[str] = "estimator"
    reads_members: ClassVar[bool] = False

    def fit(self, wrapper: Any, data: Training) -> Any:
        if obstacle := _obstacle(wrapper):
            raise StepAside(obstacle)
        inner, places = data._replace(round=self._peers(wrapper, data)), []

        def member(name: str, estimator: Any) -> Any:
            if not _is_estimator(estimator):  # such as "drop"
                return estimator
            places.append(Place(name, inner, allows_stand_ins=not self.reads_members))
            kind = WeightedMember if has_fit_parameter(estimator, "sample_weight") else Member
            return kind(estimator, places[-1])

        model = changed(wrapper)
        for parameter in names_in(self.members):
            if _is_named_list(held := getattr(wrapper, parameter)):
                setattr(model, parameter, [(name, member(name, each)) for name, each in held])
            else:
                setattr(model, parameter, member(parameter, held))
        try:
            self.fit_wrapper(model, data)
        except EstimatorFailed:
            raise
        except Exception as error:
            if any(place.has_failed for place in places):
                raise EstimatorFailed(error) from error
            raise
        return model

    def fit_wrapper(self, model: Any, data: Training) -> None:
        """A wrapper does not write to ``X`` itself, and its members get copies."""
        weights = {} if data.weights is None else {"sample_weight": data.weights}
        model.fit(data.X, defensive_copy(data.y, model), **weights)

    def refitting(self, wrapper: Any) -> AbstractContextManager[None] | None:
        return None if _obstacle(wrapper) else quick_members(self._members(wrapper))

    def _members(self, *wrappers: Any) -> Iterator[Any]:
        for wrapper in wrappers:
            for held in (getattr(wrapper, parameter) for parameter in names_in(self.members)):
                yield from (each for _, each in held) if _is_named_list(held) else [held]

    def _peers(self, wrapper: Any, data: Training) -> Peers:
        """The members of all the round's wrappers of this class."""
        key: Any = ("members", type(wrapper), data.round)
        return data.any_fold().memo(
            key, lambda: Peers(self._members(*data.round.of_class(type(wrapper))))
        )


def _obstacle(wrapper: Any) -> str | None:
    """What keeps the fits of its members out of reach."""
    if effective_n_jobs(getattr(wrapper, "n_jobs", 1)) > 1:  # they run in other processes
        return "n_jobs"
    if get_config()["enable_metadata_routing"]:
        return "metadata routing"
    return "members that are fitted already" if getattr(wrapper, "cv", None) == "prefit" else None


def _is_named_list(held: Any) -> bool:
    return isinstance(held, list | tuple) and all(
        isinstance(each, list | tuple) and len(each) == 2 for each in held
    )


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)
