"""The score of a continuous node: a regression for each combination of its discrete parents."""

import math
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from bnkit.engine.factors import starts
from bnkit.inference.gaussian.scatter import scatter_of
from bnkit.learning.search.scores import Scorer
from bnkit.model.moments import ratio, roots_of
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.threads import spans

_MOST_KEPT_CELLS = 3e7
_ROWS_AT_ONCE = 1024
_COST_OF_A_FLAG = 5  # beside that of counting one
_COLLINEAR = 1e-12
_LEAST_SHARE = 1e-13  # of a node's variance, that its parents are taken to leave
_ROOMY = 0.9  # with this share of the cases to spare, the score is the plain one
_SPARE_CASES = 3  # with fewer, a row's own variance is too often small by chance


class _Groups(NamedTuple):
    """The rows, by the combinations of some discrete nodes that occur."""

    rows: list[Array]
    cases: Array
    means: Array  # (groups, continuous nodes)
    scatters: Array  # (groups, continuous nodes, continuous nodes)


class MixedScorer(Scorer):
    def __init__(self, numbers: Array, places: dict[int, int], *arguments: Any) -> None:
        """`places` has each continuous node's row of the `numbers`. The rest is as for any scorer."""
        super().__init__(*arguments)
        self.numbers, self.places, self._roots = numbers, places, np.sqrt(self.weights)
        self._positions = np.array(list(places), np.int64)
        self._discrete = [node for node in range(len(self.sizes)) if node not in places]
        self._kept: dict[tuple[int, ...], _Groups] = {}
        whole = self._groups(())
        self._cases = float(whole.cases[0])
        self._floors = np.maximum(_LEAST_SHARE * whole.scatters[0].diagonal() / self._cases, 1e-300)

    @property
    def work(self) -> int:
        return _COST_OF_A_FLAG * super().work if self._discrete else 0

    def reweighted(self, weights: Array) -> "Scorer":
        drawn = np.flatnonzero(weights)
        own = self.codes.take(drawn, axis=1), weights[drawn], self.sizes.tolist()
        scoring = self._score, self._strength, self._arc_cost
        return MixedScorer(self.numbers.take(drawn, axis=1), self.places, *own, *scoring)

    def _scores(self, family: Array, with_candidates: bool) -> Array:
        *parents, child = family.tolist()
        if child not in self.places:
            return super()._scores(family, with_candidates)
        switches = tuple(node for node in parents if node not in self.places)
        columns = [self.places[node] for node in (*parents, child) if node in self.places]
        rows, scores = (
            math.prod(self.sizes[list(switches)].tolist()),
            np.full(len(self.sizes) + 1, -np.inf),
        )
        groups = self._groups(switches)
        floor, count = self._floors[columns[-1]], len(columns)
        left = np.empty((len(groups.cases), len(self.places) + 1))
        _residuals.sized(left.size * count * (count + 4))(groups.scatters, np.array(columns), left)
        scores[-1] = _fits(left[:, -1:], groups.cases, count, floor)[0, 0] - self._cost(rows, count)
        if with_candidates:
            fits = _fits(left[:, :-1], groups.cases, count + 1, floor)[0]
            scores[self._positions] = fits - self._cost(rows, count + 1)
            most = min(self._cases / (count + 1), _MOST_KEPT_CELLS / len(self.places) ** 2) / rows
            if others := [n for n in self._discrete if n not in switches and self.sizes[n] <= most]:
                fits = self._with_switches(groups, columns, others)
                scores[others] = fits - [
                    self._cost(rows * size, count) for size in self.sizes[others].tolist()
                ]
        return scores

    def _cost(self, rows: int, fitted: int) -> float:
        """Of the parameters. It grows steeply once they near the cases (after Hurvich and Tsai, 1989)."""
        parameters = rows * (fitted + 1)
        cases = self._cases
        crowding = max(_ROOMY * cases / max(cases - parameters - 1, 1e-3), 1)
        return self._scoring.penalty * parameters * crowding

    def _groups(self, switches: tuple[int, ...]) -> _Groups:
        if (groups := self._kept.get(switches)) is not None:
            return groups
        rows, parts = [np.arange(len(self.weights))], [(self.numbers, self.weights)]
        if switches:
            keys = np.ravel_multi_index(
                tuple(self.codes[list(switches)]), self.sizes[list(switches)]
            )
            order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
            rows = np.split(order, 1 + np.flatnonzero(np.diff(keys[order])))
            parts = [(self.numbers.take(own, axis=1), self.weights[own]) for own in rows]
        means, scatters = map(np.array, zip(*(scatter_of(*part) for part in parts), strict=True))
        kept = list(self._kept.values())
        if sum(each.scatters.size + len(self.weights) for each in kept) > _MOST_KEPT_CELLS:
            self._kept = {(): kept[0]}
        groups = _Groups(rows, np.array([weights.sum() for _, weights in parts]), means, scatters)
        return self._kept.setdefault(switches, groups)

    def _with_switches(self, groups: _Groups, columns: list[int], others: list[int]) -> Array:
        """The fit with each of these discrete nodes as one more parent."""
        sums, flags = self._sums_by_flag(groups, columns), self._flag_start
        # A node's commonest state has no flag. It has what the others leave of the whole.
        running = np.cumsum(sums, axis=0)
        own = [np.arange(flags[node] + 1, flags[node + 1] + 1) for node in others]
        rests = sums[0] - (running[flags[1:][others]] - running[flags[others]])
        rows = [row for at, states in enumerate(own) for row in (len(sums) + at, *states.tolist())]
        sums, count = np.concatenate([sums, rests])[rows].reshape(-1, sums.shape[2]), len(columns)
        scatters = np.zeros((len(sums), count + 1, count + 1))
        scatters[:, *_upper(count + 1)] = sums
        # The first column is 1, so the means go first.
        residuals, firsts = (
            roots_of(scatters)[:, -1, -1, None] ** 2,
            starts(len(groups.cases) * self.sizes[others]),
        )
        return _fits(residuals, sums[:, 0], count, self._floors[columns[-1]], firsts)[:, 0]

    def _sums_by_flag(self, groups: _Groups, columns: list[int]) -> Array:
        """The products of 1 and the columns, (1 + flags, groups, pairs): of all rows, then of each flag's."""
        (ones, others), width = _upper(len(columns) + 1), self._flag_start[-1]
        sums, values = np.zeros((len(groups.cases), len(ones), 1 + width)), self.numbers[columns]
        for group, members in enumerate(groups.rows):
            for span in spans(len(members), _ROWS_AT_ONCE):
                rows = members[span]
                gaps, flags = (
                    np.ones((len(columns) + 1, len(rows))),
                    np.ones((len(rows), 1 + width)),
                )
                np.subtract(values.take(rows, axis=1), groups.means[group, columns, None], gaps[1:])
                gaps *= self._roots.take(rows)
                flags[:, 1:] = self._rows.flags.take(rows, axis=0)[:, :width]
                products = gaps[ones]
                products *= gaps[others]
                sums[group] += products @ flags
        return sums.transpose(2, 0, 1)


