"""A results folder that the first release wrote still opens."""

import re
import shutil

import pandas as pd
from commandline import flowopt
from shared_files import ROOT

FORMAT1 = ROOT / "tests" / "fixtures" / "format1_results"


def test_report_shows_all_that_the_folder_holds(tmp_path):
    shutil.copytree(FORMAT1, tmp_path, dirs_exist_ok=True)
    done = flowopt("report", tmp_path)
    assert (done.status, done.err) == (0, "")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for n, scores in pd.read_csv(FORMAT1 / "results.csv").groupby("__N__")["Balanced_accuracy"]:
        assert re.search(rf"{n} +{scores.mean():.3f} ± {scores.std():.3f} +0.333", done.out)
        assert f'{scores.mean():.3f}</b> <span class="spread">± {scores.std():.3f}' in page
    assert re.search(r"Split 1 +1 +linear +0.960\n +Split 2 +1 +linear +0.947", done.out)
    assert "8 of 24 candidates of all settings failed" in done.out
    assert page.count("tried 12 candidates") == 2
    assert "n_components=9 must be between" in page
    for stored in FORMAT1.iterdir():
        assert (tmp_path / stored.name).read_bytes() == stored.read_bytes()
