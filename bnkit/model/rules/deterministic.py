"""A function of the parents, given as a table of 0 and 1."""

from dataclasses import dataclass

import numpy as np

from bnkit.errors import ModelError
from bnkit.model.family import Family
from bnkit.model.rules import reshaping
from bnkit.model.rules.rule import Removal, Restatement, Rule, frozen
from bnkit.model.rules.table import Table
from bnkit.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Deterministic(Rule):
    choices: Array

    is_deterministic = True
    is_mechanism = True

    def __post_init__(self) -> None:
        frozen(self.choices)

    @property
    def kind(self) -> str:
        return "deterministic"

    def check(self, family: Family) -> None:
        super().check(family)
        if not is_function(self.choices):
            raise ModelError("a deterministic table has only 0 and 1", "table")

    def parameters(self, family: Family) -> int:
        return 0

    def table(self, family: Family) -> Array:
        return self.choices

    def pieces(self) -> list[Array]:
        return [self.choices]

    def with_parent(self, before: Family, after: Family) -> Rule:
        return Deterministic(reshaping.repeated_for_last_parent(self.choices, after))

    def without_parent(self, before: Family, removal: Removal) -> Rule:
        table = reshaping.averaged(self.choices, before, removal)
        return Deterministic(table) if is_function(table) else Table(table)

    def with_parent_states(self, change: Restatement, axis: int) -> Rule:
        return Deterministic(reshaping.with_rows_of_origins(self.choices, change, axis))

    def with_states(self, change: Restatement) -> Rule:
        return Deterministic(reshaping.with_columns_of_origins(self.choices, change))


def is_function(table: Array) -> bool:
    return bool(np.all((table == 0) | (table == 1)))
