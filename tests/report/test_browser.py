"""The report in a browser and in a Jupyter kernel.

Starting those is slow, so all tests share them. ``pytest -m firefox`` repeats the tests in Firefox.
"""

import re
from functools import partial
from pathlib import Path

import pytest
from browsers import DESKTOP, MARKUP, PHONE, Chromium, Firefox, absent
from commandline import flowopt

#: Whole estimators among five parameters. Two forests differ only after the 100th character.
CELL = """
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier as Forest
from sklearn.feature_selection import SelectKBest, chi2, f_classif
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from flowopt import GridSearchCV

long = dict(class_weight="balanced", criterion="entropy", max_depth=2, min_samples_leaf=2)
forests = [Forest(n, random_state=0, **more) for more in ({}, long) for n in (1, 2)]
grid = {
    "clf": [*forests, KNeighborsClassifier(metric="manhatan"), SVC()],
    "scale": [MinMaxScaler()],
    "scale__clip": [False, True],
    "select__k": [1, 2, 13],
    "select__score_func": [f_classif, chi2],
}
steps = [("scale", None), ("select", SelectKBest()), ("clf", SVC())]
search = GridSearchCV(Pipeline(steps), grid, cv=2, verbose=1).fit(*load_wine(return_X_y=True))
search.report().save("report.html")
search.report()
"""
#: Twelve subjects and two settings, with branches, and with alternatives that have ranges.
STUDY = """
parameter_settings:
  - {__BANDS__: [[8, 12], [12, 16]], __SCALER__: StandardScaler, __FILTERS__: 2}
  - {__BANDS__: [[8, 12], [12, 16]], __SCALER__: MaxAbsScaler, __FILTERS__: 2}
node_chain:
  - node: Synthetic_EEG_Source
    parameters: {paradigm: motor_imagery, subjects: 12, recordings: 1, windows: 8}
  - node: CV_Splitter
    parameters: {by: subject, splits: 12}
  - node: Filter_Bank
    parameters:
      bands: $__BANDS__
      nodes:
        - {node: CSP, parameters: {retained_channels: $__FILTERS__}}
        - {node: Log_Variance_Features}
  - node: $__SCALER__
  - node: Random_Search
    parameters:
      optimization:
        n_iter: 6
        ranges:
          ~~svm_complexity~~: eval(Real(0.01, 0.3, log=True))
          ~~svm_kernel_width~~: eval(Real(1e-4, 10, log=True))
          ~~knn_neighbours~~: eval(Integer(1, 20))
      validation_set: {splits: 2}
      nodes:
        - node: One_Of
          parameters:
            variable: ~~MODEL~~
            choices:
              svm: [{node: SVC, parameters: {C: ~~svm_complexity~~, gamma: ~~svm_kernel_width~~}}]
              knn: [{node: KNeighborsClassifier, parameters: {n_neighbors: ~~knn_neighbours~~}}]
"""
#: A regression with a nested optimizer and failing values. Its settings differ late, or unseen.
REGRESSION = f"""
input_path: sklearn:diabetes
parameter_ranges:
  __NOTE__: [{"very " * 20}early, {"very " * 20}late]
  __POSITIVE__: [false, true]
hide_parameters: [__POSITIVE__]
node_chain:
  - {{node: CV_Splitter, parameters: {{splits: 2}}}}
  - node: Grid_Search
    parameters:
      optimization: {{ranges: {{~~ALPHA~~: [-1, 1, 10], ~~SOLVER~~: [auto, "{MARKUP}"]}}}}
      validation_set: {{splits: 2}}
      evaluation: {{metric: Root_mean_squared_error}}
      nodes:
        - node: Pattern_Search
          parameters:
            variables: [~~TOL~~]
            optimization: {{max_iter: 1, start: [0.001], start_step_size: 0.0005}}
            validation_set: {{splits: 2}}
            nodes:
              - node: Ridge
                parameters:
                  alpha: ~~ALPHA~~
                  solver: ~~SOLVER~~
                  tol: ~~TOL~~
                  positive: $__POSITIVE__
                  fit_intercept: false
                  random_state: eval(len("$__NOTE__"))
"""
PROBE = Path(__file__).with_name("probe.js").read_text("utf-8")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def outputs(folder):
    """The messages with which a real kernel answers the cell."""
    try:
        from jupyter_client.manager import start_new_kernel
    except ImportError:
        absent("Jupyter")
    kernel, client = start_new_kernel(cwd=folder)
    messages = []
    try:
        reply = client.execute_interactive(CELL, output_hook=messages.append, timeout=120)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]["evalue"]
    return messages


def contents(outputs, kind):
    return [message["content"] for message in outputs if message["msg_type"] == kind]


