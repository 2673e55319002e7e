"""Makes the draws from NumPy's global generator repeatable, wherever and whenever a fit runs.

An estimator without a ``random_state`` draws from the global generator. Left alone, its numbers
would depend on which fits had run before it in the same process. So a search derives one seed from
the state of the generator, and each step starts from a seed that is made of that one, the fold and
the step's position in its chain. All candidates therefore meet the same random numbers on a fold,
just as they would with a fixed ``random_state``, and can share their work in the same way.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from functools import lru_cache
from hashlib import sha256
from threading import Lock
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator
from sklearn.utils import check_random_state

from .._compat.cloning import changed

E = TypeVar("E")

#: The position at which a chain is scored; its steps count from 0.
SCORING = -1
#: The object whose methods the functions of ``numpy.random`` are.
GLOBAL_GENERATOR = check_random_state(None)


#: A search's seed has this bit if nobody chose it. That way its workers know so too.
_BY_CHANCE = 1 << 56


class Repeatability(Enum):
    """How far the scores of a random estimator can be repeated, and so have to be."""

    #: It has a ``random_state``.
    AS_SCIKIT_LEARN = auto()
    #: It has none, but the search has a seed that can be had again, and then gives the same scores.
    IN_THE_SAME_SEARCH = auto()
    #: Only the distribution of the scores is fixed.
    NONE = auto()


class Seed(NamedTuple):
    """Where all the random numbers of one search come from."""

    value: int
    #: Whether the generator was seeded. If not, any other value would do as well.
    is_chosen: bool


def current_seed() -> Seed:
    """A seed that stands for the state of the global generator, which is left as it is."""
    state = np.random.get_state(legacy=False)["state"]
    value = _hashed([np.asarray(part).tolist() for part in state.values()], n_bytes=7)
    if _active.get() is not None:  # an enclosing search has seeded it
        return Seed(value, is_chosen=True)
    # NumPy starts the generator from 128 bits of the system's entropy, and forgets them when
    # numpy.random.seed is called.
    entropy = getattr(get_bit_generator().seed_seq, "entropy", None)
    is_chosen = not isinstance(entropy, int) or entropy.bit_length() <= 64
    return Seed(value if is_chosen else value | _BY_CHANCE, is_chosen)


def repeatable(seed: int) -> int:
    """A search's seed as if it had been chosen, for a journal that will use it again."""
    return seed & ~_BY_CHANCE


def advance_global_generator() -> None:
    """Call this after a search whose fits drew numbers, so that the next search draws others."""
    np.random.random()


class RandomStreams:
    """The random numbers of one search in one process."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._step_seed: int | None = None
        self._has_drawn = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Within this block, fits draw from these streams and leave the user's generator alone."""
        with _generator_set_aside():
            token = _active.set(self)
            try:
                yield
            finally:
                self.has_drawn()
                _active.reset(token)

    def has_drawn(self) -> bool:
        """Whether any fit so far used a random number. Ask between fits: it ends the stream.

        The answer stays true once it is, since later fits may share the work of the one that drew.
        """
        if self._step_seed is not None and not self._has_drawn:
            self._has_drawn = _FITS_GENERATOR.random_raw() != _first_number(self._step_seed)
        self._step_seed = None
        return self._has_drawn

    def start(self, step_seed: int) -> None:
        self.has_drawn()
        np.random.seed(step_seed)
        self._step_seed = step_seed

    def hand_out(self) -> int | None:
        """The seed of the running step, for code that makes its own generator from it."""
        self._has_drawn = True
        return self._step_seed

    def is_step_seed(self, random_state: Any) -> bool:
        return random_state == self._step_seed

    @contextmanager
    def separate(self, name: str) -> Iterator[None]:
        step_seed = self._step_seed
        with _generator_set_aside():
            self.start(_hashed((step_seed, name)))
            try:
                yield
            finally:
                self.has_drawn()
                self._step_seed = step_seed


def start_step(fold: int | None, position: int) -> None:
    """Seed the global generator for a step. ``fold`` is ``None`` if it runs once for all folds."""
    if (streams := _active.get()) is not None:
        streams.start(_step_seed(streams.seed, fold, position))


def seeded(estimator: E) -> E:
    """For a family: the estimator, or a copy with the step's seed if it has no ``random_state``.

    The copy draws the numbers that the estimator would draw from the global generator, but it
    draws the same ones however much of its work is found in the cache.
    """
    streams = _active.get()
    if streams is None or getattr(estimator, "random_state", 0) is not None:
        return estimator
    return changed(estimator, random_state=streams.hand_out())


def repeatability(estimator: Any) -> Repeatability:
    """For a family, of the estimator that it got from :func:`seeded`."""
    streams = _active.get()
    if streams is None or not streams.is_step_seed(estimator.random_state):
        return Repeatability.AS_SCIKIT_LEARN
    return Repeatability.NONE if streams.seed & _BY_CHANCE else Repeatability.IN_THE_SAME_SEARCH


@contextmanager
def separate_stream(name: str) -> Iterator[None]:
    """For a part of a step that may be found in the cache, such as one branch of a union.

    What the block draws depends on its name, and neither depends on nor changes what the rest of
    the step draws. This takes a tenth of a millisecond, so enter it only to compute the part.
    """
    if (streams := _active.get()) is None:
        yield
    else:
        with streams.separate(name):
            yield


_active: ContextVar[RandomStreams | None] = ContextVar("flowopt_streams", default=None)
#: It has the type of NumPy's own, so that a fit which calls numpy.random.seed gets its usual draws.
_FITS_GENERATOR = np.random.MT19937(0)
#: Only tells which number a seed gives first.
_PROBE = np.random.RandomState(0)
#: One stack serves all threads, so that the last search to end puts the user's generator back.
_set_aside: list[tuple[Any, Any]] = []
_swapping = Lock()


@contextmanager
def _generator_set_aside() -> Iterator[None]:
    with _swapping:
        _set_aside.append((get_bit_generator(), np.random.get_state(legacy=False)))
        set_bit_generator(_FITS_GENERATOR)
    try:
        yield
    finally:
        with _swapping:
            generator, state = _set_aside.pop()
            set_bit_generator(generator)
            # Setting a state is slow. The user's generator has lost at most a spare normal deviate.
            if generator is _FITS_GENERATOR or state["has_gauss"]:
                np.random.set_state(state)


@lru_cache(maxsize=4096)
def _step_seed(search_seed: int, fold: int | None, position: int) -> int:
    return _hashed((search_seed, None if fold is None else int(fold), position))


@lru_cache(maxsize=4096)
def _first_number(seed: int) -> int:
    """What a generator gives first after this seed. If it gives another, something has drawn."""
    with _swapping:
        _PROBE.seed(seed)
        return int(_PROBE.randint(2**32, dtype=np.uint32))


def _hashed(value: Any, n_bytes: int = 4) -> int:
    return int.from_bytes(sha256(repr(value).encode()).digest()[:n_bytes])
