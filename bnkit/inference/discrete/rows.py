"""Questions about every row of a table, on all cores.

`codes` has a row for each node and a column for each case. A case whose log-probability comes
back as -inf is impossible.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from bnkit.engine.factors import FREE, NOTHING
from bnkit.engine.kernels.batches import (
    Batch,
    complete_batch,
    draw_batch,
    expect_batch,
    score_batch,
)
from bnkit.engine.kernels.lanes import WIDTH, new_lanes
from bnkit.engine.kernels.row_by_row import Rows, complete_rows, expect_rows, score_rows
from bnkit.engine.limits import NEEDS_STAGES, READY, too_slow
from bnkit.engine.planning.plan import DRAW, JOINT, MAXIMUM, POSTERIOR, Plan
from bnkit.engine.planning.planner import PLANNING_TERMS
from bnkit.engine.request import Goal, Request
from bnkit.engine.staged import questions as staged
from bnkit.engine.staged.program import Program
from bnkit.engine.workspace import aligned
from bnkit.errors import ImpossibleEvidenceError
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.most_probable import most_probable
from bnkit.model.evidence import Findings, findings_of
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.memory import cell_limit
from bnkit.runtime.progress import report_progress
from bnkit.runtime.threads import in_parallel, spans
from bnkit.runtime.time_limit import time_limit

Result = TypeVar("Result")

_MOST_LANE_CELLS, _MOST_LANE_TERMS = 200_000, 2e7
_SHARES = 8  # of the rows; never the number of threads, which would change the order of sums
_TERMS_WORTH_A_THREAD = 2e6
_TERMS_BETWEEN_INTERRUPTS = 2e8
# Measured costs, in terms of one lane: of a term alone, and of planning a step.
_TERM_ALONE, _STEP_PLANNED = 6, 1600
_SECONDS_OF_A_HARD_CASE = 1.0


def score(lowered: Lowered, codes: Array, target: int | None) -> tuple[Array, Array]:
    """Each case's posterior for the target (cases, states), and whether it is possible.

    With no target, the second result is each case's log-probability.
    """
    asked, kind = (NOTHING, JOINT) if target is None else (np.array([target]), POSTERIOR)
    if target is not None:
        codes = codes.copy() if (codes[target] != FREE).any() else codes
        codes[target] = FREE
    codes, count, factors = lowered.with_links(codes), codes.shape[1], lowered.factors
    posteriors = np.empty((count, 1 if target is None else factors.sizes[target]))
    log_totals = np.full(count, -np.inf)
    weighted, plan = _shared_plan(lowered, codes, asked, kind)

    def work_on(span: slice) -> None:
        if plan:
            batch = Batch(codes, weighted, log_totals, span.start, span.stop)
            lanes = new_lanes(factors, plan, span.stop - span.start)
            score_batch.sized(plan.work * count)(factors, plan.loops, batch, lanes, posteriors)
        question = asked, kind, posteriors
        _each_row(lowered, score_rows, _rows(codes, log_totals, span), question, bool(plan))

    _spread(lowered, work_on, count, plan)
    for row, program in _large_cases(lowered, codes, log_totals, lambda c: Request(c, asked, kind)):
        log_totals[row] = _run(lowered, staged.joint, program, posteriors[row])
    return posteriors, log_totals


def log_joints(lowered: Lowered, codes: Array, target: int) -> Array:
    """log P(state, case) for each case and each state of the target, however small."""
    codes, columns = codes.copy(), []
    for state in range(lowered.factors.sizes[target]):
        codes[target] = state
        columns.append(score(lowered, codes, None)[1])
    return np.column_stack(columns)


def expected_counts(lowered: Lowered, codes: Array, weights: Array) -> tuple[Array, Array]:
    """The expected counts, laid out like the tables, and each case's log-probability."""
    codes, count, factors = lowered.with_links(codes), codes.shape[1], lowered.factors
    tables = factors.values[: factors.table_start[-1]]
    log_totals = np.full(count, -np.inf)
    weighted, plan = _shared_plan(lowered, codes, NOTHING, JOINT)

    def work_on(span: slice) -> Array:
        counts = np.zeros(len(tables))
        if plan:
            batch = Batch(codes, weighted, log_totals, span.start, span.stop)
            lanes = new_lanes(factors, plan, span.stop - span.start)
            gradient = aligned(lanes.values.size).reshape(lanes.values.shape)
            sums = np.zeros((len(tables), len(lanes.totals)))
            run = expect_batch.sized(3 * plan.work * count)
            run(factors, plan.loops, batch, lanes, weights, gradient, sums)
            if np.isfinite(slopes := sums.sum(axis=1)).all():
                counts += tables * slopes
            else:  # after scaling, the derivative at an impossible cell may overflow
                log_totals[span] = -np.inf
        rows = _rows(codes, log_totals, span)
        _each_row(lowered, expect_rows, rows, (weights, counts), bool(plan))
        return counts

    counts, own = sum(_spread(lowered, work_on, count, plan), 0 * tables), np.empty(len(tables))
    large = _large_cases(
        lowered, codes, log_totals, lambda c: Request(c, NOTHING, JOINT, Goal.COUNTS)
    )
    for row, program in large:
        log_totals[row] = _run(lowered, staged.expected_counts, program, own)
        if log_totals[row] > -np.inf:
            counts += weights[row] * own
    return counts, log_totals


