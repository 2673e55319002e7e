"""``flowopt check`` on the 35 specs that pySPACE ships."""

import shutil

import pytest
from commandline import flowopt
from shared_files import SHARED, needs_shared

pytestmark = needs_shared

SHIPPED = SHARED / "pyspace/shipped"
SPECS = sorted(path.relative_to(SHIPPED).as_posix() for path in SHIPPED.rglob("*.yaml"))
#: Values for the placeholders of the chains that are templates.
SETTINGS = {
    "node_chains/example_flow.yaml": "--set __LOWER_CUTOFF__=0.1 --set __UPPER_CUTOFF__=4.0",
    "node_chains/example_node_chain.yaml": "--set __prob__=2",
    "node_chains/offline_windower.yaml": "--set __WINDOW_SPEC__=p300_window_spec.yaml",
}
#: The specs that cannot run as they stand, and what the message has to say.
FAULTS = {
    "node_chains/example_tutorial_eeg_only.yaml": ["/Users/NAME/pySPACEcenter", "'subset'"],
    "node_chains/online_threshold_adaptation_flow.yaml": ["load_path names a pickle"],
    "operations/example_lrp_windower.yaml": ["__DTvsST__ is not used by any node"],
    "operations/examples/windower.yaml": ["no template 'examples/example_offline_windower.yaml'"],
}


def check(name):
    return flowopt(f"check {SETTINGS.get(name, '')}", SHIPPED / name)


def test_all_specs_are_found():
    assert len(SPECS) == 35


@pytest.mark.parametrize("name", [name for name in SPECS if name not in FAULTS])
def test_a_shipped_spec_is_valid(name):
    finished = check(name)
    assert (finished.status, finished.err) == (0, "")
    assert "is valid" in finished.out


@pytest.mark.parametrize("name", FAULTS)
def test_a_spec_that_cannot_run_says_why(name):
    finished = check(name)
    assert finished.status == 2
    assert [cause for cause in FAULTS[name] if cause not in finished.err] == []


def test_a_missing_windower_file_is_one_fault():
    assert len(check("node_chains/example_tutorial_eeg_only.yaml").err.splitlines()) == 2


def test_local_window_conf_prefers_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SHIPPED / "node_chains/windower/p300_window_spec.yaml", "cut.yaml")
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/cut.yaml").write_text("no definitions")
    entry = "- {node: EEG_Source, parameters: {windower_spec_file: cut, local_window_conf: %s}}"
    for is_local, status in [(True, 0), (False, 2)]:
        (tmp_path / "specs/chain.yaml").write_text(entry % is_local)
        assert flowopt("check specs/chain.yaml").status == status
