"""Which tables a question needs."""

import numpy as np

from bnkit.engine.factors import FREE, WEIGHTED, Factors
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import allocating, in_place, inlined


@allocating
def relevant(factors: Factors, findings: Array, asked: Array, whole: bool) -> Array:
    """A flag for each variable whose table takes part.

    A table that is no ancestor of the asked variables or of a finding sums to 1. Unless the
    `whole` probability of the evidence is wanted, a finding that is cut off from the asked
    variables only scales the answer, so it is left out too, provided that it cannot be impossible.
    """
    count = len(findings)
    kept = np.empty(count, np.bool_)
    for variable in range(count):
        kept[variable] = findings[variable] != FREE
    add_ancestors(factors, findings, asked, kept)
    if not whole:
        _drop_separate_findings(factors, findings, asked, kept, np.empty(count + 1, np.int64))
        add_ancestors(factors, findings, asked, kept)
    return kept


@in_place
def add_ancestors(factors: Factors, findings: Array, asked: Array, kept: Array) -> None:
    """Keep the asked variables, and the unobserved ancestors of all that is kept."""
    for at in range(len(asked)):
        kept[asked[at]] = True
    for step in range(len(kept) - 1, -1, -1):
        variable = factors.order[step]
        if kept[variable]:
            for at in range(factors.family_start[variable], factors.family_start[variable + 1] - 1):
                kept[factors.family[at]] |= findings[factors.family[at]] < 0


@in_place
def _drop_separate_findings(
    factors: Factors, findings: Array, asked: Array, kept: Array, group: Array
) -> None:
    """Leave flags on only the findings that reach the asked variables, or that could fail."""
    question = len(kept)
    for variable in range(question + 1):
        group[variable] = variable
    for variable in range(question):
        if kept[variable]:
            for at in range(factors.family_start[variable], factors.family_start[variable + 1] - 1):
                if findings[factors.family[at]] < 0:
                    group[_root(group, factors.family[at])] = _root(group, variable)
    for at in range(len(asked)):
        group[_root(group, asked[at])] = question
    for variable in range(question):
        if findings[variable] < 0:
            kept[variable] = findings[variable] == WEIGHTED
        elif _root(group, variable) != question:
            kept[variable] = _could_fail(factors, findings, variable)


@inlined
def _root(group: Array, member: int) -> int:
    while group[member] != member:
        group[member] = group[group[member]]
        member = group[member]
    return member


@inlined
def _could_fail(factors: Factors, findings: Array, variable: int) -> bool:
    """Whether an observed variable's table may give its state probability zero."""
    first_state = factors.weight_start[variable] - factors.weight_start[0]
    if not factors.can_fail[first_state + findings[variable]]:
        return False
    cell = 0
    for at in range(factors.family_start[variable], factors.family_start[variable + 1]):
        member = factors.family[at]
        if findings[member] < 0:
            return True
        cell = cell * factors.sizes[member] + findings[member]
    return factors.values[factors.table_start[variable] + cell] == 0
