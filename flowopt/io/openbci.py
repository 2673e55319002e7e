"""The text files that the OpenBCI GUI writes, from version 5 on."""

import io
import re
from pathlib import Path

import numpy as np

from .._utils.files import explaining
from .._utils.text import read_text
from ..data import Markers, Recordings
from ..data.triggers import changes
from ..errors import InputError
from .readers import reading
from .signal_table import MOST_UNIX_SECONDS

_SIGNATURE = b"%OpenBCI"
#: Samples arrive over the radio in bursts, so only a step of more seconds than this is a pause.
_PAUSE = 1.0


def is_openbci(path: Path) -> bool:
    with explaining("read", path), path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def read_openbci(path: Path) -> Recordings:
    """The ``EXG`` columns, at the rate that the header gives. The spare columns are no channels."""
    import pandas as pd

    text = read_text(path)
    rate = re.search(r"^%Sample Rate = ([\d.]+)", text, re.MULTILINE)
    with reading(path):
        cells = pd.read_csv(io.StringIO(text), comment="%", skipinitialspace=True, index_col=False)
        signal = cells.filter(regex="^EXG Channel").astype(float)
        times = np.asarray(cells.get("Timestamp", [0]), dtype=float)
        codes = np.nan_to_num(np.asarray(cells.get("Marker Channel", [0]), dtype=float))
    if rate is None or signal.empty:
        raise InputError(
            f"{path} lacks the sample rate, the EXG columns or the samples that the OpenBCI GUI "
            "writes from version 5 on."
        )
    seconds = times / 1000 if times[0] > MOST_UNIX_SECONDS else times
    onsets = changes(codes)
    onsets = onsets[codes[onsets] != 0]
    markers = Markers(
        [str(code).removesuffix(".0") for code in codes[onsets].tolist()],
        onsets,
        splices=np.flatnonzero(np.diff(seconds) > _PAUSE) + 1,
    )
    return Recordings(
        [signal.to_numpy().T], [markers], sfreq=float(rate[1]), channel_names=list(signal)
    )
