"""The result of `Network.query`."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bnkit.analysis.costs import TIE
from bnkit.errors import EvidenceError, NetworkError, listing
from bnkit.inference.solvers import Solver
from bnkit.model.display import probability_text
from bnkit.model.evidence import Findings, question, state_code
from bnkit.model.numerals import exact_number
from bnkit.results.result import MOST_SHOWN, Result, Section
from bnkit.runtime.arrays import Array
from bnkit.runtime.atomic import FilePath

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from bnkit.inference.approximate.estimate import Estimate
    from bnkit.inference.gaussian.mixture import Mixture


class Posterior(Result, Mapping[Any, float]):
    """The probability of each state of a node, or of each tuple of states of several nodes.

    An approximate method adds `error`, and its `diagnostics`, which are attributes too.
    """

    __slots__ = ("_solver", "_findings", "_targets", "_values", "_estimate", "_errors")

    def __init__(
        self,
        solver: Solver,
        findings: Findings,
        targets: list[int],
        values: Array,
        estimate: "Estimate | None" = None,
        errors: Array | None = None,
    ) -> None:
        self._solver, self._findings, self._targets = solver, findings, targets
        self._values, self._estimate, self._errors = values, estimate, errors

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(self._solver.model.names[target] for target in self._targets)

    @property
    def states(self) -> tuple[Any, ...]:
        each = [self._solver.model.nodes[target].states for target in self._targets]
        return each[0] if len(each) == 1 else tuple(itertools.product(*each))

    @property
    def evidence(self) -> dict[str, object]:
        return self._findings.labelled(self._solver.model)

    @property
    def mode(self) -> Any:
        """The most probable state; the first, if several tie."""
        return self.states[int((self._values >= self._values.max() - TIE).argmax())]

    def _mixture(self) -> "Mixture":
        """A point mass for each state, if they are numbers."""
        from bnkit.inference.gaussian.mixture import Mixture

        variable = self._solver.model.nodes[self._targets[0]].variable
        numbers = [exact_number(state) for state in variable.states]
        if len(self._targets) > 1 or variable.bins or None in numbers:
            raise NetworkError(
                f"{listing(self.targets)} has no mean, sd or quantile: those need one node that is "
                "continuous, or whose states are numbers"
            )
        return Mixture(self._values, np.array(numbers, float), np.zeros(len(numbers)))

    @property
    def mean(self) -> float:
        """Of a continuous node, or of one whose states are numbers; as are the next five."""
        return self._mixture().mean

    @property
    def sd(self) -> float:
        return self._mixture().sd

    @property
    def variance(self) -> float:
        return self.sd**2

    def quantile(self, share: Any) -> Any:
        """The least value with so much probability at or below it. `share` may be several."""

        def quantiles(shares: Array) -> Array:
            if not ((shares >= 0) & (shares <= 1)).all():
                raise NetworkError(f"a quantile is between 0 and 1, such as 0.95; got {share}")
            return np.array(list(map(self._mixture().quantile, shares.tolist())))

        return self._at_each(share, quantiles)

    def cdf(self, value: Any) -> Any:
        """The probability of being at most the value, or each of several."""
        return self._at_each(value, partial(self._mixture().tail, is_upper=False))

    def sf(self, value: Any) -> Any:
        """The probability of being above it, which keeps the digits that 1 - cdf would lose."""
        return self._at_each(value, partial(self._mixture().tail, is_upper=True))

    @staticmethod
    def _at_each(given: Any, answer: Callable[[Array], Array]) -> Any:
        try:
            numbers = np.asarray(given, float)
        except (TypeError, ValueError):
            numbers = np.array(np.nan)
        if np.isnan(numbers).any():
            raise NetworkError(f"expected a number, or several, not {given!r:.60}")
        found = answer(numbers.ravel()).reshape(numbers.shape)
        return found if found.ndim else float(found)

    @property
    def method(self) -> str:
        return self._estimate.method if self._estimate else "exact"

    @property
    def error(self) -> "pd.Series | None":
        """Each state's standard error, if the method samples."""
        return None if self._errors is None else self._series(self._errors, "error")

    @property
    def diagnostics(self) -> dict[str, Any]:
        return dict(self._estimate.diagnostics) if self._estimate else {}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self.diagnostics:
            raise AttributeError(f"this Posterior has no attribute {name!r}")
        return self.diagnostics[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.diagnostics]

    def _ipython_key_completions_(self) -> list[Any]:
        return list(self.states)

    def __getitem__(self, state: Any) -> float:
        return float(self._values[self._cell(state)])

    def _cell(self, state: Any) -> int:
        labels, cell = state if isinstance(state, tuple) else (state,), 0
        if len(labels) != len(self._targets):
            raise EvidenceError(f"name one state for each of {listing(self.targets)}")
        for target, label in zip(self._targets, labels, strict=True):
            variable = self._solver.model.nodes[target].variable
            cell = cell * len(variable.states) + state_code(variable, label)
        return cell

    def __iter__(self) -> Iterator[Any]:
        return iter(self.states)

    def __len__(self) -> int:
        return len(self._values)

    def to_dict(self) -> dict[Any, float]:
        return dict(zip(self.states, self._values.tolist(), strict=True))

    def to_numpy(self) -> Array:
        """An axis for each target, in the order asked."""
        return self._values.reshape(self._solver.factors.sizes[self._targets]).copy()

    def to_pandas(self) -> "pd.Series":
        return self._series(self._values, "probability")

    def _series(self, values: Array, name: str) -> "pd.Series":
        import pandas as pd

        index = pd.MultiIndex.from_product(
            [self._solver.model[t].states for t in self.targets], names=self.targets
        )
        return pd.Series(
            values.copy(), index if index.nlevels > 1 else index.get_level_values(0), name=name
        )

    def interval(self, state: Any, level: float = 0.95) -> tuple[float, float]:
        """A central credible interval for a state's probability, from the counts behind the tables."""
        from bnkit.analysis.intervals import credible_interval

        if self._estimate:
            raise NetworkError(
                "an interval needs the exact method; see `error` for a sampler's own"
            )
        return credible_interval(
            self._solver, self._findings, self._targets, self._cell(state), level
        )

    def intervals(self, level: float = 0.95) -> dict[Any, tuple[float, float]]:
        """The interval of each state that has one. If none has, the error says why."""
        found = {}
        for state in self.states:
            with contextlib.suppress(NetworkError):
                found[state] = self.interval(state, level)
        return found or {self.mode: self.interval(self.mode, level)}

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Bars, with 95% intervals where there are counts, or two standard errors of a sampler."""
        from bnkit.drawing.charts import posterior_chart

        title, ranges = self._title(), None
        if self._errors is not None:
            ranges = (self._values[:, None] + np.outer(self._errors, (-2, 2))).clip(0, 1)
            title += "\nWhiskers: two standard errors"
        elif len(self) <= MOST_SHOWN:
            with contextlib.suppress(NetworkError):
                found = self.intervals()
                ranges = np.array([found.get(s, (p, p)) for s, p in self.to_dict().items()])
                title += "\nWhiskers: 95% credible intervals"
        labels = [", ".join(labels) for labels in self._labels()]
        return posterior_chart(title, labels, self._values, ranges, path)

    def _title(self) -> str:
        asked = question(self._solver.model, self._targets, self._findings)
        return f"{asked}\n{self._estimate.describe()}" if self._estimate else asked

    def _labels(self) -> list[tuple[str, ...]]:
        return [state if isinstance(state, tuple) else (state,) for state in self.states]

    def _section(self, intervals: Mapping[Any, tuple[float, float]] | None = None) -> Section:
        shown = np.sort(np.argsort(-self._values, kind="stable")[:MOST_SHOWN])
        title, labels = self._title(), self._labels()
        if len(shown) < len(self):
            title += f"\nThe {len(shown)} most probable of {len(self):,}"
        columns = {"probability": [probability_text(p) for p in self._values[shown]]}
        if self._errors is not None:
            columns["error"] = [f"±{error:.2g}" for error in self._errors[shown]]
        if intervals:
            ends = [intervals.get(state, ()) for state in self.states]
            columns["95% interval"] = [
                " to ".join(map(probability_text, ends[at])) or "-" for at in shown
            ]
        rows = [[*labels[at], *cells] for at, *cells in zip(shown, *columns.values(), strict=True)]
        header = [*self.targets, *columns]
        return Section(title, [header, *rows], len(self._targets), self._values[shown].tolist())

    def _sections(self) -> list[Section]:
        return [self._section()]

    def to_text(
        self, intervals: Mapping[Any, tuple[float, float]] | None = None, bar: str = "#"
    ) -> str:
        return self._section(intervals).text(bar)


def mixture_of(posterior: Posterior) -> "Mixture":
    """For the package's own use."""
    return posterior._mixture()
