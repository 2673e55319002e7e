"""What all batches have in common: one array, and what is known about each of its rows."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from .._compat.fit_inputs import rows_of
from ..errors import InputError, listing

B = TypeVar("B", bound="Batch")

#: The per-sample arrays that every batch may carry, and hands on to what is made from it.
ANNOTATIONS = (
    "y",
    "groups",
    "weights",
    "times",
    "subjects",
    "sessions",
    "recordings",
    "start_ms",
    "end_ms",
    "marker_ms",
    "window_names",
    "row_numbers",
)
_HANDED_ON = (*ANNOTATIONS, "extras", "has_chosen_groups")


class Fold(NamedTuple):
    """Row indices of one split, and the run number that seeds what is trained on it.

    Parameters
    ----------
    train, test : array of int
    run : int, default=0

    Examples
    --------
    >>> import numpy as np
    >>> from flowopt import Batch, Fold
    >>> fold = Fold(train=np.array([0, 1]), test=np.array([2]))
    >>> Batch(np.array([10, 20, 30])).take(fold.test).X
    array([30])
    """

    train: np.ndarray
    test: np.ndarray
    run: int = 0


class Batch:
    """Samples along the first axis of ``X``. A batch is never changed once it is made.

    Parameters
    ----------
    X : array-like
    y : array-like, optional
        Labels or regression targets.
    groups : array-like, optional
        Samples of one group are never split between training and test. Splitters hold these out
        rather than subjects or sessions.
    weights : array-like, optional
        Sample weights, for training and for scoring.
    times : array-like, optional
        When each row of a table was observed, as numbers or dates. Splitters then train on the
        past and test on what follows.
    subjects, sessions : array-like, optional
        Who each sample is from, and on which occasion. Splitters hold out whole subjects, or the
        sessions of a single subject. Sessions of one name in different subjects are different ones.
    recordings, start_ms, end_ms : array-like, optional
        The recording that each window was cut from, and its times there. The end is exclusive:
        windows overlap if one starts before the other ends.
    marker_ms : array-like, optional
        When the marker occurred that each window was cut from. The windows of one marker are
        never split between training and test.
    window_names : array-like, optional
        The window definition that produced each window.
    row_numbers : array-like, optional
        Each sample's row in its file, for messages.

    Examples
    --------
    >>> import numpy as np
    >>> from flowopt import Batch
    >>> batch = Batch(np.eye(3), ["a", "b", "a"], groups=[1, 1, 2])
    >>> batch.replace(X=2 * batch.X)[1:].groups
    array([1, 2])
    """

    # The lineage is true of this very batch only. As a slot, it passes to no copy and no pickle.
    __slots__ = ("__dict__", "__weakref__", "lineage")
    #: In a permutation test: how the batch was made, and the work that was done on its like.
    lineage: Any

    X: Any
    y: Any = None
    groups: Any = None
    weights: Any = None
    times: Any = None
    subjects: Any = None
    sessions: Any = None
    recordings: Any = None
    start_ms: Any = None
    end_ms: Any = None
    marker_ms: Any = None
    window_names: Any = None
    row_numbers: Any = None
    #: Further per-sample values by name, such as the columns that a splitter may go by, or the
    #: fit parameters of a ``Pipeline``.
    extras: Mapping[str, Any] = {}
    #: Whether the user has given the ``groups``, which then go before the subjects. A reader that
    #: only found them turns this off.
    has_chosen_groups: bool = False
    #: An array that nothing else reads. While it is ``X``, an estimator gets it without a copy.
    disposable: Any = None

    #: Attributes with an entry per sample.
    per_sample: ClassVar[tuple[str, ...]] = ("X", *ANNOTATIONS)

    def __init__(self, X: Any, y: Any = None, **annotations: Any) -> None:
        self.X = X
        vars(self).update(self._checked(y=y, **annotations))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def _checked(self, **annotations: Any) -> dict[str, Any]:
        arrays: dict[str, Any] = {
            name: _column(v) for name, v in annotations.items() if v is not None
        }
        for name, values in arrays.items():
            if name not in ANNOTATIONS:
                raise TypeError(f"{type(self).__name__} has no {name!r}: {listing(ANNOTATIONS)}.")
            if values.shape[:1] != (len(self),):
                raise InputError(f"{name} has shape {values.shape}, but X has {len(self)} samples.")
            if values.ndim > 1 and name != "y":
                raise InputError(f"{name} needs one value per sample, not shape {values.shape}.")
            if name in ("weights", "start_ms", "end_ms") and values.dtype.kind not in "biuf":
                raise InputError(f"{name} must be numbers, not {listing(values, 3)}.")
        if "weights" in arrays:
            arrays["weights"] = weights = arrays["weights"].astype(np.float64, copy=False)
            for row in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
                raise InputError(f"A weight must be 0 or more, but row {row} has {weights[row]}.")
        if "groups" in arrays:
            arrays["has_chosen_groups"] = True
        return arrays

    def require_labels(self, needed_by: str) -> np.ndarray:
        """``y``. Without it, an error."""
        if self.y is None:
            raise InputError(f"{needed_by} needs labels, but the data has none.")
        return self.y

    def __len__(self) -> int:
        return int(self.X.shape[0]) if hasattr(self.X, "shape") else len(self.X)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape})"

    # These three let scikit-learn's own tools split a batch as they split an array.
    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(getattr(self.X, "shape", (len(self),)))

    def __getitem__(self, rows: Any) -> Self:
        rows = rows[0] if isinstance(rows, tuple) and rows[1:] == (...,) else rows
        return self.take(np.atleast_1d(np.arange(len(self))[rows]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.X, dtype=dtype, copy=copy)

    def replace(self, **changes: Any) -> Self:
        """A batch of the same type and with the same attributes, but for ``changes``."""
        changed = object.__new__(type(self))
        changed.__dict__ = vars(self) | changes
        return changed

    def annotate(self, **annotations: Any) -> Self:
        """This batch with other labels, groups and so on; ``None`` keeps what it has."""
        return self.replace(**self._checked(**annotations))

    def derive(self, kind: type[B], **attributes: Any) -> B:
        """A batch of another type for the same samples: ``derive(FeatureVector, X=features)``."""
        derived = object.__new__(kind)
        mine = vars(self)
        derived.__dict__ = {name: mine[name] for name in _HANDED_ON if name in mine}
        derived.__dict__.update(attributes)
        return derived

    def take(self, rows: np.ndarray) -> Self:
        """The samples with these indices, in this order."""
        taken = {
            name: take_rows(values, rows)
            for name in self.per_sample
            if (values := getattr(self, name)) is not None
        }
        taken.setdefault("row_numbers", rows)  # so that messages name the sample as it was given
        if self.extras:
            taken["extras"] = {name: take_rows(v, rows) for name, v in self.extras.items()}
        return self.replace(**taken)

    def numeric(self) -> np.ndarray:
        """``X`` as finite floats. Anything else is an error that names the place."""
        if getattr(self.X, "dtype", None) in (np.complex64, np.complex128):
            raise InputError("X holds complex numbers. Take their real parts or their magnitudes.")
        try:
            values = np.asarray(self.X, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"X must hold numbers: {error}.") from None
        if not np.isfinite(values).all():
            place = tuple(np.argwhere(~np.isfinite(values))[0])
            kind = "missing" if np.isnan(values[place]) else "infinite"
            imputer = ", or put an imputer such as SimpleImputer first among the nodes that learn"
            raise InputError(
                f"The value in {self._describe_place(place)} is {kind}. "
                f"Mend it{imputer if values.ndim == 2 and kind == 'missing' else ''}."
            )
        return values

    def table(self, needed_by: str) -> np.ndarray:
        """``numeric``, for a node that takes samples x features."""
        X = self.numeric()
        if X.ndim != 2:
            raise InputError(f"{needed_by} takes samples x features, not shape {X.shape}.")
        return X

    def _describe_place(self, place: tuple[int, ...]) -> str:
        return f"row {place[0] if self.row_numbers is None else self.row_numbers[place[0]]}"

    def layout(self) -> dict[str, Any]:
        """What later data must have in common with this data, as plain values."""
        return {}

    def conform(self, layout: Mapping[str, Any]) -> Self:
        """This batch as a model trained on data with ``layout`` expects it."""
        return self


def _column(values: Any) -> np.ndarray:
    """A table of one column counts as that column, and numbers held as objects as numbers."""
    array = np.asarray(values)
    if array.shape[1:] == (1,):
        array = array[:, 0]
    if array.dtype == object and all(isinstance(item, Real) for item in array.flat):
        return np.array(array.tolist())
    return array


def take_rows(values: Any, rows: np.ndarray) -> Any:
    return values[rows] if type(values) is np.ndarray else rows_of(values, rows)


def concatenate(batches: Iterable[B]) -> B:
    """One batch with the samples of all, which have the same type and layout.

    Batches that nothing else holds are freed one by one, so their samples are in memory only once.
    """
    batches = [batch.take(np.arange(len(batch))) for batch in batches]
    first = batches[0]
    columns = {name: [getattr(batch, name) for batch in batches] for name in first.per_sample}
    joined: dict[str, Any] = {}
    if first.extras:
        common = [name for name in first.extras if all(name in batch.extras for batch in batches)]
        joined["extras"] = {
            name: _stack([each.extras[name] for each in batches]) for name in common
        }
    del batches
    joined |= {name: _stack(parts) for name, parts in columns.items()}
    return first.replace(**joined)


def _stack(parts: list[Any]) -> Any:
    """Arrays are taken out of ``parts`` as they are copied."""
    if any(part is None for part in parts):
        return None
    if hasattr(parts[0], "iloc"):
        import pandas as pd

        return pd.concat(parts)
    if hasattr(parts[0], "tocsr"):
        from scipy.sparse import vstack

        return vstack(parts, format="csr")
    parts[:] = map(np.asarray, parts)
    like, end = np.concatenate([part[:0] for part in parts]), sum(map(len, parts))
    stacked = np.empty((end, *like.shape[1:]), like.dtype)  # it takes memory only when written to
    while parts:
        start = end - len(parts[-1])
        stacked[start:end], end = parts.pop(), start
    return stacked


def positions_by_name(wanted: Sequence[str], present: Sequence[str], noun: str) -> list[int]:
    """Where each wanted column or channel is. Case and spacing count only to break a tie."""
    positions = {plain_name(name): index for index, name in enumerate(present)}
    positions |= {name: index for index, name in enumerate(present)}
    if missing := [n for n in wanted if n not in positions and plain_name(n) not in positions]:
        raise InputError(
            f"The data lacks the {noun} {listing(missing)}. It has: {listing(present)}."
        )
    if twice := [name for name, count in Counter(present).items() if count > 1 and name in wanted]:
        raise InputError(f"The data has more than one {noun} called {listing(twice)}.")
    return [positions[name if name in positions else plain_name(name)] for name in wanted]


def plain_name(name: str) -> str:
    """A name without what people vary: letter case, spacing and the width of characters."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())
