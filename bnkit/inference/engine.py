"""A model's factors, with the memory that plans run in and the limits that they run under."""

import copy
import math
import threading
from collections.abc import Hashable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from bnkit.errors import TooLargeError
from bnkit.inference.factors import FREE, WEIGHTED, Factors, flatten, starts
from bnkit.inference.plan import JOINT, NEEDS_COMPILING, NEEDS_ROOM, ONCE, READY, Plan, make_plan
from bnkit.model.evidence import Findings
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.memory import HOW_TO_RAISE, cell_limit, describe_cells
from bnkit.runtime.threads import interruptibly

NOTHING = np.empty(0, np.int64)
PLANNING_TERMS = 60  # what planning costs for each variable, in terms of arithmetic

LONG = 5e7  # terms, past which a call must not keep Ctrl-C waiting

_REUSED = 30.0  # the effort that is worth spending on a plan that is kept
_SMALL_PLAN_TERMS = 20_000  # for each variable; below this, planning afresh cannot pay
_MOST_KEPT_PLANS = 8
_MOST_KEPT_CELLS = 2**26

_make_plan = Kernel(make_plan)


class Workspace:
    """The arrays that one thread runs plans in. They start with the tables, and grow."""

    def __init__(self, factors: Factors, logs: bool) -> None:
        self.logs = logs
        with np.errstate(divide="ignore"):
            self._tables = np.log(factors.values) if logs else factors.values
        self._weight_start = factors.weight_start
        self.values = self._tables.copy()
        self.gradient = np.zeros(0)

    def reserve(self, cells: float, with_gradient: bool = False) -> None:
        if cells > len(self.values):
            grown = np.empty(int(cells + min(cells, 2**20)))
            grown[: len(self._tables)] = self.values[: len(self._tables)]
            self.values = grown
        if with_gradient and len(self.gradient) < len(self.values):
            self.gradient = np.zeros(len(self.values))

    def release(self) -> None:
        """Give back memory that is too much to keep between questions."""
        if len(self.values) > _MOST_KEPT_CELLS + len(self._tables):
            self.values, self.gradient = self._tables.copy(), np.zeros(0)

    def take(self, cells: float) -> Array:
        """The results of a plan, for a caller that will go on reading them."""
        values = self.values
        self.release()
        return values[: int(cells)].copy() if values is self.values else values

    def weigh(self, soft: dict[int, Array]) -> float:
        """Write soft findings, scaled to at most 1, and return the log of the scale."""
        log_scale = 0.0
        for variable, weights in soft.items():
            start, top = self._weight_start[variable], weights.max()
            with np.errstate(divide="ignore"):
                scaled = np.log(weights) - math.log(top) if self.logs else weights / top
            self.values[start : start + len(weights)] = scaled
            log_scale += math.log(top)
        return log_scale


class _Workspaces(threading.local):
    def __init__(self) -> None:
        self.by_logs: dict[bool, Workspace] = {}


