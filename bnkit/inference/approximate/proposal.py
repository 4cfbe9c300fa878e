"""Tables to sample from that have looked at the evidence (after Yuan and Druzdzel, 2006).

Drawing from the network's own tables never meets a cause of prior 1e-5, however plainly the
evidence points to it. So each row is tilted by the likelihood that belief propagation finds.
"""

import numpy as np

from bnkit.engine.factors import NOTHING, table_in
from bnkit.engine.planning.relevance import relevant
from bnkit.inference.approximate.loopy import propagate
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array

_SWEEPS = 7
_MOST_CAUTION = 0.05
_CAUTIOUS_DRAWS_IN_A_CASE = 0.15


def proposals(lowered: Lowered, findings: Findings) -> dict[int, Array]:
    """For each unobserved ancestor of the evidence, a table that allows all that may be possible.

    Propagation can be wrong where the arcs form loops. So a share of each row stays as it was,
    and as much again is spread evenly, which visits a rare cause that it overlooked.
    """
    factors, codes = lowered.factors, lowered.encode(findings)
    above = np.flatnonzero(relevant(factors, codes, NOTHING, True) & (codes < 0))
    if not len(above):
        return {}
    log_likelihoods = propagate(lowered, findings, NOTHING, _SWEEPS, 1e-2, 0.0).log_likelihoods
    caution = min(_CAUTIOUS_DRAWS_IN_A_CASE / len(above), _MOST_CAUTION)
    found = {}
    for variable in above.tolist():
        table = table_in(factors, factors.values, variable)
        logs = log_likelihoods[lowered.states_of[variable]]
        allowed = table * (logs > -np.inf)
        allowed = np.where(allowed.any(axis=1, keepdims=True), allowed, table)
        tilted = allowed * np.exp(np.maximum(logs - logs.max(), -600))
        cautious = _shares(allowed) + _shares(allowed > 0)
        found[variable] = _shares((1 - 2 * caution) * _shares(tilted) + caution * cautious)
    return found


def _shares(rows: Array) -> Array:
    return np.asarray(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-320))
