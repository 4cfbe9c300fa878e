"""From a tree to a sequence of products, and to a place in memory for each table.

A derivative is a product too: of the result's derivative and the other operand. Going backwards,
a large table that was not kept is made again from those that were.
"""

import math
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from bnkit.engine.staged.tree import LEAF, Tree
from bnkit.runtime.arrays import Array

_SMALL_CELLS = 2048  # a smaller table keeps its place to the end, unless memory is very short
_CACHE_LINE = 8
_CELLS_WORTH_PARTS, _FEW_CELLS = 2**18, 2**16  # of an operand, and of the result


class Product(NamedTuple):
    result: int
    left: int
    right: int
    takes_maximum: bool


class Schedule:
    """Tables are numbered: the inputs, the constant 1, and then each product's result.

    Axes are laid out in the order of their elimination, so the longest-lived vary fastest.
    """

    def __init__(self, tree: Tree, inputs: int, most_cells: float) -> None:
        self._small = max(min(_SMALL_CELLS, most_cells / len(tree.cells) / 4), 2)
        self.sizes: list[int] = tree.sizes.astype(np.int64).tolist()
        self.unit = inputs
        self.products: list[Product] = []
        self.derivatives: dict[int, int] = {}  # input -> table
        self._children = {
            node: (left, right) if tree.cells[left] <= tree.cells[right] else (right, left)
            for node, (left, right) in enumerate(
                zip(tree.left.tolist(), tree.right.tolist(), strict=True)
            )
            if left != LEAF
        }
        self._takes_maximum, self._node_cells = tree.takes_maximum.tolist(), tree.cells.tolist()
        self._root = len(tree.left) - 1
        self._held = {
            leaf: min(leaf, inputs) for leaf in np.flatnonzero(tree.left == LEAF).tolist()
        }
        self._upwards = self._needed_for(self._root)
        self.ranks: dict[int, tuple[int, int]] = {}  # for each variable, the turn when it goes
        self._layouts = self._lay_out(tree)
        self.axes: list[tuple[int, ...]] = [*self._layouts[:inputs], ()]
        self.cells: list[int] = [*map(int, self._node_cells[:inputs]), 1]
        self.answer = self._value_of(self._root)

    def add_derivatives(self, wanted: Container[int], most_unkept: float) -> None:
        """Going forwards, a table is kept once it stands for `most_unkept` cells that are not."""
        is_needed = {leaf: leaf in wanted for leaf in self._held}
        unkept = dict.fromkeys(self._held, 0.0)
        for node in self._upwards:
            small, large = self._children[node]
            is_needed[node] = is_needed[small] or is_needed[large]
            unkept[node] = unkept[small] + unkept[large] + self._node_cells[node]
            if unkept[node] > most_unkept or self._node_cells[node] < self._small:
                unkept[node] = 0.0
            else:
                del self._held[node]
        waiting = [(self._root, self.unit)]
        while waiting:
            node, derivative = waiting.pop()
            if node not in self._children:
                self.derivatives[node] = derivative
                continue
            small, large = self._children[node]
            made = [
                (child, self._add(child, derivative, self._value_of(other), False))
                for child, other in ((small, large), (large, small))
                if is_needed[child]
            ]
            waiting += reversed(made)

    def places(self, reuses: bool) -> tuple[Array, int]:
        """Where each table starts, and the cells that all need. Inputs come first, in order."""
        cells = np.array(self.cells)
        last_use = np.arange(len(cells))
        for product in self.products:
            last_use[product.left] = last_use[product.right] = product.result
        is_moving = (cells >= self._small) & reuses
        is_moving[[*range(self.unit + 1), self.answer, *self.derivatives.values()]] = False
        staying = np.where(is_moving, 0, cells)
        starts, floor = np.cumsum(staying) - staying, int(staying.sum())
        moving = np.flatnonzero(is_moving)
        moving = moving[np.argsort(-cells[moving], kind="stable")]
        room = -(-cells[moving] // _CACHE_LINE) * _CACHE_LINE
        starts[moving] = floor + -floor % _CACHE_LINE + _packed(room, moving, last_use[moving])
        return starts, int((starts + cells).max())

    def strides(self) -> list[dict[int, int]]:
        """For each table, by variable."""
        strides = []
        for axes in self.axes:
            own, stride = {}, 1
            for variable in reversed(axes):
                own[variable] = stride
                stride *= self.sizes[variable]
            strides.append(own)
        return strides

    def _needed_for(self, node: int) -> list[int]:
        """The nodes that are not held, from those that are up to this one, larger branches first."""
        found, waiting = [], [node]
        while waiting:
            if (node := waiting.pop()) not in self._held:
                found.append(node)
                waiting += reversed(self._children[node])
        return found[::-1]

    def _lay_out(self, tree: Tree) -> list[tuple[int, ...]]:
        widths, sizes = tree.widths.tolist(), self.sizes
        rows = zip(tree.axes[:, : max(widths)].tolist(), widths, strict=True)
        axes = [[v for v in row[:width] if sizes[v] > 1] for row, width in rows]
        for turn, node in enumerate(self._upwards):
            for holder in (*self._children[node], node):
                for variable in axes[holder]:
                    self.ranks[variable] = turn + (holder == node), variable
        return [tuple(sorted(own, key=self.ranks.__getitem__)) for own in axes]

    def _value_of(self, node: int) -> int:
        for step in self._needed_for(node):
            small, large = (self._held[child] for child in self._children[step])
            self._held[step] = self._add(step, small, large, self._takes_maximum[step])
        return self._held[node]

    def _add(self, like: int, left: int, right: int, takes_maximum: bool) -> int:
        """A product whose result has the axes of a node."""
        layout = self._layouts[like]
        if parts := self._parts(layout, left, right):
            left, right = self.unit, self._new(parts + layout, left, right, takes_maximum)
        return self._new(layout, left, right, takes_maximum)

    def _parts(self, layout: tuple[int, ...], left: int, right: int) -> tuple[int, ...]:
        """A long sum into few cells is done in fixed parts, so that threads can share it."""
        cells = math.prod([self.sizes[variable] for variable in layout])
        larger = max(left, right, key=self.cells.__getitem__)
        if self.cells[larger] < _CELLS_WORTH_PARTS or cells > _FEW_CELLS:
            return ()
        parts, count = [], 1
        for variable in self.axes[larger]:
            size = self.sizes[variable]
            if (
                variable not in layout
                and count < 8
                and 16 * count * size * cells < self.cells[larger]
            ):
                parts.append(variable)
                count *= size
        return tuple(parts)

    def _new(self, axes: tuple[int, ...], left: int, right: int, takes_maximum: bool) -> int:
        self.products.append(Product(len(self.axes), left, right, takes_maximum))
        self.axes.append(axes)
        self.cells.append(math.prod([self.sizes[variable] for variable in axes]))
        return len(self.axes) - 1


def _packed(room: Array, first_use: Array, last_use: Array) -> Array:
    """Largest first, each takes the lowest place that is free for as long as it lives."""
    starts = np.zeros(len(room), np.int64)
    for at in range(1, len(room)):
        clash = np.flatnonzero((first_use[:at] <= last_use[at]) & (last_use[:at] >= first_use[at]))
        clash = clash[np.argsort(starts[clash])]
        free_from = np.maximum.accumulate(np.append(0, starts[clash] + room[clash]))
        fits = np.append(starts[clash] - free_from[:-1] >= room[at], True)
        starts[at] = free_from[fits.argmax()]
    return starts
