"""Makes small plans for one set of shapes, and keeps those that serve many questions."""

import math
from collections.abc import Hashable

import numpy as np

from bnkit.engine.factors import FREE, NOTHING, WEIGHTED, Factors
from bnkit.engine.limits import READY, TOO_LONG, Limits, too_large
from bnkit.engine.planning.plan import JOINT, ONCE, Plan, make_plan
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.memory import cell_limit

PLANNING_TERMS = 60  # what planning costs for each variable, in terms of arithmetic

_OFTEN, _REUSED = 0.25, 30.0  # the effort for one of many plans that are kept, and for a single one
_MOST_KEPT_PLANS = 8
_SEARCHED_IN_A_TERM = 10  # units of effort, in the time of one interpreted term

_make_plan = Kernel(make_plan, plans=True)


class Planner:
    """A kept plan depends on the shapes alone, so it suits any numbers in the tables."""

    def __init__(self, factors: Factors) -> None:
        self._factors, self._size = factors, len(factors.sizes)
        self._kept: dict[Hashable, Plan] = {}

    def plan(self, codes: Array, asked: Array = NOTHING, kind: int = JOINT) -> Plan:
        """However long it runs, for a caller that has no use for a large plan."""
        plan = self.attempt(codes, asked, kind, math.inf, effort=_OFTEN)
        if plan.status != READY:
            raise too_large(plan.cells)
        return plan

    def attempt(
        self,
        codes: Array,
        asked: Array,
        kind: int,
        most_work: float,
        most_cells: float | None = None,
        effort: float = ONCE,
    ) -> Plan:
        """A plan that is READY, or else TOO_LARGE and empty."""
        run = _make_plan.sized(PLANNING_TERMS * self._size)
        while True:
            patience = _make_plan.allowance() * _SEARCHED_IN_A_TERM / effort
            limits = Limits(float(most_cells or cell_limit()), float(most_work), patience)
            plan: Plan = run(self._factors, codes, asked, kind, effort, limits)
            if plan.status != TOO_LONG:
                return plan
            run = _make_plan.sized(math.inf)

    def kept_plan(self, weighted: Array | None, asked: Array, kind: int, most_work: float) -> Plan:
        """One well-searched attempt, for any findings on the `weighted` variables, or on all."""
        shown = None if weighted is None else weighted.tobytes()
        key = shown, asked.tobytes(), kind, most_work, cell_limit()
        plan = self._kept.get(key)
        if plan is None:
            codes = np.full(self._size, FREE, np.int16)
            codes[slice(None) if weighted is None else weighted] = WEIGHTED
            plan = self.attempt(codes, asked, kind, most_work, effort=_REUSED)
            if len(self._kept) >= _MOST_KEPT_PLANS:
                self._kept.clear()
            self._kept[key] = plan
        return plan
