"""Walking a finished plan from its last step to its first, choosing a state for each variable."""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.kernels.products import LOG_SAFE_FLOOR, times, zero
from bnkit.engine.kernels.scaling import Scales, forward, start_of_answer
from bnkit.engine.planning.contractions import INPUTS, OPERANDS, Steps
from bnkit.engine.planning.loops import Loops
from bnkit.engine.workspace import Space
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, allocating, in_place, inlined

BEST = -1.0  # in place of a random number: take the largest term, and the first of equals
_RANK, _IN_LEFT, _IN_RIGHT = range(3)


class Worked(NamedTuple):
    """A plan's tables, once it has run."""

    values: Array
    logs: bool
    scaled_by: Array  # (steps,) what each result has been multiplied by, or empty
    least: float  # a smaller cell is in doubt


@allocating
def run_and_trace(
    steps: Steps,
    loops: Loops,
    space: Space,
    scales: Scales,
    only_maxima: bool,
    draws: Array,
    states: Array,
) -> float:
    """Run a plan, write the chosen states, and return the log of its value, or -inf."""
    log_value = value_of(loops, space, scales, only_maxima, LOG_SAFE_FLOOR)
    if log_value > -math.inf:
        worked = Worked(space.values, space.logs, scales.factors, 0.0)
        trace(steps, worked, only_maxima or len(draws) > 0, draws, trace_scratch(steps), states)
    return log_value


@inlined
def value_of(
    loops: Loops, space: Space, scales: Scales, only_maxima: bool, log_least: float
) -> float:
    """Run a plan that asks about nothing. Unless nothing underflowed, too low a value is -inf."""
    log_scale, is_exact = forward(loops, space.values, space.logs, only_maxima, scales)
    value = space.values[start_of_answer(loops)]
    if not space.logs:
        value = math.log(value) - log_scale if value > 0 else -math.inf
    return float(value) if is_exact or value > log_least else -math.inf


@allocating
def trace_scratch(steps: Steps) -> tuple[Array, Array]:
    return np.empty(len(steps.sizes), np.int64), np.empty((len(steps.sizes), 3), np.int64)


@in_place
def trace(
    steps: Steps,
    worked: Worked,
    every_step: bool,
    draws: Array,
    scratch: tuple[Array, Array],
    states: Array,
) -> bool:
    """Write the chosen states into `states`, by variable.

    With a uniform number in `draws` for each variable, a choice is drawn in proportion to its
    terms. With none, it is the best. Unless `every_step` counts, sums are passed over.
    False, with the states unfinished, if a choice rests on numbers too small to trust.
    """
    (chosen, open_axes), values, logs = scratch, worked.values, worked.logs
    for rank in range(len(chosen)):
        chosen[rank] = -1
    for result in range(steps.counts[OPERANDS] - 1, steps.counts[INPUTS] - 1, -1):
        if every_step or steps.takes_maximum[result]:
            count, left = _locate(steps, steps.left[result], chosen, open_axes, 0, _IN_LEFT)
            count, right = _locate(steps, steps.right[result], chosen, open_axes, count, _IN_RIGHT)
            if count:
                draw = draws[steps.variables[open_axes[0, _RANK]]] if len(draws) else BEST
                total = values[_locate(steps, result, chosen, open_axes, count, _IN_LEFT)[1]]
                if len(worked.scaled_by):
                    total /= worked.scaled_by[result - steps.counts[INPUTS]]
                if not logs and total < worked.least:
                    return False
                pick = _choose(steps, values, logs, open_axes, count, left, right, total, draw)
                for axis in range(count):
                    rank = open_axes[axis, _RANK]
                    pick, chosen[rank] = pick // steps.sizes[rank], pick % steps.sizes[rank]
                    states[steps.variables[rank]] = chosen[rank]
    return True


@inlined
def _locate(
    steps: Steps, operand: int, chosen: Array, open_axes: Array, count: int, side: int
) -> tuple[int, int]:
    """The operand's cell under the choices so far. Its other axes join `open_axes`."""
    cell = steps.offset[operand]
    for at in range(steps.axis_start[operand], steps.axis_start[operand + 1]):
        rank = steps.axis_rank[at]
        if chosen[rank] >= 0:
            cell += chosen[rank] * steps.axis_stride[at]
            continue
        axis = 0
        while axis < count and open_axes[axis, _RANK] != rank:
            axis += 1
        if axis == count:
            open_axes[axis, _RANK] = rank
            open_axes[axis, _IN_LEFT] = open_axes[axis, _IN_RIGHT] = 0
            count += 1
        open_axes[axis, side] = steps.axis_stride[at]
    return count, cell


@inlined
def _choose(
    steps: Steps,
    values: Array,
    logs: bool,
    open_axes: Array,
    count: int,
    left: int,
    right: int,
    total: float,
    draw: float,
) -> int:
    """One of the terms that made a cell of a result, numbered with the first axis fastest."""
    terms = 1
    for axis in range(count):
        terms *= steps.sizes[open_axes[axis, _RANK]]
    pick, best, share = 0, zero(logs), 0.0
    for number in range(terms):
        rest, in_left, in_right = number, left, right
        for axis in range(count):
            state = rest
            if axis < count - 1:
                size = steps.sizes[open_axes[axis, _RANK]]
                rest, state = rest // size, rest % size
            in_left += state * open_axes[axis, _IN_LEFT]
            in_right += state * open_axes[axis, _IN_RIGHT]
        term = times(values[in_left], values[in_right], logs)
        if term > best and draw == BEST:
            pick, best = number, term
        elif term > best:
            pick, share = number, share + (math.exp(term - total) if logs else term / total)
            if share > draw:
                break
    return pick


@Kernel
def trace_cases(steps: Steps, worked: Worked, draws: Array, cases: Array) -> None:
    """`cases` is (cases, variables). So is `draws`, or it has no columns, for the best states."""
    scratch = trace_scratch(steps)
    for case in range(len(cases)):
        trace(steps, worked, draws.shape[1] > 0, draws[case], scratch, cases[case])
