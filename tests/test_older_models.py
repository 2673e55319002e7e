"""Models that an earlier flowopt saved, under scikit-learn 1.9, open and predict the same."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from flowopt import FeatureVector, NodeChain, TimeSeries
from flowopt.models.trust import name_of, resolve

GALLERY = ZipFile(Path(__file__).parent / "fixtures" / "format1_gallery.zip")
EXPECTED = json.loads(GALLERY.read("expected.json"))
INPUTS = json.loads(GALLERY.read("inputs.json"))

pytestmark = pytest.mark.filterwarnings("ignore:.*was saved with scikit-learn")


def samples(kind):
    given = INPUTS[kind]
    if kind == "table":
        return FeatureVector(pd.DataFrame(given))
    batch_type = TimeSeries if kind == "windows" else FeatureVector
    return batch_type(**given | {"X": np.array(given["X"])})


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_of_format_1_gives_what_it_gave_then(name, tmp_path):
    expected = EXPECTED[name]
    chain = NodeChain.load(GALLERY.extract(f"{name}.flowopt", tmp_path))
    output = chain.transform(samples(expected["input"]))
    assert list(output.X.shape) == expected["shape"]
    assert_allclose(output.X.ravel()[:40], expected["output"], atol=1e-8)
    if "probabilities" in expected:
        assert_allclose(output.probabilities, expected["probabilities"], atol=1e-8)
    if "predicted" in expected:
        assert output.predicted.tolist() == pytest.approx(expected["predicted"])
    assert chain.best_params_ == expected["best_params"]
    assert repr(chain).startswith("NodeChain(")


@pytest.mark.parametrize(
    "former",
    [
        *("adapter.SklearnNode", "adapter.EstimatorNode", "flow.FlowNode"),
        *("roles.SourceNode", "roles.SplitterNode", "roles.SinkNode"),
    ],
)
def test_a_class_is_found_by_its_former_module_and_stored_without_one(former):
    cls = resolve(f"flowopt.{former}")
    assert name_of(cls) == "flowopt." + former.partition(".")[2]
    assert resolve(name_of(cls)) is cls
