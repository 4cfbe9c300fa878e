"""Running a plan on plain numbers, however improbable the evidence.

Each table has a floor, below which it has no cell but zeros. A step's floor is the product of its
operands', so it costs nothing to know. When that gets low, the operands are looked at, and multiplied
by a power of two, which is exact. If the product of two floors is still too low for a double, the
cells of one table are too far apart, and only logarithms will do.
"""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import WEIGHTED, Factors
from bnkit.engine.kernels.products import SAFE_FLOOR, normalise, run_step
from bnkit.engine.planning.loops import LEFT_SOURCE, RESULT, RESULT_END, RIGHT_SOURCE, Loops
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import allocating, in_place, inlined

_LOW = 1e-180
_LEAST = 1e-300
_MOST = 1e50  # a scaled table's sums may pass 1
# So small a plan seldom underflows, and would feel the bookkeeping. It takes logarithms if it must.
_FEW_STEPS, _FEW_CELLS = 64, 1000
_LOG_SAFE_FLOOR = math.log(SAFE_FLOOR)


class Scales(NamedTuple):
    """Both are empty if the plan is not to be scaled."""

    floors: Array  # by source: the constant 1, each table, each variable's weights, each step
    factors: Array  # (steps,) what each result has been multiplied by


@allocating
def new_scales(factors: Factors, findings: Array, loops: Loops, values: Array) -> Scales:
    count, steps = len(findings), len(loops.bounds)
    cells = loops.bounds[steps - 1, RESULT_END] - loops.bounds[0, RESULT]
    if steps <= _FEW_STEPS and cells <= _FEW_CELLS:
        return Scales(values[:0], values[:0])
    floors = np.ones(1 + 2 * count + steps)
    for variable in range(count):
        floors[1 + variable] = factors.floors[variable]
        if findings[variable] == WEIGHTED:
            start, end = factors.weight_start[variable], factors.weight_start[variable + 1]
            floors[1 + count + variable] = _extremes(values, start, end)[0]
    return Scales(floors, np.ones(steps))


@inlined
def scaled_forward(loops: Loops, values: Array, logs: bool, scales: Scales, answer: Array) -> float:
    """Fill `answer` with the last result, normalised. Return the log total, or -inf if in doubt."""
    bounds, floors = loops.bounds, scales.floors
    first, last = len(floors) - len(bounds), len(bounds) - 1
    log_scale, is_exact = 0.0, len(floors) > 0 and not logs
    for step in range(last + 1):
        left, right = int(bounds[step, LEFT_SOURCE]), int(bounds[step, RIGHT_SOURCE])
        if is_exact and floors[left] * floors[right] < _LOW:
            log_scale += _rescale(loops, left - first, values, scales)
            log_scale += _rescale(loops, right - first, values, scales)
            is_exact = floors[left] * floors[right] >= _LEAST
        if is_exact:
            floors[first + step] = floors[left] * floors[right]
        run_step(loops, step, values, logs, False)
    if is_exact and floors[first + last] < _LOW:
        log_scale += _rescale(loops, last, values, scales)
    for cell in range(len(answer)):
        answer[cell] = values[int(bounds[last, RESULT]) + cell]
    log_total = normalise(answer, 0, len(answer), logs) - log_scale
    is_sure = logs or is_exact or log_total > _LOG_SAFE_FLOOR
    return log_total if is_sure else -math.inf


@in_place
def _rescale(loops: Loops, step: int, values: Array, scales: Scales) -> float:
    """Bring a result's highest cell up to between 1/2 and 1, and return the log of the factor."""
    if step < 0:
        return 0.0  # an input, whose floor is exact already
    start, end = int(loops.bounds[step, RESULT]), int(loops.bounds[step, RESULT_END])
    floor, highest = _extremes(values, start, end)
    factor = 2.0 ** float(math.floor(-math.log2(highest))) if 0 < highest < 0.5 else 1.0
    if factor != 1:
        for at in range(start, end):
            values[at] *= factor
    scales.factors[step] = factor
    source = len(scales.floors) - len(loops.bounds) + step
    scales.floors[source] = min(floor * factor, 1.0) if highest < _MOST else 0.0
    return math.log(factor)


@inlined
def _extremes(values: Array, start: int, end: int) -> tuple[float, float]:
    """The least cell above zero, unless that is over 1, and the highest."""
    floor, highest = 1.0, 0.0
    for at in range(start, end):
        floor = min(floor, values[at] if values[at] > 0 else 1.0)
        highest = max(highest, values[at])
    return floor, highest
