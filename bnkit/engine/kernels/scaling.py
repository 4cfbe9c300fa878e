"""Running a small plan on plain numbers, however improbable the evidence.

Each table has a floor, below which it has no cell but zeros. A step's floor is the product of its
operands', so it costs nothing to know. When that gets low, the operands are looked at, and multiplied
by a power of two, which is exact. If the product of two floors is still too low for a double, the
cells of one table are too far apart, and only logarithms will do.
"""

import math
from typing import NamedTuple

from bnkit.engine.factors import WEIGHTED, Factors
from bnkit.engine.kernels.products import LOG_SAFE_FLOOR, normalise, run_step
from bnkit.engine.planning.loops import LEFT_SOURCE, RESULT, RESULT_END, RIGHT_SOURCE, Loops
from bnkit.engine.workspace import Space
from bnkit.runtime.arrays import Array, signed
from bnkit.runtime.compiling import allocating, in_place, inlined

LOW = 1e-180
LEAST = 1e-300
MOST = 1e50  # a scaled table's sums may pass 1
# So small a plan seldom underflows, and would feel the bookkeeping. It takes logarithms if it must.
_FEW_STEPS, _FEW_CELLS = 64, 1000
_LEAP = 2.0**16


class Scales(NamedTuple):
    """Both are empty if the plan is not to be scaled."""

    floors: Array  # by source: the constant 1, each table, each variable's weights, each step
    factors: Array  # (steps,) what each result has been multiplied by


@allocating
def new_scales(factors: Factors, findings: Array, loops: Loops, space: Space) -> Scales:
    count, steps = len(findings), len(loops.bounds)
    cells = loops.bounds[steps - 1, RESULT_END] - loops.bounds[0, RESULT]
    if steps <= _FEW_STEPS and cells <= _FEW_CELLS:
        return Scales(space.scales[:0], space.scales[:0])
    scales = Scales(space.scales[steps : 1 + 2 * count + 2 * steps], space.scales[:steps])
    scales.floors[0] = 1.0
    for variable in range(count):
        start, end = factors.weight_start[variable], factors.weight_start[variable + 1]
        end = end if findings[variable] == WEIGHTED else start
        scales.floors[1 + variable] = factors.floors[variable]
        scales.floors[1 + count + variable] = extremes(space.values, start, end)[0]
    for step in range(steps):
        scales.factors[step] = 1.0
    return scales


@in_place
def forward(
    loops: Loops, values: Array, logs: bool, only_maxima: bool, scales: Scales
) -> tuple[float, bool]:
    """Run every step. Return the log of what the last was multiplied by, and if nothing underflowed."""
    bounds, floors = loops.bounds, scales.floors
    first, last = len(floors) - len(bounds), len(bounds) - 1
    log_scale, is_exact = 0.0, len(floors) > 0 and not logs
    for step in range(last + 1):
        left, right = signed(bounds[step, LEFT_SOURCE]), signed(bounds[step, RIGHT_SOURCE])
        if is_exact and floors[left] * floors[right] < LOW:
            log_scale += _rescale(loops, left - first, values, scales)
            log_scale += _rescale(loops, right - first, values, scales)
            is_exact = floors[left] * floors[right] >= LEAST
        if is_exact:
            floors[first + step] = floors[left] * floors[right]
        run_step(loops, step, values, logs, only_maxima)
    if is_exact and floors[first + last] < LOW:
        log_scale += _rescale(loops, last, values, scales)
    return log_scale, is_exact or logs


@inlined
def answer_of(
    loops: Loops, values: Array, logs: bool, scales: Scales, answer: Array
) -> tuple[float, float]:
    """Run, and fill `answer` with the last result, normalised.

    Return the log of its total, or -inf if that is in doubt; and of the total as it is scaled.
    """
    log_scale, is_exact = forward(loops, values, logs, False, scales)
    for cell in range(len(answer)):
        answer[cell] = values[start_of_answer(loops) + cell]
    as_scaled = normalise(answer, 0, len(answer), logs)
    is_sure = is_exact or as_scaled - log_scale > LOG_SAFE_FLOOR
    return as_scaled - log_scale if is_sure else -math.inf, as_scaled


@inlined
def start_of_answer(loops: Loops) -> int:
    return signed(loops.bounds[len(loops.bounds) - 1, RESULT])


@inlined
def lift_for(highest: float) -> float:
    """The power of two that brings a table's highest cell near to 1, from below."""
    factor = 1.0
    while LEAST < highest * factor < 1 / _LEAP:
        factor *= _LEAP
    return factor


@in_place
def _rescale(loops: Loops, step: int, values: Array, scales: Scales) -> float:
    """Lift a result, and return the log of the factor."""
    if step < 0:
        return 0.0  # an input, whose floor is exact already
    start, end = signed(loops.bounds[step, RESULT]), signed(loops.bounds[step, RESULT_END])
    floor, highest = extremes(values, start, end)
    factor = lift_for(highest)
    for at in range(start, end if factor != 1 else start):
        values[at] *= factor
    scales.factors[step] = factor
    source = len(scales.floors) - len(loops.bounds) + step
    scales.floors[source] = floor * factor if highest < MOST else 0.0
    return math.log(factor)


@inlined
def extremes(values: Array, start: int, end: int) -> tuple[float, float]:
    """The least cell above zero, unless that is over 1, and the highest."""
    floor, highest = 1.0, 0.0
    for at in range(start, end):
        value = values[at] if values[at] > 0 else 1.0
        floor = value if value < floor else floor
        highest = values[at] if values[at] > highest else highest
    return floor, highest
