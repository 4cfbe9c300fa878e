"""The order in which to eliminate variables: greedy, with restarts while they pay."""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.limits import Limits
from bnkit.engine.planning.elimination_graph import (
    LINKS,
    STALE,
    Graph,
    empty_graph,
    join_all,
    list_neighbours,
    remove,
)
from bnkit.engine.planning.tournament import (
    Tournament,
    change_score,
    lowest,
    new_tournament,
    play_all,
)
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import allocating, in_place, inlined

# A variable's phase. All of one phase go before any of the next, and the last stay.
FIRST, SECOND, STAYS = 0, 1, 2

_WEIGHTED_FILL, _SMALLEST_TABLE, _PLAIN_FILL = 0, 1, 2
_TERMS_PER_EDGE = 150.0  # what handling one edge of the graph costs, in terms of arithmetic
_MOST_SEARCH_TERMS = 4e8
_HOPELESS = 100.0  # this many times over the memory limit, no other order will fit
_FAR_OVER = 20.0  # the other two rules will not mend so much
_NEVER = math.inf


class Unknowns(NamedTuple):
    """The unobserved variables of a question, which have numbers of their own."""

    family_start: Array  # as in `Factors`
    family: Array
    kept: Array  # (tables,) whether it takes part
    local: Array  # (all variables,) its number, or -1
    sizes: Array  # by number
    phases: Array  # by number


class Order(NamedTuple):
    sequence: Array  # the variables, first eliminated first
    work: float  # terms of arithmetic
    cells: float  # the sizes of the tables that it makes, summed
    width: int  # the most variables in one table
    edges: int


class _Scratch(NamedTuple):
    sequence: Array
    members: Array  # of one table
    tournament: Tournament


@allocating
def best_order(unknowns: Unknowns, effort: float, limits: Limits) -> Order:
    """The cheapest order found in about `effort` times the work of running it.

    Effort is counted, never timed, so that the same question always gets the same order.
    """
    count, room, attempt, spent = len(unknowns.sizes), 64, 0, 0.0
    while room < 4 * count:
        room *= 2
    members, tournament = np.empty(count + 1, np.int64), new_tournament(count)
    best = Order(members[:0], _NEVER, _NEVER, 0, 0)
    while True:
        graph = empty_graph(unknowns.sizes, attempt % 3 != _PLAIN_FILL, room)
        scratch = _Scratch(np.empty(count, np.int64), members, tournament)
        done, work, cells, width, edges = _greedy(
            unknowns, graph, attempt, limits.cells * _HOPELESS, scratch
        )
        order = Order(scratch.sequence[:done], work, cells, width, edges)
        if order.edges < 0:
            room *= 4
            continue
        if order.work < best.work or attempt == 0:
            best = order
        attempt += 1
        cost = (order.edges + count + 1) * _TERMS_PER_EDGE
        spent += cost
        if best.cells > limits.cells * _HOPELESS or limits.patience < best.work <= limits.work:
            return best
        if best.work > limits.work * (_FAR_OVER if attempt < 3 else 1):
            return best
        if spent + cost > min(effort * best.work, _MOST_SEARCH_TERMS) or count < 3:
            return best


@in_place
def _greedy(
    unknowns: Unknowns,
    graph: Graph,
    attempt: int,
    give_up_at: float,
    scratch: _Scratch,
) -> tuple[int, float, float, int, int]:
    """Eliminate the best-scoring variable, again and again.

    Return how many went, and then the rest of an `Order`, whose `edges` is -1 if room ran out.
    """
    sizes, phases, count = unknowns.sizes, unknowns.phases, len(unknowns.sizes)
    sequence, members, tournament = scratch
    if not _join_families(unknowns, graph, members):
        return 0, _NEVER, _NEVER, 0, -1
    done, work, cells, width = 0, 0.0, 0.0, 0
    for phase in range(STAYS):
        waiting = 0
        for variable in range(count):
            waiting += int(phases[variable] == phase)
        if waiting:
            _score_all(graph, phases, phase, attempt, tournament)
        for _ in range(waiting):
            variable = lowest(tournament)
            degree = list_neighbours(graph, variable, members)
            table = 1.0
            for at in range(degree):
                table *= sizes[members[at]]
            work, cells, width = work + table * sizes[variable], cells + table, max(width, degree)
            if cells > give_up_at:
                return done, work, cells, width, 0
            if graph.fill[variable] > 0 and not join_all(graph, members, degree):
                return done, _NEVER, _NEVER, 0, -1
            remove(graph, variable, members, degree)
            _score_stale(graph, phases, phase, attempt, tournament)
            sequence[done] = variable
            done += 1
    return done, work, cells, width + 1, int(graph.used[LINKS]) // 2


@in_place
def _join_families(unknowns: Unknowns, graph: Graph, members: Array) -> bool:
    for variable in range(len(unknowns.kept)):
        if unknowns.kept[variable]:
            count = 0
            for at in range(unknowns.family_start[variable], unknowns.family_start[variable + 1]):
                members[count] = unknowns.local[unknowns.family[at]]
                count += int(members[count] >= 0)
            if count > 1 and not join_all(graph, members, count):
                return False
    return True


@inlined
def _score(graph: Graph, variable: int, is_due: bool, attempt: int) -> float:
    if graph.degree[variable] < 0 or not is_due:
        return _NEVER
    fill, bits = graph.fill[variable], graph.bits[variable] + graph.own_bits[variable]
    if attempt < 3:
        jitter = 0.0
    else:
        mixed = (int(variable) * 40503 + attempt * 7919) % 65537 + attempt
        jitter = (mixed * mixed * 31 % 65537) / 65537
    if attempt % 3 == _SMALLEST_TABLE and fill > 0:
        return 1.0 + bits + jitter
    return fill * (1.0 + 0.5 * jitter) + (bits + jitter) * 1e-3


@in_place
def _score_all(
    graph: Graph, phases: Array, phase: int, attempt: int, tournament: Tournament
) -> None:
    for variable in range(len(phases)):
        tournament.scores[variable] = _score(graph, variable, phases[variable] == phase, attempt)
        graph.is_stale[variable] = 0
    graph.used[STALE] = 0
    play_all(tournament)


@inlined
def _score_stale(
    graph: Graph, phases: Array, phase: int, attempt: int, tournament: Tournament
) -> None:
    for at in range(graph.used[STALE]):
        variable = graph.stale[at]
        graph.is_stale[variable] = 0
        score = _score(graph, variable, phases[variable] == phase, attempt)
        change_score(tournament, variable, score)
    graph.used[STALE] = 0
