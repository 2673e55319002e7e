"""What a channel measures, told by its name.

EDF, BDF and most EEGLAB files give no channel types, so MNE calls every channel EEG. A name
counts as a brain channel unless it says otherwise, since electrodes have no fixed set of names.
"""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum


class Kind(Enum):
    BRAIN = "brain"
    #: Another signal of the body: eyes, muscles, heart, breath, skin, or a spare input for them.
    BODY = "body"
    MOTION = "motion"
    TRIGGER = "trigger"
    #: What the device says about itself: counters, clocks, battery, contact quality.
    DEVICE = "device"


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b")


#: These are searched in a name's words. The first kind that matches counts.
_WORDS = {
    Kind.DEVICE: _any_word(r"""
        counters? packets? index sequence interpolated validation batt\w* cq eq quality sync
        impedances? time timestamps? saturation buffer high\sbit rssi unused empty
        pow bursts suppr vns marker\stype
    """),
    Kind.TRIGGER: _any_word(r"""
        \w*markers? mark mrk mkr events? \w*trigger\w* trig trg stim stimul\w* sti status ttl
        annotations? labels? class target hypnogram digital din dio cue code buttons?
    """),
    Kind.MOTION: _any_word(r"""
        gyro\w* gyr[xyz]? accel\w* acc\s?[xyz] mag\s?[xyz] magnetometer quat\w* imu pitch roll yaw
        ^[ag]?[xyz]$ [xyz]\s(?:dir|axis) mot\s(?:q|acc|mag) motion movement position activity
        actigraphy
    """),
    Kind.BODY: _any_word(r"""
        \w*eog\w* \w*emg\w* \w*e[ck]g\w* electro(?:oculo|myo|cardio)\w* [hv]eo[lru]? eyes? blinks?
        pupil gaze muscle chin submental legs? tibial\w* heart cardio pulse ibi bvp ppg plet
        pleth\w* s[ap]\s?o\s2 osat ox oxygen resp\w* breath\w* air \w*flow nasal cannula thermistor
        thor thorax thoracic chest abdo\w* snor\w* (?:et)?co\s2 pressure cpap temperature rectal
        gsr skin skt exg ext aux ergo? analog dc\s\d+ photic photo\w* light audio sound microphone
        masseter zygomatic\w* corrugator biceps triceps flexor extensor lead\si+ augen? herz kinn
    """),
}
#: These may also name an implant: ACC1 to ACC8 are contacts in the anterior cingulate.
_AMBIGUOUS = {
    **dict.fromkeys(("acc", "mag", "pos", "body"), Kind.MOTION),
    **dict.fromkeys(("loc", "roc", "luc", "rlc", "lo", "io", "so"), Kind.BODY),
    **dict.fromkeys(("lat", "rat", "hr", "temp", "abd", "eda", "mic"), Kind.BODY),
    **dict.fromkeys(("cnt", "imp"), Kind.DEVICE),
}
#: An implanted electrode has at least this many contacts, a sensor at most three axes.
_LEAST_CONTACTS = 4
#: Sleep labs call the eye channels E1-M2 and E2-M1, but a cap may number its electrodes so too.
_EYE_OF_SLEEP_LAB = re.compile(r"E[12][-:][AM][12]", re.IGNORECASE)
#: An unused slot has no name but a dash or a dot, which MNE numbers if it repeats.
_UNUSED = re.compile(r"[-. ]+|[-.]-\d+")


def kinds_by_name(names: Sequence[str]) -> list[Kind]:
    """The kind of each channel of one recording."""
    words = [_words(name) for name in names]
    counts = Counter(word for each in words for word in set(each))
    rare = {word for word, count in counts.items() if count < _LEAST_CONTACTS}
    return [_kind(name, each, rare) for name, each in zip(names, words, strict=True)]


def _words(name: str) -> list[str]:
    """``GyroX2`` gives gyro, x and 2."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def _kind(name: str, words: Sequence[str], rare: set[str]) -> Kind:
    """``rare`` has the words that too few channels share for them to be one implant."""
    if _UNUSED.fullmatch(name):
        return Kind.DEVICE
    if _EYE_OF_SLEEP_LAB.fullmatch(name) and "e" in rare:
        return Kind.BODY
    for kind, pattern in _WORDS.items():
        if pattern.search(" ".join(words)):
            return kind
    if "temp" in words and words[0] in ("eeg", "left", "right", "l", "r"):  # the temporal lobe
        return Kind.BRAIN
    return next((_AMBIGUOUS[w] for w in words if w in _AMBIGUOUS and w in rare), Kind.BRAIN)
