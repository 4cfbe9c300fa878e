"""A function of the parents, given as a table of 0 and 1."""

from dataclasses import dataclass

import numpy as np

from bnkit.errors import ModelError
from bnkit.model.family import Family
from bnkit.model.rules.rule import Rule, frozen
from bnkit.model.rules.table import Table
from bnkit.model.rules.tabulated import Tabulated
from bnkit.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Deterministic(Tabulated):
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

    def from_table(self, table: Array) -> Rule:
        return as_rule(table)


def as_rule(table: Array) -> Rule:
    return Deterministic(table) if is_function(table) else Table(table)


def is_function(table: Array) -> bool:
    return bool(np.all((table == 0) | (table == 1)))
