"""Likelihood weighting with continuous nodes. Only the switches are drawn, and the rest is exact."""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.limits import require_room
from bnkit.errors import ApproximationError
from bnkit.inference.approximate.points import findings_on_points
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.gaussian.kernels.blocks import HIDDEN, Seen
from bnkit.inference.gaussian.mixture import Mixture
from bnkit.inference.gaussian.solver import MixedSolver
from bnkit.inference.gaussian.versions import FAR_LOG, solve_versions
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array

_CELLS_OF_A_DRAW = 6


class Part(NamedTuple):
    """Of the continuous nodes that are asked about, in some draws."""

    log_weights: Array
    points: Array  # how many point masses each meets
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
        self._points = findings_on_points(solver.model, findings)

    def mixtures(self, parts: list[Part]) -> dict[int, tuple[Mixture, float]]:
        """Unless the draws cannot be trusted."""
        logs, points, means, variances = (np.hstack(each) for each in zip(*parts, strict=True))
        met = points[logs > -math.inf]
        if met.min() < max(met.max(), self._points):
            raise ApproximationError(
                "the evidence may lie on a point mass under some states of the discrete nodes, and "
                "a sampler can miss those; use the exact method, or observe those nodes"
            )
        if logs.max() < FAR_LOG:
            raise ApproximationError(
                "a finding is so far from all that the network expects that it drowns the others; "
                "check it, or use the exact method"
            )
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
        return Part(logs, points, means, variances)
