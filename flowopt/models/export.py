"""A trained chain as a fitted scikit-learn estimator that needs no flowopt.

A node takes part through one of two methods. ``sklearn_steps()`` gives fitted transformers that
do what it does. ``sklearn_classifier(classifier)`` wraps the classifier whose scores it reworks.
"""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from copy import copy, deepcopy
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder
from sklearn.utils import Bunch

from ..boosters import boosters_in
from ..boosters.node import BoosterNode
from ..data import Batch, PredictionVector
from ..errors import describe
from ..node import plain
from ..node.adapter import EstimatorNode, RowWise, SklearnNode
from ..node.base import BaseNode
from ..node.roles import SinkNode, SourceNode, SplitterNode
from .trial import agree, rows_to_try


def to_sklearn(chain: BaseNode) -> Pipeline:
    """A Pipeline that takes what the trained chain, or node, took and predicts the same."""
    chain._check_trained()
    head = _input_steps(vars(chain).get("_input_layout", {}))
    stages = [(node, [*head, *steps]) for node, steps in _stages(chain)]
    if (rows := rows_to_try(chain)) is not None:
        _check_stages(stages, rows)
    return _pipeline(stages[-1][1] if stages else head)


def _pipeline(steps: Sequence[Any]) -> Pipeline:
    return make_pipeline(*steps or [FunctionTransformer()])


def _check_stages(stages: Sequence[tuple[BaseNode, list[Any]]], rows: Batch) -> None:
    """Name the first node after which the export no longer gives what the chain does."""
    import pandas as pd

    names = getattr(rows, "feature_names", None)
    is_named_array = names and isinstance(rows.X, np.ndarray)
    raw = pd.DataFrame(rows.X, columns=names) if is_named_array else rows.X
    for node, steps in stages:
        rows, exported = node._execute(rows), _pipeline(steps)
        predicts = isinstance(rows, PredictionVector)
        try:
            with warnings.catch_warnings(action="ignore"):
                found = (exported.predict if predicts else exported.transform)(copy(raw))
        except Exception as error:
            raise plain.ExportError(
                node.name, f"its counterpart fails ({describe(error)})"
            ) from error
        if not agree(rows.predicted if isinstance(rows, PredictionVector) else rows.X, found):
            raise plain.ExportError(node.name, "its counterpart gives other results")


def _input_steps(layout: Mapping[str, Any]) -> list[Any]:
    """Columns are found by name, and those that training left out are left out again."""
    if not (names := layout.get("feature_names")):
        return []
    return [
        plain.selecting(list(names)),
        *[FunctionTransformer(np.asarray)] * (not layout["is_frame"]),
    ]


def _stages(chain: BaseNode) -> Iterator[tuple[BaseNode, list[Any]]]:
    """Each working node, with the steps that stand for the chain up to and including it."""
    steps: list[Any] = []
    has_predicted = False
    for node in _unnested([chain]):
        if hasattr(node, "sklearn_classifier") and has_predicted:
            steps[-1] = node.sklearn_classifier(steps[-1])
        elif has_predicted:
            raise plain.ExportError(node.name, "it works on the predictions of the node before it")
        elif hasattr(node, "sklearn_steps"):
            steps += deepcopy(node.sklearn_steps())
        elif isinstance(node, EstimatorNode):
            steps += _estimator_steps(node)
            has_predicted = node.predicts()
        else:
            raise plain.ExportError(node.name, "scikit-learn has no step that does the same")
        yield node, list(steps)


def _unnested(nodes: Sequence[BaseNode]) -> list[BaseNode]:
    """The nodes that work on the data, with chains and optimizers replaced by theirs."""
    working = []
    for node in nodes:
        is_frame = isinstance(node, SplitterNode | SinkNode | SourceNode) or type(node) is BaseNode
        if "nodes_" in vars(node):
            working += _unnested(vars(node)["nodes_"])
        elif not is_frame or type(node)._execute is not BaseNode._execute:
            working.append(node)
    return working


def _estimator_steps(node: EstimatorNode) -> list[Any]:
    estimator = deepcopy(_plain_estimator(node.estimator_))
    _check_needs_no_flowopt(estimator, node)
    before = node.input_steps() if isinstance(node, BoosterNode) else []
    if not isinstance(node, SklearnNode):  # flowopt's own classifiers take floats
        before = [plain.to_floats(accept_sparse=True)]
    elif not before and hasattr(estimator, "feature_names_in_") and node._feature_names:
        before = plain.to_frame(node._feature_names)
    return [*before, _with_labels(estimator, node) if node.predicts() else estimator]


def _plain_estimator(estimator: Any) -> Any:
    """The estimator, with flowopt's searches and nodes in it replaced by what they have learnt."""
    if isinstance(estimator, BaseNode):
        return to_sklearn(estimator)
    if _is_from_flowopt(type(estimator)) and hasattr(estimator, "best_estimator_"):
        return _plain_estimator(estimator.best_estimator_)
    if type(estimator) is RowWise:
        return FunctionTransformer(**estimator.get_params(deep=False))
    if isinstance(estimator, Pipeline):
        estimator = copy(estimator)
        estimator.steps = [(name, _plain_estimator(step)) for name, step in estimator.steps]
    return estimator


def _with_labels(estimator: Any, node: EstimatorNode) -> Any:
    """The classifier, predicting labels where it has learnt their indices."""
    classes = node._coded_classes
    if isinstance(node, BoosterNode):
        # CatBoost predicts one of several classes as a column, which the voter flattens.
        is_flat = all(library.module != "catboost" for _, library in boosters_in(estimator))
        if classes is None and not is_flat and len(getattr(node, "classes_", ())) > 2:
            classes = node.classes_
    if classes is None:
        return estimator
    if not hasattr(estimator, "classes_"):
        raise plain.ExportError(
            node.name, "scikit-learn's one-class estimators do not predict labels"
        )
    if isinstance(node, BoosterNode):
        return _sole_voter(estimator, classes)
    # scikit-learn's classifiers predict by looking an index up in classes_.
    final = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    final.classes_ = classes.copy()
    return estimator


def _sole_voter(classifier: Any, classes: np.ndarray) -> VotingClassifier:
    """scikit-learn's one wrapper that trains on indices and predicts labels, with one member."""
    voter = VotingClassifier([("booster", classifier)], voting="soft")
    voter.estimators_, voter.named_estimators_ = [classifier], Bunch(booster=classifier)
    voter.le_ = LabelEncoder().fit(classes)
    voter.classes_ = voter.le_.classes_
    final = classifier[-1] if isinstance(classifier, Pipeline) else classifier
    if type(final).__name__.endswith(("ThresholdClassifier", "ThresholdClassifierCV")):
        voter.voting = "hard"  # the threshold shows in the predictions, not in the probabilities
    return voter


def _check_needs_no_flowopt(estimator: Any, node: BaseNode) -> None:
    class Inspector(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> None:
            kind = part if isinstance(part, type) else type(part)
            if any(map(_is_from_flowopt, kind.__mro__)):
                raise plain.ExportError(
                    node.name, f"it holds a {kind.__name__}, which needs flowopt"
                )

    with Path(os.devnull).open("wb") as nowhere:
        Inspector(nowhere).dump(estimator)


def _is_from_flowopt(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in ("flowopt", "flowopt_nodes")
