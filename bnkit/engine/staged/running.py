"""Running a large plan: slice after slice, stage after stage, with its large products on all cores."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from bnkit.engine.kernels.stages import Ledger, Stage, new_ledger, run_stage
from bnkit.engine.kernels.tiles import COLUMNS, Bench
from bnkit.engine.kernels.traceback import Worked, trace_cases
from bnkit.engine.planning.contractions import INPUTS
from bnkit.engine.staged.program import TERMS_IN_A_STAGE, Program, Run
from bnkit.engine.staged.tree import MOST_AXES
from bnkit.engine.workspace import Workspace
from bnkit.runtime.arrays import Array
from bnkit.runtime.progress import report_progress
from bnkit.runtime.threads import Pool, in_parallel, spans, thread_count

_TERMS_OF_PRODUCT = 100  # of bookkeeping
_COST_OF_LOGS = 16  # times that of plain numbers

Slice = tuple[int, ...]  # for each sliced variable, which of its remaining states


def cells_for(program: Program) -> int:
    return program.cells + thread_count() * program.scratch


class Runner:
    """Holds the threads for as long as its `with` block lasts."""

    def __init__(self, program: Program, workspace: Workspace) -> None:
        self._workspace, space = workspace, workspace.space
        self.program, self.values, self.logs = program, space.values, space.logs
        self._bits, self._stack = space.values.view(np.uint64), ExitStack()
        threads = thread_count() if any(run.tasks for run in program.runs) else 1
        self._benches = [self._bench(thread) for thread in range(threads)]
        self._pool = self._stack.enter_context(Pool(threads - 1)) if threads > 1 else None
        self._total = math.prod(program.slices)
        terms = program.work + _TERMS_OF_PRODUCT * len(program.tiles.tables)
        self._call = run_stage.sized(self._total * terms)
        self._done = 0.0
        self._last: Slice | None = None
        self.ledger: Ledger  # of the last slice
        self.sources: Array

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *raised: Any) -> None:
        self._stack.__exit__(*raised)

    def each_slice(self) -> Iterator[Slice]:
        """Each has run when it is given, and its tables stay until the next is asked for."""
        for chosen in np.ndindex(self.program.slices):
            self.run(chosen)
            yield chosen

    def run(self, chosen: Slice) -> None:
        program, start = self.program, int(self.program.tiles.starts[0])
        self._last, self.sources = chosen, program.sources_in(chosen)
        inputs = self.values[start : start + len(self.sources)]
        first = program.first_weight if self._workspace.loaded_for is program else 0
        np.take(self.values[:start], self.sources[first:], out=inputs[first:], mode="clip")
        self._workspace.loaded_for = None
        self.ledger = new_ledger(program.floors, len(program.tiles.starts))
        for run in program.runs:
            if run.tasks:
                self._share(run)
            else:
                self._run(Stage(run.first, run.end, 0, 2**62, True), 0)
                self._report(run.terms)
        if not program.sliced and (self.ledger.scaled_by[: len(program.floors)] == 1).all():
            self._workspace.loaded_for = program

    def trace(self, number: int, uniform: Array) -> Array:
        """States (cases, variables) from the slice of this number: drawn, or with no columns the best."""
        program = self.program
        chosen = tuple(map(int, np.unravel_index(number, program.slices)))
        if chosen != self._last:
            self.run(chosen)
        steps, picks = program.steps, np.zeros((len(uniform), len(program.states)), np.int16)
        picks[:, program.sliced] = chosen
        scaled_by = self.ledger.scaled_by[steps.counts[INPUTS] :]
        worked = Worked(self.values, self.logs, scaled_by, 0.0)
        terms = _TERMS_OF_PRODUCT * len(scaled_by) + program.terms_of_a_walk
        call = trace_cases.sized(terms * len(picks))

        def walk(span: slice) -> None:
            call(steps, worked, uniform[span], picks[span])

        for _ in in_parallel(walk, spans(len(picks), math.ceil(TERMS_IN_A_STAGE / 10 / terms))):
            pass
        states, first = program.states_end_to_end
        return np.asarray(states[first + picks])

    def table(self, table: int) -> Array:
        start = int(self.program.tiles.starts[table])
        return self.values[start : start + self.program.schedule.cells[table]]

    def as_logs(self, cells: Array) -> Array:
        return cells if self.logs else np.log(cells)

    def _share(self, run: Run) -> None:
        self._run(Stage(run.first, run.end, 0, 0, True), 0)
        threads, terms = len(self._benches), run.terms * (_COST_OF_LOGS if self.logs else 1)
        rounds = math.ceil(terms / threads / TERMS_IN_A_STAGE)
        shares = spans(run.tasks, math.ceil(run.tasks / (rounds * threads)))
        stages = [Stage(run.first, run.end, share.start, share.stop, False) for share in shares]
        for at in range(0, len(stages), threads):
            own, *others = stages[at : at + threads]
            waiting = [
                self._pool.submit(self._run, stage, thread)
                for thread, stage in enumerate(others, start=1)
                if self._pool
            ]
            self._run(own, 0)
            for future in waiting:
                future.result()
            self._report(run.terms * (1 + len(others)) / len(stages))

    def _run(self, stage: Stage, thread: int) -> None:
        tiles, bench = self.program.tiles, self._benches[thread]
        self._call(tiles, stage, self.values, self._bits, self.logs, self.ledger, bench)

    def _report(self, terms: float) -> None:
        self._done += terms
        share = self._done / (self._total * self.program.work)
        report_progress("Eliminating, per cent", int(100 * min(share, 1)), 100)

    def _bench(self, thread: int) -> Bench:
        longest = self.program.longest
        return Bench(
            offsets=np.empty((COLUMNS + 1, 4, longest), np.uint64),
            counts=np.empty(COLUMNS + 1, np.uint64),
            digits=np.empty(3 * MOST_AXES, np.uint64),
            corner=np.empty(4, np.uint64),
            sources=np.empty(longest, np.uint64),
            multipliers=np.empty(longest),
            in_copy=np.empty(longest, np.uint64),
            spare=np.uint64(self.program.cells + thread * self.program.scratch),
        )
