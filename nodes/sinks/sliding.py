"""Scoring sliding windows, whose true label is uncertain around an event."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Batch, PredictionVector
from flowopt.data.labels import encode, label_index
from flowopt.data.timeline import recording_numbers
from flowopt.errors import InputError, SpecError

from .figures import figure
from .outcome import Outcome
from .performance import PerformanceSinkNode

_MOST_TRIALS_DRAWN = 30


class _Trials(NamedTuple):
    """Windows in the order in which they are read, and where each stands in its trial."""

    rows: np.ndarray
    number: np.ndarray
    #: The position of each trial's first and last window.
    first: np.ndarray
    last: np.ndarray

    @property
    def steps_to_end(self) -> np.ndarray:
        return self.last[self.number] - np.arange(len(self.rows))


class SlidingWindowSinkNode(PerformanceSinkNode):
    """Select and relabel sliding test windows, then score them as two classes.

    Consecutive windows whose ends are ``sliding_step`` apart form a trial.

    Parameters
    ----------
    sliding_step : float, default=50
        Milliseconds from one window to the next.
    uncertain_area : list of (start, end), optional
        Stretches whose windows are left out, in ms from the end of the trial's last window.
    determine_labels : int, optional
        Instead of leaving out the first area, search it backwards for this many negative
        predictions in a row. Windows up to there count as negative, later ones as the trial's
        last. The truth then depends on the predictions, which flatters the score.
    sort : bool, default=False
        First sort the windows by their start.
    epoch_signal : label, optional
        A window with this label ends its trial.
    unused_win_defs : list of str, optional
        Window definitions that the ``train_`` metrics leave out.
    epoch_eval : bool, default=False
        Only ``False`` is supported.
    save_score_plot, save_trial_plot, save_time_plot : bool, default=False
        Put into the report the mean score over the course of a trial, the scores of single
        trials, or the share of positive predictions over the course of a trial.
    ir_class, weight, evaluation_type, scorers, calc_AUC, calc_loss, calc_soft_metrics
        As in ``Classification_Performance_Sink``.
    decision_boundary, loss_restriction, classes_names, sec_class, dataset_pattern
        As in ``Classification_Performance_Sink``.
    save_roc_points, save_individual_classifications, save_trace, calc_train, measure_times
        As in ``Classification_Performance_Sink``.
    sum_up_splits
        As in ``Classification_Performance_Sink``.

    Examples
    --------
    .. code-block:: yaml

        - node: Sliding_Window_Performance_Sink
          parameters:
            classes_names: [Standard, Target]
            uncertain_area: [[-600, -350]]
    """

    sliding_step: float = 50.0
    uncertain_area: Sequence[Sequence[float]] | None = None
    determine_labels: int | None = None
    sort: bool = False
    epoch_signal: Any = None
    unused_win_defs: Sequence[Any] = ()
    epoch_eval: bool = False
    save_score_plot: bool = False
    save_trial_plot: bool = False
    save_time_plot: bool = False

    aliases = ("Sliding_Window_Performance_Sink",)

    def validate(self) -> None:
        super().validate()
        if self.epoch_eval:
            raise SpecError(
                "epoch_eval: True is not supported: metrics are computed over all windows.",
                "epoch_eval",
            )
        kind, run = self.evaluation_type, self.determine_labels
        require(kind in (None, "binary"), "evaluation_type", kind, "binary")
        require(self.sliding_step > 0, "sliding_step", self.sliding_step, "positive")
        for area in self.uncertain_area or ():
            is_valid = len(area) == 2 and abs(area[0]) >= abs(area[1])
            require(is_valid, "uncertain_area", area, "a list of pairs such as (-600, -350)")
        require(run is None or run >= 1, "determine_labels", run, "at least 1")
        if run and not self.uncertain_area:
            raise SpecError("determine_labels needs an uncertain_area.", "determine_labels")

    def _stated_kind(self) -> str:
        return "binary"

    def for_data(self, data: Batch, *, is_regression: bool) -> Self:
        if data.end_ms is None:
            raise InputError(f"{self.name} needs each window's start_ms and end_ms.")
        sink = super().for_data(data, is_regression=is_regression)
        if self.epoch_signal is not None:
            labels = encode(data.y)[0]
            sink.last_label_ = labels[label_index(self.epoch_signal, labels, "epoch_signal")]
        return sink

    def metrics(self, test: Any, train: Any = None) -> dict[str, Any]:
        row = super().metrics(test, train)
        if self.determine_labels and len(test):
            sink = self._ready(test)
            trials = sink._trials(test)
            changes = sink._change_points(trials, sink._outcome("binary", test, rows=trials.rows))
            row["~~Avg_Label_Change_Index~~"] = float((changes - trials.first).mean())
        return row

    def _trials(self, test: PredictionVector) -> _Trials:
        recordings, rows = recording_numbers(test), np.arange(len(test))
        if self.sort:
            rows = np.lexsort((test.end_ms if test.start_ms is None else test.start_ms, recordings))
        # Ends fall on samples, so a step is seldom exact.
        breaks = np.abs(np.diff(test.end_ms[rows]) - self.sliding_step) >= self.sliding_step / 2
        breaks |= np.diff(recordings[rows]) != 0
        if self.epoch_signal is not None:
            breaks |= test.y[rows[:-1]] == self.last_label_
        last = np.append(np.flatnonzero(breaks), len(rows) - 1)
        return _Trials(rows, np.append(0, breaks.cumsum()), np.append(0, last[:-1] + 1), last)

    def _areas(self) -> np.ndarray:
        """For each area, how many steps its first and its last window lie before a trial's end."""
        edges = np.abs(np.reshape(self.uncertain_area or (), (-1, 2)))
        return (edges // self.sliding_step).astype(int)

    def _test_outcome(self, kind: str, test: PredictionVector) -> Outcome:
        if not len(test):
            return self._outcome(kind, test)
        trials, areas = self._trials(test), self._areas()
        outcome = self._outcome(kind, test, rows=trials.rows)
        truth, steps = outcome.y, trials.steps_to_end[:, None]
        if self.determine_labels:
            changes = self._change_points(trials, outcome)
            has_changed = np.arange(len(test)) >= changes[trials.number]
            truth, areas = truth[trials.last][trials.number] * has_changed, areas[1:]
        kept = ~((steps <= areas[:, 0]) & (steps >= areas[:, 1])).any(axis=1)
        return self._outcome(kind, test, rows=trials.rows[kept], truth=truth[kept])

    def _change_points(self, trials: _Trials, outcome: Outcome) -> np.ndarray:
        """The position of the first window in each trial that no longer counts as negative."""
        run, (farthest, nearest) = self.determine_labels or 0, self._areas()[0]
        start = np.maximum(trials.last - farthest, trials.first)
        end = np.maximum(trials.last - nearest, trials.first - 1)
        positions, is_positive = np.arange(len(outcome)), outcome.predicted == 1
        last_positive = np.maximum.accumulate(np.where(is_positive, positions, -1))
        run_end = np.maximum.accumulate(np.where(positions - last_positive >= run, positions, -1))
        has_run = (end >= start) & (run_end[end] - run + 1 >= start)
        positives = np.append(positions[is_positive], len(outcome))
        after_leading_negatives = np.minimum(positives[positives.searchsorted(start)], end + 1)
        return np.where(has_run, np.minimum(run_end[end] + 1, end), after_leading_negatives)

    def _train_outcome(self, kind: str, train: PredictionVector) -> Outcome:
        if not len(self.unused_win_defs) or train.window_names is None:
            return self._outcome(kind, train)
        unused = np.isin(train.window_names.astype(str), [str(n) for n in self.unused_win_defs])
        return self._outcome(kind, train, rows=~unused)

    def curves(self, tests: Sequence[Any]) -> list[dict[str, Any]]:
        means, shares = {}, {}
        single: dict[str, Any] = {}
        for split, test in enumerate(tests, 1):
            if not len(test):
                continue
            sink = self._ready(test)
            trials = sink._trials(test)
            outcome, steps = sink._outcome("binary", test, rows=trials.rows), trials.steps_to_end
            sizes = np.bincount(steps)
            times = -self.sliding_step * np.arange(len(sizes))
            means[f"Split {split}"] = (times, np.bincount(steps, outcome.X) / sizes)
            shares[f"Split {split}"] = (times, np.bincount(steps, outcome.predicted) / sizes)
            for trial in range(min(len(trials.last), _MOST_TRIALS_DRAWN - len(single))):
                own = trials.number == trial
                single[f"Split {split}, trial {trial + 1}"] = (times[steps[own]], outcome.X[own])
        offered = [
            (self.save_score_plot, "Mean score over a trial", "Score", means),
            (self.save_trial_plot, "Scores of the first trials", "Score", single),
            (self.save_time_plot, "Positive predictions over a trial", "Share", shares),
        ]
        return super().curves(tests) + [
            figure(title, "Time from the trial's end (ms)", y_label, lines)
            for is_wanted, title, y_label, lines in offered
            if is_wanted and lines
        ]
