"""What makes a row of numbers a distribution."""

import sys
from typing import Any

import numpy as np

from bnkit.runtime.arrays import Array

ROW_TOLERANCE = 1e-3


def faulty_rows(table: Array, tolerance: float = ROW_TOLERANCE) -> list[tuple[int, str]]:
    """The first rows that are not distributions, each with its fault."""
    with np.errstate(all="ignore"):
        sums = table.sum(axis=1)
        if table.size and table.min() >= 0 and np.abs(sums - 1).max() <= tolerance:
            return []
        in_range: Any = ((table >= 0) & (table <= 1 + tolerance)).all(axis=1)
        faulty = ~in_range | (np.abs(sums - 1) > tolerance + 1e-12)
    faults = []
    for row in np.flatnonzero(faulty)[:20]:
        if in_range[row]:
            faults.append((int(row), f"the probabilities sum to {sums[row]:.6g}, not 1"))
        else:
            value = next(value for value in table[row] if not 0 <= value <= 1)
            faults.append((int(row), f"{value:g} is not a probability between 0 and 1"))
    return faults


def rescaled(table: Array) -> Array:
    """The table with rows that sum to 1. Rows that do already, to rounding, keep every bit."""
    sums = table.sum(axis=1, keepdims=True)
    rounding = (table.shape[1] + 4) * sys.float_info.epsilon
    return np.where(np.abs(sums - 1) <= rounding, table, table / sums)
