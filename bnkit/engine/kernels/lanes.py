"""A small plan's steps for many rows at once, with the rows as the innermost axis.

A missing cell is a weight of 1 on every state, so one plan serves every pattern of missing cells
and the innermost loop vectorises. Scaling is as in `scaling.py`, with a factor for each row.
"""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import Factors
from bnkit.engine.kernels.products import LOG_SAFE_FLOOR, SAFE_FLOOR
from bnkit.engine.kernels.scaling import LEAST, LOW, MOST, extremes, lift_for, start_of_answer
from bnkit.engine.planning.loops import (
    BLOCKS,
    CELLS,
    END,
    LEFT_SOURCE,
    RESULT,
    RESULT_END,
    RIGHT_SOURCE,
    RUNS,
    TAKES_MAXIMUM,
    Loops,
)
from bnkit.engine.planning.plan import Plan
from bnkit.engine.workspace import aligned
from bnkit.runtime.arrays import Array, signed
from bnkit.runtime.compiling import in_place, inlined

WIDTH = 64
HALF = np.uint64(32)  # bits of a choice

Index = int | np.uint64


class Lanes(NamedTuple):
    """The workspace. Each array has a column for each row in hand, but `floors` and `is_lifted`."""

    values: Array  # (cells, width)
    choices: Array  # for each cell of a maximum, the two cells that made it; or empty
    floors: Array  # (sources,) over all rows
    lifts: Array  # (steps, width) what each result has been multiplied by
    is_lifted: Array  # (steps,) whether those are other than 1
    log_lifts: Array  # (width,)
    totals: Array  # (width,) of the last result, as it is scaled
    log_totals: Array  # (width,) -inf if it is too small to trust


def new_lanes(factors: Factors, plan: Plan, rows: int, chooses: bool = False) -> Lanes:
    width, steps = min(WIDTH, rows), len(plan.loops.bounds)
    values = aligned(int(plan.cells) * width).reshape(-1, width)
    values[: len(factors.values)] = factors.values[:, None]
    return Lanes(
        values,
        np.zeros((len(values) if chooses else 0, width), np.uint64),
        np.concatenate([[1.0], factors.floors, np.ones(len(factors.sizes) + steps)]),
        np.ones((steps, width)),
        np.zeros(steps, bool),
        *np.zeros((3, width)),
    )


@in_place
def run_forward(factors: Factors, loops: Loops, lanes: Lanes, count: int, scales: bool) -> bool:
    """Run every step. Scaling waits until some row has needed it; return whether one has."""
    start, end = start_of_answer(loops), signed(loops.bounds[len(loops.bounds) - 1, RESULT_END])
    while True:
        is_exact, least = _forward(factors, loops, lanes, scales), 0.0
        for lane in range(count):
            total = 0.0
            for cell in range(start, end):
                total += lanes.values[cell, lane]
            log_total = math.log(total) - lanes.log_lifts[lane] if total > SAFE_FLOOR else -math.inf
            is_sure = is_exact or log_total > LOG_SAFE_FLOOR
            lanes.totals[lane], lanes.log_totals[lane] = total, log_total if is_sure else -math.inf
            least = log_total if log_total < least else least
        if scales or least > LOG_SAFE_FLOOR:
            return scales
        scales = True


@inlined
def _forward(factors: Factors, loops: Loops, lanes: Lanes, scales: bool) -> bool:
    """Return whether it scaled, and nothing underflowed."""
    bounds, floors, is_exact = loops.bounds, lanes.floors, scales
    first, last = len(floors) - len(bounds), len(bounds) - 1
    for lane in range(len(lanes.log_lifts)):
        lanes.log_lifts[lane] = 0.0
    for step in range(last + 1):
        left, right = signed(bounds[step, LEFT_SOURCE]), signed(bounds[step, RIGHT_SOURCE])
        if is_exact and floors[left] * floors[right] < LOW:
            _rescale(loops, left - first, lanes)
            _rescale(loops, right - first, lanes)
            is_exact = floors[left] * floors[right] >= LEAST
        if is_exact:
            floors[first + step] = floors[left] * floors[right]
        for lane in range(len(lanes.log_lifts) if lanes.is_lifted[step] else 0):
            lanes.lifts[step, lane] = 1.0
        lanes.is_lifted[step] = False
        _run_step(factors, loops, step, lanes)
    if is_exact and floors[first + last] < LOW:
        _rescale(loops, last, lanes)
    return is_exact


