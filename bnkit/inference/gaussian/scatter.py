"""Means and scatter of complete cases, which are columns, by BLAS."""

import numpy as np

from bnkit.runtime.arrays import Array
from bnkit.runtime.threads import even_spans, spans

_CASES_OF_A_MATRIX = 1024
_CASES_OF_A_DOT = 10_000  # past this, BLAS would start threads of its own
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
    is_own, total, is_weighted = pairs[0] == pairs[1], weights.sum(), bool((weights != 1).any())
    anchors, sample = values[:, weights.argmax()], values[:, :: len(weights) // 16 + 1]
    is_far = np.abs(anchors) > 2 * np.ptp(sample, axis=1)
    while True:
        shifts, sums, products = anchors * is_far, np.zeros(len(values)), np.zeros(pairs.shape[1])
        for span in even_spans(len(weights), _CASES_OF_A_DOT):
            rows, own = list(values[:, span]), weights[span]
            for node in np.flatnonzero(is_far).tolist():
                rows[node] = rows[node] - shifts[node]
            weighted = [row * own for row in rows] if is_weighted else rows
            sums += [row.dot(own) for row in rows]
            products += [weighted[one].dot(rows[other]) for one, other in pairs.T.tolist()]
        scatters = products - sums[pairs[0]] * sums[pairs[1]] / total
        is_cancelled = products[is_own] > _FAR * scatters[is_own]
        if not (is_cancelled & ~is_far).any():
            return shifts + sums / total, scatters
        is_far |= is_cancelled
