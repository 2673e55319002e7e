"""How large a signal is, so that a trained model can tell volts from microvolts."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError

#: A channel this much weaker than another, or than its own offset, holds only rounding errors.
FLAT = 1e-10
#: Amplifiers and people differ by far less than this factor, and units by at least 1,000.
_MOST_RATIO = 200
#: Fewer windows than this may all hold an artefact, and so are allowed to be much larger.
_FEW_WINDOWS, _MOST_RATIO_OF_FEW = 5, 20_000
#: So many windows, and samples of each, are measured. The cost does not grow with the data.
_WINDOWS, _SAMPLES = 15, 32


def amplitudes(X: np.ndarray) -> list[float]:
    """The typical step between samples of each channel of these windows; 0 for a flat channel.

    Steps ignore an offset and a slow drift, and their median ignores artefacts.
    """
    if X.dtype.kind not in "iuf" or X.shape[2] < 2 or not X.size:
        return [0.0] * X.shape[1]
    some = X[:: -(-len(X) // _WINDOWS), :, :: -(-X.shape[2] // _SAMPLES)].astype(np.float64)
    some[~np.isfinite(some)] = 0
    steps = np.abs(some[..., 1:] - some[..., :-1]).transpose(1, 0, 2).reshape(X.shape[1], -1)
    middle = steps.shape[1] // 2
    typical = np.partition(steps, middle)[:, middle]
    return np.where(typical > FLAT * np.abs(some[0, :, 0]), typical, 0).tolist()


def check_scale(X: np.ndarray, in_training: Sequence[float]) -> None:
    """Refuse windows in another unit, which unlike a bad electrode changes most channels."""
    now, then = np.array(amplitudes(X)), np.array(in_training)
    is_live = (now > FLAT * then) & (then > FLAT * now)
    ratios = now[is_live] / then[is_live]
    most = _MOST_RATIO if len(X) >= _FEW_WINDOWS else _MOST_RATIO_OF_FEW
    if np.count_nonzero(ratios < 1 / _MOST_RATIO) > 2 / 3 * len(ratios):
        side, units, verb = "smaller", "volts where that was in microvolts", "multiply"
    elif np.count_nonzero(ratios > most) > 2 / 3 * len(ratios):
        side, units, verb = "larger", "microvolts where that was in volts", "divide"
    else:
        return
    factor = 10 ** round(abs(np.median(np.log10(ratios))))
    raise InputError(
        f"The signal is about {factor:,} times {side} than in training. Give it in the same unit: "
        f"if it is in {units}, {verb} it by 1e6. MNE's objects and files are read in microvolts, "
        "but get_data() gives volts."
    )
