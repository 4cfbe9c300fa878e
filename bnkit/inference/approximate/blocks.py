"""Which variables Gibbs sampling redraws together."""

import numpy as np

from bnkit.engine.factors import FREE
from bnkit.engine.planning.plan import DRAW, Plan
from bnkit.errors import TooLargeError
from bnkit.inference.discrete.lowering import Lowered
from bnkit.runtime.arrays import Array

_LARGEST_PIECE = 64
_TERMS_PER_TABLE = 40


def plan_blocks(lowered: Lowered, codes: Array, start: Array, most: int | None) -> list[Plan]:
    """Plans that each draw one block given all else, and that are cheap enough to run often.

    `start` has a state for every variable of the chain. Each table's family lies wholly inside
    some block, so a deterministic node always moves together with its parents.
    """
    factors = lowered.factors
    is_moving = (start >= 0) & (codes < 0)
    members = np.split(factors.family, factors.family_start[1:-1])
    families = [members[v][is_moving[members[v]]].tolist() for v in factors.order if start[v] >= 0]
    families = [family for family in families if family]
    neighbours: dict[int, set[int]] = {}
    for family in families:
        for variable in family:
            neighbours.setdefault(variable, set()).update(family)
    piece, plans, waiting = most or _LARGEST_PIECE, [], families
    budget = _TERMS_PER_TABLE * len(families) + 2 * len(factors.values)
    while waiting:
        block = np.array(sorted(_grow_block(waiting, neighbours, piece)), np.int64)
        given = start.copy()
        given[block] = np.minimum(codes[block], FREE)
        try:
            plan = lowered.planner.plan(given, block, DRAW)
        except TooLargeError:
            if piece == 1:
                raise
            plan = None
        if plan is None or (plan.work > budget and piece > 1):
            piece //= 2
            continue
        plans.append(plan)
        inside = set(block.tolist())
        waiting = [family for family in waiting if not inside.issuperset(family)]
    return plans


def _grow_block(families: list[list[int]], neighbours: dict[int, set[int]], most: int) -> set[int]:
    """Take in whole families, for as long as no connected piece grows past `most` variables."""
    piece_of: dict[int, set[int]] = {}
    for family in families:
        touched = {
            id(piece_of[other]): piece_of[other]
            for variable in family
            if variable not in piece_of
            for other in neighbours[variable]
            if other in piece_of
        }
        merged = {variable for variable in family if variable not in piece_of}.union(
            *touched.values()
        )
        if len(merged) <= most or not touched:
            piece_of |= dict.fromkeys(merged, merged)
    return set(piece_of)
