"""A network's nodes, with their tables labelled."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bnkit.errors import listing
from bnkit.model.chain_rule import factor_text
from bnkit.model.display import counted, number_text, probability_text
from bnkit.model.expressions.tabulating import MOST_ROWS
from bnkit.model.graph import arcs
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.rules import Formula, LinearFormula, NoisyMax
from bnkit.results.result import MOST_SHOWN, Result, Section
from bnkit.runtime.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 40


class NodeView(Result):
    """What `net["age"]` returns."""

    def __init__(self, model: Model, node: Node) -> None:
        self._model, self._node = model, node
        self.name, self.states, self.parents = node.name, node.states, node.parents
        self.title, self.description = node.variable.title, node.variable.description
        self.is_continuous = node.variable.is_continuous
        self.edges = node.variable.bins.edges if node.variable.bins else None

    @property
    def children(self) -> tuple[str, ...]:
        return tuple(node.name for node in self._model.nodes if self.name in node.parents)

    @property
    def kind(self) -> str:
        """One of learnt, expert, stand-in, unlearnt, formula, deterministic, noisy, intervened."""
        return self._node.rule.kind

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each combination of the parents, and a column for each state.

        For a continuous node the columns are the intercept, the slope of each continuous parent, and the sd.
        """
        return self._labelled(self._model.full_table(self._node))

    @property
    def counts(self) -> "pd.DataFrame | None":
        """The cases that the table was learnt from, without the prior's."""
        if moments := self._node.moments:
            return self._labelled(moments.cases[:, None], ["cases"])
        return None if self._node.counts is None else self._labelled(self._node.counts)

    def _labelled(self, table: Array, columns: Sequence[str] = ()) -> "pd.DataFrame":
        import pandas as pd

        index, family = None, self._model.family(self._node)
        if parents := family.switches.parents:
            index = pd.MultiIndex.from_product(
                [parent.states for parent in parents], names=[parent.name for parent in parents]
            )
            index = index if index.nlevels > 1 else index.get_level_values(0)
        return pd.DataFrame(
            table.copy(), index, pd.Index(columns or family.columns, name=self.name)
        )

    def to_dict(self) -> dict[str, Any]:
        """With the table, unless a compact rule stands for it."""
        rule = self._node.rule
        described: dict[str, Any] = {
            "states": self.states,
            "parents": self.parents,
            "kind": self.kind,
        }
        if self.is_continuous:
            described["columns"] = self._model.family(self._node).columns
        is_compact = isinstance(rule, NoisyMax) or (
            rule.is_factorised and self._model.family(self._node).shape[0] > MOST_ROWS
        )
        if rule.is_ready and not is_compact:
            described["table"] = self._model.full_table(self._node).tolist()
        return described

    def _sections(self) -> list[Section]:
        node, rule = self._node, self._node.rule
        lines = [f"{factor_text(self.name, self.parents)}: {self.kind}"]
        lines += filter(None, (self.title, self.description))
        if isinstance(rule, Formula | LinearFormula):
            lines.append(f"= {rule.text}")
        if not rule.is_ready or isinstance(rule, Formula | LinearFormula):
            states = ", ".join(self.states) or "from the data"
            row = ["continuous"] if self.is_continuous else ["states:", states]
            return [Section("\n".join(lines), [row], left=2)]
        family, as_text = (
            self._model.family(node),
            number_text if self.is_continuous else probability_text,
        )
        labels, rows, count = rule.labelled_rows(family)
        table = [[*labels, *family.columns]]
        for given, numbers in itertools.islice(rows, _MOST_ROWS):
            table.append([*given, *map(as_text, numbers)])
        if node.cases is not None:
            cases = ["cases", *(f"{total:,.6g}" for total in node.cases[:_MOST_ROWS])]
            table = [[*row, total] for row, total in zip(table, cases, strict=True)]
        if count > _MOST_ROWS:
            lines.append(f"The first {_MOST_ROWS} of {count:,} rows")
        return [Section("\n".join(lines), table, left=len(labels))]


def summary(model: Model) -> Section:
    """A line for each node."""
    size = f"{counted(len(model.nodes), 'node')}, {counted(len(arcs(model)), 'arc')}"
    title = f"{model.name or 'Network'}: {size}"
    if len(model.nodes) > MOST_SHOWN:
        title += f"; the first {MOST_SHOWN} nodes"
    rows = [
        [
            node.name,
            "(continuous)" if node.variable.is_continuous else listing(node.states, 6),
            listing(node.parents, 6),
            node.rule.kind,
        ]
        for node in model.nodes[:MOST_SHOWN]
    ]
    return Section(title, [["node", "states", "parents", "table"], *rows], left=4)
