"""The tables of a question, less the states that its findings and their zeros rule out."""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import ONE, WEIGHTED, Factors
from bnkit.engine.request import Goal
from bnkit.runtime.arrays import Array


class Part(NamedTuple):
    """Some cells of a flat array, as a table over the variables that have several states left."""

    axes: tuple[int, ...]
    cells: Array  # their positions, with a dimension for each axis
    is_wanted: bool = False  # whether its derivatives are
    density: float = 1.0  # the share of its cells that are not 0


UNIT = Part((), np.array(ONE))


def possible_states(factors: Factors, findings: Array, kept: Array, goal: Goal) -> list[Array]:
    """For each variable, the states that every table gives some support (arc consistency)."""
    states = [
        np.arange(size) if finding < 0 else np.array([finding])
        for size, finding in zip(factors.sizes.tolist(), findings.tolist(), strict=True)
    ]
    if goal is Goal.SLOPES:
        return states
    least = np.minimum.reduceat(factors.values[: factors.table_start[-1]], factors.table_start[:-1])
    waiting = dict.fromkeys(v for v in factors.order[::-1].tolist() if kept[v] and least[v] == 0)
    supports = {v: factors.values[_own_cells(factors, v)] > 0 for v in waiting}
    families = {v: _family(factors, v) for v in waiting}
    tables_of: dict[int, list[int]] = {}
    for table, family in families.items():
        for member in family:
            tables_of.setdefault(member, []).append(table)
    while waiting:
        table = waiting.popitem()[0]
        support = _restricted(supports[table], families[table], states)
        if not support.any():
            return [own[:1] for own in states]  # one term is enough to give zero
        for axis, member in enumerate(families[table]):
            if len(states[member]) == 1:
                continue
            is_supported = support.any(axis=(*range(axis), *range(axis + 1, support.ndim)))
            if not is_supported.all():
                states[member] = states[member][is_supported]
                waiting |= dict.fromkeys(other for other in tables_of[member] if other != table)
    return states


def inputs_of(
    factors: Factors, findings: Array, kept: Array, states: list[Array], goal: Goal
) -> list[Part]:
    """Each table, and then each set of weights, as a part of `Factors.values`."""
    inputs, tables_wanted = [], goal in (Goal.COUNTS, Goal.SLOPES)
    for variable in np.flatnonzero(kept).tolist():
        table = part_of(_own_cells(factors, variable), _family(factors, variable), states)
        entries = factors.values[table.cells]
        if not tables_wanted:
            table = _without_idle_parents(table, variable, entries)
        inputs.append(Part(*table[:2], tables_wanted, np.count_nonzero(entries) / entries.size))
    for variable in np.flatnonzero((findings == WEIGHTED) & kept).tolist():
        cells = np.arange(factors.weight_start[variable], factors.weight_start[variable + 1])
        inputs.append(part_of(cells, [variable], states)._replace(is_wanted=goal is Goal.MARGINALS))
    return inputs


def part_of(cells: Array, variables: list[int], states: list[Array]) -> Part:
    """`cells` has a dimension for each variable, with all of its states."""
    axes = tuple(variable for variable in variables if len(states[variable]) > 1)
    return Part(axes, _restricted(cells, variables, states).squeeze())


def numbered(sizes: list[int], start: int = 0) -> Array:
    return np.arange(start, start + math.prod(sizes)).reshape(sizes)


def _family(factors: Factors, variable: int) -> list[int]:
    start, end = factors.family_start[variable : variable + 2]
    return [member for member in factors.family[start:end].tolist() if factors.sizes[member] > 1]


def _own_cells(factors: Factors, variable: int) -> Array:
    sizes = factors.sizes[_family(factors, variable)].tolist()
    return numbered(sizes, factors.table_start[variable])


def _restricted(table: Array, variables: list[int], states: list[Array]) -> Array:
    for axis, variable in enumerate(variables):
        if len(states[variable]) < table.shape[axis]:
            table = table.take(states[variable], axis)
    return table


def _without_idle_parents(table: Part, variable: int, entries: Array) -> Part:
    """In what is left of a table, a parent may make no difference. Its arc then joins nothing."""
    axes, cells = list(table.axes), table.cells
    for at in reversed(range(len(axes))):
        if axes[at] != variable and (entries == (first := entries.take([0], at))).all():
            cells, entries = cells.take([0], at).squeeze(at), first.squeeze(at)
            del axes[at]
    return Part(tuple(axes), cells)
