"""The nodes that frame a chain: where data comes from, how it is split and how it is scored."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..data import Batch, Fold
from ..data.batch import plain_name
from ..data.levels import GROUP, LEVELS, Grouping, default_grouping, grouping_by
from ..errors import InputError, SpecError, listing
from .base import BaseNode
from .guards import Dependence, SingleGroupError, SplitError, Splits


class SourceNode(BaseNode):
    """States what a chain takes. It may also cut or make the data.

    A subclass sets ``input_types``, and implements ``generate`` if it makes data.

    Examples
    --------
    >>> import numpy as np
    >>> from flowopt import FeatureVector, NodeChain, SourceNode
    >>> class SignsNode(SourceNode):
    ...     def generate(self):
    ...         numbers = np.linspace(-1, 1, 20)
    ...         return FeatureVector(numbers[:, None], numbers > 0)
    >>> NodeChain([SignsNode(), {"node": "GaussianNB"}]).fit(None).predict([[0.5]])
    array([ True])
    """

    def generate(self) -> Batch | None:
        """Data of the source's own, for a run that is given no input."""
        return None

    def get_output_type(self, input_type: str) -> str:
        if self.input_types == ("TimeSeries",) and input_type == "Recordings":
            raise SpecError(
                f"{self.name} takes windows that are already cut, but the input is a continuous "
                "recording. Put EEG_Source in its place: `flowopt nodes EEG_Source` shows how."
            )
        return super().get_output_type(input_type)


class Stratum(NamedTuple):
    """Samples that are split by themselves: those of one value of ``within``, or else all."""

    #: The value of ``within``.
    name: Any
    #: Where its samples are in the whole data; ``None`` if they are all of it.
    rows: np.ndarray | None
    data: Batch
    dependence: Dependence

    def in_whole(self, fold: Fold) -> Fold:
        """A fold of these samples, as rows of the whole data."""
        if self.rows is None:
            return fold
        return fold._replace(train=self.rows[fold.train], test=self.rows[fold.test])


