"""The summary with which a run closes."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from ..report import verdicts, wording
from ..report.facts import EvaluationFacts, RunFacts, Score, SearchFacts
from ..report.findings import Comparison
from ..report.labels import setting_values
from ..report.tuning import Tuning, Variable, causes, scope, split_labels, tunings_of

_MOST_ROWS = 10
_MOST_CAUSES = 3
#: A wider table is left to the page.
_MOST_COLUMNS = 6


def print_summary(run: RunFacts) -> None:
    """Everything goes through ``Text``, so that no name or value is read as markup."""
    if hasattr(sys.stdout, "reconfigure"):  # a pipe may have an encoding that lacks some letters
        sys.stdout.reconfigure(errors="replace")
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as captured:
        for ranking in run.rankings():
            for part in _ranking(ranking) if ranking[1:] else _evaluation(ranking[0]):
                console.print(part)
            console.print()
        for comparison in run.comparisons:
            for part in _comparison(comparison) if comparison.n_tests else ():
                console.print(part)
    for line in captured.get().splitlines():
        print(line.rstrip())


def _evaluation(evaluation: EvaluationFacts) -> Iterator[RenderableType]:
    subject = [wording.one_line(evaluation.dataset), wording.assignments(evaluation.setting)]
    yield _heading(", ".join(filter(None, subject)), scope(evaluation))
    yield _table(
        [],
        [[_metric(s), Text(_with_spread(s), "bold cyan"), _chance(s)] for s in evaluation.scores],
    )
    if evaluation.scores[0].is_at_chance:
        yield Text("  This is no better than chance.", "yellow")
    yield from _about_leaks(evaluation)
    yield from _by_split(evaluation, "By what was held out:")
    yield from _findings(evaluation, "")
    for tuning in tunings_of(evaluation):
        yield from _choices(tuning, "on each split's training data")
        yield from _failures(tuning.searches, "candidates")


def _ranking(ranking: Sequence[EvaluationFacts]) -> Iterator[RenderableType]:
    best, shown = ranking[0], ranking[:_MOST_ROWS]
    keys = list(dict.fromkeys(key for each in ranking for key in each.setting))
    header, rows = [*map(wording.name, keys)], []
    for score in best.scores:
        header += [_metric(score), "chance"]
    for each, values in zip(shown, setting_values([each.setting for each in shown]), strict=True):
        row = [Text(values.get(key, "")) for key in keys]
        for score in each.scores:
            row.append(Text(_with_spread(score), "bold cyan" if each is best else ""))
            row.append(Text(wording.score(score.chance), "dim"))
        rows.append(row)
    yield _heading(wording.one_line(best.dataset), scope(best))
    yield _table(header, rows)
    yield from _more(len(ranking) - len(shown), "setting")
    if best.scores[0].is_at_chance:
        yield Text("  Even the top setting is no better than chance.", "yellow")
    yield Text("  The top score is a little flattered: these same splits picked it.", "dim")
    yield from _about_leaks(best)
    yield from _by_split(best, "The top setting, by what was held out:")
    yield from _findings(best, " of the top setting")
    for tuning in tunings_of(best):
        yield from _choices(tuning, "under the top setting")
    splits = (split for each in ranking for split in each.splits)
    searches = [search for split in splits for search in split.searches]
    yield from _failures(searches, "candidates of all settings")


def _comparison(comparison: Comparison) -> Iterator[RenderableType]:
    where = "all data sets" if comparison.dataset is None else wording.one_line(comparison.dataset)
    rows = [
        [
            each.label,
            wording.score(each.mean),
            wording.score(each.difference) if rank else "best",
            verdicts.interval(each),
            verdicts.p_value(each.p_value),
        ]
        for rank, each in enumerate(comparison.standings[:_MOST_ROWS])
    ]
    yield Text(f"Against the best on {where}:", "bold")
    yield _table(["", "mean", "difference", "95% interval", "p"], rows)
    yield from _more(len(comparison.standings) - _MOST_ROWS, "setting")
    yield Text(f"  {verdicts.method(comparison)}", "dim")
    yield Text(f"  {verdicts.verdict(comparison)}\n", "bold")


def _findings(evaluation: EvaluationFacts, whose: str) -> Iterator[RenderableType]:
    """The confusion matrix if it is small, and the analyses that were asked for."""
    found = evaluation.follow_ups
    if (confusion := evaluation.confusion) and len(confusion.labels) <= _MOST_COLUMNS:
        labels = [wording.one_line(label, 20) for label in confusion.labels]
        counts = zip(labels, confusion.counts, strict=True)
        yield Text(f"\nHeld-out predictions{whose}:", "bold")
        rows = [[label, *map(wording.amount, row)] for label, row in counts]
        yield _table(["true \\ predicted", *labels], rows)
    if test := found.permutation_test:
        yield Text(f"\nPermutation test{whose}:", "bold")
        yield Text(f"  {verdicts.chance_verdict(test)}")
        yield Text(f"  {verdicts.chance_method(test)}", "dim")
    if importance := found.importance:
        losses = zip(importance.features[:_MOST_ROWS], importance.means, strict=False)
        yield Text(f"\nImportance{whose}, in {wording.one_line(importance.metric)}:", "bold")
        yield _table([], [[wording.one_line(name, 60), wording.score(n)] for name, n in losses])
        yield from _more(len(importance.features) - _MOST_ROWS, "feature")
    if curve := found.learning_curve:
        points = zip(curve.sizes, curve.held_out, curve.training, strict=True)
        yield Text(f"\nLearning curve{whose}, in {wording.one_line(curve.metric)}:", "bold")
        rows = [[f"{size:,.0f}", *map(wording.score, scores)] for size, *scores in points]
        yield _table(["samples", "held out", "training"], rows)


def _about_leaks(evaluation: EvaluationFacts) -> Iterator[Text]:
    yield from (Text(f"  {note}", "dim") for note in evaluation.split_notes)
    yield from (Text(f"  {warning}", "yellow") for warning in evaluation.giveaways)


def _by_split(evaluation: EvaluationFacts, title: str) -> Iterator[RenderableType]:
    """The score of each split, if the splits are those of groups or periods."""
    if any(split.held_out or split.within for split in evaluation.splits):
        rows = list(zip(split_labels(evaluation), evaluation.scores[0].by_split, strict=True))
        yield Text(f"\n{title}", "bold")
        yield _table([], [[label, wording.score(score)] for label, score in rows[:_MOST_ROWS]])
        yield from _more(len(rows) - _MOST_ROWS, "split")


def _choices(tuning: Tuning, where: str) -> Iterator[RenderableType]:
    yield Text.assemble("\n", (tuning.title, "bold"), f" chose, {where}:")
    shown = [entry for entry in tuning.entries[:_MOST_ROWS] if entry.search.winner]
    # A column for each variable of each model would be wide, and mostly empty.
    tried = [candidate for entry in shown for candidate in entry.search.candidates]
    common = [v for v in tuning.variables if all(v.key in each.params for each in tried)]
    others = [v for v in tuning.variables if v not in common]
    rows = [
        [entry.label]
        + [v.labels.get(v.chosen(entry.search) or "", "") for v in common]
        + [Text(wording.score(entry.search.score(winner)), "dim")]
        + [_settings(others, entry.search)] * bool(others)
        for entry in shown
        if (winner := entry.search.winner)
    ]
    header = ["", *(v.name for v in common), tuning.score_name] + ["with"] * bool(others)
    yield _table(header, rows)
    yield from _more(len(tuning.entries) - _MOST_ROWS, "split")
    for variable in tuning.variables:
        if variable.edges:
            yield Text(f"  {variable.name} is at an edge: {variable.edge_remark}.", "yellow")
    if models := tuning.models:
        yield Text("\nThe best of each model:", "bold")
        lines = [[m.label, wording.score(m.score), tuning.standing(m)] for m in models]
        yield _table(["", tuning.score_name, ""], lines[:_MOST_ROWS])
        yield from _more(len(models) - _MOST_ROWS, "model")


def _settings(variables: Sequence[Variable], search: SearchFacts) -> str:
    """The winner's values of those of the variables that it has, one to a line."""
    chosen = ((variable, variable.chosen(search)) for variable in variables)
    return "\n".join(f"{v.name} = {v.labels[text]}" for v, text in chosen if text is not None)


