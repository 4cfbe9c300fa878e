"""Charts of results: a posterior, scenarios, a belief being updated, a tornado, ROC and calibration."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bnkit.drawing.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    TRACK,
    VERMILION,
    Lettering,
    Picture,
    finish,
    percent,
    shortened,
)
from bnkit.drawing.densities import Outline
from bnkit.runtime.arrays import Array
from bnkit.runtime.atomic import FilePath

_COLOURS = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, GREY)
_DASHES = ("solid", "dashed", "dashdot", "dotted")
_MOST_BARS = 40
_MOST_PANELS = 12
_MOST_DOTS = 2000

Curve = tuple[str, Array, Array]


def _chart(
    title: str,
    labels: Sequence[str],
    size: tuple[float, float],
    path: FilePath | None,
    panels: int = 1,
) -> tuple[Picture, list[Axes], Lettering]:
    lettering = Lettering([title, *labels], None, path)
    parts = title.split("\n")
    lines = [
        line for part in parts for line in lettering.wrapped(shortened(part, 400), size[0] * 68, 10)
    ]
    figure = Picture(
        (size[0], size[1] + 0.18 * len(lines)), 150, facecolor="white", layout="constrained"
    )
    figure.suptitle(lettering.shown("\n".join(lines)), **lettering.style(10))
    axes = list(figure.subplots(1, panels, squeeze=False)[0])
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.tick_params(labelsize=9)
    return figure, axes, lettering


def _label_rows(axes: Axes, labels: Sequence[str], lettering: Lettering) -> None:
    axes.set_yticks(
        range(len(labels)),
        [lettering.shown(shortened(label, 70)) for label in labels],
        **lettering.style(9),
    )
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def _legend(axes: Axes, labels: Sequence[str], lettering: Lettering, place: Any) -> None:
    shown = [lettering.shown(shortened(label, 50)) for label in labels]
    for text in axes.legend(axes.lines[: len(labels)], shown, frameon=False, loc=place).get_texts():
        text.set(**lettering.style(8.5))


def posterior_chart(
    title: str,
    labels: Sequence[str],
    probabilities: Array,
    ranges: Array | None,
    path: FilePath | None,
) -> Picture:
    """`ranges` is (states, 2): a whisker for each bar."""
    kept = np.sort(np.argsort(-probabilities, kind="stable")[:_MOST_BARS])
    if len(kept) < len(labels):
        title += f"\nThe {len(kept)} most probable of {len(labels):,}"
    labels = [labels[at] for at in kept]
    width = 5.5 + 0.05 * min(max(map(len, labels)), 70)
    figure, [axes], lettering = _chart(title, labels, (width, 0.8 + 0.3 * len(kept)), path)
    axes.barh(range(len(kept)), probabilities[kept], 0.7, color=BLUE)
    for row, state in enumerate(kept):
        low, high = ranges[state] if ranges is not None else (probabilities[state],) * 2
        axes.plot([low, high], [row, row], color=INK, marker="|" if high > low else "", linewidth=1)
        axes.text(
            max(high, probabilities[state]) + 0.015,
            row,
            f"{percent(probabilities[state])}%",
            va="center",
            size=9,
        )
    _label_rows(axes, labels, lettering)
    axes.set(xlim=(0, 1.12), xticks=np.linspace(0, 1, 6))
    axes.spines["bottom"].set_bounds(0, 1)
    return finish(figure, path)


def density_chart(
    title: str, name: str, shape: Outline, interval: tuple[float, float], path: FilePath | None
) -> Picture:
    """A point mass is a spike, whose height is its probability on a scale of its own."""
    values, heights, spikes = shape
    note = "\nShaded: the central 95%" if heights.any() else ""
    figure, [axes], lettering = _chart(title + note, [name], (6.5, 3.2), path)
    top = heights.max() or 1.0
    if heights.any():
        axes.plot(values, heights, color=BLUE, linewidth=1.5)
        inside = np.union1d(values, interval).clip(*interval)
        axes.fill_between(
            inside, np.interp(inside, values, heights), color=BLUE, alpha=0.25, linewidth=0
        )
        axes.set_ylabel("density", size=9)
    else:
        axes.set_yticks([])
    axes.vlines(spikes[:, 0], 0, top * spikes[:, 1], color=ORANGE, linewidth=2.5)
    for value, chance in spikes[:_MOST_PANELS]:
        axes.text(value, top * (chance + 0.02), f"{percent(chance)}%", ha="center", size=9)
    axes.set(xlim=(values[0], values[-1]), ylim=(0, 1.1 * top))
    axes.set_xlabel(lettering.shown(shortened(name, 70)), **lettering.style(9))
    return finish(figure, path)


def prediction_chart(
    title: str, summaries: Array, truth: Array, is_held: Array, path: FilePath | None
) -> Picture:
    """`summaries` has each row's mean, sd and interval. Many rows are thinned evenly."""
    kept = slice(None, None, len(truth) // _MOST_DOTS + 1)
    (means, _, lows, highs), truth, is_held = summaries[kept].T, truth[kept], is_held[kept]
    figure, [axes], _ = _chart(title, [], (5.5, 5), path)
    axes.vlines(means, lows, highs, color=TRACK, linewidth=1, zorder=0)
    axes.scatter(means[is_held], truth[is_held], 9, BLUE, linewidths=0, label="within its interval")
    axes.scatter(
        means[~is_held], truth[~is_held], 16, VERMILION, marker="x", linewidths=1, label="outside"
    )
    axes.axline((means[0], means[0]), slope=1, color=GREY, linewidth=0.7)
    axes.legend(frameon=False, fontsize=8.5, loc="upper left")
    axes.set(xlabel="predicted", ylabel="true")
    return finish(figure, path)


def scenario_chart(
    title: str,
    rows: Sequence[tuple[str, str]],
    scenarios: Sequence[str],
    probabilities: Array,
    path: FilePath | None,
    numbers: Mapping[int, Sequence[str]],
) -> Picture:
    """A panel for each scenario, and a bar for each node and state. A tick marks the first's value.

    Some rows are no probabilities, and `numbers` has what to write in each of their panels.
    """
    if len(scenarios) > _MOST_PANELS:
        title += f"\nThe first {_MOST_PANELS} of {len(scenarios):,} scenarios"
        scenarios, probabilities = scenarios[:_MOST_PANELS], probabilities[:, :_MOST_PANELS]
    moves = np.nan_to_num(np.ptp(probabilities, axis=1), nan=1)
    kept = np.sort(np.argsort(-moves.round(9), kind="stable")[:_MOST_BARS])
    if len(kept) < len(rows):
        title += f"\nThe {len(kept)} states that move most, of {len(rows):,}"
    if len(scenarios) > 1:
        title += f"\nA tick marks the value under {scenarios[0]}"
    labels = [(", " if at in numbers else " = ").join(rows[at]) for at in kept]
    nodes = list(dict.fromkeys(rows[at][0] for at in kept))
    colours = [(BLUE, GREEN)[nodes.index(rows[at][0]) % 2] for at in kept]
    width = 1.6 + 0.07 * min(max(map(len, labels)), 70) + 1.7 * len(scenarios)
    size, places = (width, 1 + 0.26 * len(kept)), np.arange(len(kept))
    figure, panels, lettering = _chart(title, [*labels, *scenarios], size, path, len(scenarios))
    first = probabilities[kept, 0]
    for panel, (axes, name) in enumerate(zip(panels, scenarios, strict=True)):
        values = probabilities[kept, panel]
        axes.barh(places, values, 0.7, color=colours)
        if axes is not panels[0]:
            axes.vlines(first, places - 0.42, places + 0.42, color=INK, linewidth=1)
        for row, value in enumerate(values):
            text = numbers[kept[row]][panel] if kept[row] in numbers else f"{percent(value)}%"
            axes.text(1.34, row, text, va="center", ha="right", size=9)
        _label_rows(axes, labels, lettering)
        axes.tick_params(labelleft=axes is panels[0])
        heading = "\n".join(lettering.wrapped(shortened(name, 60), 110, 9))
        axes.set_title(lettering.shown(heading), loc="left", **lettering.style(9))
        axes.set(xlim=(0, 1.48), xticks=(0, 0.5, 1), xticklabels=("0", "0.5", "1"))
        axes.spines["bottom"].set_bounds(0, 1)
    return finish(figure, path)


def belief_chart(title: str, curves: Sequence[Curve], path: FilePath | None) -> Picture:
    """Densities over a probability, earliest first. The last is the boldest."""
    labels = [label for label, _, _ in curves]
    figure, [axes], lettering = _chart(title, labels, (6.5, 3.6), path)
    for at, (_, x, density) in enumerate(curves):
        age = len(curves) - 1 - at
        axes.plot(
            x,
            density,
            color=_COLOURS[age % 6],
            linestyle=_DASHES[age % 4],
            linewidth=1.2 if age else 2.4,
        )
    axes.fill_between(*curves[-1][1:], color=BLUE, alpha=0.12, linewidth=0)
    _legend(axes, labels, lettering, "best")
    top = max(density[5:-5].max() for _, _, density in curves)
    axes.set(xlim=(0, 1), ylim=(0, 1.15 * top or 1), xlabel="probability", ylabel="density")
    return finish(figure, path)


def tornado_chart(
    title: str, labels: Sequence[str], centre: float, ranges: Array, path: FilePath | None
) -> Picture:
    width = 5 + 0.06 * min(max(map(len, labels), default=0), 70)
    figure, [axes], lettering = _chart(title, labels, (width, 1 + 0.27 * len(labels)), path)
    for ends, colour in ((ranges[:, 0], ORANGE), (ranges[:, 1], BLUE)):
        axes.barh(range(len(labels)), ends - centre, 0.7, left=centre, color=colour)
    axes.axvline(centre, color=INK, linewidth=1)
    _label_rows(axes, labels, lettering)
    axes.set_xlabel(f"the posterior as each parameter moves; now {centre:.4g}", size=9)
    return finish(figure, path)


def evaluation_chart(
    title: str, roc: Sequence[Curve], calibration: Sequence[Curve], path: FilePath | None
) -> Picture:
    figure, panels, lettering = _chart(
        title, [label for label, _, _ in roc], (9, 4.4), path, panels=2
    )
    for axes, curves, marker in zip(panels, (roc, calibration), ("", "o"), strict=True):
        for at, (_, x, y) in enumerate(curves):
            axes.plot(
                x, y, color=_COLOURS[at % 6], linestyle=_DASHES[at % 4], marker=marker, markersize=4
            )
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    _legend(panels[0], [label for label, _, _ in roc], lettering, "lower right")
    panels[0].set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")
    panels[1].set(title="Calibration", xlabel="predicted probability", ylabel="observed share")
    return finish(figure, path)
