"""A signal in another unit, or a node with the wrong sampling rate, is refused."""

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from flowopt import InputError, NodeChain, SearchError
from flowopt.data import Markers, Recordings, TimeSeries
from flowopt_nodes import (
    ButterworthFilterNode,
    ChannelNameSelectorNode,
    DecimationFIRNode,
    LogVarianceFeaturesNode,
)

X = 10 * np.random.default_rng(0).normal(size=(40, 2, 64))
Y = np.arange(40) % 2


def trained(data):
    return NodeChain([ChannelNameSelectorNode([0])]).fit(data)


def recording(windows):
    return Recordings([np.hstack(windows)], [Markers()], sfreq=64)


@pytest.mark.parametrize("form", [TimeSeries, recording, lambda X: TimeSeries(X[:1])])
@pytest.mark.parametrize(
    ("factor", "advice"), [(1e-6, "smaller.*multiply"), (1e6, "larger.*divide")]
)
def test_volts_and_microvolts_are_not_mixed_up(form, factor, advice):
    with pytest.raises(InputError, match=rf"1,000,000 times {advice} it by 1e6.*microvolts"):
        trained(form(X)).transform(form(X * factor))


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_millivolts_are_refused_too(factor):
    with pytest.raises(InputError, match="1,000 times"):
        trained(X).transform(X * factor)


@pytest.mark.parametrize("form", [TimeSeries, recording])
@pytest.mark.parametrize(
    "odd",
    [
        pytest.param(X * [[1], [0]], id="flat channel"),
        pytest.param(X * [[1], [1e-7]], id="nearly flat channel"),
        pytest.param(X * 0 + 3, id="all flat"),
        pytest.param(X + 1e6, id="offset"),
        pytest.param(X * 30, id="another amplifier"),
        pytest.param(np.vstack([X[:1] * 1e6, X[1:]]), id="one noisy window"),
    ],
)
def test_odd_data_in_the_same_unit_passes(form, odd):
    assert trained(form(X)).transform(form(odd)).channel_names == ["0"]
    assert trained(form(odd)).transform(form(X)).channel_names == ["0"]


def test_a_noisy_window_passes_by_itself():
    assert trained(X).transform(1000 * X[:1]).shape == (1, 1, 64)


def band_power(sfreq, *before):
    return make_pipeline(
        *before, ButterworthFilterNode([4, 8], sfreq=sfreq), LogVarianceFeaturesNode()
    )


def searched(sfreq):
    model = make_pipeline(FunctionTransformer(), RidgeClassifier())
    return [make_pipeline(GridSearchCV(model, {"functiontransformer": [band_power(sfreq)]}, cv=2))]


WRAPPERS = {
    "union": lambda sfreq: [make_union(band_power(64), band_power(sfreq)), RidgeClassifier()],
    "parallel union": lambda sfreq: [make_union(band_power(sfreq), n_jobs=2), RidgeClassifier()],
    "classifier": lambda sfreq: [make_pipeline(band_power(sfreq), RidgeClassifier())],
    "after a function": lambda sfreq: [
        band_power(sfreq, FunctionTransformer(np.abs)),
        RidgeClassifier(),
    ],
    "after a lower rate": lambda sfreq: [
        band_power(sfreq / 2, DecimationFIRNode(32, sfreq=64)),
        RidgeClassifier(),
    ],
    "search": searched,
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_node_inside_an_estimator_must_have_the_rate_of_the_data(wrapper):
    windows = TimeSeries(X, Y, sfreq=64)
    with parallel_config(backend="threading"):
        assert len(NodeChain(WRAPPERS[wrapper](64)).fit(windows).predict(windows)) == 40
        with pytest.raises(InputError, match=r"has sfreq (128|64), but its input has (64|32) Hz"):
            NodeChain(WRAPPERS[wrapper](128)).fit(windows)


def test_an_evaluation_refuses_the_wrong_rate_too():
    chain = NodeChain([{"node": "CV_Splitter"}, *WRAPPERS["union"](128)])
    with pytest.raises(SearchError, match="has sfreq 128, but its input has 64 Hz"):
        chain.evaluate(TimeSeries(X, Y, sfreq=64))
