"""A variable with its parents' variables, which is all that a rule needs to know of a model."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnkit.errors import TooLargeError
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array
from bnkit.runtime.memory import HOW_TO_RAISE, cell_limit, describe_cells

_COPIES_OF_A_TABLE = 8  # counts, prior, the engine's values and gradients, and working copies
_FEWER_PARENTS = "give it fewer parents, or make it a noisy-OR (noisy_or, noisy_max)"


class Family(NamedTuple):
    """Its table has a column for each state, and a row for each combination of the parents.

    The last parent varies fastest.
    """

    variable: Variable
    parents: tuple[Variable, ...] = ()

    @property
    def sizes(self) -> list[int]:
        return [len(parent.states) for parent in self.parents]

    @property
    def shape(self) -> tuple[int, int]:
        return math.prod(self.sizes), len(self.variable.states)

    @property
    def switches(self) -> "Family":
        """With only the discrete parents, whose states choose a continuous node's row."""
        return Family(self.variable, tuple(p for p in self.parents if not p.is_continuous))

    @property
    def regressors(self) -> tuple[Variable, ...]:
        """The continuous parents."""
        return tuple(parent for parent in self.parents if parent.is_continuous)

    @property
    def columns(self) -> tuple[str, ...]:
        """What the numbers in a row of its table are."""
        if not self.variable.is_continuous:
            return self.variable.states
        return "intercept", *(parent.name for parent in self.regressors), "sd"

    def row_labels(self) -> Iterator[tuple[str, ...]]:
        return itertools.product(*(parent.states for parent in self.parents))

    def describe_row(self, row: int) -> str:
        """The parents' states for one row, as `class=first, sex=male`."""
        settings = []
        for parent in reversed(self.parents):
            row, state = divmod(row, len(parent.states))
            settings.append(f"{parent.name}={parent.states[state]}")
        return ", ".join(reversed(settings))

    def require_room(self, advice: str = _FEWER_PARENTS) -> None:
        """Refuse a table past the memory limit. A parent whose states are to come counts for one."""
        rows, size = math.prod(size or 1 for size in self.sizes), len(self.variable.states)
        if self.variable.is_continuous:
            size, advice = (len(self.regressors) + 2) ** 2, "give it fewer discrete parents"
        if not has_room(rows * size):
            shown = min(rows, 10**290)
            raise TooLargeError(
                f"{self.variable.name}: a table over its {len(self.parents)} parents has {shown:.3g} "
                f"rows and would take {describe_cells(shown * size * _COPIES_OF_A_TABLE)} to work "
                f"with, over the limit of {describe_cells(cell_limit())}; {advice}, or {HOW_TO_RAISE}"
            )


def has_room(cells: int) -> bool:
    """Whether tables of so many cells can be worked with."""
    return cells * _COPIES_OF_A_TABLE <= cell_limit()


def row_positions(sizes: Sequence[int], states: Iterable[Array]) -> Array:
    """The rows of a table over parents of these sizes, for each combination of their `states`."""
    rows = np.zeros(1, np.int64)
    for size, chosen in zip(sizes, states, strict=True):
        rows = np.add.outer(rows * size, chosen).ravel()
    return rows
