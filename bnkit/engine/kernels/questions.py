"""The kernels of the questions about one case. `Engine.run` calls them, and says how."""

import math

import numpy as np

from bnkit.engine.factors import Factors
from bnkit.engine.kernels.products import (
    SAFE_FLOOR,
    backward,
    divide_by_total,
    forward,
    load_findings,
    normalise,
    one,
    times,
    zero,
)
from bnkit.engine.kernels.scaling import Scales, new_scales, scaled_forward
from bnkit.engine.kernels.traceback import run_and_trace
from bnkit.engine.limits import NEEDS_ROOM, READY
from bnkit.engine.planning.contractions import Steps
from bnkit.engine.planning.loops import RESULT, RESULT_END, Loops
from bnkit.engine.planning.plan import ONCE, make_plan
from bnkit.engine.workspace import Space
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, allocating, in_place, inlined

Outcome = tuple[int, float, float]  # a status, the cells needed, and the log of the total

_LARGEST_LOG = 690.0
# A draw may pass through cells that hold little of the total.
_FLOOR_FOR_DRAWS = math.sqrt(SAFE_FLOOR)


@inlined
def cells_of(loops: Loops) -> float:
    return float(loops.bounds[len(loops.bounds) - 1, RESULT_END])


@allocating
def answer(
    factors: Factors,
    space: Space,
    most_cells: float,
    most_work: float,
    findings: Array,
    asked: Array,
    kind: int,
    posterior: Array,
) -> Outcome:
    """Plan and run in one call, and fill `posterior` with the asked variables' joint."""
    plan = make_plan(factors, findings, asked, kind, ONCE, most_cells, most_work)
    if plan.status != READY:
        return plan.status, plan.cells, 0.0
    if plan.cells > len(space.values):
        return NEEDS_ROOM, plan.cells, 0.0
    scales = new_scales(factors, findings, plan.loops, space.values)
    return (
        READY,
        plan.cells,
        scaled_forward(plan.loops, space.values, space.logs, scales, posterior),
    )


def _all_marginals(
    factors: Factors,
    space: Space,
    _cells: float,
    _work: float,
    loops: Loops,
    findings: Array,
    marginals: Array,
) -> Outcome:
    if cells_of(loops) > len(space.gradient):
        return NEEDS_ROOM, cells_of(loops), 0.0
    scales = new_scales(factors, findings, loops, space.values)
    return READY, 0.0, _fill_marginals(factors, space, loops, scales, findings, marginals)


@in_place
def _fill_marginals(
    factors: Factors, space: Space, loops: Loops, scales: Scales, findings: Array, marginals: Array
) -> float:
    """A state's weight times the derivative by that weight is its joint with the evidence."""
    values, gradient, logs = space
    load_findings(factors, findings, values, logs)
    log_total = scaled_forward(loops, values, logs, scales, marginals[:1])
    if log_total == -math.inf:
        return log_total
    gradient[loops.bounds[len(loops.bounds) - 1, RESULT]] = one(logs)
    first = factors.weight_start[0]
    for at in range(first, first + len(marginals)):
        gradient[at] = zero(logs)
    backward(loops, values, gradient, logs, False, scales.factors)
    for variable in range(len(findings)):
        start, end = factors.weight_start[variable], factors.weight_start[variable + 1]
        for at in range(start, end):
            slope = one(logs) if findings[variable] >= 0 else gradient[at]
            marginals[at - first] = times(values[at], slope, logs)
        if divide_by_total(marginals, start - first, end - first, logs)[1] == 0:
            return -math.inf
    return log_total


def _best_states(
    factors: Factors,
    space: Space,
    _cells: float,
    _work: float,
    steps: Steps,
    loops: Loops,
    only_maxima: bool,
    states: Array,
) -> Outcome:
    """`states` has the findings, and gains the best state of each variable that is maximised."""
    if cells_of(loops) > len(space.values):
        return NEEDS_ROOM, cells_of(loops), 0.0
    load_findings(factors, states, space.values, space.logs)
    no_draws = np.empty(0)
    return (
        READY,
        0.0,
        run_and_trace(steps, loops, space.values, space.logs, only_maxima, no_draws, states),
    )


joint = Kernel(answer, same_types=True)
all_marginals = Kernel(_all_marginals, same_types=True)
best_states = Kernel(_best_states, same_types=True)


@Kernel
def total(
    factors: Factors, space: Space, _cells: float, _work: float, loops: Loops, findings: Array
) -> Outcome:
    """The value of a plan that asks about nothing. Its results stay in the space, to draw from."""
    if cells_of(loops) > len(space.values):
        return NEEDS_ROOM, cells_of(loops), 0.0
    load_findings(factors, findings, space.values, space.logs)
    value = space.values[forward(loops, space.values, space.logs, False)]
    if not space.logs:
        value = math.log(value) if value > _FLOOR_FOR_DRAWS else -math.inf
    return READY, 0.0, value


@Kernel
def slopes(
    factors: Factors,
    space: Space,
    _cells: float,
    _work: float,
    loops: Loops,
    sets: Array,
    posterior: Array,
    derivatives: Array,
) -> Outcome:
    """The derivatives of the probability of each of some `sets` of cells, over that of the evidence."""
    values, gradient, logs = space
    if cells_of(loops) > len(gradient):
        return NEEDS_ROOM, cells_of(loops), 0.0
    start = forward(loops, values, logs, False)
    for cell in range(len(posterior)):
        posterior[cell] = values[start + cell]
    log_total = normalise(posterior, 0, len(posterior), logs)
    if log_total == -math.inf:
        return READY, 0.0, log_total
    for which in range(len(sets)):
        for at in range(derivatives.shape[1]):
            gradient[at] = zero(logs)
        for cell in range(len(posterior)):
            seed = -log_total if logs else math.exp(-log_total)
            gradient[start + cell] = seed if sets[which, cell] else zero(logs)
        backward(loops, values, gradient, logs, True, values[:0])
        for at in range(derivatives.shape[1]):
            slope = gradient[at]
            derivatives[which, at] = math.exp(min(slope, _LARGEST_LOG)) if logs else slope
    return READY, 0.0, log_total
