"""Mean field: the independent beliefs that give the highest lower bound on log P(evidence).

A belief gives no weight to a state that could meet a zero in a table. So beliefs that start on one
possible case stay possible, and the bound stays finite.
"""

import math

import numpy as np

from bnkit.engine.factors import NOTHING, Factors
from bnkit.engine.kernels.products import normalise
from bnkit.engine.planning.relevance import relevant
from bnkit.errors import require_count
from bnkit.inference.approximate.estimate import Estimate
from bnkit.inference.approximate.messages import Links, links_of, log_weights, pull
from bnkit.inference.approximate.weighting import possible_cases
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.model.options import require_positive
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel

_STARTS = 8
_NEGLIGIBLE = 1e-9  # such a belief is dropped, so that products of beliefs never underflow to 0


def variational(
    lowered: Lowered,
    findings: Findings,
    groups: list[list[int]],
    max_sweeps: int = 500,
    tolerance: float = 1e-10,
    seed: int | None = 0,
) -> Estimate:
    require_count("max_sweeps", max_sweeps, least=1)
    require_positive("tolerance", tolerance)
    factors, links = lowered.factors, links_of(lowered.factors)
    above = relevant(factors, lowered.encode(findings), NOTHING, True)
    shared = factors, links, links.state_start[factors.family], above
    with np.errstate(divide="ignore"):
        logs = np.log(factors.values), log_weights(lowered, findings)
    runs = []
    for case in possible_cases(lowered, findings, _STARTS, seed):
        beliefs, bounds = np.zeros(links.state_start[-1]), [-math.inf]
        beliefs[(links.state_start[:-1] + case)[above]] = 1
        converged = False
        while not converged and len(bounds) <= max_sweeps:
            bounds.append(_sweep.sized(300 * len(factors.values))(*shared, *logs, beliefs))
            converged = bounds[-1] - bounds[-2] <= tolerance
        runs.append((bounds[-1], bounds[1:], converged, beliefs))
    bound, bounds, converged, beliefs = max(runs, key=lambda run: run[0])
    _push_down.sized(3 * len(factors.values))(*shared, beliefs)
    posteriors = [
        beliefs[links.state_start[node] : links.state_start[node + 1]] for [node] in groups
    ]
    diagnostics = {
        "lower_bound": bound,
        "bounds": bounds,
        "sweeps": len(bounds),
        "converged": converged,
    }
    return Estimate("variational", posteriors, None, diagnostics)


@Kernel
def _sweep(
    factors: Factors,
    links: Links,
    start: Array,
    above: Array,
    log_tables: Array,
    log_weights: Array,
    beliefs: Array,
) -> float:
    """Give each variable in turn its best belief given the others, and return the bound."""
    pulled, own = np.empty(len(beliefs)), np.empty(len(beliefs))
    for variable in factors.order:
        if above[variable]:
            first, size = links.state_start[variable], factors.sizes[variable]
            for state in range(size):
                own[state] = log_weights[first + state]
            for at in range(links.member_start[variable], links.member_start[variable + 1]):
                link = links.by_member[at]
                if above[links.table[link]]:
                    pull(factors, log_tables, links.table[link], link, beliefs, start, pulled)
                    for state in range(size):
                        own[state] += pulled[state]
            normalise(own, 0, size, True)
            for state in range(size):
                beliefs[first + state] = own[state] if own[state] > _NEGLIGIBLE else 0.0
            normalise(beliefs, first, first + size, False)
    bound = 0.0
    for variable in factors.order:
        if above[variable]:
            link, first = factors.family_start[variable + 1] - 1, links.state_start[variable]
            pull(factors, log_tables, variable, link, beliefs, start, pulled)
            for state in range(factors.sizes[variable]):
                belief = beliefs[first + state]
                if belief > 0:
                    bound += belief * (
                        pulled[state] + log_weights[first + state] - math.log(belief)
                    )
    return float(bound)


@Kernel
def _push_down(factors: Factors, links: Links, start: Array, above: Array, beliefs: Array) -> None:
    """Below the evidence, each belief follows from those of the parents."""
    for variable in factors.order:
        if not above[variable]:
            link, own = (
                factors.family_start[variable + 1] - 1,
                beliefs[links.state_start[variable] :],
            )
            pull(factors, factors.values, variable, link, beliefs, start, own)
            normalise(own, 0, factors.sizes[variable], False)
