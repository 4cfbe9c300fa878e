"""Which equations a case needs, how they fall into blocks, and the links that elimination makes.

A block is some hidden nodes that equations join, with those equations. An equation whose nodes are
all observed is a block by itself. This depends only on what is observed, and not on any number.
"""

from typing import NamedTuple

import numpy as np

from bnkit.inference.gaussian.equations import Equations, Wiring
from bnkit.runtime.arrays import Array, signed
from bnkit.runtime.compiling import allocating, in_place, inlined

NONE = -1
# A node's role. What is asked of it is one of the first three.
UNUSED = 0
BELOW = 1  # nothing that is observed depends on it, so its mean follows from its parents'
HIDDEN = 2
OBSERVED = 3


class Seen(NamedTuple):
    """Cases, each in one or more versions. A version gives a state to each switch that matters."""

    values: Array  # (continuous nodes, cases) NaN where it is not observed
    cases: Array  # (versions,) which case each is of, in rising order
    codes: Array  # (nodes, versions)


class Blocks(NamedTuple):
    """Each array is by node, unless it says otherwise."""

    roles: Array
    first_equation: Array  # of those in which this node is the first to be eliminated
    next_equation: Array
    link_start: Array  # into `links`
    link_end: Array
    links: Array  # the hidden nodes that it is joined to when it goes, in the order that they go
    sequence: Array  # the nodes that have equations, block by block, in the order that they go
    block_start: Array  # (blocks + 1,) into `sequence`
    block_of: Array
    first_child: Array  # of the nodes whose first link it is
    next_child: Array
    marks: Array


@allocating
def new_blocks(equations: Equations) -> Blocks:
    own = np.empty((11, len(equations.order) + 2), np.int64)
    links = np.empty(equations.fill, np.int64)
    return Blocks(
        own[0],
        own[1],
        own[2],
        own[3],
        own[4],
        links,
        own[5],
        own[6],
        own[7],
        own[8],
        own[9],
        own[10],
    )


@in_place
def find_blocks(
    equations: Equations, values: Array, asked: Array, blocks: Blocks, only_hidden: bool
) -> int:
    """`values` is NaN where a node is not observed. Returns the number of blocks.

    `only_hidden` leaves out the equations whose nodes are all observed.
    """
    _assign_roles(equations, values, asked, blocks, only_hidden)
    used = 0
    for node in equations.order:
        blocks.link_start[node] = used
        if blocks.roles[node] == HIDDEN:
            used = _link(equations, blocks, node, used)
        blocks.link_end[node] = used
    return _group(equations, blocks)


@inlined
def _assign_roles(
    equations: Equations, values: Array, asked: Array, blocks: Blocks, only_hidden: bool
) -> None:
    wiring, roles, ranks = equations.wiring, blocks.roles, equations.ranks
    for node in range(len(values)):
        roles[node] = OBSERVED if values[node] == values[node] else asked[node]
        blocks.first_equation[node] = blocks.first_child[node] = blocks.marks[node] = NONE
    for depth in range(len(values) - 1, -1, -1):
        node = equations.downwards[depth]
        needed, lead = min(roles[node], HIDDEN), node if roles[node] == HIDDEN else NONE
        for at in range(wiring.parent_start[node], wiring.parent_start[node + 1]):
            parent = wiring.parents[at]
            roles[parent] = max(roles[parent], needed)
            if roles[parent] == HIDDEN and (lead == NONE or ranks[parent] < ranks[lead]):
                lead = parent
        if needed == HIDDEN and not (only_hidden and lead == NONE):
            lead = node if lead == NONE else lead
            blocks.next_equation[node] = blocks.first_equation[lead]
            blocks.first_equation[lead] = node


@inlined
def _link(equations: Equations, blocks: Blocks, node: int, used: int) -> int:
    """Its links are the others in its equations, and those that earlier nodes have left to it."""
    wiring, start = equations.wiring, used
    blocks.marks[node], child = node, blocks.first_child[node]
    while child != NONE:
        for at in range(blocks.link_start[child], blocks.link_end[child]):
            used = _insert(equations.ranks, blocks, node, blocks.links[at], used)
        child = blocks.next_child[child]
    equation = blocks.first_equation[node]
    while equation != NONE:
        end = wiring.parent_start[equation + 1]
        for at in range(wiring.parent_start[equation], end + 1):
            member = wiring.parents[at] if at < end else equation
            used = _insert(equations.ranks, blocks, node, member, used)
        equation = blocks.next_equation[equation]
    if used > start:
        heir = blocks.links[start]
        blocks.next_child[node], blocks.first_child[heir] = blocks.first_child[heir], node
    return used


@inlined
def _insert(ranks: Array, blocks: Blocks, node: int, other: int, used: int) -> int:
    if blocks.roles[other] != HIDDEN or blocks.marks[other] == node:
        return used
    blocks.marks[other], links, at = node, blocks.links, used
    while at > blocks.link_start[node] and ranks[links[at - 1]] > ranks[other]:
        links[at] = links[at - 1]
        at -= 1
    links[at] = other
    return used + 1


@inlined
def _group(equations: Equations, blocks: Blocks) -> int:
    """A node is in the block of its first link. Then a counting sort."""
    ends, count = blocks.block_start, 0
    for rank in range(len(equations.order) - 1, -1, -1):
        node = equations.order[rank]
        blocks.block_of[node] = NONE
        if blocks.link_end[node] > blocks.link_start[node]:
            blocks.block_of[node] = blocks.block_of[blocks.links[blocks.link_start[node]]]
            ends[blocks.block_of[node]] += 1
        elif blocks.roles[node] == HIDDEN or blocks.first_equation[node] != NONE:
            blocks.block_of[node], ends[count] = count, 1
            count += 1
    ends[count] = 0
    for block in range(count):
        ends[block + 1] += ends[block]
    for rank in range(len(equations.order) - 1, -1, -1):
        node = equations.order[rank]
        if blocks.block_of[node] != NONE:
            ends[blocks.block_of[node]] -= 1
            blocks.sequence[ends[blocks.block_of[node]]] = node
    return count


@inlined
def row_of(wiring: Wiring, node: int, states: Array) -> int:
    """The row that the switches' states choose; negative if one of them has none."""
    row, least = 0, 0
    for at in range(wiring.switch_start[node], wiring.switch_start[node + 1]):
        state = signed(states[wiring.switches[at]])
        row, least = row * wiring.sizes[at] + state, min(least, state)
    return row if least == 0 else NONE


@inlined
def numbers_at(wiring: Wiring, node: int, row: int) -> int:
    """Where a row's intercept is. Its slopes follow, and then its sd."""
    width = wiring.parent_start[node + 1] - wiring.parent_start[node] + 2
    return wiring.number_start[node] + row * width
