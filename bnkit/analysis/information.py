"""Which node to observe next: the one that says most about the target, for what it costs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnkit.analysis.costs import finite
from bnkit.engine.factors import starts
from bnkit.errors import EvidenceError
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.marginals import marginals
from bnkit.inference.discrete.posterior import posterior
from bnkit.model.evidence import Findings


def next_observation(
    lowered: Lowered, findings: Findings, target: int, costs: Mapping[Any, float] | None
) -> pd.DataFrame:
    """One pass of all marginals for each state of the target gives every pair's joint."""
    model, bounds = lowered.model, starts(lowered.factors.sizes)
    belief = posterior(lowered, findings, [target])
    others = findings.without(target)
    end = bounds[len(model.nodes)]
    joint = np.zeros((len(belief), end))
    for state in np.flatnonzero(belief).tolist():
        supposed = Findings(others.hard | {target: state}, others.soft)
        joint[state] = belief[state] * marginals(lowered, supposed)[:end]
    chances = joint.sum(axis=0)
    after = np.divide(joint, chances, out=np.zeros_like(joint), where=chances > 0)
    log_after, log_before = (np.log2(np.where(joint > 0, p, 1)) for p in (after, belief[:, None]))
    bits = np.add.reduceat(
        (joint * (log_after - log_before)).sum(axis=0), bounds[: len(model.nodes)]
    )

    prices = _prices(lowered, costs)
    candidates = [node for node in prices if node != target and node not in findings.hard]
    frame = pd.DataFrame(
        {"bits": np.where(bits > 1e-14, bits, 0)[candidates]},
        pd.Index([model.names[node] for node in candidates], name="node"),
    )
    if costs is not None:
        frame["cost"] = [prices[node] for node in candidates]
        frame["bits_per_cost"] = frame["bits"] / frame["cost"]
    ranking, states = frame.columns[-1], model.nodes[target].states
    frame["outcomes"] = [
        {
            outcome: {
                "probability": float(chances[at]),
                "posterior": dict(zip(states, after[:, at].tolist(), strict=True)),
            }
            for at, outcome in enumerate(model.nodes[node].states, bounds[node])
            if chances[at] > 0
        }
        for node in candidates
    ]
    return frame.sort_values(ranking, ascending=False, kind="stable")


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
