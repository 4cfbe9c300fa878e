"""The joint of a few variables with the evidence, from which come posteriors and probabilities."""

import math
from functools import partial

from bnkit.inference.engine import LONG, NOTHING, PLANNING_TERMS, Engine, make_way
from bnkit.inference.factors import Factors
from bnkit.inference.kernels import SAFE_FLOOR, forward
from bnkit.inference.loops import RESULT_END
from bnkit.inference.plan import JOINT, NEEDS_COMPILING, NEEDS_ROOM, ONCE, READY, make_plan
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, allocating, in_place
from bnkit.runtime.memory import cell_limit


@allocating
def answer(
    factors: Factors,
    findings: Array,
    asked: Array,
    kind: int,
    values: Array,
    logs: bool,
    most_cells: float,
    most_work: float,
) -> tuple[int, float, int, int, float]:
    """Plan and run in one call. The answer is left in `values`, normalised.

    Returns the status, the cells needed, the answer's start and end, and the log of its total.
    """
    plan = make_plan(factors, findings, asked, kind, ONCE, most_cells, most_work)
    if plan.status != READY:
        return plan.status, plan.cells, 0, 0, 0.0
    if plan.cells > len(values):
        return NEEDS_ROOM, plan.cells, 0, 0, 0.0
    start = forward(plan.loops, values, logs, False)
    end = int(plan.loops.bounds[len(plan.loops.bounds) - 1, RESULT_END])
    return READY, plan.cells, start, end, normalise(values, start, end, logs)


@in_place
def normalise(values: Array, start: int, end: int, logs: bool) -> float:
    """Turn a stretch of weights, or of their logs, into probabilities; return the log total.

    The total is -inf if the weights are all zero, or are not logs and too small to trust.
    """
    shift, total = 0.0, 0.0
    if logs:
        shift = -math.inf
        for at in range(start, end):
            shift = max(shift, values[at])
        if shift == -math.inf:
            return shift
        for at in range(start, end):
            values[at] = math.exp(values[at] - shift)
    for at in range(start, end):
        total += values[at]
    if total < SAFE_FLOOR:
        return -math.inf
    for at in range(start, end):
        values[at] /= total
    return shift + math.log(total)


_answer = Kernel(answer, same_types=True)


def solve(engine: Engine, findings: Findings, asked: Array, kind: int) -> tuple[Array, float]:
    """The posterior over the asked variables, flat, and the log of what it was divided by."""
    codes = engine.encode(findings)
    for logs in (False, True):
        workspace = engine.workspace(logs)
        log_scale = workspace.weigh(findings.soft) if findings.soft else 0.0
        question = engine.factors, codes, asked, kind
        run = _answer.sized(PLANNING_TERMS * engine.size)
        most_work = min(_answer.allowance(), LONG)
        while True:
            status, cells, start, end, log_total = run(
                *question, workspace.values, logs, float(cell_limit()), most_work
            )
            if status == READY:
                break
            make_way(status, cells, _answer, workspace)
            if status == NEEDS_COMPILING:
                run, most_work = partial(engine.run, _answer, math.inf), math.inf
        probabilities = workspace.values[start:end].copy()
        workspace.release()
        if log_total > -math.inf:
            break
    return probabilities, log_total + log_scale


def log_probability(engine: Engine, findings: Findings) -> float:
    log_total = solve(engine, findings, NOTHING, JOINT)[1]
    return log_total if findings.soft else min(log_total, 0.0)
