"""The figures, as plain plotly dicts: ``plotly.graph_objects`` takes far longer to build them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from . import axes, wording
from .facts import Candidate, SearchFacts
from .tuning import Entry, Tuning
from .variable import Variable, best_by

Figure = dict[str, Any]

#: The outer splits that figures show; tables and counts cover all.
MOST_SPLITS = 12
_MOST_SPARSE_TILES = 2500
_INK, _MUTED, _PATH, _FAILED = "#22303c", "#66737f", "#ee8a2f", "#d6453d"
#: A colour for each of those splits, all of which show on a light and on a dark page.
_LINES = (
    *("#7a66c9", "#d9822b", "#3f88c5", "#c4527f", "#6f9440", "#8a7a6a"),
    *("#c9a800", "#d6453d", "#35b5d0", "#d98ad9", "#2fae66", "#93a1b5"),
)
#: Curves of held-out scores begin with teal, since violet stands for inner scores.
_HELD_OUT_LINES = ("#17958e", *_LINES[1:])
#: A tooltip has to fit into the narrowest panel.
_HOVER_WIDTH, _HOVER_LINES = 32, 12
#: The characters that an entry of a legend may have.
_LEGEND_WIDTH = 18
_OUTLINE = {"color": _MUTED, "width": 1}
_SYMBOLS = {"complete": "circle", "pruned": "circle-open", "failed": "x"}
_SHADES = ([0, "#e7e3f5"], [0.6, "#ada2da"], [1, "#4b3a94"])


def progress(tuning: Tuning) -> Figure:
    """The best inner score so far against the fold fits spent, a line per outer split."""
    traces = []
    for number, (label, search, _) in enumerate(tuning.entries[:MOST_SPLITS]):
        if steps := _improvements(search):
            end = max(candidate.fits_so_far for candidate in search.candidates)
            steps.append(steps[-1]._replace(fits_so_far=end))
            x, y = [step.fits_so_far for step in steps], [search.score(step) for step in steps]
            # What a split held out can be long, and a legend of such names would fill the figure.
            name = label if len(label) <= _LEGEND_WIDTH else label.partition(" (")[0]
            line = _line(name, _LINES[number], x, y, "hv")
            traces.append(line | _hover(tuning, search, steps, label))
    x_axis = axes.titled("fold fits") | {"rangemode": "tozero"}
    return _figure(traces, x_axis, axes.titled(f"best {tuning.score_name}"), 320 + 8 * len(traces))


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
        if axes.has_long_labels(variable):
            _turn_sideways(figures[variable.name])
    return figures


def has_outliers(figures: Iterable[Figure]) -> bool:
    """Whether any of these effects has a triangle."""
    traces = (trace for figure in figures for trace in figure["data"])
    return any("triangle" in each for trace in traces for each in trace["marker"]["symbol"])


def _turn_sideways(figure: Figure) -> None:
    """Put the values on the upright axis, where each label has a line of its own."""
    turned = {"triangle-down": "triangle-left", "triangle-up": "triangle-right"}
    for trace in figure["data"]:
        trace["x"], trace["y"] = trace["y"], trace["x"]
        trace["marker"]["symbol"] = [turned.get(each, each) for each in trace["marker"]["symbol"]]
    layout = figure["layout"]
    layout["xaxis"], layout["yaxis"] = layout["yaxis"], layout["xaxis"]
    layout["yaxis"]["range"].reverse()
    layout["yaxis"]["showgrid"] = True
    layout["height"] = max(layout["height"], 70 + axes.height_of_labels(layout["yaxis"]))


def _share_scale(figures: Sequence[Figure], sign: int) -> None:
    """A few hopeless values would flatten all the rest, so they wait at the rim as triangles.

    Values that failed have no score, and stand there too.
    """
    traces = [trace for figure in figures for trace in figure["data"]]
    merits = [sign * y for trace in traces for y in trace["y"] if not math.isnan(y)]
    worst, poor, best = np.quantile(merits or [0], [0, 0.2, 1]).tolist()
    rim = max(worst, best - 4 * (best - poor)) if poor < best else worst
    margin = (best - rim) / 15 or abs(best) / 100 or 1
    failed = rim - 2 * margin * any(math.isnan(y) for trace in traces for y in trace["y"])
    triangle = "triangle-down" if sign > 0 else "triangle-up"
    for trace in traces:
        usual = trace["marker"]["symbol"]
        trace["marker"]["symbol"] = [triangle if sign * y < rim else usual for y in trace["y"]]
        trace["y"] = [sign * (failed if math.isnan(y) else max(sign * y, rim)) for y in trace["y"]]
    for figure in figures:
        limits = sorted([sign * (failed - margin), sign * (best + margin)])
        figure["layout"]["yaxis"]["range"] = limits


def _effect(tuning: Tuning, variable: Variable) -> Figure:
    traces = []
    for number, (label, search, _) in enumerate(tuning.entries[:MOST_SPLITS]):
        for status, shown in _by_status(best_by([variable], search)).items():
            is_failed = status == "failed"
            scores = [math.nan if is_failed else search.score(each) for each in shown]
            color = _FAILED if is_failed else _LINES[number]
            trace = _line(label, color, variable.places(shown), scores)
            is_joined = status == "complete" and variable.is_ordered and not variable.is_continuous
            trace["mode"] = "lines+markers" if is_joined else "markers"
            trace["marker"] |= {"symbol": _SYMBOLS[status], "size": 7}
            traces.append(trace | _hover(tuning, search, shown, label) | {"showlegend": False})
    return _figure(
        traces, axes.of_variable(variable, most_ticks=6), axes.titled(tuning.score_name), 260
    )


def landscapes(tuning: Tuning) -> dict[str, Figure]:
    """For each outer split, the best inner score over the two variables that matter most."""

    def weight(variable: Variable) -> tuple[bool, float]:
        spans = 0.0
        for search in tuning.searches[:MOST_SPLITS]:
            scores = [search.score(c) for c in best_by([variable], search) if c.status != "failed"]
            spans += max(scores, default=0) - min(scores, default=0)
        return len(variable.values) > 2, spans

    ranked, figures = sorted(tuning.variables, key=weight, reverse=True), {}
    for entry in tuning.entries[:MOST_SPLITS]:
        if pair := _varied_together(ranked, entry.search):
            # Long labels need the upright axis. Otherwise the longer axis has more values.
            x, y = sorted(pair, key=lambda each: (axes.has_long_labels(each), -len(each.values)))
            figures[entry.label] = _landscape(tuning, entry, x, y)
    return figures


def _varied_together(ranked: Sequence[Variable], search: SearchFacts) -> list[Variable]:
    """The first two variables that vary within one alternative, the best that has two."""
    alternatives: dict[frozenset[str], list[Candidate]] = {}
    best_first = sorted(search.candidates, key=search.rank, reverse=True)
    for candidate in filter(None, [search.winner, *best_first]):
        alternatives.setdefault(frozenset(candidate.params), []).append(candidate)
    for candidates in alternatives.values():
        varied = [each for each in ranked if len(set(each.places(each.having(candidates)))) > 1]
        if len(varied) > 1:
            return varied[:2]
    return []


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
            traces.append(marks(status, shown, symbol=_SYMBOLS[status], color=_FAILED, size=8))
        elif status == "complete" and has_tiles:
            traces.append(_tiles(tuning, search, shown, x, y))
        else:
            shades = {"color": scores[status], "coloraxis": "coloraxis", "line": _OUTLINE}
            size = (15 if status == "complete" else 9) / (1 + (len(shown) > 200))
            traces.append(marks(status, shown, size=size, **shades) | {"showlegend": False})
    arrow = {"symbol": "arrow", "angleref": "previous", "size": 10, "standoff": 6, "color": _PATH}
    paths = _paths(search, x.is_continuous and y.is_continuous)
    inside = [(name, own) for name, path in paths if len(own := x.having(y.having(path))) > 1]
    for number, (name, path) in enumerate(inside):
        line = {
            "mode": "lines+markers",
            "line": {"color": _PATH, "width": 1.5},
            "hoverinfo": "skip",
        }
        group = {"legendgroup": "paths", "showlegend": number == 0}
        traces.append(marks(name, path, **arrow) | line | group)
    if search.winner and (won := x.having(y.having([search.winner]))):
        traces.append(marks("winner", won, symbol="star", size=16, color="#ffd54a", line=_OUTLINE))
    x_axis, y_axis = axes.of_variable(x), axes.of_variable(y)
    height = max(400, 180 + 100 * axes.has_long_labels(x) + axes.height_of_labels(y_axis))
    if axes.has_long_labels(x):  # slanted labels of several lines would run into each other
        x_axis["ticktext"] = [label.replace("<br>", "") for label in x_axis["ticktext"]]
    figure = _figure(traces, x_axis, y_axis, height)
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
    title = {"text": axes.as_label(tuning.score_name), "side": "right"}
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
        return [("climbers' paths", path) for path in climbers.values()]
    return [("improvements", _improvements(search))] if is_walk else []


def curve(drawn: Mapping[str, Any]) -> Figure:
    """Named lines, as a sink gives them. A ``guide`` is the line that they are judged against."""
    mode, colors = drawn.get("mode", "lines"), cycle(_HELD_OUT_LINES)
    traces = [
        _line(name, next(colors), list(x), list(y)) | {"mode": mode}
        for name, (x, y) in drawn["lines"].items()
    ]
    if "guide" in drawn:
        dotted = {"line": _OUTLINE | {"dash": "dot"}, "showlegend": False, "hoverinfo": "skip"}
        traces.append(_line("", _MUTED, *drawn["guide"]) | {"mode": "lines"} | dotted)
    figure = _figure(traces, axes.titled(drawn["x_label"]), axes.titled(drawn["y_label"]), 340)
    # A single line has a legend too if it has a name, such as that of its class.
    figure["layout"]["showlegend"] = any(drawn["lines"])
    return figure


def _by_status(candidates: Sequence[Candidate]) -> dict[str, list[Candidate]]:
    groups: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(candidate.status, []).append(candidate)
    return groups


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
        lines = [
            line for part in (label, outcome, *values) for line in axes.wrapped(part, _HOVER_WIDTH)
        ]
        return "<br>".join(lines[:_HOVER_LINES] + ["…"] * (len(lines) > _HOVER_LINES))

    return {"text": list(map(describe, shown)), "hoverinfo": "text"}


def _line(name: str, color: str, x: list, y: list, shape: str = "linear") -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": axes.as_label(name),
        "x": x,
        "y": y,
        "line": {"color": color, "width": 1.5, "shape": shape},
        "marker": {"color": color, "size": 6},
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
