"""What the families of XGBoost, LightGBM and CatBoost have in common.

A run of boosting serves every smaller size with its first rounds. A run is never resumed for a
larger size: XGBoost would then draw other rows and columns than it does in one go.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse

from ..._compat.boosters import booster_parameters
from ..._utils.keys import freeze
from ...boosters.library import Library
from .contract import Family, StepAside, names_in
from .equivalence import Equivalence, UnlimitedFit
from .training import Training


class Native:
    """An object of a library, with an estimate of the memory that the cache cannot see."""

    __slots__ = ("n_bytes", "value")

    def __init__(self, value: Any, n_bytes: float) -> None:
        self.value, self.n_bytes = value, int(n_bytes)

    def __sizeof__(self) -> int:
        return self.n_bytes


class BoosterFamily(Family):
    """Trains the round's largest size once. A subclass says how, and how its first rounds answer.

    Attributes
    ----------
    library : Library
    rule : Equivalence
        Tells which settings grow the same trees. It is applied to whole runs rather than to
        single fits, so that it also holds between candidates of different sizes.
    """

    library: ClassVar[Library]
    rule: ClassVar[Equivalence] = Equivalence()
    #: The names of the parameter that counts the rounds, and its value if none is set.
    size: ClassVar[str] = "n_estimators"
    default_size: ClassVar[int | None] = None

    def require_prefixes(self, booster: Any, data: Training) -> None:
        """Step aside unless a smaller size would be the first rounds of this one."""
        raise NotImplementedError

    def train(self, booster: Any, size: int, data: Training) -> Native:
        """The trees of ``size`` rounds. If this fails, the estimator is left to say why."""
        raise NotImplementedError

    def train_in_steps(
        self, booster: Any, sizes: Sequence[int], data: Training
    ) -> Iterator[Native]:
        """What ``train`` would give for each of the rising sizes, or more rounds.

        The trees are used only until the next ones are asked for.
        """
        raise NotImplementedError

    def first_rounds(self, booster: Any, trees: Native, size: int, data: Training) -> Any:
        """An object that answers with the first ``size`` rounds of the trees."""
        raise NotImplementedError

    def size_class(self, size: int) -> Hashable:
        """Sizes share a run only if this is the same for them."""
        return None

    def fit(self, booster: Any, data: Training) -> Any:
        data = self._known_data(booster, data)
        run, size = self._run_for(booster, data), self._size(booster)
        if size < run.size:
            data.take_path("cut short")
        data.charge(run.seconds * size / run.size)
        return self.first_rounds(booster, run.trees, size, data)

    def grow(self, booster: Any, data: Training, sizes: Sequence[int]) -> Iterator[Any]:
        """What ``fit`` would give at each of the rising sizes. The caller may stop early."""
        data = self._known_data(booster, data)
        steps = self.train_in_steps(booster, sizes, data)
        for size in sizes:
            with self._leaving_errors_to_the_estimator():
                trees = next(steps)
            yield self.first_rounds(booster, trees, size, data)

    def _known_data(self, booster: Any, data: Training) -> Training:
        """The data as the libraries read it, if this fit can be served."""
        if not (type(data.X) is np.ndarray or issparse(data.X) or hasattr(data.X, "iloc")):
            raise StepAside(f"data of type {type(data.X).__name__}")
        self.require_prefixes(booster, data)
        return data.with_flat_targets()

    @contextmanager
    def _leaving_errors_to_the_estimator(self) -> Iterator[None]:
        try:
            yield
        except StepAside:
            raise
        except Exception as error:
            raise StepAside(f"data or parameters that {self.library.module} refuses") from error

    def _run_for(self, booster: Any, data: Training) -> "_Run":
        """An earlier run that begins with the booster's trees, or else a new one."""
        size, limits, key = self._size(booster), self._limits(booster), self._key(booster, data)
        # Each run is an entry of its own, so that the cache can forget one and keep the others.
        known: dict[Hashable, None] = data.memo((key, "runs"), dict)
        own = tuple(limits.values())
        for place in dict.fromkeys([own, *known]):
            run = data.memo((key, place), lambda: None)
            if run is not None and run.size >= size and (place == own or run.serves(limits, data)):
                if place != own:
                    data.take_path("a limit not reached")
                return run
        run = self._new_run(booster, key, data)
        known[own] = None
        data.keep((key, own), run)
        return run

    def _new_run(self, booster: Any, key: Hashable, data: Training) -> "_Run":
        limits = self._limits(booster)
        # A longer run that fails, or that the cache cannot keep, must not be made for each size.
        in_vain: set[Hashable] = data.memo((key, "longer runs in vain"), set)
        size, place = self._size(booster), tuple(limits.values())
        if place not in in_vain and data.has_room_for(np.shape(data.X)[0]):
            size = max(size, self._largest_sizes(booster, data).get(self._group(booster, data), 0))
        in_vain.add(place)
        with self._leaving_errors_to_the_estimator():
            trees, seconds = data.measure(lambda: self.train(booster, size, data))
        if data.has_room_for(trees.n_bytes / 4):
            in_vain.remove(place)
        return _Run(self.rule, booster, limits, trees, size, seconds)

    def _largest_sizes(self, booster: Any, data: Training) -> dict[Hashable, int]:
        """For each group of the round's candidates that differ only in size."""

        def by_group() -> dict[Hashable, int]:
            sizes: dict[Hashable, int] = {}
            for peer in data.round.of_class(type(booster)):
                with suppress(StepAside):
                    group = self._group(peer, data)
                    sizes[group] = max(sizes.get(group, 0), self._size(peer))
            return sizes

        key: Any = ("largest sizes", type(booster), data.round)
        return data.measure(lambda: data.any_fold().memo(key, by_group))[0]

    def _group(self, booster: Any, data: Training) -> Hashable:
        """Peers are as the user wrote them, without the settings that a node adds for each fit."""
        library = self.library
        added = [*library.seed_names, *library.thread_names, *library.category_settings(())]
        added += [*library.category_names, *library.label_names]
        added += [name for names in library.defaults for name in names]
        return self._key(booster, data, *added), *self._limits(booster).values()

    def _key(self, booster: Any, data: Training, *ignored: str) -> Hashable:
        """Stands for all that decides the trees, but for the size and the rule's limits."""
        rule = self.rule
        free = {*names_in(self.size), *names_in(rule.merges), *names_in(rule.limits), *ignored}
        others = {name: v for name, v in booster_parameters(booster).items() if name not in free}
        size_class = self.size_class(self._size(booster))
        return type(booster).__name__, freeze([others, rule.effect(booster, data)]), size_class

    def _limits(self, booster: Any) -> dict[str, float]:
        return {name: self.rule.limit(booster, name) for name in names_in(self.rule.limits)}

    def _size(self, booster: Any) -> int:
        given = booster_parameters(booster)
        sizes = [given[name] for name in names_in(self.size) if given.get(name) is not None]
        if len(sizes) > 1:
            raise StepAside("several names for the size")
        return whole_number(sizes[0] if sizes else self.default_size, least=1)


