"""The figures of the follow-up analyses, and scalp maps."""

import numpy as np

from . import figures, wording
from .figures import Figure
from .findings import Importance, LearningCurve, Pattern, PermutationTest
from .scalp import position

_MOST_BARS = 20
_CHANCE = "#93a1b5"
_MAP_PIXELS, _MAP_CELLS, _MAP_RADIUS = 130, 20, 1.08
_SIGNED_SHADES = ([0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"])


def null_distribution(test: PermutationTest) -> Figure:
    """A histogram of the scores under permuted labels, beside the real score."""
    counts, edges = np.histogram([score for score in test.scores if score is not None], "sturges")
    lines = {
        "real labels": ([test.score] * 2, [0, max(int(counts.max()), 1)]),
        "permuted labels": (edges.repeat(2).tolist(), [0, *counts.repeat(2).tolist(), 0]),
    }
    figure = figures.curve({"x_label": test.metric, "y_label": "Permutations", "lines": lines})
    real, permuted = figure["data"]
    permuted["fill"], permuted["line"]["color"] = "tozeroy", _CHANCE
    # With markers, plotly leaves a margin between the line and the end of the axis.
    real["mode"], real["line"]["width"] = "lines+markers", 3
    return figure


def learning_curve(curve: LearningCurve) -> Figure:
    lines = {"held out": (curve.sizes, curve.held_out), "training": (curve.sizes, curve.training)}
    labels = {"x_label": "Training samples", "y_label": curve.metric}
    return figures.curve({**labels, "lines": lines, "mode": "lines+markers"})


def importance_bars(importance: Importance) -> list[tuple[str, float, str]]:
    """The label, length and text of each bar."""
    rows = list(zip(importance.features, importance.means, importance.spreads, strict=True))
    return [
        (wording.one_line(feature, 80), max(mean or 0, 0), wording.with_spread(mean, spread))
        for feature, mean, spread in rows[:_MOST_BARS]
    ]


def scalp_map(pattern: Pattern) -> Figure:
    """A square of interpolated weights, which the page's style cuts to a circle."""
    from scipy.interpolate import RBFInterpolator

    places = np.array([position(channel) for channel in pattern.channels])
    weights = np.divide(pattern.weights, np.abs(pattern.weights).max() or 1)
    ticks = np.linspace(-_MAP_RADIUS, _MAP_RADIUS, _MAP_CELLS).round(3)
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    # A little smoothing lets two channels lie in one place, as T3 and T7 do.
    field = RBFInterpolator(places, weights, kernel="linear", smoothing=1e-6)(grid)
    shades = {
        "type": "heatmap",
        "x": ticks.tolist(),
        "y": ticks.tolist(),
        "z": field.reshape(_MAP_CELLS, -1).round(2).tolist(),
        "zmin": -1,
        "zmax": 1,
        "zsmooth": "best",
        "colorscale": list(_SIGNED_SHADES),
        "showscale": False,
        "hoverinfo": "skip",
    }
    x, y = places.T.round(3).tolist()
    electrodes = {"type": "scatter", "mode": "markers", "x": x, "y": y, "hoverinfo": "skip"}
    axis = {"visible": False, "range": [-_MAP_RADIUS, _MAP_RADIUS]}
    layout = {"xaxis": axis, "yaxis": axis, "height": _MAP_PIXELS, "showlegend": False}
    return {
        "data": [shades, electrodes | {"marker": {"color": "#22303c", "size": 2.5}}],
        "layout": layout | {"margin": dict.fromkeys("lrtb", 0)},
    }
