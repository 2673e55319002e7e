"""The figures, as plain plotly dicts: ``plotly.graph_objects`` takes far longer to build them."""

import html
import math
import textwrap
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from . import wording
from .facts import Candidate, SearchFacts
from .tuning import TICK_WIDTH, Entry, Tuning, Variable, best_by

Figure = dict[str, Any]

#: The outer splits that figures show; tables and counts cover all.
MOST_SPLITS = 12
_MOST_SPARSE_TILES = 2500
_INK, _MUTED, _GRID, _PATH, _FAILED = "#22303c", "#66737f", "#e9ecef", "#ee8a2f", "#b3261e"
#: A colour for each of those splits, all of which show on a light and on a dark page.
_LINES = (
    *("#7a66c9", "#d9822b", "#3f88c5", "#c4527f", "#6f9440", "#8a7a6a"),
    *("#c9a800", "#d6453d", "#35b5d0", "#d98ad9", "#2fae66", "#93a1b5"),
)
#: A tooltip has to fit into the narrowest panel.
_HOVER_WIDTH, _HOVER_LINES = 32, 12
#: Longer labels than this do not fit side by side under an axis.
_SHORT_LABEL = 10
_OUTLINE = {"color": _MUTED, "width": 1}
_SHADES = ([0, "#e7e3f5"], [0.6, "#ada2da"], [1, "#4b3a94"])


def progress(tuning: Tuning) -> Figure:
    """The best inner score so far against the fold fits spent, a line per outer split."""
    traces = []
    for number, (label, search, _) in enumerate(tuning.entries[:MOST_SPLITS]):
        if steps := _improvements(search):
            end = max(candidate.fits_so_far for candidate in search.candidates)
            steps.append(steps[-1]._replace(fits_so_far=end))
            x, y = [step.fits_so_far for step in steps], [search.score(step) for step in steps]
            traces.append(_line(label, number, x, y, "hv") | _hover(tuning, search, steps, label))
    x_axis = _axis("fold fits") | {"rangemode": "tozero"}
    return _figure(traces, x_axis, _axis(f"best {tuning.score_name}"), 320)


def _improvements(search: SearchFacts) -> list[Candidate]:
    steps: list[Candidate] = []
    for candidate in sorted(search.complete, key=lambda each: each.fits_so_far):
        if not steps or candidate.objective > steps[-1].objective:
            steps.append(candidate)
    return steps


def effects(tuning: Tuning) -> dict[str, Figure]:
    """For each variable, the best inner score with each of its values. All share one scale."""
    varied = [variable for variable in tuning.variables if len(variable.values) > 1]
    figures = {variable.name: _effect(tuning, variable) for variable in varied}
    _share_scale(list(figures.values()), tuning.first.sign)
    for variable in varied:
        if _has_long_labels(variable):
            _turn_sideways(figures[variable.name])
    return figures


def _has_long_labels(variable: Variable) -> bool:
    return not variable.is_continuous and max(map(len, variable.labels.values())) > _SHORT_LABEL


def _turn_sideways(figure: Figure) -> None:
    """Put the values on the upright axis, where each label has a line of its own."""
    turned = {"triangle-down": "triangle-left", "triangle-up": "triangle-right"}
    for trace in figure["data"]:
        trace["x"], trace["y"] = trace["y"], trace["x"]
        trace["marker"]["symbol"] = [turned.get(each, each) for each in trace["marker"]["symbol"]]
    layout = figure["layout"]
    layout["xaxis"], layout["yaxis"] = layout["yaxis"], layout["xaxis"]
    layout["yaxis"]["range"].reverse()
    layout["height"] = max(layout["height"], 60 + 18 * len(layout["yaxis"]["tickvals"]))


def _share_scale(figures: Sequence[Figure], sign: int) -> None:
    """A few hopeless values would flatten all the rest, so they wait at the rim as triangles."""
    traces = [trace for figure in figures for trace in figure["data"]]
    if not traces:
        return
    merits = sign * np.concatenate([trace["y"] for trace in traces])
    worst, poor, best = np.quantile(merits, [0, 0.2, 1]).tolist()
    rim = max(worst, best - 4 * (best - poor)) if poor < best else worst
    triangle = "triangle-down" if sign > 0 else "triangle-up"
    for trace in traces:
        usual = trace["marker"]["symbol"]
        trace["marker"]["symbol"] = [triangle if sign * y < rim else usual for y in trace["y"]]
        trace["y"] = [sign * max(sign * y, rim) for y in trace["y"]]
    if margin := (best - rim) / 15:
        for figure in figures:
            limits = sorted([sign * (rim - margin), sign * (best + margin)])
            figure["layout"]["yaxis"]["range"] = limits


