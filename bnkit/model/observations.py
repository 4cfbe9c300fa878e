"""What can be known of a node, short of its one state."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnkit.errors import EvidenceError, listing
from bnkit.model.labels import label_of
from bnkit.model.numerals import number_of
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array


@dataclass(frozen=True)
class Likelihood:
    """Soft evidence: how likely what was seen is under each state. Only the ratios matter.

    Every state needs a weight, so that none is ruled out by oversight.
    """

    weights: Mapping[Any, Any]


@dataclass(frozen=True)
class Between:
    """Evidence that a number lies in a range. An end that is None is open.

    For a node with bins, each end must be one of its edges. For one whose states are numbers, both
    ends are in the range.
    """

    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        low, high = self.ends
        if low > high or (self.low is None and self.high is None):
            raise EvidenceError(f"Between needs a low end below a high one, not {self}")

    @property
    def ends(self) -> tuple[float, float]:
        low = -math.inf if self.low is None else number_of(self.low)
        high = math.inf if self.high is None else number_of(self.high)
        if low is None or high is None or math.isnan(low) or math.isnan(high):
            raise EvidenceError(f"each end of Between is a number or None, not as in {self}")
        return low, high

    def weights(self, variable: Variable) -> Array:
        """1 for each state in the range, and 0 for the others."""
        low, high = self.ends
        if variable.bins:
            starts, ends = np.transpose(variable.bins.spans)
            is_inside = (low <= starts) & (ends <= high)
            if (~is_inside & (starts < high) & (low < ends)).any() or low == high:
                edges = listing(map(label_of, variable.bins.edges or ()))
                raise EvidenceError(
                    f"{variable.name}: the range cuts through a bin, and the network knows nothing "
                    f"of what lies within one; end it at one of the edges {edges}"
                )
        else:
            numbers = np.array([number_of(state) for state in variable.states], float)
            if np.isnan(numbers).any():
                raise EvidenceError(
                    f"{variable.name}: a range needs bins, or states that are numbers; "
                    "list the possible states instead"
                )
            is_inside = (low <= numbers) & (numbers <= high)
        if not is_inside.any():
            raise EvidenceError(
                f"{variable.name}: none of its states is from {label_of(low)} to {label_of(high)}"
            )
        return np.asarray(is_inside, float)
