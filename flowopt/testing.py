"""The contract of a node, for flowopt's own tests and for those of a third party's nodes."""

import inspect
import re
import textwrap
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from .chain.chain import NodeChain
from .data import Batch, FeatureVector, TimeSeries
from .node.base import BaseNode, type_name
from .node.registry import normalized
from .node.roles import DatasetSinkNode, SinkNode, SplitterNode
from .spec import parse_yaml
from .spec.build import build_node
from .spec.variables import fill

_EXAMPLE = re.compile(r"\.\. code-block:: yaml\n\n((?: +.*\n?|\n)+)")


def sample_features(n: int = 60, seed: int = 0) -> FeatureVector:
    """Eight features, three of which tell ``Standard`` from ``Target``."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.resize(["Standard", "Target"], n))
    return FeatureVector(rng.normal(size=(n, 8)) + np.outer(y == "Target", [1.2] * 3 + [0] * 5), y)


def sample_windows(n: int = 60, seed: int = 0) -> TimeSeries:
    """Windows of one second from four channels; ``Target`` windows have a bump on Cz."""
    y = sample_features(n, seed).y
    X = np.random.default_rng(seed).normal(size=(n, 4, 128))
    X[:, 1] += np.outer(y == "Target", np.hanning(128))
    return TimeSeries(X, y, sfreq=128.0, channel_names=["C3", "Cz", "C4", "Pz"])


def sample_predictions(n: int = 60, seed: int = 0) -> Batch:
    """A linear classifier's output for ``sample_features``."""
    data = sample_features(n, seed)
    return NodeChain([{"node": "LibSVM_Classifier"}]).fit(data).transform(data)[:]


_SAMPLES: dict[str, Callable[..., Batch]] = {
    "FeatureVector": sample_features,
    "TimeSeries": sample_windows,
    "PredictionVector": sample_predictions,
}


def documented_example(cls: type[BaseNode]) -> BaseNode:
    """The node that the YAML example in the class's docstring builds."""
    example = _EXAMPLE.search(inspect.cleandoc(cls.__doc__ or ""))
    assert example, f"{cls.__name__} has no '.. code-block:: yaml' example in its docstring"
    names = {normalized(name) for name in (cls.__name__, *vars(cls).get("aliases", ()))}
    for entry in parse_yaml(textwrap.dedent(example.group(1)), cls.__name__):
        if normalized(entry["node"].rpartition(".")[2]) in names:  # it need not be installed yet
            return build_node(fill({**entry, "node": cls}, {}))
    raise AssertionError(f"the example of {cls.__name__} does not use it")


def check_node(cls: type[BaseNode], sample: Callable[..., Batch] | None = None) -> None:
    """Assert that the docstring's example of a node behaves as chains and the engine expect.

    ``sample(seed=...)`` makes its input; by default that is synthetic data of a type it takes.
    """
    node = documented_example(cls)
    node.validate()
    assert repr(clone(node)) == repr(node), "the constructor must only store its parameters"
    own = set(node.get_params(deep=False)) - set(BaseNode().get_params())
    documented = "".join(base.__doc__ or "" for base in cls.__mro__)
    assert not (missing := {n for n in own if n not in documented}), f"undocumented: {missing}"

    sample = sample or next(make for name, make in _SAMPLES.items() if name in cls.input_types)
    old, data = sample(seed=1), sample(seed=2)
    if isinstance(node, SplitterNode | SinkNode):
        data = _in_trials(data)
    before = deepcopy(data.X)
    if isinstance(node, SplitterNode):
        _check_splitter(node, data)
    elif isinstance(node, SinkNode) and not isinstance(node, DatasetSinkNode):
        sink = node.for_data(data, is_regression=False)
        metric = sink.default_metric()
        assert_allclose(sink.metric(metric, data), sink.metrics(data)[metric])
    else:
        _check_step(node, old, data)
    for now, then in zip(data.X, before, strict=True):
        assert_array_equal(now, then, "a node must not change its input")


def _in_trials(data: Batch) -> Batch:
    """As trials of 20 sliding windows, each named after its label."""
    start = 50.0 * np.arange(len(data)) + 5000 * (np.arange(len(data)) // 20)
    return data.annotate(start_ms=start, end_ms=start + 1000, window_names=data.y)


def _check_splitter(node: SplitterNode, data: Batch) -> None:
    folds = node.split(data, 3)
    assert folds, "a splitter must give a fold"
    for fold, again in zip(folds, node.split(data, 3), strict=True):
        assert len(fold.train) and not set(fold.train) & set(fold.test), "parts must be disjoint"
        assert_array_equal(fold.test, again.test, "the run number must be the only seed")


def _check_step(node: Any, old: Batch, data: Batch) -> None:
    trained = clone(node).fit(data)
    output = trained.execute(data)
    assert type_name(output) == node.get_output_type(type_name(data))
    assert np.isfinite(output.X).all()
    refitted = clone(node).fit(old).fit(data).execute(data)
    assert_array_equal(refitted.X, output.X, "training must forget earlier data")
    if hasattr(trained, "predict_proba"):
        assert_allclose(trained.predict_proba(data).sum(axis=1), 1, err_msg="not probabilities")
    if type_name(data) in _SAMPLES:
        assert_array_equal(output.y, data.y, "labels must pass through")
        few = clone(node).fit(data[:3] if node.is_row_wise() else data).execute(data[:3])
        message = "a sample's output must not depend on its neighbours"
        assert_allclose(few.X, output.X[:3], atol=1e-9, err_msg=message)
