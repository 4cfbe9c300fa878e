"""Questions about every row of a table, on all cores.

`codes` has a row for each node and a column for each case. A case whose log-probability comes
back as -inf is impossible.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from bnkit.errors import ImpossibleEvidenceError, TooLargeError
from bnkit.inference.engine import LONG, NOTHING, PLANNING_TERMS, Engine, make_way
from bnkit.inference.factors import FREE
from bnkit.inference.lanes import WIDTH, expect_in_lanes, new_lanes, score_in_lanes
from bnkit.inference.most_probable import most_probable
from bnkit.inference.plan import JOINT, NEEDS_COMPILING, POSTERIOR, READY, Plan
from bnkit.inference.row_by_row import complete_rows, expect_rows, score_rows
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.memory import cell_limit
from bnkit.runtime.threads import in_parallel, spans, stop_if_unwanted, thread_count

Result = TypeVar("Result")

_MOST_LANE_CELLS = 200_000
_TERMS_WORTH_A_THREAD = 2e6
_TERMS_BETWEEN_INTERRUPTS = 2e8
# Measured costs, in terms of one lane: of a term alone, and of planning a step.
_TERM_ALONE, _STEP_PLANNED = 6, 1000


def score(engine: Engine, codes: Array, target: int | None) -> tuple[Array, Array]:
    """Each case's posterior for the target (cases, states), and whether it is possible.

    With no target, the second result is each case's log-probability.
    """
    asked, kind = (NOTHING, JOINT) if target is None else (np.array([target]), POSTERIOR)
    if target is not None:
        codes = codes.copy() if (codes[target] != FREE).any() else codes
        codes[target] = FREE
    codes, count = engine.with_links(codes), codes.shape[1]
    posteriors = np.empty((count, 1 if target is None else engine.factors.sizes[target]))
    log_totals = np.full(count, -np.inf)
    weighted, plan = _shared_plan(engine, codes, asked, kind)

    def work_on(span: slice) -> None:
        if plan:
            lanes = new_lanes(plan, engine.factors.values, span.stop - span.start)
            score_in_lanes.sized(plan.work * count)(
                engine.factors, plan.loops, codes, weighted, lanes, posteriors, log_totals,
                span.start, span.stop,
            )  # fmt: skip
        for logs in (True,) if plan else (False, True):
            _each_row(engine, score_rows, codes, span, logs, log_totals, asked, kind, posteriors)

    _spread(engine, work_on, count, plan)
    return posteriors, log_totals


def log_joints(engine: Engine, codes: Array, target: int) -> Array:
    """log P(state, case) for each case and each state of the target, however small."""
    codes, columns = codes.copy(), []
    for state in range(engine.factors.sizes[target]):
        codes[target] = state
        columns.append(score(engine, codes, None)[1])
    return np.column_stack(columns)


def expected_counts(engine: Engine, codes: Array, weights: Array) -> tuple[Array, Array]:
    """The expected counts, laid out like the tables, and each case's log-probability."""
    codes, count, factors = engine.with_links(codes), codes.shape[1], engine.factors
    tables = factors.values[: factors.table_start[-1]]
    log_totals = np.full(count, -np.inf)
    weighted, plan = _shared_plan(engine, codes, NOTHING, JOINT)

    def work_on(span: slice) -> Array:
        counts = np.zeros(len(tables))
        if plan:
            lanes = new_lanes(plan, factors.values, span.stop - span.start)
            gradient = new_lanes(plan, np.empty(0), span.stop - span.start)
            sums = np.zeros((len(tables), lanes.shape[1]))
            expect_in_lanes.sized(3 * plan.work * count)(
                factors, plan.loops, codes, weighted, weights, lanes, gradient, sums, log_totals,
                span.start, span.stop,
            )  # fmt: skip
            counts += tables * sums.sum(axis=1)
        for logs in (True,) if plan else (False, True):
            _each_row(engine, expect_rows, codes, span, logs, log_totals, weights, counts)
        return counts

    return sum(_spread(engine, work_on, count, plan), np.zeros(len(tables))), log_totals


