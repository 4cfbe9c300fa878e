"""The one way to run a kernel: with a workspace, within the limits, in logarithms if need be."""

import math
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from bnkit.engine.factors import Factors, floors_of
from bnkit.engine.limits import NEEDS_ROOM, READY, TOO_LARGE, TOO_LONG, too_large
from bnkit.engine.planning.planner import Planner
from bnkit.engine.workspace import Space, Workspace
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.memory import cell_limit
from bnkit.runtime.threads import interruptibly, stop_if_unwanted

_LONG = 5e7  # terms, past which a call must not keep Ctrl-C waiting
_IMPOSSIBLE = -math.inf


class _Workspaces(threading.local):
    def __init__(self) -> None:
        self.by_logs: dict[bool, Workspace] = {}


class Engine:
    """Plans are immutable and each thread has its own workspace, so threads may share an engine."""

    def __init__(
        self, factors: Factors, planner: Planner | None = None, keeps: bool = False
    ) -> None:
        self.factors, self.planner, self._keeps = factors, planner or Planner(factors), keeps
        self._workspaces = _Workspaces()
        self.last_space: Space | None = None  # only if it `keeps`

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.factors, self.planner)

    def with_values(self, values: Array) -> "Engine":
        """An engine with other numbers in the same tables, which shares this one's plans."""
        can_fail = np.ones_like(self.factors.can_fail)
        floors = floors_of(values, self.factors.table_start)
        factors = self.factors._replace(values=values, can_fail=can_fail, floors=floors)
        return Engine(factors, self.planner)

    def keeping(self) -> "Engine":
        """An engine for one caller, who reads its `last_space` or runs it many times over."""
        return Engine(self.factors, self.planner, keeps=True)

    def run(
        self,
        kernel: Kernel,
        question: tuple[Any, ...],
        terms: float,
        weights: Mapping[int, Array] | None = None,
        with_gradient: bool = False,
        repeats: float = 1,
        only_logs: bool = False,
    ) -> float:
        """Call `kernel(factors, space, most_cells, most_work, *question)` until it has an answer.

        The kernel writes that into arrays of the question. It returns a status, the cells that it
        needs, and the log of the evidence's probability, or -inf if that is too small to trust. Then
        it runs again on logarithms, where -inf means impossible. `run` returns the last of these logs.

        `terms` is the work of a call, and the caller expects so many `repeats` of it.
        """
        workspaces = self._workspaces.by_logs
        most_cells = cell_limit() / (2 if with_gradient else 1)
        call: Callable[..., Any] | None = kernel.compiled
        most_work = _LONG
        if call is None or kernel.mode == "never":
            call, most_work = (
                kernel.sized(terms * repeats),
                min(kernel.allowance() / repeats, _LONG),
            )
        if terms > _LONG:
            call, most_work = partial(self._interruptibly, call), math.inf
        for logs in (True,) if only_logs else (False, True):
            workspace = workspaces.get(logs)
            if workspace is None:
                workspace = workspaces[logs] = Workspace(self.factors, logs)
            log_scale = workspace.weigh(weights) if weights else 0.0
            while True:
                status, cells, log_total = call(
                    self.factors, workspace.space, most_cells, most_work, *question
                )
                if status == READY:
                    break
                if status == TOO_LARGE:
                    raise too_large(2 * cells if with_gradient else cells)
                if status == NEEDS_ROOM:
                    workspace.reserve(cells, with_gradient)
                elif status == TOO_LONG:
                    call, most_work = partial(self._interruptibly, kernel.sized(math.inf)), math.inf
                stop_if_unwanted()
            if self._keeps:
                self.last_space = workspace.space
            elif workspace.is_large:
                del workspaces[logs]
            if log_total > _IMPOSSIBLE:
                break
        return float(log_total + log_scale)

    def _interruptibly(self, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return interruptibly(call, *arguments)
        except BaseException:
            self._workspaces.by_logs.clear()  # the kernel may still be writing there
            raise
