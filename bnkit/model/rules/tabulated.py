"""The edits of a rule that is small enough to write out: its table is reshaped."""

from bnkit.model.family import Family
from bnkit.model.rules import reshaping
from bnkit.model.rules.rule import Removal, Restatement, Rule
from bnkit.model.rules.table import Table
from bnkit.runtime.arrays import Array


class Tabulated(Rule):
    def from_table(self, table: Array) -> Rule:
        """The rule that it becomes, once an edit has reshaped its table."""
        return Table(table)

    def with_parent(self, before: Family, after: Family) -> Rule:
        return self.from_table(reshaping.repeated_for_last_parent(self.table(before), after))

    def without_parent(self, before: Family, removal: Removal) -> Rule:
        return self.from_table(reshaping.averaged(self.table(before), before, removal))

    def with_parent_states(self, change: Restatement, axis: int) -> Rule:
        table = self.table(change.before)
        return self.from_table(reshaping.with_rows_of_origins(table, change, axis))

    def with_states(self, change: Restatement) -> Rule:
        return self.from_table(reshaping.with_columns_of_origins(self.table(change.before), change))
