"""What flowopt needs to know about a gradient-boosting library."""

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from importlib import import_module
from inspect import signature
from numbers import Real
from types import ModuleType
from typing import Any, ClassVar

from .._compat.boosters import thread_share
from ..data import Batch
from ..node.optional import OPTIONAL_CLASSES, import_optional


class Library:
    """A subclass describes one library. Several names in a row are names of one parameter."""

    #: The package, as ``node/optional.py`` lists it with its estimators.
    module: str
    seed_names: tuple[str, ...]
    thread_names: tuple[str, ...]
    #: Values for the parameters that the user does not set under any of their names.
    defaults: ClassVar[Mapping[tuple[str, ...], Any]]
    #: The parameter in which the user may list columns of numbers that are categories too.
    category_names: tuple[str, ...] = ()
    #: The parameter that lists columns which the library reads as they are.
    prose_name: str | None = None
    #: Parameters that are a mapping from labels, or a list of them.
    label_names: tuple[str, ...] = ()
    #: Parameters that turn early stopping on, unless they are 0 or less.
    stopping_names: tuple[str, ...] = ("early_stopping_rounds",)
    #: Whether the classifiers predict the labels that they were given. If not, they get indices.
    keeps_labels = False
    #: Whether ``predict`` gives a column, and not a flat array, if there are several classes.
    predicts_a_column = False
    #: Whether a column of categories may have gaps. If not, a gap becomes a category.
    allows_missing_categories = True

    @cached_property
    def class_names(self) -> list[str]:
        return [name for name, home in OPTIONAL_CLASSES.items() if home.module == self.module]

    def imported(self) -> ModuleType:
        """The package, or an error that says how to install it."""
        import_optional(self.class_names[0])
        return import_module(self.module)

    def parameter_names(self, cls: type) -> list[str]:
        """All that the constructor takes, including what it collects in ``**kwargs``."""
        own = [base for base in cls.__mro__ if "__init__" in vars(base) and base is not object]
        parameters = [each for base in own for each in signature(base).parameters.values()]
        named = [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
        return list(dict.fromkeys([*named, *self.keywords()]))

    def keywords(self) -> Collection[str]:
        """The library's parameters that no constructor names."""
        return ()

    def settings(self, given: Mapping[str, Any], seed: int, threads: int | None) -> dict[str, Any]:
        """What to set on a booster with the ``given`` parameters, for it to run within flowopt.

        Without ``threads`` it takes this process's share.
        """
        is_set = {name for name, value in given.items() if value is not None}
        defaults = {**self.defaults, self.seed_names: seed}
        settings = {names[0]: v for names, v in defaults.items() if is_set.isdisjoint(names)}
        name = next((each for each in self.thread_names if each in is_set), self.thread_names[0])
        if (given.get(name) or 0) <= 0:  # "all cores" would take those of the other workers too
            settings[name] = threads or thread_share()
        return settings

    def stops_early(self, given: Mapping[str, Any]) -> bool:
        """Whether these parameters, of the booster and of its ``fit``, ask for early stopping."""
        values = [given.get(name) for name in self.stopping_names]
        return any(isinstance(value, Real) and float(value) > 0 for value in values)

    def validation_arguments(
        self, booster: Any, rows: Batch, fit_params: Mapping[str, Any]
    ) -> dict[str, Any]:
        """What ``fit`` takes besides ``fit_params`` in order to validate on these rows.

        ``rows.extras`` has their part of each fit parameter with a value per row.
        """
        raise NotImplementedError

    def best_round(self, booster: Any) -> int:
        """How many rounds a booster that has stopped early predicts with."""
        raise NotImplementedError

    def make_cloneable(self, booster: Any) -> None:
        """See to it that a wrapper around the booster can copy it with scikit-learn's ``clone``."""

    def category_settings(self, columns: Sequence[str]) -> dict[str, Any]:
        """What to set for the booster to take these columns of pandas' ``category`` type."""
        return {}

    def prediction_options(self) -> dict[str, Any]:
        """Keyword arguments for ``predict`` and ``predict_proba``."""
        return {}

    def to_native(self, value: Any) -> list[Any] | None:
        """For an object that holds compiled state: the arguments of :meth:`from_native`.

        They are plain data, with the trees as ``bytes`` in the library's own format.
        """
        raise NotImplementedError

    def copy(self, booster: Any) -> Any:
        """An independent copy of a trained booster."""
        parts = self.to_native(booster)
        return deepcopy(booster) if parts is None else self.from_native(*parts)

    def from_native(self, *parts: Any) -> Any:
        raise NotImplementedError
