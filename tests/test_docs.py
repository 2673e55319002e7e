"""The manual's examples run as they stand."""

import re
import shutil
import textwrap

import pytest
from commandline import flowopt
from shared_files import ROOT

from flowopt.chain.operation import Operation

PAGES = [ROOT / "README.rst", *sorted((ROOT / "docs").glob("*.rst"))]


def blocks(page, language):
    pattern = rf"^( *)\.\. code-block:: {language}\n\n((?:\1 +.*\n|\n)+)"
    text = page.read_text(encoding="utf-8") + "\n"
    return [textwrap.dedent(body) for _, body in re.findall(pattern, text, re.MULTILINE)]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_python_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for number, source in enumerate(blocks(page, "python")):
        exec(compile(source, f"{page.name}, example {number}", "exec"), namespace)
    assert len(namespace) > 2


def test_the_tutorial_shows_what_its_commands_print(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / "tutorial.rst"
    write_new_rows = blocks(page, "python")[0]
    exec(write_new_rows, {})
    spec = (tmp_path / "specs" / "tutorial.yaml").read_text()
    (tmp_path / "typo.yaml").write_text(spec.replace("{k:", "{kk:"))

    transcripts = "".join(blocks(page, "console")).split("$ flowopt ")[1:]
    assert transcripts
    for transcript in transcripts:
        command, shown = transcript.split("\n", 1)
        done = flowopt(command)
        assert (done.out + done.err).split() == shown.split(), command


def test_whole_yaml_examples_are_valid():
    whole = [
        text
        for page in PAGES
        for text in blocks(page, "yaml")
        if re.search(r"^node_chain:|^- node: .*Sink", text, re.MULTILINE)
        and "_spec_file" not in text
    ]
    assert len(whole) >= 3
    for text in whole:
        assert Operation.read(text).variants()
