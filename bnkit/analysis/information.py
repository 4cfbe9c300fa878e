"""Which node to observe next: the one that says most about the target, for what it costs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnkit.analysis.costs import finite
from bnkit.engine.factors import starts
from bnkit.errors import EvidenceError
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.solvers import DiscreteSolver, Solver
from bnkit.model.evidence import Findings

Told = tuple[float, dict[str, Any]]  # a node's bits, and its outcomes


def next_observation(
    solver: Solver, findings: Findings, target: int, costs: Mapping[Any, float] | None
) -> pd.DataFrame:
    model, prices = solver.model, _prices(solver, costs)
    known = {target, *findings.hard, *findings.numbers}
    candidates = [node for node in prices if node not in known]
    discrete = [node for node in candidates if node not in model.continuous]
    told, least = {}, 1e-14
    if target not in model.continuous:
        told = dict(zip(discrete, _about_states(solver, findings, target, discrete), strict=True))
    if not isinstance(solver, DiscreteSolver):
        from bnkit.analysis.mixed_information import bits_of_measurements, told_by_states

        measured, least = [node for node in candidates if node in model.continuous], 1e-9
        found = bits_of_measurements(solver, findings, target, measured)
        told |= {node: (bits, {}) for node, bits in zip(measured, found, strict=True)}
        if target in model.continuous:
            told |= zip(discrete, told_by_states(solver, findings, target, discrete), strict=True)
    bits = np.array([told[node][0] for node in candidates], float)
    frame = pd.DataFrame(
        {"bits": np.where(bits > least, bits, 0)},
        pd.Index([model.names[node] for node in candidates], name="node"),
    )
    if costs is not None:
        frame["cost"] = [prices[node] for node in candidates]
        frame["bits_per_cost"] = frame["bits"] / frame["cost"]
    ranking = frame.columns[-1]
    frame["outcomes"] = [told[node][1] for node in candidates]
    return frame.sort_values(ranking, ascending=False, kind="stable")


def _about_states(solver: Solver, findings: Findings, target: int, nodes: list[int]) -> list[Told]:
    """One pass of all marginals for each state of the target gives every pair's joint."""
    model, bounds = solver.model, starts(solver.factors.sizes)
    belief, end = solver.posterior(findings, [target]), bounds[len(model.nodes)]
    joint = np.zeros((len(belief), end))
    for state in np.flatnonzero(belief).tolist():
        joint[state] = belief[state] * solver.marginals(findings.supposing(target, state))[:end]
    chances, states = joint.sum(axis=0), model.nodes[target].states
    after = np.divide(joint, chances, out=np.zeros_like(joint), where=chances > 0)
    log_after, log_before = (np.log2(np.where(joint > 0, p, 1)) for p in (after, belief[:, None]))
    bits = np.add.reduceat(
        (joint * (log_after - log_before)).sum(axis=0), bounds[: len(model.nodes)]
    )

    def outcomes(node: int) -> dict[str, Any]:
        return {
            outcome: {
                "probability": float(chances[at]),
                "posterior": dict(zip(states, after[:, at].tolist(), strict=True)),
            }
            for at, outcome in enumerate(model.nodes[node].states, bounds[node])
            if chances[at] > 0
        }

    return [(bits[node], outcomes(node)) for node in nodes]


def _prices(lowered: Lowered, costs: Mapping[Any, float] | None) -> dict[int, float]:
    """With costs, only what has one can be observed."""
    model = lowered.model
    if costs is None:
        return {at: 1.0 for at, node in enumerate(model.nodes) if not node.variable.hidden}
    if not hasattr(costs, "items"):
        raise EvidenceError(
            "costs map each node that can be observed to its cost, as in {'xray': 40}"
        )
    prices = {
        model.position(name): finite(f"the cost of {name}", cost) for name, cost in costs.items()
    }
    for position, price in prices.items():
        if price <= 0:
            raise EvidenceError(
                f"the cost of {model.names[position]} must be above 0, not {price:g}"
            )
    return prices
