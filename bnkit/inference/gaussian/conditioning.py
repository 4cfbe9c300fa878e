"""A case's continuous findings as tables for the discrete engine, over each block's hidden switches."""

import copy
import math
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnkit.engine.factors import starts
from bnkit.errors import EvidenceError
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
_MOST_PENALTY = 1e10


class _Tables(NamedTuple):
    switches: tuple[Switches, ...]
    ends: Array  # of each table's cells
    logs: Array
    shortfalls: Array  # how many fewer point masses a cell meets than its blocks could
    log_scale: float


def _tops(cells: Array, ends: Array) -> tuple[Array, Array]:
    """The highest of each stretch: once, and for each of its cells."""
    tops = np.maximum.reduceat(cells, ends[:-1])
    return tops, tops.repeat(ends[1:] - ends[:-1])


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
    def _tables(self) -> _Tables:
        """Blocks with the same switches share one. Each is scaled first, lest one drown another."""
        ends, (logs, points) = self.solved.outline.starts[:, 1], self.solved.fits.T
        points = np.where(logs > -math.inf, points, -1)
        shortfalls = _tops(points, ends)[1] - points
        tops, each_top = _tops(np.where(shortfalls > 0, -math.inf, logs), ends)
        fits = np.array([logs - np.where(each_top > -math.inf, each_top, 0), shortfalls])
        by_switches: dict[Switches, Array] = {}
        for switches, start, end in zip(
            self.switches, ends.tolist(), ends[1:].tolist(), strict=False
        ):
            by_switches[switches] = by_switches.get(switches, 0) + fits[:, start:end]
        if len(by_switches) < len(self.switches):
            fits, ends = (
                np.hstack(list(by_switches.values())),
                starts([f.shape[1] for f in by_switches.values()]),
            )
        return _Tables(tuple(by_switches), ends, fits[0], fits[1], float(tops.sum()))

    @cached_property
    def lowered(self) -> Lowered:
        """Any question about the discrete nodes can be put to it, with the same findings.

        A point mass that is met outweighs any density. So each block keeps only the components that
        meet most, unless those rule each other out.
        """
        if not self.is_mixed:
            return self._twin(0.0)
        _, _, logs, shortfalls, log_scale = self._tables
        lowered = self._with_tables(np.where(shortfalls > 0, -math.inf, logs), log_scale)
        is_outweighed = (shortfalls > 0) & (logs > -math.inf)
        if not is_outweighed.any() or log_probability(lowered, self.findings) > -math.inf:
            return lowered
        return self._with_least_shortfall()

    def _with_least_shortfall(self) -> Lowered:
        """Each point mass that is missed costs a penalty, which is raised until no more are than must be."""
        _, _, logs, shortfalls, log_scale = self._tables
        weights = np.concatenate([self.solver.factors.floors, *self.findings.soft.values()])
        penalty = 4 * float(np.abs(np.log(weights[weights > 0])).sum() + 100)

        def missed(lowered: Lowered) -> float:
            counts = rows.expected_counts_of(lowered, self.findings)[0]
            return float(counts[-len(logs) :] @ shortfalls)

        possible = np.where(logs > -math.inf, 0, logs)
        least = round(missed(self._with_tables(possible - penalty * shortfalls, 0.0)))
        logs = np.where(shortfalls > least, -math.inf, logs)
        while penalty < _MOST_PENALTY:
            lowered = self._with_tables(logs - penalty * shortfalls, log_scale + penalty * least)
            if missed(lowered) < least + 1e-14 * penalty * (least + 1):
                return lowered
            penalty *= 4
        raise EvidenceError(
            "the findings meet point masses that rule each other out, and are otherwise too far "
            "from what the network expects for a double to weigh them; check them"
        )

    def _twin(self, log_scale: float) -> Lowered:
        twin = copy.copy(self.solver)
        twin.origin, twin.log_scale = self.solver, log_scale + self.solved.log_density
        return twin

    def _with_tables(self, logs: Array, log_scale: float) -> Lowered:
        tops, each_top = _tops(logs, self._tables.ends)
        twin, engine = (
            self._twin(log_scale + float(tops.sum())),
            self.solver.engine_for(self._tables.switches),
        )
        twin.use(
            engine.with_last_tables(logs - np.where(each_top > -math.inf, each_top, 0)), len(tops)
        )
        return twin

    def weights_of(self, switches: Switches) -> Array:
        if switches not in self._weights:
            self._weights[switches] = posterior(self.lowered, self.findings, list(switches))
        return self._weights[switches]

    def weigh_all(self, marginals: Array) -> None:
        """Every block's weights at once, given the posteriors of all nodes."""
        for switches in self.switches:
            if len(switches) == 1:
                self._weights[switches] = marginals[self.solver.states_of[switches[0]]]
        if set(self.switches) - self._weights.keys():
            self.expected_counts()

    def expected_counts(self) -> tuple[Array, float]:
        """Laid out like the network's own tables, and the log density. It weighs every block too."""
        counts, log_total = rows.expected_counts_of(self.lowered, self.findings)
        firsts = self.lowered.factors.table_start[self.solver.size :]
        for switches, start, end in zip(
            dict.fromkeys(self.switches), firsts, firsts[1:], strict=False
        ):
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
