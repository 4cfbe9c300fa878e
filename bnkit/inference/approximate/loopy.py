"""Loopy belief propagation, which is exact where the arcs form no loop."""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import Factors, starts
from bnkit.engine.kernels.products import normalise
from bnkit.engine.planning.relevance import relevant
from bnkit.errors import NetworkError, require_count
from bnkit.inference.approximate.estimate import Estimate
from bnkit.inference.approximate.messages import Links, links_of, log_weights, pull
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.model.options import require_positive
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, inlined

# A message that only dwindles stops here, so that a zero always means "impossible".
_FAINTEST = 1e-100


def loopy(
    lowered: Lowered,
    findings: Findings,
    groups: list[list[int]],
    max_sweeps: int = 500,
    tolerance: float = 1e-12,
    damping: float = 0.3,
) -> Estimate:
    require_count("max_sweeps", max_sweeps, least=1)
    require_positive("tolerance", tolerance)
    if not 0 <= damping < 1:
        raise NetworkError(f"damping must be at least 0 and below 1, not {damping!r}")
    found = propagate(lowered, findings, np.concatenate(groups), max_sweeps, tolerance, damping)
    beliefs = (found.log_beliefs[lowered.states_of[node]] for [node] in groups)
    scaled = [np.exp(each - each.max()) for each in beliefs]
    diagnostics = {"sweeps": found.sweeps, "converged": found.converged}
    return Estimate("loopy", [each / each.sum() for each in scaled], None, diagnostics)


class Propagation(NamedTuple):
    """The arrays have an entry for every state, and are logarithms up to a constant."""

    log_beliefs: Array
    log_likelihoods: Array  # of the evidence on and below each variable
    sweeps: int
    converged: bool


def propagate(
    lowered: Lowered,
    findings: Findings,
    wanted: Array,
    max_sweeps: int,
    tolerance: float,
    damping: float,
) -> Propagation:
    factors, links = lowered.factors, links_of(lowered.factors)
    kept = relevant(factors, lowered.encode(findings), wanted, True)
    tables, start = factors.order[kept[factors.order]], starts(factors.sizes[factors.family])
    weights = log_weights(lowered, findings)
    # A state's belief is a sum of logs and a count of zeros, so that a message can be taken out.
    sums, zeros = np.where(weights > -math.inf, weights, 0), (weights == -math.inf).astype(np.int64)
    messages, sweeps, change = np.zeros(start[-1]), 0, math.inf
    while change > tolerance and sweeps < max_sweeps:
        order = tables[::-1].copy() if sweeps % 2 == 0 else tables
        kept_share = float(damping) if sweeps >= 2 else 0.0
        run = _sweep.sized(min(max_sweeps, 100) * len(factors.values))
        change = run(factors, links, start, order, kept_share, messages, sums, zeros)
        sweeps += 1
    if (np.minimum.reduceat(zeros, links.state_start[:-1]) > 0).any():
        raise impossible(lowered, findings)
    own_links = factors.family_start[1:] - 1
    shifts = np.repeat(start[own_links] - links.state_start[:-1], factors.sizes)
    from_own_table = messages[np.arange(len(sums)) + shifts]
    log_beliefs = np.where(zeros > 0, -math.inf, sums)
    log_likelihoods = log_beliefs - np.where(zeros > 0, 0, from_own_table)
    return Propagation(log_beliefs, log_likelihoods, sweeps, bool(change <= tolerance))


@Kernel
def _sweep(
    factors: Factors,
    links: Links,
    start: Array,
    tables: Array,
    damping: float,
    messages: Array,
    sums: Array,
    zeros: Array,
) -> float:
    """Renew the log `messages` from each table to its members; return the largest change."""
    incoming, fresh, change = np.empty(len(messages)), np.empty(len(sums)), 0.0
    for table in tables:
        own_links = range(factors.family_start[table], factors.family_start[table + 1])
        for link in own_links:
            first = links.state_start[factors.family[link]] - start[link]
            for at in range(start[link], start[link + 1]):
                _count(sums, zeros, first + at, messages[at], -1)
                incoming[at] = -math.inf if zeros[first + at] else sums[first + at]
            normalise(incoming, start[link], start[link + 1], True)
            for at in range(start[link], start[link + 1]):
                incoming[at] = 0.0 if zeros[first + at] else max(incoming[at], _FAINTEST)
        for link in own_links:
            first, size = links.state_start[factors.family[link]], start[link + 1] - start[link]
            pull(factors, factors.values, table, link, incoming, start, fresh)
            total = 0.0
            for state in range(size):
                total += fresh[state]
            for state in range(size):
                old, new = messages[start[link] + state], -math.inf
                if fresh[state] > 0 and old > -math.inf:
                    new = math.log(max(fresh[state] / total, _FAINTEST))
                    change = max(change, abs(new - old) / (1 - new))
                    new = damping * old + (1 - damping) * new
                elif old > -math.inf:
                    change = 1.0
                messages[start[link] + state] = new
                _count(sums, zeros, first + state, new, 1)
    return change


@inlined
def _count(sums: Array, zeros: Array, state: int, message: float, sign: int) -> None:
    if message == -math.inf:
        zeros[state] += sign
    else:
        sums[state] += sign * message
