"""Tables from counts, which add up: those that a node has, those seen, and those that EM expects."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bnkit.engine.factors import starts, table_in
from bnkit.learning.estimators.setting import Expectation, Setting
from bnkit.learning.estimators.through_pgmpy import estimate
from bnkit.model.family import Family
from bnkit.model.priors import pseudo_counts
from bnkit.model.rules import Rule, Table
from bnkit.runtime.arrays import Array


class TableEstimator:
    """Learns some nodes' tables. To EM, its parameters are the engine's values."""

    remarks: Sequence[str] = ()

    def __init__(self, setting: Setting, positions: list[int]) -> None:
        model, tally = setting.model, setting.tally
        counted, self._shown = map(setting.tallier.by_node, (tally.counts, tally.shown_counts))
        self._model, self._setting = model, setting
        nodes = {position: model.nodes[position] for position in positions}
        self._rules = {p: node.rule for p, node in nodes.items() if isinstance(node.rule, Table)}
        self._counts = {
            p: counted[p] if rule.counts is None else counted[p] + rule.counts
            for p, rule in self._rules.items()
        }

    @staticmethod
    def placeholder(family: Family) -> Rule:
        return Table(np.full(family.shape, 1 / family.shape[1]))

    def rules(self, expected: Expectation | None) -> dict[int, Rule]:
        counts, inferred = dict(self._counts), {p: rule.inferred for p, rule in self._rules.items()}
        if expected:
            for p in counts:
                own = table_in(self._setting.solver.factors, expected.counts, p)
                counts[p], inferred[p] = (
                    counts[p] + own,
                    _inferred(inferred[p], own, self._shown[p]),
                )
        priors = [pseudo_counts(self._model, self._model.nodes[p], counts[p]) for p in counts]
        tables = estimate(list(counts.values()), priors)
        return {
            p: Table(table, counts[p], inferred[p], rule.strength, rule.prior)
            for (p, rule), table in zip(self._rules.items(), tables, strict=True)
        }

    @property
    def needs_restarts(self) -> bool:
        return bool(self._unanchored)

    def start(self, random: np.random.Generator) -> Array:
        guesses = [
            random.dirichlet(np.full(table.shape[1], 2.0), len(table))
            if position in self._unanchored
            else table + 0.1 / table.shape[1]  # a zero at the start would stay zero
            for position, table in self._known_tables.items()
        ]
        return self._normalised(np.concatenate([guess.ravel() for guess in guesses]))

    def installed(self, solver: Any, values: Array) -> Any:
        return solver.with_values(values)

    def maximise(self, expected: Expectation, _values: Array) -> Array:
        return self._normalised(self._known + expected.counts[self._cells])

    def log_prior(self, values: Array) -> float:
        counted = self._known > 0
        return float(self._known[counted] @ np.log(values[self._cells[counted]]))

    @cached_property
    def _unanchored(self) -> set[int]:
        """If no row shows a whole family, its states are alike to EM until chance sets them apart."""
        return {
            p
            for p, rule in self._rules.items()
            if not (self._counts[p].any() or self._shown[p].any() or rule.strength)
        }

    @cached_property
    def _known_tables(self) -> dict[int, Array]:
        """The counts that EM need not infer, with the prior's."""
        model = self._model
        return {
            p: counts + pseudo_counts(model, model.nodes[p], counts + self._shown[p])
            for p, counts in self._counts.items()
        }

    @cached_property
    def _known(self) -> Array:
        return np.concatenate([table.ravel() for table in self._known_tables.values()])

    @cached_property
    def _cells(self) -> Array:
        table_start = self._setting.solver.factors.table_start
        return np.concatenate([np.arange(*table_start[p : p + 2]) for p in self._counts])

    @cached_property
    def _widths(self) -> Array:
        return np.concatenate([np.full(*table.shape) for table in self._counts.values()])

    def _normalised(self, counts: Array) -> Array:
        widths = self._widths
        sums = np.repeat(np.add.reduceat(counts, starts(widths)[:-1]), widths)
        values = self._setting.solver.factors.values.copy()
        values[self._cells] = np.divide(
            counts, sums, out=np.repeat(1 / widths, widths), where=sums > 0
        )
        return values


def _inferred(before: Array | None, expected: Array, shown: Array) -> Array | None:
    """The expected counts beyond those of the rows that showed the whole family."""
    beyond = np.where(expected - shown > 1e-9 * expected, expected - shown, 0)
    if before is None:
        return beyond if beyond.any() else None
    return np.asarray(before + beyond)
