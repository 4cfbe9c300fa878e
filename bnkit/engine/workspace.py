"""The memory that plans run in."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import Factors
from bnkit.runtime.arrays import Array

_MOST_KEPT_CELLS = 2**26


class Space(NamedTuple):
    """What a kernel sees. `values` has `Factors.values`, and then room for each step's result."""

    values: Array
    gradient: Array  # laid out alike; empty until a question needs derivatives
    logs: bool  # whether both hold logarithms


class Workspace:
    """One thread's space. It starts with the tables, and grows."""

    def __init__(self, factors: Factors, logs: bool) -> None:
        with np.errstate(divide="ignore"):
            self._tables = np.log(factors.values) if logs else factors.values
        self._weight_start = factors.weight_start
        self.space = Space(self._tables.copy(), np.zeros(0), logs)
        self.is_large = False  # too large to keep between questions

    def reserve(self, cells: float, with_gradient: bool) -> None:
        values, gradient, logs = self.space
        if cells > len(values):
            values = aligned(int(cells + min(cells, 2**20)))
            values[: len(self._tables)] = self.space.values[: len(self._tables)]
            self.space = Space(values, gradient, logs)
            self.is_large = len(values) > _MOST_KEPT_CELLS + len(self._tables)
        if with_gradient and len(gradient) < len(values):
            self.space = Space(values, np.zeros(len(values)), logs)

    def weigh(self, weights: Mapping[int, Array]) -> float:
        """Write each variable's weights, scaled to at most 1, and return the log of the scale."""
        values, _, logs = self.space
        log_scale = 0.0
        for variable, own in weights.items():
            start, top = self._weight_start[variable], own.max()
            with np.errstate(divide="ignore"):
                scaled = np.log(own) - math.log(top) if logs else own / top
            values[start : start + len(own)] = scaled
            log_scale += math.log(top)
        return log_scale


def aligned(cells: int) -> Array:
    """An empty array that starts with a line of the cache."""
    flat = np.empty(cells + 8)
    return flat[-flat.ctypes.data % 64 // 8 :][:cells]
