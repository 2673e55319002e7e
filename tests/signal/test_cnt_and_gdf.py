"""Neuroscan's CNT and GDF, in files laid out as their specifications say."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose

from flowopt import InputError
from flowopt.io import load_input
from flowopt.io.recordings import read_recordings

SIGNAL = np.random.default_rng(0).integers(-500, 500, (2, 400))
NAMES = (b"C3", b"C4")


def write_cnt(path, width, count, events, signal=SIGNAL):
    header = bytearray(b"Version 3.0".ljust(900 + 75 * 2, b"\0"))
    data = signal.T.astype(f"<i{width}").tobytes()
    fields = [("H", 370, 2), ("H", 376, 100), ("i", 864, count), ("i", 886, len(header + data))]
    for index, name in enumerate(NAMES):
        at = 900 + 75 * index
        fields += [
            ("10s", at, name),
            ("f", at + 19, index + 1),
            ("f", at + 59, 204.8),
            ("f", at + 71, 1),
        ]
    for kind, offset, value in fields:
        struct.pack_into(f"<{kind}", header, offset, value)
    # An event is stored after its sample.
    table = b"".join(
        struct.pack("<H2xi11x", 7, len(header) + (at + 1) * 2 * width) for at in events
    )
    path.write_bytes(header + data + struct.pack("<Bii", 2, len(table), 0) + table)
    return path


@pytest.mark.parametrize("width", [2, 4])
@pytest.mark.parametrize("count", [400, 0, 50], ids=["counted", "not counted", "miscounted"])
@pytest.mark.parametrize("events", [[100, 301], [99, 299]], ids=["uneven", "even"])
def test_neuroscan_gives_its_values_and_events_at_either_width(tmp_path, width, count, events):
    [dataset] = load_input(write_cnt(tmp_path / "a.cnt", width, count, events))
    assert_allclose(dataset.data.X[0], SIGNAL, atol=1e-3)
    assert dataset.data.markers[0].names == ["7", "7"]
    assert_allclose(dataset.data.markers[0].positions, events)


def test_a_cnt_file_that_cannot_be_read_with_certainty_says_why(tmp_path, monkeypatch):
    path = write_cnt(tmp_path / "a.cnt", 2, 0, [99], 0 * SIGNAL)
    monkeypatch.setattr("flowopt.io.cnt.find_spec", lambda name: None)
    for content, message in [
        (path.read_bytes(), "whether its values have 16 or 32 bits"),
        (path.read_bytes()[:2000], "is incomplete"),
        (b"RF64" + bytes(8) + b"CNT ", "ANT Neuro. To read it, run: pip install antio"),
        (b"12,3\n", "neither Neuroscan nor ANT"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_recordings(path)


def test_gdf_gives_its_events_and_splices(tmp_path):
    def each(kind, value):
        return struct.pack(f"<2{kind}", value, value)

    header = b"GDF 1.25" + b"X X".ljust(80) + b" " * 80 + b"2020010110000000"
    header += struct.pack("<q44xqIII", 256 * 3, 4, 1, 1, 2)
    header += b"".join(name.ljust(16) for name in NAMES) + b" " * 160 + b"uV".ljust(8) * 2
    header += each("d", -1000) + each("d", 1000) + each("q", -1000) + each("q", 1000)
    header += b" " * 160 + each("I", 100) + each("I", 3) + bytes(64)
    records = SIGNAL.reshape(2, 4, 100).transpose(1, 0, 2).astype("<i2").tobytes()
    # Positions count from 1. OpenViBE marks the end of an experiment after the last sample.
    events = struct.pack("<BHxI4I4H", 1, 100, 4, 51, 201, 251, 450, 769, 32766, 770, 32770)
    (tmp_path / "a.gdf").write_bytes(header + records + events)
    recording = read_recordings(tmp_path / "a.gdf")
    assert_allclose(recording.X[0], SIGNAL, atol=1e-6)
    assert recording.markers[0].names == ["769", "32766", "770"]
    assert_allclose(recording.markers[0].positions, [50, 200, 250])
    assert_allclose(recording.markers[0].splices, [200])
