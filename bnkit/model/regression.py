"""From moments to the numbers of normal nodes, under a weak prior that has no units.

The rows of one node lend each other their slopes and their spread, which matters only to a row with
few cases. Several nodes go at once: `starts` has each one's first row.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnkit.model.moments import Moments, less_slopes, ratio, slopes_of, triangle
from bnkit.runtime.arrays import Array

ONE_NODE = np.zeros(1, np.int64)
# Shares of a node's variance: that of a node which its parents determine; and the least that a
# hidden cause's state is drawn towards, so that it cannot close in on a repeated value.
_EXACT, _NARROWEST = 1e-18, 1e-6


class Prior(NamedTuple):
    """For each row."""

    cases: Array  # that it is worth
    scatter: Array  # that it adds to the residuals'
    slopes: Array  # that it pulls towards
    pull: Array  # the root of its scatter in the parents


class Regressions:
    """What the cases say of each row, and of each node as a whole."""

    def __init__(self, moments: Moments, starts: Array = ONE_NODE) -> None:
        self.moments = moments = _without_rounding(moments)
        self._starts = starts
        self._node = np.repeat(np.arange(len(starts)), np.diff([*starts, len(moments.cases)]))
        self.whole = whole = moments.merged(starts)
        self.spread = ratio(whole.scatters[:, -1], whole.cases)
        self._whole_slopes = self._shared_slopes = slopes_of(whole.roots)
        if whole is not moments:
            self._shared_slopes = slopes_of(triangle(moments.roots, starts))
        self._rounding = _rounding(whole, self._whole_slopes)
        self._residuals = self._unless_rounding(moments.residuals, moments.cases)
        self.spare = _spare_cases(moments, self._residuals > 0)
        # Whether a row never strayed from its line, in more cases than a line needs; or cannot tell.
        self.is_exact = (self._residuals == 0) & (self.spare >= 1)
        self.is_undetermined = (self._residuals == 0) & (self.spare < 1)

    def prior(self, strength: float, is_blind: Array | bool = False) -> Prior:
        """`strength` is in cases, for each node; 0 for no prior. A blind node has a hidden parent."""
        moments, node, count = self.moments, self._node, self._shared_slopes.shape[1]
        # A node's only row is pulled towards its own slopes, unless some are left open.
        is_alone = self.whole is moments and not self._is_collinear.any()
        slopes = self._shared_slopes if is_alone else self._shared_slopes[node]
        if not strength:
            nothing = np.zeros(len(node))
            return Prior(nothing, nothing, slopes, np.zeros((len(node), count, count)))
        cases = strength / np.bincount(node)[node] * (moments.cases > 0)
        pooled, own = self._pooled_variance[node], ratio(self._residuals, self.spare)
        # Halfway in logarithms after one spare case, so a narrow row is not swamped by a wide one.
        freedoms = _spare_cases(moments, False)
        trust = np.where(own > 0, freedoms / (freedoms + 1), 0)
        variance = np.maximum(own**trust * pooled ** (1 - trust), (_NARROWEST * is_blind) * pooled)
        # Each fitted number has used up a case, whose scatter is given back.
        scatter = variance * (cases + moments.cases - freedoms)
        if (
            self.is_exact.any()
        ):  # they share one sd, or a value that all have would favour the largest
            both = np.array([scatter, cases + moments.cases]) * self.is_exact
            shared = ratio(*np.add.reduceat(both, self._starts, axis=1))[node]
            scatter = np.where(self.is_exact, shared * (cases + moments.cases), scatter)
        weight = ratio(cases * variance, self.whole.scatters[node, -1])
        pull = np.sqrt(weight)[:, None, None] * self._spread_of_parents()[node]
        return Prior(cases, scatter, slopes, pull)

    def numbers(self, prior: Prior) -> Array:
        """Each row's intercept, slopes and sd, at their most probable."""
        moments, node = self.moments, self._node
        roots, slopes, means = moments.roots, prior.slopes, moments.means
        if slopes is not self._shared_slopes:
            pull = np.dstack([prior.pull, np.zeros((*prior.pull.shape[:2], 1))])
            roots = triangle(np.hstack([less_slopes(roots, slopes), pull]))
            slopes = slopes + slopes_of(roots)
        scatter = self._unless_rounding(roots[:, -1, -1] ** 2, moments.cases) + prior.scatter
        variance = ratio(scatter, moments.cases + prior.cases)
        if (is_lacking := self.is_undetermined & (variance == 0)).any():
            variance = np.where(is_lacking, self._pooled_variance[node], variance)
        if (is_empty := moments.cases == 0).any():
            slopes = np.where(is_empty[:, None], self._whole_slopes[node], slopes)
            means = np.where(is_empty[:, None], self.whole.means[node], means)
            variance = np.where(is_empty, self._whole_variance[node], variance)
        if (variance == 0).any():  # a slope of mere rounding would pin its parent down
            spreads = ratio(self.whole.scatters[:, :-1], self.whole.cases[:, None])[node]
            is_idle = slopes**2 * spreads < self._rounding[node, None]
            slopes = np.where(is_idle & (variance == 0)[:, None], 0, slopes)
        intercepts = means[:, -1] - (slopes * means[:, :-1]).sum(axis=1)
        is_rounding = (variance == 0) & (intercepts**2 < self._rounding[node]) & slopes.any(axis=1)
        return np.column_stack([np.where(is_rounding, 0, intercepts), slopes, np.sqrt(variance)])

    def _unless_rounding(self, scatter: Array, cases: Array) -> Array:
        return np.where(scatter > cases * self._rounding[self._node], scatter, 0)

    @cached_property
    def _whole_variance(self) -> Array:
        """About one line through all of a node's rows."""
        left = ratio(self.whole.residuals, _spare_cases(self.whole, True))
        return np.where(left > self._rounding, left, self.spread)

    @cached_property
    def _pooled_variance(self) -> Array:
        pooled = ratio(*np.add.reduceat([self._residuals, self.spare], self._starts, axis=1))
        if pooled.all():
            return pooled
        is_line = np.add.reduceat(self.is_exact * self.moments.scatters[:, -1], self._starts) > 0
        otherwise = np.where(is_line, _EXACT * self.spread, self._whole_variance)
        return np.where(pooled > 0, pooled, otherwise)

    @cached_property
    def _is_collinear(self) -> Array:
        return np.asarray(self.whole.ranks < np.count_nonzero(self.whole.scatters[:, :-1], axis=1))

    def _spread_of_parents(self) -> Array:
        """The root of their scatter. Collinear ones are taken apart, so that they share a slope."""
        roots, scatters = self.whole.roots[:, :-1, :-1], self.whole.scatters[:, :-1]
        apart = np.sqrt(scatters)[:, None] * np.eye(scatters.shape[1])
        return np.where(self._is_collinear[:, None, None], apart, roots)


