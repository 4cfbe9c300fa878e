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
    scales: Array  # room for a small plan's floors and factors


class Workspace:
    """One thread's space. It starts with the tables, and grows."""

    def __init__(self, factors: Factors, logs: bool, log_values: Array | None = None) -> None:
        self._tables = factors.values if log_values is None else log_values
        if logs and log_values is None:
            with np.errstate(divide="ignore"):
                self._tables = np.log(factors.values)
        self._weight_start = factors.weight_start
        scales = np.empty(12 * len(factors.sizes) + 8)  # there are at most five steps a variable
        self.space = Space(self._tables.copy(), np.zeros(0), logs, scales)
        self.loaded_for: object = None  # the large plan whose input tables are in their places
        self.is_large = False  # too large to keep between questions

    def reserve(self, cells: float, with_gradient: bool) -> None:
        values, gradient = self.space[:2]
        if cells > len(values):
            values = aligned(int(cells + min(cells, 2**20)))
            values[: len(self._tables)] = self.space.values[: len(self._tables)]
            self.space = self.space._replace(values=values)
            self.loaded_for = None
            self.is_large = len(values) > _MOST_KEPT_CELLS + len(self._tables)
        if with_gradient and len(gradient) < len(values):
            self.space = self.space._replace(gradient=np.zeros(len(values)))

    def weigh(self, weights: Mapping[int, Array]) -> float:
        """Write each variable's weights, scaled to at most 1, and return the log of the scale."""
        values, logs = self.space.values, self.space.logs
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
