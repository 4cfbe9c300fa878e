"""Bin edges from the data: equal shares, or the cuts that best predict another node."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bnkit.data.cases import measurements
from bnkit.data.columns import Column
from bnkit.errors import DataError
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

MOST_DISTINCT = 2**16
_MAGNITUDE = np.int64(2**63 - 1)


@dataclass(frozen=True)
class Histogram:
    """The weight of each class at each distinct number.

    Past `MOST_DISTINCT` numbers, their last bits are dropped. That bounds memory, and the result
    does not depend on how the rows were divided into chunks.
    """

    keys: Array  # the numbers' bits as rising integers, without the dropped ones
    weights: Array  # (keys, classes)
    rows: int
    dropped_bits: int = 0

    def __add__(self, other: "Histogram") -> "Histogram":
        bits = max(self.dropped_bits, other.dropped_bits)
        keys = [part.keys >> (bits - part.dropped_bits) for part in (self, other)]
        weights = np.vstack([self.weights, other.weights])
        return _merged(np.concatenate(keys), weights, self.rows + other.rows, bits)

    @property
    def numbers(self) -> Array:
        return _flip(self.keys << self.dropped_bits).view(float)


class Histograms(dict[str, Histogram]):
    def __add__(self, other: "Histograms") -> "Histograms":
        return Histograms({name: histogram + other[name] for name, histogram in self.items()})


def histogram(
    variable: Variable, column: Column, classes: Array, class_count: int, weights: Array
) -> Histogram:
    numbers = np.append(measurements(variable, column.values), np.nan)
    counted = ~np.isnan(numbers)[column.codes] & (classes >= 0)
    cells = column.codes[counted].astype(np.int64) * class_count + classes[counted]
    table = np.bincount(cells, weights[counted], len(numbers) * class_count).reshape(
        -1, class_count
    )
    occurs = table.any(axis=1)
    finite = np.clip(numbers[occurs], -1e308, 1e308) + 0.0  # adding zero turns -0.0 into 0.0
    return _merged(_flip(finite.view(np.int64)), table[occurs], len(cells), 0)


def _flip(bits: Array) -> Array:
    """Between a float's bits and an integer that sorts as the float does, in either direction."""
    return np.where(bits < 0, bits ^ _MAGNITUDE, bits)


def _merged(keys: Array, weights: Array, rows: int, dropped_bits: int) -> Histogram:
    if not len(keys):
        return Histogram(keys, weights, rows, dropped_bits)
    order = np.argsort(keys)
    keys = keys[order]
    differences, more = (keys[1:] ^ keys[:-1]).view(np.uint64), 0
    if len(steps := differences[differences > 0]) >= MOST_DISTINCT:
        more = int(np.partition(steps, -MOST_DISTINCT)[-MOST_DISTINCT]).bit_length()
    starts = np.flatnonzero(np.append(True, differences >> np.uint64(more)))
    return Histogram(
        keys[starts] >> more, np.add.reduceat(weights[order], starts), rows, dropped_bits + more
    )


def with_edges(variable: Variable, seen: Histogram, column: str) -> Variable:
    bins, numbers = variable.bins, seen.numbers
    assert bins is not None
    if not len(numbers):
        raise DataError(
            f"column {column!r} has no numbers from which to learn the bins of {variable.name}"
        )
    if bins.quantiles:
        edges = [float(numbers[cut]) for cut in _quantile_cuts(seen.weights[:, 0], bins.quantiles)]
    else:
        # Weights that only share out the rows, as boosting's do, do not make them fewer.
        cuts = _mdl_cuts(seen.weights * max(seen.rows / seen.weights.sum(), 1))
        edges = [_between(numbers[cut - 1], numbers[cut], seen) for cut in cuts]
    if bins.labels and len(bins.labels) != len(edges) + 1:
        raise DataError(
            f"column {column!r} repeats its values too much for {len(bins.labels)} bins of equal "
            f"shares: it gives {len(edges) + 1}. Give {variable.name} fewer labels, or `edges`"
        )
    bins = replace(bins, edges=tuple(edges))
    return replace(variable, bins=bins, states=bins.states)


def _between(low: float, high: float, seen: Histogram) -> float:
    middle = float(f"{low / 2 + high / 2:.12g}")
    return middle if low < middle <= high and not seen.dropped_bits else float(high)


def _quantile_cuts(weights: Array, count: int) -> list[int]:
    """For each share, the cut between distinct numbers that comes nearest to it."""
    below = np.cumsum(weights)[:-1]
    shares = weights.sum() * np.arange(1, count) / count
    # Rounding lets a tie go to the lower cut, in whatever order the weights were added.
    distances = (np.round(np.abs(below - share) / weights.sum(), 12) for share in shares)
    return sorted({1 + int(distance.argmin()) for distance in distances if len(below)})


def _mdl_cuts(weights: Array) -> list[int]:
    """Cut where class entropy falls most, while that pays for itself (Fayyad and Irani, 1993)."""
    cuts, spans = [], [(0, len(weights))]
    while spans:
        start, stop = spans.pop()
        left = np.cumsum(weights[start:stop], axis=0)
        whole, left = left[-1], left[:-1]
        if not len(left) or whole.sum() <= 1:
            continue
        right = np.maximum(whole - left, 0)
        best = int(np.argmin(np.round(_bits(left) + _bits(right), 7)))
        gain = _bits(whole) - _bits(left[best]) - _bits(right[best])
        spread = [
            (part > 0).sum() * _bits(part) / max(part.sum(), 1e-300)
            for part in (whole, left[best], right[best])
        ]
        labelling = math.log2(3 ** int((whole > 0).sum()) - 2)
        if (
            gain
            > max(math.log2(whole.sum() - 1), 0) + labelling - spread[0] + spread[1] + spread[2]
        ):
            cuts.append(start + best + 1)
            spans += [(start, cuts[-1]), (cuts[-1], stop)]
    return sorted(cuts)


def _bits(weights: Array) -> Array:
    """The class entropy along the last axis, times the total weight."""
    total = weights.sum(axis=-1, keepdims=True)
    shares = np.divide(weights, total, out=np.ones_like(weights), where=weights > 0)
    return np.asarray(-(weights * np.log2(shares)).sum(axis=-1))
