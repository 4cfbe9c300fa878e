"""What each edit does to a table that is written out in full."""

import numpy as np

from bnkit.errors import ModelError
from bnkit.model.distributions import rescaled
from bnkit.model.family import Family
from bnkit.model.rules.rule import Removal, Restatement
from bnkit.runtime.arrays import Array


def repeated_for_last_parent(table: Array, after: Family) -> Array:
    after.require_room()
    return np.repeat(table, after.sizes[-1], axis=0)


def averaged(table: Array, before: Family, removal: Removal) -> Array:
    by_parent = table.reshape(*before.sizes, -1)
    first = by_parent.take([0], axis=removal.axis)
    if (by_parent == first).all():  # it made no difference, and every bit is kept
        return first.reshape(-1, table.shape[1])
    mean = (by_parent * removal.shares(before)[..., None]).sum(axis=removal.axis)
    return rescaled(mean.reshape(-1, table.shape[1]))


def with_rows_of_origins(table: Array, change: Restatement, axis: int) -> Array:
    change.after.require_room()
    by_parent = table.reshape(*change.before.sizes, -1)
    return by_parent.take(change.origins, axis=axis).reshape(-1, table.shape[1])


def with_columns_of_origins(table: Array, change: Restatement) -> Array:
    moved = table[:, list(change.origins)]
    moved[:, change.added] = 0
    if len(empty := np.flatnonzero(~moved.any(axis=1))):
        given = change.before.describe_row(int(empty[0]))
        raise ModelError(f"no other state is possible{f' for {given}' if given else ''}", "table")
    return np.ascontiguousarray(rescaled(moved))
