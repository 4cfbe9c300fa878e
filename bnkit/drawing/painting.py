"""A scene on a figure. Shapes go in a few collections, so that large networks stay quick."""

import math
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from bnkit.drawing.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    VERMILION,
    Lettering,
    Picture,
    finish,
)
from bnkit.drawing.cards import LINE, ROLES, TEXT_SIZE, Word, face_of
from bnkit.drawing.layout import ARROW, arrange
from bnkit.drawing.scene import Arc, Scene
from bnkit.errors import TooLargeError, require_choice
from bnkit.runtime.arrays import Array
from bnkit.runtime.atomic import FilePath

MOST_NODES = 5000
MOST_PIXELS = 25_000_000
_LONGEST_SIDE = 16_000
_DPI = 150
_MARGIN = 14.0
_MOST_TEXT_OBJECTS = 2500  # past this, words are painted as outlines, which is ten times as quick

_ARC_STYLES = {
    "plain": (GREY, "solid"),
    "reversible": (GREY, "dashed"),
    "cut": (PURPLE, "dotted"),
    "added": (BLUE, "solid"),
    "missing": (VERMILION, "dotted"),
    "reversed": (ORANGE, "dashed"),
}


def paint(
    scene: Scene, path: FilePath | None, direction: str = "down", font: str | None = None
) -> Picture:
    require_choice("direction", direction, ("down", "right"))
    if len(scene.cards) > MOST_NODES:
        raise TooLargeError(
            f"a picture shows at most {MOST_NODES:,} nodes; draw a part, with focus="
        )
    lettering = Lettering(scene.texts(), font, path)
    faces = [face_of(card, lettering) for card in scene.cards.values()]
    sizes, number = (
        np.array([(face.width, face.height) for face in faces]),
        {n: i for i, n in enumerate(scene.cards)},
    )
    layout = arrange(
        sizes, [(number[a.parent], number[a.child]) for a in scene.arcs], direction == "right"
    )
    corners = layout.centres + sizes * (-0.5, 0.5)
    extent = np.vstack([corners, corners + sizes * (1, -1), *layout.curves])
    low, high = extent.min(axis=0), extent.max(axis=0)
    slack = max(340 - (high[0] - low[0]), 0) / 2 if scene.caption or len(faces[0].words) > 1 else 0
    low[0], high[0] = low[0] - slack, high[0] + slack

    words = [
        word._replace(x=x + word.x, baseline=y + word.baseline)
        for face, (x, y) in zip(faces, corners, strict=True)
        for word in face.words
    ]
    low[1] -= 8 * bool(scene.caption)
    caption = []
    for at, note in enumerate(scene.caption):
        for line in lettering.wrapped(note, high[0] - low[0], TEXT_SIZE):
            low[1] -= LINE
            caption.append(Word(low[0], low[1], line, colour=GREY if at else INK))
    axes = _axes(low - _MARGIN, high + _MARGIN)
    _paint_arcs(axes, scene.arcs, layout.curves)
    outlines = [
        BoxStyle.Round(0, 4)(x, y - h, w, h, 1)
        for (x, y), (w, h) in zip(corners, sizes, strict=True)
    ]
    fills, edges, widths = zip(*(ROLES[card.role] for card in scene.cards.values()), strict=True)
    axes.add_collection(
        PathCollection(outlines, facecolors=fills, edgecolors=edges, linewidths=widths)
    )
    shapes = [(c, shape) for face, c in zip(faces, corners, strict=True) for shape in face.shapes]
    polygons, colours = [c + shape.corners for c, shape in shapes], [s.colour for _, s in shapes]
    axes.add_collection(PolyCollection(polygons, facecolors=colours, linewidths=0))
    (_paint_words if len(words) <= _MOST_TEXT_OBJECTS else _paint_outlines)(axes, words, lettering)
    _paint_words(axes, caption, lettering)
    assert isinstance(axes.figure, Picture)
    return finish(axes.figure, path)


def _axes(low: Array, high: Array) -> Axes:
    """Axes that fill their figure, and in which a unit is a point."""
    inches = (high - low) / 72
    dpi = min(_DPI, math.sqrt(MOST_PIXELS / inches.prod()), _LONGEST_SIDE / inches.max())
    figure = Picture(tuple(inches), dpi, facecolor="white")
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    return axes


def _paint_arcs(axes: Axes, arcs: list[Arc], curves: list[Array]) -> None:
    lines, heads = [], []
    for arc, points in zip(arcs, curves, strict=True):
        colour, dashes = _ARC_STYLES[arc.style]
        width = 1.0 if arc.style in ("plain", "reversible") else 1.6
        width = width if arc.confidence is None else 0.3 + 2.5 * arc.confidence
        lines.append(
            (
                Path(points[:-1], [Path.MOVETO] + [Path.CURVE4] * (len(points) - 2)),
                colour,
                dashes,
                width,
            )
        )
        along = (points[-1] - points[-2]) / max(np.hypot(*(points[-1] - points[-2])), 1e-9)
        across = np.array([-along[1], along[0]])
        if arc.style == "cut":
            for slant in (along + across, along - across):
                lines.append(
                    (Path([points[-2] - 3 * slant, points[-2] + 3 * slant]), colour, "solid", 1.8)
                )
        else:
            wings = (
                points[-1] - (ARROW + 1) * along + np.outer((1, -1), across) * (2.4 + 0.6 * width)
            )
            heads.append((np.vstack([points[-1], wings]), colour))
    if lines:
        paths, colours, styles, widths = zip(*lines, strict=True)
        alpha = 1 if len(arcs) < 400 else 0.5
        axes.add_collection(
            PathCollection(
                paths,
                facecolors="none",
                edgecolors=colours,
                linestyles=list(styles),
                linewidths=widths,
                alpha=alpha,
            )
        )
    axes.add_collection(
        PolyCollection([h for h, _ in heads], facecolors=[c for _, c in heads], linewidths=0)
    )


def _paint_words(axes: Axes, words: list[Word], lettering: Lettering) -> None:
    for word in words:
        style = lettering.style(word.size, word.bold)
        axes.text(
            word.x,
            word.baseline,
            lettering.shown(word.text),
            color=word.colour,
            ha=word.align,
            **style,
        )


def _paint_outlines(axes: Axes, words: list[Word], lettering: Lettering) -> None:
    @cache
    def glyph(character: str, size: float, bold: bool) -> Path:
        font = FontProperties(family=lettering.families, weight="bold" if bold else "normal")
        return TextPath((0, 0), character, size, font, usetex=False)

    @cache
    def outline(text: str, size: float, bold: bool, align: str) -> Path:
        x, parts = (
            -lettering.width(text, size, bold) * {"left": 0, "center": 0.5, "right": 1}[align],
            [],
        )
        for character in lettering.shown(text):
            if not character.isspace():
                shape = glyph(character, size, bold)
                parts.append(Path(np.add(shape.vertices, (x, 0)), shape.codes))
            x += lettering.width(character, size, bold)
        return Path.make_compound_path(*parts)

    shapes = [outline(word.text, word.size, word.bold, word.align) for word in words]
    placed = [
        Path(np.add(s.vertices, (w.x, w.baseline)), s.codes)
        for s, w in zip(shapes, words, strict=True)
    ]
    axes.add_collection(
        PathCollection(placed, facecolors=[w.colour for w in words], linewidths=0), autolim=False
    )
