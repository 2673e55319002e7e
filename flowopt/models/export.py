"""A trained chain as a fitted scikit-learn estimator that needs no flowopt.

A node takes part through one of three methods. ``sklearn_steps()`` gives fitted transformers that
do what it does, and ``input_steps()`` those that prepare the data for its ``estimator_``.
``sklearn_classifier(is_probability=...)`` gives a fitted classifier of one column of scores.
"""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from copy import copy, deepcopy
from operator import itemgetter
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder
from sklearn.utils import Bunch

from ..boosters import boosters_in, library_of
from ..boosters.node import BoosterNode
from ..data import Batch, PredictionVector
from ..data.schema import Schema
from ..errors import describe
from ..node import plain
from ..node.adapter import SklearnNode
from ..node.base import BaseNode
from ..node.branching import BranchingNode
from ..node.estimator_node import EstimatorNode
from ..node.row_wise import RowWise
from .raw_tables import reading_steps
from .trial import agree, rows_to_try


def to_sklearn(chain: BaseNode) -> Pipeline:
    """A Pipeline that takes what the trained chain, or node, took and predicts the same."""
    chain._check_trained()
    head = _selection(layout := vars(chain).get("_input_layout", {}))
    stages = [(node, [*head, *steps]) for node, steps in _stages([chain])]
    if (rows := rows_to_try(chain)) is not None:
        _check_stages(stages, rows)
    reading = reading_steps(Schema.from_plain(layout["schema"])) if layout.get("schema") else []
    return _pipeline([*reading, *(stages[-1][1] if stages else head)])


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


def _selection(layout: Mapping[str, Any]) -> list[Any]:
    """Columns are found by name, and those that training left out are left out again."""
    if not (names := layout.get("feature_names")):
        return []
    selecting = plain.selecting(list(names))
    return [selecting] if layout["is_frame"] else [selecting, FunctionTransformer(np.asarray)]


def _stages(nodes: Sequence[BaseNode]) -> Iterator[tuple[BaseNode, list[Any]]]:
    """Each working node, with the steps that stand for the chain up to and including it."""
    steps: list[Any] = []
    predictor: BaseNode | None = None
    for node in (step for each in nodes for step in each.flat_steps()):
        if type(node)._execute is BaseNode._execute:  # such as a source that only names a type
            continue
        if predictor is not None:
            steps[-1:] = _reworked_scores(steps[-1], predictor, node)
        elif hasattr(node, "sklearn_steps"):
            steps += deepcopy(node.sklearn_steps())
        elif isinstance(node, BranchingNode):
            steps.append(_union(node))
        elif isinstance(node, EstimatorNode):
            steps += _estimator_steps(node)
        else:
            raise plain.ExportError(node.name, "scikit-learn has no step that does the same")
        predictor = node if node.predicts() else None
        yield node, list(steps)


def _union(layer: BranchingNode) -> FeatureUnion:
    if layer.predicts():
        raise plain.ExportError(layer.name, "its branches predict, and a FeatureUnion's cannot")
    branches = []
    for index, nodes in enumerate(layer.branches_):
        stages = list(_stages(nodes))
        branches.append((str(index), _pipeline(stages[-1][1] if stages else [])))
    return FeatureUnion(branches)


def _reworked_scores(classifier: Any, predictor: BaseNode, node: BaseNode) -> list[Any]:
    """Steps that give ``node`` the scores of ``classifier``, which stands for ``predictor``."""
    if not hasattr(node, "sklearn_classifier"):
        raise plain.ExportError(node.name, "it works on the predictions of the node before it")
    if isinstance(predictor, EstimatorNode):
        is_probability = not hasattr(predictor.estimator_, "decision_function")
    else:
        is_probability = predictor.gives_probabilities()
    method = "predict_proba" if is_probability else "decision_function"
    if not hasattr(classifier, method):
        raise plain.ExportError(node.name, f"{predictor.name} gives it no scores")
    as_column = (slice(None), [1] if is_probability else np.newaxis)
    return [
        FunctionTransformer(getattr(classifier, method)),
        FunctionTransformer(itemgetter(as_column)),
        plain.to_floats(),
        node.sklearn_classifier(is_probability=is_probability),
    ]


def _estimator_steps(node: EstimatorNode) -> list[Any]:
    estimator = _plain_estimator(node.estimator_)
    # deepcopy takes what it finds in this dict instead of making its own copy.
    copies = {}
    for part in _parts(estimator):
        _check_needs_no_flowopt(part, node)
        if library := library_of(type(part)):
            copies[id(part)] = library.copy(part)
    estimator = deepcopy(estimator, copies)
    before = node.input_steps() if hasattr(node, "input_steps") else []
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
    if isinstance(estimator, SelectFromModel) and any(boosters_in(estimator)):
        return plain.keeping(estimator)  # CatBoost forgets its importances in a pickle
    if isinstance(estimator, Pipeline):
        estimator = copy(estimator)
        estimator.steps = [(name, _plain_estimator(step)) for name, step in estimator.steps]
    return estimator


def _with_labels(estimator: Any, node: EstimatorNode) -> Any:
    """The classifier, predicting labels where it has learnt their indices."""
    classes = node._coded_classes
    is_ragged = any(library.predicts_a_column for _, library in boosters_in(estimator))
    if classes is None and is_ragged and len(getattr(node, "classes_", ())) > 2:
        return _sole_voter(estimator, node.classes_)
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


def _parts(estimator: Any) -> list[Any]:
    """The distinct classes and objects that a pickle of the estimator would hold."""
    parts = {}

    class Collector(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> None:
            parts[id(part)] = part

    with Path(os.devnull).open("wb") as nowhere:
        Collector(nowhere).dump(estimator)
    return list(parts.values())


def _check_needs_no_flowopt(part: Any, node: BaseNode) -> None:
    kind = part if isinstance(part, type) else type(part)
    if any(map(_is_from_flowopt, kind.__mro__)):
        raise plain.ExportError(node.name, f"it holds a {kind.__name__}, which needs flowopt")


def _is_from_flowopt(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in ("flowopt", "flowopt_nodes")
