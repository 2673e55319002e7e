"""Writing EDF+ and BDF+ files as their specification lays them out, in records of one second."""

import numpy as np

_NOTE_SAMPLES = 60


def write_edf(path, channels, seconds, *, annotations=(), starts=None, unit="uV", limit=None):
    """``channels`` maps names to values. With ``starts`` of the records it is discontinuous."""
    kind, width = ("BDF", 3) if path.suffix == ".bdf" else ("EDF", 2)
    top = 2 ** (8 * width - 1) - 1
    limit, count = limit or top, len(channels) + 1
    rows = [np.rint(np.reshape(each, (seconds, -1)) * top / limit) for each in channels.values()]
    fields = [
        (80, ["X X X X", "Startdate X X X X"]),
        (8, ["01.01.20", "10.00.00", 256 * (count + 1)]),
        (44, [f"{kind}+{'C' if starts is None else 'D'}"]),
        (8, [seconds, 1]),
        (4, [count]),
        (16, [*channels, f"{kind} Annotations"]),
        (80, [""] * count),
        *[(8, [value] * count) for value in (unit, -limit, limit, -top, top)],
        (80, [""] * count),
        (8, [*(row.shape[1] for row in rows), _NOTE_SAMPLES]),
        (32, [""] * count),
    ]
    content = b"\xffBIOSEMI" if kind == "BDF" else b"0".ljust(8)
    content += "".join(str(cell).ljust(size) for size, cells in fields for cell in cells).encode()
    for record, start in enumerate(range(seconds) if starts is None else starts):
        samples = np.concatenate([row[record] for row in rows]).astype("<i4")
        content += samples.view("u1").reshape(-1, 4)[:, :width].tobytes()
        notes = f"+{start}\x14\x14\0" + "".join(
            f"+{at}\x14{name}\x14\0" for at, name in annotations if start <= at < start + 1
        )
        content += notes.encode().ljust(_NOTE_SAMPLES * width, b"\0")
    path.write_bytes(content)
    return path
