"""The swarm: climbers that share one surrogate, one record and one pruning rule."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle, zip_longest
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ...loop import Search
from ...pruning import Optimistic
from ...trial import Trial
from .climber import Climber, Surrogate, climb, nearest_ring, spread_out
from .evidence import MAX_POINTS, Evidence
from .gp import GaussianProcess
from .lattice import Lattice, State
from .racing import Racing
from .tpe import ParzenEstimator

#: Random states among which the seeds are chosen, and a respawn.
_SEED_POOL, _RESPAWN_POOL = 100, 40
_SEEDS = 6

Proposal = tuple[Climber, State]


@dataclass
class SwarmRecord:
    """What the swarm has to say beyond the trials."""

    climbers: list[Climber] = field(default_factory=list)
    #: Respawns: the first climbers do not count.
    climbers_spawned: int = 0
    climbers_merged: int = 0
    plateau_escapes: int = 0
    stopped_early: bool = False


class Swarm:
    """Runs one search.

    ``parzen`` guides the climbers instead of the Gaussian process, which in any case estimates
    candidates from some of their folds. With a ``blinder`` the swarm sees only the folds that
    this rule would have run, so that it goes the same way whether or not the rule is in force.
    """

    def __init__(
        self,
        search: Search,
        lattice: Lattice,
        model: GaussianProcess,
        parzen: ParzenEstimator | None,
        blinder: Optimistic | None,
        *,
        n_climbers: int,
        climber_patience: int,
        max_neighbor_radius: int,
        early_stopping_patience: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.search, self.lattice, self.rng = search, lattice, rng
        self.n_climbers = n_climbers
        self.climber_patience = climber_patience
        self.max_neighbor_radius = max_neighbor_radius
        self.early_stopping_patience = early_stopping_patience or math.inf
        self._model, self._parzen, self._blinder = model, parzen, blinder
        self._surrogate: Surrogate = parzen or model
        self._racing = search.rule if isinstance(search.rule, Racing) else None
        self._evidence = Evidence(lattice, search.n_folds, search.objective.std_weight)
        self._stands: dict[Climber, Trial] = {}  # where each active climber is
        self._best: Trial | None = None
        self._evaluations_at_best = 0
        self.record = SwarmRecord()

    def run(self, start: State | None = None) -> SwarmRecord:
        """Search until the budget or the grid is used up. ``start`` is the first seed."""
        self._set_pace()
        probes, resumed = self._admit(self._seeds(start)), list[Trial]()
        while True:
            self._evaluate([*resumed, *(trial for _, trial in probes)])
            probes = [(climber, trial) for climber, trial in probes if trial.outcomes]
            with _one_thread():
                self._learn([trial for _, trial in probes])
                self._move(probes)
                if not self.search.has_budget:
                    break
                self._set_pace()
                resumed = self._resume(last=False)
                probes = self._admit(self._propose(self._room(resumed)))
                if not probes and not resumed and not (resumed := self._resume(last=True)):
                    break
        self.record.climbers = [climber for climber in self.record.climbers if climber.path]
        scores = {trial.notes["state"]: trial.score for trial in self._evidence.trials}
        for climber in self.record.climbers:
            climber.current_score = scores[climber.current_state]
        return self.record

    def _seeds(self, start: State | None) -> list[Proposal]:
        """States far apart, dealt out to the climbers. Each will start at the best of its own."""
        room = self._room([])
        count = min(room, max(self.n_climbers, min(_SEEDS, room // 3)))
        pool = [start] if start else []
        pool += self.lattice.sample(max(_SEED_POOL, 2 * count), self.rng, pool)
        seeds = spread_out(self.lattice, pool, count)
        return list(zip(cycle([self._new_climber() for _ in seeds[: self.n_climbers]]), seeds))

    def _room(self, resumed: Sequence[Trial]) -> int:
        """How many new candidates the budget allows, if one of them must be able to finish."""
        search, n_folds = self.search, self.search.n_folds
        if self.record.stopped_early or (resumed and search.best is None):
            return 0
        fits = search.max_fits - search.n_fits - sum(n_folds - len(t.values) for t in resumed)
        each = self._racing.probe_folds if self._racing else n_folds
        by_fits = (fits - n_folds + each) / each
        return int(max(0, min(by_fits, search.max_evaluations - search.n_evaluations)))

    def _set_pace(self) -> None:
        if self._racing:
            self._racing.set_pace(self.search, self.lattice.size)

    def _resume(self, last: bool) -> list[Trial]:
        if not self._racing:
            return []
        count = math.ceil(self.n_climbers / 4)
        return self._racing.resume(self.search, self._model, count, last)

    def _propose(self, room: int) -> list[Proposal]:
        """Let every climber climb, and return the most promising of the places they reach.

        For each retired climber a new one sets out from where the surrogate knows least.
        """
        if not room:
            return []
        starts, escaping = self._first_steps()
        fresh = [[state] for state in self._most_uncertain(self.n_climbers - len(starts))]
        ends = climb(
            self.lattice, self._surrogate, [*starts.values(), *fresh], self._evidence.visited
        )
        claims: dict[State, Climber | None] = {}
        for climber, (state, _) in zip_longest(starts, ends):
            if claims.setdefault(state, climber) is not climber and climber is not None:
                self._retire(climber, "merged")
                self.record.climbers_merged += 1

        # Small rounds save fits, but late in a long search they only cost the surrogate's time.
        is_early = self.search.n_evaluations < 2 * MAX_POINTS
        share = self._racing.pace.proposals if self._racing and is_early else 1
        heights = dict(ends)
        chosen = sorted(claims, key=lambda state: -heights[state])
        chosen = chosen[: min(room, math.ceil(share * self.n_climbers))]
        self.record.climbers_spawned += sum(claims[state] is None for state in chosen)
        self.record.plateau_escapes += sum(claims[state] in escaping for state in chosen)
        return [(claims[state] or self._new_climber(), state) for state in chosen]

    def _first_steps(self) -> tuple[dict[Climber, list[State]], set[Climber]]:
        """Where each climber may go, the leading one first, and who must jump to get there.

        One that is boxed in retires.
        """
        steps, escaping = {}, set()
        for climber in self._by_rank():
            here, visited = self._evidence.state_of(self._stands[climber]), self._evidence.visited
            free, radius = nearest_ring(
                self.lattice, here, visited, self.max_neighbor_radius, self.rng
            )
            if free:
                steps[climber] = free
                if radius > 1:
                    escaping.add(climber)
            else:
                self._retire(climber, "stagnated")
        return steps, escaping

    def _most_uncertain(self, count: int) -> list[State]:
        pool = self.lattice.sample(_RESPAWN_POOL, self.rng, self._evidence.visited) if count else []
        if not pool:
            return []
        uncertainty = self._surrogate.uncertainty(self.lattice.coordinates(pool))
        return [pool[index] for index in np.argsort(-uncertainty, kind="stable")[:count]]

    def _admit(self, proposals: Iterable[Proposal]) -> list[tuple[Climber, Trial]]:
        probes = []
        for climber, state in proposals:
            trial = self.search.admit(self.lattice.params(state))
            assert trial is not None, "_room keeps to the budget"
            if not trial.notes:
                indices = self.lattice.indices(state)
                trial.notes.update(state=indices, climber_id=climber.id, climber_step=None)
                if self._racing:
                    self._racing.probe(trial, self._fold_use(state))
            self._evidence.add(state, trial)
            probes.append((climber, trial))
        return probes

    def _fold_use(self, state: State) -> np.ndarray:
        # Until a complete candidate shows how the folds differ, all compare on the same ones.
        if self.search.best is None:
            return np.zeros(self.search.n_folds)
        return self._model.fold_use(self.lattice.coordinates([state]))[0]

    def _evaluate(self, trials: list[Trial]) -> None:
        if self._blinder:
            self._blinder.begin_round(self.search)
        trials = [trial for trial in trials if self._racing or not trial.outcomes]
        self.search.run(trials)
        for trial in trials:
            if self._blinder:
                self._evidence.tell(trial, self._blinder.would_have_seen(trial))
            else:
                self._evidence.tell(trial, None if trial.error else trial.values)

    def _learn(self, probed: list[Trial]) -> None:
        best = [self.search.best] if self.search.best else []
        self._model.fit(self._evidence.targets([*best, *probed, *self._stands.values()]))
        if self._parzen:
            self._parzen.fit(self._model.targets.coordinates, self._model.means)

    def _move(self, probes: list[tuple[Climber, Trial]]) -> None:
        """Move each climber to its proposal if that is better, and retire those that stagnate."""
        for climber, trial in sorted(probes, key=lambda probe: -self._model.mean_of(probe[1])):
            here = self._stands.get(climber)
            if here is None or self._model.mean_of(trial) > self._model.mean_of(here):
                self._place(climber, trial)
            elif self._best is not None:
                climber.stagnation_count += 1

        best = self.search.best
        if best is not None and best is not self._best:
            self._best, self._evaluations_at_best = best, self.search.n_evaluations
            if self._stands and best not in self._stands.values():
                self._place(self._by_rank()[-1], best)
        if self.search.n_evaluations - self._evaluations_at_best >= self.early_stopping_patience:
            self.record.stopped_early = best is not None

        for climber, trial in list(self._stands.items()):
            if climber.stagnation_count >= self.climber_patience and trial is not best:
                self._retire(climber, "stagnated")

    def _by_rank(self) -> list[Climber]:
        return sorted(self._stands, key=lambda c: -self._model.mean_of(self._stands[c]))

    def _new_climber(self) -> Climber:
        self.record.climbers.append(Climber(len(self.record.climbers)))
        return self.record.climbers[-1]

    def _place(self, climber: Climber, trial: Trial) -> None:
        self._stands[climber] = trial
        if trial.notes["climber_id"] == climber.id:
            trial.notes["climber_step"] = len(climber.path)
        climber.path.append(trial.notes["state"])
        climber.stagnation_count = 0

    def _retire(self, climber: Climber, status: Any) -> None:
        del self._stands[climber]
        climber.status = status


def _one_thread() -> Any:
    """Threads slow down algebra of this size, and their number would change its rounding."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = cache(ThreadpoolController)
