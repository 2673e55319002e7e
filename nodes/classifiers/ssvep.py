"""Canonical correlation with sine waves, for steady-state visually evoked potentials (SSVEP).

After Lin and others, Frequency recognition based on canonical correlation analysis for SSVEP-based
BCIs, IEEE Transactions on Biomedical Engineering 53, 2006.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from flowopt._utils.parameters import matches_type, require
from flowopt.data import FeatureVector, PredictionVector, TimeSeries
from flowopt.data.labels import encode, find_label
from flowopt.errors import InputError, listing

from ..signals import RateNodeBase
from ..spatial.filters import RANK_TOLERANCE


class CCAFeaturesNode(RateNodeBase):
    """Take, for each stimulus frequency, how well a mixture of the channels can follow it.

    A feature is the first canonical correlation between a window and sines and cosines at the
    frequency and its multiples. Filter the signal first: a multiple at the frequency of the mains
    is found in every window.

    Parameters
    ----------
    frequencies : list of float
        The rates in Hz at which the stimuli flicker.
    harmonics : int, default=2
        How many multiples of each frequency are used, itself included. Those from half the sampling
        rate on are left out.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: CCA_Features
          parameters: {frequencies: [8, 10, 12]}
    """

    frequencies: Sequence[float]
    harmonics: int = 2

    aliases = ("CCA_Features",)
    output_type = "FeatureVector"

    def validate(self) -> None:
        super().validate()
        _check(list(self.frequencies), self.harmonics)

    def _process(self, data: TimeSeries) -> FeatureVector:
        X = _correlations(data.numeric(), self._rate(data), self.frequencies, self.harmonics)
        names = [f"CCA_{hertz:g}Hz" for hertz in self.frequencies]
        return data.derive(FeatureVector, X=X, feature_names=names)


class CCAClassifierNode(RateNodeBase):
    """Predict the stimulus whose frequency a window follows best, by canonical correlation.

    It learns nothing from the training data but how the labels are spelt. Its scores are the
    features of ``CCA_Features``; with two classes, their difference. Filter the signal first.

    Parameters
    ----------
    frequencies : mapping
        For each label, the rate in Hz at which its stimulus flickers.
    harmonics : int, default=2
        How many multiples of each frequency are used, itself included.
    sfreq : float, optional
        The sampling rate, for data that does not give it.

    Examples
    --------
    .. code-block:: yaml

        - node: CCA_Classifier
          parameters:
            frequencies: {Standard: 12, Target: 15}
    """

    frequencies: Mapping[Any, float]
    harmonics: int = 2

    aliases = ("CCA_Classifier",)
    output_type = "PredictionVector"

    def validate(self) -> None:
        super().validate()
        _check(list(self.frequencies.values()), self.harmonics)

    def is_supervised(self) -> bool:
        return True

    def _train(self, data: Any) -> None:
        labels, hertz = list(self.frequencies), list(self.frequencies.values())
        self.classes_ = encode(data.y)[0]
        entries = [find_label(label, labels) for label in self.classes_.tolist()]
        if None in entries:
            raise InputError(
                f"{self.name} has frequencies for {listing(labels)}, but the labels are "
                f"{listing(self.classes_)}. For a class without a stimulus, such as rest, put a "
                "classifier after CCA_Features instead."
            )
        self.frequencies_ = [hertz[entry] for entry in entries if entry is not None]

    def _process(self, data: TimeSeries) -> PredictionVector:
        scores = _correlations(data.numeric(), self._rate(data), self.frequencies_, self.harmonics)
        return data.derive(
            PredictionVector,
            X=scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores,
            predicted=self.classes_[scores.argmax(axis=1)],
            classes=self.classes_,
        )


def _check(frequencies: list[Any], harmonics: int) -> None:
    are_valid = matches_type(frequencies, Sequence[float]) and min(frequencies, default=0) > 0
    are_distinct = are_valid and len(set(frequencies)) == len(frequencies)
    require(are_distinct, "frequencies", frequencies, "different positive numbers of Hz")
    require(1 <= harmonics <= 100, "harmonics", harmonics, "from 1 to 100")


def _correlations(
    X: np.ndarray, sfreq: float, frequencies: Sequence[float], harmonics: int
) -> np.ndarray:
    """A row for each window, with a column for each frequency."""
    if max(frequencies) >= sfreq / 2:
        raise InputError(f"A signal sampled at {sfreq:g} Hz cannot hold {max(frequencies):g} Hz.")
    signals, times, columns = _orthonormal(X), np.arange(X.shape[2]) / sfreq, []
    rank = signals.any(axis=2).sum(axis=1).max(initial=0)
    for hertz in frequencies:
        multiples = hertz * np.arange(1, harmonics + 1)
        phases = 2 * np.pi * np.outer(multiples[multiples < sfreq / 2], times)
        waves = _orthonormal(np.vstack([np.sin(phases), np.cos(phases)]))
        if rank + len(waves) >= len(times):
            raise InputError(
                f"Windows of {len(times)} samples are too short for CCA: a mixture of {rank} "
                "channels follows any frequency perfectly. Use longer windows, or fewer channels."
            )
        # Between orthonormal bases, the canonical correlations are the singular values.
        columns.append(np.linalg.svd(signals @ waves.T, compute_uv=False)[:, 0])
    return np.column_stack(columns)


def _orthonormal(X: np.ndarray) -> np.ndarray:
    """Centred rows that span the same signals and are orthonormal; zeros beyond the rank."""
    centred = X - X.mean(axis=-1, keepdims=True)
    variances, directions = np.linalg.eigh(centred @ centred.swapaxes(-1, -2))
    is_present = variances > RANK_TOLERANCE * variances[..., -1:]
    scales = is_present / np.sqrt(np.where(is_present, variances, 1))
    return (directions * scales[..., None, :]).swapaxes(-1, -2) @ centred