def complete(
    engine: Engine, codes: Array, wanted: Array, random: np.random.Generator | None = None
) -> tuple[Array, Array]:
    """The codes with each case's missing `wanted` cells filled in, and whether it is possible.

    They take their most probable joint state or, with `random`, a draw from their posterior.
    """
    nodes, count = codes.shape
    draws = random.random((count, engine.size)) if random else np.empty((count, 0))
    codes, log_totals = engine.with_links(codes.copy()), np.full(count, -np.inf)

    def work_on(span: slice) -> None:
        try:
            for logs in (False, True):
                _each_row(engine, complete_rows, codes, span, logs, log_totals, wanted, draws)
        except TooLargeError:
            if random:
                raise
            for row in span.start + np.flatnonzero(log_totals[span] == -np.inf):
                try:
                    findings = case_findings(codes[:nodes, row])
                    states, log_totals[row] = most_probable(engine, findings, wanted.tolist())
                    codes[wanted, row] = states[wanted]
                except ImpossibleEvidenceError:
                    continue

    _spread(engine, work_on, count, None)
    return codes[:nodes], log_totals


def case_findings(case: Array) -> Findings:
    return Findings({node: state for node, state in enumerate(case.tolist()) if state >= 0}, {})


def _shared_plan(
    engine: Engine, codes: Array, asked: Array, kind: int
) -> tuple[Array, Plan | None]:
    """The variables that any case shows, and one plan for all cases if that is the cheaper way."""
    count = codes.shape[1]
    if not count:
        return NOTHING, None
    weighted = np.flatnonzero(codes.max(axis=1) >= 0)
    try:
        plan = engine.kept_plan(weighted, asked)
    except TooLargeError:
        return weighted, None
    if plan.cells > min(_MOST_LANE_CELLS, cell_limit() / (3 * WIDTH)):
        return weighted, None
    if plan.work < _STEP_PLANNED * (10 + engine.size / 5):
        return weighted, plan
    samples = [engine.plan(codes[:, row].copy(), asked, kind) for row in (0, count // 2, -1)]
    alone = [_TERM_ALONE * each.work + _STEP_PLANNED * len(each.loops.bounds) for each in samples]
    return weighted, plan if plan.work < np.mean(alone) else None


def _spread(
    engine: Engine, work_on: Callable[[slice], Result], count: int, plan: Plan | None
) -> list[Result]:
    terms = (plan.work if plan else _STEP_PLANNED * engine.size) / _TERM_ALONE
    share = max(count / thread_count(), _TERMS_WORTH_A_THREAD / terms)
    size = WIDTH * (int(min(share, _TERMS_BETWEEN_INTERRUPTS / terms)) // WIDTH + 1)
    return list(in_parallel(work_on, spans(count, size)))


def _each_row(
    engine: Engine,
    kernel: Kernel,
    codes: Array,
    span: slice,
    logs: bool,
    log_totals: Array,
    *arguments: Any,
) -> None:
    """Run a kernel on the cases of a span that have no trustworthy answer yet."""
    rows = span.start + np.flatnonzero(log_totals[span] == -np.inf)
    copies = 2 if kernel is expect_rows else 1
    is_long = False  # whether the next row is a long job by itself
    while len(rows):
        stop_if_unwanted()
        workspace = engine.workspace(logs)
        workspace.reserve(0, with_gradient=copies > 1)
        if is_long:
            run: Callable[..., Any] = partial(engine.run, kernel, np.inf)
            turn, most_work = rows[:1], np.inf
        else:
            run, turn = kernel.sized(PLANNING_TERMS * engine.size * len(rows)), rows
            most_work = min(kernel.allowance() / len(rows), LONG)
        done, status, cells = run(
            engine.factors, codes, turn, workspace.values, workspace.gradient, logs,
            cell_limit() / copies, most_work, log_totals, *arguments,
        )  # fmt: skip
        rows = rows[done:]
        is_long = status == NEEDS_COMPILING or (is_long and not done)
        if status != READY:
            make_way(status, cells, kernel, workspace, copies)
        elif not len(rows):
            workspace.release()
