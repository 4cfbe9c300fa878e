"""The kernels of the questions about one case. `Engine.run` calls them, and says how."""

import math

import numpy as np

from bnkit.engine.factors import Factors
from bnkit.engine.kernels.products import (
    LARGEST_LOG,
    LOG_SAFE_FLOOR,
    backward,
    divide_by_total,
    load_findings,
    one,
    times,
    zero,
)
from bnkit.engine.kernels.scaling import Scales, answer_of, new_scales, start_of_answer
from bnkit.engine.kernels.traceback import run_and_trace, value_of
from bnkit.engine.limits import NEEDS_ROOM, NEEDS_STAGES, READY, TOO_LARGE, Limits
from bnkit.engine.planning.contractions import Steps
from bnkit.engine.planning.loops import RESULT_END, Loops
from bnkit.engine.planning.plan import ONCE, make_plan
from bnkit.engine.workspace import Space
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, allocating, inlined

Outcome = tuple[int, float, float]  # a status, the cells needed, and the log of the total

# A draw may pass through cells that hold little of the total.
_LOG_FLOOR_FOR_DRAWS = LOG_SAFE_FLOOR / 2


@inlined
def cells_of(loops: Loops) -> float:
    return float(loops.bounds[len(loops.bounds) - 1, RESULT_END])


@allocating
def _loaded(factors: Factors, space: Space, loops: Loops, findings: Array) -> Scales:
    """Write the findings as weights, and get ready to scale."""
    load_findings(factors, findings, space.values, space.logs)
    return new_scales(factors, findings, loops, space)


@allocating
def answer(
    factors: Factors,
    space: Space,
    limits: Limits,
    findings: Array,
    asked: Array,
    kind: int,
    posterior: Array,
) -> Outcome:
    """Plan and run in one call, and fill `posterior` with the asked variables' joint."""
    plan = make_plan(factors, findings, asked, kind, ONCE, limits)
    if plan.status == TOO_LARGE:
        return READY, 0.0, NEEDS_STAGES
    if plan.status != READY:
        return plan.status, plan.cells, 0.0
    if plan.cells > len(space.values):
        return NEEDS_ROOM, plan.cells, 0.0
    scales = new_scales(factors, findings, plan.loops, space)
    return READY, plan.cells, answer_of(plan.loops, space.values, space.logs, scales, posterior)[0]


def _answer_by_plan(
    factors: Factors, space: Space, _limits: Limits, loops: Loops, findings: Array, posterior: Array
) -> Outcome:
    """As `answer`, by a plan that is made already. It may have weights for the findings."""
    if cells_of(loops) > len(space.values):
        return NEEDS_ROOM, cells_of(loops), 0.0
    scales = _loaded(factors, space, loops, findings)
    return READY, 0.0, answer_of(loops, space.values, space.logs, scales, posterior)[0]


def _all_marginals(
    factors: Factors,
    space: Space,
    _limits: Limits,
    loops: Loops,
    findings: Array,
    marginals: Array,
) -> Outcome:
    """A state's weight times the derivative by that weight is its joint with the evidence."""
    values, gradient, logs, _ = space
    if cells_of(loops) > len(gradient):
        return NEEDS_ROOM, cells_of(loops), 0.0
    scales = _loaded(factors, space, loops, findings)
    log_total = answer_of(loops, values, logs, scales, marginals[:1])[0]
    if log_total == -math.inf:
        return READY, 0.0, log_total
    gradient[start_of_answer(loops)] = one(logs)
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
            return READY, 0.0, -math.inf
    return READY, 0.0, log_total


def _best_states(
    factors: Factors,
    space: Space,
    _limits: Limits,
    steps: Steps,
    loops: Loops,
    only_maxima: bool,
    states: Array,
) -> Outcome:
    """`states` has the findings, and gains the best state of each variable that is maximised."""
    if cells_of(loops) > len(space.values):
        return NEEDS_ROOM, cells_of(loops), 0.0
    scales = _loaded(factors, space, loops, states)
    return READY, 0.0, run_and_trace(steps, loops, space, scales, only_maxima, np.empty(0), states)


joint = Kernel(answer, same_types=True, plans=True)
by_plan = Kernel(_answer_by_plan, same_types=True, allocates=False)
all_marginals = Kernel(_all_marginals, same_types=True, allocates=False)
best_states = Kernel(_best_states, same_types=True)


@Kernel
def total(
    factors: Factors, space: Space, _limits: Limits, loops: Loops, findings: Array, scaled_by: Array
) -> Outcome:
    """The value of a plan that asks about nothing. Its results stay in the space, to draw from."""
    if cells_of(loops) > len(space.values):
        return NEEDS_ROOM, cells_of(loops), 0.0
    scales = _loaded(factors, space, loops, findings)
    log_total = value_of(loops, space, scales, False, _LOG_FLOOR_FOR_DRAWS)
    for step in range(len(scaled_by)):
        scaled_by[step] = scales.factors[step] if len(scales.factors) else 1.0
    return READY, 0.0, log_total


@Kernel
def slopes(
    factors: Factors,
    space: Space,
    _limits: Limits,
    loops: Loops,
    findings: Array,
    cell: int,
    posterior: Array,
    derivatives: Array,
) -> Outcome:
    """The derivatives of one cell of the joint, and then of all together, each over their sum."""
    values, gradient, logs, _ = space
    if cells_of(loops) > len(gradient):
        return NEEDS_ROOM, cells_of(loops), 0.0
    scales = new_scales(factors, findings, loops, space)
    log_total, as_scaled = answer_of(loops, values, logs, scales, posterior)
    if log_total == -math.inf:
        return READY, 0.0, log_total
    seed = -as_scaled if logs else math.exp(-as_scaled)
    for which in range(2):
        for at in range(derivatives.shape[1]):
            gradient[at] = zero(logs)
        for at in range(len(posterior)):
            gradient[start_of_answer(loops) + at] = seed if which or at == cell else zero(logs)
        backward(loops, values, gradient, logs, True, scales.factors)
        for at in range(derivatives.shape[1]):
            slope = gradient[at]
            derivatives[which, at] = math.exp(min(slope, LARGEST_LOG)) if logs else slope
            if not derivatives[which, at] < math.inf:
                return READY, 0.0, -math.inf
    return READY, 0.0, log_total