@inlined
def _run_step(factors: Factors, loops: Loops, step: int, lanes: Lanes) -> None:
    (bounds, result, left, right), values = loops, lanes.values
    clear(values, signed(bounds[step, RESULT]), signed(bounds[step, RESULT_END]))
    for block in range(bounds[step, BLOCKS], bounds[step, END]):
        for cell in range(bounds[step, CELLS], bounds[step, BLOCKS]):
            here = np.uint64(left[block] + left[cell])
            if _is_zero_entry(factors, here):
                continue
            to, source = result[block] + result[cell], right[block] + right[cell]
            for run in range(bounds[step, RUNS], bounds[step, CELLS]):
                there = np.uint64(source + right[run])
                if _is_zero_entry(factors, there):
                    continue
                if bounds[step, TAKES_MAXIMUM]:
                    _choose(lanes, to + result[run], here, there)
                else:
                    multiply_add(values, to + result[run], values, here, values, there)


@inlined
def _choose(lanes: Lanes, to: Index, here: np.uint64, there: np.uint64) -> None:
    values, choices, choice = lanes.values, lanes.choices, here << HALF | there
    for lane in range(values.shape[1]):
        term, best = values[here, lane] * values[there, lane], values[to, lane]
        # Arithmetic, as a compiler would turn a choice between the two into a branch.
        choices[to, lane] ^= (choices[to, lane] ^ choice) * np.uint64(term > best)
        values[to, lane] = max(term, best)


@in_place
def _rescale(loops: Loops, step: int, lanes: Lanes) -> None:
    if step < 0:
        return
    values, least = lanes.values, 1.0
    start, end = signed(loops.bounds[step, RESULT]), signed(loops.bounds[step, RESULT_END])
    for lane in range(values.shape[1]):
        floor, highest = extremes(values[:, lane], start, end)
        factor = lanes.lifts[step, lane] = lift_for(highest)
        lanes.log_lifts[lane] += math.log(factor)
        floor = floor * factor if highest < MOST else 0.0
        least = floor if floor < least else least
    _lift(values, start, end, lanes.lifts[step])
    lanes.is_lifted[step] = True
    lanes.floors[len(lanes.floors) - len(loops.bounds) + step] = least


@in_place
def run_backward(factors: Factors, loops: Loops, lanes: Lanes, gradient: Array) -> None:
    (bounds, result, left, right), values = loops, lanes.values
    for step in range(len(bounds) - 1, -1, -1):
        if lanes.is_lifted[step]:
            start, end = signed(bounds[step, RESULT]), signed(bounds[step, RESULT_END])
            _lift(gradient, start, end, lanes.lifts[step])
        for block in range(bounds[step, BLOCKS], bounds[step, END]):
            for cell in range(bounds[step, CELLS], bounds[step, BLOCKS]):
                here = left[block] + left[cell]
                if _is_zero_entry(factors, here):
                    continue
                to, source = result[block] + result[cell], right[block] + right[cell]
                for run in range(bounds[step, RUNS], bounds[step, CELLS]):
                    there = source + right[run]
                    if not _is_zero_entry(factors, there):
                        multiply_add(gradient, here, gradient, to + result[run], values, there)
                        multiply_add(gradient, there, gradient, to + result[run], values, here)


@inlined
def _lift(cells: Array, start: int, end: int, factors: Array) -> None:
    for at in range(start, end):
        for lane in range(len(factors)):
            cells[at, lane] *= factors[lane]


@inlined
def _is_zero_entry(factors: Factors, at: Index) -> bool:
    return signed(at) < len(factors.values) and factors.values[at] == 0


@inlined
def multiply_add(
    target: Array, to: Index, first: Array, in_first: Index, second: Array, in_second: Index
) -> None:
    for lane in range(target.shape[1]):
        target[to, lane] += first[in_first, lane] * second[in_second, lane]


@inlined
def clear(cells: Array, start: int, end: int) -> None:
    for at in range(start, end):
        for lane in range(cells.shape[1]):
            cells[at, lane] = 0.0
