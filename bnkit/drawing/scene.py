"""What a picture of a network shows: a card for each node, the arcs, and a caption."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnkit.drawing.canvas import percent, shortened
from bnkit.drawing.densities import Outline, outline, span_of
from bnkit.model.display import number_text, rounded_text
from bnkit.model.graph import reversible_arcs
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.rules import Formula, LinearFormula
from bnkit.runtime.arrays import Array

if TYPE_CHECKING:
    from bnkit.inference.gaussian.mixture import Mixture

MOST_BARS = 16
MOST_TABLE_ROWS = 16
MOST_TABLE_COLUMNS = 8
_LONGEST_TITLE, _LONGEST_STATE = 120, 40


class Bar(NamedTuple):
    label: str
    probability: float
    prior: float | None


class Density(NamedTuple):
    posterior: Outline
    prior: Outline | None
    ends: tuple[str, str]  # the labels of the lowest and highest values shown
    summary: str


@dataclass
class Card:
    title: str
    role: str = "plain"  # or evidence, target, intervened
    bars: list[Bar] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)  # its first row is the header
    label_columns: int = 0
    labels: Sequence[str] = ()  # every label that a bar could have, so that the width never varies
    density: Density | None = None


class Arc(NamedTuple):
    parent: str
    child: str
    style: str = "plain"  # or reversible, cut, added, missing, reversed
    confidence: float | None = None


@dataclass
class Scene:
    cards: dict[str, Card]
    arcs: list[Arc]
    caption: list[str]

    def texts(self) -> list[str]:
        texts = list(self.caption)
        for card in self.cards.values():
            texts += [card.title, *card.labels, *itertools.chain(*card.table)]
        return texts


def graph_scene(model: Model, shown: Sequence[str]) -> Scene:
    cards = {name: Card(shortened(name, _LONGEST_TITLE)) for name in shown}
    reversible, arcs = reversible_arcs(model, model.search) if model.search else set(), []
    for node in map(model.__getitem__, shown):
        for parent, share in itertools.zip_longest(node.parents, node.confidence or ()):
            style = "reversible" if (parent, node.name) in reversible else "plain"
            arcs.append(Arc(parent, node.name, style, share))
        if node.name in model.forced:
            cards[node.name].role = "intervened"
            arcs += [
                Arc(parent, node.name, "cut") for parent in model.forced[node.name].cut_parents
            ]
    arcs = [arc for arc in arcs if arc.parent in cards]
    forced = [f"do({setting})" for setting in model.interventions]
    notes = {
        f"Intervention: {', '.join(forced)}. Crossed arcs are cut.": forced,
        "Dashed: the data cannot tell the direction. No learnt arc proves a cause.": reversible,
        "Width: how often the bootstrap found the arc.": any(
            arc.confidence is not None for arc in arcs
        ),
        f"Showing {len(shown):,} of {len(model.nodes):,} nodes.": len(shown) < len(model.nodes),
    }
    return Scene(cards, arcs, [note for note, applies in notes.items() if applies])


def add_bars(
    scene: Scene,
    model: Model,
    posteriors: Mapping[str, Array],
    priors: Mapping[str, Array] | None,
) -> None:
    for name in posteriors:
        card = scene.cards[name]
        labels = [shortened(state, _LONGEST_STATE) for state in model[name].states]
        after, before = posteriors[name], priors[name] if priors else None
        kept = np.arange(len(labels))
        if len(labels) > MOST_BARS:
            kept = np.sort(np.argsort(-after, kind="stable")[: MOST_BARS - 1])
            labels.append(f"{len(labels) - len(kept):,} others")
            after, before = (
                _with_others(after, kept),
                None if before is None else _with_others(before, kept),
            )
            kept = np.append(kept, -1)
        card.labels = labels
        card.bars = [
            Bar(labels[at], after[at], None if before is None else before[at]) for at in kept
        ]


def add_density(card: Card, posterior: "Mixture", prior: "Mixture | None") -> None:
    low, high = span_of([posterior, prior] if prior else [posterior])
    summary = f"= {number_text(posterior.mean)}"
    if posterior.sd:
        mean, sd = (rounded_text(each, posterior.sd) for each in (posterior.mean, posterior.sd))
        summary = f"{mean} \N{PLUS-MINUS SIGN} {sd}"
    ends = rounded_text(low, high - low), rounded_text(high, high - low)
    card.density = Density(
        outline(posterior, low, high), outline(prior, low, high) if prior else None, ends, summary
    )


def _with_others(probabilities: Array, kept: Array) -> Array:
    return np.append(probabilities, np.delete(probabilities, kept).sum())


def add_tables(scene: Scene, model: Model) -> None:
    for name, card in scene.cards.items():
        card.table, card.label_columns = _table(model, model[name])


def _table(model: Model, node: Node) -> tuple[list[list[str]], int]:
    if isinstance(node.rule, Formula | LinearFormula):
        return [[shortened(f"= {node.rule.text}", 60)]], 1
    family = model.family(node)
    (header, rows, count), states = node.rule.labelled_rows(family), family.columns
    as_text = "{:.4g}".format if node.variable.is_continuous else percent
    more = ["\N{HORIZONTAL ELLIPSIS}"] if len(states) > MOST_TABLE_COLUMNS else []
    cells = [[*header, *states[:MOST_TABLE_COLUMNS], *more]]
    for labels, row in itertools.islice(rows, MOST_TABLE_ROWS):
        cells.append([*labels, *map(as_text, row[:MOST_TABLE_COLUMNS]), *more])
    if count > MOST_TABLE_ROWS:
        cells.append([f"+{count - MOST_TABLE_ROWS:,} rows", *[""] * (len(cells[0]) - 1)])
    return [[shortened(cell, 24) for cell in row] for row in cells], len(header)
