"""Means and scatter of complete cases, which are columns, by BLAS."""

from functools import partial

import numpy as np

from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.threads import spans

_CASES_OF_A_MATRIX = 1024
_CASES_OF_A_DOT = 2048  # so that all the nodes' stay in the cache
_FAR = 100  # a square this many times the scatter has cost it two digits


def scatter_of(values: Array, weights: Array) -> tuple[Array, Array]:
    """The means, and the whole matrix."""
    anchor, count = values[:, weights.argmax(), None], len(values)
    products, is_weighted = np.zeros((count + 1, count + 1)), bool((weights != 1).any())
    block = np.empty((count + 1, min(len(weights), _CASES_OF_A_MATRIX)))
    for span in spans(len(weights), _CASES_OF_A_MATRIX):
        own = block[:, : span.stop - span.start]
        np.subtract(values[:, span], anchor, out=own[:-1])
        own[-1] = 1
        if is_weighted:
            own *= np.sqrt(weights[span])
        products += own @ own.T
    shifts = products[-1, :-1] / products[-1, -1]
    return anchor[:, 0] + shifts, products[:-1, :-1] - np.outer(shifts, products[-1, :-1])


def pair_scatters(values: Array, weights: Array, pairs: Array) -> tuple[Array, Array]:
    """The means, and the cells of that matrix for some pairs, among which is each node with itself.

    Only a node that lies far from 0 is centred first, as that takes longer than its products do.
    """
    is_own, total = pairs[0] == pairs[1], weights.sum()
    anchors, sample = values[:, weights.argmax()], values[:, :: len(weights) // 16 + 1]
    is_far, roots = np.abs(anchors) > 2 * np.ptp(sample, axis=1), np.sqrt(weights)
    while True:
        shifts, sums, products = anchors * is_far, np.zeros(len(values)), np.zeros(pairs.shape[1])
        is_moved = is_far | (weights != 1).any()
        run = _add_products.sized(2 * len(products) * (len(weights) // _CASES_OF_A_DOT + 1))
        run(values, roots, shifts, np.flatnonzero(is_moved), pairs, sums, products)
        scatters = products - sums[pairs[0]] * sums[pairs[1]] / total
        is_cancelled = products[is_own] > _FAR * scatters[is_own]
        if not (is_cancelled & ~is_far).any():
            return shifts + sums / total, scatters
        is_far |= is_cancelled


@partial(Kernel, vectorised=True)
def _add_products(
    values: Array,
    roots: Array,
    shifts: Array,
    moved: Array,
    pairs: Array,
    sums: Array,
    products: Array,
) -> None:
    """Of the nodes' shifted values times the weights' roots. Only those that are `moved` need a copy."""
    copies = np.empty((len(moved), min(len(roots), _CASES_OF_A_DOT)))
    for first in range(0, len(roots), _CASES_OF_A_DOT):
        own = roots[first : first + _CASES_OF_A_DOT]
        is_weighted = own.min() != 1 or own.max() != 1
        rows = [values[node][first : first + len(own)] for node in range(len(values))]
        for at in range(len(moved)):
            node, copy = moved[at], copies[at][: len(own)]
            np.subtract(rows[node], shifts[node], copy)
            if is_weighted:
                np.multiply(copy, own, copy)
            rows[node] = copy
        for node in range(len(rows)):
            sums[node] += np.dot(rows[node], own)
        for at in range(len(products)):
            products[at] += np.dot(rows[pairs[0, at]], rows[pairs[1, at]])