@pytest.fixture(scope="module")
def pages(folder, outputs):
    reports = {"estimators": folder}
    for name, spec in (("study", STUDY), ("regression", REGRESSION)):
        (folder / f"{name}.yaml").write_text(spec, encoding="utf-8")
        done = flowopt("run", folder / f"{name}.yaml", "--output", folder / name)
        assert done.status == 0, done.err
        reports[name] = folder / name
    texts = {name: (own / "report.html").read_text("utf-8") for name, own in reports.items()}
    [result] = contents(outputs, "execute_result")
    texts["notebook"] = f"<meta charset=utf-8><title>Notebook</title>{result['data']['text/html']}"
    for name, text in texts.items():
        probed = text.replace("<title>", f"<script>{PROBE}</script><title>", 1)
        (folder / f"{name}.html").write_text(probed, "utf-8")
    return {name: (folder / f"{name}.html").as_uri() for name in texts}


@pytest.fixture(scope="module", params=[Chromium, pytest.param(Firefox, marks=pytest.mark.firefox)])
def browser(request):
    started = request.param()
    yield started
    started.driver.quit()


@pytest.fixture
def show(browser, pages):
    """Opens a page, unless it is open already. No test may cause a fault or a request."""

    def show(name, size=DESKTOP, scheme="light"):
        if is_other := browser.driver.current_url != pages[name]:
            browser.driver.get("about:blank")  # or else the last page would be drawn anew
        browser.resize(size)
        browser.prefer(scheme)
        if is_other:
            browser.driver.get(pages[name])
        browser.settle()

    yield show
    assert browser.run("return [...faults, ...performance.getEntriesByType('resource')]") == []


def choose(browser, index):
    browser.run(
        """const menu = document.querySelector(".sticky select");
        menu.selectedIndex = arguments[0];
        menu.dispatchEvent(new Event("change", { bubbles: true }))""",
        index,
    )
    browser.settle()


def assert_all_can_be_read(browser, show, name):
    for size, scheme in ((DESKTOP, "light"), (PHONE, "dark")):
        show(name, size, scheme)
        assert browser.run("return probe.unreadable()") == []


def test_the_progress_bar_is_one_output_that_is_updated(outputs):
    [bar] = contents(outputs, "display_data")
    updates = contents(outputs, "update_display_data")
    assert {update["transient"]["display_id"] for update in updates} == {
        bar["transient"]["display_id"]
    }
    assert "of at most 144 fits" in updates[0]["data"]["text/plain"]
    assert re.search(r"144 of 144 fits +in \d+ ", updates[-1]["data"]["text/plain"])
    assert "best inner score 0.9" in updates[-1]["data"]["text/plain"]
    assert not [each for each in contents(outputs, "stream") if each["name"] == "stdout"]


def test_a_notebook_shows_the_page_in_a_frame_of_its_own(browser, show):
    show("notebook")
    assert browser.run("return typeof Plotly") == "undefined"
    browser.driver.switch_to.frame(0)
    try:
        assert "Which parameters won?" in browser.texts("h2")
        assert len(browser.all(".plot")) == 6
        browser.run(PROBE)
        assert browser.run("return probe.unreadable()") == []
    finally:
        browser.driver.switch_to.default_content()


def test_whole_estimators_can_be_read(browser, show):
    assert_all_can_be_read(browser, show, "estimators")
    assert browser.texts(".effects .whole-row .ytick") == [
        *(
            f"RandomForestClassifier({start}n_estimators={n}{end}"
            for start, end in (("", ", …"), ("…", ""))
            for n in (1, 2)
        ),
        "KNeighborsClassifier(metric='manhatan')",
        "SVC()",
    ]
    assert {"f_classif", "chi2"} <= set(browser.texts(".effects .xtick"))
    assert "clf = SVC()" in browser.texts(".winners li")
    browser.all("summary")[0].click()
    assert browser.texts("dd")[-1] == (
        "RandomForestClassifier(class_weight='balanced', criterion='entropy', max_depth=2, "
        "min_samples_leaf=2, n_estimators=2, random_state=0)"
    )


@pytest.mark.parametrize(("size", "pointer"), [(DESKTOP, "mouse"), (PHONE, "touch")])
def test_a_tooltip_lies_within_its_panel_and_starts_with_the_outcome(browser, show, size, pointer):
    show("estimators", size)
    if pointer == "touch":
        browser.driver.refresh()  # the page forgets the mouse, whose place would end each tooltip
        browser.settle()
    narrow = browser.all(".effects .plot:not(.whole-row) .point")
    failed = browser.all(".effects .whole-row .trace:last-child .point")
    outcomes = [(mark, r"inner score 0\.\d{3}clf = ") for mark in narrow[2:5]]
    for mark, outcome in [*outcomes, (failed[0], r"InvalidParameterError.*'manhatan' instead")]:
        browser.point(pointer, [browser.centre(mark)], presses=pointer == "touch")
        look = partial(browser.run, "return probe.tooltip(arguments[0])", mark)
        text, is_in_view = browser.wait_for(look)
        assert re.match(outcome, text)
        assert is_in_view
        browser.run("Plotly.Fx.unhover(arguments[0].closest('.plot'))", mark)


