"""Where boxes and arcs go, in points. Graphviz sees only numbers and sizes, never users' text."""

import math
from collections import Counter, defaultdict
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pygraphviz

from bnkit.drawing.canvas import drawing_lock
from bnkit.runtime.arrays import Array

_GAP, _RANK_GAP = 18.0, 34.0
ARROW = 8.0
_MOST_ROUTED_ARCS = 400
_MOST_ALWAYS_ROUTED = 100
_MOST_ELONGATION = 3.0


class Layout(NamedTuple):
    centres: Array  # (boxes, 2), with y upwards
    curves: list[Array]  # for each arc, the points of a cubic Bezier curve, then the arrow's tip


def arrange(sizes: Array, arcs: list[tuple[int, int]], is_sideways: bool) -> Layout:
    """Parents above their children or, sideways, to their left."""
    if is_sideways:
        turned = arrange(sizes[:, ::-1], arcs, False)
        return Layout(-turned.centres[:, ::-1], [-curve[:, ::-1] for curve in turned.curves])
    if len(arcs) <= _MOST_ROUTED_ARCS:
        best, least = None, math.inf
        for stagger in dict.fromkeys((1, 2, math.ceil(math.sqrt(len(sizes) / 3)))):
            with drawing_lock, closing(pygraphviz.AGraph(directed=True, strict=False)) as graph:
                layout = _by_dot(graph, sizes, arcs, stagger)
            width, height = np.ptp(layout.centres, axis=0) + sizes.max(axis=0)
            elongation = max(width / max(height, 400), height / max(3 * width, 900))
            best, least = (layout, elongation) if elongation < least else (best, least)
            if least < _MOST_ELONGATION:
                break
        # Packing hides arcs beneath boxes, which only a crowd of boxes excuses.
        if best and (least < _MOST_ELONGATION or len(sizes) <= _MOST_ALWAYS_ROUTED):
            return best
    return _packed(sizes, arcs)


def _by_dot(
    graph: pygraphviz.AGraph, sizes: Array, arcs: list[tuple[int, int]], stagger: int
) -> Layout:
    """With a `stagger`, nodes without children hang at that many depths, to save width."""
    rank_gap = _RANK_GAP + min(len(arcs) / 4, 40) * (len(arcs) > 1.5 * len(sizes))
    graph.graph_attr.update(nodesep=_GAP / 72, ranksep=rank_gap / 72, nslimit=20)
    for box, (width, height) in enumerate(sizes):
        graph.add_node(
            box, label="", shape="box", fixedsize=True, width=width / 72, height=height / 72
        )
    degrees, parents = Counter(box for arc in arcs for box in arc), {parent for parent, _ in arcs}
    ends = [
        child if child not in parents else parent if degrees[parent] == 1 else None
        for parent, child in arcs
    ]
    depths = {end: at % stagger for at, end in enumerate(dict.fromkeys(ends))} | {None: 0}
    for number, (arc, end) in enumerate(zip(arcs, ends, strict=True)):
        graph.add_edge(*arc, key=number, minlen=1 + depths[end], arrowsize=ARROW / 10)
    graph.layout(prog="dot")

    def points(text: str) -> list[list[float]]:
        return [list(map(float, pair.split(",")[-2:])) for pair in text.replace("\\\n", "").split()]

    centres = np.array([points(graph.get_node(box).attr["pos"])[0] for box in range(len(sizes))])
    routes = (graph.get_edge(*arc, key=number).attr["pos"] for number, arc in enumerate(arcs))
    return Layout(centres, [np.roll(points(route), -1, axis=0) for route in routes])


def _packed(sizes: Array, arcs: list[tuple[int, int]]) -> Layout:
    """For graphs that dot would stretch over metres: full rows, and straight arcs beneath them."""
    neighbours: dict[int, list[int]] = defaultdict(list)
    for parent, child in arcs:
        neighbours[parent].append(child)
        neighbours[child].append(parent)
    padded = sizes + (_GAP, _RANK_GAP)
    limit = max(math.sqrt(1.6 * padded.prod(axis=1).sum()), padded[:, 0].max())
    rows: list[list[int]] = [[]]
    used = 0.0
    for box in _parents_first(len(sizes), arcs):
        if used + padded[box, 0] > limit and rows[-1]:
            rows, used = [*rows, []], 0.0
        rows[-1].append(box)
        used += padded[box, 0]
    centres, top = np.zeros_like(sizes), 0.0
    for row in rows:
        centres[row, 1], top = top - padded[row, 1].max() / 2, top - padded[row, 1].max()
    for sweep in range(12):
        for row in rows:
            if sweep:
                row.sort(key=lambda box: centres[neighbours[box] or [box], 0].mean())
            centres[row, 0] = (
                np.cumsum(padded[row, 0]) - padded[row, 0] / 2 - padded[row, 0].sum() / 2
            )
    return Layout(centres, [_straight(centres[list(arc)], sizes[list(arc)]) for arc in arcs])


def _parents_first(count: int, arcs: list[tuple[int, int]]) -> list[int]:
    """By depth, with each root just above its first child. Arcs that close a cycle are ignored."""
    import networkx

    graph = networkx.DiGraph()
    graph.add_nodes_from(range(count))
    graph.add_edges_from(arcs)
    groups = networkx.condensation(graph)
    depth = {
        g: d for d, level in enumerate(networkx.topological_generations(groups)) for g in level
    }
    for group in groups:
        if not groups.in_degree(group) and groups.out_degree(group):
            depth[group] = min(depth[child] for child in groups[group]) - 1
    visits = networkx.dfs_preorder_nodes(graph.to_undirected(as_view=True))
    return sorted(visits, key=lambda box: depth[groups.graph["mapping"][box]])


def _straight(centres: Array, sizes: Array) -> Array:
    span = centres[1] - centres[0]
    inside = (sizes / 2 / np.maximum(np.abs(span), 1e-9)).min(axis=1)
    start, tip = centres[0] + inside[0] * span, centres[1] - inside[1] * span
    end = tip - ARROW * span / np.hypot(*span)
    return np.vstack([np.linspace(start, end, 4), tip])
