"""A large plan's answer and derivatives, added up over its slices."""

import math

import numpy as np

from bnkit.engine.staged.running import Runner, Slice

_LOG_MOST_DOUBT = math.log(1e-105)  # as a share of the total: a posterior of 1e-90 is still right
_LOG_2 = math.log(2)


class Sums:
    """Logarithms, each less `log_scale`, which keeps them precise however small the total is."""

    def __init__(self, runner: Runner, answer_cells: int = 1) -> None:
        self._runner, self._program = runner, runner.program
        self._exponent, self.log_doubt = 0.0, -math.inf
        self.answer = np.full(answer_cells, -np.inf)
        self.gradient = np.full(len(self._program.wanted.cells), -np.inf)  # at those cells
        self.by_slice: list[float] = []
        self.log_total = -math.inf
        for chosen in runner.each_slice():
            self._add(chosen)

    @property
    def log_scale(self) -> float:
        return self._exponent * _LOG_2

    @property
    def is_sure(self) -> bool:
        """Whether underflow cannot have mattered."""
        return self.log_doubt <= self.log_total + _LOG_MOST_DOUBT

    def _add(self, chosen: Slice) -> None:
        program, runner, root = self._program, self._runner, self._program.schedule.answer
        if self.log_total == -math.inf:
            self._take_exponent(runner.ledger.exponents[root])
        shifts = (runner.ledger.exponents - self._exponent) * _LOG_2
        found = runner.as_logs(runner.table(root)) + shifts[root]
        cells = program.cells_of(program.answer, root, chosen)
        self.answer[cells] = np.logaddexp(self.answer[cells], found)
        self.by_slice.append(float(np.logaddexp.reduce(found)))
        self.log_total = float(np.logaddexp(self.log_total, self.by_slice[-1]))
        wanted = program.wanted
        found = runner.as_logs(runner.values[wanted.places]) + shifts[wanted.tables]
        at = np.searchsorted(wanted.cells, runner.sources[wanted.in_sources])
        self.gradient[at] = np.logaddexp(self.gradient[at], found) if program.sliced else found
        outputs = np.append(wanted.tables, root)
        if (doubts := runner.ledger.doubts[outputs]).any():
            worst = (np.log(doubts) + shifts[outputs]).max()
            self.log_doubt = float(np.logaddexp(self.log_doubt, worst))

    def _take_exponent(self, exponent: float) -> None:
        shift = (self._exponent - exponent) * _LOG_2
        self.gradient += shift
        self._exponent, self.log_doubt = float(exponent), self.log_doubt + shift
