"""The bits that each node would tell about a target, where some nodes are continuous.

Information is mutual, so it is found from what each value of the target tells about all other nodes.
A continuous target's values are those of a quadrature.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bnkit.engine.limits import too_slow
from bnkit.inference.gaussian.mixture import Mixture
from bnkit.inference.gaussian.solver import MixedSolver
from bnkit.model.evidence import Findings
from bnkit.runtime.progress import report_progress
from bnkit.runtime.time_limit import time_limit

_SECONDS_OF_A_COMPONENT, _SECONDS_OF_A_MIXTURE = 4e-6, 2e-4
_MORE_ON_POINTS = 1e-6


def bits_of_measurements(
    solver: MixedSolver, findings: Findings, target: int, nodes: list[int]
) -> list[float]:
    """Of continuous nodes. One that would fix a continuous target tells infinitely many."""
    mixture_of = solver.all_marginals(findings, nodes)[1]
    before = [mixture_of(node) for node in nodes]
    values, shares = _outcomes(solver, findings, target, before)
    mixed = [len(mixture.sds) for mixture in before if len(mixture.sds) > 1]
    seconds = len(values) * (
        _SECONDS_OF_A_COMPONENT * sum(mixed) + _SECONDS_OF_A_MIXTURE * len(mixed)
    )
    if seconds > time_limit():
        raise too_slow(seconds)
    changes = np.array([_spread(mixture) for mixture in before]).reshape(-1, 2)
    for done, (value, share) in enumerate(zip(values, shares, strict=True)):
        report_progress("Values of the target", done, len(values))
        supposed = findings.supposing(target, value, target in solver.model.continuous)
        mixture_of = solver.all_marginals(supposed, nodes)[1]
        changes -= share * np.array([_spread(mixture_of(node)) for node in nodes]).reshape(-1, 2)
    return [math.inf if on_points < -_MORE_ON_POINTS else bits for bits, on_points in changes]


def _spread(mixture: Mixture) -> tuple[float, float]:
    return mixture.entropy, float(mixture.weights[mixture.sds == 0].sum())


def _outcomes(
    solver: MixedSolver, findings: Findings, target: int, others: list[Mixture]
) -> tuple[Sequence[Any], Sequence[float]]:
    if target not in solver.model.continuous:
        belief = solver.posterior(findings, [target])
        return np.flatnonzero(belief).tolist(), belief[belief > 0].tolist()
    own = solver.mixture(findings, target)
    if all(len(mixture.sds) == 1 for mixture in [own, *others]):
        return [own.mean], [1.0]  # no variance depends on the value
    values, shares, _ = own.quadrature()
    return values.tolist(), (shares / shares.sum()).tolist()


def told_by_states(
    solver: MixedSolver, findings: Findings, target: int, nodes: list[int]
) -> list[tuple[float, dict[str, Any]]]:
    """For each discrete node, its bits about a continuous target, and its outcomes."""
    before, told = solver.mixture(findings, target).entropy, []
    chances = solver.marginals(findings) if nodes else np.empty(0)
    for done, node in enumerate(nodes):
        report_progress("Discrete nodes", done, len(nodes))
        bits, outcomes = before, {}
        for state, chance in enumerate(chances[solver.states_of[node]].tolist()):
            if chance > 0:
                after = solver.mixture(findings.supposing(node, state), target)
                bits -= chance * after.entropy
                outcomes[solver.model.nodes[node].states[state]] = {
                    "probability": chance,
                    "posterior": {"mean": after.mean, "sd": after.sd},
                }
        told.append((bits, outcomes))
    return told