def test_a_failure_keeps_its_end_and_does_not_make_sharing_look_costly(browser, show):
    show("estimators", PHONE)
    assert any(cause.endswith("Got 'manhatan' instead.") for cause in browser.texts("td.rest"))
    spent, unshared = (bar.rect["width"] for bar in browser.all(".bar")[:2])
    assert spent <= unshared


def test_all_features_are_no_edge(browser, show):
    show("estimators", PHONE)
    assert "select__k = 13" in browser.texts(".winners li")
    assert browser.texts(".range .caution") == []


def test_a_swipe_over_a_figure_scrolls_and_a_drag_with_the_mouse_zooms(browser, show):
    def drag(move):
        plot = browser.all(".plot")[0]
        (x, y), state = browser.centre(plot), "return [scrollY, arguments[0].layout.xaxis.range]"
        browser.settle()
        before = browser.run(state, plot)
        move([(x + 5 * step, y - 20 * step) for step in range(6)])
        return before, lambda: browser.run(state, plot)

    show("estimators")
    (top, extent), now = drag(lambda path: browser.point("mouse", path, presses=True))
    browser.wait_for(lambda: now()[1] != extent)
    assert now()[0] == top

    show("estimators", PHONE)
    (top, extent), now = drag(browser.swipe)
    browser.wait_for(lambda: now()[0] > top + 40)
    assert now()[1] == extent


def test_the_page_and_its_figures_follow_the_colour_scheme(browser, show):
    for scheme, word in (("dark", "Brighter"), ("light", "Darker")):
        show("estimators", PHONE, scheme)
        card, paper, *inks = browser.run("return probe.colours()")
        assert paper == card
        assert (luminance(card) < 0.05) == (scheme == "dark")
        for ink in inks:  # the contrast that WCAG asks of text
            darker, lighter = sorted([luminance(ink), luminance(card)])
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5
        assert any(note.startswith(f"{word} is better") for note in browser.texts(".note"))


def luminance(colour):
    levels = bytes.fromhex(colour[1:]) if "#" in colour else map(int, re.findall(r"\d+", colour))
    weights = (0.2126, 0.7152, 0.0722)
    return sum(w * (level / 255) ** 2.2 for w, level in zip(weights, levels, strict=True))


def test_a_study_with_branches_alternatives_and_ranges_can_be_read(browser, show):
    assert_all_can_be_read(browser, show, "study")
    assert len(browser.all(".maps .plot")) == 4
    assert {"sub-1", "sub-12"} <= set(browser.texts("td"))
    assert {"MODEL = svm", "MODEL = knn"} <= set(browser.texts("td"))
    lines = browser.all("h4 + .plot:has(.legend .traces:nth-child(12)) .scatterlayer .js-line")
    colours = browser.run("return arguments[0].map((line) => line.style.stroke)", lines)
    assert len(colours) == len(set(colours)) == 12


def test_the_menu_shows_its_whole_setting_wherever_the_page_is_scrolled(browser, show):
    show("study", PHONE)
    for index in (1, 0):
        choose(browser, index)
        browser.centre(browser.all(".effects")[0])
        [shown] = browser.texts(".sticky output")
        assert browser.run("return probe.menu()") == [shown, True]
        assert len(shown) > 60


def test_a_regression_can_be_read_and_its_text_stays_text(browser, show):
    assert_all_can_be_read(browser, show, "regression")
    assert MARKUP in browser.texts(".ytick")
    assert browser.all("main img, main a, main script") == []
    assert "2. Pattern_Search (nested)" in browser.texts("h3")


def test_a_ranking_at_chance_and_an_edge_beside_a_failure_are_named(browser, show):
    show("regression", PHONE)
    assert browser.texts(".caution")[:2] == [
        "Even the top setting is no better than chance.",
        "At an edge: its lowest value that worked won in 2 of 2 splits.",
    ]


def test_settings_are_told_apart_and_an_open_section_stays_open(browser, show):
    show("regression", PHONE)
    browser.all(".option summary")[0].click()
    browser.wait_for(lambda: browser.run("return document.querySelector('[hidden] [open]')"))
    entries, notes = [], set()
    for index in range(4):
        choose(browser, index)
        entries += browser.texts(".sticky output")
        notes.update(browser.texts(".setting li"))
        assert len(browser.all("main > .switch > .option")) == 1
        assert browser.texts("details[open] summary") == ["All held-out metrics"]
    assert entries == browser.texts("section:first-of-type td.label")
    assert len(set(entries)) == 4
    assert {re.search(r"…(\w+) #", entry)[1] for entry in entries} == {"early", "late"}
    assert notes == {f"NOTE {'very ' * 20}{end}" for end in ("early", "late")}
