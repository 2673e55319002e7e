"""The report: one page that needs no network."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from markupsafe import Markup

from .. import __version__
from .._utils.files import atomic_write
from ..errors import InputError
from ..search.record import SearchRecord
from . import conclusion_figures, figures, verdicts, wording
from .facts import EvaluationFacts, RunFacts, SearchFacts
from .figures import Figure
from .labels import setting_labels
from .tuning import Entry, Tuning, causes, scope, split_labels, tunings_of


class _Drawn(NamedTuple):
    """An optimizer with its figures."""

    tuning: Tuning
    progress: Figure
    landscapes: dict[str, Figure]
    effects: dict[str, Figure]

    @classmethod
    def of(cls, tuning: Tuning) -> Self:
        drawn = figures.progress(tuning), figures.landscapes(tuning), figures.effects(tuning)
        return cls(tuning, *drawn)

    def named(self) -> Iterator[tuple[str, Figure]]:
        yield "progress", self.progress
        for label, figure in self.landscapes.items():
            yield f"landscape {label}".strip(), figure
        for name, figure in self.effects.items():
            yield f"effect of {name}", figure


class _View(NamedTuple):
    """What the page shows of one setting on one data set. A fitted search has no evaluation."""

    evaluation: EvaluationFacts | None
    optimizers: list[_Drawn]


class _Scale(NamedTuple):
    """The stretch of the leading metric on which the strips of one ranking are drawn."""

    low: float
    high: float

    @classmethod
    def of(cls, ranking: Sequence[EvaluationFacts]) -> Self:
        scores = [evaluation.scores[0] for evaluation in ranking]
        known = [n for s in scores for n in (s.value, s.chance, *s.by_split) if n is not None]
        return cls(min(known, default=0), max(known, default=0))

    def share(self, number: float) -> float:
        return (number - self.low) / (self.high - self.low) if self.high > self.low else 0.5


def _breakable(text: str) -> Markup:
    """Lets a narrow column break a name after an underscore or a bracket, or before a capital."""
    return Markup("<wbr>").join(re.split(r"(?<=[_(…])(?=[^\W_])|(?<=[a-z])(?=[A-Z])", text))


@dataclass(repr=False)
class Report:
    """How a search went. A notebook shows it as a page."""

    _run: RunFacts
    #: The optimizers of a fitted search, which has no held-out data.
    _fitted: Sequence[Tuning] = ()

    @classmethod
    def of_searches(cls, title: str, records: Sequence[SearchRecord]) -> Self:
        if not records:
            raise InputError(
                f"{title} has no search to report. Fit a chain that holds an optimizer: neither "
                "evaluate nor a saved model keeps the trials."
            )
        fitted = [Tuning([Entry("", SearchFacts.of(record))]) for record in records]
        return cls(RunFacts(title, 0, [], []), fitted)

    @property
    def figures(self) -> dict[str, Any]:
        """The plotly figures by name: ``progress``, ``landscape`` and ``effect of NAME``.

        Those of a second optimizer end in ``(2)``, and so on.
        """
        from plotly.graph_objects import Figure

        optimizers = [drawn for view in self._views for drawn in view.optimizers]
        return {
            name + f" ({number})" * (number > 1): Figure(figure)
            for number, drawn in enumerate(optimizers, 1)
            for name, figure in drawn.named()
        }

    def save(self, path: str | Path) -> None:
        """Write the page to one HTML file."""
        atomic_write(path, self._html())

    def __repr__(self) -> str:
        return f"<Report of {self._run.title}>"

    def _repr_html_(self) -> str:
        """A frame keeps the page's styles and scripts apart from the notebook's."""
        size = 'style="width: 100%; height: 80vh; min-height: 600px; border: 0"'
        return f'<iframe title="Report" {size} srcdoc="{html.escape(self._html())}"></iframe>'

    @cached_property
    def _views(self) -> list[_View]:
        if self._fitted:
            return [_View(None, list(map(_Drawn.of, self._fitted)))]
        ranked = (evaluation for ranking in self._run.rankings() for evaluation in ranking)
        return [_View(each, list(map(_Drawn.of, tunings_of(each)))) for each in ranked]

    def _html(self) -> str:
        from jinja2 import Environment, PackageLoader, StrictUndefined
        from plotly.offline import get_plotlyjs

        environment = Environment(
            loader=PackageLoader("flowopt", "report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        words = ("assignments", "both_ends", "duration", "name", "one_line", "score", "whole_value")
        environment.filters |= {word: getattr(wording, word) for word in ("amount", *words)}
        environment.filters["breakable"] = _breakable
        return environment.get_template("page.html.j2").render(
            run=self._run,
            views=self._views,
            version=__version__,
            most_splits=figures.MOST_SPLITS,
            count=wording.count,
            causes=causes,
            curve=figures.curve,
            has_outliers=figures.has_outliers,
            drawing=conclusion_figures,
            verdicts=verdicts,
            scope=scope,
            setting_labels=setting_labels,
            scale_of=_Scale.of,
            split_labels=split_labels,
            plotly=get_plotlyjs,
        )
