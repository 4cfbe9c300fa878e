"""A plan for each row, which pays where a row's own findings cut a large network into pieces.

Each kernel works through `rows` until one stops it or it has had a fair turn, and returns how many
it finished, the status and the cells needed.
`codes` has a row for each variable and a column for each case.
"""

import math

import numpy as np

from bnkit.inference.factors import FREE, Factors
from bnkit.inference.joint import answer, normalise
from bnkit.inference.kernels import backward, forward
from bnkit.inference.plan import DRAW, JOINT, MAXIMUM, NEEDS_ROOM, ONCE, READY, make_plan
from bnkit.inference.traceback import run_and_trace
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, inlined

Outcome = tuple[int, int, float]

_CELLS_IN_A_TURN = 5e6  # after which Python gets the chance to notice Ctrl-C


@inlined
def _copy_case(codes: Array, row: int, findings: Array) -> None:
    for variable in range(len(findings)):
        findings[variable] = codes[variable, row]


@Kernel
def score_rows(
    factors: Factors,
    codes: Array,
    rows: Array,
    values: Array,
    gradient: Array,
    logs: bool,
    most_cells: float,
    most_work: float,
    log_totals: Array,
    asked: Array,
    kind: int,
    posteriors: Array,
) -> Outcome:
    findings, spent = np.empty(len(codes), np.int16), 0.0
    for done in range(len(rows)):
        if spent > _CELLS_IN_A_TURN:
            return done, READY, 0.0
        _copy_case(codes, rows[done], findings)
        status, cells, start, end, log_totals[rows[done]] = answer(
            factors, findings, asked, kind, values, logs, most_cells, most_work
        )
        if status != READY:
            return done, status, cells
        spent += cells
        for at in range(start, end):
            posteriors[rows[done], at - start] = values[at]
    return len(rows), READY, 0.0


@Kernel
def expect_rows(
    factors: Factors,
    codes: Array,
    rows: Array,
    values: Array,
    gradient: Array,
    logs: bool,
    most_cells: float,
    most_work: float,
    log_totals: Array,
    weights: Array,
    counts: Array,
) -> Outcome:
    """Add each row's expected counts to `counts`, which is laid out like the tables."""
    findings, asked = np.empty(len(codes), np.int16), np.empty(0, np.int64)
    done, status, cells, spent = 0, READY, 0.0, 0.0
    for at in range(len(factors.values)):
        gradient[at] = -math.inf if logs else 0.0
    while done < len(rows) and status == READY and spent <= _CELLS_IN_A_TURN:
        _copy_case(codes, rows[done], findings)
        plan = make_plan(factors, findings, asked, JOINT, ONCE, most_cells, most_work)
        status, cells = plan.status, plan.cells
        if status == READY and cells > len(gradient):
            status = NEEDS_ROOM
        if status == READY:
            row, at = rows[done], forward(plan.loops, values, logs, False)
            gradient[at] = (
                math.log(weights[row]) - values[at] if logs else weights[row] / values[at]
            )
            log_totals[row] = normalise(values, at, at + 1, logs)
            if log_totals[row] > -math.inf:
                backward(plan.loops, values, gradient, logs, False)
            done, spent = done + 1, spent + cells - len(factors.values)
    for at in range(len(counts)):
        counts[at] += math.exp(values[at] + gradient[at]) if logs else values[at] * gradient[at]
    return done, status, cells


@Kernel
def complete_rows(
    factors: Factors,
    codes: Array,
    rows: Array,
    values: Array,
    gradient: Array,
    logs: bool,
    most_cells: float,
    most_work: float,
    log_totals: Array,
    wanted: Array,
    draws: Array,
) -> Outcome:
    """Fill each row's missing `wanted` cells: jointly at their most probable, or else drawn.

    `draws` is (cases, variables) of uniform numbers, or (cases, 0).
    """
    findings, asked = np.empty(len(codes), np.int16), np.empty(len(wanted), np.int64)
    spent = 0.0
    for done in range(len(rows)):
        if spent > _CELLS_IN_A_TURN:
            return done, READY, 0.0
        _copy_case(codes, rows[done], findings)
        count = 0
        for variable in wanted:
            if findings[variable] == FREE:
                asked[count] = variable
                count += 1
        kind = DRAW if draws.shape[1] else MAXIMUM
        plan = make_plan(factors, findings, asked[:count], kind, ONCE, most_cells, most_work)
        if plan.status != READY or plan.cells > len(values):
            return done, NEEDS_ROOM if plan.status == READY else plan.status, plan.cells
        spent += plan.cells
        log_totals[rows[done]] = run_and_trace(
            plan.steps, plan.loops, values, logs, False, draws[rows[done]], findings
        )
        for at in range(count):
            codes[asked[at], rows[done]] = findings[asked[at]]
    return len(rows), READY, 0.0
