"""The kernels of the questions about many rows that share one plan."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import FREE, Factors
from bnkit.engine.kernels.lanes import HALF, Lanes, clear, multiply_add, run_backward, run_forward
from bnkit.engine.kernels.scaling import start_of_answer
from bnkit.engine.kernels.traceback import Worked, trace, trace_scratch
from bnkit.engine.planning.contractions import Steps
from bnkit.engine.planning.loops import (
    LEFT_SOURCE,
    RESULT,
    RESULT_END,
    RIGHT_SOURCE,
    TAKES_MAXIMUM,
    Loops,
)
from bnkit.runtime.arrays import Array, signed
from bnkit.runtime.compiling import Kernel, in_place, inlined

_VectorKernel = partial(Kernel, vectorised=True)


class Batch(NamedTuple):
    """The cases from `start` to `stop`. A log-probability that is too small to trust is left -inf."""

    codes: Array  # (variables, cases)
    weighted: Array  # the variables that the plan has weights for
    log_totals: Array  # (cases,)
    start: int
    stop: int


@_VectorKernel
def score_batch(
    factors: Factors, loops: Loops, batch: Batch, lanes: Lanes, posteriors: Array
) -> None:
    """Fill `posteriors`, which is (cases, states)."""
    answer, scales = start_of_answer(loops), False
    for first in range(batch.start, batch.stop, len(lanes.totals)):
        count, scales = _run(factors, loops, batch, first, lanes, scales)
        for lane in range(count):
            for state in range(posteriors.shape[1]):
                found = lanes.values[answer + state, lane]
                posteriors[first + lane, state] = found / lanes.totals[lane]


@_VectorKernel
def expect_batch(
    factors: Factors,
    loops: Loops,
    batch: Batch,
    lanes: Lanes,
    weights: Array,
    gradient: Array,
    sums: Array,
) -> None:
    """Add each row's weight times the derivatives of its log-probability to `sums`, by lane."""
    answer, scales = start_of_answer(loops), False
    informed = np.empty((len(factors.sizes), len(lanes.totals)))
    for first in range(batch.start, batch.stop, len(lanes.totals)):
        count, scales = _run(factors, loops, batch, first, lanes, scales)
        clear(gradient, 0, answer + 1)
        for lane in range(count):
            if lanes.log_totals[lane] > -math.inf:
                gradient[answer, lane] = weights[first + lane] / lanes.totals[lane]
        run_backward(factors, loops, lanes, gradient)
        _mark_informed(factors, batch.codes, first, count, informed)
        for variable in range(len(factors.sizes)):
            for cell in range(factors.table_start[variable], factors.table_start[variable + 1]):
                at = np.uint64(cell)
                multiply_add(sums, at, gradient, at, informed, np.uint64(variable))


@_VectorKernel
def complete_batch(
    factors: Factors, loops: Loops, batch: Batch, lanes: Lanes, wanted: Array
) -> None:
    """Give each row's `wanted` variables their most probable joint state."""
    chosen, scales = np.empty((len(lanes.floors), len(lanes.totals)), np.uint64), False
    for first in range(batch.start, batch.stop, len(lanes.totals)):
        count, scales = _run(factors, loops, batch, first, lanes, scales)
        _walk_back(loops, lanes, chosen)
        for variable in wanted:
            cells, row = chosen[1 + len(factors.sizes) + variable], batch.codes[variable]
            for lane in range(count):
                if lanes.log_totals[lane] > -math.inf:
                    row[first + lane] = signed(cells[lane]) - factors.weight_start[variable]


@_VectorKernel
def draw_batch(
    factors: Factors, loops: Loops, batch: Batch, lanes: Lanes, steps: Steps, draws: Array
) -> None:
    """Draw each variable of the plan, in each row. `draws` is (cases, variables) of uniform numbers."""
    scratch, scales = trace_scratch(steps), False
    for first in range(batch.start, batch.stop, len(lanes.totals)):
        count, scales = _run(factors, loops, batch, first, lanes, scales)
        for lane in range(count):
            if lanes.log_totals[lane] > -math.inf:
                worked = Worked(lanes.values[:, lane], False, lanes.lifts[:, lane], 0.0)
                trace(
                    steps, worked, True, draws[first + lane], scratch, batch.codes[:, first + lane]
                )


@inlined
def _run(
    factors: Factors, loops: Loops, batch: Batch, first: int, lanes: Lanes, scales: bool
) -> tuple[int, bool]:
    """Run the rows from `first` on. Return how many there were, and whether to scale from now on."""
    count = min(len(lanes.totals), batch.stop - first)
    for variable in batch.weighted:
        row = batch.codes[variable, first : first + count]
        for state in range(factors.sizes[variable]):
            weights = lanes.values[factors.weight_start[variable] + state]
            for lane in range(count):
                weights[lane] = (row[lane] == state) | (row[lane] == FREE)
    scales = run_forward(factors, loops, lanes, count, scales)
    for lane in range(count):
        batch.log_totals[first + lane] = lanes.log_totals[lane]
    return count, scales


@inlined
def _walk_back(loops: Loops, lanes: Lanes, chosen: Array) -> None:
    """Find the cell of each table, by source, that the maximum came from."""
    bounds, first = loops.bounds, len(chosen) - len(loops.bounds)
    for step in range(len(bounds) - 1, -1, -1):
        if not bounds[step, TAKES_MAXIMUM]:
            continue
        start, own = np.uint64(bounds[step, RESULT]), chosen[first + step]
        is_single = bounds[step, RESULT_END] - start == 1
        left, right = chosen[bounds[step, LEFT_SOURCE]], chosen[bounds[step, RIGHT_SOURCE]]
        for lane in range(len(own)):
            choice = lanes.choices[start if is_single else own[lane], lane]
            left[lane], right[lane] = choice >> HALF, choice << HALF >> HALF


@in_place
def _mark_informed(factors: Factors, codes: Array, first: int, count: int, informed: Array) -> None:
    """A row says nothing of a table unless it shows that variable or one of its descendants."""
    clear(informed, 0, len(informed))
    for step in range(len(factors.order) - 1, -1, -1):
        variable = factors.order[step]
        row, own = codes[variable, first : first + count], informed[variable]
        for lane in range(count):
            own[lane] = 1.0 if row[lane] != FREE else own[lane]
        for at in range(factors.family_start[variable], factors.family_start[variable + 1] - 1):
            parent = informed[factors.family[at]]
            for lane in range(count):
                parent[lane] = own[lane] if own[lane] > parent[lane] else parent[lane]
