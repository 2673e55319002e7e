"""Subjects and sessions: where they come from, and how splitters hold them out."""

from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from commandline import flowopt
from edf_files import write_edf
from numpy.testing import assert_allclose
from shared_files import SHARED, needs_shared
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

from flowopt import FeatureVector, InputError, NodeChain, SpecError
from flowopt.data import as_batch
from flowopt.io import load_input
from flowopt.io.epochs import read_epochs
from flowopt.io.recordings import read_recordings
from flowopt_nodes import CrossValidationSplitterNode as CV

#: Subjects 1, 2 and 10, each with two sessions of two runs of six samples.
SUBJECT, SESSION, RUN, PLACE = np.indices((3, 2, 2, 6)).reshape(4, -1) + 1
SUBJECT[SUBJECT == 3] = 10
X, Y = np.random.default_rng(0).normal(size=(72, 2)), np.where(PLACE % 2, "a", "b")
STUDY = FeatureVector(X, Y, subjects=SUBJECT, sessions=SESSION, recordings=RUN)
SESSIONS = ["1/1", "1/2", "2/1", "2/2", "10/1", "10/2"]
TABLE = pd.DataFrame({"x": X[:, 0], "Subject": SUBJECT, "session_id": SESSION, "label": Y})
SPEC = "- node: CV_Splitter\n  parameters: {%s}\n- node: GaussianNB\n"
CUTTING = """
- node: EEG_Source
  parameters:
    window_defs:
      left: {classname: Left, markername: left, startoffsetms: 0, endoffsetms: 500}
      right: {classname: Right, markername: 2, startoffsetms: 0, endoffsetms: 500}
- node: CV_Splitter
  parameters: {within: subject}
- node: Log_Variance_Features
- node: GaussianNB
"""


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def evaluated(data, y=None, groups=None, **splitter):
    return NodeChain([CV(**splitter), {"node": "GaussianNB"}]).evaluate(data, y, groups=groups)


def held_out(data, y=None, **options):
    return evaluated(data, y, **options)["__Held_Out__"].tolist()


def run(spec, *inputs):
    Path("spec.yaml").write_text(spec)
    done = flowopt("run spec.yaml --output out --input", *inputs)
    assert done.status == 0, done.err
    return pd.read_csv("out/results.csv", dtype=str), done.out


def test_the_coarsest_level_with_several_values_is_held_out():
    assert held_out(STUDY) == ["1", "2", "10"]
    assert held_out(STUDY[SUBJECT == 2]) == ["1", "2"]
    assert held_out(STUDY[:12]) == ["1", "2"]
    assert "__Held_Out__" not in evaluated(STUDY[:6], splits=2)


def test_sessions_and_runs_of_one_name_in_different_subjects_are_different_ones():
    assert held_out(STUDY, by="session") == SESSIONS
    assert held_out(STUDY, by="recording", splits=12)[:3] == ["1/1/1", "1/1/2", "1/2/1"]


@pytest.mark.parametrize(
    ("within", "names"), [("subject", [1, 2, 10]), ("session", SESSIONS)], ids=str
)
def test_within_trains_and_tests_each_value_by_itself(within, names):
    table = evaluated(STUDY, within=within)
    assert table["__Within__"].tolist() == [name for name in names for _ in range(2)]
    alone = [evaluated(STUDY[rows]) for rows in np.arange(72).reshape(len(names), -1)]
    columns = ["__Held_Out__", "AUC"]
    assert table[columns].equals(pd.concat(alone, ignore_index=True)[columns])
    for fold in CV(within=within).split(STUDY):
        assert len(fold.train) + len(fold.test) == 72 / len(names)
        assert len(set(SUBJECT[fold.train]) | set(SUBJECT[fold.test])) == 1