class SplitterNode(BaseNode):
    """Divides data into training and test parts. As a step of a trained chain it does nothing.

    A subclass implements ``split``. In a chain, the guards then drop each training sample that
    would leak into the test part.

    Parameters
    ----------
    by : str, optional
        What is held out: ``subject``, ``session``, ``recording``, ``group`` or a column. By default
        the coarsest of these that has several values.
    within : str, optional
        Split, train and test each subject, session, recording or value of a column by itself.
    by_group : bool, default=True
        Keep each group on one side of every split.
    by_time : bool, optional
        Train only on samples that are earlier than the test part. By default this is on if the
        data has times. Data without times is taken to be in order of time.
    allow_overlap : bool, default=False
        Keep training samples that overlap a test window, share its marker, or copy a test sample.

    Examples
    --------
    >>> import numpy as np
    >>> from flowopt import Fold, NodeChain, SplitterNode
    >>> from flowopt.testing import sample_features
    >>> class EvenOddNode(SplitterNode):
    ...     def split(self, data, run=0):
    ...         rows = np.arange(len(data))
    ...         return [Fold(rows[::2], rows[1::2], run), Fold(rows[1::2], rows[::2], run)]
    >>> len(NodeChain([EvenOddNode(), {"node": "GaussianNB"}]).evaluate(sample_features()))
    2
    """

    by: str | None = field(default=None, kw_only=True)
    within: str | None = field(default=None, kw_only=True)
    by_group: bool = field(default=True, kw_only=True)
    by_time: bool | None = field(default=None, kw_only=True)
    allow_overlap: bool = field(default=False, kw_only=True)

    def validate(self) -> None:
        super().validate()
        if self.by is not None and not self.by_group:
            raise SpecError(
                f"by: {self.by} holds groups out, but by_group: False forbids it.", "by"
            )
        if self.by is not None and self.within is not None:
            by, within, levels = plain_name(self.by), plain_name(self.within), list(LEVELS)
            if by == within or (within in levels and by in levels[: levels.index(within)]):
                raise SpecError(f"within one {within} there is no other {by} to hold out.", "by")

    def split(self, data: Batch, run: int = 0) -> list[Fold]:
        """The folds of one run. ``data.y`` is ``None`` if there are no classes to stratify by."""
        raise NotImplementedError

    def with_times(self, data: Batch) -> Batch:
        """If ``by_time`` takes the rows' order for their times, later splitters must know them."""
        if self.by_time and data.times is None:
            return data.annotate(times=np.arange(len(data)))
        return data

    def handed_on(self, data: Batch) -> Batch:
        """The data for the nodes after this one, whose own splits must respect the same ties."""
        data = self.with_times(data)
        if self.by is None or plain_name(self.by) in LEVELS:
            return data
        column = grouping_by(data, self.by)
        if data.groups is None or Grouping.of(data.groups, GROUP).lies_within(column):
            return data.annotate(groups=column.names[column.codes])
        return data

    def grouping(self, data: Batch) -> Grouping | None:
        """The groups that are held out, if there are any."""
        if self.by is None:
            return default_grouping(data) if self.by_group else None
        grouping = grouping_by(data, self.by)
        if not grouping.divides():
            problem = (
                f"{self.name} cannot hold out by {self.by}: there is only {grouping.names[0]}."
            )
            raise SingleGroupError(problem, by=None)
        return grouping

    def dependence(self, data: Batch) -> Dependence:
        """What the guards that are on find in the data."""
        if not len(data):
            raise InputError(f"{self.name} is given no samples.")
        return Dependence.of(
            self.with_times(data),
            self.grouping(data),
            by_time=self.by_time,
            allow_overlap=self.allow_overlap,
        )

    def strata(self, data: Batch) -> Iterator[Stratum]:
        """The samples of each value of ``within`` in natural order, or else all samples.

        A value with nothing to hold out, such as a subject with a single session, is left out.
        """
        if self.within is None or not len(data):
            yield Stratum(None, None, data, self.dependence(data))
            return
        grouping, lacking = grouping_by(data, self.within), []
        ranks = grouping.ranks()
        for rows in np.split(np.argsort(ranks, kind="stable"), np.bincount(ranks).cumsum()[:-1]):
            [name], own = grouping.names_of(rows[:1]), data.take(rows)
            try:
                with self.naming(name):
                    dependence = self.dependence(own)
            except SingleGroupError:
                lacking.append(name)
            else:
                yield Stratum(name, rows, own, dependence)
        if len(lacking) == len(grouping.names):
            raise SplitError(f"No {self.within} has more than one {self.by}.", by=None)
        if lacking:
            warnings.warn(
                f"Left out, for want of a second {self.by}: {listing(lacking)}.", stacklevel=1
            )

    @contextmanager
    def naming(self, stratum: Any) -> Iterator[None]:
        """Say which value of ``within`` an error is about."""
        try:
            yield
        except InputError as error:
            if stratum is None:
                raise
            where = f"Within {self.within} {stratum}: "
            if isinstance(error, SplitError):
                raise type(error)(where + error.problem, **error.remedy) from None
            raise InputError(f"{where}{error}") from None

    def propose(self, data: Batch, run: int, dependence: Dependence) -> Splits:
        """The folds that go to the guards. A subclass may plan them around ``dependence``."""
        return [(fold.train, fold.test) for fold in self.split(data, run)]

    def training_rows(self, data: Batch) -> np.ndarray | None:
        """The rows that a fit without test data may train on; ``None`` for all."""
        return None


