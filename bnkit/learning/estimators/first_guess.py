"""Somewhere for EM to start, where no row shows a continuous node's whole family.

A few rows are completed roughly: a hidden discrete node by clustering its children, and a hidden
continuous one by a blend of them. Neither the order of the rows nor their units change which.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bnkit.data.cases import Cases
from bnkit.data.streams import Stream
from bnkit.learning.scales import Scales, scales_of
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array

_MOST_ROWS, _MOST_CELLS = 2000, 2_000_000
_ROUNDS, _CANDIDATES = 10, 4
_TRIES_TO_A_RANDOM_ONE = 3  # clusters do not find lines that cross


@dataclass(frozen=True)
class _Sample:
    """The distinct rows with the lowest keys."""

    keys: Array
    weights: Array
    codes: Array
    numbers: Array

    def __add__(self, other: "_Sample") -> "_Sample":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _lowest(*(np.hstack(pair) for pair in pairs))


def _lowest(keys: Array, weights: Array, codes: Array, numbers: Array) -> _Sample:
    distinct, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    kept = slice(min(_MOST_ROWS, _MOST_CELLS // len(codes) + 50))
    totals, rows = np.bincount(groups, weights)[kept], firsts[kept]
    return _Sample(distinct[kept], totals, codes[:, rows], numbers[:, rows])


def _sample(scales: Scales, cases: Cases) -> _Sample:
    factors = np.random.default_rng(0).uniform(10, 20, len(cases.codes) + len(cases.numbers))
    keys = np.zeros(cases.size)
    for factor, row in zip(
        factors, [*cases.codes, *scales.standardised(cases.numbers)], strict=True
    ):
        keys += factor * np.nan_to_num(row)
    return _lowest(keys % 1, cases.weights, cases.codes, cases.numbers)


class Guesser:
    def __init__(self, model: Model, cases: Stream) -> None:
        self._model, self._tries = model, 0
        self._scales = scales_of(cases)
        self._sample: _Sample = cases.total(partial(_sample, self._scales))
        self._children: dict[int, list[int]] = {}  # the continuous ones, by their places
        for position, place in model.continuous.items():
            for parent in model.members(position)[:-1]:
                self._children.setdefault(parent, []).append(place)

    def completed(self, random: np.random.Generator) -> tuple[Array, Array, Array]:
        """The codes, the numbers and the weights."""
        model, (_, weights, codes, numbers) = self._model, vars(self._sample).values()
        codes, scores, self._tries = (
            codes.copy(),
            self._scales.standardised(numbers),
            self._tries + 1,
        )
        for position in reversed(model.order):
            gaps, size = codes[position] < 0, model.nodes[position].variable.size
            below = np.nan_to_num(scores[self._children.get(position, [])])
            is_guided = gaps.all() and len(below) > 0
            if position in model.continuous:
                blend = random.standard_normal(len(below)) @ below * is_guided
                guess = blend + 0.3 * random.standard_normal(len(gaps))
                np.copyto(
                    scores[model.continuous[position]], guess / (guess.std() or 1), where=gaps
                )
            elif is_guided and self._tries % _TRIES_TO_A_RANDOM_ONE:
                codes[position] = _clusters(below.T, weights, size, random)
            else:
                codes[position, gaps] = random.integers(size, size=np.count_nonzero(gaps))
        guessed = self._scales.means[:, None] + self._scales.sds[:, None] * scores
        return codes, np.ascontiguousarray(np.where(np.isnan(numbers), guessed, numbers)), weights


def _clusters(points: Array, weights: Array, count: int, random: np.random.Generator) -> Array:
    """Lloyd's, from seeds that are spread out (Arthur and Vassilvitskii, 2007)."""
    squares = (points**2).sum(axis=1)

    def distances(centres: Array) -> Array:
        return np.maximum(squares - 2 * centres @ points.T + (centres**2).sum(axis=1)[:, None], 0)

    nearest, seeds = np.full(len(points), 1e6), []
    for _ in range(count):
        chances = weights * nearest + 1e-300
        tried = random.choice(len(points), _CANDIDATES, p=chances / chances.sum())
        left = np.minimum(nearest, distances(points[tried]))
        best = int((left @ weights).argmin())
        nearest = left[best]
        seeds.append(tried[best])
    centres = points[seeds]
    for _ in range(_ROUNDS):
        shares = (distances(centres).argmin(axis=0) == np.arange(count)[:, None]) * weights
        totals = shares.sum(axis=1, keepdims=True)
        centres = np.where(totals > 0, shares @ points / np.maximum(totals, 1e-300), centres)
    return np.asarray(distances(centres).argmin(axis=0))
