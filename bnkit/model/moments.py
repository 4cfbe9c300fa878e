"""All that a regression needs to know of its cases. Two sets of moments add up to those of both.

Scatter is kept as its triangular root, and about the mean. So neither a mean of 1e9 nor a residual
of 1e-9 of the spread loses its digits.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnkit.runtime.arrays import Array

_COLLINEAR = 1e-12  # the share of a parent's scatter that it must have to itself


@dataclass(frozen=True, eq=False)
class Moments:
    """For each row of a rule. The columns are the continuous parents, and then the node."""

    cases: Array  # (rows,)
    means: Array  # (rows, columns)
    roots: Array  # (rows, columns, columns) upper triangles, whose R'R is the scatter

    @classmethod
    def of_nothing(cls, rows: int, columns: int) -> "Moments":
        return cls(np.zeros(rows), np.zeros((rows, columns)), np.zeros((rows, columns, columns)))

    def __add__(self, other: "Moments") -> "Moments":
        if not self.cases.any():
            return other
        cases, gaps = self.cases + other.cases, other.means - self.means
        share = ratio(other.cases, cases)
        between = (np.sqrt(self.cases * share)[:, None] * gaps)[:, None]
        means = np.where(self.cases[:, None] > 0, self.means + share[:, None] * gaps, other.means)
        return Moments(cases, means, triangle(np.hstack([self.roots, other.roots, between])))

    def times(self, factor: float) -> "Moments":
        return Moments(factor * self.cases, self.means, factor**0.5 * self.roots)

    def take(self, rows: Array | slice, columns: int) -> "Moments":
        """Some rows, with their last so many columns."""
        own = slice(-columns, None)
        return Moments(self.cases[rows], self.means[rows, own], self.roots[rows, own, own])

    def put(self, rows: Array | slice, part: "Moments") -> None:
        """The reverse of `take`."""
        own = slice(-part.means.shape[1], None)
        self.cases[rows], self.means[rows, own] = part.cases, part.means
        self.roots[rows, own, own] = part.roots

    def merged(self, starts: Array) -> "Moments":
        """With the rows from each of the `starts` to the next as one."""
        if len(starts) == len(self.cases):
            return self
        cases, lengths = np.add.reduceat(self.cases, starts), np.diff([*starts, len(self.cases)])
        # About a row that has cases, so that a column which never varies stays exact.
        last = np.maximum.reduceat(np.arange(len(self.cases)) * (self.cases > 0), starts)
        gaps = self.means - np.repeat(self.means[last], lengths, axis=0)
        shifts = ratio(np.add.reduceat(self.cases[:, None] * gaps, starts), cases[:, None])
        between = np.sqrt(self.cases)[:, None] * (gaps - np.repeat(shifts, lengths, axis=0))
        roots = triangle(np.hstack([self.roots, between[:, None]]), starts)
        return Moments(cases, self.means[last] + shifts, roots)

    def without_column(self, column: int) -> "Moments":
        roots = triangle(np.delete(self.roots, column, axis=2))
        return Moments(self.cases, np.delete(self.means, column, axis=1), roots)

    @cached_property
    def scatters(self) -> Array:
        """Of each column alone, (rows, columns)."""
        return np.asarray(np.einsum("rhc,rhc->rc", self.roots, self.roots))

    @property
    def residuals(self) -> Array:
        """The node's scatter that its parents leave."""
        return np.asarray(self.roots[:, -1, -1] ** 2)

    @cached_property
    def ranks(self) -> Array:
        """How many slopes the cases determine."""
        return np.asarray(np.count_nonzero(self.roots.diagonal(0, 1, 2)[:, :-1], axis=1))


def ratio(above: Array | float, below: Array) -> Array:
    """0 where there is nothing to divide by."""
    return np.asarray(above / np.where(below > 0, below, np.inf))


def triangle(blocks: Array, starts: Array | None = None) -> Array:
    """The root of each block's scatter, or of that of the blocks from each of the `starts` on.

    By modified Gram-Schmidt. A parent that the earlier ones determine gets a row of zeros.
    """
    lengths = None if starts is None else np.diff([*starts, len(blocks)])

    def totals(products: Array) -> Array:
        return products if starts is None else np.add.reduceat(products, starts)

    blocks, columns = blocks.copy(), blocks.shape[2]
    least = _COLLINEAR * totals(np.einsum("rhc,rhc->rc", blocks, blocks))
    least[:, -1] = 0
    roots = np.zeros((len(least), columns, columns))
    for at in range(columns):
        own = blocks[:, :, at, None]
        products = totals((own * blocks[:, :, at:]).sum(axis=1))
        norms = np.where(products[:, :1] > least[:, at, None], products[:, :1], np.inf)
        roots[:, at, at:] = products / np.sqrt(norms)
        slopes = products[:, 1:] / norms
        slopes = slopes if lengths is None else np.repeat(slopes, lengths, axis=0)
        blocks[:, :, at + 1 :] -= own * slopes[:, None]
    return roots


def roots_of(scatters: Array) -> Array:
    """As `triangle`, from the upper halves of the scatter matrices themselves."""
    left, roots = scatters.copy(), np.zeros_like(scatters)
    least = _COLLINEAR * scatters.diagonal(0, 1, 2)
    for at in range(scatters.shape[1]):
        pivots = left[:, at, at, None]
        row = left[:, at, at:] / np.sqrt(np.where(pivots > least[:, at, None], pivots, np.inf))
        roots[:, at, at:] = row
        left[:, at + 1 :, at + 1 :] -= row[:, 1:, None] * row[:, None, 1:]
    return roots


def slopes_of(roots: Array) -> Array:
    """Those of least squares. A parent that the earlier ones determine gets 0."""
    count = roots.shape[1] - 1
    slopes, left, pivots = np.zeros((len(roots), count)), roots[:, :, -1], roots.diagonal(0, 1, 2)
    for at in reversed(range(count)):
        slopes[:, at] = ratio(left[:, at], pivots[:, at])
        left = left - roots[:, :, at] * slopes[:, at, None]
    return slopes


def less_slopes(roots: Array, slopes: Array) -> Array:
    """The roots, had the node been what these slopes leave of it."""
    shifted = roots.copy()
    shifted[:, :, -1] -= np.einsum("rhp,rp->rh", roots[:, :, :-1], slopes)
    return shifted
