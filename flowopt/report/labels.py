"""Short labels for long values, such as whole estimators, that still tell them apart."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from . import wording
from .facts import EvaluationFacts

#: A word, a number, or a keyword with its value.
_TOKEN = re.compile(r"[^\s,()\[\]{}]+")
_SETTING_WIDTH = 40


def distinct_labels(texts: Iterable[str], width: int) -> dict[str, str]:
    """A label of about ``width`` characters for each value. No two values get the same."""
    texts = list(dict.fromkeys(texts))
    for digits in (4, 7, 12):
        whole = {text: wording.whole_value(text, digits) for text in texts}
        if len(set(whole.values())) == len(whole):
            break
    short = _shortened(list(dict.fromkeys(whole.values())), width)
    return dict(zip(whole, _numbered([short[each] for each in whole.values()]), strict=True))


def _shortened(texts: Sequence[str], width: int) -> dict[str, str]:
    """Texts that would be cut to the same words keep their start and the part that differs."""
    alike: dict[str, list[str]] = {}
    for text in texts:
        alike.setdefault(wording.one_line(text, width), []).append(text)
    labels = {}
    for cut, group in alike.items():
        if len(group) == 1:
            labels[group[0]] = cut
            continue
        start = cut[: width // 3]
        for text, part in zip(group, _differing_parts(group), strict=True):
            # In "n_estimators=500" the end says most.
            labels[text] = f"{start}…{part[len(start) + 1 - width :]}"
    return labels


def _differing_parts(texts: Sequence[str]) -> list[str]:
    """Each text without the tokens that all of them have."""
    tokens = [_TOKEN.findall(text) for text in texts]
    shared = set(tokens[0]).intersection(*tokens)
    return [", ".join(token for token in own if token not in shared) for own in tokens]


def _numbered(labels: Sequence[str]) -> list[str]:
    """Labels that are still alike get their place in the list."""
    counts = Counter(labels)
    return [
        f"{label} #{number}".strip() if counts[label] > 1 else label
        for number, label in enumerate(labels, 1)
    ]


def setting_values(settings: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """Each setting, with its values as labels."""
    keys = dict.fromkeys(key for setting in settings for key in setting)
    labels = {
        key: distinct_labels((each[key] for each in settings if key in each), _SETTING_WIDTH)
        for key in keys
    }
    return [{key: labels[key][text] for key, text in each.items()} for each in settings]


def labels_of_settings(settings: Sequence[Mapping[str, str]]) -> list[str]:
    """A name for each setting. Where ``hide_parameters`` leaves two alike, it has their rank."""
    return _numbered([wording.assignments(values) for values in setting_values(settings)])


def setting_labels(ranking: Sequence[EvaluationFacts]) -> list[str]:
    return labels_of_settings([each.setting for each in ranking])