class SinkNode(BaseNode):
    """Scores a chain's output. As a step of a trained chain it does nothing.

    A subclass implements ``metrics`` and ``default_metric``.

    Parameters
    ----------
    calc_train : bool, default=True
        Pass ``metrics`` the output for the training part too.
    measure_times : bool, default=True
        Add the times of training and predicting to the results.
    sum_up_splits : bool, default=False
        Give one row for all splits of a run, from ``summary``.

    Examples
    --------
    >>> from flowopt import NodeChain, SinkNode
    >>> from flowopt.testing import sample_features
    >>> class HitsNode(SinkNode):
    ...     def metrics(self, test, train=None):
    ...         return {"Hits": int(sum(test.predicted == test.y))}
    ...
    ...     def default_metric(self):
    ...         return "Hits"
    >>> chain = NodeChain([{"node": "CV_Splitter"}, {"node": "DummyClassifier"}, HitsNode()])
    >>> chain.evaluate(sample_features()).attrs["summary"]["Hits"]
    3.0
    """

    calc_train: bool = field(default=True, kw_only=True)
    measure_times: bool = field(default=True, kw_only=True)
    sum_up_splits: bool = field(default=False, kw_only=True)

    def for_data(self, data: Batch, *, is_regression: bool) -> "SinkNode":
        """A copy that is ready to score folds of ``data``: it knows the classes, for one."""
        return self

    def metrics(self, test: Any, train: Any = None) -> dict[str, Any]:
        """A split's row of results, from the outputs for its test and training parts."""
        raise NotImplementedError

    def summary(self, rows: Sequence[dict[str, Any]], tests: Sequence[Any]) -> dict[str, float]:
        """Each metric over all splits: the mean, or the pooled value if a fold has none."""
        names = [name for name, value in rows[0].items() if isinstance(value, int | float)]
        return {name: float(np.mean([row.get(name, np.nan) for row in rows])) for name in names}

    def default_metric(self) -> str:
        """The metric that a search maximizes and a summary leads with, unless told otherwise."""
        raise NotImplementedError

    def metric(self, name: str, test: Any) -> float:
        """One metric. A search calls this, so a subclass should compute nothing else."""
        return float(self.metrics(test)[name])

    def metric_range(self, name: str) -> tuple[float, float]:
        """The least and greatest value that a metric can have."""
        return (-np.inf, np.inf)

    def is_loss(self, name: str) -> bool:
        """Whether less of this metric is better."""
        return False

    def check_metric(self, name: str) -> None:
        """Raise ``SpecError`` if no data could give this metric."""

    def check_folds(self, name: str, data: Batch, folds: Sequence[Fold]) -> None:
        """Raise ``InputError`` if the metric is undefined on the test part of a fold."""

    def curves(self, tests: Sequence[Any]) -> list[dict[str, Any]]:
        """Figures for the report: ``{"title", "x_label", "y_label", "lines": {name: (x, y)}}``."""
        return []


class DatasetSinkNode(SinkNode):
    """A sink that scores nothing: ``flowopt run`` writes what reaches it as a data set."""

    #: How the names of its files begin; ``None`` if it keeps no samples.
    file_stem: ClassVar[str | None] = None
    #: The formats in which a copy can be written beside the archives.
    export_formats: ClassVar[tuple[str, ...]] = ()

    # As class variables, the options of scoring are no parameters of these sinks.
    calc_train: ClassVar[bool] = False  # type: ignore[misc]
    measure_times: ClassVar[bool] = False  # type: ignore[misc]
    sum_up_splits: ClassVar[bool] = False  # type: ignore[misc]

    def as_written(self, parts: Mapping[str, Batch]) -> Mapping[str, Batch]:
        """What goes into the files, given a split's ``train`` and ``test`` parts."""
        return parts

    def for_data(self, data: Batch, *, is_regression: bool) -> SinkNode:
        raise self._scores_nothing()

    def default_metric(self) -> str:
        raise self._scores_nothing()

    def check_metric(self, name: str) -> None:
        raise self._scores_nothing()

    def _scores_nothing(self) -> SpecError:
        return SpecError(
            f"{self.name} gives no scores: it ends an operation whose output `flowopt run` writes. "
            "To score, end the chain in a classifier and Classification_Performance_Sink."
        )
