"""Trains and scores chains in one process."""

import weakref
from collections.abc import Callable, Hashable, Iterable
from copy import deepcopy
from time import perf_counter
from typing import Any

import numpy as np

from ..context import use_context
from ..data import Batch, PredictionVector
from ..errors import FlowoptError, describe
from ..node.base import BaseNode
from ..search.trial import Outcome
from .cache import Cache
from .plan import ROOT, Chain
from .problem import Problem, Stage
from .savings import Work
from .sharing import FoldWork


class PartlyScored(Exception):
    """Some of a fit's metrics failed. A judge raises this to keep the others."""

    def __init__(self, cause: str, score: float, details: Any) -> None:
        super().__init__(cause)
        self.score, self.details = score, details


class Runner:
    """Each process that works on a problem has one, with its own cache."""

    def __init__(self, problem: Problem, cache_mb: float) -> None:
        self.problem = problem
        self.cache = Cache(cache_mb * 2**20)
        # Stand-ins in the cache refer to it, so it would stay until the garbage collector came.
        weakref.finalize(self, self.cache.clear)
        # The latest chain's stages by depth: the next chain can use them however small the cache.
        self._latest: dict[Hashable, tuple[Hashable, FoldWork]] = {}
        self._steps_trained = 0
        self._allows_stand_ins = problem.allows_stand_ins()

    def begin_round(self, chains: Iterable[Chain]) -> None:
        """Hear of all chains that are about to be run, on any fold. It changes time only."""
        self._round = list(chains)

    def run(self, chain: Chain, fold: int) -> Work:
        started, self._steps_trained = perf_counter(), 0
        with use_context(run=self.problem.folds[fold].run):
            outcome = self._outcome(chain, fold)
        return Work(outcome, self._steps_trained, perf_counter() - started)

    def _outcome(self, chain: Chain, fold: int) -> Outcome:
        # What is stored has to be the estimators themselves.
        may_share = self.problem.is_search or not any(step.node.stores() for step in chain)
        try:
            try:
                if may_share and self.problem.share:
                    return self._judged(self._own(self._shared_stage(chain, fold)), fold)
            except FlowoptError:
                raise
            except Exception:
                pass  # sharing may be the cause, and must change nothing but time
            stage = self._plain_stage(chain, fold)
            return self._judged(stage, fold)
        except PartlyScored as partly:
            return Outcome(partly.score, str(partly), stage.seconds, details=partly.details)
        except Exception as error:
            if self.problem.raises_failures():
                raise
            return Outcome(error=describe(error))

    def _own(self, stage: Stage) -> Stage:
        """A judge that is given the estimators may change them, so it gets copies."""
        if self._allows_stand_ins:
            return stage
        return stage._replace(fitted=(*deepcopy(stage.fitted[:-1]), stage.fitted[-1]))

    def _judged(self, stage: Stage, fold: int) -> Outcome:
        started = perf_counter()
        score, details = self.problem.judge(stage, self.problem.folds[fold])
        return Outcome(score, None, stage.seconds, perf_counter() - started, details)

    def _plain_stage(self, chain: Chain, fold: int) -> Stage:
        stage = Stage(*self.problem.parts(self.problem.data, self.problem.folds[fold]))
        for step in chain:
            stage = self._advance(stage, step.node, None)
        return stage

    def _shared_stage(self, chain: Chain, fold: int) -> Stage:
        """The fold after all steps of ``chain``; the stages before its last step are kept."""
        if not chain or chain[-1].runs_once:
            return self._split(chain, fold)
        upstream = chain[:-1]
        key = upstream[-1].key if upstream else ROOT
        work = self._kept(len(upstream), (fold, key), lambda: self._shared_stage(upstream, fold))
        node = chain[-1].node
        is_plain = node.retrain or not self._allows_stand_ins
        return self._advance(work.stage, node, None if is_plain else work)

    def _split(self, chain: Chain, fold: int) -> Stage:
        whole = self._on_all_rows(chain)
        train, test = self.problem.parts(whole.train, self.problem.folds[fold])
        return Stage(_read_only(train), _read_only(test), whole.fitted, whole.seconds)

    def _on_all_rows(self, chain: Chain) -> Stage:
        """A stage whose training part is all the data, after row-wise steps."""
        if not chain:
            return Stage(_read_only(self.problem.data), Batch(()))

        def advanced() -> Stage:
            stage = self._on_all_rows(chain[:-1])
            data = stage.train
            if len(chain) == 1 and type(data.X) is np.ndarray and not data.X.flags.c_contiguous:
                # Laid out as a fold's rows would be, since that rounds sums.
                stage = stage._replace(train=data.replace(X=data.X[np.arange(len(data))]))
            return self._advance(stage, chain[-1].node, None)

        return self._kept(("all rows", len(chain)), (None, chain[-1].key), advanced).stage

    def _kept(
        self, depth: Hashable, key: tuple[int | None, int], compute: Callable[[], Stage]
    ) -> FoldWork:
        """``key`` is a fold and the key of a step."""
        if depth not in self._latest or self._latest[depth][0] != key:
            self._latest.pop(depth, None)
            stage, identity = self.cache.get(key, lambda: (compute(), object()))
            self._latest[depth] = (key, FoldWork(self.cache, stage, identity, key[1]))
        return self._latest[depth][1]

    def _advance(self, stage: Stage, template: BaseNode, shared: FoldWork | None) -> Stage:
        started = perf_counter()
        node = template.fresh()
        train = _read_only(node.train_and_execute(stage.train, shared))
        test = _read_only(node.execute_held_out(stage.test)) if len(stage.test) else stage.test
        self._steps_trained += 1
        return Stage(train, test, (*stage.fitted, node), stage.seconds + perf_counter() - started)


def _read_only(data: Batch) -> Batch:
    """Many candidates read one array, so a node that writes to it must fail, not spoil it."""
    if isinstance(data, PredictionVector) or type(data.X) is not np.ndarray:
        return data
    view = data.X.view()
    view.flags.writeable = False
    return data.replace(X=view)
