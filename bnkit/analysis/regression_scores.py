"""How well a continuous target is predicted."""

import math
from dataclasses import dataclass

import numpy as np

from bnkit.runtime.arrays import Array


@dataclass(frozen=True)
class Errors:
    rmse: float
    mae: float
    coverage: float  # the share of the rows whose interval holds the truth
    width: float  # of the intervals, on average


def errors_of(summaries: Array, truth: Array, weights: Array) -> Errors:
    """`summaries` has each row's mean, sd, and the ends of its interval."""
    means, _, lows, highs = summaries.T
    is_held = are_held(summaries, truth)
    each = ((means - truth) ** 2, np.abs(means - truth), is_held, highs - lows)
    squared, *others = (float(np.average(own, weights=weights)) for own in each)
    return Errors(math.sqrt(squared), *others)


def are_held(summaries: Array, truth: Array) -> Array:
    """Whether each row's interval holds its truth."""
    _, _, lows, highs = summaries.T
    rounding = 1e-12 * (np.abs(truth) + np.abs(truth).mean())  # an interval may be a point
    return np.asarray((lows - rounding <= truth) & (truth <= highs + rounding))
