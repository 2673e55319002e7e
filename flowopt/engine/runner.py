"""Trains and scores chains in one process."""

import re
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import cache, cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np

from ..context import current_context, use_context
from ..data import Batch, PredictionVector
from ..data.predictions import has_array, read_only
from ..errors import describe
from ..node.base import BaseNode
from ..node.branching import TrainedBranch
from ..node.label_free import named
from ..search.trial import Outcome
from .cache import Cache, size_of
from .families.equivalence import Equivalence
from .families.peers import Peers
from .families.registry import families_of
from .growth import Grow, grow
from .journal.checksums import checksums
from .plan import ROOT, Chain, Step, all_steps, paths
from .problem import PartlyScored, Problem, Stage
from .savings import SHARED, StepFit, Work
from .seeding import SCORING, start_step
from .sharing import SharedInput, StepWork, peers_by_input
from .windows import unshared

#: How NumPy, Cython, numba and Python itself say that an array may not be written to.
_WRITE_REFUSED = re.compile(
    r"^(?=.*(read.?only|write?able|not acceptable))"
    r".*(array|buffer|destination|memory|output|writeback)",
    re.IGNORECASE | re.DOTALL,
)
_NO_PEERS = Peers()
_TOO_LARGE = "the data is larger than cache_mb"
#: Below this size, a spare copy of the data is small beside the libraries that a process loads.
_LARGE_BYTES = 2**24


class _CannotShare(Exception):
    """Sharing itself is in the way, for the reason given. The chain may still work alone."""