def expected_counts_of(lowered: Lowered, findings: Findings) -> tuple[Array, float]:
    """As `expected_counts`, for one case, which may have soft findings."""
    codes, counts = lowered.encode(findings), np.zeros(lowered.factors.table_start[-1])
    rows = _rows(codes[:, None].copy(), np.full(1, -np.inf), slice(0, 1))
    terms, question = PLANNING_TERMS * lowered.size, (rows, np.ones(1), counts)
    lowered.engine.run(expect_rows, question, terms, findings.soft, with_gradient=True)
    if rows.log_totals[0] == NEEDS_STAGES:
        program = lowered.plans.program(Request(codes, NOTHING, JOINT, Goal.COUNTS))
        large = program, codes, counts
        rows.log_totals[0] = lowered.engine.run(staged.expected_counts, large, 0, findings.soft)
    return counts, float(rows.log_totals[0] + lowered.log_scale)


def complete(
    lowered: Lowered, codes: Array, wanted: Array, random: np.random.Generator | None = None
) -> tuple[Array, Array]:
    """The codes with each case's missing `wanted` cells filled in, and whether it is possible.

    They take their most probable joint state or, with `random`, a draw from their posterior.
    """
    (nodes, count), factors = codes.shape, lowered.factors
    draws = random.random((count, lowered.size)) if random else np.empty((count, 0))
    codes, log_totals = lowered.with_links(codes.copy()), np.full(count, -np.inf)
    wanted = np.array([*wanted, *lowered.determined_by(set(wanted.tolist()))], np.int64)
    gapped = wanted[(codes.min(axis=1, initial=0) < 0)[wanted]]
    weighted, plan = _shared_plan(lowered, codes, gapped, DRAW if random else MAXIMUM)

    def work_on(span: slice) -> None:
        if plan:
            batch = Batch(codes, weighted, log_totals, span.start, span.stop)
            lanes = new_lanes(factors, plan, span.stop - span.start, chooses=not random)
            kernel, rest = (
                (draw_batch, (plan.steps, draws)) if random else (complete_batch, (gapped,))
            )
            kernel.sized(2 * plan.work * count)(factors, plan.loops, batch, lanes, *rest)
        _each_row(
            lowered, complete_rows, _rows(codes, log_totals, span), (gapped, draws), bool(plan)
        )

    def request_for(case: Array) -> Request:
        return Request(case, gapped[case[gapped] < 0], DRAW, Goal.DRAWS, 1.0)

    _spread(lowered, work_on, count, plan)
    if random:
        for row, program in _large_cases(lowered, codes, log_totals, request_for):
            case = codes[:, row][None].copy()
            uniform = random.random((1, lowered.size + 1))
            log_totals[row] = _run(lowered, staged.draws, program, uniform, case)
            codes[gapped, row] = case[0, gapped]
    for row in np.flatnonzero(log_totals == NEEDS_STAGES).tolist():
        log_totals[row] = -np.inf
        with suppress(ImpossibleEvidenceError):
            findings, own = findings_of(lowered.model, codes[:nodes, row]), gapped[gapped < nodes]
            states, log_totals[row] = most_probable(lowered, findings, own.tolist())
            codes[own, row] = states[own]
    return codes[:nodes], log_totals


