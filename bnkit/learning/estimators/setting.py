"""What the estimators of one fit share, and the one expectation step that serves them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bnkit.data.cases import Cases, name_rows
from bnkit.data.streams import Stream
from bnkit.errors import DataError
from bnkit.inference.discrete.rows import expected_counts
from bnkit.inference.gaussian.ledger import AllMoments, Ledger
from bnkit.inference.gaussian.rows import expectations
from bnkit.inference.gaussian.versions import Rows
from bnkit.inference.solvers import DiscreteSolver, Solver, solver_for
from bnkit.learning.tally import Tallier, Tally
from bnkit.model.family import Family
from bnkit.model.model import Model
from bnkit.model.rules import Rule
from bnkit.runtime.arrays import Array


@dataclass(frozen=True)
class Setting:
    model: Model
    tallier: Tallier
    tally: Tally
    to_infer: Stream  # the cases in which a missing cell matters
    placeholder: Callable[[Rule, Family], Rule]

    @cached_property
    def solver(self) -> Any:
        """With rules of the right shapes in place of those that are learnt."""
        model = self.model
        learnt = (node for node in model.nodes if node.rule.is_learnable)
        nodes = (replace(n, rule=self.placeholder(n.rule, model.family(n))) for n in learnt)
        return solver_for(model.with_nodes(nodes))


@dataclass(frozen=True)
class Expectation:
    counts: Array  # laid out like the engine's tables
    moments: AllMoments
    log_likelihood: float

    def __add__(self, other: "Expectation") -> "Expectation":
        return Expectation(
            self.counts + other.counts,
            self.moments + other.moments,
            self.log_likelihood + other.log_likelihood,
        )


def expectation(solver: Solver, ledger: Ledger | None, cases: Cases) -> Expectation:
    if isinstance(solver, DiscreteSolver) or ledger is None:
        (counts, logs), moments = expected_counts(solver, cases.codes, cases.weights), AllMoments()
    else:
        rows = Rows(cases.codes, cases.numbers)
        counts, moments, logs = expectations(solver, rows, cases.weights, ledger)
    if len(impossible := np.flatnonzero(logs == -np.inf)):
        raise DataError(
            f"{name_rows(cases.places, impossible)}: the declared tables and formulas make this "
            "impossible, so nothing can be learnt from it; correct the data or the network"
        )
    return Expectation(counts, moments, float(cases.weights @ logs))
