"""A function of the parents, given as a formula. Edits rewrite its text, so that it stays one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bnkit.errors import BnkitError, ModelError, TooLargeError
from bnkit.model.expressions import rewriting
from bnkit.model.expressions.diagram import Diagram, one_hot
from bnkit.model.expressions.expression import MOST_CHARACTERS, Expression
from bnkit.model.expressions.tabulating import tabulate
from bnkit.model.family import Family, has_room
from bnkit.model.rules import reshaping
from bnkit.model.rules.deterministic import Deterministic, as_rule
from bnkit.model.rules.rule import LabelledRows, Restatement, Rule
from bnkit.model.rules.tabulated import Tabulated
from bnkit.runtime.arrays import Array
from bnkit.runtime.memory import HOW_TO_RAISE, describe_cells

_SMALL_TABLE = 4096  # cells; the engine gets it whole
_STAYS_A_FORMULA = "keep it a formula, which YAML saves and with_node can change"


@dataclass(frozen=True, eq=False)
class Formula(Tabulated):
    text: str
    diagram: Diagram
    size: int  # of the node

    is_deterministic = True
    is_mechanism = True

    @property
    def kind(self) -> str:
        return "formula"

    @property
    def is_factorised(self) -> bool:
        return self._table_cells > max(_SMALL_TABLE, 4 * self.diagram.cells(self.size))

    @property
    def _table_cells(self) -> int:
        return math.prod(move.shape[1] for move in self.diagram.moves) * self.size

    def require_room(self, family: Family) -> None:
        if not self.is_factorised:
            family.require_room("split the formula into smaller ones")
        elif not has_room(cells := self.diagram.cells(self.size)):
            raise TooLargeError(
                f"{family.variable.name}: the formula has up to {max(self.diagram.widths(1)):,} "
                f"running totals, whose tables would take {describe_cells(cells)}; round its terms "
                f"to coarser steps, or {HOW_TO_RAISE}"
            )

    def parameters(self, family: Family) -> int:
        return 0

    def table(self, family: Family) -> Array:
        family.require_room(_STAYS_A_FORMULA)
        return one_hot(self.diagram.values(), self.size)

    def pieces(self, family: Family) -> list[Array]:
        if not self.is_factorised:
            return [self.table(family)]
        return list(map(one_hot, self.diagram.moves, self.diagram.widths(self.size)))

    def chances(self, causes: Sequence[Array], states: Array) -> Array:
        return np.asarray(self.diagram.values_for(causes) == states, float)

    def states_for(self, family: Family, causes: Sequence[Array]) -> Array:
        return self.diagram.values_for(causes)

    def labelled_rows(self, family: Family) -> LabelledRows:
        if has_room(self._table_cells):
            return super().labelled_rows(family)
        return LabelledRows((self.text,), iter([(("",), np.zeros(self.size))]), 1)

    def from_table(self, table: Array) -> Rule:
        return as_rule(table)

    def with_parent_states(self, change: Restatement, axis: int) -> Rule:
        old, new = change.before.parents[axis], change.after.parents[axis]
        moves = list(self.diagram.moves)
        moves[axis] = moves[axis][:, list(change.origins)]
        texts = rewriting.for_parent_states(self.text, old, new, change.origins)
        return _first_that_gives(Diagram.smallest(moves), texts, change.after)

    def with_states(self, change: Restatement) -> Rule:
        heirs = np.full(self.size, -1)
        heirs[list(change.origins)[::-1]] = np.arange(len(change.origins))[::-1]
        *moves, last = self.diagram.moves
        if (heirs[last] < 0).any():
            if has_room(self._table_cells):  # this names the row
                reshaping.with_columns_of_origins(self.table(change.before), change)
            raise ModelError("the formula can give that state", "formula")
        texts = rewriting.for_own_states(self.text, change.before, change.after, change.origins)
        return _first_that_gives(Diagram.smallest([*moves, heirs[last]]), texts, change.after)

    def renamed(self, names: Mapping[str, str]) -> Rule:
        if text := rewriting.with_names_if_spelt(self.text, names):
            return replace(self, text=text)
        if not has_room(self._table_cells):
            raise TooLargeError(
                f"a formula of {MOST_CHARACTERS:,} characters cannot spell these names, and its "
                "table is too large to write out; choose plainer names"
            )
        return Deterministic(one_hot(self.diagram.values(), self.size))


def _first_that_gives(diagram: Diagram, texts: Iterable[str], family: Family) -> Rule:
    """A rewritten text is trusted only if it gives the function. Failing all, a table stands alone."""
    size = len(family.variable.states)
    with suppress(RecursionError):  # from writing out a very long sum
        for text in texts:
            with suppress(BnkitError):
                if tabulate(Expression(text), family)[1].equals(diagram):
                    return Formula(text, diagram, size)
    return Deterministic(Formula("", diagram, size).table(family))
