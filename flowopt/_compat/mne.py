"""What MNE knows about its objects but offers under no public name."""

from typing import Any


def event_rate(epochs: Any) -> float:
    """The rate at which ``epochs.events`` counts: that of the recording, also after resampling."""
    return getattr(epochs, "_raw_sfreq", epochs.info["sfreq"])


def unit_in_file(raw: Any, channel: str) -> str | None:
    """The unit that the file gave for a channel, if MNE has kept it."""
    return (getattr(raw, "_orig_units", None) or {}).get(channel)