def _spare_cases(moments: Moments, has_residual: Array | bool) -> Array:
    """Beyond those that a line uses up. Light cases that leave a residual have some to spare too."""
    return np.maximum(
        moments.cases - 1 - moments.ranks, np.minimum(moments.cases, 1) * has_residual
    )


def _without_rounding(moments: Moments) -> Moments:
    """A column that varies only in its last bits is constant."""
    scatters = moments.scatters
    is_rounding = (scatters > 0) & (
        scatters < moments.cases[:, None] * (3e-16 * moments.means) ** 2
    )
    if not is_rounding.any():
        return moments
    return Moments(moments.cases, moments.means, triangle(moments.roots * ~is_rounding[:, None]))


def _rounding(moments: Moments, slopes: Array) -> Array:
    """The variance that a residual can have from the last digits of its terms alone."""
    spreads = np.sqrt(ratio(moments.scatters, moments.cases[:, None]))
    errors = 1e-15 * np.abs(moments.means) + 1e-13 * spreads
    return np.asarray((errors[:, -1] + (np.abs(slopes) * errors[:, :-1]).sum(axis=1)) ** 2)


def log_priors(prior: Prior, numbers: Array) -> Array:
    """For each row; 0 at the prior's own peak."""
    counted, logs = (prior.scatter > 0) & (numbers[:, -1] > 0), np.zeros(len(numbers))
    cases, scatter, slopes, pull = (each[counted] for each in prior)
    variance, moved = numbers[counted, -1] ** 2, numbers[counted, 1:-1] - slopes
    pulled = (np.einsum("rhp,rp->rh", pull, moved) ** 2).sum(axis=1)
    logs[counted] = cases * (1 - np.log(variance * cases / scatter)) - (scatter + pulled) / variance
    return logs / 2


def strayed(moments: Moments, numbers: Array) -> Array:
    """Each row's sum of squares about these lines."""
    slopes = numbers[:, 1:-1]
    missed = moments.means[:, -1] - numbers[:, 0] - (slopes * moments.means[:, :-1]).sum(axis=1)
    within = (less_slopes(moments.roots, slopes)[:, :, -1] ** 2).sum(axis=1)
    return np.asarray(within + moments.cases * missed**2)


def on_lines(moments: Moments, numbers: Array, rows: Array) -> Moments:
    """Had the cases of these rows lain just on the lines."""
    slopes, means, roots = numbers[rows, 1:-1], moments.means.copy(), moments.roots.copy()
    means[rows, -1] = numbers[rows, 0] + (slopes * means[rows, :-1]).sum(axis=1)
    roots[rows, :, -1] = np.einsum("rhp,rp->rh", roots[rows, :, :-1], slopes)
    return Moments(moments.cases, means, roots)


def log_likelihood(moments: Moments, numbers: Array) -> float:
    """Of the cases. Under an sd of 0 they count for nothing if they agree, or else are impossible."""
    slopes, sds, cases = numbers[:, 1:-1], numbers[:, -1], moments.cases
    scatter, noisy = strayed(moments, numbers), sds > 0
    if not noisy.all():
        allowed = 1e6 * cases * _rounding(moments, slopes) + 1e-12 * moments.scatters[:, -1]
        if (scatter > allowed)[~noisy].any():
            return -math.inf
    logs = cases[noisy] * np.log(math.tau * sds[noisy] ** 2) + scatter[noisy] / sds[noisy] ** 2
    return -float(logs.sum()) / 2
