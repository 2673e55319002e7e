"""What MNE knows about its objects but offers under no public name."""

from pathlib import Path
from typing import Any


def event_rate(epochs: Any) -> float:
    """The rate at which ``epochs.events`` counts: that of the recording, also after resampling."""
    return getattr(epochs, "_raw_sfreq", epochs.info["sfreq"])


def unit_in_file(raw: Any, channel: str) -> str | None:
    """The unit that the file gave for a channel, if MNE has kept it."""
    return (getattr(raw, "_orig_units", None) or {}).get(channel)


def read_eeglab_fields(path: Path) -> dict[str, Any]:
    """The variables of an EEGLAB file. MNE reads them with SciPy, or with pymatreader if it can."""
    from mne.io.eeglab._eeglab import _readmat

    content = _readmat(str(path))
    return content.get("EEG", content)  # older files hold one structure, newer ones its fields
