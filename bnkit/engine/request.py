"""What a plan is asked for."""

from enum import Enum, auto
from typing import NamedTuple

from bnkit.runtime.arrays import Array


class Goal(Enum):
    VALUE = auto()
    BEST = auto()  # the states behind a maximum
    DRAWS = auto()
    MARGINALS = auto()  # derivatives by the weights
    COUNTS = auto()  # by the tables' entries, other than zeros
    SLOPES = auto()  # by every entry


class Request(NamedTuple):
    findings: Array
    asked: Array
    kind: int  # as for `make_plan`
    goal: Goal = Goal.VALUE
    draws: float = 0.0  # how many times one run will be walked back
