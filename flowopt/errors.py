"""Errors whose message is written for the user. The command prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class FlowoptError(ValueError):
    """Something that the user can mend.

    Examples
    --------
    >>> from flowopt import FlowoptError, NodeChain
    >>> try:
    ...     NodeChain([{"node": "SVC", "parameters": {"C": -1}}]).validate()
    ... except FlowoptError as error:
    ...     print(type(error).__name__)
    SpecError
    """


class SpecError(FlowoptError):
    """A spec or a parameter is wrong.

    Parameters
    ----------
    message : str
    key : str, optional
        The name of the wrong entry, by which its line in the spec is found.

    Examples
    --------
    >>> from flowopt import SpecError
    >>> error = SpecError("width must be positive.", "width")
    >>> str(error), error.key
    ('width must be positive.', 'width')
    """

    def __init__(self, message: str, key: object = None) -> None:
        super().__init__(message)
        self.key = key
        #: ``file:line``, once it is known.
        self.place: str | None = None
        #: The nodes that lead to the fault, outermost first.
        self.path: list[str] = []
        #: Further faults of the same spec. The message lists each on a line of its own.
        self.others: list[SpecError] = []

    def __str__(self) -> str:
        own = ": ".join(filter(None, [self.place, " > ".join(self.path), super().__str__()]))
        return "\n".join([own, *map(str, self.others)])


class UnknownNameError(SpecError):
    """A node, parameter or key does not exist, which no value of a variable can mend."""


class UnavailableMethodError(SpecError, AttributeError):
    """A method would not work on this node, so ``hasattr`` says that the node lacks it."""


class InputError(FlowoptError):
    """The data is wrong, or does not fit the chain.

    Examples
    --------
    >>> from flowopt import FeatureVector
    >>> FeatureVector([[1], [2]], y=["a"])
    Traceback (most recent call last):
    flowopt.errors.InputError: y has shape (1,), but X has 2 samples.
    """


class SearchError(FlowoptError):
    """A search has no winner, or a chain could not be trained.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from flowopt import NodeChain
    >>> from flowopt.testing import sample_features
    >>> chain = NodeChain([{"node": "CV_Splitter"}, KNeighborsClassifier(n_neighbors=1000)])
    >>> chain.evaluate(sample_features())
    Traceback (most recent call last):
    flowopt.errors.SearchError: The chain failed on run 0, split 1: ...
    """


def suggestion(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the closest choice, or else lists the choices."""
    names = list(dict.fromkeys(map(str, choices)))
    return close_match(word, names) or (f"Choose from: {listing(names)}." if names else "")


def close_match(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the closest choice; empty if none is close."""
    by_lower_case: dict[str, list[str]] = {}
    for name in map(str, choices):
        by_lower_case.setdefault(name.casefold(), []).append(name)
    for close in get_close_matches(str(word).casefold(), by_lower_case, n=1):
        return f"Did you mean {get_close_matches(str(word), by_lower_case[close], 1, 0)[0]!r}?"
    return ""


def listing(items: Iterable[object], limit: int = 25) -> str:
    """The items, separated by commas and cut short if there are many."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def describe(error: BaseException) -> str:
    """An exception as the cause of a failed fit."""
    return str(error) if isinstance(error, FlowoptError) else f"{type(error).__name__}: {error}"
