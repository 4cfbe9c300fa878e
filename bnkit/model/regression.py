"""From moments to the numbers of normal nodes, under a weak prior that has no units.

The rows of one node lend each other their slopes and their spread, which matters only to a row with
few cases. Several nodes go at once: `starts` has each one's first row.
"""

import math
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
        self.moments, self._starts = moments, starts
        self._node = np.repeat(np.arange(len(starts)), np.diff([*starts, len(moments.cases)]))
        self.whole = moments.merged(starts)
        self.spread = ratio(self.whole.scatters[:, -1], self.whole.cases)
        self._whole_slopes = slopes_of(self.whole.roots)
        self._rounding = _rounding(self.whole, self._whole_slopes)
        self._freedoms = np.maximum(moments.cases - 1 - moments.ranks, 0)
        self._residuals = self._unless_rounding(moments.residuals, moments.cases)
        self._shared_slopes = self._whole_slopes
        if self.whole is not moments:
            self._shared_slopes = slopes_of(triangle(moments.roots, starts))
        freedoms = np.maximum(self.whole.cases - 1 - self.whole.ranks, 0)
        left = ratio(self.whole.residuals, freedoms)
        self._whole_variance = np.where(left > self._rounding, left, self.spread)

    @property
    def is_exact(self) -> Array:
        """By row, whether the node never strayed from its line, in more cases than a line needs."""
        return np.asarray((self._residuals == 0) & (self._freedoms >= 1))

    @property
    def is_undetermined(self) -> Array:
        """By row, whether its cases leave nothing over to tell a spread by."""
        return np.asarray((self._residuals == 0) & (self._freedoms < 1))

    def prior(self, strength: float, is_blind: Array | bool = False) -> Prior:
        """`strength` is in cases, for each node; 0 for no prior. A blind node has a hidden parent."""
        moments, node, count = self.moments, self._node, self._shared_slopes.shape[1]
        slopes = self._shared_slopes[node]
        if not strength:
            nothing = np.zeros(len(node))
            return Prior(nothing, nothing, slopes, np.zeros((len(node), count, count)))
        cases = strength / np.bincount(node)[node] * (moments.cases > 0)
        pooled, own = self._pooled_variance()[node], ratio(self._residuals, self._freedoms)
        # Halfway in logarithms after one spare case, so a narrow row is not swamped by a wide one.
        trust = np.where(own > 0, self._freedoms / (self._freedoms + 1), 0)
        variance = np.maximum(own**trust * pooled ** (1 - trust), (_NARROWEST * is_blind) * pooled)
        # Each fitted number has used up a case, whose scatter is given back.
        scatter = variance * (cases + moments.cases - self._freedoms)
        weight = ratio(cases * variance, self.whole.scatters[node, -1])
        pull = np.sqrt(weight)[:, None, None] * self._spread_of_parents()[node]
        return Prior(cases, scatter, slopes, pull)

    def numbers(self, prior: Prior) -> Array:
        """Each row's intercept, slopes and sd, at their most probable."""
        moments, node = self.moments, self._node
        pull = np.dstack([prior.pull, np.zeros((*prior.pull.shape[:2], 1))])
        roots = triangle(np.hstack([less_slopes(moments.roots, prior.slopes), pull]))
        slopes, means = prior.slopes + slopes_of(roots), moments.means
        scatter = self._unless_rounding(roots[:, -1, -1] ** 2, moments.cases) + prior.scatter
        variance = ratio(scatter, moments.cases + prior.cases)
        if (is_lacking := self.is_undetermined & (variance == 0)).any():
            variance = np.where(is_lacking, self._pooled_variance()[node], variance)
        if (is_empty := moments.cases == 0).any():
            slopes = np.where(is_empty[:, None], self._whole_slopes[node], slopes)
            means = np.where(is_empty[:, None], self.whole.means[node], means)
            variance = np.where(is_empty, self._whole_variance[node], variance)
        intercepts = means[:, -1] - (slopes * means[:, :-1]).sum(axis=1)
        return np.column_stack([intercepts, slopes, np.sqrt(variance)])

    def _unless_rounding(self, scatter: Array, cases: Array) -> Array:
        return np.where(scatter > cases * self._rounding[self._node], scatter, 0)

    def _pooled_variance(self) -> Array:
        starts, spare = self._starts, self._freedoms > 0
        residuals = np.add.reduceat(self._residuals * spare, starts)
        pooled = ratio(residuals, np.add.reduceat(self._freedoms, starts))
        is_line = np.add.reduceat(self.is_exact * self.moments.scatters[:, -1], starts) > 0
        return np.where(
            pooled > 0, pooled, np.where(is_line, _EXACT * self.spread, self._whole_variance)
        )

    def _spread_of_parents(self) -> Array:
        """The root of their scatter. Collinear ones are taken apart, so that they share a slope."""
        roots, scatters = self.whole.roots[:, :-1, :-1], self.whole.scatters[:, :-1]
        is_collinear = self.whole.ranks < np.count_nonzero(scatters, axis=1)
        apart = np.sqrt(scatters)[:, None] * np.eye(scatters.shape[1])
        return np.where(is_collinear[:, None, None], apart, roots)


def _rounding(moments: Moments, slopes: Array) -> Array:
    """The variance that a residual can have from the last digits of its terms alone."""
    spreads = np.sqrt(ratio(moments.scatters, moments.cases[:, None]))
    errors = 1e-15 * np.abs(moments.means) + 1e-13 * spreads
    return np.asarray((errors[:, -1] + (np.abs(slopes) * errors[:, :-1]).sum(axis=1)) ** 2)


def log_priors(prior: Prior, numbers: Array) -> Array:
    """For each row; 0 at the prior's own peak."""
    counted, logs = (prior.scatter > 0) & (numbers[:, -1] > 0), np.zeros(len(numbers))
    cases, scatter, slopes, pull = (each[counted] for each in prior)
    variance, strayed = numbers[counted, -1] ** 2, numbers[counted, 1:-1] - slopes
    pulled = (np.einsum("rhp,rp->rh", pull, strayed) ** 2).sum(axis=1)
    logs[counted] = cases * (1 - np.log(variance * cases / scatter)) - (scatter + pulled) / variance
    return logs / 2


def log_likelihood(moments: Moments, numbers: Array) -> float:
    """Of the cases. Under an sd of 0 they count for nothing if they agree, or else are impossible."""
    slopes, sds, cases = numbers[:, 1:-1], numbers[:, -1], moments.cases
    missed = moments.means[:, -1] - numbers[:, 0] - (slopes * moments.means[:, :-1]).sum(axis=1)
    scatter = (less_slopes(moments.roots, slopes)[:, :, -1] ** 2).sum(axis=1) + cases * missed**2
    noisy = sds > 0
    if not noisy.all():
        allowed = 1e6 * cases * _rounding(moments, slopes) + 1e-12 * moments.scatters[:, -1]
        if (scatter > allowed)[~noisy].any():
            return -math.inf
    logs = cases[noisy] * np.log(math.tau * sds[noisy] ** 2) + scatter[noisy] / sds[noisy] ** 2
    return -float(logs.sum()) / 2
