"""Which channels count as brain channels, and how to ask for the others."""

import mne
import numpy as np
import pytest
from edf_files import write_edf
from numpy.testing import assert_allclose

from flowopt import InputError, NodeChain
from flowopt.data import Markers, Recordings, as_batch
from flowopt.data.channels import Kind, kinds_by_name
from flowopt.io.recordings import read_recordings
from flowopt_nodes import ButterworthFilterNode, ChannelNameSelectorNode

pytestmark = pytest.mark.filterwarnings("ignore:Kept the channels")

#: For each device or data set, its brain channels and its others.
NAMES = {
    "Sleep-EDF": (
        "EEG Fpz-Cz,EEG Pz-Oz",
        "EOG horizontal,Resp oro-nasal,EMG submental,Temp rectal,Event marker,Marker",
    ),
    "Emotiv": (
        "AF3,O2,EEG.T7",
        "COUNTER,INTERPOLATED,RAW_CQ,CQ_AF3,GYROX,MARKER,SYNC,BATTERY,TIME_STAMP_s,MOT.AccX,"
        "MOT.Q0,EQ.O1,MarkerValueInt,MARKER_HARDWARE",
    ),
    "BioSemi": ("A1,B32,E1,H8,Iz", "EXG1,EXG8,GSR1,Erg1,Resp,Plet,Temp,Status"),
    "TUH": (
        "EEG FP1-REF,EEG T1-REF,EEG SP1-REF,EEG C3P-REF,EEG 31-REF,EEG A1-LE",
        "EEG EKG1-REF,EEG LOC-REF,EEG ROC-REF,EMG-REF,PHOTIC-REF,IBI,BURSTS,SUPPR,DC1-DC",
    ),
    "CHB-MIT": ("FP1-F7,T8-P8-0,FT9-FT10,C2-CS2,01", "ECG,VNS,-,--0,.,LOC-ROC,EKG1-CHIN"),
    "BCI competitions": ("EEG-Fz,EEG-0,EEG:C3,Fc5.,Cz..", "EOG-left,EOG:ch01,hEOG,VEOU,EOGl"),
    "OpenBCI": ("EEG 1,Channel 2,ch3", "Accel X,Acc1,Acc2,Acc3,x_dir,Z,AUX1"),
    "a sleep lab": ("C4-M1,O2-M1,EEG(sec),EEG Temp L", "E1-M2,Chin1-Chin2,SaO2,SpO2,THOR RES,LAT"),
    "a psychology lab": ("Fz,AFz", "Stimulation,Cue,Button,Masseter,Lead II,AX,Gz,Augen"),
    "depth electrodes": ("ACC1,ACC2,ACC3,ACC4,LOC1,LOC2,LOC3,LOC4,ECoG 1,Gyrus 1,G12", "ECG1"),
}


@pytest.mark.parametrize("device", NAMES)
def test_the_names_of_real_devices(device):
    brain, others = (names.split(",") for names in NAMES[device])
    kinds = zip(brain + others, kinds_by_name(brain + others), strict=True)
    assert [name for name, kind in kinds if kind is Kind.BRAIN] == brain


def test_no_electrode_of_a_standard_cap_is_set_aside():
    for cap in (
        "easycap-M1",
        "brainproducts-RNP-BA-128",
        "biosemi256",
        "GSN-HydroCel-257",
        "easycap-M10",
        "mgh70",
    ):
        names = mne.channels.make_standard_montage(cap).ch_names
        for form in ("{}", "EEG {}-REF", "{}-M1"):
            labels = [form.format(name) for name in names]
            assert set(kinds_by_name(labels)) == {Kind.BRAIN}


SIGNAL = np.random.default_rng(0).integers(-99, 99, (4, 300))


@pytest.fixture
def night(tmp_path):
    channels = dict(zip(["C3", "EOG left", "C4", "ECG"], SIGNAL, strict=True))
    return write_edf(tmp_path / "night.edf", channels, 3)


def test_the_channels_that_were_kept_are_named(night):
    with pytest.warns(UserWarning, match=r"Kept the channels C3, C4\. .*: EOG left, ECG\."):
        assert_allclose(read_recordings(night).X[0], SIGNAL[[0, 2]])


def test_the_first_node_can_ask_for_other_channels(night):
    raw = mne.io.read_raw(night, verbose="error")
    epochs = mne.make_fixed_length_epochs(raw, 3, verbose="error")
    for data in (read_recordings(night), as_batch(raw), as_batch([epochs, epochs])):
        chain = NodeChain([ChannelNameSelectorNode(["brain", "eog left"])]).fit(data)
        assert_allclose(chain.transform(data).X[0], SIGNAL[[0, 2, 1]])


def test_a_later_node_can_drop_them_but_not_ask_for_them(night):
    filtered = ButterworthFilterNode([1, 20]).transform(read_recordings(night))
    assert ChannelNameSelectorNode(["ECG", "C3"], True).transform(filtered).channel_names == ["C4"]
    with pytest.raises(InputError, match=r"ECG was set aside.*first node"):
        ChannelNameSelectorNode(["ECG"]).transform(filtered)


def test_a_model_gets_the_channels_that_it_was_trained_on(night):
    names = ["C3", "EOG left", "C4", "ECG"]
    chain = NodeChain([ButterworthFilterNode([1, 20])])
    chain.fit(everything := Recordings([SIGNAL], [Markers()], sfreq=100, channel_names=names))
    assert_allclose(chain.transform(read_recordings(night)).X[0], chain.transform(everything).X[0])


def test_files_may_differ_in_their_other_channels(night, tmp_path):
    day = write_edf(tmp_path / "day.edf", dict(zip(["ECG", "C4", "C3"], SIGNAL, strict=False)), 3)
    chosen = ChannelNameSelectorNode(["C3", "ECG"]).transform(read_recordings([night, day]))
    assert_allclose(np.array(list(chosen.X)), [SIGNAL[[0, 3]], SIGNAL[[2, 0]]])


def test_a_recording_of_muscles_keeps_them(tmp_path):
    channels = dict(zip(["EMG 1", "EMG 2", "Counter", "Marker"], SIGNAL, strict=True))
    recordings = read_recordings(write_edf(tmp_path / "arm.edf", channels, 3))
    assert recordings.channel_names == ["EMG 1", "EMG 2"]
