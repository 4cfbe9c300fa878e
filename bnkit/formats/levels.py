"""The numbers that Hugin and Netica give a node's states, so that numbers work as evidence."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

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
    is_sound = all(low <= high for low, high in pairwise([ends[0], *edges, ends[-1]]))
    is_sound &= len(set(edges)) == len(edges) and all(map(math.isfinite, edges))
    numbers = map(exact_number, variable.states)
    if not is_sound or any(
        n is not None and bins.locate(float(n)) != at for at, n in enumerate(numbers)
    ):
        return variable
    return replace(variable, bins=bins)


def with_values(variable: Variable, levels: Sequence[float]) -> Variable:
    """Each state stands for one number, unless that would make a label mean two states."""
    spellings = tuple(map(label_of, levels))
    has_numbers = any(exact_number(state) is not None for state in variable.states)
    if has_numbers or not len(set(spellings)) == len(spellings) == len(variable.states):
        return variable
    return replace(variable, values=tuple((spelling,) for spelling in spellings))