def _effect(tuning: Tuning, variable: Variable) -> Figure:
    traces = []
    for number, (label, search, _) in enumerate(tuning.entries[:MOST_SPLITS]):
        for status, shown in _by_status(best_by([variable], search)).items():
            if status == "failed":
                continue
            x, y = variable.places(shown), [search.score(each) for each in shown]
            trace = _line(label, number, x, y) | _hover(tuning, search, shown, label)
            is_joined = status == "complete" and not variable.is_continuous
            trace["mode"] = "lines+markers" if is_joined and variable.is_ordered else "markers"
            trace["marker"]["symbol"] = "circle" if status == "complete" else "circle-open"
            traces.append(trace | {"showlegend": False})
    return _figure(traces, _variable_axis(variable, 6), _axis(tuning.score_name), 260)


def landscapes(tuning: Tuning) -> dict[str, Figure]:
    """For each outer split, the best inner score over the two variables that matter most."""

    def weight(variable: Variable) -> tuple[bool, float]:
        spans = 0.0
        for search in tuning.searches[:MOST_SPLITS]:
            scores = [search.score(c) for c in best_by([variable], search) if c.status != "failed"]
            spans += max(scores, default=0) - min(scores, default=0)
        return len(variable.values) > 2, spans

    varied = sorted((v for v in tuning.variables if len(v.values) > 1), key=weight, reverse=True)
    if len(varied) < 2:
        return {}
    y, x = sorted(varied[:2], key=lambda variable: len(variable.values))
    return {entry.label: _landscape(tuning, entry, x, y) for entry in tuning.entries[:MOST_SPLITS]}


def _landscape(tuning: Tuning, entry: Entry, x: Variable, y: Variable) -> Figure:
    search = entry.search
    # Tiles take room for every cell, tried or not, and are too small to see in a sparse grid.
    is_dense = len(x.values) * len(y.values) <= max(_MOST_SPARSE_TILES, 4 * len(search.candidates))
    has_tiles = is_dense and not (x.is_continuous or y.is_continuous)

    def marks(name: str, shown: Sequence[Candidate], **marker: Any) -> dict[str, Any]:
        places = {"x": x.places(shown), "y": y.places(shown), "marker": marker}
        return (
            {"type": "scatter", "mode": "markers", "name": name}
            | places
            | _hover(tuning, search, shown)
        )

    cells = _by_status(best_by([x, y], search))
    scores = {status: list(map(search.score, shown)) for status, shown in cells.items()}
    traces = []
    for status, shown in sorted(cells.items()):
        if status == "failed":
            traces.append(marks(status, shown, symbol="x", color=_FAILED, size=8))
        elif status == "complete" and has_tiles:
            traces.append(_tiles(tuning, search, shown, x, y))
        else:
            shades = {"color": scores[status], "coloraxis": "coloraxis", "line": _OUTLINE}
            size = (15 if status == "complete" else 9) / (1 + (len(shown) > 200))
            traces.append(marks(status, shown, size=size, **shades) | {"showlegend": False})
    arrow = {"symbol": "arrow", "angleref": "previous", "size": 10, "standoff": 6, "color": _PATH}
    for number, (name, path) in enumerate(_paths(search, x.is_continuous and y.is_continuous)):
        line = {
            "mode": "lines+markers",
            "line": {"color": _PATH, "width": 1.5},
            "hoverinfo": "skip",
        }
        group = {"legendgroup": "paths", "showlegend": number == 0}
        traces.append(marks(name, x.having(y.having(path)), **arrow) | line | group)
    if search.winner and (won := x.having(y.having([search.winner]))):
        traces.append(marks("winner", won, symbol="star", size=16, color="#ffd54a", line=_OUTLINE))
    figure = _figure(traces, _variable_axis(x), _variable_axis(y), 400)
    scored = scores.get("complete", []) + scores.get("pruned", [])
    figure["layout"] |= {"coloraxis": _shading(tuning, scored), "showlegend": True}
    return figure


def _tiles(
    tuning: Tuning, search: SearchFacts, shown: list[Candidate], x: Variable, y: Variable
) -> dict[str, Any]:
    scores, texts = np.full((2, len(y.values), len(x.values)), None)
    cells = y.places(shown), x.places(shown)
    scores[cells], texts[cells] = (
        list(map(search.score, shown)),
        _hover(tuning, search, shown)["text"],
    )
    gap = 2 if len(x.values) < 40 else 0
    tiles = {"z": scores.tolist(), "text": texts.tolist(), "xgap": gap, "ygap": gap}
    hover = {"hoverinfo": "text", "hoverongaps": False}
    return {"type": "heatmap", "coloraxis": "coloraxis"} | tiles | hover


def _shading(tuning: Tuning, scores: list[float]) -> dict[str, Any]:
    """The worst quarter share the palest shade, lest they hide the differences among the good."""
    is_loss = tuning.first.sign < 0
    low, high = np.quantile(scores or [0], [0, 0.75] if is_loss else [0.25, 1]).tolist()
    title = {"text": _text(tuning.score_name), "side": "right"}
    bar = {"title": title, "thickness": 10, "outlinewidth": 0}
    limits = {"cmin": low, "cmax": high} if low < high else {}
    return {"colorscale": list(_SHADES), "reversescale": is_loss, "colorbar": bar, **limits}