def _failures(searches: Sequence[SearchFacts], whose: str) -> Iterator[Text]:
    candidates = [each for search in searches for each in search.candidates]
    if found := causes(candidates, "failed"):
        failed = sum(times for _, times in found)
        yield Text(f"  {failed:,} of {len(candidates):,} {whose} failed:", "yellow")
        for cause, times in found[:_MOST_CAUSES]:
            yield Text(f"    {times:,} x {wording.both_ends(cause)}")
        yield from _more(len(found) - _MOST_CAUSES, "cause")


def _heading(subject: str, how: str) -> Text:
    return Text.assemble((f"Held-out score on {subject}", "bold"), (f" ({how})", "dim"))


def _metric(score: Score) -> str:
    return wording.one_line(score.metric) + " (lower is better)" * score.is_loss


def _with_spread(score: Score) -> str:
    return wording.with_spread(score.value, score.spread)


def _chance(score: Score) -> str:
    return "" if score.chance is None else f"chance {wording.score(score.chance)}"


def _more(number: int, noun: str) -> Iterator[Text]:
    if number > 0:
        yield Text(f"  and {wording.count(number, f'more {noun}')}", "dim")


def _table(header: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Padding:
    table = Table(
        *(Column(Text(title), overflow="fold") for title in header),
        box=None,
        show_header=bool(header),
        header_style="dim",
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return Padding(table, (0, 0, 0, 2), expand=False)
