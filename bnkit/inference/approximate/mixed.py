"""Likelihood weighting with continuous nodes. Only the switches are drawn, and the rest is exact."""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.limits import require_room
from bnkit.errors import ApproximationError
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.gaussian.kernels.blocks import HIDDEN, Seen
from bnkit.inference.gaussian.mixture import Mixture
from bnkit.inference.gaussian.solver import MixedSolver
from bnkit.inference.gaussian.versions import solve_versions
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array

_CELLS_OF_A_DRAW = 6


class Part(NamedTuple):
    """Of the continuous nodes that are asked about, in some draws."""

    log_weights: Array
    means: Array  # (nodes, draws)
    variances: Array


class ContinuousWeigher:
    def __init__(self, solver: Lowered, findings: Findings, asked: Array, samples: int) -> None:
        assert isinstance(solver, MixedSolver)
        self._solver, self._values = solver, solver.values_of(findings)[:, None].copy()
        self._nodes = [node for node in asked.tolist() if node in solver.model.continuous]
        require_room(_CELLS_OF_A_DRAW * samples * len(self._nodes))
        self._wanted = np.array([solver.model.continuous[node] for node in self._nodes], np.int64)
        self.switches = solver.equations.wiring.switches
        self._points = self._points_met(self._quietest(findings))

    def mixtures(self, parts: list[Part]) -> dict[int, tuple[Mixture, float]]:
        logs, means, variances = (np.hstack(each) for each in zip(*parts, strict=True))
        weights, found = np.exp(logs - np.logaddexp.reduce(logs)), {}
        for node, own, variance in zip(self._nodes, means, variances, strict=True):
            mixture = Mixture(weights / weights.sum(), own, np.sqrt(variance))
            found[node] = mixture, float(np.linalg.norm(weights * (own - mixture.mean)))
        return found

    def weigh(self, codes: Array, log_weights: Array) -> Part:
        cases = Seen(self._values, np.zeros(codes.shape[1], np.int64), codes)
        (logs, points), _, means, variances = solve_versions(
            self._solver, cases, self._wanted, HIDDEN
        )
        logs = logs + log_weights
        self._points.update(np.unique(points[logs > -math.inf]).tolist())
        if len(self._points) > 1:
            raise ApproximationError(
                "the evidence lies on a point mass under only some states of the discrete nodes, "
                "and a sampler may miss those; use the exact method, or observe those nodes"
            )
        return Part(logs, means, variances)

    def _quietest(self, findings: Findings) -> Array:
        """States of the switches that take the noise from as many nodes as they can."""
        model, codes = self._solver.model, self._solver.encode(findings)
        for position in model.continuous:
            node = model.nodes[position]
            switches = [
                member for member in model.members(position) if member not in model.continuous
            ]
            if switches:
                row = model.full_table(node)[:, -1].argmin()
                states = np.unravel_index(row, model.family(node).switches.sizes)
                codes[switches] = np.where(codes[switches] < 0, states, codes[switches])
        return codes

    def _points_met(self, codes: Array) -> set[float]:
        cases = Seen(self._values, np.zeros(1, np.int64), codes[:, None].copy())
        [log], [points] = solve_versions(self._solver, cases, self._wanted, HIDDEN).fits
        return {float(points)} if log > -math.inf else set()