def _paths(search: SearchFacts, is_walk: bool) -> list[tuple[str, list[Candidate]]]:
    """Where each climber stood in turn; for a walk through continuous values, its gains."""
    climbers: dict[tuple[Any, ...], list[Candidate]] = {}
    moves = (each for each in search.candidates if not math.isnan(each.climber_step))
    for move in sorted(moves, key=lambda each: each.climber_step):
        # A path breaks where its climber was put on another's candidate, which has no such note.
        climber = (move.climber_id, *(move.params[name] for name in search.nominal))
        before = climbers.pop((climber, move.climber_step - 1), [])
        climbers[climber, move.climber_step] = [*before, move]
    if climbers:
        return [("climbers' paths", path) for path in climbers.values() if path[1:]]
    return [("improvements", _improvements(search))] if is_walk else []


def curve(drawn: Mapping[str, Any]) -> Figure:
    """Named lines, as a sink gives them. A ``guide`` is the line that they are judged against."""
    traces = [
        _line(name, number, list(x), list(y)) | {"mode": drawn.get("mode", "lines")}
        for number, (name, (x, y)) in enumerate(drawn["lines"].items())
    ]
    if "guide" in drawn:
        dotted = {"line": _OUTLINE | {"dash": "dot"}, "showlegend": False, "hoverinfo": "skip"}
        traces.append(_line("", 0, *drawn["guide"]) | {"mode": "lines"} | dotted)
    figure = _figure(traces, _axis(drawn["x_label"]), _axis(drawn["y_label"]), 340)
    figure["layout"]["showlegend"] = True  # also for a single line, which is that of one class
    return figure


def _by_status(candidates: Sequence[Candidate]) -> dict[str, list[Candidate]]:
    groups: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(candidate.status, []).append(candidate)
    return groups


def _text(words: Any) -> str:
    """plotly reads tags in labels, and in a notebook formulas between dollar signs."""
    return html.escape(wording.one_line(words), quote=False).replace("$", "&#36;")


def _hover(
    tuning: Tuning, search: SearchFacts, shown: Sequence[Candidate], label: str = ""
) -> dict[str, Any]:
    """The outcome comes first, and then a line for each value."""

    def describe(candidate: Candidate) -> str:
        outcome = f"inner score {wording.score(search.score(candidate))}"
        if candidate.status == "pruned":
            outcome += f", pruned after {wording.count(candidate.n_folds_used, 'fold')}"
        elif candidate.status == "failed":
            outcome = wording.both_ends(candidate.reason, 4 * _HOVER_WIDTH)
        values = (f"{name} = {text}" for name, text in tuning.labelled(candidate.params).items())
        lines = [line for part in (label, outcome, *values) for line in _wrapped(part)]
        return "<br>".join(lines[:_HOVER_LINES] + ["…"] * (len(lines) > _HOVER_LINES))

    return {"text": list(map(describe, shown)), "hoverinfo": "text"}


@lru_cache(4096)
def _wrapped(text: str) -> list[str]:
    return [_text(line) for line in textwrap.wrap(text, _HOVER_WIDTH)]


def _line(name: str, number: int, x: list, y: list, shape: str = "linear") -> dict[str, Any]:
    color = _LINES[number % len(_LINES)]
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": _text(name),
        "x": x,
        "y": y,
        "line": {"color": color, "width": 1.5, "shape": shape},
        "marker": {"color": color, "size": 6},
    }


def _axis(title: str) -> dict[str, Any]:
    caption = {"text": _text(title), "standoff": 8}
    return {"title": caption, "gridcolor": _GRID, "zeroline": False, "automargin": True}


def _variable_axis(variable: Variable, most_ticks: int = 12) -> dict[str, Any]:
    if variable.is_continuous:
        return _axis(variable.name) | {"type": "log" if variable.is_logarithmic else "linear"}
    values = variable.values
    ticks = values[:: math.ceil(len(values) / (most_ticks if variable.is_ordered else 30))]
    if not variable.is_ordered:  # a place between two labels says nothing, so winners need theirs
        ticks = list(dict.fromkeys([*ticks, *variable.wins]))
    labels = variable.labels_within(TICK_WIDTH)
    return _axis(variable.name) | {
        "range": [-0.5, len(values) - 0.5],
        "tickvals": [variable.positions[text] for text in ticks],
        "ticktext": [_text(labels[text]) for text in ticks],
        "ticklabeloverflow": "allow",
        "showgrid": False,
    }


def _figure(traces: list[dict[str, Any]], x_axis: dict, y_axis: dict, height: int) -> Figure:
    layout = {
        "xaxis": x_axis,
        "yaxis": y_axis,
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": _MUTED},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "font": {"color": _INK}, "align": "left"},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
    }
    return {"data": traces, "layout": layout}
