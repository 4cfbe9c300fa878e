"""A quick proof that some findings can hold together: a state for each unknown that they all allow."""

from typing import NamedTuple

from bnkit.engine.factors import Factors
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import in_place, inlined

END = -1
_TRIES_FOR_EACH, _TRIES = 6, 200


class Chains(NamedTuple):
    """The tables of each group, linked with parents first."""

    following: Array
    earlier: Array
    states: Array  # being tried


@in_place
def has_witness(factors: Factors, findings: Array, chains: Chains, first: int, length: int) -> bool:
    """A short search, which jumps back to a parent of the table that fails. False proves nothing."""
    variable, start, failed, tries = first, 0, first, _TRIES + _TRIES_FOR_EACH * length
    while variable != END:
        state = _allowed_state(factors, findings, chains.states, variable, start)
        if state >= 0:
            chains.states[variable], variable, start = state, chains.following[variable], 0
            continue
        failed, stuck = failed if start else variable, variable
        variable, tries = chains.earlier[variable], tries - 1
        while variable != END and not (
            findings[variable] < 0
            and (_is_parent(factors, variable, stuck) or _is_parent(factors, variable, failed))
        ):
            variable, tries = chains.earlier[variable], tries - 1
        if variable == END or tries < 0:
            return False
        start = chains.states[variable] + 1
    return True


@inlined
def _allowed_state(
    factors: Factors, findings: Array, states: Array, variable: int, start: int
) -> int:
    """Its finding, or its first state from `start` on, if its row gives that a chance; else -1."""
    row = 0
    for at in range(factors.family_start[variable], factors.family_start[variable + 1] - 1):
        parent = factors.family[at]
        row = row * factors.sizes[parent] + (
            states[parent] if findings[parent] < 0 else findings[parent]
        )
    end, finding = factors.sizes[variable], findings[variable]
    row = factors.table_start[variable] + row * end
    if finding >= 0:
        start, end = finding, finding + 1
    for state in range(start, end):
        if factors.values[row + state] > 0:
            return state
    return -1


@inlined
def _is_parent(factors: Factors, variable: int, child: int) -> bool:
    for at in range(factors.family_start[child], factors.family_start[child + 1] - 1):
        if factors.family[at] == variable:
            return True
    return False
