"""Made-up EEG, so that examples and tests run anywhere."""

from typing import Literal

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import TimeSeries
from flowopt.node.roles import SourceNode

_CHANNELS = ("Fz", "FC3", "FC4", "C3", "Cz", "C4", "Pz", "Oz")
#: Seen from above, with the nose up.
_POSITIONS = np.array([[0, 2], [-2, 1], [2, 1], [-2, 0], [0, 0], [2, 0], [0, -2], [0, -4]])
_SFREQ = 128
_NOISE_MICROVOLTS = 10


class SyntheticEEGSourceNode(SourceNode):
    """Make up windows of EEG for a run that has no input. Windows that it is given pass through.

    The windows have 8 channels and last 1 s at 128 Hz. Each recording is a group. Subjects differ
    in how strongly each channel picks up the signal.

    Parameters
    ----------
    paradigm : {"p300", "motor_imagery"}, default="p300"
        ``p300``: one window in five is a Target, with a wave at 350 ms over Pz, and the others
        Standard. ``motor_imagery``: Left and Right weaken a 10 Hz rhythm over C4 and C3.
    recordings : int, default=4
        In each session.
    windows : int, default=100
        In each recording.
    effect : float, default=1
        How strongly the classes differ. With 0 no chain can beat chance.
    random_state : int, default=0
    subjects : int, default=1
    sessions : int, default=1
        Of each subject.

    Examples
    --------
    .. code-block:: yaml

        - node: Synthetic_EEG_Source
          parameters: {paradigm: p300, recordings: 3, windows: 50}
    """

    paradigm: Literal["p300", "motor_imagery"] = "p300"
    recordings: int = 4
    windows: int = 100
    effect: float = 1.0
    random_state: int = 0
    subjects: int = 1
    sessions: int = 1

    aliases = ("Synthetic_EEG_Source",)
    input_types = ("TimeSeries",)
    output_type = "TimeSeries"
    row_wise = True

    def validate(self) -> None:
        super().validate()
        for name in ("subjects", "sessions", "recordings"):
            require(getattr(self, name) >= 1, name, getattr(self, name), "at least 1")
        most = 100_000 // (self.subjects * self.sessions * self.recordings)
        require(2 <= self.windows <= most, "windows", self.windows, f"from 2 to {most:,}")
        require(self.effect >= 0, "effect", self.effect, "at least 0")

    def generate(self) -> TimeSeries:
        self.validate()
        rng = np.random.default_rng(self.random_state)
        sizes = (self.subjects, self.sessions, self.recordings, self.windows)
        subjects, sessions, runs, places = np.indices(sizes).reshape(4, -1)
        is_p300 = self.paradigm == "p300"
        pattern = places.reshape(-1, self.windows) % (5 if is_p300 else 2) == 0
        is_second = rng.permuted(pattern, axis=1).ravel()
        X = self._background(rng, len(places))
        X += self._waves(is_second) if is_p300 else self._rhythms(rng, is_second)
        if self.subjects > 1:
            X *= rng.lognormal(0, 0.15, (self.subjects, len(_CHANNELS), 1))[subjects]
        windows = TimeSeries(
            _NOISE_MICROVOLTS * X,
            np.array(["Standard", "Target"] if is_p300 else ["Left", "Right"])[1 * is_second],
            sfreq=_SFREQ,
            channel_names=_CHANNELS,
            groups=_numbered("run", np.arange(len(X)) // self.windows),
        )
        if self.subjects == self.sessions == 1:
            return windows
        return windows.replace(has_chosen_groups=False).annotate(
            subjects=_numbered("sub-", subjects),
            sessions=_numbered("ses-", sessions),
            recordings=_numbered("run", runs),
        )

    def _background(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Noise whose power falls with frequency, and which neighbouring channels share."""
        white = rng.standard_normal((count, len(_CHANNELS), _SFREQ))
        pink = np.fft.irfft(np.fft.rfft(white) / np.sqrt(1 + np.arange(_SFREQ // 2 + 1)))
        noise = np.array([_spread(channel) for channel in _CHANNELS]) @ pink
        return noise / noise.std()

    def _waves(self, is_target: np.ndarray) -> np.ndarray:
        wave = np.exp(-(((np.arange(_SFREQ) / _SFREQ - 0.35) / 0.08) ** 2))
        return self.effect * is_target[:, None, None] * np.outer(_spread("Pz"), wave)

    def _rhythms(self, rng: np.random.Generator, is_right: np.ndarray) -> np.ndarray:
        weakened = np.column_stack([is_right, ~is_right])
        amplitudes = rng.lognormal(-0.5 * self.effect * weakened, 0.25)[..., None]
        phases = 10 * np.arange(_SFREQ) / _SFREQ + rng.random(amplitudes.shape)
        mixing = np.column_stack([_spread("C3"), _spread("C4")])
        return mixing @ (amplitudes * np.sin(2 * np.pi * phases))


def _numbered(prefix: str, indices: np.ndarray) -> np.ndarray:
    return np.array([f"{prefix}{index + 1}" for index in indices])


def _spread(channel: str) -> np.ndarray:
    """How strongly each channel picks up a source beneath this one."""
    return np.exp(-np.linalg.norm(_POSITIONS - _POSITIONS[_CHANNELS.index(channel)], axis=1) / 2)
