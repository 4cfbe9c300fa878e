"""Which plan a question gets: a small one that runs in one call, or a large one in stages."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from bnkit.engine.factors import NOTHING, WEIGHTED, Factors
from bnkit.engine.limits import READY
from bnkit.engine.planning.plan import BOUND, JOINT, Plan
from bnkit.engine.planning.planner import Planner
from bnkit.engine.request import Goal, Request
from bnkit.engine.staged.program import Program, make_program
from bnkit.errors import TooLargeError
from bnkit.runtime.arrays import Array
from bnkit.runtime.memory import cell_limit
from bnkit.runtime.time_limit import time_limit

# The most terms of a small plan: so many, and so many more for each variable. Making a large plan
# takes about as long as the first pair, and running one adds about as much as the second.
MOST_WORK = 1e7, 1e5
MOST_KEPT_WORK = 1e5, 1.5e3
_MOST_WORK_OF_KEPT_PROGRAM = 2e9
_SECONDS_TO_PLAN = 2e-5  # for each variable; below this, planning afresh cannot pay
_SECONDS_TO_PLAN_STAGES = 1e-3
_SECONDS_OF_TERM = 2e-9  # in a small plan, there and back
_ONCE, _REUSED = 0.4, 10.0  # the share of one run's time to spend on the search
_MOST_KEPT_PROGRAMS = 8
_FEW_VARIABLES, _FEW_ENTRIES, _TERMS_TO_PLAN = 80, 5000, 80


class Plans:
    """Large plans leave out what zeros rule out, so they belong to one set of numbers."""

    def __init__(self, factors: Factors, planner: Planner) -> None:
        self._factors, self.planner, self._size = factors, planner, len(factors.sizes)
        self.most_work = min(MOST_WORK[0] + MOST_WORK[1] * self._size, 2e8)
        self._programs: dict[Hashable, Program | TooLargeError] = {}
        self._by_target: dict[int, Plan | None] = {}
        self._small: Plan | None = None

    def for_one(self, request: Request, copies: int = 1) -> Plan | Program:
        """A small plan needs room for so many `copies` of its tables."""
        plan = self.small(request, copies)
        return plan if plan.status == READY else self.program(request)

    def small(self, request: Request, copies: int = 1) -> Plan:
        """Its status says whether there is one. Its work is known in any case."""
        findings, asked, kind = request[:3]
        return self.planner.attempt(findings, asked, kind, self.most_work, cell_limit() / copies)

    def program(self, request: Request, effort: float = _ONCE) -> Program:
        findings, asked, *rest = request
        key = findings.tobytes(), asked.tobytes(), *rest, effort, cell_limit(), time_limit()
        program = self._programs.get(key)
        if program is None:
            try:
                program = make_program(self._factors, request, effort, time_limit())
            except TooLargeError as refusal:
                program = refusal.with_traceback(None)
            if len(self._programs) >= _MOST_KEPT_PROGRAMS:
                self._programs.clear()
            self._programs[key] = program
        if isinstance(program, TooLargeError):
            raise TooLargeError(*program.args)
        return program

    def for_target(self, target: int) -> Plan | None:
        """A plan for one variable's posterior under any findings, if it is quicker than planning."""
        if target not in self._by_target:
            plan = None
            if self._size <= _FEW_VARIABLES and len(self._factors.values) <= _FEW_ENTRIES:
                codes = np.full(self._size, WEIGHTED, np.int16)
                most_work = _TERMS_TO_PLAN * self._size + 1000
                plan = self.planner.attempt(codes, np.array([target]), JOINT, most_work)
            self._by_target[target] = plan if plan and plan.status == READY else None
        return self._by_target[target]

    def always(self) -> Plan | None:
        """The small plan that `for_all` has found to suit any findings, if it has."""
        return self._small if self._small and 2 * self._small.cells <= cell_limit() else None

    def for_all(self, codes: Array, goal: Goal) -> Plan | Program:
        """A plan in which every unobserved variable is weighted.

        One that is kept, for any findings, costs no planning. If it is slow it is worth setting
        against a new plan, in which the hard findings cut the graph.
        """
        if small := self.always():
            return small
        most_work = MOST_KEPT_WORK[0] + MOST_KEPT_WORK[1] * self._size
        small = self.planner.kept_plan(None, NOTHING, JOINT, most_work)
        if small.status == READY and 2 * small.cells <= cell_limit():
            self._small = small
            return small
        copies, is_observed = 1 if goal is Goal.BEST else 2, codes >= 0
        own = _about_all(np.where(is_observed, codes, WEIGHTED), goal)
        if small.work > _MOST_WORK_OF_KEPT_PROGRAM or 2 * is_observed.sum() > self._size:
            return self.for_one(own, copies)
        try:
            kept = self.program(_about_all(np.full(self._size, WEIGHTED), goal), _REUSED)
        except TooLargeError:
            return self.for_one(own, copies)
        cuts_graph = is_observed[self.is_parent].any()
        if kept.seconds < _SECONDS_TO_PLAN * self._size or not cuts_graph:
            return kept
        if kept.seconds > _SECONDS_TO_PLAN_STAGES * self._size:
            return self.for_one(own, copies)
        fresh = self.small(own, copies)
        is_quicker = fresh.status == READY and fresh.work * _SECONDS_OF_TERM < kept.seconds
        return fresh if is_quicker else kept

    @cached_property
    def is_parent(self) -> Array:
        return np.bincount(self._factors.family) > 1


def _about_all(findings: Array, goal: Goal) -> Request:
    if goal is Goal.BEST:
        return Request(findings.astype(np.int16), np.flatnonzero(findings < 0), BOUND, goal)
    return Request(findings.astype(np.int16), NOTHING, JOINT, goal)
