"""Choosing channels by how well a chain does with them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from flowopt._utils.parameters import from_mapping, require
from flowopt.chain.evaluation import draw_folds
from flowopt.chain.optimizer.sections import Parallelization, Scoring, ValidationSet
from flowopt.chain.optimizer.subflow import SubflowProblem
from flowopt.data import TimeSeries
from flowopt.engine.run_search import run_search
from flowopt.errors import InputError, SpecError
from flowopt.node.base import BaseNode
from flowopt.node.roles import SinkNode, SplitterNode
from flowopt.search.loop import Search
from flowopt.search.space import Space
from flowopt.search.strategies.base import Strategy
from flowopt.search.winner import no_winner
from flowopt.spec.section import located
from flowopt.spec.sequence import check_entries, final_estimator_type, take_apart
from flowopt.spec.template import Template

from ..signals import channel_names
from .channels import ChannelNameSelectorNode


@dataclass(kw_only=True)
class _RankingSpec:
    """The keys of the section ``ranking_spec``."""

    flow: Any = None
    metric: str | None = None
    std_weight: float = 0.0
    runs: int = 1
    pool_size: int | None = None


class _Judging(NamedTuple):
    """``ranking_spec``, read and checked."""

    splitter: SplitterNode
    steps: list[BaseNode]
    sink: SinkNode
    scoring: Scoring
    validation: ValidationSet
    parallelization: Parallelization


class SensorSelectionRankingNode(BaseNode):
    """Remove or add channels one step at a time, by how well a chain does with the rest.

    Each set of channels is scored by cross-validation on the training windows alone. The channels
    keep their order, and added ones go to the end. A tie goes to the earlier channel.

    Parameters
    ----------
    ranking : {"Remove_One_Performance_Ranking", "Add_One_Performance_Ranking"}
        The first scores the set without each channel, and drops those whose absence scores best.
        The second scores the input's channels with each further one, and adds the best. It takes
        those, and its output, from the latest earlier node that has ``keep_in_history: True``.
    ranking_spec : mapping
        ``flow`` is the chain that scores, from a splitter to a performance sink. A set is worth the
        mean of ``metric`` (the sink's usual one) over the folds of ``runs`` (1) runs, less
        ``std_weight`` (0) times its deviation. ``pool_size`` processes fit, unless the run was
        given workers.
    num_selected_sensors, num_selected_electrodes : int, default=2
        How many channels the output has, under either name. If there are not that many, or in
        adding there are more already, it has all.
    recast_method : str, optional
        ``remove_k`` or ``add_k``: k channels go or come before the others are scored again. By
        default k is 1.

    Attributes
    ----------
    selected_channels_ : list of str
    picks_ : list of str
        The channels that were removed or added, in turn. ``store`` writes both lists.

    Examples
    --------
    .. code-block:: yaml

        - node: Electrode_Selection_Ranking
          parameters:
            ranking: Remove_One_Performance_Ranking
            num_selected_sensors: 2
            recast_method: remove_2
            ranking_spec:
              flow:
                - {node: CV_Splitter, parameters: {splits: 2}}
                - {node: Time_Domain_Features, parameters: {datapoints: [50, 64, 78]}}
                - {node: LDA}
                - {node: Classification_Performance_Sink}
    """

    ranking: Literal["Remove_One_Performance_Ranking", "Add_One_Performance_Ranking"]
    ranking_spec: Mapping[str, Any]
    num_selected_sensors: int | None = None
    num_selected_electrodes: int | None = None
    recast_method: str | None = None

    aliases = ("Electrode_Selection_Ranking",)
    input_types = ("TimeSeries",)

    def is_supervised(self) -> bool:
        return True

    def runs_searches(self) -> bool:
        return True

    def reads_history(self) -> bool:
        return self.ranking == "Add_One_Performance_Ranking"

    def validate(self) -> None:
        super().validate()
        self._wanted()
        self._per_step()
        self._judging()

    def _wanted(self) -> int:
        counts = {self.num_selected_sensors, self.num_selected_electrodes}
        [count, *others] = [each for each in counts if each is not None] or [2]
        if others:
            raise SpecError("num_selected_sensors and num_selected_electrodes disagree. Give one.")
        require(count > 0, "num_selected_sensors", count, "positive")
        return count

    def _per_step(self) -> int:
        verb = "add" if self.reads_history() else "remove"
        given, _, count = (self.recast_method or f"{verb}_1").partition("_")
        is_valid = given == verb and count.isdecimal() and int(count) > 0
        rule = f"{verb}_1, {verb}_2 and so on for {self.ranking}"
        require(is_valid, "recast_method", self.recast_method, rule)
        return int(count)

    def _judging(self) -> _Judging:
        with located(self.ranking_spec, "ranking_spec"):
            spec = from_mapping(_RankingSpec, self.ranking_spec)
            require(spec.flow is not None, "flow", spec.flow, "a list of nodes")
            check_entries(spec.flow)
            before, splitter, after, sink = take_apart(
                Template(spec.flow).checked_nodes({}, "TimeSeries")
            )
            if splitter is None or final_estimator_type(after) is None:
                raise SpecError("flow needs a splitter, then a classifier or a regressor.", "flow")
            scoring = Scoring(
                performance_sink_node=sink, metric=spec.metric, std_weight=spec.std_weight
            )
            validation = ValidationSet(runs=spec.runs)
            workers = Parallelization(pool_size=spec.pool_size)
            for section in (scoring, validation, workers):
                section.check_options()
        return _Judging(splitter, [*before, *after], scoring.sink(), scoring, validation, workers)

    def _candidates(self, data: TimeSeries) -> TimeSeries:
        """The windows from which channels are taken."""
        if not self.reads_history():
            return data
        if data.history is None:
            raise InputError(
                f"{self.name} adds channels from the windows of an earlier node. Set "
                "keep_in_history: True on a node of this chain that still has all channels."
            )
        return data.recalled()

    def _train(self, data: Any) -> None:
        offered, chosen = self._candidates(data), list(channel_names(data))
        offered.with_channels(chosen)  # This raises if the input has channels of another origin.
        judging, picks = self._judging(), list[str]()
        is_regression = final_estimator_type(judging.steps) == "regressor"
        runs = judging.validation.run_numbers()
        folds = draw_folds(judging.splitter, offered, runs, is_regression=is_regression)
        if not all(len(fold.test) for fold in folds):
            raise InputError(f"{judging.splitter.name} leaves {self.name} no data to validate on.")
        sink = judging.sink.for_data(offered, is_regression=is_regression)
        metric = judging.scoring.metric or sink.default_metric()
        sink.check_folds(metric, offered, folds)
        run_search(
            Strategy(),
            Space({}),
            SubflowProblem(offered, folds, sink, metric),
            lambda point: [ChannelNameSelectorNode(point["channels"]), *judging.steps],
            judging.scoring.objective(sink, metric),
            title=self.name,
            metric=metric,
            explore=lambda search, _: picks.extend(self._picks(search, chosen, offered)),
            n_jobs=judging.parallelization.n_jobs(),
            use_cluster=judging.parallelization.uses_cluster(),
        )
        self.picks_, self.selected_channels_ = picks, _toggled(chosen, picks)

    def _picks(self, search: Search, start: list[str], offered: TimeSeries) -> list[str]:
        """The channels to remove from ``start``, or to add to it, in turn."""
        if self.reads_history():
            left = [name for name in channel_names(offered) if name not in start]
            count = min(self._wanted() - len(start), len(left))
        else:
            left, count = list(start), len(start) - self._wanted()
        picks: list[str] = []
        while len(picks) < count:
            trials = search.evaluate([{"channels": _toggled(start, [*picks, n])} for n in left])
            if not any(trial.is_complete for trial in trials):
                raise no_winner(trials)
            # Sums in another order differ in their last digits, which must not break a tie.
            worth = {
                name: round(trial.objective, 12) if trial.is_complete else -math.inf
                for name, trial in zip(left, trials, strict=True)
            }
            ranked = sorted(left, key=worth.__getitem__, reverse=True)
            picks += ranked[: min(self._per_step(), count - len(picks))]
            left = [name for name in left if name not in picks]
        return picks

    def _execute(self, data: TimeSeries) -> TimeSeries:
        return self._candidates(data).with_channels(self.selected_channels_)

    def _state(self) -> Mapping[str, Any]:
        return {"selected_channels": self.selected_channels_, "picks": self.picks_}


def _toggled(channels: Sequence[str], picks: Sequence[str]) -> list[str]:
    """The channels without those picks that are among them, and followed by the other picks."""
    kept = [name for name in channels if name not in picks]
    return [*kept, *(name for name in picks if name not in channels)]