class Runner:
    """Each process that works on a problem has one, with its own cache."""

    def __init__(self, problem: Problem, cache_mb: float) -> None:
        self.problem = problem
        self.cache = Cache(cache_mb * 2**20)
        _keep_freed_memory()
        # Stand-ins in the cache refer to it, so it would stay until the garbage collector came.
        weakref.finalize(self, self.cache.clear)
        # The latest chain's stages by depth: the next chain can use them however small the cache.
        self._latest: dict[Hashable, tuple[tuple[int | None, int], SharedInput]] = {}
        self._peers: dict[int, Peers] = {}
        self._allows_stand_ins = problem.allows_stand_ins()
        #: For each step that the running chain has begun to train, by its key: the work that
        #: it was offered, or why it was offered none.
        self._trained: dict[int, StepWork | str] = {}

    def begin_round(self, chains: Iterable[Chain]) -> None:
        """Hear of all chains that are about to be run, on any fold. It changes time only."""
        self._peers = peers_by_input(path for chain in chains for path in paths(chain))

    def forget_folds(self) -> None:
        """Free what was shared on the folds so far. What serves all folds has ``None`` for one."""
        self._latest = {depth: each for depth, each in self._latest.items() if each[0][0] is None}
        self.cache.clear(spared=lambda key: key[0] is None)

    def run(self, chain: Chain, fold: int, with_checksums: bool = False) -> Work:
        started = perf_counter()
        run = self.problem.folds[fold].run
        try:
            with nullcontext() if run == current_context().run else use_context(run=run):
                if isinstance(chain[-1].node, Grow):
                    (outcome, stage), chain = self._grown(chain, fold), chain[:-1]
                else:
                    outcome, stage = self._outcome(chain, fold)
            sums = checksums(stage) if with_checksums and stage is not None else ()
            seconds = perf_counter() - started
            return Work(outcome, len(self._trained), seconds, self._fits(chain), checksums=sums)
        finally:
            self._trained = {}

    def _fits(self, chain: Chain) -> tuple[StepFit, ...]:
        """A step that was not trained now came from the cache, unless one before it failed."""
        fits, untallied = [], self._trained.copy()
        for step in all_steps(chain):
            work = untallied.pop(step.key, SHARED)
            fits.append(StepFit(step.node.name, work if isinstance(work, str) else work.reason))
            if self._trained and not untallied:
                break
        return tuple(fits)

    def _grown(self, chain: Chain, fold: int) -> tuple[Outcome, Stage | None]:
        return grow(
            chain,
            lambda sized, sizes: self._outcome(sized, fold, sizes),
            lambda stage: self._judged(stage, fold),
            self.cache.clock.now,
            may_share=self.problem.share,
        )

    def _outcome(
        self, chain: Chain, fold: int, sizes: Sequence[int] = ()
    ) -> tuple[Outcome, Stage | None]:
        """The outcome, with the last stage unless the fit has failed.

        A failure is the candidate's own, and is not tried again, unless sharing caused it.
        """
        try:
            if (obstacle := self._obstacle(chain)) is None:
                try:
                    stage = self._own_copy(self._shared_stage(chain, fold, sizes))
                    return self._judged(stage, fold), stage
                except Exception as error:
                    if (obstacle := _caused_by_sharing(error)) is None:
                        raise
            stage = self._plain_stage(chain, fold, obstacle)
            return self._judged(stage, fold), stage
        except PartlyScored as partly:
            return Outcome(partly.score, str(partly), stage.seconds, details=partly.details), None
        except Exception as error:
            if self.problem.raises_failures():
                raise
            return Outcome(error=describe(error)), None

    def _obstacle(self, chain: Chain) -> str | None:
        """Why the chain has to be fitted from scratch, if it has."""
        if not self.problem.share:
            return "share=False"
        if not self.problem.is_search and any(step.node.stores() for step in chain):
            return "the fitted estimators are stored"
        if len(chain) == 1 and self._is_too_large and _shares_only_input(chain[0].node):
            return _TOO_LARGE
        return None

    @cached_property
    def _is_too_large(self) -> bool:
        """Whether a search's folds are too large to be kept for the next candidate."""
        arrays: dict[int, int] = {}
        n_bytes = size_of(self.problem.data.X, arrays) + sum(arrays.values())
        return self.problem.is_search and n_bytes > max(self.cache.max_bytes, _LARGE_BYTES)

    def _own_copy(self, stage: Stage) -> Stage:
        """A judge that is given the estimators may change them, so it gets copies."""
        if self._allows_stand_ins:
            return stage
        try:
            return stage._replace(fitted=(*deepcopy(stage.fitted[:-1]), stage.fitted[-1]))
        except Exception as error:
            raise _CannotShare("a step cannot be copied for the scorer") from error

    def _judged(self, stage: Stage, fold: int) -> Outcome:
        start_step(fold, SCORING)
        started = self.cache.clock.now()
        score, details = self.problem.judge(stage, self.problem.folds[fold])
        score_time = stage.test_seconds + self.cache.clock.now() - started
        return Outcome(score, None, stage.seconds, score_time, details)

    def _plain_stage(self, chain: Chain, fold: int, reason: str) -> Stage:
        """The fold after all steps of ``chain``, each with an input of its own to write to."""
        if reason == _TOO_LARGE:  # then only one copy of the fold may exist at a time
            self._latest.clear()
        train, test = map(unshared, self.problem.parts(self.problem.data, self.problem.folds[fold]))
        stage = Stage(train.replace(disposable=train.X) if reason == _TOO_LARGE else train, test)
        return self._from_scratch(stage, chain, fold, reason)

    def _from_scratch(self, stage: Stage, chain: Chain, fold: int, reason: str) -> Stage:
        for step in chain:
            if step.branches:
                ends = [self._from_scratch(_copied(stage), b, fold, reason) for b in step.branches]
                stage = self._join(stage, step, ends)
            else:
                stage = self._advance(stage, step, fold, reason)
        return stage

    def _shared_stage(self, chain: Chain, fold: int, sizes: Sequence[int] = ()) -> Stage:
        """The fold after all steps of ``chain``; the stages before its last step are kept.

        ``sizes`` are those that the last step, an ensemble, is to go through.
        """
        if not chain or chain[-1].runs_once:
            return self._split(chain, fold)
        upstream, step = chain[:-1], chain[-1]
        source = self._kept_stage(upstream, fold)
        if step.branches:
            ends = [self._kept_stage(upstream + branch, fold).stage for branch in step.branches]
            return _read_only_stage(self._join(source.stage, step, ends))
        work: StepWork | str
        if step.node.retrain:
            work = "it is retrained"
        elif not self._allows_stand_ins:
            work = "the scorer takes the estimator"
        else:
            restart = partial(start_step, fold, len(upstream))
            work = StepWork(
                self.cache, source, self._peers.get(source.upstream, _NO_PEERS), restart, sizes
            )
        return _read_only_stage(self._advance(source.stage, step, fold, work))

    def _kept_stage(self, chain: Chain, fold: int) -> SharedInput:
        key = chain[-1].key if chain else ROOT
        return self._kept(len(chain), (fold, key), lambda: self._shared_stage(chain, fold))

    def _split(self, chain: Chain, fold: int) -> Stage:
        """The fold after steps that are all row-wise, and so have run on all rows at once."""
        try:
            whole = self._on_all_rows(chain)
        except Exception as error:
            if self._covers_all_rows(fold):
                raise
            raise _CannotShare("a row-wise step fails on rows of other folds") from error
        rows = self.problem.folds[fold]
        train, test = self.problem.parts(whole.train, rows)
        train, test = named(train, [whole.train], rows.train), named(test, [whole.train], rows.test)
        per_row = whole.seconds / max(len(whole.train), 1)
        return _read_only_stage(
            Stage(train, test, whole.fitted, per_row * len(train), per_row * len(test))
        )

    def _covers_all_rows(self, fold: int) -> bool:
        rows = self.problem.folds[fold]
        return len(np.union1d(rows.train, rows.test)) == len(self.problem.data)

    def _on_all_rows(self, chain: Chain) -> Stage:
        """A stage whose training part is all the data, after row-wise steps."""
        if not chain:
            return Stage(_read_only(self.problem.data), Batch(()))

        def advanced() -> Stage:
            stage = self._on_all_rows(chain[:-1])
            if branches := chain[-1].branches:
                ends = [self._on_all_rows(chain[:-1] + branch) for branch in branches]
                return _read_only_stage(self._join(stage, chain[-1], ends))
            data = stage.train
            if len(chain) == 1 and has_array(data) and not data.X.flags.c_contiguous:
                # The memory layout decides how sums round, so it has to be that of a fold's rows.
                in_rows = data.replace(X=data.X[np.arange(len(data))])
                stage = stage._replace(train=named(in_rows, [data], "contiguous"))
            reason = "run once for all folds"
            return _read_only_stage(self._advance(stage, chain[-1], None, reason))

        return self._kept(("all rows", len(chain)), (None, chain[-1].key), advanced).stage

    def _kept(
        self, depth: Hashable, key: tuple[int | None, int], compute: Callable[[], Stage]
    ) -> SharedInput:
        """``key`` is a fold and the key of a step."""
        if depth not in self._latest or self._latest[depth][0] != key:
            self._latest.pop(depth, None)
            stage, identity = self.cache.get(key, lambda: (compute(), object()))
            self._latest[depth] = (key, SharedInput(stage, identity, key[1]))
        return self._latest[depth][1]

    def _advance(self, stage: Stage, step: Step, fold: int | None, work: StepWork | str) -> Stage:
        """Train one more step. ``work`` is what it may share, or why it may share nothing."""
        position, clock = len(stage.fitted), self.cache.clock
        self._trained[step.key] = work
        self.cache.begin_fit()
        start_step(fold, position)
        started = clock.now()
        node, offered = step.node.fresh(), None if isinstance(work, str) else work
        train = self.problem.train(stage, node, fold, offered)
        trained = clock.now()
        test = node.execute_held_out(stage.test) if len(stage.test) else stage.test
        seconds = (stage.seconds + trained - started, stage.test_seconds + clock.now() - trained)
        return Stage(train, test, (*stage.fitted, node), *seconds)

    def _join(self, stage: Stage, step: Step, ends: Sequence[Stage]) -> Stage:
        """The stage after a step with branches, from the one before it and the branches' ends."""
        self._trained[step.key] = "it only joins its branches"
        node: Any = step.node.fresh()
        branches = [TrainedBranch(end.fitted[len(stage.fitted) :], end.train) for end in ends]
        return Stage(
            node.adopt(branches, stage.train),
            node.joined([end.test for end in ends]) if len(stage.test) else stage.test,
            (*stage.fitted, node),
            stage.seconds + sum(end.seconds - stage.seconds for end in ends),
            stage.test_seconds + sum(end.test_seconds - stage.test_seconds for end in ends),
        )


