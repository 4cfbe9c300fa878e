"""The model as flat arrays, which is all that the planner and the kernels see."""

from typing import NamedTuple

import numpy as np

from bnkit.model.model import Model
from bnkit.runtime.arrays import Array

# A variable's finding is a state, or one of these.
FREE = -1  # as a missing cell is coded
WEIGHTED = -2  # its states are multiplied by weights, which are read when the plan runs

ONE = 0  # where `values` holds the constant 1


class Factors(NamedTuple):
    """One table for each variable: the model's nodes, then the links inside noisy nodes.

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


def flatten(model: Model) -> tuple[Factors, dict[int, list[int]]]:
    """The factors, and the chain of variables that stands for each noisy node, ending in it."""
    families = [model.family(position) for position in range(len(model.nodes))]
    tables = [np.empty(0) if node.table is None else node.table for node in model.nodes]
    chains: dict[int, list[int]] = {}
    order = []
    for position in model.order:
        if noisy := model.nodes[position].noisy:
            causes = families[position][:-1]
            chain = [*range(len(families), len(families) + len(causes) - 1), position]
            families += [[] for _ in chain[1:]]
            tables += [np.empty(0) for _ in chain[1:]]
            for step, (link, table) in enumerate(zip(chain, noisy.chain(), strict=True)):
                families[link] = [*chain[max(step - 1, 0) : step], causes[step], link]
                tables[link] = table
            chains[position] = chain
        order += chains.get(position, [position])
    sizes = np.array([table.shape[1] for table in tables], np.int64)
    table_start = starts([table.size for table in tables]) + 1
    factors = Factors(
        sizes=sizes,
        family_start=starts([len(family) for family in families]),
        family=np.array([member for family in families for member in family], np.int64),
        table_start=table_start,
        weight_start=starts(sizes) + table_start[-1],
        order=np.array(order, np.int64),
        values=np.concatenate([[1.0], *(table.ravel() for table in tables), np.ones(sizes.sum())]),
        can_fail=np.concatenate([(table == 0).any(axis=0) for table in tables]),
    )
    return factors, chains


def starts(lengths: Array | list[int]) -> Array:
    """Where each of these runs starts when they are laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def table_in(factors: Factors, flat: Array, variable: int) -> Array:
    """One variable's table, out of any array that is laid out like `values`."""
    cells = flat[factors.table_start[variable] : factors.table_start[variable + 1]]
    return cells.reshape(-1, factors.sizes[variable])
