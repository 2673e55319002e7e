"""What the tests found, in plain sentences for the terminal, the page and Python."""

from collections.abc import Sequence
from statistics import fmean

from . import wording
from .findings import Comparison, PermutationTest, Standing
from .paired import LEVEL, least_p_value

#: More settings than this are counted rather than named.
_MOST_NAMED = 2


def verdict(comparison: Comparison) -> str:
    """One sentence on whether the top setting is better than the others."""
    best, *others = comparison.standings
    metric, units = wording.one_line(comparison.metric), _units(comparison)
    leads = f"{best.label} has the best {metric}"
    p_values = [each.p_value for each in others if each.p_value is not None]
    if not p_values:
        cause = "there is only one" if comparison.n_units < 2 else "the settings differ in them"
        return f"{leads}, but a test needs several splits that the settings share, and {cause}."
    beaten = [p for p in p_values if p <= LEVEL]
    if len(beaten) == len(others):
        largest = _p(max(beaten), "≤" if others[1:] else "=")
        whom = "every other setting" if others[1:] else others[0].label
        return f"{best.label} is better than {whom} in {metric} over {units} ({largest})."
    if beaten:
        close = [each for each in others if each.p_value is None or each.p_value > LEVEL]
        return (
            f"{best.label} is better than {len(beaten)} of the {len(others)} other settings in "
            f"{metric} over {units}, but cannot be told apart from {_named(close)}."
        )
    if (
        comparison.unit != "split"
        and comparison.n_tests * least_p_value(comparison.n_units) > LEVEL
    ):
        settings = wording.count(len(comparison.standings), "setting")
        return f"{leads}, but {units} are too few to show a difference among {settings}."
    smallest = _p(min(p_values), "≥" if len(set(p_values)) > 1 else "=")
    whom = "any other setting" if others[1:] else others[0].label
    return f"{leads}, but over {units} it cannot be told apart from {whom} ({smallest})."


def method(comparison: Comparison) -> str:
    """The test behind a verdict, as a paper would name it."""
    test = "Corrected resampled t-test" if comparison.unit == "split" else "Signed-rank test"
    correction = (
        f" Holm's correction and the intervals allow for all {comparison.n_tests:,} pairs of "
        "settings, since these same scores picked the best."
    )
    text = f"{test} over {_units(comparison)}, two-sided." + correction * (comparison.n_tests > 1)
    return f"{text} {weighting(comparison)}".rstrip()


def weighting(comparison: Comparison) -> str:
    """Why the means are not the held-out scores. It is empty if they are."""
    return comparison.differs_from_splits * (
        "Each subject counts once in these means, so they differ from the held-out scores, in "
        "which each split counts once."
    )


def chance_verdict(test: PermutationTest) -> str:
    """One sentence on whether the score could be luck."""
    count = wording.count(len(test.scores), "permutation")
    if test.p_value <= LEVEL:
        return f"The score is better than chance ({_p(test.p_value)}, {count})."
    if 1 / (len(test.scores) + 1) > LEVEL:
        needed = f"that takes at least {round(1 / LEVEL) - 1}"
        return (
            f"{count} cannot show a score to be better than chance ({_p(test.p_value)}): {needed}."
        )
    return f"The score cannot be told apart from chance ({_p(test.p_value)}, {count})."


def chance_method(test: PermutationTest) -> str:
    known = [score for score in test.scores if score is not None]
    sentences = [f"The labels were {test.scheme}, and all training and tuning was repeated."]
    if known:
        mean = wording.score(fmean(known))
        sentences.append(f"{wording.one_line(test.metric)} was then {mean} on average.")
    if failed := len(test.scores) - len(known):
        sentences.append(f"{failed:,} gave no score, which counts against the chain.")
    if test.n_settings > 1:
        sentences.append(f"The p-value allows for picking the best of {test.n_settings} settings.")
    return " ".join(sentences)


def p_value(number: float | None) -> str:
    return "" if number is None else "< 0.001" if number < 0.001 else f"{number:.3f}"


def interval(standing: Standing) -> str:
    ends = (standing.low, standing.high)
    return "" if standing.low is None else " to ".join(map(wording.score, ends))


def _p(number: float, relation: str = "=") -> str:
    return f"p {p_value(number)}" if number < 0.001 else f"p {relation} {p_value(number)}"


def _units(comparison: Comparison) -> str:
    return wording.count(comparison.n_units, comparison.unit)


def _named(standings: Sequence[Standing]) -> str:
    if len(standings) > _MOST_NAMED:
        return f"the remaining {len(standings)}"
    return " or ".join(each.label for each in standings)
