"""A repeating id in the metadata of Epochs gives the groups."""

import mne
import numpy as np
import pandas as pd
import pytest

from flowopt import InputError, NodeChain
from flowopt.data import as_batch
from flowopt.io import load_input

SUBJECTS = np.repeat(np.arange(30), 8)
CHAIN = NodeChain(
    [{"node": name} for name in ("CV_Splitter", "Time_Domain_Features", "KNeighborsClassifier")]
)


def make_epochs(onsets=None, **metadata):
    """Each subject has a pattern and a label of its own, so that only a leak beats chance."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 2, 8))[SUBJECTS] + 0.1 * rng.normal(size=(240, 2, 8))
    onsets = 100 * np.arange(240) if onsets is None else onsets
    events = np.column_stack([onsets, 0 * SUBJECTS, SUBJECTS % 2 + 1])
    info, frame = mne.create_info(2, 100, "eeg"), pd.DataFrame(metadata) if metadata else None
    return mne.EpochsArray(X * 1e-5, info, events, metadata=frame, verbose="error")


def test_subjects_are_held_out():
    assert CHAIN.evaluate(make_epochs(subj_idx=SUBJECTS))["Accuracy"].mean() < 0.8


def test_a_file_gives_them_too(tmp_path):
    make_epochs(mouse_id=SUBJECTS, rt=SUBJECTS / 7).save(tmp_path / "a-epo.fif", verbose="error")
    [dataset] = load_input(tmp_path / "a-epo.fif")
    assert dataset.data.groups.tolist() == SUBJECTS.tolist()


def test_the_sessions_of_a_subject_are_one_group_but_separate_recordings():
    sessions = [make_epochs(subject=[name] * 240)[:2] for name in ("ann", "ann", "bo")]
    windows = as_batch([*sessions, make_epochs()[:2]])
    assert windows.groups[::2].tolist() == ["ann", "ann", "bo", "recording 3"]
    assert len(set(windows.recordings)) == 4


def test_subjects_with_clocks_of_their_own_do_not_overlap():
    restarting = 100 * (np.arange(240) % 8) + 2 * SUBJECTS
    assert len(set(as_batch(make_epochs(restarting, subject=SUBJECTS)).recordings)) == 30
    assert len(set(as_batch(make_epochs(speaker=SUBJECTS)).recordings)) == 1


def test_a_category_gives_no_groups():
    windows = as_batch(make_epochs(stimulus_id=SUBJECTS, patient=SUBJECTS % 2))
    assert set(windows.groups) == {"recording 0"}


def test_an_id_in_doubt_stops_a_split_until_it_is_settled(tmp_path):
    epochs = make_epochs(block_id=SUBJECTS)
    epochs.save(tmp_path / "a-epo.fif", verbose="error")
    for attempt in (lambda: CHAIN.evaluate(epochs), lambda: load_input(tmp_path / "a-epo.fif")):
        with pytest.raises(InputError, match=r"groups=epochs\.metadata\['block_id'\]"):
            attempt()
    assert CHAIN.evaluate(epochs, groups=epochs.metadata["block_id"])["Accuracy"].mean() < 0.8
    assert len(NodeChain(CHAIN.nodes[1:]).fit(epochs).predict(epochs)) == 240
