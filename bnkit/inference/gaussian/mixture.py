"""A mixture of normal distributions, some of which may be point masses."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, inlined
from bnkit.runtime.threads import spans, stop_if_unwanted

_CELLS_AT_ONCE = 2**20
_REACH = 7.5  # sds, past which a component holds nothing that counts
_POINTS_OF_A_PANEL = 6
_MOST_STEPS = 300


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Array
    means: Array
    sds: Array

    @cached_property
    def mean(self) -> float:
        if len(self.means) == 1:
            return float(self.means[0])
        centre = self.means[self.weights.argmax()]
        return float(centre + self.weights @ (self.means - centre))

    @cached_property
    def sd(self) -> float:
        if len(self.sds) == 1:
            return float(self.sds[0])
        return math.sqrt(self.weights @ (self.sds**2 + (self.means - self.mean) ** 2))

    @cached_property
    def distinct(self) -> "Mixture":
        """Without impossible components, and with those that differ only by rounding as one."""
        kept = np.flatnonzero(self.weights > 0)
        kept = kept[np.lexsort([self.sds[kept], self.means[kept]])]
        weights, means, sds = self.weights[kept], self.means[kept], self.sds[kept]
        slack = np.where(sds > 0, 1e-13 * sds + 1e-15 * np.abs(means), _slack(means))[1:]
        is_other = (np.diff(means) > slack) | (np.abs(np.diff(sds)) > 1e-13 * sds[1:])
        firsts = np.flatnonzero(np.append(True, is_other))
        return Mixture(np.add.reduceat(weights, firsts), means[firsts], sds[firsts])

    def part(self, is_kept: Array) -> "Mixture":
        """Its weights sum to less than 1."""
        return Mixture(self.weights[is_kept], self.means[is_kept], self.sds[is_kept])

    @property
    def points(self) -> "Mixture":
        return self.distinct.part(self.distinct.sds == 0)

    def pdf(self, values: Array) -> Array:
        """Of the components that are no point mass."""
        smooth = self.distinct.part(self.distinct.sds > 0)
        heights = smooth.weights / smooth.sds / math.sqrt(math.tau)
        return smooth._summed(
            values, lambda gaps: np.exp(-((gaps / smooth.sds) ** 2) / 2) @ heights
        )

    def tail(self, values: Array, is_upper: bool) -> Array:
        """The probability of being at most each value, or of being above it."""
        from scipy.special import ndtr

        own, sign = self.distinct, -1 if is_upper else 1

        def shares(gaps: Array) -> Array:
            is_past = gaps >= -_slack(own.means)
            scores = np.where(own.sds > 0, gaps / own.sds, np.where(is_past, np.inf, -np.inf))
            return np.asarray(ndtr(sign * scores) @ own.weights)

        return np.where(np.isnan(values), np.nan, np.minimum(own._summed(values, shares), 1))

    def _summed(self, values: Array, of_gaps: Callable[[Array], Array]) -> Array:
        sums = np.empty(len(values))
        for span in spans(len(values), _CELLS_AT_ONCE // (len(self.means) + 1) + 1):
            stop_if_unwanted()
            with np.errstate(all="ignore"):
                sums[span] = of_gaps(values[span, None] - self.means)
        return sums

    def quantile(self, share: float) -> float:
        own = self.distinct
        return float(quantiles(own, np.array([0, len(own.means)]), share)[0])

    def grid(self) -> Array:
        """Values about an sd apart over each smooth component. Those of like components coincide."""
        smooth = self.distinct.part(self.distinct.sds > 0)
        steps = np.exp2(np.ceil(np.log2(smooth.sds)))
        centres = np.unique([np.round(smooth.means / steps), steps], axis=1)
        reach = np.arange(-math.ceil(_REACH), math.ceil(_REACH) + 1)
        return np.unique((centres[0][:, None] + reach) * centres[1][:, None])

    def quadrature(self) -> tuple[Array, Array, Array]:
        """Values, each with the probability that it stands for, and the density there or else NaN."""
        nodes, widths = np.polynomial.legendre.leggauss(_POINTS_OF_A_PANEL)
        edges, points = self.grid(), self.points
        halves = np.diff(edges)[:, None] / 2
        values = (edges[:-1, None] + halves * (1 + nodes)).ravel()
        densities = self.pdf(values)
        shares = (halves * widths).ravel() * densities
        kept = shares > 1e-13
        return (
            np.append(values[kept], points.means),
            np.append(shares[kept], points.weights),
            np.append(densities[kept], np.full(len(points.means), np.nan)),
        )

    @property
    def entropy(self) -> float:
        """In bits: of the density, and of the point masses' probabilities."""
        if len(self.distinct.sds) == 1:
            return math.log2(self.sd * math.sqrt(math.tau * math.e)) if self.sd else 0.0
        scaled = Mixture(self.weights, self.means - self.mean, self.sds)
        _, shares, densities = scaled.quadrature()
        return -float(shares @ np.log2(np.where(np.isnan(densities), shares, densities)))


