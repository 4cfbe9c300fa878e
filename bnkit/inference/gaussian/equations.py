"""The continuous nodes as flat arrays. Here a node goes by its place among them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import starts
from bnkit.errors import TooLargeError
from bnkit.inference.gaussian.ordering import elimination_order
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array
from bnkit.runtime.memory import HOW_TO_RAISE, cell_limit, describe_cells

_NUMBERS_OF_A_LINK = 3  # a neighbour, its coefficient and its covariance


class Wiring(NamedTuple):
    """Who depends on whom. A switch is a discrete parent, and goes by its position in the model."""

    parent_start: Array  # (nodes + 1,) into `parents`
    parents: Array  # the continuous ones
    switch_start: Array  # (nodes + 1,) into `switches` and `sizes`
    switches: Array
    sizes: Array  # each switch's states
    row_start: Array  # (nodes + 1,) counting the rows of all nodes
    number_start: Array  # (nodes + 1,) into `numbers`, where each row has intercept, slopes and sd
    widest: int  # the most continuous members of a family


class Equations(NamedTuple):
    wiring: Wiring
    numbers: Array
    log_norms: Array  # for each row, the log of what its density is divided by; 0 with no noise
    reaches: Array  # (nodes,) how large its own intercept and noise can make it
    downwards: Array  # the nodes, parents first
    depths: Array  # each node's place in that
    order: Array  # the nodes, as they are eliminated
    ranks: Array  # each node's place in that
    fill: int  # the most links that elimination can make


def wiring_of(model: Model) -> Wiring:
    places, parents, switches, sizes, rows = model.continuous, [], [], [], []
    for position in places:
        members = model.members(position)[:-1]
        parents.append([places[member] for member in members if member in places])
        switches.append([member for member in members if member not in places])
        own = [len(model.nodes[switch].states) for switch in switches[-1]]
        sizes += own
        rows.append(math.prod(own))
    return Wiring(
        starts(list(map(len, parents))),
        _joined(parents),
        starts(list(map(len, switches))),
        _joined(switches),
        np.array(sizes, np.int64),
        starts(rows),
        starts([count * (len(own) + 2) for count, own in zip(rows, parents, strict=True)]),
        1 + max(map(len, parents)),
    )


def equations_of(model: Model, tables: Sequence[Array]) -> Equations:
    """`tables` has the numbers of each continuous node."""
    wiring, places = wiring_of(model), model.continuous
    downwards = np.array([places[at] for at in model.order if at in places], np.int64)
    depths, flat, ends = (
        np.argsort(downwards),
        wiring.parents.tolist(),
        wiring.parent_start.tolist(),
    )
    numbers = np.concatenate([table.ravel() for table in tables])
    is_exact = np.logical_or.reduceat(numbers[_row_ends(wiring) - 1] == 0, wiring.row_start[:-1])
    parents = [flat[start:end] for start, end in zip(ends, ends[1:], strict=False)]
    order, fill = elimination_order(parents, is_exact.tolist(), depths.tolist())
    if (cells := _NUMBERS_OF_A_LINK * fill) > cell_limit():
        raise TooLargeError(
            f"the continuous nodes are so densely linked that they need {describe_cells(cells)}, "
            f"over the limit of {describe_cells(cell_limit())}; {HOW_TO_RAISE}"
        )
    shape = downwards, depths, np.array(order, np.int64), np.argsort(order), fill
    return with_numbers(Equations(wiring, numbers, numbers, numbers, *shape), numbers)


def with_numbers(equations: Equations, numbers: Array) -> Equations:
    ends = _row_ends(equations.wiring)
    intercepts, sds = numbers[np.append(0, ends[:-1])], numbers[ends - 1]
    log_norms = np.log(np.where(sds > 0, sds * math.sqrt(math.tau), 1))
    reaches = np.maximum.reduceat(np.abs(intercepts) + 4 * sds, equations.wiring.row_start[:-1])
    return equations._replace(numbers=numbers, log_norms=log_norms, reaches=reaches)


def _row_ends(wiring: Wiring) -> Array:
    return np.cumsum(np.repeat(np.diff(wiring.parent_start) + 2, np.diff(wiring.row_start)))


def _joined(lists: list[list[int]]) -> Array:
    return np.array([member for each in lists for member in each], np.int64)
