"""The shape of a continuous posterior, from the mixture itself."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnkit.runtime.arrays import Array

if TYPE_CHECKING:
    from bnkit.inference.gaussian.mixture import Mixture

_TAIL = 5e-4
_EVEN_POINTS, _MOST_POINTS = 200, 1500
_MOST_SPIKES = 40


class Outline(NamedTuple):
    values: Array
    densities: Array
    spikes: Array  # (point masses, 2) each value, and its probability


def span_of(mixtures: Sequence["Mixture"]) -> tuple[float, float]:
    low = min(mixture.quantile(_TAIL) for mixture in mixtures)
    high = max(mixture.quantile(1 - _TAIL) for mixture in mixtures)
    margin = 0.04 * (high - low) or abs(low) / 2 or 1.0
    return low - margin, high + margin


def outline(mixture: "Mixture", low: float, high: float) -> Outline:
    """With close points wherever a component is narrow, so that none falls between them."""
    values, edges = np.linspace(low, high, _EVEN_POINTS), mixture.grid()
    if 0 < len(edges) < _MOST_POINTS:
        fine = np.interp(np.arange(0, len(edges) - 1, 1 / 8), np.arange(len(edges)), edges)
        values = np.union1d(values, fine[(low < fine) & (fine < high)])
    points = mixture.points
    kept = np.argsort(-points.weights * (low <= points.means) * (points.means <= high))
    spikes = np.column_stack([points.means, points.weights])[kept[:_MOST_SPIKES]]
    return Outline(
        values, mixture.pdf(values), spikes[(low <= spikes[:, 0]) & (spikes[:, 0] <= high)]
    )
