"""The distribution under which an edit averages a parent out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bnkit.inference.solvers import Solver, solver_for
from bnkit.model.edits.arcs import Averaging
from bnkit.model.evidence import Findings
from bnkit.model.graph import ancestry
from bnkit.model.model import Model
from bnkit.model.moments import Moments
from bnkit.runtime.arrays import Array


def _above(model: Model, names: Sequence[str]) -> Solver:
    """Only the nodes' ancestors matter, so the rest of the model may still lack its tables."""
    needed = ancestry(model, names)
    return solver_for(replace(model, nodes=tuple(n for n in model.nodes if n.name in needed)))


def _joint_of(model: Model, names: Sequence[str]) -> Array:
    solver = _above(model, names)
    return solver.posterior(Findings({}, {}), solver.model.positions_of(list(names)))


def _moments_of(model: Model, name: str) -> Moments:
    from bnkit.inference.gaussian.ledger import Ledger

    solver: Any = _above(model, [name])
    node, nothing = solver.model.positions[name], Findings({}, {})
    ledger = Ledger(solver.equations.wiring, [None] * len(solver.places))
    weights, sums = solver.conditioned(nothing, [node]).all_weights(), ledger.new_sums()
    solver.solve(nothing, [node], weights, sums)
    return ledger.by_node(ledger.moments(sums, solver.equations.numbers))[
        solver.model.continuous[node]
    ]


AVERAGING = Averaging(_joint_of, _moments_of)
