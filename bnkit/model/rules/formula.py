"""A function of the parents, given as a formula. Edits rewrite its text, so that it stays one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bnkit.errors import BnkitError
from bnkit.model.expressions import rewriting
from bnkit.model.expressions.expression import MOST_CHARACTERS, Expression
from bnkit.model.expressions.tabulating import tabulate
from bnkit.model.family import Family
from bnkit.model.rules import reshaping
from bnkit.model.rules.deterministic import Deterministic
from bnkit.model.rules.rule import Restatement, Rule
from bnkit.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Formula(Deterministic):
    text: str

    @property
    def kind(self) -> str:
        return "formula"

    def with_parent_states(self, change: Restatement, axis: int) -> Rule:
        old, new = change.before.parents[axis], change.after.parents[axis]
        texts = rewriting.for_parent_states(self.text, old, new, change.origins)
        return _first_that_gives(
            reshaping.with_rows_of_origins(self.choices, change, axis), texts, change.after
        )

    def with_states(self, change: Restatement) -> Rule:
        texts = rewriting.for_own_states(self.text, change.before, change.after, change.origins)
        return _first_that_gives(
            reshaping.with_columns_of_origins(self.choices, change), texts, change.after
        )

    def renamed(self, names: Mapping[str, str]) -> Rule:
        changed = (names.get(name, name) for name in Expression(self.text).names)
        if any("`" in name or len(name.splitlines()) > 1 for name in changed):
            return Deterministic(self.choices)  # no formula can spell such a name
        text = rewriting.with_names(self.text, names)
        return (
            replace(self, text=text)
            if len(text) <= MOST_CHARACTERS
            else Deterministic(self.choices)
        )


def _first_that_gives(table: Array, texts: Iterable[str], family: Family) -> Rule:
    """A rewritten text is trusted only if it gives the table. Failing all, the table stands alone."""
    for text in texts:
        try:
            if np.array_equal(tabulate(Expression(text), family)[1], table):
                return Formula(table, text)
        except BnkitError:
            continue
    return Deterministic(table)
