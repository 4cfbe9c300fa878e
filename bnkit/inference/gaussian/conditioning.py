"""A case's continuous findings as tables for the discrete engine, over each block's hidden switches."""

import copy
import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bnkit.engine.factors import starts
from bnkit.inference.discrete import rows
from bnkit.inference.discrete.joint import log_probability
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.posterior import posterior
from bnkit.inference.gaussian.kernels.blocks import NONE
from bnkit.inference.gaussian.kernels.one_case import Solved
from bnkit.inference.gaussian.mixture import Mixture, point
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array

if TYPE_CHECKING:
    from bnkit.inference.gaussian.solver import MixedSolver

Switches = tuple[int, ...]
_CERTAIN = np.ones(1)


class Conditioned:
    """What the blocks say under each of their components. The engine weighs the components."""

    def __init__(self, solver: "MixedSolver", findings: Findings, solved: Solved) -> None:
        self.solver, self.findings, self.solved = solver, findings, solved
        self._weights: dict[Switches, Array] = {}

    @property
    def is_mixed(self) -> bool:
        return len(self.solved.fits) > 0

    @cached_property
    def switches(self) -> list[Switches]:
        """Of each mixed block."""
        ends, flat = self.solved.outline.starts[:, 0].tolist(), self.solved.outline.switches[:, 0]
        return [tuple(flat[start:end].tolist()) for start, end in zip(ends, ends[1:], strict=False)]

    @cached_property
    def _fits(self) -> dict[Switches, Array]:
        """Blocks with the same switches share a table."""
        fits: dict[Switches, Array] = {}
        ends = self.solved.outline.starts[:, 1].tolist()
        for switches, start, end in zip(self.switches, ends, ends[1:], strict=False):
            fits[switches] = fits.get(switches, 0) + self.solved.fits[start:end]
        return fits

    @cached_property
    def lowered(self) -> Lowered:
        """Any question about the discrete nodes can be put to it, with the same findings.

        A point mass that is met outweighs any density. So each table keeps only the components that
        meet most, unless the discrete nodes rule those out.
        """
        if not self.is_mixed:
            return self._with_tables(np.empty(0), 0.0)
        logs, points = np.concatenate(list(self._fits.values())).T
        firsts = starts([len(fits) for fits in self._fits.values()])
        points = np.where(logs > -math.inf, points, -1)
        shortfalls = np.repeat(np.maximum.reduceat(points, firsts[:-1]), np.diff(firsts)) - points
        lowered = self._with_tables(np.where(shortfalls > 0, -math.inf, logs), 0.0)
        is_outweighed = (shortfalls > 0) & (points >= 0)
        if not is_outweighed.any() or log_probability(lowered, self.findings) > -math.inf:
            return lowered
        penalty = 4 * self._widest_log(logs, firsts)
        logs = logs - penalty * shortfalls
        log_total = log_probability(self._with_tables(logs, 0.0), self.findings)
        lacking = round(-log_total / penalty) if log_total > -math.inf else 0
        return self._with_tables(logs, lacking * penalty)

    def _widest_log(self, logs: Array, firsts: Array) -> float:
        """More than the log of any possible case's probability can differ from 0."""
        sizes = np.abs(np.where(logs > -math.inf, logs, 0))
        weights = np.concatenate([[1.0], *self.findings.soft.values()])
        others = np.abs(np.log(np.append(self.solver.factors.floors, weights[weights > 0]))).sum()
        total = np.maximum.reduceat(sizes, firsts[:-1]).sum() + abs(self.solved.log_density)
        return float(min(total, 1e300) + others + 500)

    def _with_tables(self, logs: Array, log_scale: float) -> Lowered:
        solver = self.solver
        twin = copy.copy(solver)
        twin.origin, twin.log_scale = solver, log_scale + self.solved.log_density
        if not len(logs):
            return twin
        firsts = starts([len(fits) for fits in self._fits.values()])
        tops = np.maximum.reduceat(logs, firsts[:-1])
        twin.log_scale += float(tops.sum())
        logs = logs - np.repeat(np.where(tops > -math.inf, tops, 0), np.diff(firsts))
        twin.use(solver.engine_for(tuple(self._fits)).with_last_tables(logs), observed=len(tops))
        return twin

    def weights_of(self, switches: Switches) -> Array:
        if switches not in self._weights:
            self._weights[switches] = posterior(self.lowered, self.findings, list(switches))
        return self._weights[switches]

    def weigh_all(self, marginals: Array) -> None:
        """Every block's weights at once, given the posteriors of all nodes."""
        for switches in self._fits:
            if len(switches) == 1:
                self._weights[switches] = marginals[self.solver.states_of[switches[0]]]
        if self._fits.keys() - self._weights.keys():
            self.expected_counts()

    def expected_counts(self) -> tuple[Array, float]:
        """Laid out like the network's own tables, and the log density. It weighs every block too."""
        counts, log_total = rows.expected_counts_of(self.lowered, self.findings)
        firsts = self.lowered.factors.table_start[self.solver.size :]
        for switches, start, end in zip(self._fits, firsts, firsts[1:], strict=False):
            self._weights[switches] = counts[start:end]
        return counts[: firsts[0]], log_total

    def all_weights(self) -> Array:
        """Of each mixed block's components, and last 1, for the other blocks."""
        return np.concatenate([*map(self.weights_of, self.switches), _CERTAIN])

    def switches_of(self, node: int) -> Switches:
        """Those of a hidden continuous node's block."""
        block = self.solved.outline.places[self.solver.model.continuous[node], 0]
        return () if block == NONE else self.switches[block]

    def components(self, node: int) -> tuple[Switches, Mixture]:
        """Of a continuous node that was asked about, with the switches that tell them apart."""
        if node in self.findings.numbers:
            return (), point(self.findings.numbers[node])
        switches = self.switches_of(node)
        start = self.solved.outline.places[self.solver.model.continuous[node], 1]
        weights = self.weights_of(switches) if switches else _CERTAIN
        moments = self.solved.moments[start : start + len(weights)]
        return switches, Mixture(weights, moments[:, 0], np.sqrt(moments[:, 1]))

    def mixture(self, node: int) -> Mixture:
        return self.components(node)[1]
