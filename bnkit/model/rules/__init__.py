"""The kinds of node, one in each file. `rule` says what every kind must do."""

from bnkit.model.rules.deterministic import Deterministic
from bnkit.model.rules.forced import Forced, ForcedNumber
from bnkit.model.rules.formula import Formula
from bnkit.model.rules.noisy import NoisyMax
from bnkit.model.rules.normal import LinearFormula, Normal
from bnkit.model.rules.rule import Rule
from bnkit.model.rules.table import Table

__all__ = [
    "Deterministic",
    "Forced",
    "ForcedNumber",
    "Formula",
    "LinearFormula",
    "NoisyMax",
    "Normal",
    "Rule",
    "Table",
]
