"""Counting rows into the cells of families, for the samplers and for learning alike."""

from functools import partial

import numpy as np

from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, allocating

_BLOCK = 4096  # rows whose cells stay in the first-level cache
_COPIES = 4  # neighbouring rows often share a cell, and would wait for each other's sum
_MOST_COPIED_CELLS = 256


@allocating
def count_family(
    codes: Array,
    weights: Array,
    sizes: Array,
    members: Array,
    start: int,
    stop: int,
    cells: Array,
    counts: Array,
) -> None:
    """Add the weight of each row from `start` to `stop` to its cell, which `cells` is left holding.

    `codes` is (variables, rows), and the last member varies fastest. A row that lacks a member
    gets the cell -1, and is left out.
    """
    block = weights[start:stop]
    for row in range(len(block)):
        cells[row] = 0
    for member in members:
        states, width = codes[member, start:stop], np.int32(sizes[member])
        for row in range(len(block)):
            is_known = (cells[row] >= 0) & (states[row] >= 0)
            cells[row] = np.int32(cells[row] * width + states[row]) if is_known else np.int32(-1)
    copies = _COPIES if len(counts) <= _MOST_COPIED_CELLS else 1
    tally = np.zeros(len(counts) * copies) if copies > 1 else counts
    for row in range(len(block)):
        if cells[row] >= 0:
            tally[np.uint32(cells[row] * copies + (row & (copies - 1)))] += block[row]
    if copies > 1:
        for at in range(len(tally)):
            counts[at // _COPIES] += tally[at]


@partial(Kernel, vectorised=True)
def _count_families(
    codes: Array, weights: Array, sizes: Array, families: Array, starts: Array, cell_starts: Array
) -> Array:
    counts, cells = np.zeros(cell_starts[-1]), np.empty(_BLOCK, np.int32)
    for first in range(0, len(weights), _BLOCK):
        for family in range(len(starts) - 1):
            members = families[starts[family] : starts[family + 1]]
            own = counts[cell_starts[family] : cell_starts[family + 1]]
            count_family(codes, weights, sizes, members, first, first + _BLOCK, cells, own)
    return counts


class Families:
    """Some families' cells, laid end to end."""

    def __init__(self, sizes: list[int], families: list[list[int]]) -> None:
        self._sizes = np.array(sizes, np.int64)
        self._members = np.array([member for family in families for member in family], np.int64)
        self._starts = np.cumsum([0, *map(len, families)])
        self._cell_starts = np.cumsum([0, *(int(self._sizes[f].prod()) for f in families)])
        self._widths = [sizes[family[-1]] for family in families]

    def count(self, codes: Array, weights: Array) -> Array:
        run = _count_families.sized(len(weights) * len(self._members))
        counts: Array = run(
            codes, weights, self._sizes, self._members, self._starts, self._cell_starts
        )
        return counts

    def tables(self, counts: Array) -> list[Array]:
        """Each family's counts, with a column for each state of its last member."""
        parts = np.split(counts, self._cell_starts[1:-1])
        return [part.reshape(-1, width) for part, width in zip(parts, self._widths, strict=False)]
