"""Neither a spec nor a saved model gives an estimator a cache of pickles."""

import json
from zipfile import ZipFile

import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from flowopt import NodeChain
from flowopt.spec import collect_advice
from flowopt.testing import sample_features

STEPS = "steps: [[s, {node: StandardScaler}], [n, {node: GaussianNB}]]"


def pipeline(more=""):
    return f"{{node: Pipeline, parameters: {{{STEPS}, {more}}}}}"


@pytest.mark.parametrize(
    "entries",
    [
        pipeline("memory: cache"),
        "{node: FeatureAgglomeration, parameters: {memory: cache}}\n- node: GaussianNB",
        f"{{node: OneVsRestClassifier, parameters: {{estimator: {pipeline('memory: cache')}}}}}",
        f"""node: GridSearchCV
  parameters: {{estimator: {pipeline()}, param_grid: [{{memory: [cache]}}], cv: 2}}""",
        f"""node: Grid_Search
  parameters:
    optimization: {{ranges: {{~~M~~: [cache], ~~K~~: [memory]}}}}
    nodes: [{pipeline("~~K~~: ~~M~~")}]""",
    ],
)
def test_a_spec_gives_no_cache_folder(entries, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with collect_advice() as remarks:
        chain = NodeChain.from_yaml(f"- {entries}\n")
    chain.fit(sample_features())
    assert not list(tmp_path.iterdir())
    assert "cache folder, which is ignored" in remarks[0]


def test_a_loaded_model_uses_no_cache_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NodeChain([make_pipeline(StandardScaler(), GaussianNB())]).fit(sample_features()).save("plain")
    with ZipFile("plain") as old, ZipFile("edited", "w") as new:
        description = json.loads(old.read("model.json"))
        description["spec"][0]["$object"][1]["memory"] = "cache"
        new.writestr("model.json", json.dumps(description))
        new.writestr("arrays.skops", old.read("arrays.skops"))
    NodeChain.load("edited").fit(sample_features())
    assert not (tmp_path / "cache").exists()
