"""Which tables to multiply with which: a binary tree, first made from an elimination order."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import inlined

MOST_AXES = 64
LEAF = -1
SECONDS_PER_COST = 5e-10  # cost is counted in cells read or written
_LARGEST_HOST = 128  # cells
_COST_OF_TERM, _COST_OF_STEP = 0.2, 400.0


class Tree(NamedTuple):
    """Leaves are the inputs, in order, and then some constants 1. The root is the last node."""

    left: Array  # (nodes,) or LEAF
    right: Array
    axes: Array  # (nodes, MOST_AXES) the variables of its result
    widths: Array  # (nodes,) how many they are
    cells: Array
    terms: Array
    takes_maximum: Array
    is_loose: Array  # whether the search may rearrange it
    sizes: Array  # (variables,) states; 1 if it is sliced

    def copy(self) -> "Tree":
        return Tree(*(array.copy() for array in self))


@inlined
def step_cost(terms: Any, left: Any, right: Any, result: Any, draws: float) -> Any:
    """Of one step or of many. Each of the `draws` goes through the terms of one cell."""
    return terms * (_COST_OF_TERM + draws / result) + left + right + result


def cost_of(tree: Tree, draws: float = 0.0) -> float:
    steps = tree.left != LEAF
    left, right = tree.cells[tree.left[steps]], tree.cells[tree.right[steps]]
    costs = step_cost(tree.terms[steps], left, right, tree.cells[steps], draws)
    return float(costs.sum() + _COST_OF_STEP * len(costs))


def with_slice(tree: Tree, variable: int) -> Tree:
    """The tree for one state of a variable."""
    holds = ((tree.axes == variable) & (np.arange(MOST_AXES) < tree.widths[:, None])).any(axis=1)
    meets, size = holds[tree.left] | holds[tree.right], tree.sizes[variable]
    return tree._replace(
        cells=np.where(holds, tree.cells / size, tree.cells),
        terms=np.where(meets, tree.terms / size, tree.terms),
        sizes=np.where(np.arange(len(tree.sizes)) == variable, 1.0, tree.sizes),
    )


class TreeBuilder:
    """Sums come first, then maxima. The variables that `stay` are the root's axes."""

    def __init__(
        self, inputs: list[tuple[int, ...]], sizes: list[int], stay: set[int], maximised: set[int]
    ) -> None:
        self._sizes, self._maximised = sizes, maximised
        self._axes = [set(axes) for axes in inputs]
        self._uses = Counter([*stay, *(variable for axes in inputs for variable in axes)])
        self._steps: dict[int, tuple[int, int, bool]] = {}
        self._waiting = self._absorbed(range(len(inputs)))
        self._fixed = len(self._axes)

    @property
    def scopes(self) -> list[set[int]]:
        """Of the tables that the order is to be found for."""
        return [self._axes[node] for node in self._waiting]

    def tree(self, order: list[int]) -> Tree:
        """Bucket elimination."""
        rank = {variable: at for at, variable in enumerate(order)}
        buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]

        def file(node: int) -> None:
            ranks = (rank.get(variable, len(order)) for variable in self._axes[node])
            buckets[min(ranks, default=len(order))].append(node)

        for node in self._waiting:
            file(node)
        for variable, bucket in zip(order, buckets, strict=False):
            if bucket:
                file(self._product(bucket, variable in self._maximised))
        self._product(buckets[-1], False)
        return self._as_arrays()

    def _absorbed(self, nodes: range) -> list[int]:
        """Each table joins the smallest that has all its axes, which shortens the search."""
        hosts: list[int] = []
        hosts_with: dict[int, list[int]] = {}
        for node in sorted(nodes, key=lambda node: -self._cells(self._axes[node])):
            axes = self._axes[node]
            everywhere = range(len(hosts))
            near = min((hosts_with.get(v, []) for v in axes), key=len, default=everywhere)
            host = next((at for at in reversed(near) if axes <= self._axes[hosts[at]]), None)
            if host is None:
                for variable in axes if self._cells(axes) <= _LARGEST_HOST else ():
                    hosts_with.setdefault(variable, []).append(len(hosts))
                hosts.append(node)
            else:
                hosts[host] = self._join(node, hosts[host], False)
        return hosts

    def _product(self, nodes: list[int], maximum: bool) -> int:
        nodes = sorted(nodes, key=lambda node: self._cells(self._axes[node]))
        while len(nodes) < 2:
            nodes.insert(0, len(self._axes))
            self._axes.append(set())
        product = nodes[0]
        for node in nodes[1:]:
            product = self._join(product, node, maximum)
        return product

    def _join(self, left: int, right: int, maximum: bool) -> int:
        one, other, uses = self._axes[left], self._axes[right], self._uses
        for variable in one & other:
            uses[variable] -= 1
        self._steps[len(self._axes)] = left, right, maximum
        self._axes.append(
            {v for v in one | other if uses[v] > 1 or (v in self._maximised) != maximum}
        )
        return len(self._axes) - 1

    def _cells(self, axes: set[int]) -> float:
        return math.prod([self._sizes[variable] for variable in axes], start=1.0)

    def _as_arrays(self) -> Tree:
        count = len(self._axes)
        tree = Tree(
            left=np.full(count, LEAF),
            right=np.full(count, LEAF),
            axes=np.zeros((count, MOST_AXES), np.uint32),
            widths=np.array([len(axes) for axes in self._axes]),
            cells=np.array([self._cells(axes) for axes in self._axes]),
            terms=np.zeros(count),
            takes_maximum=np.zeros(count, bool),
            is_loose=np.zeros(count, bool),
            sizes=np.array(self._sizes, float),
        )
        is_axis = np.arange(MOST_AXES) < tree.widths[:, None]
        tree.axes[is_axis] = [variable for axes in self._axes for variable in sorted(axes)]
        for node, (left, right, maximum) in self._steps.items():
            tree.left[node], tree.right[node], tree.takes_maximum[node] = left, right, maximum
            tree.terms[node] = self._cells(self._axes[left] | self._axes[right])
            tree.is_loose[node] = node >= self._fixed
        return tree
