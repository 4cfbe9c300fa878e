"""The tree that keeps the most mutual information (Chow and Liu), alone or given a class (TAN)."""

from functools import partial

import numpy as np

from bnkit.data.cases import Cases
from bnkit.data.streams import Stream
from bnkit.engine.factors import starts
from bnkit.errors import TooLargeError
from bnkit.runtime.arrays import Array
from bnkit.runtime.memory import HOW_TO_RAISE, cell_limit, describe_cells
from bnkit.runtime.threads import spans

_BLOCK_CELLS = 2**21


def pair_information(cases: Stream, sizes: list[int], nodes: list[int], given: int | None) -> Array:
    """The mutual information of each pair of nodes, from the rows that show both.

    Given a class, what chance alone would show is taken off, or a feature with many states would
    become the parent of all that have no real one.
    """
    bounds = starts([sizes[node] for node in nodes])
    classes = 1 if given is None else sizes[given]
    cells = (3 * classes + 6) * int(bounds[-1]) ** 2
    if cells > cell_limit():
        raise TooLargeError(
            f"comparing every pair of {len(nodes):,} columns with {bounds[-1]:,} states in all takes "
            f"{describe_cells(cells)}; use fewer columns or naive Bayes, or {HOW_TO_RAISE}"
        )
    owner = np.repeat(np.arange(len(nodes)), np.diff(bounds))

    def by_pair(table: Array) -> Array:
        return np.add.reduceat(np.add.reduceat(table, bounds[:-1], 0), bounds[:-1], 1)

    information, totals = np.zeros((2, len(nodes), len(nodes)))
    for joint in cases.total(partial(_pair_counts, nodes, bounds, given, classes)):
        margins, total = np.add.reduceat(joint, bounds[:-1], 1)[:, owner], by_pair(joint)
        ratio = np.ones_like(joint)
        np.divide(joint * total[owner][:, owner], margins * margins.T, out=ratio, where=joint > 0)
        information += by_pair(joint * np.log(ratio))
        totals += total
        if given is not None:
            seen = np.add.reduceat(np.diag(joint) > 0, bounds[:-1], dtype=int)
            information -= np.outer(*[np.maximum(seen - 1, 0)] * 2) / 2
    return np.asarray(information / np.maximum(totals, 1))


def _pair_counts(
    nodes: list[int], bounds: Array, given: int | None, classes: int, cases: Cases
) -> Array:
    """Every pair's table at once, as the product of the one-hot rows with themselves."""
    counts = np.zeros((classes, bounds[-1], bounds[-1]))
    owner = np.repeat(nodes, np.diff(bounds))
    state = (np.arange(bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))).astype(np.int16)
    for label in range(classes):
        rows = (
            np.arange(cases.size) if given is None else np.flatnonzero(cases.codes[given] == label)
        )
        for span in spans(len(rows), max(_BLOCK_CELLS // bounds[-1], 256)):
            one_hot = cases.codes[:, rows[span]][owner] == state[:, None]
            scaled = one_hot * np.sqrt(cases.weights[rows[span]])
            counts[label] += scaled @ scaled.T
    return counts


def best_tree(gains: Array) -> list[int | None]:
    """Each node's parent in the forest with the most gain. A gain of -inf forbids an arc."""
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    # Rounding lets the order of the nodes break ties, in place of the last bits of a sum.
    gains = np.round(gains, 12)
    is_allowed = np.triu(gains > -np.inf, 1)
    forest = minimum_spanning_tree(np.where(is_allowed, gains.max(initial=0) + 1 - gains, 0))
    parents: dict[int, int | None] = {}
    for root in range(len(gains)):
        if root not in parents:
            reached, before = breadth_first_order(forest, root, directed=False)
            parents |= {int(node): int(before[node]) for node in reached[1:]} | {root: None}
    return [parents[node] for node in range(len(gains))]
