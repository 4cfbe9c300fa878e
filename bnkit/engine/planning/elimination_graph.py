"""The graph in which variables that share a table are neighbours, with scores kept edge by edge."""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.planning.edge_set import add_edge, has_edge
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import allocating, in_place, inlined

LINKS, STALE = 0, 1  # what `used` counts


class Graph(NamedTuple):
    weight: Array
    around: Array  # the neighbours' weights, summed
    fill: Array  # weight x weight, summed over the pairs of neighbours that are not joined
    bits: Array  # log2 of the table that eliminating the variable would make
    own_bits: Array
    degree: Array  # -1 once eliminated
    first_link: Array  # of each variable's list of neighbours; 0 ends a list
    link_to: Array
    link_next: Array
    edges: Array
    stale: Array  # variables whose score has changed
    is_stale: Array
    used: Array


@allocating
def empty_graph(sizes: Array, is_weighted: bool, room: int) -> Graph:
    """With `room` for so many edges, a power of two. A variable weighs its size, or else 1."""
    # A tiny query spends much of its time allocating, so arrays of one shape share a block.
    reals, wholes = np.zeros((5, len(sizes))), np.zeros((4, len(sizes)), np.int64)
    links = np.empty((2, 2 * room + 1), np.int32)
    graph = Graph(
        weight=reals[0],
        around=reals[1],
        fill=reals[2],
        bits=reals[3],
        own_bits=reals[4],
        degree=wholes[0],
        first_link=wholes[1],
        link_to=links[0],
        link_next=links[1],
        edges=np.zeros(2 * room, np.int64),
        stale=wholes[2],
        is_stale=wholes[3],
        used=np.zeros(2, np.int64),
    )
    for variable in range(len(sizes)):
        graph.weight[variable] = sizes[variable] if is_weighted else 1.0
        graph.own_bits[variable] = math.log2(sizes[variable])
    return graph


@in_place
def join_all(graph: Graph, members: Array, count: int) -> bool:
    """Make the members all neighbours of each other. False if there is no room for the edges."""
    for second in range(count):
        for first in range(second):
            if add_edge(graph.edges, members[first], members[second]):
                if graph.used[LINKS] + 2 >= len(graph.link_to):
                    return False
                _join(graph, members[first], members[second])
    return True


@inlined
def remove(graph: Graph, variable: int, neighbours: Array, degree: int) -> None:
    """Take out a variable whose neighbours are all joined to each other."""
    weight = graph.weight[variable]
    for at in range(degree):
        neighbour = neighbours[at]
        graph.around[neighbour] -= weight
        beyond = graph.around[neighbour] - (graph.around[variable] - graph.weight[neighbour])
        graph.fill[neighbour] -= weight * beyond
        graph.bits[neighbour] -= graph.own_bits[variable]
        graph.degree[neighbour] -= 1
        _touch(graph, neighbour)
    graph.degree[variable] = -1
    _touch(graph, variable)


@inlined
def list_neighbours(graph: Graph, variable: int, found: Array) -> int:
    """Write them into `found`, which needs one place to spare, and return how many there are."""
    count, link = 0, graph.first_link[variable]
    while link:
        found[count] = graph.link_to[link]
        count += int(graph.degree[found[count]] >= 0)
        link = graph.link_next[link]
    return count


@inlined
def _join(graph: Graph, one: int, other: int) -> None:
    if graph.degree[one] > graph.degree[other]:
        one, other = other, one  # walk the shorter list, so that a hub costs nothing extra
    shared = 0.0
    link = graph.first_link[one]
    while link:
        third = graph.link_to[link]
        if graph.degree[third] >= 0 and has_edge(graph.edges, third, other):
            shared += graph.weight[third]
            graph.fill[third] -= graph.weight[one] * graph.weight[other]
            _touch(graph, third)
        link = graph.link_next[link]
    _add_neighbour(graph, one, other, shared)
    _add_neighbour(graph, other, one, shared)


@inlined
def _add_neighbour(graph: Graph, variable: int, neighbour: int, shared: float) -> None:
    graph.fill[variable] += graph.weight[neighbour] * (graph.around[variable] - shared)
    graph.around[variable] += graph.weight[neighbour]
    graph.bits[variable] += graph.own_bits[neighbour]
    graph.degree[variable] += 1
    graph.used[LINKS] += 1
    link = graph.used[LINKS]
    graph.link_to[link] = neighbour
    graph.link_next[link] = graph.first_link[variable]
    graph.first_link[variable] = link


@inlined
def _touch(graph: Graph, variable: int) -> None:
    if not graph.is_stale[variable]:
        graph.is_stale[variable] = 1
        graph.stale[graph.used[STALE]] = variable
        graph.used[STALE] += 1
