"""Where the moments of many nodes lie. Nodes with about as many parents are worked on as one bundle."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import starts
from bnkit.inference.gaussian.equations import Wiring
from bnkit.inference.gaussian.kernels.blocks import NONE, Seen
from bnkit.inference.gaussian.kernels.seen import add_seen
from bnkit.inference.gaussian.kernels.sums import Sums
from bnkit.inference.gaussian.scatter import pair_scatters
from bnkit.model.moments import Moments, less_slopes, roots_of, slopes_of
from bnkit.runtime.arrays import Array

_CANCELLED = 1e-6  # a residual this small beside the node's scatter has lost too many digits


class Bundle(NamedTuple):
    """A node with fewer parents than the widest has zeros in its first columns."""

    nodes: list[int]
    starts: Array  # (nodes + 1,) each one's rows
    cells: Array  # (rows, width + 1) where the intercept, slopes and sd are in the numbers, or NONE
    records: slice

    @property
    def width(self) -> int:
        return int(self.cells.shape[1] - 1)

    def numbers(self, flat: Array) -> Array:
        return np.where(self.cells == NONE, 0, flat[self.cells])

    def put(self, flat: Array, numbers: Array) -> None:
        flat[self.cells[self.cells != NONE]] = numbers[self.cells != NONE]


class AllMoments(tuple[Moments, ...]):
    """One for each bundle."""

    def __add__(self, other: "AllMoments") -> "AllMoments":  # type: ignore[override]
        return AllMoments(one + two for one, two in zip(self, other, strict=True))


class Ledger:
    def __init__(self, wiring: Wiring, kinds: Sequence[object]) -> None:
        """`kinds` has one for each continuous node. Only nodes of one kind share a bundle."""
        self.wiring = wiring
        self.bundles: list[Bundle] = []
        self._columns = np.diff(wiring.parent_start) + 1
        by_size: dict[tuple[object, int], list[int]] = {}
        for node, columns in enumerate(self._columns.tolist()):
            by_size.setdefault((kinds[node], max((columns - 1).bit_length(), 3)), []).append(node)
        self._starts, self._widths = np.empty((2, len(kinds)), np.int64)
        self._size = 0
        for nodes in by_size.values():
            self.bundles.append(self._bundle(nodes))

    def _bundle(self, nodes: list[int]) -> Bundle:
        rows, columns = np.diff(self.wiring.row_start)[nodes], self._columns[nodes]
        firsts, width = starts(rows), int(columns.max())
        record = 1 + width * (width + 2)
        self._starts[nodes], self._widths[nodes] = self._size + firsts[:-1] * record, width
        records = slice(self._size, self._size + int(firsts[-1]) * record)
        self._size = records.stop
        own, row = np.repeat(columns, rows), np.arange(firsts[-1]) - np.repeat(firsts[:-1], rows)
        intercepts = np.repeat(self.wiring.number_start[nodes], rows) + row * (own + 1)
        offsets = np.arange(1, width + 1) - (width - own)[:, None]
        cells = np.where(offsets > 0, intercepts[:, None] + offsets, NONE)
        return Bundle(nodes, firsts, np.column_stack([intercepts, cells]), records)

    def new_sums(self) -> Sums:
        return Sums(self._starts, self._widths, np.zeros(self._size), np.empty(self._widths.max()))

    def moments(self, sums: Sums, numbers: Array) -> AllMoments:
        """`numbers` has the slopes that the sums were taken under."""
        found = []
        for bundle in self.bundles:
            width, slopes = bundle.width, bundle.numbers(numbers)[:, 1:-1]
            records = sums.records[bundle.records].reshape(len(slopes), -1)
            means = records[:, 1 : 1 + width] + records[:, 1 + width : 1 + 2 * width]
            means[:, -1] += (slopes * means[:, :-1]).sum(axis=1)
            roots = roots_of(records[:, 1 + 2 * width :].reshape(-1, width, width))
            found.append(Moments(records[:, 0].copy(), means, less_slopes(roots, -slopes)))
        return AllMoments(found)

    def seen(self, codes: Array, values: Array, weights: Array) -> AllMoments:
        """Of each family, from the cases that show all of it."""
        if not weights.any():
            return self.from_nodes({})
        numbers, sums = np.zeros(self.wiring.number_start[-1]), self.new_sums()
        if not self._add_all_at_once(values, weights, sums):
            self._add(numbers, codes, values, weights, sums)
        found = self.moments(sums, numbers)
        if not any(map(_has_lost_digits, found)):
            return found
        for bundle, own in zip(self.bundles, found, strict=True):
            bundle.put(numbers, np.pad(slopes_of(own.roots), [(0, 0), (1, 1)]))
        self._add(numbers, codes, values, weights, sums := self.new_sums())
        return self.moments(sums, numbers)

    def _add(self, numbers: Array, codes: Array, values: Array, weights: Array, sums: Sums) -> None:
        run = add_seen.sized(len(weights) * (10 * len(values) + 5 * len(self.wiring.parents)))
        run(self.wiring, numbers, Seen(values, np.arange(len(weights)), codes), weights, sums)

    def _add_all_at_once(self, values: Array, weights: Array, sums: Sums) -> bool:
        """With no switch and no gap, families share the products of their pairs of columns."""
        if len(self.wiring.switches):
            return False
        pairs, members, cells = self._pairs
        means, scatters = pair_scatters(values, weights, pairs)
        if np.isnan(means).any():
            return False
        means, scatters = np.append(means, 0), np.append(scatters, 0)
        for bundle, own, places in zip(self.bundles, members, cells, strict=True):
            records = sums.records[bundle.records].reshape(len(own), -1)
            records[:, 0], records[:, 1 : 1 + bundle.width] = weights.sum(), means[own]
            records[:, 1 + 2 * bundle.width :] = scatters[places]
        return True

    @cached_property
    def _pairs(self) -> tuple[Array, list[Array], list[Array]]:
        """The pairs of nodes in some family. By bundle, each column's node and each cell's pair."""
        wiring, count, members, keys = self.wiring, len(self._columns), [], []
        for bundle in self.bundles:
            own = np.full((len(bundle.nodes), bundle.width), NONE)
            is_parent, ends = bundle.cells[:, 1:-1] != NONE, wiring.parent_start[1:][bundle.nodes]
            places = ends[:, None] + np.arange(1 - bundle.width, 0)
            own[:, :-1][is_parent], own[:, -1] = wiring.parents[places[is_parent]], bundle.nodes
            low, high = (pick(own[:, :, None], own[:, None]) for pick in (np.minimum, np.maximum))
            members.append(own)
            keys.append(np.where(low == NONE, count**2, low * count + high).reshape(len(own), -1))
        distinct = np.unique(np.concatenate([[count**2], *(own.ravel() for own in keys)]))[:-1]
        return (
            np.array(np.divmod(distinct, count)),
            members,
            [distinct.searchsorted(k) for k in keys],
        )

    def by_node(self, moments: AllMoments) -> dict[int, Moments]:
        found, columns = {}, self._columns.tolist()
        for bundle, own in zip(self.bundles, moments, strict=True):
            ends = bundle.starts.tolist()
            for node, start, end in zip(bundle.nodes, ends, ends[1:], strict=False):
                found[node] = own.take(slice(start, end), columns[node])
        return found

    def from_nodes(self, moments: Mapping[int, Moments]) -> AllMoments:
        """A node that is left out has no cases."""
        found = [Moments.of_nothing(len(bundle.cells), bundle.width) for bundle in self.bundles]
        for bundle, own in zip(self.bundles, found, strict=True):
            for at, node in enumerate(bundle.nodes if moments else ()):
                if node in moments:
                    own.put(slice(*bundle.starts[at : at + 2]), moments[node])
        return AllMoments(found)


def _has_lost_digits(moments: Moments) -> bool:
    is_cancelled = moments.residuals < _CANCELLED * moments.scatters[:, -1]
    return bool((is_cancelled & (moments.cases > moments.ranks + 1)).any())
