"""Windows that are yet to be cut, so that recordings can be split by their markers."""

from collections.abc import Callable
from typing import Self

import numpy as np

from .recordings import Recordings
from .series import Signals, TimeSeries


class Trials(Recordings):
    """A sample for each window of some recordings, while the signal is still continuous.

    Splitters and sinks see labelled samples. Their ``start_ms`` and ``end_ms`` cover all that any
    candidate of a search may cut, so folds that keep these spans apart are safe for each of them.
    Filters see the recordings, and ``EEG_Source`` then cuts a window for each sample.

    ``X`` holds only the first few values of each span, by which the guards can tell copies.
    """

    continuous: Recordings
    #: Each sample's recording, as an index into ``continuous``.
    origins: np.ndarray
    #: Names each sample's marker and window definition within its recording, at any rate.
    keys: np.ndarray

    per_sample = (*Signals.per_sample, "origins", "keys")

    def map(self, process: Callable[[TimeSeries], TimeSeries]) -> Self:
        return self.processed(lambda recordings: recordings.map(process))

    def map_segments(self, process: Callable[[TimeSeries], TimeSeries]) -> Self:
        return self.processed(lambda recordings: recordings.map_segments(process))

    def processed(self, process: Callable[[Recordings], Recordings]) -> Self:
        """Only the recordings that have any of these samples are worked on."""
        used, origins = np.unique(self.origins, return_inverse=True)
        result = process(self.continuous.take(used).replace(sfreq=self.sfreq))
        return self.replace(
            continuous=result,
            origins=origins,
            sfreq=result.sfreq,
            channel_names=result.channel_names,
            spare_names=result.spare_names,
        )

    def require_labels(self, needed_by: str) -> np.ndarray:
        return self.y
