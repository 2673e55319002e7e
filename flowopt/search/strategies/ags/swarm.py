"""The swarm: climbers that share one surrogate, one record and one pruning rule."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle, zip_longest
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ...choices import Leaders
from ...loop import Search
from ...pruning import Optimistic
from ...space import Space
from ...trial import Trial
from .backlog import Backlog
from .budget import Budget, Need
from .climber import Climber, Surrogate, climb, nearest_ring
from .evidence import MAX_POINTS, Evidence
from .finale import Finale
from .gp import GaussianProcess
from .lattice import Lattice, State
from .racing import Racing
from .seeds import seeds
from .sizing import Sizing
from .thrift import Thrifty
from .tpe import ParzenEstimator

#: Random states among which a respawn is chosen.
_RESPAWN_POOL = 40
_SEEDS, _SEEDS_IN_RANGES = 6, 8
#: Racing's rounds are small, so it plans the next while so many fits are still outstanding.
_AHEAD = 2
#: A budget for more whole candidates than this makes a long search.
_LONG_SEARCH = 100
#: Among so many first candidates, only this share of the proposals is tried.
_FIRST_CANDIDATES, _FIRST_SHARE = 40, 0.25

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
        space: Space,
        lattice: Lattice,
        sizing: Sizing,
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
        self._sizing = sizing
        self._backlog = Backlog(search, sizing, self._fits_ahead())
        self._budget = Budget(search, self._backlog)
        self._finale = Finale(search, self._budget, Leaders(search, space), sizing)
        self._defaults = space.defaults
        self._seeds: deque[Proposal] = deque()
        self._visited: set[State] = set()
        self._states: dict[Trial, State] = {}
        #: The trials whose first folds are outstanding, with the climbers that proposed them.
        self._probes: dict[Trial, Climber] = {}
        #: Where each active climber is, and where each climber has been.
        self._stands: dict[Climber, Trial] = {}
        self._paths: dict[Climber, list[Trial]] = {}
        self._best: Trial | None = None
        self._evaluations_at_best = 0
        self.record = SwarmRecord()

    def run(self) -> SwarmRecord:
        """Search until the budget or the grid is used up."""
        self._deal_seeds()
        self._explore(is_before_finale=True)
        self._run_finale()
        self._explore(is_before_finale=False)  # with what the finale has left over
        self._digest(self._backlog.abandon())
        self._sizing.rule_out_lucky_forests()
        self.record.climbers = [each for each in self.record.climbers if each in self._paths]
        for climber, path in self._paths.items():
            climber.path = [trial.notes["state"] for trial in path]
            climber.current_score = path[-1].score
        return self.record

    def _fits_ahead(self) -> int:
        """How many fits may be outstanding when a round is planned, on any number of workers."""
        search = self.search
        if not self._racing or search.max_time < math.inf:  # then the backlog follows the workers
            return 0
        # On a short search of listed values, planning ahead costs as many fits as it saves time.
        if not self.lattice.n_long_axes and search.max_fits <= _LONG_SEARCH * search.n_folds:
            return 0
        return min(_AHEAD, search.n_folds - 1)  # never a whole candidate

    def _deal_seeds(self) -> None:
        """States far apart, dealt out to the climbers. Each will start at the best of its own."""
        self._set_pace()
        room, usual = self._room(), _SEEDS_IN_RANGES if self.lattice.has_ranges else _SEEDS
        count = min(room, max(self.n_climbers, self._backlog.vacancies, min(usual, room // 3)))
        states = seeds(self.lattice, self._defaults, count, room, self.rng)
        climbers = [self._new_climber() for _ in states[: self.n_climbers]]
        self._seeds.extend(zip(cycle(climbers), states))

    def _explore(self, *, is_before_finale: bool) -> None:
        """Plan fits and learn from them, until the budget has room for no more."""
        while self.search.has_budget:
            self._budget.held = self._finale.need() if is_before_finale else Need()
            with _one_thread():
                is_planned = self._backlog.vacancies > 0 and self._plan()
            if not is_planned:
                if not self._backlog:
                    break
                self._digest(self._backlog.collect())

    def _run_finale(self) -> None:
        self._budget.held = Need()
        for trial in self._finale.leaders():
            if self._budget.can_complete(trial):
                self._complete(trial)
        for forest in self._finale.forests():
            if self.search.has_budget and (grown := self._finale.grown(forest)):
                self._states[grown] = self._states[forest]
                self._complete(grown)

    def _complete(self, trial: Trial) -> None:
        self._backlog.promise(trial, self.search.n_folds)
        self._backlog.add([trial], to_the_end=True)
        while self._backlog and self.search.has_budget:
            self._digest(self._backlog.collect())

    def _plan(self) -> bool:
        """Hand out a round of races and of new candidates. False if there are none for now."""
        self._set_pace()
        resumed = self._resume(last=False)
        # On one worker a race has the time to itself if it is the first, or one of the last.
        is_urgent = self.search.best is None or self._budget.is_closing
        room = 0 if resumed and is_urgent and not self._backlog.is_eager else self._room()
        proposals = self._next_seeds(room) or self._propose(room)
        if not proposals and not resumed and not self._probes:
            resumed = self._resume(last=True)
        if not proposals and not resumed:
            return False
        probes = self._admit(proposals)
        self.search.rule.begin_round(self.search)
        if self._blinder:
            self._blinder.begin_round(self.search)
        self._digest(self._backlog.add([*resumed, *probes]))
        return True

    def _next_seeds(self, room: int) -> list[Proposal]:
        # With a time limit the clock is read between them, since a fit may take any time.
        count = min(
            room, len(self._seeds), self._backlog.vacancies if self._budget.is_timed else room
        )
        return [self._seeds.popleft() for _ in range(count)]

    def _room(self) -> int:
        """How many new candidates there may be."""
        return 0 if self.record.stopped_early else self._budget.room(self._first_folds())

    def _first_folds(self) -> int:
        return self._racing.probe_folds if self._racing else self.search.n_folds

    def _set_pace(self) -> None:
        if self._racing:
            self._racing.set_pace(self.search, self.lattice.size, self._budget)

    def _resume(self, last: bool) -> list[Trial]:
        if not self._racing or not self._evidence.trials:
            return []
        count = math.ceil(self.n_climbers / 4)
        return self._racing.resume(
            self.search, self._model, self._backlog, self._budget, count=count, last=last
        )

    def _propose(self, room: int) -> list[Proposal]:
        """Let every climber climb, and return the most promising of the places they reach.

        For each retired climber a new one sets out from where the surrogate knows least.
        """
        if not room or not self._evidence.trials:
            return []
        if self._probes:
            self._model.expect(self.lattice.coordinates([self._states[t] for t in self._probes]))
        starts, escaping = self._first_steps()
        fresh = [[state] for state in self._most_uncertain(self.n_climbers - len(starts))]
        if starts and not fresh and self.lattice.has_ranges:
            # The last climber may leave its hill for anywhere that is rated higher.
            starts[[*starts][-1]] += self.lattice.sample(_RESPAWN_POOL, self.rng, self._visited)
        ends = climb(self.lattice, self._guide(), [*starts.values(), *fresh], self._visited)
        claims: dict[State, Climber | None] = {}
        for climber, (state, _) in zip_longest(starts, ends):
            if claims.setdefault(state, climber) is not climber and climber is not None:
                self._retire(climber, "merged")
                self.record.climbers_merged += 1

        heights = dict(ends)
        chosen = sorted(claims, key=lambda state: -heights[state])
        chosen = chosen[: min(room, math.ceil(self._share_to_try() * self.n_climbers))]
        self.record.climbers_spawned += sum(claims[state] is None for state in chosen)
        self.record.plateau_escapes += sum(claims[state] in escaping for state in chosen)
        return [(claims[state] or self._new_climber(), state) for state in chosen]

    def _guide(self) -> Surrogate:
        if not self._budget.is_timed:
            return self._surrogate
        targets = self._model.targets
        seconds = [self._backlog.seconds[trial] for trial in targets.indices]
        return Thrifty(self._surrogate, targets.coordinates, seconds, self._budget.share_spent)

    def _share_to_try(self) -> float:
        """Small rounds save fits, but late in a long search they only cost the surrogate's time."""
        done = self.search.n_evaluations
        if not self._racing or done >= 2 * MAX_POINTS:
            return 1
        # In ranges, climbers that know little all leap to much the same place.
        if self.lattice.has_ranges and done < _FIRST_CANDIDATES:
            return _FIRST_SHARE
        return self._racing.pace.proposals

    def _first_steps(self) -> tuple[dict[Climber, list[State]], set[Climber]]:
        """Where each climber may go, the leading one first, and who must jump to get there.

        One that is boxed in retires.
        """
        steps, escaping = {}, set()
        places = {climber: self._stands[climber] for climber in self._by_rank()}
        for trial, climber in self._probes.items():
            if climber.status == "active":  # a new climber goes on from where it is about to stand
                places.setdefault(climber, trial)
        for climber, trial in places.items():
            free, radius = nearest_ring(
                self.lattice, self._states[trial], self._visited, self.max_neighbor_radius, self.rng
            )
            if free:
                steps[climber] = free
                if radius > 1:
                    escaping.add(climber)
            else:
                self._retire(climber, "stagnated")
        return steps, escaping

    def _most_uncertain(self, count: int) -> list[State]:
        pool = self.lattice.sample(_RESPAWN_POOL, self.rng, self._visited) if count > 0 else []
        if not pool:
            return []
        uncertainty = self._surrogate.uncertainty(self.lattice.coordinates(pool))
        return [pool[index] for index in np.argsort(-uncertainty, kind="stable")[:count]]

    def _admit(self, proposals: Iterable[Proposal]) -> list[Trial]:
        """The new trials for these states. Where grids overlap, two states share one trial."""
        probes = []
        for climber, state in proposals:
            trial = self.search.admit(self.lattice.params(state))
            assert trial is not None, "_room keeps to the budget"
            self._visited.add(state)
            if trial not in self._states:
                self._states[trial], self._probes[trial] = state, climber
                indices = self.lattice.indices(state)
                trial.notes.update(state=indices, climber_id=climber.id, climber_step=None)
                self._backlog.promise(trial, self._first_folds())
                if self._racing:
                    self._start_probe(trial, self._racing)
                probes.append(trial)
        return probes

    def _start_probe(self, trial: Trial, racing: Racing) -> None:
        state, best = self._states[trial], self.search.best
        # Until a complete candidate shows how the folds differ, all compare on the same ones.
        fold_use = np.zeros(self.search.n_folds)
        if best is not None:
            fold_use = self._model.fold_use(self.lattice.coordinates([state]))[0]
        fold, *others = racing.probe(trial, fold_use)
        scale = self._model.targets.scale if len(self._evidence.trials) >= _SEEDS // 2 else None
        # Another alternative's best is no rival: each is to show what it can do.
        has_rival = best is not None and self._states[best][0] == state[0] and not others
        self._sizing.add(trial, state[0])
        self._sizing.set_stops(trial, fold, scale, has_rival)

    def _digest(self, trials: list[Trial]) -> None:
        """Learn from trials that have come to rest, and move the climbers that proposed them."""
        if not trials:
            return
        for trial in trials:
            self._evidence.add(self._states[trial], trial)
            if self._blinder and trial in self._probes:
                self._evidence.tell(trial, self._blinder.would_have_seen(trial))
            elif not self._blinder:
                self._evidence.tell(trial, None if trial.error else self._sizing.promise(trial))
        probes = [(self._probes.pop(trial), trial) for trial in trials if trial in self._probes]
        with _one_thread():
            self._learn([trial for _, trial in probes])
        self._move(probes)

    def _learn(self, probed: list[Trial]) -> None:
        best = [self.search.best] if self.search.best else []
        self._model.fit(self._evidence.targets([*best, *probed, *self._stands.values()]))
        if self._parzen:
            self._parzen.fit(self._model.targets.coordinates, self._model.means)

    def _move(self, probes: list[tuple[Climber, Trial]]) -> None:
        """Move each climber to its proposal if that is better, and retire those that stagnate."""
        for climber, trial in sorted(probes, key=lambda probe: -self._model.mean_of(probe[1])):
            here = self._stands.get(climber)
            if climber.status != "active":  # it retired while the fit was running
                self._paths.setdefault(climber, [trial])
            elif here is None or self._model.mean_of(trial) > self._model.mean_of(here):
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
        path = self._paths.setdefault(climber, [])
        if trial.notes["climber_id"] == climber.id:
            trial.notes["climber_step"] = len(path)
        path.append(trial)
        climber.stagnation_count = 0

    def _retire(self, climber: Climber, status: Any) -> None:
        self._stands.pop(climber, None)
        climber.status = status


def _one_thread() -> Any:
    """Threads slow down algebra of this size, and their number would change its rounding."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = cache(ThreadpoolController)
