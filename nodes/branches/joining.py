"""One batch from the outputs of several branches."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from flowopt.data import Batch, PredictionVector, TimeSeries
from flowopt.data.votes import Votes
from flowopt.errors import InputError, SpecError
from flowopt.node.base import UNKNOWN_TYPE, type_name

from ..signals import channel_names


def common_type(types: Sequence[str]) -> str:
    """The type that all branches give, as far as it is known."""
    known = list(dict.fromkeys(name for name in types if name != UNKNOWN_TYPE))
    if len(known) > 1:
        advice = " An estimator that can predict or transform does the latter with role: transform."
        raise SpecError(
            f"all branches must give the same type, but one gives {known[0]} and another "
            f"{known[1]}.{advice if 'PredictionVector' in known else ''}",
            "nodes",
        )
    return known[0] if known else UNKNOWN_TYPE


def joined(outputs: Sequence[Any], prefixes: Sequence[str]) -> Batch:
    """Windows along their channels, features end to end, and predictions as votes.

    Each branch's prefix goes in front of the names of its channels or features.
    """
    common_type([type_name(output) for output in outputs])
    if isinstance(outputs[0], PredictionVector):
        return Votes.of(outputs)
    if isinstance(outputs[0], TimeSeries):
        return _joined_windows(outputs, prefixes)
    return _joined_features(outputs, prefixes)


def _joined_windows(outputs: Sequence[TimeSeries], prefixes: Sequence[str]) -> TimeSeries:
    first = outputs[0]
    for other in outputs[1:]:
        is_same_rate = math.isclose(other.sfreq or 0, first.sfreq or 0, rel_tol=1e-4)
        if other.shape[2] != first.shape[2] or (other.sfreq and first.sfreq and not is_same_rate):
            raise InputError(
                f"One branch gives windows of {_length(first)}, and another of {_length(other)}. "
                "Give them the same length and rate, or end each branch in features."
            )
    X = np.concatenate([output.X for output in outputs], axis=1)
    return first.replace(X=X, channel_names=_prefixed(prefixes, list(map(channel_names, outputs))))


def _length(windows: TimeSeries) -> str:
    return f"{windows.shape[2]} samples" + (f" at {windows.sfreq:g} Hz" if windows.sfreq else "")


def _joined_features(outputs: Sequence[Any], prefixes: Sequence[str]) -> Batch:
    if any(len(output.shape) != 2 for output in outputs):
        raise InputError("A branch gives no table of features. End it in a node that makes some.")
    is_named = [output.feature_names is not None for output in outputs]
    parts, names = [output.X for output in outputs], None
    if any(map(sparse.issparse, parts)):
        dense = (each.X if sparse.issparse(each.X) else each.numeric() for each in outputs)
        X = sparse.hstack(list(dense), format="csr")
        if all(is_named):  # numbering the columns of a large vocabulary would take long
            names = _prefixed(prefixes, [output.feature_names for output in outputs])
        return outputs[0].replace(X=X, feature_names=names)
    is_frame = any(hasattr(part, "iloc") for part in parts)
    if is_frame or any(is_named):
        names = _prefixed(prefixes, [o.feature_names or range(o.shape[1]) for o in outputs])
    X = _frame(parts, names) if is_frame else np.hstack(parts)
    return outputs[0].replace(X=X, feature_names=names)


def _frame(parts: Sequence[Any], names: Any) -> Any:
    """Columns of text and categories keep their types."""
    import pandas as pd

    frames = [pd.DataFrame(part).reset_index(drop=True) for part in parts]
    return pd.concat(frames, axis=1).set_axis(names, axis=1)


def _prefixed(prefixes: Sequence[str], names: Sequence[Sequence[Any]]) -> list[str]:
    return [f"{prefix}{name}" for prefix, own in zip(prefixes, names, strict=True) for name in own]
