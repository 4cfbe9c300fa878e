"""The result of `Network.most_probable`."""

import math

from bnkit.errors import listing
from bnkit.inference.engine import Engine
from bnkit.inference.joint import log_probability
from bnkit.model.display import ShownAsText, printable, text_of_log
from bnkit.model.evidence import Findings, conditions
from bnkit.network.posterior import MOST_SHOWN
from bnkit.runtime.arrays import Array


class MostProbable(ShownAsText):
    """The best joint state of some nodes, and its probability given the evidence."""

    __slots__ = ("_engine", "_findings", "_over", "_codes", "_log_joint")

    def __init__(
        self,
        engine: Engine,
        findings: Findings,
        over: list[int] | None,
        codes: Array,
        log_joint: float,
    ) -> None:
        self._engine, self._findings, self._over = engine, findings, over
        self._codes, self._log_joint = codes, log_joint

    @property
    def states(self) -> dict[str, str]:
        """The nodes asked about or, by default, every node that is not observed."""
        nodes, codes, over = self._engine.model.nodes, self._codes.tolist(), self._over
        if over is None:
            over = [node for node in range(len(nodes)) if node not in self._findings.hard]
        return {nodes[node].name: nodes[node].states[codes[node]] for node in over}

    @property
    def log_probability(self) -> float:
        return min(self._log_joint - log_probability(self._engine, self._findings), 0.0)

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)

    def __repr__(self) -> str:
        given = conditions(self._engine.model, self._findings)
        states = listing((f"{name}={state}" for name, state in self.states.items()), MOST_SHOWN)
        chance = text_of_log(self.log_probability)
        return printable(
            f"Most probable{' given ' * bool(given)}{given}, with probability {chance}:\n{states}"
        )
