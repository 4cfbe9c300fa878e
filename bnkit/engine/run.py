"""The one way to run a plan: with a workspace, within the limits, in logarithms if need be."""

import math
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from bnkit.engine.factors import Factors, floors_of
from bnkit.engine.limits import IMPOSSIBLE, NEEDS_ROOM, READY, TOO_LONG, Limits
from bnkit.engine.planning.planner import Planner
from bnkit.engine.plans import Plans
from bnkit.engine.workspace import Space, Workspace
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.memory import cell_limit
from bnkit.runtime.threads import interruptibly, stop_if_unwanted

_LONG = 5e7  # terms, past which a call must not keep Ctrl-C waiting
_FAINT = 1e-290


class _Workspaces(threading.local):
    def __init__(self) -> None:
        self.by_logs: dict[bool, Workspace] = {}
        # Apart, as a large plan leaves its inputs there.
        self.for_stages: dict[bool, Workspace] = {}


class Engine:
    """Plans are immutable and each thread has its own workspace, so threads may share an engine."""

    def __init__(
        self,
        factors: Factors,
        plans: Plans | None = None,
        keeps: bool = False,
        log_values: Array | None = None,
    ) -> None:
        """With `log_values`, some cells are too small for a double, so it runs only on these."""
        self.factors, self._keeps, self.log_values = factors, keeps, log_values
        self.plans = plans or Plans(factors, Planner(factors))
        self._workspaces = _Workspaces()
        self._limits = Limits(0.0, 0.0, 0.0)
        self.last_space: Space | None = None  # only if it `keeps`

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (
            self.factors,
            Plans(self.factors, self.plans.planner),
            False,
            self.log_values,
        )

    def with_values(self, values: Array) -> "Engine":
        """An engine with other numbers in the same tables, which shares this one's small plans."""
        can_fail = np.ones_like(self.factors.can_fail)
        floors = floors_of(values, self.factors.table_start)
        factors = self.factors._replace(values=values, can_fail=can_fail, floors=floors)
        return Engine(factors, Plans(factors, self.plans.planner))

    def with_last_tables(self, logs: Array) -> "Engine":
        """As `with_values`, from the logarithms of the last cells of the tables, none above 0."""
        values, end = self.factors.values.copy(), self.factors.table_start[-1]
        own = values[end - len(logs) : end]
        np.exp(logs, out=own)
        if not len(faint := np.flatnonzero((own < _FAINT) & (logs > -math.inf))):
            return self.with_values(values)
        # Plans read the plain cells, to find zeros and rows that are alike. These are neither.
        own[faint] = _FAINT * (1 + faint / len(logs))
        engine = self.with_values(values)
        with np.errstate(divide="ignore"):
            engine.log_values = np.log(values)
        engine.log_values[end - len(logs) : end] = logs
        return engine

    def keeping(self) -> "Engine":
        """An engine for one caller, who reads its `last_space` or runs it many times over."""
        return Engine(self.factors, self.plans, True, self.log_values)

    def run(
        self,
        kernel: Kernel | Callable[..., Any],
        question: tuple[Any, ...],
        terms: float = 0,
        weights: Mapping[int, Array] | None = None,
        with_gradient: bool = False,
        repeats: float = 1,
        only_logs: bool = False,
    ) -> float:
        """Call `kernel(factors, space, limits, *question)` until it has an answer.

        The kernel writes that into arrays of the question. It returns a status, the cells that it
        needs, and the log of the evidence's probability, or -inf if that is too small to trust. Then
        it runs again on logarithms, where -inf means impossible. `run` returns the last of these logs.

        `terms` is the work of a call, and the caller expects so many `repeats` of it. A function of
        `staged/questions.py` takes the place of a kernel for a large plan, and gets the whole workspace.
        """
        workspaces, limits = self._workspaces.by_logs, self._limits
        most_cells = cell_limit() / 2 if with_gradient else cell_limit()
        if limits.cells != most_cells:
            limits = self._limits = Limits(float(most_cells), self.plans.most_work, _LONG)
        call: Any = kernel
        if is_staged := not isinstance(call, Kernel):
            workspaces = self._workspaces.for_stages
        elif call.compiled is None or terms > _LONG or call.mode == "never":
            call, limits = _suited(call, limits, terms, repeats)
        else:
            call = call.compiled
        for logs in (True,) if only_logs or self.log_values is not None else (False, True):
            workspace = workspaces.get(logs)
            if workspace is None:
                workspace = workspaces[logs] = Workspace(self.factors, logs, self.log_values)
            log_scale = workspace.weigh(weights) if weights else 0.0
            while True:
                space = workspace if is_staged else workspace.space
                try:
                    status, cells, log_total = call(self.factors, space, limits, *question)
                except BaseException:
                    workspaces.clear()  # a thread may still be writing there
                    raise
                if status <= READY:
                    break
                if status == NEEDS_ROOM:
                    workspace.reserve(cells, with_gradient)
                elif status == TOO_LONG and isinstance(kernel, Kernel):
                    call, limits = _suited(kernel, limits, math.inf, repeats)
                stop_if_unwanted()
            if self._keeps:
                self.last_space = workspace.space
            elif workspace.is_large:
                del workspaces[logs]
            if log_total > -math.inf or status == IMPOSSIBLE:
                break
        return float(log_total + log_scale)


def _suited(
    kernel: Kernel, limits: Limits, terms: float, repeats: float
) -> tuple[Callable[..., Any], Limits]:
    """The kernel at the speed that the work calls for, and how much it may take on at that speed."""
    call = kernel.sized(terms * repeats)
    if terms > _LONG:
        return partial(interruptibly, call), limits._replace(patience=math.inf)
    return call, limits._replace(patience=min(kernel.allowance() / repeats, _LONG))
