"""Which tables a question needs."""

from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import FREE, WEIGHTED, Factors
from bnkit.engine.planning.witness import END, Chains, has_witness
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import allocating, in_place, inlined

_SAFE, _NEEDED = 0, -1


class _Groups(NamedTuple):
    """Tables that share an unobserved variable. The last entry stands for the question."""

    joined_to: Array
    verdict: Array  # by root: _SAFE, _NEEDED, or how many tables it has, if a finding could fail
    first: Array  # by root, of its chain
    chains: Chains


@allocating
def relevant(factors: Factors, findings: Array, asked: Array, whole: bool) -> Array:
    """A flag for each variable whose table takes part.

    A table that is no ancestor of the asked variables or of a finding sums to 1. Unless the
    `whole` probability of the evidence is wanted, a finding that is cut off from the asked
    variables only scales the answer, so it is left out too, once it is shown to be possible.
    """
    count = len(findings)
    kept = np.empty(count, np.bool_)
    block = np.empty((6, count + 1), np.int64)
    groups = _Groups(block[0], block[1], block[2], Chains(block[3], block[4], block[5]))
    _keep_ancestors(factors, findings, asked, kept, groups)
    if not whole:
        _drop_separate_groups(factors, findings, kept, groups)
    return kept


@in_place
def _keep_ancestors(
    factors: Factors, findings: Array, asked: Array, kept: Array, groups: _Groups
) -> None:
    """Keep the asked variables, the findings, and their unobserved ancestors; and group them."""
    question, group = len(kept), groups.joined_to
    for variable in range(question):
        kept[variable], group[variable] = findings[variable] != FREE, variable
    group[question] = question
    for at in range(len(asked)):
        kept[asked[at]], group[asked[at]] = True, question
    for step in range(question - 1, -1, -1):
        variable = factors.order[step]
        if kept[variable]:
            for at in range(factors.family_start[variable], factors.family_start[variable + 1] - 1):
                parent = factors.family[at]
                if findings[parent] < 0:
                    kept[parent], group[_root(group, variable)] = True, _root(group, parent)


@in_place
def _drop_separate_groups(factors: Factors, findings: Array, kept: Array, groups: _Groups) -> None:
    """Leave flags on only the groups that reach the question, or that may be impossible."""
    question, group, verdict = len(kept), groups.joined_to, groups.verdict
    for variable in range(question + 1):
        verdict[variable], groups.first[variable] = _SAFE, END
    verdict[_root(group, question)], is_in_doubt = _NEEDED, False
    for variable in range(question):
        root = group[variable] = _root(group, variable)
        if findings[variable] == WEIGHTED:
            verdict[root] = _NEEDED
        elif _could_fail(factors, findings, variable) and verdict[root] == _SAFE:
            verdict[root], is_in_doubt = 1, True
    if is_in_doubt:
        _settle(factors, findings, kept, groups)
    for variable in range(question):
        kept[variable] &= verdict[group[variable]] == _NEEDED


@inlined
def _settle(factors: Factors, findings: Array, kept: Array, groups: _Groups) -> None:
    """A group in doubt is safe if it has a witness, and is otherwise needed."""
    verdict, first, chains = groups.verdict, groups.first, groups.chains
    for step in range(len(kept) - 1, -1, -1):
        variable = factors.order[step]
        root = groups.joined_to[variable]
        if kept[variable] and verdict[root] > 0:
            chains.following[variable], chains.earlier[variable] = first[root], END
            chains.earlier[first[root]] = variable  # END is the spare last entry
            first[root], verdict[root] = variable, verdict[root] + 1
    for root in range(len(kept)):
        if verdict[root] > 0:
            is_safe = has_witness(factors, findings, chains, first[root], verdict[root])
            verdict[root] = _SAFE if is_safe else _NEEDED


@inlined
def _root(group: Array, member: int) -> int:
    while group[member] != member:
        group[member] = group[group[member]]
        member = group[member]
    return member


@inlined
def _could_fail(factors: Factors, findings: Array, variable: int) -> bool:
    """Whether it has a finding that some row of its table rules out."""
    first_state = factors.weight_start[variable] - factors.weight_start[0]
    return findings[variable] >= 0 and factors.can_fail[first_state + findings[variable]]
