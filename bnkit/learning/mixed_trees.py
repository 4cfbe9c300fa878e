"""The best tree where some nodes are continuous, and so cannot be the parent of a discrete one.

The discrete nodes then have a tree of their own. For the others' tree, they are all one root.
"""

from functools import partial

import numpy as np

from bnkit.data.cases import Cases
from bnkit.data.streams import Stream
from bnkit.engine.factors import starts
from bnkit.engine.limits import require_room
from bnkit.learning.scales import Scales, scales_of
from bnkit.learning.trees import best_tree, pair_information
from bnkit.model.moments import ratio
from bnkit.runtime.arrays import Array
from bnkit.runtime.threads import spans

_BLOCK_CELLS = 2**20


def tree_parents(
    cases: Stream,
    sizes: list[int],
    places: dict[int, int],
    nodes: list[int],
    given: int | None,
    allowed: Array | None = None,
) -> dict[int, int]:
    """The parent of each node that has one. `places` are those of the continuous nodes.

    `allowed` is by child and parent. Given a class, what chance alone would show is taken off.
    """
    allowed = np.ones((len(sizes), len(sizes)), bool) if allowed is None else allowed
    discrete, measured = ([n for n in nodes if (n in places) == kind] for kind in (False, True))
    parents = {}
    if discrete:
        gains = pair_information(cases, sizes, discrete, given)
        tree = best_tree(np.where(allowed[np.ix_(discrete, discrete)], gains, -np.inf))
        parents = {
            node: discrete[at] for node, at in zip(discrete, tree, strict=True) if at is not None
        }
    if not measured:
        return parents
    classes, states = 1 if given is None else sizes[given], [sizes[node] for node in discrete]
    require_room(12 * classes * len(measured) * (len(measured) + sum(states)))
    rows = [places[node] for node in measured]
    sums = cases.total(
        partial(_pair_sums, scales_of(cases), rows, discrete, states, given, classes)
    )
    gains = np.full((len(measured) + 1,) * 2, -np.inf)
    among = _among_measurements(sums, len(measured), given is not None)
    gains[1:, 1:] = np.where(allowed[np.ix_(measured, measured)], among, -np.inf)
    if discrete:
        told = _by_switches(sums[:, 2 * len(measured) :], states, given is not None)
        told = np.where(allowed[np.ix_(measured, discrete)].T, told, -np.inf).round(12)
        gains[0, 1:] = np.where(told.max(axis=0) > 0, told.max(axis=0), -np.inf)
    for child, at in enumerate(best_tree(gains)[1:]):
        if at is not None:
            parents[measured[child]] = measured[at - 1] if at else discrete[told[:, child].argmax()]
    return parents


def _pair_sums(
    scales: Scales,
    rows: list[int],
    discrete: list[int],
    states: list[int],
    given: int | None,
    classes: int,
    cases: Cases,
) -> Array:
    """By class: [is shown, value, is in each state] against [is shown, value, square]."""
    owners = np.repeat(np.array(discrete, np.int64), states)
    own_state = np.arange(sum(states)) - np.repeat(starts(states)[:-1], states)
    sums = np.zeros((classes, 2 * len(rows) + len(owners), 3 * len(rows)))
    for label in range(classes):
        chosen = (
            np.arange(cases.size) if given is None else np.flatnonzero(cases.codes[given] == label)
        )
        for span in spans(len(chosen), max(_BLOCK_CELLS // sums.shape[1], 256)):
            part = cases.take(chosen[span])
            scores = scales.standardised(part.numbers)[rows]
            is_shown, values = ~np.isnan(scores), np.nan_to_num(scores)
            left = np.vstack([is_shown, values, part.codes[owners] == own_state[:, None]])
            sums[label] += (left * part.weights) @ np.vstack([is_shown, values, values**2]).T
    return sums


def _among_measurements(sums: Array, count: int, less_chance: bool) -> Array:
    cases, totals, squares = np.split(sums[:, :count], 3, axis=2)
    scatter = squares - ratio(totals**2, cases)
    shared = sums[:, count : 2 * count, count : 2 * count] - ratio(totals * totals.mT, cases)
    varies = (scatter > 1e-12 * squares) & (cases > 2)
    explained = ratio(shared**2, scatter * scatter.mT * (varies & varies.mT))
    gains = (
        -cases * np.log1p(-np.minimum(explained, 1 - 1e-13)) / 2 - less_chance * (explained > 0) / 2
    )
    return ratio(gains.sum(axis=0), cases.sum(axis=0))


def _by_switches(sums: Array, states: list[int], less_chance: bool) -> Array:
    """What each discrete node tells of each continuous one. A state's variance borrows one case."""
    firsts = starts(states)[:-1]

    def scatter_of(own: Array) -> tuple[Array, Array]:
        cases, totals, squares = np.split(own, 3, axis=2)
        return cases, np.maximum(squares - ratio(totals**2, cases), 0)

    (cases, scatter), (all_cases, all_scatter) = map(
        scatter_of, (sums, np.add.reduceat(sums, firsts, 1))
    )
    pooled = np.repeat(np.maximum(ratio(all_scatter, all_cases), 1e-13), states, axis=1)
    variance = (scatter + pooled * (1 + np.minimum(cases, 1))) / (cases + 1)
    gains = (cases * np.log(pooled / variance) + scatter / pooled - scatter / variance) / 2
    gains = np.add.reduceat(gains - less_chance * (cases > 0), firsts, 1) + less_chance * (
        all_cases > 0
    )
    return ratio(gains.sum(axis=0), all_cases.sum(axis=0))
