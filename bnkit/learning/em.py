"""Expectation-maximisation, for the rows in which a missing cell matters.

The objective is the log-likelihood plus each pseudo-count times the log of its cell. Dividing
counts plus pseudo-counts by their sum maximises it, so it never falls.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bnkit.data.cases import Cases, name_rows
from bnkit.data.streams import Stream
from bnkit.errors import DataError
from bnkit.inference.engine import Engine
from bnkit.inference.factors import starts, table_in
from bnkit.inference.rows import expected_counts
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array
from bnkit.runtime.progress import report_progress

_TRIAL_ITERATIONS = 30  # each random start gets this many, and the best goes on


class Run(NamedTuple):
    values: Array  # laid out like the engine's
    counts: Array  # the expected counts that gave those values
    objectives: tuple[float, ...] = ()
    converged: bool = False


@dataclass(frozen=True)
class Expectation:
    counts: Array
    log_likelihood: float

    def __add__(self, other: "Expectation") -> "Expectation":
        return Expectation(self.counts + other.counts, self.log_likelihood + other.log_likelihood)


def expectation(engine: Engine, cases: Cases) -> Expectation:
    counts, log_probabilities = expected_counts(engine, cases.codes, cases.weights)
    if len(impossible := np.flatnonzero(log_probabilities == -np.inf)):
        raise DataError(
            f"{name_rows(cases.places, impossible)}: the declared tables and formulas make this "
            "impossible, so nothing can be learnt from it; correct the data or the network"
        )
    return Expectation(counts, float(cases.weights @ log_probabilities))


class EM:
    """Learns the tables in `known`, each of which holds its counts so far plus its prior."""

    def __init__(self, model: Model, cases: Stream, known: dict[int, Array]) -> None:
        self._cases, self._options, self._known_tables = cases, model.options, known
        flat = (
            replace(model.nodes[p], table=np.ones(t.shape) / t.shape[1]) for p, t in known.items()
        )
        self._engine = Engine(model.with_nodes(flat))
        table_start = self._engine.factors.table_start
        self._cells = np.concatenate([np.arange(*table_start[p : p + 2]) for p in known])
        self._known = np.concatenate([table.ravel() for table in known.values()])
        self._widths = np.concatenate([np.full(*table.shape) for table in known.values()])
        self._row_starts = starts(self._widths)[:-1]

    def run(self, unanchored: list[int]) -> tuple[dict[int, Array], Run]:
        """Expected counts by node. The `unanchored` tables start at random, to break symmetry."""
        random, trials = np.random.default_rng(self._options.seed), []
        for _ in range(self._options.restarts if unanchored else 1):
            guesses = [
                random.dirichlet(np.full(table.shape[1], 2.0), len(table))
                if position in unanchored
                else table + 0.1 / table.shape[1]  # a zero at the start would stay zero
                for position, table in self._known_tables.items()
            ]
            start = self._normalised(np.concatenate([guess.ravel() for guess in guesses]))
            trials.append(self._iterate(Run(start, np.empty(0)), _TRIAL_ITERATIONS))
        best = self._iterate(max(trials, key=lambda trial: trial.objectives[-1]), np.inf)
        return {p: table_in(self._engine.factors, best.counts, p) for p in self._known_tables}, best

    def log_likelihood(self, values: Array) -> float:
        return float(self._expect(values).log_likelihood)

    def _expect(self, values: Array) -> Expectation:
        total: Expectation = self._cases.total(
            partial(expectation, self._engine.with_values(values))
        )
        return total

    def _iterate(self, run: Run, until: float) -> Run:
        counted, options = self._known > 0, self._options
        while not run.converged and len(run.objectives) < min(until, options.max_iterations):
            expected = self._expect(run.values)
            prior_term = self._known[counted] @ np.log(run.values[self._cells[counted]])
            objective = expected.log_likelihood + float(prior_term)
            gain = objective - run.objectives[-1] if run.objectives else np.inf
            values = self._normalised(self._known + expected.counts[self._cells])
            converged = gain <= options.tolerance * abs(objective)
            run = Run(values, expected.counts, (*run.objectives, objective), converged)
            report_progress("EM iterations", len(run.objectives))
        return run

    def _normalised(self, counts: Array) -> Array:
        sums = np.repeat(np.add.reduceat(counts, self._row_starts), self._widths)
        uniform = np.repeat(1 / self._widths, self._widths)
        values = self._engine.factors.values.copy()
        values[self._cells] = np.divide(counts, sums, out=uniform, where=sums > 0)
        return values
