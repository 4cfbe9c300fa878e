"""The result of `Network.query` for a continuous node."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bnkit.errors import NetworkError, UnknownNameError
from bnkit.inference.solvers import Solver
from bnkit.model.display import counted, number_text, probability_text
from bnkit.model.evidence import Findings, no_states
from bnkit.model.options import require_level
from bnkit.results.posterior import Posterior
from bnkit.results.result import Section
from bnkit.runtime.arrays import Array
from bnkit.runtime.atomic import FilePath

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from bnkit.inference.approximate.estimate import Estimate
    from bnkit.inference.gaussian.mixture import Mixture

_SHOWN_QUANTILES = {"2.5%": 0.025, "median": 0.5, "97.5%": 0.975}
_MOST_POINTS = 3
_NO_VALUES = np.empty(0)


class ContinuousPosterior(Posterior):
    """A mixture of normal distributions, with a component for each combination of hidden causes.

    It has `mean`, `sd`, `quantile`, `cdf`, `sf`, `pdf`, `interval`, `components` and `plot`.
    """

    __slots__ = ("_found",)

    def __init__(
        self,
        solver: Solver,
        findings: Findings,
        target: int,
        found: "Mixture",
        estimate: "Estimate | None" = None,
    ) -> None:
        super().__init__(solver, findings, [target], _NO_VALUES, estimate)
        self._found = found

    def _mixture(self) -> "Mixture":
        return self._found

    def pdf(self, value: Any) -> Any:
        """The density at a number, or at each of several. A point mass adds nothing to it."""
        return self._at_each(value, self._found.pdf)

    def interval(self, state: Any = None, level: float = 0.95) -> tuple[float, float]:
        """The central range that holds the node with this probability, as in interval(0.9)."""
        level = level if state is None else state
        require_level(level)
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    @property
    def components(self) -> "pd.DataFrame":
        """The weight, mean and sd of each, the heaviest first. An sd of 0 is a point mass."""
        import pandas as pd

        own = self._found.distinct
        frame = pd.DataFrame({"weight": own.weights, "mean": own.means, "sd": own.sds})
        return frame.sort_values("weight", ascending=False, kind="stable", ignore_index=True)

    @property
    def error(self) -> Any:
        """The standard error of the mean, if the method samples."""
        return self._estimate.mixtures[self._targets[0]][1] if self._estimate else None

    def to_dict(self) -> dict[Any, float]:
        shown = {name: self.quantile(share) for name, share in _SHOWN_QUANTILES.items()}
        return {"mean": self.mean, "sd": self.sd} | shown

    def to_pandas(self) -> "pd.Series":
        import pandas as pd

        return pd.Series(self.to_dict(), name=self.targets[0])

    def plot(self, path: FilePath | None = None) -> "Figure":
        """The density with its central 95%, and any point masses."""
        from bnkit.drawing.charts import density_chart
        from bnkit.drawing.densities import outline, span_of

        shape = outline(self._found, *span_of([self._found]))
        title = f"{self._title()}\n{self.summary}"
        return density_chart(title, self.targets[0], shape, self.interval(), path)

    @property
    def summary(self) -> str:
        mean = number_text(self.mean, self.sd)
        return f"mean {mean}, sd {number_text(self.sd)}" if self.sd else f"exactly {mean}"

    def _section(self, intervals: Mapping[Any, tuple[float, float]] | None = None) -> Section:
        lines, points = [self._title()], self._found.points
        if (count := len(self._found.distinct.sds)) > 1 and not self._estimate:
            lines.append(f"A mixture of {counted(count, 'component')}")
        for at in np.argsort(-points.weights)[: _MOST_POINTS if self.sd else 0]:
            chance = probability_text(points.weights[at])
            lines.append(f"Exactly {number_text(points.means[at])} with probability {chance}")
        cells = {name: number_text(value, self.sd) for name, value in self.to_dict().items()}
        if self._estimate:
            cells["error of the mean"] = f"±{self.error:.2g}"
        return Section("\n".join(lines), [["", *cells], [self.targets[0], *cells.values()]])

    def _no_states(self) -> str:
        return no_states(self.targets[0])

    def __getitem__(self, state: Any) -> float:
        raise UnknownNameError(self._no_states())

    def __iter__(self) -> Iterator[Any]:
        raise NetworkError(self._no_states())

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ContinuousPosterior) and self.to_dict() == other.to_dict()

    @property
    def mode(self) -> Any:
        raise NetworkError(self._no_states())

    def to_numpy(self) -> Array:
        raise NetworkError(self._no_states())

    def intervals(self, level: float = 0.95) -> dict[Any, tuple[float, float]]:
        raise NetworkError(self._no_states())


def continuous_posterior(
    solver: Any, findings: Findings, targets: list[int], method: str, options: Mapping[str, Any]
) -> ContinuousPosterior:
    if len(targets) > 1:
        raise NetworkError(
            "a joint posterior is of discrete nodes only. Ask about a continuous node by itself, or "
            "about a formula of several, such as a - b; or draw them together with sample"
        )
    [node] = targets
    if method == "exact" and not options:
        return ContinuousPosterior(solver, findings, node, solver.mixture(findings, node))
    from bnkit.inference.approximate.methods import approximate

    found = approximate(solver, findings, [targets], method, options)
    return ContinuousPosterior(solver, findings, node, found.mixtures[node][0], found)
