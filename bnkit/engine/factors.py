"""Tables as flat arrays, which is all that the planner and the kernels see."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnkit.runtime.arrays import Array

# A variable's finding is a state, or one of these.
FREE = -1  # as a missing cell is coded
WEIGHTED = -2  # its states are multiplied by weights, which are read when the plan runs

ONE = 0  # where `values` holds the constant 1
NOTHING = np.empty(0, np.int64)  # no variables


class Factors(NamedTuple):
    """One table for each variable.

    `values` holds the constant 1, every table, and then a weight for every state.
    """

    sizes: Array  # (variables,) states
    family_start: Array  # (variables + 1,) into `family`
    family: Array  # each variable's parents, then itself
    table_start: Array  # (variables + 1,) into `values`
    weight_start: Array  # (variables + 1,) into `values`
    order: Array  # (variables,) parents first
    values: Array
    can_fail: Array  # (states,) whether some row of the table rules the state out
    floors: Array  # (variables,) each table's least entry above zero


def make_factors(families: list[list[int]], tables: list[Array], order: list[int]) -> Factors:
    """A table has a row for each combination of its family but the last, whose states are its columns."""
    sizes = np.array([table.shape[1] for table in tables], np.int64)
    table_start = starts([table.size for table in tables]) + 1
    values = np.concatenate([[1.0], *(table.ravel() for table in tables), np.ones(sizes.sum())])
    return Factors(
        sizes=sizes,
        family_start=starts([len(family) for family in families]),
        family=np.array([member for family in families for member in family], np.int64),
        table_start=table_start,
        weight_start=starts(sizes) + table_start[-1],
        order=np.array(order, np.int64),
        values=values,
        can_fail=np.concatenate([(table == 0).any(axis=0) for table in tables]),
        floors=floors_of(values, table_start),
    )


def with_last_variables(factors: Factors, parents: Sequence[Sequence[int]]) -> Factors:
    """With more variables, of one state each, whose tables of ones are to take likelihoods."""
    count, added = len(factors.sizes), len(parents)
    families = [[*own, count + at] for at, own in enumerate(parents)]
    cells = [math.prod(factors.sizes[list(own)].tolist()) for own in parents]
    sizes = np.append(factors.sizes, np.ones(added, np.int64))
    table_start = np.append(factors.table_start, factors.table_start[-1] + np.cumsum(cells))
    return Factors(
        sizes=sizes,
        family_start=starts([*np.diff(factors.family_start), *map(len, families)]),
        family=np.concatenate([factors.family, *families]),
        table_start=table_start,
        weight_start=starts(sizes) + table_start[-1],
        order=np.append(factors.order, count + np.arange(added)),
        values=np.append(
            factors.values[: factors.table_start[-1]], np.ones(sum(cells) + sizes.sum())
        ),
        can_fail=np.append(factors.can_fail, np.ones(added, bool)),
        floors=np.append(factors.floors, np.ones(added)),
    )


def floors_of(values: Array, table_start: Array) -> Array:
    entries = values[: table_start[-1]]
    return np.minimum.reduceat(np.where(entries > 0, entries, 1), table_start[:-1])


def starts(lengths: Array | list[int]) -> Array:
    """Where each of these runs starts when they are laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def table_in(factors: Factors, flat: Array, variable: int) -> Array:
    """One variable's table, out of any array that is laid out like `values`."""
    cells = flat[factors.table_start[variable] : factors.table_start[variable + 1]]
    return cells.reshape(-1, factors.sizes[variable])
