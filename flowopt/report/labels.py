"""Short labels for long values, such as whole estimators, that still tell them apart."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from . import wording
from .facts import EvaluationFacts

#: A word, a number, a folder's name, or a keyword with its value.
_TOKEN = re.compile(r"[^\s,/()\[\]{}]+")
#: What a cut leaves of the argument that it runs through.
_LAST_ARGUMENT = re.compile(r"(?<=, )[^\s,]+…$")
_WIDTH = 48


def distinct_labels(texts: Iterable[str], width: int = _WIDTH) -> dict[str, str]:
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
        cut = wording.one_line(text, width)
        alike.setdefault(cut if cut == text else _LAST_ARGUMENT.sub("…", cut), []).append(text)
    labels = {}
    for cut, group in alike.items():
        if len(group) == 1:
            labels[group[0]] = cut
            continue
        parts = _telling_tokens(group)
        own = [_with_start(cut, part, width) for part in parts]
        if len(set(own)) < len(own):  # as when only the order of their tokens differs
            columns = enumerate(zip(*group, strict=False))
            first = next((index for index, column in columns if len(set(column)) > 1), 0)
            skipped = max(first - width // 8, 0)
            own = [_with_start(cut, text[skipped:][: width // 2], width) for text in group]
        labels.update(zip(group, own, strict=True))
    return labels


def _with_start(text: str, part: str, width: int) -> str:
    """The text's start up to a bracket, as far as there is room, and the end of the part."""
    name = "".join(text.partition("(")[:2])
    start = name[: max(min(width // 2 + 8, width - 1 - len(part)), width // 4)]
    return f"{start}…{part[len(start) + 1 - width :]}"


def _telling_tokens(texts: Sequence[str]) -> list[str]:
    """For each text, the few tokens that set it apart from the others."""
    tokens = [list(dict.fromkeys(_TOKEN.findall(text))) for text in texts]
    owners: dict[str, set[int]] = {}
    for index, own in enumerate(tokens):
        for token in own:
            owners.setdefault(token, set()).add(index)
    parts, everyone = [], set(range(len(texts)))
    for own in tokens:
        alike, telling = everyone, set()
        for token in sorted(own, key=lambda each: len(owners[each])):
            if not alike <= owners[token]:
                alike = alike & owners[token]
                telling.add(token)
        parts.append(", ".join(token for token in own if token in telling))
    return parts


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
    labels = {key: distinct_labels(each[key] for each in settings if key in each) for key in keys}
    return [{key: labels[key][text] for key, text in each.items()} for each in settings]


def labels_of_settings(settings: Sequence[Mapping[str, str]]) -> list[str]:
    """A name for each setting. Where ``hide_parameters`` leaves two alike, it has their rank."""
    return _numbered([wording.assignments(values) for values in setting_values(settings)])


def setting_labels(ranking: Sequence[EvaluationFacts]) -> list[str]:
    return labels_of_settings([each.setting for each in ranking])