class _Run:
    """The trees that ``booster`` grew within its ``limits`` in ``size`` rounds."""

    def __init__(
        self,
        rule: Equivalence,
        booster: Any,
        limits: Mapping[str, float],
        trees: Native,
        size: int,
        seconds: float,
    ) -> None:
        self._rule, self._booster, self._limits = rule, booster, limits
        self.trees, self.size, self.seconds = trees, size, seconds
        self._fits: dict[int, UnlimitedFit] = {}

    def serves(self, limits: Mapping[str, float], data: Training) -> bool:
        """Whether it would have grown the same trees within these other limits.

        Reading all trees takes a tenth as long as growing them on small data, and mostly the first
        round already says no.
        """
        return all(self._fit(size, data).serves(limits) for size in (1, self.size))

    def _fit(self, size: int, data: Training) -> UnlimitedFit:
        if size not in self._fits:
            first = (self.trees.value, size)
            needed, _ = data.measure(lambda: self._rule.needed(self._booster, first, data))
            self._fits[size] = UnlimitedFit.of(self._limits, needed)
        return self._fits[size]


def whole_number(value: Any, least: float, most: float = 2**31 - 1) -> int:
    """The value of a parameter. For any other, the library decides whether it is valid."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise StepAside("an unusual size or limit")
    return int(value)


def n_stored(X: Any) -> int:
    """How many numbers a dense or sparse table holds."""
    return X.nnz if issparse(X) else X.shape[0] * X.shape[1]


def greatest_depth(parents: np.ndarray) -> int:
    """For the nodes of some trees, each with the index of its parent or -1 for a root."""
    depth, ancestors = 0, parents[parents >= 0]
    while len(ancestors):
        depth, ancestors = depth + 1, parents[ancestors]
        ancestors = ancestors[ancestors >= 0]
    return depth
