"""Questions about every row of a table, on all cores.

`codes` has a row for each node and a column for each case. A case whose log-probability comes
back as -inf is impossible.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from bnkit.engine.factors import FREE, NOTHING
from bnkit.engine.kernels.lanes import WIDTH, Batch, expect_in_lanes, new_lanes, score_in_lanes
from bnkit.engine.kernels.row_by_row import Rows, complete_rows, expect_rows, score_rows
from bnkit.engine.planning.plan import JOINT, POSTERIOR, Plan
from bnkit.engine.planning.planner import PLANNING_TERMS
from bnkit.errors import ImpossibleEvidenceError, TooLargeError
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.most_probable import most_probable
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.memory import cell_limit
from bnkit.runtime.threads import in_parallel, spans, thread_count

Result = TypeVar("Result")

_MOST_LANE_CELLS = 200_000
_TERMS_WORTH_A_THREAD = 2e6
_TERMS_BETWEEN_INTERRUPTS = 2e8
# Measured costs, in terms of one lane: of a term alone, and of planning a step.
_TERM_ALONE, _STEP_PLANNED = 6, 1000


def score(lowered: Lowered, codes: Array, target: int | None) -> tuple[Array, Array]:
    """Each case's posterior for the target (cases, states), and whether it is possible.

    With no target, the second result is each case's log-probability.
    """
    asked, kind = (NOTHING, JOINT) if target is None else (np.array([target]), POSTERIOR)
    if target is not None:
        codes = codes.copy() if (codes[target] != FREE).any() else codes
        codes[target] = FREE
    codes, count = lowered.with_links(codes), codes.shape[1]
    posteriors = np.empty((count, 1 if target is None else lowered.factors.sizes[target]))
    log_totals = np.full(count, -np.inf)
    weighted, plan = _shared_plan(lowered, codes, asked, kind)

    def work_on(span: slice) -> None:
        if plan:
            lanes = new_lanes(plan, lowered.factors.values, span.stop - span.start)
            batch = Batch(codes, weighted, log_totals, span.start, span.stop)
            score_in_lanes.sized(plan.work * count)(
                lowered.factors, plan.loops, batch, lanes, posteriors
            )
        question = asked, kind, posteriors
        _each_row(
            lowered, score_rows, _rows(codes, log_totals, span), question, only_logs=bool(plan)
        )

    _spread(lowered, work_on, count, plan)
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
            lanes = new_lanes(plan, factors.values, span.stop - span.start)
            gradient = new_lanes(plan, np.empty(0), span.stop - span.start)
            sums = np.zeros((len(tables), lanes.shape[1]))
            batch = Batch(codes, weighted, log_totals, span.start, span.stop)
            run = expect_in_lanes.sized(3 * plan.work * count)
            run(factors, plan.loops, batch, weights, lanes, gradient, sums)
            counts += tables * sums.sum(axis=1)
        rows = _rows(codes, log_totals, span)
        _each_row(lowered, expect_rows, rows, (weights, counts), only_logs=bool(plan))
        return counts

    return sum(_spread(lowered, work_on, count, plan), np.zeros(len(tables))), log_totals


def complete(
    lowered: Lowered, codes: Array, wanted: Array, random: np.random.Generator | None = None
) -> tuple[Array, Array]:
    """The codes with each case's missing `wanted` cells filled in, and whether it is possible.

    They take their most probable joint state or, with `random`, a draw from their posterior.
    """
    nodes, count = codes.shape
    draws = random.random((count, lowered.size)) if random else np.empty((count, 0))
    codes, log_totals = lowered.with_links(codes.copy()), np.full(count, -np.inf)

    def work_on(span: slice) -> None:
        try:
            _each_row(lowered, complete_rows, _rows(codes, log_totals, span), (wanted, draws))
        except TooLargeError:
            if random:
                raise
            for row in span.start + np.flatnonzero(log_totals[span] == -np.inf):
                try:
                    findings = case_findings(codes[:nodes, row])
                    states, log_totals[row] = most_probable(lowered, findings, wanted.tolist())
                    codes[wanted, row] = states[wanted]
                except ImpossibleEvidenceError:
                    continue

    _spread(lowered, work_on, count, None)
    return codes[:nodes], log_totals


def case_findings(case: Array) -> Findings:
    return Findings({node: state for node, state in enumerate(case.tolist()) if state >= 0}, {})


def _shared_plan(
    lowered: Lowered, codes: Array, asked: Array, kind: int
) -> tuple[Array, Plan | None]:
    """The variables that any case shows, and one plan for all cases if that is the cheaper way."""
    count = codes.shape[1]
    if not count:
        return NOTHING, None
    weighted = np.flatnonzero(codes.max(axis=1) >= 0)
    try:
        plan = lowered.planner.kept_plan(weighted, asked)
    except TooLargeError:
        return weighted, None
    if plan.cells > min(_MOST_LANE_CELLS, cell_limit() / (3 * WIDTH)):
        return weighted, None
    if plan.work < _STEP_PLANNED * (10 + lowered.size / 5):
        return weighted, plan
    samples = [
        lowered.planner.plan(codes[:, row].copy(), asked, kind) for row in (0, count // 2, -1)
    ]
    alone = [_TERM_ALONE * each.work + _STEP_PLANNED * len(each.loops.bounds) for each in samples]
    return weighted, plan if plan.work < np.mean(alone) else None


def _spread(
    lowered: Lowered, work_on: Callable[[slice], Result], count: int, plan: Plan | None
) -> list[Result]:
    terms = (plan.work if plan else _STEP_PLANNED * lowered.size) / _TERM_ALONE
    share = max(count / thread_count(), _TERMS_WORTH_A_THREAD / terms)
    size = WIDTH * (int(min(share, _TERMS_BETWEEN_INTERRUPTS / terms)) // WIDTH + 1)
    return list(in_parallel(work_on, spans(count, size)))


def _rows(codes: Array, log_totals: Array, span: slice) -> Rows:
    return Rows(codes, log_totals, span.start, span.stop, np.array([span.start]))


def _each_row(
    lowered: Lowered, kernel: Kernel, rows: Rows, question: tuple[Any, ...], only_logs: bool = False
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