def _shared_plan(
    lowered: Lowered, codes: Array, asked: Array, kind: int
) -> tuple[Array, Plan | None]:
    """The variables that need weights, and one plan for all cases if that is the cheaper way."""
    count = codes.shape[1]
    if not count:
        return NOTHING, None
    weighted = np.flatnonzero(codes.max(axis=1) >= 0)
    about, shared_kind = asked, kind if kind in (MAXIMUM, DRAW) else JOINT
    if kind == MAXIMUM:
        # What every case shows may be summed or maximised alike, and maxima leave the order free.
        about = np.union1d(asked, np.flatnonzero(codes.min(axis=1) >= 0))
        weighted = np.union1d(weighted, asked)
    most_cells = min(_MOST_LANE_CELLS, cell_limit() / (3 * WIDTH))

    def plan_within(terms: float) -> Plan | None:
        if len(lowered.factors.values) > min(most_cells, 2 * terms):
            return None
        plan = lowered.planner.kept_plan(
            weighted, about, shared_kind, 2.0 ** math.ceil(math.log2(terms))
        )
        return (
            plan
            if plan.status == READY and plan.cells <= most_cells and plan.work < terms
            else None
        )

    least_alone = _STEP_PLANNED * (5 + lowered.size / 6)
    if plan := plan_within(least_alone):
        return weighted, plan
    cases = [codes[:, row].copy() for row in (0, count // 2, -1)]
    samples = [lowered.plans.small(Request(case, asked[case[asked] < 0], kind)) for case in cases]
    alone = [_TERM_ALONE * each.work + _STEP_PLANNED * len(each.loops.bounds) for each in samples]
    return weighted, plan_within(min(least_alone + sum(alone) / len(alone), _MOST_LANE_TERMS))


def _spread(
    lowered: Lowered, work_on: Callable[[slice], Result], count: int, plan: Plan | None
) -> list[Result]:
    terms = (plan.work if plan else _STEP_PLANNED * lowered.size) / _TERM_ALONE
    share = max(count / _SHARES, _TERMS_WORTH_A_THREAD / terms)
    size = WIDTH * (int(min(share, _TERMS_BETWEEN_INTERRUPTS / terms)) // WIDTH + 1)
    return list(in_parallel(work_on, spans(count, size)))


def _rows(codes: Array, log_totals: Array, span: slice) -> Rows:
    return Rows(codes, log_totals, span.start, span.stop, np.array([span.start]))


def _each_row(
    lowered: Lowered, kernel: Kernel, rows: Rows, question: tuple[Any, ...], only_logs: bool
) -> None:
    """Run a kernel on the cases that have no trustworthy answer yet."""
    waiting = np.count_nonzero(rows.log_totals[rows.start : rows.stop] == -np.inf)
    if waiting:
        lowered.engine.run(
            kernel,
            (rows, *question),
            PLANNING_TERMS * lowered.size,
            with_gradient=kernel is expect_rows,
            repeats=int(waiting),
            only_logs=only_logs,
        )


def _large_cases(
    lowered: Lowered, codes: Array, log_totals: Array, request_for: Callable[[Array], Request]
) -> Iterator[tuple[int, Program]]:
    """Each case that the kernels passed over, with its plan. Hard ones share the time limit."""
    rows = np.flatnonzero(log_totals == NEEDS_STAGES).tolist()
    seconds = 0.0
    for done, row in enumerate(rows):
        report_progress("Hard cases", done, len(rows))
        program = lowered.plans.program(request_for(codes[:, row].copy()))
        seconds += program.seconds
        mean = seconds / (done + 1)
        if mean > _SECONDS_OF_A_HARD_CASE and mean * (len(rows) - done) > time_limit():
            raise too_slow(mean * (len(rows) - done))
        yield row, program


def _run(lowered: Lowered, question: Callable[..., Any], program: Program, *rest: Array) -> float:
    return lowered.engine.run(question, (program, program.request.findings, *rest))
