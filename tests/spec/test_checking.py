"""The whole spec is checked before any data is read, and a message says where and what."""

import pytest
from shared_files import SHARED, needs_shared
from sklearn.feature_selection import f_regression

from flowopt import NodeChain, SpecError
from flowopt.chain.operation import Operation
from flowopt.node.registry import find_class
from flowopt.spec import collect_advice

SPEC = """\
- node: Feature_Vector_Source
- node: CV_Splitter
  parameters: {splits: 3, stratified: yes}
- node: Grid_Search
  parameters:
    optimization:
      ranges: {~~C~~: [0.1, 1]}
    validation_set:
      splits: 3
    evaluation:
      metric: Balanced_accuracy
    nodes:
      - node: StandardScaler
      - node: SVC
        parameters:
          C: ~~C~~
          gamma: 1e-3
- node: Classification_Performance_Sink
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "gamma:",
            "gama:",
            r":17: .*Grid_Search.* > nodes\[1\] \(SVC\): .*'gama'. Did you mean 'gamma'",
        ),
        ("StandardScaler", "StandardScalar", r":13: .*Did you mean 'StandardScaler'"),
        ("CV_Splitter", "CV_Spliter", r":2: .*Did you mean 'CV_Splitter'"),
        ("      splits: 3", "      split: 3", r":9: .*unknown key 'split'. Did you mean 'splits'"),
        (
            "      splits: 3",
            "      splits: many",
            r":9: .*splits must be a whole number, not 'many'",
        ),
        ("Balanced_accuracy", "Balanced_acuracy", r":11: .*Did you mean 'Balanced_accuracy'"),
        ("C: ~~C~~", "C: 1", r":7: .*~~C~~ is not used"),
        ("gamma: 1e-3", "gamma: ~~G~~", r":17: .*~~G~~ has no value"),
        ("gamma: 1e-3", "gamma: ${__G__}", r":17: .*__G__ has no value.*--set G=VALUE"),
        ("gamma: 1e-3", "gamma: -1", r":17: .*'gamma' parameter of SVC"),
        ("gamma: 1e-3", "gamma: eval(10^~~C~~)", r":17: .*write \*\*"),
        ("[0.1, 1]", "0.1", r":7: .*list of values for ~~C~~"),
        ("[0.1, 1]", "[]", r":7: .*no values for ~~C~~"),
        (
            "[0.1, 1]}",
            "[1]}\n      pruning_strategy: percentil",
            r":8: .*Did you mean 'percentile'",
        ),
        ("Feature_Vector_Source", "StandardScaler", r":1: .*would see the held-out"),
        (
            "Feature_Vector_Source",
            "Time_Series_Source",
            r":13: .*takes FeatureVector, but is given TimeSeries",
        ),
        ("- node: SVC", "- node: SVC\n        paramters: {}", r":15: .*Did you mean 'parameters'"),
        ("node: StandardScaler", "node: CV_Splitter", "split_node must be Noop"),
        (
            "node: StandardScaler",
            "node: os.system",
            r":13: .*not a node or a scikit-learn estimator",
        ),
    ],
)
def test_message(tmp_path, old, new, message):
    path = tmp_path / "chain.yaml"
    path.write_text(SPEC.replace(old, new))
    with pytest.raises(SpecError, match=r"chain\.yaml:") as raised:
        NodeChain.from_yaml(path)
    assert raised.match(message)


@pytest.mark.parametrize(
    ("old", "new", "remark"),
    [
        ("      splits: 3", "      randomize: true", "randomize has no effect"),
        (
            SPEC[: SPEC.index("- node: Grid_Search")],
            "- node: xDAWN\n- node: Log_Variance_Features\n",
            "flatters the inner",
        ),
        ("[0.1, 1]", "[1, -1]", "Some candidates will fail"),
        ("1e-3", "eval(1/2)", "Python 2"),
    ],
)
def test_advice(old, new, remark):
    with collect_advice() as remarks:
        NodeChain.from_yaml(SPEC)
        assert remarks == []
        NodeChain.from_yaml(SPEC.replace(old, new))
    assert [each for each in remarks if remark in each]


@pytest.mark.parametrize(
    "name", ["Grid_Search", "GridSearch", "GridSearchNode", "grid_search_node", "GRIDSEARCH"]
)
def test_names_follow_one_rule(name):
    assert find_class(name).__name__ == "GridSearchNode"


def test_estimators_get_what_yaml_cannot_write():
    scaler, selector, bagging = NodeChain.from_yaml("""
        - node: MinMaxScaler
          parameters: {feature_range: [-1, 1], clip: yes}
        - node: SelectKBest
          parameters: {score_func: f_regression}
        - node: sklearn.ensemble.BaggingRegressor
          parameters:
            estimator: {node: DecisionTreeRegressor, parameters: {max_depth: None}}
    """).nodes
    assert (scaler.estimator.feature_range, scaler.estimator.clip) == ((-1, 1), True)
    assert selector.estimator.score_func is f_regression
    assert bagging.estimator.estimator.max_depth is None


OPERATION = """
parameter_ranges:
  __C__: eval([10**i for i in range(3)])
  __K__: [linear, rbf]
constraints: ["__C__ < 100 or '__K__' == 'rbf'"]
node_chain:
  - {node: SVC, parameters: {C: ${__C__}, kernel: $__K__}}
"""


def test_an_operation_crosses_its_ranges_under_its_constraints():
    variants = Operation.read(OPERATION).variants()
    built = [(v.nodes[0].estimator.C, v.nodes[0].estimator.kernel) for v in variants]
    assert built == [(1, "linear"), (1, "rbf"), (10, "linear"), (10, "rbf"), (100, "rbf")]


def test_parameters_override_the_settings():
    chain = NodeChain.from_yaml(OPERATION, parameters={"__C__": 2.0, "K": "poly"})
    assert (chain.nodes[0].estimator.C, chain.nodes[0].estimator.kernel) == (2.0, "poly")
    with pytest.raises(SpecError, match="5 settings, but a model needs one"):
        NodeChain.from_yaml(OPERATION)


def test_several_templates_add_a_column(tmp_path):
    (tmp_path / "node_chains").mkdir()
    for name in ("SVC", "GaussianNB"):
        (tmp_path / "node_chains" / f"{name}.yaml").write_text(f"- node: {name}")
    (tmp_path / "op.yaml").write_text("templates: [SVC.yaml, GaussianNB.yaml]")
    variants = Operation.read(tmp_path / "op.yaml").variants()
    assert [(v.setting["__Template__"], v.nodes[0].name) for v in variants] == [
        ("SVC.yaml", "SVC"),
        ("GaussianNB.yaml", "GaussianNB"),
    ]


@needs_shared
def test_pyspace_specs_pass_unchanged():
    folder = SHARED / "pyspace" / "specs"
    paths = [*folder.glob("operations/*.yaml"), *folder.glob("node_chains/*.yaml")]
    counts = {path.stem: len(Operation.read(path).variants()) for path in paths}
    assert len(counts) == 6
    assert counts.pop("bench") == 4
    assert set(counts.values()) == {1}
