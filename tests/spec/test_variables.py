import pytest
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from flowopt.spec import parse_yaml
from flowopt.spec.variables import fill, free_variables


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("[~~C~~, ~~C2~~]", {"~~C~~": 1, "~~C2~~": 2.0}, [1, 2.0]),
        ("[${~~X~~}, ${__X__}, $__X__, __X__]", {"~~X~~": 1, "__X__": 2}, [1, 2, 2, "__X__"]),
        ("[a_~~X~~_b, '${__X__}c']", {"~~X~~": "x", "__X__": 0.5}, ["a_x_b", "0.5c"]),
        ("[eval(~~X~~**2)]", {"~~X~~": -2}, [4]),
        ("""["eval('~~K~~' == 'RBF')"]""", {"~~K~~": "RBF"}, [True]),
        ("{~~LABEL~~: 2}", {"~~LABEL~~": "Target"}, {"Target": 2}),
        ("[~~X~~]", {"~~X~~": [1, None]}, [[1, None]]),
    ],
)
def test_filling(text, values, expected):
    filled = fill(parse_yaml(text), values)
    assert filled == expected
    assert repr(filled) == repr(expected)


@pytest.mark.parametrize("value", ["a: b", 'it\'s "so"', "~~B~~", "eval(1/0)", "${__B__}", "[1"])
def test_a_value_arrives_unchanged_through_two_levels(value):
    outer = fill(parse_yaml("[~~A~~, ~~B~~, ~~A~~/~~B~~]"), {"~~A~~": value})
    assert free_variables(outer).keys() == {"~~B~~"}
    assert fill(outer, {"~~B~~": 1, "__B__": 1}) == [value, 1, f"{value}/1"]


def test_an_expression_waits_for_the_inner_variables():
    outer = fill("eval(~~A~~**2 * ~~B~~)", {"~~A~~": -3})
    assert fill(outer, {"~~B~~": 2}) == 18


def test_an_inner_optimizer_keeps_its_own_variables():
    tree = parse_yaml("""
        - {C: ~~C~~}
        - optimization: {ranges: {~~C~~: [1, ~~TOP~~]}}
          nodes: [{C: ~~C~~, gamma: ~~TOP~~}]
    """)
    assert fill(tree, {"~~C~~": 5, "~~TOP~~": 9}) == [
        {"C": 5},
        {"optimization": {"ranges": {"~~C~~": [1, 9]}}, "nodes": [{"C": "~~C~~", "gamma": 9}]},
    ]


def test_estimators_are_filled_as_copies():
    pipeline = make_pipeline(SVC(C="~~C~~", class_weight={1: "eval(2 * ~~C~~)"}))
    filled = fill(pipeline, {"~~C~~": 3})
    assert (filled[0].C, filled[0].class_weight) == (3, {1: 6})
    assert pipeline[0].C == "~~C~~"
