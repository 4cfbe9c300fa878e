"""A plan for each row, which pays where a row's own findings cut a large network into pieces."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import FREE, Factors
from bnkit.engine.kernels.products import backward, zero
from bnkit.engine.kernels.questions import Outcome, answer
from bnkit.engine.kernels.scaling import answer_of, new_scales, start_of_answer
from bnkit.engine.kernels.traceback import run_and_trace
from bnkit.engine.limits import (
    NEEDS_ROOM,
    NEEDS_STAGES,
    READY,
    TOO_LARGE,
    TOO_LONG,
    UNFINISHED,
    Limits,
)
from bnkit.engine.planning.plan import DRAW, JOINT, MAXIMUM, ONCE, make_plan
from bnkit.engine.workspace import Space
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, inlined

_CELLS_IN_A_TURN = 5e6  # after which Python gets the chance to notice Ctrl-C


class Rows(NamedTuple):
    """A kernel answers those from `start` to `stop` whose log-probability is still -inf.

    It passes over a case whose plan is too large, and marks it NEEDS_STAGES.
    """

    codes: Array  # (variables, cases)
    log_totals: Array  # (cases,)
    start: int
    stop: int
    cursor: Array  # (1,) the row that the next turn begins at


@inlined
def _next_case(rows: Rows, findings: Array) -> int:
    """Move on to a row that needs an answer, and copy its codes. Returns the row, or `stop`."""
    row = rows.cursor[0]
    while row < rows.stop and rows.log_totals[row] > -math.inf:
        row += 1
    rows.cursor[0] = row
    for variable in range(len(findings) if row < rows.stop else 0):
        findings[variable] = rows.codes[variable, row]
    return row


@inlined
def _end_of_turn(rows: Rows) -> Outcome:
    """When all have had their turn, the least log-probability says if any needs logarithms."""
    if rows.cursor[0] < rows.stop:
        return UNFINISHED, 0.0, 0.0
    rows.cursor[0], least = rows.start, 0.0
    for row in range(rows.start, rows.stop):
        least = min(least, rows.log_totals[row])
    return READY, 0.0, least


@partial(Kernel, plans=True)
def score_rows(
    factors: Factors,
    space: Space,
    limits: Limits,
    rows: Rows,
    asked: Array,
    kind: int,
    posteriors: Array,
) -> Outcome:
    findings, spent = np.empty(len(rows.codes), np.int16), 0.0
    while spent < _CELLS_IN_A_TURN and _next_case(rows, findings) < rows.stop:
        row = rows.cursor[0]
        status, cells, log_total = answer(
            factors, space, limits, findings, asked, kind, posteriors[row]
        )
        if status != READY:
            return status, cells, 0.0
        rows.log_totals[row], rows.cursor[0], spent = log_total, row + 1, spent + cells
    return _end_of_turn(rows)


@partial(Kernel, plans=True)
def expect_rows(
    factors: Factors,
    space: Space,
    limits: Limits,
    rows: Rows,
    weights: Array,
    counts: Array,
) -> Outcome:
    """Add each row's expected counts to `counts`, which is laid out like the tables."""
    values, gradient, logs, _ = space
    if len(gradient) < len(factors.values):
        return NEEDS_ROOM, float(len(factors.values)), 0.0
    findings, asked = np.empty(len(rows.codes), np.int16), np.empty(0, np.int64)
    status, cells, spent, first, total = READY, 0.0, 0.0, rows.cursor[0], np.empty(1)
    for at in range(len(factors.values)):
        gradient[at] = zero(logs)
    while spent < _CELLS_IN_A_TURN and _next_case(rows, findings) < rows.stop:
        plan = make_plan(factors, findings, asked, JOINT, ONCE, limits)
        row, log_total, cells = rows.cursor[0], NEEDS_STAGES, plan.cells
        if plan.status == TOO_LONG or (plan.status == READY and cells > len(gradient)):
            status = NEEDS_ROOM if plan.status == READY else TOO_LONG
            break
        if plan.status == READY:
            scales = new_scales(factors, findings, plan.loops, space)
            log_total, as_scaled = answer_of(plan.loops, values, logs, scales, total)
            if log_total > -math.inf:
                seed = (
                    math.log(weights[row]) - as_scaled
                    if logs
                    else weights[row] / math.exp(as_scaled)
                )
                gradient[start_of_answer(plan.loops)] = seed
                backward(plan.loops, values, gradient, logs, False, scales.factors)
        rows.log_totals[row], rows.cursor[0] = log_total, row + 1
        spent += cells - len(factors.values)
    if not _add_counts(space, counts):
        for row in range(first, rows.cursor[0]):
            rows.log_totals[row] = -math.inf
    return _end_of_turn(rows) if status == READY else (status, cells, 0.0)


@inlined
def _add_counts(space: Space, counts: Array) -> bool:
    """False, with nothing added, if a derivative overflowed after scaling."""
    values, gradient, logs, _ = space
    for at in range(len(counts)):
        if not gradient[at] < math.inf:
            return False
    for at in range(len(counts)):
        counts[at] += math.exp(values[at] + gradient[at]) if logs else values[at] * gradient[at]
    return True


@partial(Kernel, plans=True)
def complete_rows(
    factors: Factors,
    space: Space,
    limits: Limits,
    rows: Rows,
    wanted: Array,
    draws: Array,
) -> Outcome:
    """Fill each row's missing `wanted` cells: jointly at their most probable, or else drawn.

    `draws` is (cases, variables) of uniform numbers, or (cases, 0).
    """
    findings, asked = np.empty(len(rows.codes), np.int16), np.empty(len(wanted), np.int64)
    kind, spent = DRAW if draws.shape[1] else MAXIMUM, 0.0
    while spent < _CELLS_IN_A_TURN and _next_case(rows, findings) < rows.stop:
        row, count = rows.cursor[0], 0
        for variable in wanted:
            if findings[variable] == FREE:
                asked[count] = variable
                count += 1
        plan = make_plan(factors, findings, asked[:count], kind, ONCE, limits)
        if plan.status == TOO_LARGE:
            rows.log_totals[row] = NEEDS_STAGES
            return _end_of_turn(rows)
        if plan.status != READY:
            return plan.status, plan.cells, 0.0
        if plan.cells > len(space.values):
            return NEEDS_ROOM, plan.cells, 0.0
        scales = new_scales(factors, findings, plan.loops, space)
        rows.log_totals[row] = run_and_trace(
            plan.steps, plan.loops, space, scales, False, draws[row], findings
        )
        for at in range(count):
            rows.codes[asked[at], row] = findings[asked[at]]
        rows.cursor[0], spent = row + 1, spent + plan.cells
    return _end_of_turn(rows)
