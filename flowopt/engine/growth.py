"""Scores an ensemble at many sizes from one fit, for a search that has asked for a ``Growth``.

A curve holds the very outcomes that separate fits would have. Where a family can go on from one
size to the next, only the time is less.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from .._compat.cloning import quick_clone
from .._utils.keys import freeze
from ..data import Batch, ModelPrediction
from ..node.adapter import SklearnNode
from ..node.base import BaseNode
from ..search.sizes import Curve, Ensemble, Growth
from ..search.trial import Outcome, Point
from .families.contract import Family, names_in, unknown_parameter
from .families.registry import families_of
from .families.stand_in import StandIn
from .journal.store import Codec
from .plan import Chain
from .problem import Stage

#: Marks the details of an outcome in the journal as a curve.
_CURVE = "flowopt curve"


class Grow(BaseNode):
    """The last step of a chain whose step before it, an ensemble at its first size, is to grow.

    As a step, it is part of the job's key, in the journal too, and it reaches the workers.
    """

    growth: Any = None


def growing_nodes(
    nodes_for: Callable[[Point], Sequence[BaseNode]], point: Point
) -> Sequence[BaseNode]:
    """A candidate's nodes, of which the last is :class:`Grow` if one of its values asks for it."""
    for name, value in point.items():
        if isinstance(value, Growth):
            return [*nodes_for({**point, name: value.sizes[0]}), Grow(value)]
    return nodes_for(point)


def ensemble_in(
    chain_for: Callable[[Point], Chain | None], examples: Sequence[Point], name: str
) -> Ensemble | None:
    """The ensemble whose size the axis is in each valid example, if it is nothing else besides."""
    found = set()
    for example in examples:
        one, other = (chain_for({**example, name: size}) for size in (2, 3))
        if one is None or other is None:
            continue
        if (family := _family_that_grows(one, other)) is None:
            return None
        found.add(Ensemble(name, family.is_averaged))
    return found.pop() if len(found) == 1 else None


def _family_that_grows(one: Chain, other: Chain) -> Family | None:
    """For chains that differ in one value, which is 2 in the one and 3 in the other."""
    node, larger = one[-1].node, other[-1].node
    if one[:-1] != other[:-1] or not isinstance(node, SklearnNode) or node.validates_internally():
        return None
    if node.retrain or type(node.estimator) is not type(getattr(larger, "estimator", None)):
        return None
    if (family := _family_of(node.estimator)) is None or unknown_parameter(family, node.estimator):
        return None
    before, after = (each.estimator.get_params(deep=False) for each in (node, larger))
    changed = [name for name in before if freeze(before[name]) != freeze(after.get(name))]
    is_size = len(changed) == 1 and changed[0] in names_in(family.size)
    return family if is_size and (before[changed[0]], after[changed[0]]) == (2, 3) else None


def _family_of(estimator: Any) -> Family | None:
    families = families_of(type(estimator))
    return next((each for each in families if isinstance(each, Family) and each.size), None)


def grow(
    chain: Chain,
    fit: Callable[[Chain, Sequence[int]], tuple[Outcome, Stage | None]],
    judge: Callable[[Stage], Outcome],
    now: Callable[[], float],
    *,
    may_share: bool,
) -> tuple[Outcome, Stage | None]:
    """Run a chain that ends in :class:`Grow`. The outcome's details are its ``Curve``.

    ``fit`` runs a chain whose last step is offered the sizes to come, and ``judge`` scores a stage.
    The curve ends before a size that fails; if that is the first, the outcome is that failure.
    """
    growth: Growth = chain[-1].node.growth
    curve, stage, seconds, refit_from = Curve(), None, 0.0, 0
    for index, size in enumerate(growth.sizes):
        if size < refit_from and size < growth.sizes[-1]:
            continue
        outcome, stage = _larger(stage, judge, now) or fit(
            _resized(chain[:-1], growth.sizes[0], size), growth.sizes[index:]
        )
        if stage is None or not math.isfinite(outcome.score):
            if not curve:
                return outcome, stage
            break
        curve[size], seconds = outcome, seconds + outcome.score_time
        if growth.ends_with(curve):
            break
        if may_share and not isinstance(stage.fitted[-1].estimator_, StandIn):
            # The family has stepped aside. At doubling sizes, all fits cost twice the last.
            refit_from = 2 * size
    last = curve[max(curve)]
    return last._replace(score_time=seconds, details=curve), stage


def _larger(
    stage: Stage | None, judge: Callable[[Stage], Outcome], now: Callable[[], float]
) -> tuple[Outcome, Stage] | None:
    """The outcome at the next size, if the family can go on to it from this stage."""
    model = stage and stage.fitted[-1].estimator_
    started = now()
    if stage is None or not isinstance(model, StandIn) or not model.grow():
        return None
    train, test = _asked_anew(stage.train), _asked_anew(stage.test)
    stage = stage._replace(train=train, test=test, seconds=stage.seconds + now() - started)
    try:
        outcome = judge(stage)
    except Exception:  # a fit of this size alone tells whether the candidate is to blame
        return None
    # If the real estimator has answered, it was the one of the first size.
    return None if model.reason else (outcome, stage)


def _asked_anew(batch: Batch) -> Batch:
    """The predictions of a model that has grown, without the answers that it gave before."""
    if not isinstance(batch, ModelPrediction):
        return batch
    kept = {name: getattr(batch, name) for name in ("model", "inputs", "classes", "is_coded")}
    if (training := getattr(batch, "training", None)) is not None:
        kept["training"] = _asked_anew(training)
    return batch.derive(ModelPrediction, **kept)


def _resized(chain: Chain, size: int, new_size: int) -> Chain:
    if size == new_size:
        return chain
    node: Any = chain[-1].node.fresh()
    family, given = _family_of(node.estimator), node.estimator.get_params(deep=False)
    assert family is not None, "ensemble_in has found it"
    name = next(name for name in names_in(family.size) if given.get(name) == size)
    node.estimator = quick_clone(node.estimator, {name: new_size})
    return (*chain[:-1], chain[-1]._replace(node=node))


def with_curves(codec: Codec) -> Codec:
    """A codec for the journal that also takes curves of what this one takes."""

    def pack(details: Any) -> tuple[Any, Sequence[Any]]:
        if not isinstance(details, Curve):
            return codec.pack(details)
        # The details of a search are plain values, without arrays.
        rows = [[size, *each[:-1], codec.pack(each.details)[0]] for size, each in details.items()]
        return {_CURVE: rows}, ()

    def unpack(plain: Any, arrays: list[Any]) -> Any:
        if not isinstance(plain, dict) or _CURVE not in plain:
            return codec.unpack(plain, arrays)
        return Curve(
            (size, Outcome(score, error, fit_time, score_time, codec.unpack(details, [])))
            for size, score, error, fit_time, score_time, details in plain[_CURVE]
        )

    def results(details: Any) -> Any:
        if not isinstance(details, Curve):
            return codec.results(details)
        return {size: [each.score, codec.results(each.details)] for size, each in details.items()}

    return Codec(pack, unpack, results)