def test_a_search_holds_out_the_coarsest_level_of_its_own_training_data():
    search = {
        "node": "Grid_Search",
        "parameters": {
            "optimization": {"ranges": {"~~C~~": [1]}},
            "validation_set": {"splits": 20},
            "nodes": [{"node": "SVC", "parameters": {"C": "~~C~~"}}],
        },
    }
    sites = STUDY.replace(
        subjects=None, sessions=None, recordings=None, extras={"site": PLACE // 2}
    )
    sites = sites.annotate(y=np.where(RUN == 1, "a", "b"))
    for data, splitter, folds in [
        (STUDY, CV(), 3),
        (STUDY[:24], CV(), 2),
        (sites, CV(by="site"), 4),
    ]:
        assert NodeChain([splitter, search]).fit(data).nodes_[1].record_.n_folds == folds


def test_groups_go_first_if_they_are_chosen_or_hold_several_subjects():
    runs = np.arange(72) // 12
    assert len(held_out(STUDY.replace(groups=runs))) == 3  # as a reader finds them
    assert len(held_out(STUDY.replace(groups=runs), by="group")) == 6
    assert len(held_out(STUDY.annotate(groups=runs))) == 6
    assert len(held_out(STUDY, groups=runs)) == 6
    assert held_out(STUDY.replace(groups=RUN)) == ["1", "2", "10"]
    assert held_out(STUDY.replace(groups=np.where(SUBJECT < 3, "twins", "other"))) == [
        "other",
        "twins",
    ]


def test_a_subject_with_one_session_is_left_out_of_a_cross_session_evaluation():
    with pytest.warns(UserWarning, match="for want of a second session: 10"):
        table = evaluated(STUDY[:60], within="subject", by="session")
    assert table["__Within__"].tolist() == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("data", "splitter", "message"),
    [
        (FeatureVector(X, Y), {"by": "subject"}, "no subject to split by"),
        (STUDY, {"by": "sesion"}, "Did you mean 'session'"),
        (STUDY[:24], {"by": "subject"}, "there is only 1. Set by: None"),
        (STUDY[SESSION == 1], {"by": "session", "within": "subject"}, "No subject has more"),
        (STUDY[:69], {"within": "recording"}, "Within recording 10/2/2: The class 'b' has one"),
        (STUDY, {"by": "subject", "within": "session"}, "no other subject to hold out"),
        (STUDY, {"by": "subject", "by_group": False}, "by_group: False forbids"),
    ],
    ids=range(7),
)
def test_refusals(data, splitter, message):
    with pytest.raises((InputError, SpecError), match=message):
        evaluated(data, **splitter)


def test_columns_of_a_table_or_a_frame_give_the_levels_and_are_no_features():
    table = TABLE.assign(site=np.where(RUN == 1, "Bonn", "Oslo"))
    table.to_csv("study.csv", index=False)
    expected = evaluated(
        STUDY.replace(X=X[:, :1], extras={"site": RUN}), within="session", by="site"
    )
    from_file, _ = run(SPEC % "within: session, by: site", "study.csv")
    from_frame = evaluated(table.drop(columns="label"), Y, within="session", by="site")
    for results in (from_file, from_frame):
        assert results["__Held_Out__"].tolist() == ["Bonn", "Oslo"] * 6
        assert_allclose(results["AUC"].astype(float), expected["AUC"])


def test_words_under_session_stay_a_feature_without_subjects():
    pd.DataFrame({"session": np.where(RUN == 1, "am", "pm"), "run": PLACE, "label": Y}).to_csv(
        "t.csv", index=False
    )
    assert load_input("t.csv")[0].data.feature_names == ["session", "run"]


def test_several_tables_are_joined_and_named_by_their_files():
    for subject, rows in TABLE.groupby("Subject"):
        rows.drop(columns="Subject").to_csv(f"sub-{subject}.csv", index=False)
    for inputs in (["sub-*.csv"], ["sub-10.csv", "sub-1.csv", "--input", "sub-2.csv"]):
        results, out = run(SPEC % "", *inputs)
        assert results["__Held_Out__"].tolist() == ["sub-1", "sub-2", "sub-10"]
        assert "Split 3 (sub-10)" in out
    assert "<td>sub-10</td>" in Path("out/report.html").read_text()
    assert flowopt("check --input sub-1.csv sub-2.csv spec.yaml").status == 0
    assert (
        len(run(f"input_path: [sub-1.csv, 'sub-2*']\nnode_chain:\n{SPEC % ''}", "sub-?.csv")[0])
        == 2
    )
    Path("sub-3.csv").write_text("x,session_id,label\n0.5,1,\n")
    with pytest.raises(InputError, match=r"no value in row 2 of sub-3\.csv"):
        load_input("sub-*.csv")


