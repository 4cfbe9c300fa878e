"""Which findings could lie on a point mass. A sampler that never draws its states would not know."""

import numpy as np

from bnkit.model.evidence import Findings
from bnkit.model.family import row_positions
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array

_MOST_VALUES = 10_000
_ANY = np.array([np.nan])  # too many to list


def findings_on_points(model: Model, findings: Findings) -> int:
    """How many have a value that some rows without noise give, from other such values."""
    values: dict[int, Array] = {}
    count = 0
    for position in (at for at in model.order if at in model.continuous):
        members = model.members(position)[:-1]
        switches = [member for member in members if member not in model.continuous]
        sizes = [len(model.nodes[switch].states) for switch in switches]
        allowed = (
            np.flatnonzero(findings.weights(model, s)) if s in findings.nodes else np.arange(size)
            for s, size in zip(switches, sizes, strict=True)
        )
        rows = model.full_table(model.nodes[position])[row_positions(sizes, allowed)]
        parents = [values[member] for member in members if member in model.continuous]
        lines = np.unique(rows[rows[:, -1] == 0], axis=0)
        values[position] = _listed(
            np.concatenate([[], *(_of_line(line, parents) for line in lines)])
        )
        if (seen := findings.numbers.get(position)) is not None:
            slack = 1e-12 * np.abs(values[position]).max(initial=abs(seen))
            count += bool((~(np.abs(values[position] - seen) > slack)).any())
            values[position] = np.array([seen])
    return count


def _of_line(line: Array, parents: list[Array]) -> Array:
    values = line[:1]
    for slope, own in zip(line[1:-1], parents, strict=True):
        if slope:
            is_too_many = len(values) * len(own) > 10 * _MOST_VALUES
            values = _ANY if is_too_many else _listed(np.add.outer(values, slope * own))
    return values


def _listed(values: Array) -> Array:
    distinct = np.unique(values)
    return distinct if len(distinct) <= _MOST_VALUES else _ANY
