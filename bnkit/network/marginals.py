"""The result of `Network.marginals`."""

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from bnkit.errors import listing
from bnkit.inference.engine import Engine
from bnkit.model.display import html_table, printable, probability_text, text_table
from bnkit.model.evidence import Findings, conditions
from bnkit.network.posterior import MOST_SHOWN, Posterior
from bnkit.runtime.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

    from bnkit.inference.approximate.estimate import Estimate


class Marginals(Mapping[str, Posterior]):
    """Every node's posterior, by name. All are computed; each is wrapped when it is asked for."""

    __slots__ = ("_engine", "_findings", "_values", "_estimate")

    def __init__(
        self, engine: Engine, findings: Findings, values: Array, estimate: "Estimate | None" = None
    ) -> None:
        self._engine, self._findings, self._values, self._estimate = (
            engine,
            findings,
            values,
            estimate,
        )

    @property
    def method(self) -> str:
        return self._estimate.method if self._estimate else "exact"

    def __getitem__(self, name: str) -> Posterior:
        engine, estimate = self._engine, self._estimate
        node = engine.model.position(name)
        errors = estimate.errors[node] if estimate and estimate.errors else None
        return Posterior(
            engine, self._findings, [node], self._values[engine.states_of[node]], estimate, errors
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._engine.model.names)

    def __len__(self) -> int:
        return len(self._engine.model.nodes)

    def to_pandas(self) -> "pd.Series":
        """The probability for each node and state."""
        import pandas as pd

        return pd.concat(
            {name: each.to_pandas() for name, each in self.items()}, names=["node", "state"]
        )

    def _rows(self) -> tuple[str, list[list[str]]]:
        given = conditions(self._engine.model, self._findings)
        title = f"Marginals{' given ' * bool(given)}{given}"
        title += f"\n{self._estimate.describe()}" if self._estimate else ""
        title += f"\nThe first {MOST_SHOWN} of {len(self):,} nodes" * (len(self) > MOST_SHOWN)
        rows = [["node", "posterior"]]
        for name, each in itertools.islice(self.items(), MOST_SHOWN):
            rows.append(
                [
                    name,
                    listing((f"{s} {probability_text(p)}" for s, p in each.to_dict().items()), 8),
                ]
            )
        return title, rows

    def __repr__(self) -> str:
        title, rows = self._rows()
        return f"{printable(title)}\n{text_table(rows, left=2)}"

    def _repr_html_(self) -> str:
        return html_table(*self._rows())
