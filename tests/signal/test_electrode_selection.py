import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from flowopt import NodeChain, TimeSeries
from flowopt.errors import InputError, SpecError

NAMES = ["F3", "F4", "C3", "Cz", "C4", "Pz"]
REMOVE, ADD = "Remove_One_Performance_Ranking", "Add_One_Performance_Ranking"
FLOW = [
    {"node": "CV_Splitter", "parameters": {"splits": 3}},
    {"node": "Time_Domain_Features"},
    {"node": "LDA"},
    {"node": "Classification_Performance_Sink"},
]
KEEP = {"node": "Time_Series_Source", "parameters": {"keep_in_history": True}}


def windows(seed=0):
    """Pz tells the classes apart best, then F4, then Cz."""
    y = np.resize(["Standard", "Target"], 240)
    X = np.random.default_rng(seed).normal(size=(240, 6, 2))
    X += np.outer(y == "Target", [0, 0.9, 0, 0.6, 0, 1.2])[:, :, None]
    return TimeSeries(X, y, sfreq=10, channel_names=NAMES)


def selection(ranking, count, spec=None, **parameters):
    own = {"ranking": ranking, "num_selected_electrodes": count, **parameters}
    own["ranking_spec"] = {"flow": FLOW, "metric": "AUC", **(spec or {})}
    return {"node": "Electrode_Selection_Ranking", "parameters": own}


def only(*names):
    return {"node": "Channel_Selection", "parameters": {"selected_channels": list(names)}}


def test_removing_stops_at_the_number_asked_for_and_keeps_the_order():
    chain = NodeChain([selection(REMOVE, 3, recast_method="remove_2")]).fit(windows())
    output = chain.transform(new := windows(1))
    assert output.channel_names == ["F4", "Cz", "Pz"]
    assert_array_equal(output.X, new.X[:, [1, 3, 5]])


def test_the_pick_is_that_of_separate_evaluations():
    data, worth = windows(), {}
    for name in NAMES:
        rest = [other for other in NAMES if other != name]
        scores = NodeChain([only(*rest), *FLOW]).evaluate(data)["AUC"]
        worth[name] = scores.mean() - 2 * scores.std(ddof=0)
    chain = NodeChain([selection(REMOVE, 2, {"std_weight": 2}, recast_method="remove_4")])
    assert chain.fit(data).nodes_[0].picks_ == sorted(worth, key=worth.get, reverse=True)[:4]


def test_adding_takes_the_kept_windows_and_appends(tmp_path):
    nodes = [KEEP, only("C4", "F3"), {"node": "Average_Reference"}, selection(ADD, 4, store=True)]
    chain = NodeChain(nodes).fit(windows())
    chain.save(tmp_path / "model.flowopt")
    output = NodeChain.load(tmp_path / "model.flowopt").transform(new := windows(1))
    assert output.channel_names == ["C4", "F3", "Pz", "F4"]
    assert_array_equal(output.X, new.X[:, [4, 0, 5, 1]])
    chain.store_state(tmp_path)
    [stored] = tmp_path.glob("*/Electrode_Selection_Ranking.json")
    assert json.loads(stored.read_text())["picks"] == ["Pz", "F4"]


def test_the_history_follows_the_rows_of_each_fold():
    adding = NodeChain([KEEP, only("F3"), FLOW[0], selection(ADD, 2), *FLOW[1:]])
    fixed = NodeChain([only("F3", "Pz"), *FLOW])
    assert_array_equal(adding.evaluate(windows())["AUC"], fixed.evaluate(windows())["AUC"])


def test_a_tie_goes_to_the_earlier_channel():
    data = windows()
    same = data.replace(X=data.X[:, [5] * 6])
    assert NodeChain([selection(REMOVE, 4)]).fit(same).nodes_[0].picks_ == ["F3", "F4"]


def test_adding_without_a_history_says_what_to_set():
    with pytest.raises(InputError, match="keep_in_history: True"):
        NodeChain([only("F3"), selection(ADD, 2)]).fit(windows())


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (selection(REMOVE, 2, recast_method="add_1"), "remove_1, remove_2"),
        (selection(REMOVE, 0), "positive"),
        (selection(REMOVE, 2, num_selected_sensors=3), "disagree"),
        (selection(REMOVE, 2, {"flow": FLOW[1:]}), "needs a splitter"),
        (selection(REMOVE, 2, {"metric": "AUK"}), "AUK"),
    ],
)
def test_wrong_parameters_are_found_without_data(entry, message):
    with pytest.raises(SpecError, match=message):
        NodeChain([entry]).validate()
