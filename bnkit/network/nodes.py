"""One node of a network, with its tables labelled."""

import itertools
from typing import TYPE_CHECKING

from bnkit.model.chain_rule import factor_text
from bnkit.model.display import html_table, printable, probability_text, text_table
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.runtime.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 40


class NodeView:
    """What `net["age"]` returns."""

    def __init__(self, model: Model, node: Node) -> None:
        self._model, self._node = model, node
        self.name, self.states, self.parents = node.name, node.states, node.parents
        self.title, self.description = node.variable.title, node.variable.description
        self.edges = node.variable.bins.edges if node.variable.bins else None

    @property
    def children(self) -> tuple[str, ...]:
        return tuple(node.name for node in self._model.nodes if self.name in node.parents)

    @property
    def kind(self) -> str:
        """One of learnt, expert, formula, deterministic, noisy, intervened and unlearnt."""
        node = self._node
        kinds = {
            "intervened": node.cut_parents is not None,
            "formula": node.formula,
            "deterministic": node.is_function,
            "noisy": node.noisy,
            "learnt": node.counts is not None,
            "expert": node.is_ready,
        }
        return next((kind for kind, applies in kinds.items() if applies), "unlearnt")

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each combination of the parents, and a column for each state."""
        return self._labelled(self._model.full_table(self._node))

    @property
    def counts(self) -> "pd.DataFrame | None":
        """The cases that the table was learnt from, without the prior's."""
        return None if self._node.counts is None else self._labelled(self._node.counts)

    def _labelled(self, table: Array) -> "pd.DataFrame":
        import pandas as pd

        index = None
        if self.parents:
            index = pd.MultiIndex.from_product(
                [self._model[p].states for p in self.parents], names=self.parents
            )
            index = index if index.nlevels > 1 else index.get_level_values(0)
        return pd.DataFrame(table.copy(), index, pd.Index(self.states, name=self.name))

    def _rows(self) -> tuple[str, list[list[str]], int]:
        model, node = self._model, self._node
        title = f"{factor_text(self.name, self.parents)}: {self.kind}"
        title += "".join(f"\n{text}" for text in (self.title, self.description) if text)
        title += f"\n= {node.formula}" * bool(node.formula)
        if not node.is_ready or node.formula:
            return title, [["states:", ", ".join(self.states) or "from the data"]], 2
        header, rows, count = model.labelled_rows(node)
        cells = [
            [*labels, *map(probability_text, row)]
            for labels, row in itertools.islice(rows, _MOST_ROWS)
        ]
        if node.counts is not None:
            cells = [
                [*row, f"{cases:,.6g}"]
                for row, cases in zip(cells, node.counts.sum(axis=1), strict=False)
            ]
        title += f"\nThe first {_MOST_ROWS} of {count:,} rows" * (count > _MOST_ROWS)
        return (
            title,
            [[*header, *self.states, *["cases"] * (node.counts is not None)], *cells],
            len(header),
        )

    def __repr__(self) -> str:
        title, rows, left = self._rows()
        return f"{printable(title)}\n{text_table(rows, left)}"

    def _repr_html_(self) -> str:
        return html_table(*self._rows()[:2])