def _slack(means: Array) -> Array:
    """How far rounding may have moved a point mass."""
    return np.asarray(1e-13 * np.abs(means) + 1e-15 * np.abs(means).max())


def point(value: float) -> Mixture:
    return Mixture(np.ones(1), np.array([value]), np.zeros(1))


def quantiles(mixtures: Mixture, starts: Array, share: float) -> Array:
    """Of several mixtures that lie end to end: the least value with so much at or below it."""
    sign = 1 if share <= 0.5 else -1  # a tail is accurate where it is small
    tail, found = min(share, 1 - share), np.empty(len(starts) - 1)
    score = NormalDist().inv_cdf(tail) if tail else -math.inf
    each = np.array([mixtures.weights, sign * mixtures.means, mixtures.sds])
    # A share at the very top of a point mass belongs to it, from either side and despite rounding.
    tail *= 1 - sign * 1e-14
    _lower_quantiles.sized(60 * len(mixtures.sds))(
        each, starts.astype(np.int64), tail, score, found
    )
    return sign * found + 0.0


@Kernel
def _lower_quantiles(each: Array, starts: Array, tail: float, score: float, found: Array) -> None:
    """By Newton's steps, while they stay between the components' own quantiles and gain enough."""
    for at in range(len(found)):
        low, high, finest = math.inf, -math.inf, math.inf
        for component in range(starts[at], starts[at + 1]):
            weight, mean, sd = each[0, component], each[1, component], each[2, component]
            if weight > 0:
                own = mean + sd * score if sd > 0 else mean
                low, high, finest = min(low, own), max(high, own), min(finest, sd if sd else finest)
        value, last_step = low, math.inf
        for _ in range(_MOST_STEPS if -math.inf < low < high else 0):
            below, density, nearest, on_it = _at_value(each, starts[at], starts[at + 1], value)
            if below < tail:
                low = value
            elif below - on_it < tail and nearest == value:
                break
            else:
                high = value
                if low < nearest < value:
                    value = nearest
                    continue
            step = (tail - below) / density if density > 0 else math.inf
            if abs(step) < 1e-13 * finest:
                break
            if not (low < value + step < high and abs(step) < last_step / 2):
                step = low / 2 + high / 2 - value
            if not low < value + step < high:
                value = high
                break
            value, last_step = value + step, abs(step)
        else:
            value = high if low > -math.inf else low
        found[at] = value


@inlined
def _at_value(
    each: Array, start: int, stop: int, value: float
) -> tuple[float, float, float, float]:
    """The probability up to it, the density, the highest point mass up to it, and the mass on it."""
    below, density, nearest, on_it = 0.0, 0.0, -math.inf, 0.0
    for component in range(start, stop):
        weight, mean, sd = each[0, component], each[1, component], each[2, component]
        if weight > 0 and sd > 0:
            score = (value - mean) / sd
            below += weight * math.erfc(-score / math.sqrt(2.0)) / 2
            density += weight * math.exp(-score * score / 2) / (sd * math.sqrt(math.tau))
        elif weight > 0 and mean <= value:
            below, nearest = below + weight, max(nearest, mean)
            on_it += weight if mean == value else 0.0
    return below, density, nearest, on_it
