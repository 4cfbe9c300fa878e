"""One plan for many rows at once, with the rows as the innermost axis.

A missing cell is a weight of 1 on every state, so one plan serves every pattern of missing cells
and the innermost loop vectorises. `lanes` is the workspace, with a column for each row in hand.
"""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import FREE, Factors
from bnkit.engine.kernels.products import SAFE_FLOOR
from bnkit.engine.planning.loops import BLOCKS, CELLS, END, RESULT, RESULT_END, RUNS, Loops
from bnkit.engine.planning.plan import Plan
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, in_place, inlined

WIDTH = 64

Index = int | np.uint64


def new_lanes(plan: Plan, first_cells: Array, rows: int) -> Array:
    """A workspace that starts with these values in every lane, aligned to the cache's lines."""
    width = min(WIDTH, rows)
    flat = np.empty(int(plan.cells) * width + 8)
    start = -flat.ctypes.data % 64 // 8
    lanes = flat[start : start + int(plan.cells) * width].reshape(-1, width)
    lanes[: len(first_cells)] = first_cells[:, None]
    return lanes


class Batch(NamedTuple):
    """The cases from `start` to `stop`. A log-probability that is too small to trust is left -inf."""

    codes: Array  # (variables, cases)
    weighted: Array  # the variables that any case shows
    log_totals: Array  # (cases,)
    start: int
    stop: int


@Kernel
def score_in_lanes(
    factors: Factors, loops: Loops, batch: Batch, lanes: Array, posteriors: Array
) -> None:
    """Fill `posteriors`, which is (cases, states)."""
    codes, weighted, log_totals, start, stop = batch
    answer = int(loops.bounds[len(loops.bounds) - 1, RESULT])
    for first in range(start, stop, lanes.shape[1]):
        count = min(lanes.shape[1], stop - first)
        _load(factors, codes, weighted, first, count, lanes)
        _forward(factors, loops, lanes)
        for lane in range(count):
            total = 0.0
            for state in range(posteriors.shape[1]):
                total += lanes[answer + state, lane]
            log_totals[first + lane] = math.log(total) if total >= SAFE_FLOOR else -math.inf
            for state in range(posteriors.shape[1]):
                posteriors[first + lane, state] = lanes[answer + state, lane] / total


@Kernel
def expect_in_lanes(
    factors: Factors,
    loops: Loops,
    batch: Batch,
    weights: Array,
    lanes: Array,
    gradient: Array,
    sums: Array,
) -> None:
    """Add each row's weight times the derivatives of its log-probability to `sums`, by lane."""
    codes, weighted, log_totals, start, stop = batch
    answer, width = int(loops.bounds[len(loops.bounds) - 1, RESULT]), lanes.shape[1]
    informed = np.zeros((len(factors.sizes), width))
    for first in range(start, stop, width):
        count = min(width, stop - first)
        _load(factors, codes, weighted, first, count, lanes)
        _forward(factors, loops, lanes)
        _clear(gradient, 0, answer + 1)
        for lane in range(count):
            total = lanes[answer, lane]
            log_totals[first + lane] = math.log(total) if total >= SAFE_FLOOR else -math.inf
            gradient[answer, lane] = weights[first + lane] / total if total >= SAFE_FLOOR else 0.0
        _backward(factors, loops, lanes, gradient)
        _mark_informed(factors, codes, first, count, informed)
        for variable in range(len(factors.sizes)):
            for cell in range(factors.table_start[variable], factors.table_start[variable + 1]):
                _multiply_add(
                    sums, np.uint64(cell), gradient, np.uint64(cell), informed, np.uint64(variable)
                )


@in_place
def _mark_informed(factors: Factors, codes: Array, first: int, count: int, informed: Array) -> None:
    """A row says nothing of a table unless it shows that variable or one of its descendants."""
    for variable in range(len(factors.sizes)):
        row = codes[variable, first : first + count]
        for lane in range(count):
            informed[variable, lane] = row[lane] != FREE
    for step in range(len(factors.order) - 1, -1, -1):
        variable = factors.order[step]
        for at in range(factors.family_start[variable], factors.family_start[variable + 1] - 1):
            parent, child = informed[factors.family[at]], informed[variable]
            for lane in range(count):
                parent[lane] = max(parent[lane], child[lane])


@in_place
def _load(
    factors: Factors, codes: Array, weighted: Array, first: int, count: int, lanes: Array
) -> None:
    for variable in weighted:
        row = codes[variable, first : first + count]
        for state in range(factors.sizes[variable]):
            weights = lanes[factors.weight_start[variable] + state]
            for lane in range(count):
                weights[lane] = (row[lane] == state) | (row[lane] == FREE)


@in_place
def _forward(factors: Factors, loops: Loops, lanes: Array) -> None:
    bounds, result, left, right = loops
    for step in range(len(bounds)):
        _clear(lanes, int(bounds[step, RESULT]), int(bounds[step, RESULT_END]))
        for block in range(bounds[step, BLOCKS], bounds[step, END]):
            for cell in range(bounds[step, CELLS], bounds[step, BLOCKS]):
                here = left[block] + left[cell]
                if _is_zero_entry(factors, here):
                    continue
                to, source = result[block] + result[cell], right[block] + right[cell]
                for run in range(bounds[step, RUNS], bounds[step, CELLS]):
                    there = source + right[run]
                    if not _is_zero_entry(factors, there):
                        _multiply_add(lanes, to + result[run], lanes, here, lanes, there)


@in_place
def _backward(factors: Factors, loops: Loops, lanes: Array, gradient: Array) -> None:
    bounds, result, left, right = loops
    for step in range(len(bounds) - 1, -1, -1):
        for block in range(bounds[step, BLOCKS], bounds[step, END]):
            for cell in range(bounds[step, CELLS], bounds[step, BLOCKS]):
                here = left[block] + left[cell]
                if _is_zero_entry(factors, here):
                    continue
                to, source = result[block] + result[cell], right[block] + right[cell]
                for run in range(bounds[step, RUNS], bounds[step, CELLS]):
                    there = source + right[run]
                    if not _is_zero_entry(factors, there):
                        _multiply_add(gradient, here, gradient, to + result[run], lanes, there)
                        _multiply_add(gradient, there, gradient, to + result[run], lanes, here)


@inlined
def _is_zero_entry(factors: Factors, at: int) -> bool:
    return bool(at < np.uint64(len(factors.values)) and factors.values[at] == 0)


@inlined
def _multiply_add(
    target: Array, to: Index, first: Array, in_first: Index, second: Array, in_second: Index
) -> None:
    for lane in range(target.shape[1]):
        target[to, lane] += first[in_first, lane] * second[in_second, lane]


@inlined
def _clear(lanes: Array, start: int, end: int) -> None:
    for at in range(start, end):
        for lane in range(lanes.shape[1]):
            lanes[at, lane] = 0.0