class Engine:
    """Plans are immutable and each thread has its own workspace, so threads may share an engine."""

    def __init__(self, model: Model) -> None:
        model.require_ready()
        self.model = model
        self.factors, self.chains = flatten(model)
        self.size = len(self.factors.sizes)
        self._no_findings = np.full(self.size, FREE, np.int16)
        self._kept_plans: dict[Hashable, Plan | TooLargeError] = {}
        self._small_plan: Plan | None = None
        self._workspaces = _Workspaces()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_workspaces": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _workspaces=_Workspaces())

    def with_values(self, values: Array) -> "Engine":
        """An engine with other numbers in the same tables, which shares this one's plans."""
        twin = copy.copy(self)
        can_fail = np.ones_like(self.factors.can_fail)
        twin.factors = self.factors._replace(values=values, can_fail=can_fail)
        return twin

    @cached_property
    def states_of(self) -> list[slice]:
        """Where each variable's states are, when all are laid end to end."""
        return [slice(*ends) for ends in pairwise(starts(self.factors.sizes).tolist())]

    def workspace(self, logs: bool) -> Workspace:
        spaces = self._workspaces.by_logs
        return spaces.get(logs) or spaces.setdefault(logs, Workspace(self.factors, logs))

    def run(self, kernel: Kernel, terms: float, *arguments: Any) -> Any:
        """Call a kernel on this thread's workspace."""
        if terms < LONG:
            return kernel.sized(terms)(*arguments)
        try:
            return interruptibly(kernel.sized(terms), *arguments)
        except BaseException:
            self._workspaces.by_logs.clear()  # the kernel may still be writing there
            raise

    def encode(self, findings: Findings) -> Array:
        """A finding for every variable."""
        codes = self._no_findings.copy()
        cells = codes.data  # a memoryview sets single cells in half the time
        for variable, state in findings.hard.items():
            cells[variable] = state
        for variable in findings.soft:
            cells[variable] = WEIGHTED
        return self.with_links(codes) if self.chains else codes

    def with_links(self, codes: Array) -> Array:
        """Add what findings imply inside noisy nodes: at the mildest grade, so is every link.

        `codes` has an entry for each node, or a row for each node and a column for each case.
        """
        if len(codes) < self.size:
            links = np.full((self.size - len(codes), *codes.shape[1:]), FREE, np.int16)
            codes = np.concatenate([codes, links])
        for node, chain in self.chains.items():
            if noisy := self.model.nodes[node].noisy:
                codes[chain[:-1]] = np.where(codes[node] == noisy.grades[0], 0, FREE)
        return codes

    def soften(self, findings: Findings, variables: Array | list[int]) -> Findings:
        """The same evidence, with weights in place of hard findings on these variables."""
        if findings.hard.keys().isdisjoint(variables):
            return findings
        moved = {int(v): findings.weights(self.model, v) for v in variables if v in findings.hard}
        hard = {node: state for node, state in findings.hard.items() if node not in moved}
        return Findings(hard, findings.soft | moved)

    def plan(
        self, codes: Array, asked: Array = NOTHING, kind: int = JOINT, effort: float = ONCE
    ) -> Plan:
        while True:
            run = _make_plan.sized(PLANNING_TERMS * self.size)
            limits = float(cell_limit()), _make_plan.allowance()
            plan: Plan = run(self.factors, codes, asked, kind, effort, *limits)
            if plan.status == READY:
                return plan
            make_way(plan.status, plan.cells, _make_plan)

    def kept_plan(self, weighted: Array | None = None, asked: Array = NOTHING) -> Plan:
        """One well-searched plan for any findings on the `weighted` variables, or on all."""
        key = (None if weighted is None else weighted.tobytes(), asked.tobytes(), cell_limit())
        plan = self._kept_plans.get(key)
        if plan is None:
            codes = self._no_findings.copy()
            codes[slice(None) if weighted is None else weighted] = WEIGHTED
            try:
                plan = self.plan(codes, asked, JOINT, _REUSED)
            except TooLargeError as refusal:
                plan = refusal.with_traceback(None)
            if len(self._kept_plans) >= _MOST_KEPT_PLANS:
                self._kept_plans.clear()
            self._kept_plans[key] = plan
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
        if kept and kept.work < _SMALL_PLAN_TERMS * self.size:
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
        is_parent = np.bincount(self.factors.family) > 1
        return bool((codes[is_parent] >= 0).any())


def make_way(
    status: int, cells: float, kernel: Kernel, workspace: Workspace | None = None, copies: int = 1
) -> None:
    """Remove whatever stopped a kernel, so that it can be called again, or refuse the job."""
    if status == NEEDS_COMPILING:
        kernel.sized(math.inf)
    elif status == NEEDS_ROOM and workspace:
        workspace.reserve(cells, with_gradient=copies > 1)
    else:
        raise _too_large(cells * copies)


def require_room(cells: float) -> None:
    if cells > cell_limit():
        raise _too_large(cells)


def _too_large(cells: float) -> TooLargeError:
    return TooLargeError(
        f"the best plan found for an exact answer needs at least {describe_cells(cells)} of "
        f"memory, over the limit of {describe_cells(cell_limit())}. For a posterior, ask for an "
        "approximate one with method='weighting', 'gibbs', 'loopy' or 'variational'. Otherwise "
        f"observe more nodes, or {HOW_TO_RAISE}"
    )
