"""How two networks differ, in their arcs and in their tables."""

import math
from typing import NamedTuple

import numpy as np

from bnkit.model.family import Family
from bnkit.model.graph import arcs, reversible_arcs
from bnkit.model.model import Model
from bnkit.model.rules import Rule
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

_ROUNDING = 1e-9
_MOST_CELLS = 2**24


class ArcChange(NamedTuple):
    """`change` is same, added, missing or reversed. An arc points as in the network that has it."""

    parent: str
    child: str
    change: str
    counts: bool  # whether the two equivalence classes differ here


def compare_arcs(model: Model, reference: Model) -> list[ArcChange]:
    ours, theirs = (
        {arc: arc in reversible for arc in arcs(each)}
        for each, reversible in ((m, reversible_arcs(m)) for m in (model, reference))
    )
    changes = []
    for (parent, child), is_reversible in ours.items():
        if (parent, child) in theirs:
            changes.append(ArcChange(parent, child, "same", is_reversible != theirs[parent, child]))
        elif (child, parent) in theirs:
            differs = not (is_reversible and theirs[child, parent])
            changes.append(ArcChange(parent, child, "reversed", differs))
        else:
            changes.append(ArcChange(parent, child, "added", True))
    lost = (arc for arc in theirs if arc not in ours and arc[::-1] not in ours)
    return changes + [ArcChange(*arc, "missing", True) for arc in lost]


class TableChange(NamedTuple):
    """The entry in which a node's two tables differ most."""

    node: str
    difference: float  # NaN if there is no entry that both have
    given: str = ""
    state: str = ""
    value: float = math.nan
    reference: float = math.nan
    rows: int = 0  # how many differ
    note: str = ""


def compare_tables(model: Model, reference: Model) -> list[TableChange]:
    """The nodes of both networks whose tables differ, the most changed first."""
    changes = []
    for node in model.nodes:
        if node.name in reference.positions:
            other = reference[node.name]
            change = _change(node.rule, model.family(node), other.rule, reference.family(other))
            if change.rows or change.note:
                changes.append(change)
    return sorted(changes, key=lambda change: -np.nan_to_num(change.difference, nan=2))


def _change(rule: Rule, family: Family, other_rule: Rule, other: Family) -> TableChange:
    name = family.variable.name
    if not (rule.is_ready and other_rule.is_ready):
        note = "only one has a table" if rule.is_ready or other_rule.is_ready else ""
        return TableChange(name, math.nan, note=note)
    if family.variable.is_continuous != other.variable.is_continuous:
        return TableChange(name, math.nan, note="continuous in only one")
    if family.variable.is_continuous:
        return _change_in_lines(rule, family, other_rule, other)
    common = _common_family(family, other)
    note = "" if set(family.variable.states) == set(other.variable.states) else "other states"
    if not all(common.sizes):
        return TableChange(name, math.nan, note="no row in common")
    sizes = (math.prod(each.shape) for each in (common, family, other))
    if max(sizes) > _MOST_CELLS:
        return _change_in_parameters(rule, family, other_rule, other)
    ours, theirs = _aligned(rule, family, common), _aligned(other_rule, other, common)
    gaps = np.abs(ours - theirs)
    row, state = np.unravel_index(gaps.round(12).argmax(), gaps.shape)
    return TableChange(
        name,
        float(gaps[row, state]),
        common.describe_row(int(row)),
        common.variable.states[state],
        float(ours[row, state]),
        float(theirs[row, state]),
        int((gaps > _ROUNDING).any(axis=1).sum()),
        note,
    )


def _common_family(first: Family, second: Family) -> Family:
    """Every parent of either, with the states that both know, and every state of the node."""
    parents = {parent.name: parent.states for parent in first.parents}
    for parent in second.parents:
        known = parents.get(parent.name, parent.states)
        parents[parent.name] = tuple(state for state in known if state in parent.states)
    states = tuple(dict.fromkeys([*first.variable.states, *second.variable.states]))
    return Family(
        Variable(first.variable.name, states),
        tuple(Variable(name, states) for name, states in parents.items()),
    )


def _change_in_lines(rule: Rule, family: Family, other_rule: Rule, other: Family) -> TableChange:
    """The intercepts, slopes and sds, in their own units. A slope that one lacks is 0."""
    name, common = family.variable.name, _common_family(family.switches, other.switches)
    if not all(common.sizes) or common.shape[0] > _MOST_CELLS:
        return TableChange(name, math.nan, note="no row in common")
    parents = list(dict.fromkeys(p.name for p in (*family.regressors, *other.regressors)))
    ours, theirs = np.zeros((2, common.shape[0], len(parents) + 2))
    for table, own_rule, own in ((ours, rule, family), (theirs, other_rule, other)):
        columns = [0, *(1 + parents.index(parent.name) for parent in own.regressors), -1]
        table[:, columns] = own_rule.table(own)[_rows_in(own.switches, common)]
    gaps = np.abs(ours - theirs)
    differs = gaps > _ROUNDING * np.maximum(np.abs(ours), np.abs(theirs))
    row, column = np.unravel_index((gaps * differs).argmax(), gaps.shape)
    entry = common.describe_row(int(row)), ["intercept", *parents, "sd"][column]
    values = float(ours[row, column]), float(theirs[row, column])
    return TableChange(
        name, float(gaps[row, column]), *entry, *values, int(differs.any(axis=1).sum())
    )


def _rows_in(family: Family, common: Family) -> Array:
    """For each row of `common`, the family's."""
    rows = np.zeros(1, np.int64)
    own = {parent.name: (axis, parent) for axis, parent in enumerate(family.parents)}
    for parent in common.parents:
        steps = np.zeros(len(parent.states), np.int64)
        if parent.name in own:
            axis, variable = own[parent.name]
            codes = [variable.states.index(state) for state in parent.states]
            steps = np.array(codes) * math.prod(family.sizes[axis + 1 :])
        rows = np.add.outer(rows, steps).ravel()
    return rows


def _aligned(rule: Rule, family: Family, common: Family) -> Array:
    """The rule's table, with the rows and columns of `common`. A state that it lacks has 0."""
    table, rows = np.zeros(common.shape), _rows_in(family, common)
    columns = [common.variable.states.index(state) for state in family.variable.states]
    table[:, columns] = rule.table(family)[rows]
    return table


def _change_in_parameters(
    rule: Rule, family: Family, other_rule: Rule, other: Family
) -> TableChange:
    """Tables that are too large to write out are compared by the rows that declare them."""
    name, states = family.variable.name, family.variable.states
    ours, theirs = rule.labelled_rows(family), other_rule.labelled_rows(other)
    if ours.header != theirs.header or states != other.variable.states:
        return TableChange(name, math.nan, note="too large to compare")
    first, second = dict(ours.rows), dict(theirs.rows)
    gaps = {key: np.abs(row - second[key]) for key, row in first.items() if key in second}
    key = max(gaps, key=lambda key: gaps[key].max())
    state = int(gaps[key].round(12).argmax())
    return TableChange(
        name,
        float(gaps[key][state]),
        ", ".join(filter(None, key)),
        states[state],
        float(first[key][state]),
        float(second[key][state]),
        sum(int(gap.max() > _ROUNDING) for gap in gaps.values()),
        "" if first.keys() == second.keys() else "other causes",
    )
