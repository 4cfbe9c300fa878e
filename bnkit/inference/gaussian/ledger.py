"""Where the moments of many nodes lie. Nodes with about as many parents are worked on as one bundle."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import starts
from bnkit.inference.gaussian.equations import Wiring
from bnkit.inference.gaussian.kernels.blocks import NONE
from bnkit.inference.gaussian.kernels.sums import Sums, add_seen
from bnkit.model.moments import Moments, less_slopes, roots_of, slopes_of
from bnkit.runtime.arrays import Array
from bnkit.runtime.threads import spans

_MOST_COLUMNS_AT_ONCE = 128
_ROWS_AT_ONCE = 1024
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
        numbers, sums = np.zeros(self.wiring.number_start[-1]), self.new_sums()
        if not weights.any():
            return self.moments(sums, numbers)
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
        run(self.wiring, numbers, codes, values, weights, sums)

    def _add_all_at_once(self, values: Array, weights: Array, sums: Sums) -> bool:
        """With no switch and no gap, one product of matrices holds every family's scatter."""
        if len(self.wiring.switches) or len(values) > _MOST_COLUMNS_AT_ONCE:
            return False
        means, scatter = scatter_of(values, weights)
        if np.isnan(means).any():
            return False
        means, scatter, wiring = np.append(means, 0), np.pad(scatter, (0, 1)), self.wiring
        for bundle in self.bundles:
            members = np.full((len(bundle.nodes), bundle.width), NONE)
            is_parent = bundle.cells[:, 1:-1] != NONE
            ends = wiring.parent_start[np.add(bundle.nodes, 1), None]
            members[:, :-1][is_parent] = wiring.parents[
                (ends + np.arange(1 - bundle.width, 0))[is_parent]
            ]
            members[:, -1] = bundle.nodes
            records = sums.records[bundle.records].reshape(len(members), -1)
            records[:, 0], records[:, 1 : 1 + bundle.width] = weights.sum(), means[members]
            own = scatter[members[:, :, None], members[:, None]]
            records[:, 1 + 2 * bundle.width :] = own.reshape(len(members), -1)
        return True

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


def scatter_of(values: Array, weights: Array) -> tuple[Array, Array]:
    """The means and the scatter matrix of complete cases, which are columns."""
    anchor, count = values[:, weights.argmax(), None], len(values)
    products, is_weighted = np.zeros((count + 1, count + 1)), bool((weights != 1).any())
    block = np.empty((count + 1, min(len(weights), _ROWS_AT_ONCE)))
    for span in spans(len(weights), _ROWS_AT_ONCE):
        own = block[:, : span.stop - span.start]
        np.subtract(values[:, span], anchor, out=own[:-1])
        own[-1] = 1
        if is_weighted:
            own *= np.sqrt(weights[span])
        products += own @ own.T
    shifts = products[-1, :-1] / products[-1, -1]
    return anchor[:, 0] + shifts, products[:-1, :-1] - np.outer(shifts, products[-1, :-1])
