"""A check names every fault of a spec, finds its files, and knows the nodes of a script."""

import subprocess
import sys

import pytest
from shared_files import ROOT, SHARED

from flowopt import BaseNode, NodeChain, SpecError
from flowopt.chain.operation import Operation
from flowopt.node.absent import _ADVICE
from flowopt.node.registry import find_class
from flowopt.spec import load_yaml
from flowopt.spec.faults import chain_faults
from flowopt.spec.variables import free_variables

FAULTY = """\
runs: 2
node_chain:
  - node: StandardScaler
  - node: CV_Splitter
    parameters: {splits: 1, shufle: True}
  - node: Histogram_Feature_Normalization
  - node: Grid_Search
    parameters:
      optimization:
        ranges: {~~C~~: [1, 2], ~~SPARE~~: [1]}
        max_time: -1
      validation_set: {split: 3}
      evaluation: {metric: Acuracy}
      nodes:
        - node: Feature_Normalisation
        - node: SVC
          parameters: {C: ~~C~~, gama: 1, kernel: rfb, tol: ~~TOL~~}
  - node: Butterworth_Filter
    parameters: {pass_band: [9, 1]}
"""
EXPECTED = [
    (5, "unknown parameter 'shufle'"),
    (5, "splits must be at least 2"),
    (6, "you can use Gaussian_Feature_Normalization"),
    (10, "~~SPARE~~ is not used"),
    (11, "max_time must be"),
    (12, "unknown key 'split'"),
    (13, "Acuracy"),
    (15, "Did you mean 'Feature_Normalization'"),
    (17, "unknown parameter 'gama'"),
    (17, "'kernel' parameter of SVC"),
    (17, "~~TOL~~ has no value"),
    (19, "pass_band must be"),
]


@pytest.mark.parametrize(
    ("text", "more"),
    [(FAULTY, []), (FAULTY.replace("runs: 2", "rnus: 2"), [(1, "unknown key 'rnus'")])],
    ids=["in the chain", "in the operation too"],
)
def test_every_fault_is_named_once_with_its_line(text, more):
    with pytest.raises(SpecError) as raised:
        Operation.read(text).variants()
    lines = str(raised.value).splitlines()
    for number, cause in EXPECTED + more:
        assert sum(f":{number}: " in line and cause in line for line in lines) == 1, cause
    assert len(lines) == len(EXPECTED + more)


def test_faults_of_order_are_named_beside_others():
    with pytest.raises(SpecError, match=r"'SVM'.*\n.*:2: .*Move it after the splitter"):
        NodeChain.from_yaml("- node: Noop\n- node: PCA\n- node: CV_Splitter\n- node: SVM\n")


# The cases of splitters list several of them, and are no chains.
CASES = [path for path in SHARED.glob("pyspace/cases/*/spec.yaml") if "/split_" not in str(path)]
VALID = sorted([*ROOT.glob("specs/*.yaml"), *CASES])


@pytest.mark.parametrize("path", VALID, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_valid_spec_has_no_fault(path):
    tree = load_yaml(path)
    entries = tree if isinstance(tree, list) else tree.get("node_chain")
    placeholders = [name for name in free_variables(entries) if name.startswith("__")]
    assert [str(fault) for fault in chain_faults(entries, placeholders)] == []


def test_the_advice_for_absent_nodes_names_nodes_that_exist():
    words = {word.strip(",") for text in _ADVICE.values() for word in text.split()}
    for word in words - {"True", "pyRiemann's"}:
        if not word.islower():
            assert find_class(word)


@pytest.mark.parametrize(
    ("name", "replacement"),
    [
        ("DecimationFFT", "Subsampling"),
        ("FFTLowPassFilter", "FIR_Filter"),
        ("DcRemovalNode", "Detrending"),
        ("FDAFilter", "CSP"),
        ("XGBoost", "XGBClassifier"),
        ("LightGBM", "LGBMRegressor"),
        ("SVM", "SVC, SVR"),
        ("BipolarReference", "Laplacian_Reference"),
        ("FrequencyBandRatio", "STFT_Features"),
    ],
)
def test_an_absent_node_gets_advice_of_its_own_kind(name, replacement):
    with pytest.raises(SpecError, match=f"In its place you can use .*{replacement}"):
        find_class(name)


def test_templates_and_windower_files_are_found_from_any_depth(tmp_path):
    files = {
        "node_chains/windower/cuts.yaml": "window_defs:\n  w: {classname: A, markername: a, "
        "startoffsetms: 0, endoffsetms: 10}",
        "node_chains/deep/er/chain.yaml": "- {node: EEG_Source, parameters: "
        "{windower_spec_file: cuts}}",
        "operations/very/deep/down/run.yaml": "templates: [deep/er/chain.yaml]",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    [source] = Operation.read(tmp_path / "operations/very/deep/down/run.yaml").only_variant().nodes
    assert list(source.definitions_["window_defs"]) == ["w"]


def test_the_latest_definition_of_a_users_node_is_found_by_name():
    classes = [type("CellOfANotebookNode", (BaseNode,), {}) for _ in range(2)]
    [node] = NodeChain.from_yaml("- node: Cell_Of_A_Notebook\n").nodes
    assert type(node) is classes[1]


SCRIPT = """
from flowopt import BaseNode, NodeChain
from flowopt.testing import sample_features

class BandPowerNode(BaseNode):  # flowopt has a node of this name too, for signals
    count: int = 1
    def _execute(self, data):
        return data.replace(X=data.X[:, : self.count], feature_names=None)

chain = NodeChain.from_yaml('''
- node: CV_Splitter
  parameters: {splits: 2}
- node: Grid_Search
  parameters:
    optimization: {ranges: {~~N~~: [3]}, fit_timeout: 60}
    nodes: [{node: Band_Power, parameters: {count: ~~N~~}}, {node: SVC}]
''', n_jobs=2)
print(chain.evaluate(sample_features())["~~N~~"].tolist())
"""


def test_a_scripts_own_node_goes_first_and_reaches_the_workers():
    command = [sys.executable, "-W", "error::UserWarning", "-c", SCRIPT]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.stdout == "[3, 3]\n", finished.stderr