def test_archives_give_levels_by_arrays_by_groups_and_by_their_names():
    names = [f"sub{s}_ses{t}_run{r}" for s, t, r in zip(SUBJECT, SESSION, RUN, strict=True)]
    np.savez("arrays.npz", X=X, y=Y, subjects=SUBJECT, session=SESSION, groups=names, hand=RUN)
    np.savez("groups.npz", X=X, y=Y, groups=names)
    assert held_out(read_epochs("arrays.npz"), by="session") == SESSIONS
    assert held_out(read_epochs("arrays.npz"), by="hand") == ["1", "2"]
    assert held_out(read_epochs("groups.npz")) == ["sub1", "sub2", "sub10"]
    Path("study").mkdir()
    for subject in (1, 2, 10):
        rows = subject == SUBJECT
        np.savez(f"study/Subject_{subject}.npz", X=X[rows], y=Y[rows], session=SESSION[rows])
    assert held_out(load_input("study")[0].data, by="session")[-1] == "subject_10/2"


def test_windows_of_different_subjects_never_overlap():
    times = {"window_start_ms": 100.0 * PLACE, "window_end_ms": 100.0 * PLACE + 50}
    np.savez("a.npz", X=X[:, None], y=Y, subject=SUBJECT, recordings=RUN, **times)
    windows = read_epochs("a.npz")
    for data in (windows, windows.replace(recordings=None)):
        assert [len(fold.train) for fold in CV().split(data)] == [48] * 3


def test_metadata_gives_levels_and_columns():
    metadata = pd.DataFrame({"subject": SUBJECT, "session": SESSION, "run": RUN, "block": PLACE})
    events = np.column_stack([10 * PLACE, 0 * PLACE, PLACE % 2 + 1])
    events[:, 0] += np.arange(72) // 6 * 1000
    info = mne.create_info(1, 100, "eeg")
    epochs = mne.EpochsArray(X[:, None], info, events, metadata=metadata, verbose="error")
    windows = as_batch(epochs)
    counts = {
        by: len(CV(99, by=by).split(windows)) for by in (None, "session", "recording", "block")
    }
    assert counts == {None: 3, "session": 6, "recording": 12, "block": 6}


@pytest.mark.parametrize("folder", ["{subject}/{session}/eeg", "."], ids=["tree", "flat"])
def test_a_bids_study(folder):
    rng = np.random.default_rng(0)
    events = "onset\tduration\ttrial_type\tvalue\n" + "".join(
        f"{onset}.5\tn/a\t{('left', 'right')[onset % 2]}\t{onset % 2 + 1}\n" for onset in range(8)
    )
    for subject, session in [(s, t) for s in ("sub-2", "sub-10") for t in ("ses-a", "ses-b")]:
        place = Path("study", folder.format(subject=subject, session=session))
        place.mkdir(parents=True, exist_ok=True)
        stem = place / f"{subject}_{session}_task-hands"
        # The file's own marker lies a little beside the table's, and must not add a window.
        signal = {"C3": rng.normal(0, 50, 1000)}
        write_edf(Path(f"{stem}_eeg.edf"), signal, 10, annotations=[(0.52, "left")])
        Path(f"{stem}_events.tsv").write_text(events + "2.6\t0.2\tBAD_blink\tn/a\n")
    Path("study/derivatives").mkdir()
    Path("study/derivatives/sub-2_eeg.edf").touch()
    Path("study/participants.tsv").write_text("participant_id\nsub-2\nsub-10\n")
    for inputs in (["study"], ["study/**/sub-*_task-*"]):
        results, out = run(CUTTING, *inputs)
        assert results["__Within__"].tolist() == ["sub-2", "sub-2", "sub-10", "sub-10"]
        assert results["__Held_Out__"].tolist() == ["ses-a", "ses-b"] * 2
        assert set(results["Positives"].astype(float) + results["Negatives"].astype(float)) == {7}
        assert "Split 4 (sub-10: ses-b)" in out
    assert read_recordings("study").extras["task"].tolist() == ["task-hands"] * 4


