"""How the numbers of a column become states."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bnkit.errors import ModelError
from bnkit.model.labels import label_of
from bnkit.model.numerals import exact_number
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

    def check(self) -> None:
        if (self.edges is None and not self.is_learnt) or (self.quantiles and self.supervised):
            raise ModelError("bins need one of edges, quantiles and supervised", "bins")
        if self.quantiles is not None and not 2 <= self.quantiles <= 1000:
            raise ModelError("quantiles is a number of bins, from 2 to 1,000", "bins.quantiles")
        if any(low >= high for low, high in pairwise(self.edges or ())):
            raise ModelError("the edges must rise", "bins.edges")
        if any(not self.bounds[0] <= edge <= self.bounds[1] for edge in self.edges or ()):
            raise ModelError("the edges must lie within the bounds", "bins.edges")
        if self.labels is not None:
            self._check_labels(self.labels)

    def _check_labels(self, labels: tuple[str, ...]) -> None:
        count = (self.quantiles or 0) if self.edges is None else len(self.edges) + 1
        if self.supervised is not None:
            raise ModelError(
                "supervised bins take no labels, as their number is learnt", "bins.labels"
            )
        if len(labels) != count:
            advice = "; give only the inner edges, as the outer bins are open-ended"
            message = f"there are {count} bins but {len(labels)} labels"
            raise ModelError(message + advice if len(labels) < count else message, "bins.labels")
        for state, label in enumerate(labels):
            number = exact_number(label)
            if number is not None and (self.is_learnt or self.locate(float(number)) != state):
                raise ModelError(
                    f"the label {label} could be taken for a number to bin", "bins.labels"
                )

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
