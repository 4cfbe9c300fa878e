"""The numbers that Hugin and Netica give a node's states, so that numbers work as evidence."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from bnkit.errors import ModelError
from bnkit.model.bins import Bins
from bnkit.model.labels import label_of
from bnkit.model.numerals import exact_number
from bnkit.model.variable import Variable


def with_intervals(variable: Variable, levels: Sequence[float]) -> Variable:
    """`levels` are the states' ends, rising or falling. Two equal ones make a state of one number."""
    if len(levels) != len(variable.states) + 1:
        return variable
    descending = levels[0] > levels[-1]
    ends = list(levels[::-1] if descending else levels)
    is_point = [low == high for low, high in pairwise(ends)]
    edges = [
        math.nextafter(edge, math.inf) if follows_point else edge
        for edge, follows_point in zip(ends[1:-1], is_point, strict=False)
    ]
    bins = Bins(tuple(edges), variable.states, bounds=(ends[0], ends[-1]), descending=descending)
    if not all(map(math.isfinite, edges)):
        return variable
    return _if_sound(replace(variable, bins=bins), variable)


def with_values(variable: Variable, levels: Sequence[float]) -> Variable:
    """Each state stands for one number, unless that would make a label mean two states."""
    if len(levels) != len(variable.states) or any(map(_is_number, variable.states)):
        return variable
    return _if_sound(
        replace(variable, values=tuple((label_of(level),) for level in levels)), variable
    )


def _is_number(state: str) -> bool:
    return exact_number(state) is not None


def _if_sound(numbered: Variable, plain: Variable) -> Variable:
    """Levels that make no sense leave the states as labels, which is all that the tables need."""
    try:
        numbered.check()
    except ModelError:
        return plain
    return numbered
