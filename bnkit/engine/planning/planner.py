"""Makes plans for one set of shapes, and keeps those that serve many questions."""

import math
from collections.abc import Hashable

import numpy as np

from bnkit.engine.factors import FREE, NOTHING, WEIGHTED, Factors
from bnkit.engine.limits import READY, TOO_LARGE, require_room, too_large
from bnkit.engine.planning.plan import JOINT, ONCE, Plan, make_plan
from bnkit.errors import TooLargeError
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.memory import cell_limit

PLANNING_TERMS = 60  # what planning costs for each variable, in terms of arithmetic

_REUSED = 30.0  # the effort that is worth spending on a plan that is kept
_SMALL_PLAN_TERMS = 20_000  # for each variable; below this, planning afresh cannot pay
_MOST_KEPT_PLANS = 8

_make_plan = Kernel(make_plan)


class Planner:
    """A kept plan depends on the shapes alone, so it suits any numbers in the tables."""

    def __init__(self, factors: Factors) -> None:
        self._factors, self._size = factors, len(factors.sizes)
        self._kept: dict[Hashable, Plan | TooLargeError] = {}
        self._small_plan: Plan | None = None

    def plan(
        self, codes: Array, asked: Array = NOTHING, kind: int = JOINT, effort: float = ONCE
    ) -> Plan:
        run = _make_plan.sized(PLANNING_TERMS * self._size)
        while True:
            limits = float(cell_limit()), _make_plan.allowance()
            plan: Plan = run(self._factors, codes, asked, kind, effort, *limits)
            if plan.status == READY:
                return plan
            if plan.status == TOO_LARGE:
                raise too_large(plan.cells)
            run = _make_plan.sized(math.inf)

    def kept_plan(self, weighted: Array | None = None, asked: Array = NOTHING) -> Plan:
        """One well-searched plan for any findings on the `weighted` variables, or on all."""
        key = (None if weighted is None else weighted.tobytes(), asked.tobytes(), cell_limit())
        plan = self._kept.get(key)
        if plan is None:
            codes = np.full(self._size, FREE, np.int16)
            codes[slice(None) if weighted is None else weighted] = WEIGHTED
            try:
                plan = self.plan(codes, asked, JOINT, _REUSED)
            except TooLargeError as refusal:
                plan = refusal.with_traceback(None)
            if len(self._kept) >= _MOST_KEPT_PLANS:
                self._kept.clear()
            self._kept[key] = plan
        if isinstance(plan, TooLargeError):
            raise TooLargeError(*plan.args)
        return plan

    def plan_for_all(self, codes: Array, copies: int) -> Plan:
        """A plan in which every unobserved variable is weighted, with room for its `copies`.

        The kept plan costs no planning. A large one is worth setting against a new plan, in
        which the hard findings cut the graph.
        """
        if self._small_plan and self._small_plan.cells * copies <= cell_limit():
            return self._small_plan
        try:
            kept = self.kept_plan()
        except TooLargeError:
            kept = None
        if kept and kept.cells * copies > cell_limit():
            kept = None
        if kept and kept.work < _SMALL_PLAN_TERMS * self._size:
            self._small_plan = kept
        if kept and (kept is self._small_plan or not self._cuts_graph(codes)):
            return kept
        try:
            fresh = self.plan(np.where(codes >= 0, codes, WEIGHTED).astype(np.int16))
            require_room(fresh.cells * copies)
        except TooLargeError:
            if kept:
                return kept
            raise
        return kept if kept and kept.work < fresh.work else fresh

    def _cuts_graph(self, codes: Array) -> bool:
        is_parent = np.bincount(self._factors.family) > 1
        return bool((codes[is_parent] >= 0).any())
