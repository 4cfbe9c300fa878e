"""How the numbers of a column become states."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bnkit.model.labels import label_of
from bnkit.runtime.arrays import Array

OUT_OF_BOUNDS = -2
UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Bins:
    """Each bin holds its lower edge and not its upper one. The outer two end at the `bounds`.

    With `quantiles` or `supervised` (the node that the bins should predict), `fit` learns the
    edges; until then they are None.
    """

    edges: tuple[float, ...] | None = None
    labels: tuple[str, ...] | None = None
    quantiles: int | None = None
    supervised: str | None = None
    bounds: tuple[float, float] = UNBOUNDED  # the least and the greatest number that can occur
    descending: bool = False  # whether the first state is the highest bin

    @property
    def is_learnt(self) -> bool:
        return self.quantiles is not None or self.supervised is not None

    @property
    def states(self) -> tuple[str, ...]:
        if self.edges is None:
            return ()
        if self.labels:
            return self.labels
        if not self.edges:
            return ("any",)
        edges = [label_of(edge) for edge in self.edges]
        inner = (f"{low} to <{high}" for low, high in pairwise(edges))
        rising = (f"<{edges[0]}", *inner, f">={edges[-1]}")
        return rising[::-1] if self.descending else rising

    @property
    def spans(self) -> list[tuple[float, float]]:
        """Each state's lower and upper end."""
        rising = list(pairwise([self.bounds[0], *(self.edges or ()), self.bounds[1]]))
        return rising[::-1] if self.descending else rising

    def locate(self, numbers: Array | float) -> Array:
        """The state of each number, or OUT_OF_BOUNDS."""
        edges = self.edges or ()
        states = np.asarray(np.searchsorted(edges, numbers, side="right"))
        if self.descending:
            states = len(edges) - states
        if self.bounds == UNBOUNDED:
            return states
        is_outside = (numbers < self.bounds[0]) | (numbers > self.bounds[1])
        return np.where(is_outside, OUT_OF_BOUNDS, states)
