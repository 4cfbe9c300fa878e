"""A variable with its parents and what is known of its distribution."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnkit.errors import TooLargeError
from bnkit.model.noisy import NoisyMax
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array
from bnkit.runtime.memory import HOW_TO_RAISE, cell_limit, describe_cells

ROW_TOLERANCE = 1e-3
_COPIES_OF_A_TABLE = 8  # counts, prior, the engine's values and gradients, and working copies


@dataclass(frozen=True, eq=False)
class Node:
    """Tables have a column for each state and a row for each combination of the parents.

    The last parent varies fastest. A node with neither `table` nor `noisy` waits for data.
    """

    variable: Variable
    parents: tuple[str, ...] = ()
    table: Array | None = None
    counts: Array | None = None  # the cases that the table was learnt from
    inferred: Array | None = None  # the part of `counts` that EM inferred, and nobody saw
    strength: float | None = None  # how many cases a row the expert's table is worth
    expert_table: Array | None = None  # kept once data has refined `table`
    formula: str | None = None
    is_function: bool = False  # `table` is a function of the parents, which data does not change
    noisy: NoisyMax | None = None
    cut_parents: tuple[str, ...] | None = None  # the arcs that an intervention removed
    confidence: tuple[float, ...] | None = None  # in the arc from each parent, by bootstrap
    is_unrecorded: bool = False  # the data that the network learnt from never showed it

    def __post_init__(self) -> None:
        for array in (self.table, self.counts, self.inferred, self.expert_table):
            if array is not None:
                array.flags.writeable = False

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def states(self) -> tuple[str, ...]:
        return self.variable.states

    @property
    def is_ready(self) -> bool:
        return self.table is not None or self.noisy is not None

    @property
    def is_latent(self) -> bool:
        return self.variable.hidden or self.is_unrecorded

    @property
    def is_deterministic(self) -> bool:
        return self.is_function or self.formula is not None

    @property
    def is_learnable(self) -> bool:
        return not self.is_ready or self.counts is not None or self.strength is not None


def require_table_fits(
    name: str,
    parent_sizes: Iterable[int],
    size: int,
    advice: str = "give it fewer parents, or make it a noisy-OR (noisy_or, noisy_max)",
) -> int:
    """The number of rows in a node's table, if the table is within the memory limit."""
    parent_sizes = list(parent_sizes)
    rows = math.prod(parent_sizes)
    if rows * size * _COPIES_OF_A_TABLE > cell_limit():
        shown = min(rows, 10**290)
        raise TooLargeError(
            f"{name}: a table over its {len(parent_sizes)} parents has {shown:.3g} rows and would "
            f"take {describe_cells(shown * size * _COPIES_OF_A_TABLE)} to work with, over the "
            f"limit of {describe_cells(cell_limit())}; {advice}, or {HOW_TO_RAISE}"
        )
    return rows


def faulty_rows(table: Array, tolerance: float = ROW_TOLERANCE) -> list[tuple[int, str]]:
    """The first rows that are not distributions, each with its fault."""
    with np.errstate(all="ignore"):
        sums = table.sum(axis=1)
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
    rounding = (table.shape[1] + 4) * np.finfo(float).eps
    return np.where(np.abs(sums - 1) <= rounding, table, table / sums)
