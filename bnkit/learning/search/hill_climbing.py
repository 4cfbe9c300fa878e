"""Add, remove or reverse the one arc that gains most, until none gains."""

import graphlib

import numpy as np

from bnkit.learning.search.constraints import Constraints, as_matrix
from bnkit.learning.search.scores import Scorer, members
from bnkit.runtime.arrays import Array
from bnkit.runtime.progress import report_progress
from bnkit.runtime.threads import in_parallel

LEAST_GAIN = 1e-6  # anything less is rounding


def hill_climb(scorer: Scorer, constraints: Constraints, start: list[int]) -> list[int]:
    """Each node's parents, as bits."""
    parents, count = list(start), len(start)
    allowed, required = constraints.allowed_matrix(), as_matrix(constraints.required)

    def toggles(child: int) -> Array:
        """What the child gains if each other node joins its parents, or leaves them."""
        own = parents[child]
        gains = np.where(allowed[child], scorer.additions(child, own), -np.inf)
        if own.bit_count() >= constraints.most_parents:
            gains[:] = -np.inf
        for parent in members(own & ~constraints.required[child]):
            gains[parent] = scorer.family(child, own ^ 1 << parent)
        return np.round(gains - scorer.family(child, own), 7)

    gains, moves = np.array(list(in_parallel(toggles, range(count)))), 0
    above = ancestors(parents)
    while True:
        legal = np.where(as_matrix(above).T, -np.inf, gains)  # a descendant cannot be a parent
        child, parent = divmod(int(legal.argmax()), count)
        best, changes = legal[child, parent], [(child, parent)]
        children, others = np.nonzero(as_matrix(parents) & ~required)
        reversals = gains[children, others] + gains[others, children]
        for at in np.argsort(-reversals, kind="stable").tolist():
            if reversals[at] <= best + LEAST_GAIN:
                break
            child, parent = int(children[at]), int(others[at])
            if not any(above[other] >> parent & 1 for other in members(parents[child])):
                best, changes = reversals[at], [(child, parent), (parent, child)]
        if best <= LEAST_GAIN:
            return parents
        for child, parent in changes:
            parents[child] ^= 1 << parent
            gains[child] = toggles(child)
        if len(changes) == 1 and parents[child] >> parent & 1:
            gained = above[parent] | 1 << parent
            above = [
                own | gained if at == child or own >> child & 1 else own
                for at, own in enumerate(above)
            ]
        else:
            above = ancestors(parents)
        moves += 1
        report_progress("Changes to the arcs", moves)


def parents_first(parents: list[int]) -> list[int]:
    sorter = graphlib.TopologicalSorter(dict(enumerate(map(members, parents))))
    return list(sorter.static_order())


def ancestors(parents: list[int]) -> list[int]:
    above = list(parents)
    for child in parents_first(parents):
        for parent in members(parents[child]):
            above[child] |= above[parent]
    return above


def total_score(scorer: Scorer, parents: list[int]) -> float:
    return sum(scorer.family(child, own) for child, own in enumerate(parents))