@needs_shared
@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize(
    ("splitter", "parts", "held"),
    [("", 0, 1), ("within: subject, by: session", 1, 2), ("within: session", 2, 3)],
    ids=["cross-subject", "cross-session", "within-session"],
)
def test_scores_equal_those_of_mne_and_scikit_learn(splitter, parts, held):
    """``parts`` and ``held`` count the leading words of a name such as ``sub1_ses2_run3``."""
    with np.load(SHARED / "eeg/muse_p300.npz") as archive:
        info = mne.create_info(4, 256, "eeg")
        epochs = mne.EpochsArray(archive["X"], info, tmin=-0.125, verbose="error")
        y, words = archive["y"], np.array([name.split("_") for name in archive["groups"]])
    features = epochs.crop(0.25, 0.3125, include_tmax=False).get_data().reshape(len(y), -1)
    strata, groups = (np.array(["_".join(w[:n]) for w in words]) for n in (parts, held))
    expected = [
        cross_val_score(
            LinearDiscriminantAnalysis(),
            features[rows],
            y[rows],
            groups=groups[rows],
            cv=LeaveOneGroupOut(),
            scoring="roc_auc",
        )
        for rows in (strata == name for name in np.unique(strata))
        if len(set(groups[rows])) > 1
    ]
    chain = NodeChain.from_yaml(f"""
    - node: Crop
      parameters: {{start_ms: 250, end_ms: 312.5}}
    - node: Time_Domain_Features
    - node: CV_Splitter
      parameters: {{{splitter}}}
    - node: LinearDiscriminantAnalysis
    """)
    table = chain.evaluate(read_epochs(SHARED / "eeg/muse_p300.npz"))
    assert_allclose(table["AUC"], np.concatenate(expected), atol=1e-9)


def test_bids_gives_bad_channels_and_types(tmp_path):
    rng, names = np.random.default_rng(0), ["C3", "C4", "Cz..", "X1", "ACC1", "EOG"]
    for subject in (1, 2):
        (folder := tmp_path / f"sub-{subject}" / "eeg").mkdir(parents=True)
        signal = {name: rng.normal(0, 50, 200) for name in names}
        write_edf(folder / f"sub-{subject}_task-a_eeg.edf", signal, 2, annotations=[(0.5, "go")])
    types = "name\ttype\nC3\tEEG\nX1\tECG\nACC1\tSEEG\nEOG\tEEG\n"
    (tmp_path / "task-a_channels.tsv").write_text(types)
    own = folder / "sub-2_task-a_channels.tsv"
    own.write_text("name\ttype\tstatus\nCz\tEEG\tbad\nX1\tECG\tn/a\nACC1\tSEEG\tgood\n")
    (folder / "sub-2_task-a_events.tsv").write_text("onset\tduration\n")
    (tmp_path / "task-a_events.tsv").write_text("Onset\tduration\n0.1\t0\n")
    with pytest.warns(UserWarning, match="Kept|Left out|gives no markers") as caught:
        data = read_recordings(tmp_path)
    assert "any input marks as bad: Cz" in str(caught[1].message)
    assert (list(data.channel_names), list(data.spare_names)) == (
        ["C3", "C4", "ACC1"],
        ["X1", "EOG"],
    )
    assert [each.names for each in data.markers] == [["go"], ["go"]]
    own.write_text("name\tstatus\nFz\tbad\n")
    with pytest.raises(InputError, match=r"channels\.tsv.*lists none of the channels"):
        read_recordings(tmp_path)
