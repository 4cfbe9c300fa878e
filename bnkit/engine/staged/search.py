"""A tree that is cheap to run and fits the memory, or else a quick refusal."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import starts
from bnkit.engine.limits import Limits, too_large, too_slow
from bnkit.engine.planning.ordering import FIRST, SECOND, STAYS, Unknowns, best_order
from bnkit.engine.staged.annealing import annealed
from bnkit.engine.staged.schedule import Schedule
from bnkit.engine.staged.tree import (
    MOST_AXES,
    SECONDS_PER_COST,
    Tree,
    TreeBuilder,
    cost_of,
    with_slice,
)
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel

_ORDER_EFFORT = 0.003  # the annealing gains more than a longer search for an order
_ORDER_TERMS = 30  # for each axis of the inputs
_MOST_SEARCH_SECONDS = 2.0  # before a refusal
_BEYOND_ANY_SEARCH = 1e7  # times over the time limit
_COST_OF_SLICE = 5e5
_COMFORTABLE_CELLS = 2**26  # more memory is taken only where it saves much time
_WORTH_MEMORY = 1.15  # a slice that halves the memory and adds less work than this is taken

_best_order = Kernel(best_order, plans=True)


class Needs(NamedTuple):
    """What a tree is wanted for."""

    inputs: int
    wanted: Collection[int]  # the inputs whose derivatives are taken
    maximised: Collection[int]  # if there are any, no other variable may be sliced
    keeps_all: bool  # to be walked back
    draws: float  # how many times
    effort: float  # the share of one run's time to spend on the search
    most_cells: float
    most_seconds: float


class Found(NamedTuple):
    schedule: Schedule  # for one slice
    starts: Array  # of its tables
    cells: int
    sliced: list[int]  # the variables that are fixed in turn
    seconds: float


def first_tree(builder: TreeBuilder, sizes: list[int], stay: set[int], last: set[int]) -> Tree:
    """From a greedy order, in which the `last` variables go after all others."""
    scopes = builder.scopes
    family = np.array([variable for scope in scopes for variable in sorted(scope)], np.int64)
    variables, local = np.unique(family), np.full(len(sizes), -1)
    local[variables] = np.arange(len(variables))
    phases = [STAYS if v in stay else SECOND if v in last else FIRST for v in variables.tolist()]
    unknowns = Unknowns(
        starts([len(scope) for scope in scopes]),
        family,
        np.ones(len(scopes), bool),
        local,
        np.array(sizes)[variables],
        np.array(phases, np.int64),
    )
    limits = Limits(2.0**54, math.inf, math.inf)
    order = _best_order.sized(_ORDER_TERMS * len(family))(unknowns, 0.0, limits)
    if _ORDER_EFFORT * order.work > _ORDER_TERMS * len(family):
        order = _best_order.sized(_ORDER_EFFORT * order.work)(unknowns, _ORDER_EFFORT, limits)
    if order.cells > limits.cells or order.width >= MOST_AXES:
        raise too_slow(order.cells * SECONDS_PER_COST, order.cells / len(order.sequence), "over")
    return builder.tree(variables[order.sequence].tolist())


def fitted(tree: Tree, needs: Needs) -> Found:
    """Anneal; then slice one variable after another, until the tables fit."""
    passes, slices = 3 if needs.wanted else 1, 1.0
    sliced: list[int] = []

    def seconds_of(tree: Tree, slices: float) -> float:
        cost = passes * cost_of(tree, needs.draws) + _COST_OF_SLICE
        return slices * cost * SECONDS_PER_COST

    def improved(tree: Tree, effort: float, most_seconds: float) -> Tree:
        return annealed(tree, effort * passes, most_seconds / SECONDS_PER_COST, needs.draws)

    def require_time(seconds: float, leeway: float = 1) -> None:
        if seconds > needs.most_seconds * leeway:
            raise too_slow(seconds, largest)

    largest = tree.cells.max()
    patience = min(_MOST_SEARCH_SECONDS, needs.most_seconds * needs.effort)
    require_time(seconds_of(tree, 1), _BEYOND_ANY_SEARCH)
    tree = improved(tree, needs.effort, patience)
    largest = tree.cells.max()
    require_time(seconds := seconds_of(tree, 1))
    if seconds > 10 * _MOST_SEARCH_SECONDS:
        tree = improved(tree, needs.effort / 2, math.inf)
    while True:
        schedule, places, cells = _scheduled(tree, needs)
        if cells <= min(needs.most_cells, _COMFORTABLE_CELLS):
            break
        variable = _best_to_slice(tree, needs)
        if variable is None and cells <= needs.most_cells:
            break
        if variable is None:
            raise too_large(cells)
        size = tree.sizes[variable]
        cut = with_slice(tree, variable)
        cut = improved(cut, needs.effort * slices * size / 8, patience / 8)
        overhead = seconds_of(cut, size) / seconds_of(tree, 1)
        if cells <= needs.most_cells and overhead > _WORTH_MEMORY ** math.log2(size):
            break
        tree, sliced, slices = cut, [*sliced, variable], slices * size
        require_time(seconds_of(tree, slices))
    return Found(schedule, places, cells, sliced, seconds_of(tree, slices))


def _scheduled(tree: Tree, needs: Needs) -> tuple[Schedule, Array, int]:
    """With every table kept for the way back or, if memory is short, with some made again."""
    choices, total = [], float(tree.cells.sum())
    for most_unkept in (0.0, total / 4, total / 12) if needs.wanted else (0.0,):
        schedule = Schedule(tree, needs.inputs, needs.most_cells)
        if needs.wanted:
            schedule.add_derivatives(needs.wanted, most_unkept)
        choices.append((schedule, *schedule.places(reuses=not needs.keeps_all)))
        if choices[-1][2] <= min(needs.most_cells, _COMFORTABLE_CELLS):
            break
        if tree.cells.max() > needs.most_cells:
            break
    return min(choices, key=lambda choice: choice[2])


def _best_to_slice(tree: Tree, needs: Needs) -> int | None:
    """Of the largest tables' axes, the one that adds least work for the memory that it saves."""
    may_go = tree.sizes > 1
    if needs.maximised:
        may_go &= np.isin(np.arange(len(may_go)), list(needs.maximised))
    is_choice = may_go[tree.axes] & (np.arange(MOST_AXES) < tree.widths[:, None])
    largest = np.argsort(-tree.cells * is_choice.any(axis=1), kind="stable")[:3]
    axes = np.unique(tree.axes[largest][is_choice[largest]]).tolist()
    cost, bulk = cost_of(tree, needs.draws), np.linalg.norm(tree.cells)

    def price(variable: int) -> float:
        cut = with_slice(tree, variable)
        added = math.log(tree.sizes[variable] * cost_of(cut, needs.draws) / cost) + 0.01
        return added / (math.log(bulk / np.linalg.norm(cut.cells)) + 1e-9)

    return min(axes, key=price, default=None)
