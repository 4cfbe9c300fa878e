"""A node's card as shapes and words, measured so that nothing overlaps."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgba

from bnkit.drawing.canvas import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, TRACK, Lettering, percent
from bnkit.drawing.densities import Outline
from bnkit.drawing.scene import Card, Density
from bnkit.runtime.arrays import Array

TITLE_SIZE, TEXT_SIZE, _SMALL_SIZE = 10.0, 8.5, 6.5
LINE = 13.0
_PADDING, _GAP, _BAR, _WIDEST_TITLE = 7.0, 6.0, 56.0, 170.0

_DENSITY_WIDTH, _DENSITY_HEIGHT, _PRIOR = 104.0, 30.0, "#c5cbd3"
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
# The fill, the outline, and the outline's width. Roles differ in more than colour.
ROLES = {
    "plain": ("#f8fafc", BLUE, 0.9),
    "evidence": ("#fff4dc", ORANGE, 1.8),
    "target": ("#e3f6ef", GREEN, 2.8),
    "intervened": ("#fbeaf3", PURPLE, 1.8),
}


class Word(NamedTuple):
    x: float
    baseline: float
    text: str
    size: float = TEXT_SIZE
    bold: bool = False
    colour: str = INK
    align: str = "left"


class Shape(NamedTuple):
    corners: Array  # (corners, 2)
    colour: Any


def block(x: float, y: float, width: float, height: float, colour: Any) -> Shape:
    return Shape((x, y) + _SQUARE * (width, height), colour)


@dataclass
class Face:
    """Positions are from the card's top left corner, with y upwards."""

    width: float
    height: float = _PADDING - 2
    words: list[Word] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)

    def next_line(self) -> float:
        self.height += LINE
        return 3.5 - self.height


def face_of(card: Card, lettering: Lettering) -> Face:
    value_width = lettering.width(">99.9", TEXT_SIZE)
    label_width = max((lettering.width(label, TEXT_SIZE) for label in card.labels), default=0)
    columns = [
        max(lettering.width(cell, TEXT_SIZE, bold=row == 0) for row, cell in enumerate(column))
        + _GAP * 1.5
        for column in zip(*card.table, strict=True)
    ]
    inner = max(
        label_width + _BAR + value_width + 2 * _GAP if card.bars else 0, sum(columns) - _GAP * 1.5
    )
    if density := card.density:
        ends = sum(lettering.width(end, _SMALL_SIZE) for end in density.ends) + 2 * _GAP
        inner = max(inner, _DENSITY_WIDTH, ends, lettering.width(density.summary, TEXT_SIZE))
    title = lettering.wrapped(card.title, max(inner, _WIDEST_TITLE), TITLE_SIZE, bold=True)
    inner = max(inner, 24, *(lettering.width(line, TITLE_SIZE, bold=True) for line in title))
    face = Face(inner + 2 * _PADDING)
    for line in title:
        face.words.append(
            Word(face.width / 2, face.next_line(), line, TITLE_SIZE, True, align="center")
        )
    face.height += 2 * bool(card.bars or card.table)
    start, length = _PADDING + label_width + _GAP, inner - label_width - value_width - 2 * _GAP
    for bar in card.bars:
        y = face.next_line()
        face.words.append(Word(_PADDING, y, bar.label))
        face.words.append(Word(_PADDING + inner, y, percent(bar.probability), align="right"))
        face.shapes.append(block(start, y - 1, length, 8, TRACK))
        face.shapes.append(block(start, y - 1, length * bar.probability, 8, ROLES[card.role][1]))
        if bar.prior is not None:
            face.shapes.append(block(start + length * bar.prior - 0.55, y - 2.5, 1.1, 11, INK))
    if card.density:
        _add_density(face, card.density, ROLES[card.role][1])
    _add_table(face, card, columns)
    face.height += _PADDING - 2
    return face


def _add_density(face: Face, density: Density, colour: str) -> None:
    """Each curve has the full height, as a narrow posterior would flatten its prior to nothing."""
    face.words.append(Word(face.width / 2, face.next_line(), density.summary, align="center"))
    face.height += _DENSITY_HEIGHT + 3
    width, base = face.width - 2 * _PADDING, -face.height
    for shape, fill in ((density.prior, _PRIOR), (density.posterior, to_rgba(colour, 0.8))):
        if shape is None:
            continue
        values, heights, spikes = shape
        scale, top = (
            width / (values[-1] - values[0]),
            _DENSITY_HEIGHT * (0.8 if fill == _PRIOR else 1),
        )
        if heights.any():
            places, smooth = (
                _PADDING + scale * (values - values[0]),
                max(1 - spikes[:, 1].sum(), 0.1),
            )
            curve = np.column_stack([places, base + top * smooth * heights / heights.max()])
            face.shapes.append(
                Shape(np.vstack([(_PADDING, base), curve, (places[-1], base)]), fill)
            )
        for value, chance in [*spikes, *_needles(shape, scale)]:
            place = _PADDING + scale * (value - values[0])
            face.shapes.append(block(place - 0.6, base, 1.2, top * chance, fill))
    face.shapes.append(block(_PADDING, base - 0.5, width, 0.5, GREY))
    face.height += 9
    for x, end, align in zip((0, width), density.ends, ("left", "right"), strict=True):
        face.words.append(Word(_PADDING + x, base - 8, end, _SMALL_SIZE, colour=GREY, align=align))


def _needles(shape: Outline, scale: float) -> list[tuple[float, float]]:
    """The peaks that are too thin to show as curves, each with its share of the height."""
    values, heights, spikes = shape
    inner = heights[1:-1]
    peaks = 1 + np.flatnonzero((inner > heights[:-2]) & (inner >= heights[2:]))
    beside = np.interp(values[peaks] + 0.6 / scale, values, heights)
    thin, smooth = peaks[beside < heights[peaks] / 2], max(1 - spikes[:, 1].sum(), 0.1)
    return [(values[at], smooth * heights[at] / heights.max()) for at in thin]


def _add_table(face: Face, card: Card, columns: list[float]) -> None:
    for number, row in enumerate(card.table):
        x, y = (face.width - sum(columns) + _GAP * 1.5) / 2, face.next_line()
        if number == 1:
            face.shapes.append(
                block(_PADDING, y + LINE - 3.5, face.width - 2 * _PADDING, 0.5, GREY)
            )
        for at, (cell, width) in enumerate(zip(row, columns, strict=True)):
            if at < card.label_columns:
                face.words.append(Word(x, y, cell, bold=number == 0, colour=GREY))
            else:
                face.words.append(
                    Word(x + width - _GAP * 1.5, y, cell, bold=number == 0, align="right")
                )
            x += width