@cache
def _upper(size: int) -> tuple[Array, Array]:
    ones, others = np.triu_indices(size)
    return ones, others


@partial(Kernel, vectorised=True, same_types=True)
def _residuals(scatters: Array, columns: Array, found: Array) -> None:
    """The scatter that the other columns leave of the last, with each node as one more, and as it is."""
    block, left = np.empty((len(columns), scatters.shape[1])), np.empty(scatters.shape[1])
    for group in range(len(scatters)):
        whole = scatters[group]
        for node in range(len(left)):
            left[node] = whole[node, node]
        for at in range(len(columns)):
            column, row = columns[at], block[at]
            for node in range(len(left)):
                row[node] = whole[column, node]
            for earlier in range(at):
                factor = block[earlier, column]
                for node in range(len(left)):
                    row[node] -= factor * block[earlier, node]
            if at < len(columns) - 1:
                is_free = left[column] > _COLLINEAR * whole[column, column]
                scale = 1 / math.sqrt(left[column]) if is_free else 0.0
                for node in range(len(left)):
                    row[node] *= scale
                    left[node] -= row[node] * row[node]
        own, shared = left[columns[len(columns) - 1]], block[len(columns) - 1]
        for node in range(len(left)):
            is_free = left[node] > _COLLINEAR * whole[node, node]
            found[group, node] = own - shared[node] * shared[node] / left[node] if is_free else own
        found[group, len(left)] = own


def _fits(
    residuals: Array, cases: Array, fitted: int, floor: float, firsts: Array | None = None
) -> Array:
    """Log-likelihoods up to a constant, of the groups from each of the `firsts` on, for each column.

    A group with few cases, or with no spread, borrows from the others.
    """
    if len(cases) == 1:
        return np.asarray(-cases[0] / 2 * np.log(np.maximum(residuals / cases[0], floor)))
    firsts = np.array([0, len(cases)]) if firsts is None else firsts
    residuals, cases = np.maximum(residuals, floor * cases[:, None]), cases[:, None]
    pooled = np.add.reduceat(residuals, firsts[:-1]) / np.add.reduceat(cases, firsts[:-1])
    pooled = np.repeat(pooled, np.diff(firsts), axis=0)
    is_thin = (cases < fitted + _SPARE_CASES) | (
        residuals <= np.maximum(1e-10 * pooled, floor) * cases
    )
    borrowed = (residuals + pooled * (1 + np.minimum(cases, fitted))) / (cases + 1)
    variances = np.where(is_thin, borrowed, ratio(residuals, cases))
    logs = cases * (np.log(variances) - 1) + residuals / variances
    return np.asarray(-np.add.reduceat(logs, firsts[:-1]) / 2)
