"""The result of `Network.marginals`."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from bnkit.errors import listing
from bnkit.inference.solvers import Solver
from bnkit.model.display import probability_text
from bnkit.model.evidence import Findings, conditions
from bnkit.results.continuous import ContinuousPosterior
from bnkit.results.posterior import Posterior
from bnkit.results.result import MOST_SHOWN, Result, Section
from bnkit.runtime.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

    from bnkit.inference.approximate.estimate import Estimate
    from bnkit.inference.gaussian.mixture import Mixture

_MOST_STATES = 8


class Marginals(Result, Mapping[str, Posterior]):
    """Every node's posterior, by name. All are computed; each is wrapped when it is asked for."""

    __slots__ = ("_solver", "_findings", "_values", "_estimate", "_mixture_of")

    def __init__(
        self,
        solver: Solver,
        findings: Findings,
        values: Array,
        estimate: "Estimate | None" = None,
        mixture_of: "Callable[[int], Mixture] | None" = None,
    ) -> None:
        self._solver, self._findings = solver, findings
        self._values, self._estimate, self._mixture_of = values, estimate, mixture_of

    @property
    def method(self) -> str:
        return self._estimate.method if self._estimate else "exact"

    @property
    def accuracy(self) -> str:
        """What an approximate method says of its own answer; nothing, if it is exact."""
        return self._estimate.describe() if self._estimate else ""

    def __getitem__(self, name: str) -> Posterior:
        solver, estimate = self._solver, self._estimate
        node = solver.model.position(name)
        if node in solver.model.continuous:
            found = self._mixture_of(node) if self._mixture_of else estimate.mixtures[node][0]  # type: ignore[union-attr]
            return ContinuousPosterior(solver, self._findings, node, found, estimate)
        errors = estimate.errors[node] if estimate and estimate.errors else None
        return Posterior(
            solver, self._findings, [node], self._values[solver.states_of[node]], estimate, errors
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._solver.model.names)

    def __len__(self) -> int:
        return len(self._solver.model.nodes)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def to_dict(self) -> dict[str, dict[str, float]]:
        """By node, the probability of each state; or else its mean, sd and quantiles."""
        return {name: each.to_dict() for name, each in self.items()}

    def to_pandas(self) -> "pd.Series":
        """The probability for each node and state."""
        import pandas as pd

        return pd.concat(
            {name: each.to_pandas() for name, each in self.items()}, names=["node", "state"]
        ).rename("value" if self._solver.model.continuous else "probability")

    def to_text(self) -> str:
        """Every node and state, however many."""
        return self._section(len(self), len(self._values)).text()

    def _sections(self) -> list[Section]:
        return [self._section(MOST_SHOWN, _MOST_STATES)]

    def _section(self, most_nodes: int, most_states: int) -> Section:
        given = conditions(self._solver.model, self._findings)
        lines = [f"Marginals given {given}" if given else "Marginals", self.accuracy]
        if len(self) > most_nodes:
            lines.append(f"The first {most_nodes} of {len(self):,} nodes")
        rows = [["node", "posterior"]]
        for name, each in itertools.islice(self.items(), most_nodes):
            if isinstance(each, ContinuousPosterior):
                rows.append([name, each.summary])
                continue
            chances = (f"{state} {probability_text(p)}" for state, p in each.to_dict().items())
            rows.append([name, listing(chances, most_states)])
        return Section("\n".join(filter(None, lines)), rows, left=2)