@cache
def _keep_freed_memory() -> None:
    """Let a fit reuse the memory of the one before: new pages can take a quarter of its time.

    glibc keeps up to twice the largest block that was freed (see ``mallopt(3)``). This one is never
    written to, and so costs nothing.
    """
    np.empty(2**24, np.uint8)


def _shares_only_input(node: BaseNode) -> bool:
    """Whether it is an estimator that no family serves, so that it would only copy its input."""
    estimator = getattr(node, "estimator", None)
    if estimator is None or isinstance(estimator, BaseNode):
        return False
    return all(isinstance(family, Equivalence) for family in families_of(type(estimator)))


def _caused_by_sharing(error: BaseException | None) -> str | None:
    """The reason to fit the chain once more from scratch, if the error gives one."""
    if isinstance(error, _CannotShare):
        return str(error)
    seen = set()
    while error is not None and id(error) not in seen and not isinstance(error, OSError):
        if _WRITE_REFUSED.search(str(error)):
            return "a step writes to its input"
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return None


def _copied(stage: Stage) -> Stage:
    """For a branch that is fitted from scratch, and so may write to its input."""
    train, test = (
        part.replace(X=part.X.copy(order="K")) if has_array(part) else part for part in stage[:2]
    )
    return stage._replace(train=train, test=test)


def _read_only_stage(stage: Stage) -> Stage:
    if isinstance(stage.train, PredictionVector):  # predictions are left as they are
        return stage
    return Stage(_read_only(stage.train), _read_only(stage.test), *stage[2:])


def _read_only(data: Batch) -> Batch:
    return named(read_only(data), [data])
