"""The result of `Network.most_probable`."""

import math
from typing import Any

from bnkit.engine.planning.plan import JOINT
from bnkit.errors import listing
from bnkit.inference.discrete.joint import solve
from bnkit.inference.solvers import Solver
from bnkit.model.display import text_of_log
from bnkit.model.evidence import Findings, conditions
from bnkit.results.result import MOST_SHOWN, Result, Section
from bnkit.runtime.arrays import Array


class MostProbable(Result):
    """The best joint state of some nodes, and its probability given the evidence."""

    __slots__ = ("_solver", "_findings", "_over", "_codes", "_log_joint")

    def __init__(
        self,
        solver: Solver,
        findings: Findings,
        over: list[int] | None,
        codes: Array,
        log_joint: float,
    ) -> None:
        self._solver, self._findings, self._over = solver, findings, over
        self._codes, self._log_joint = codes, log_joint

    @property
    def states(self) -> dict[str, str]:
        """The nodes asked about or, by default, every discrete node that is not observed."""
        nodes, codes, over = self._solver.model.nodes, self._codes.tolist(), self._over
        if over is None:
            over = [
                node
                for node in range(len(nodes))
                if node not in self._findings.hard and nodes[node].states
            ]
        return {nodes[node].name: nodes[node].states[codes[node]] for node in over}

    @property
    def log_probability(self) -> float:
        log_total = solve(self._solver.given(self._findings), self._findings, [], JOINT)[1]
        return min(self._log_joint - log_total, 0.0)

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)

    def to_dict(self) -> dict[str, Any]:
        log = self.log_probability
        return {"states": self.states, "probability": math.exp(log), "log_probability": log}

    def _sections(self) -> list[Section]:
        given = conditions(self._solver.model, self._findings)
        title = f"Most probable given {given}" if given else "Most probable"
        states = listing((f"{name}={state}" for name, state in self.states.items()), MOST_SHOWN)
        return [
            Section(f"{title}, with probability {text_of_log(self.log_probability)}:\n{states}")
        ]
