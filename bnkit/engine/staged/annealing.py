"""A cheaper tree, by simulated annealing on rotations (Kalachev, Panteleev and Yung, 2021)."""

from typing import NamedTuple

import numpy as np

from bnkit.engine.staged.tree import MOST_AXES, Tree, cost_of, step_cost
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, inlined
from bnkit.runtime.progress import report_progress

COST_OF_MOVE = 150.0
_TERMS_OF_MOVE = 40
_FIRST_SWEEPS = 16
_STAGES = 16
_HOTTEST, _COLDEST = 4.0, 15.0  # inverse temperatures
_MOST_MOVES_AT_ONCE = 2**18


class _Scratch(NamedTuple):
    """For each variable, the last move in which each of three tables had it."""

    in_stayer: Array
    in_leaver: Array
    in_top: Array
    axes: Array  # (MOST_AXES + 1,) of the new step


def annealed(tree: Tree, share: float, most_cost: float, draws: float) -> Tree:
    """Search in ever longer rounds, for about a `share` of what the best tree costs to run.

    Effort is counted and the seed is fixed, so the same question always gets the same tree.
    """
    random, loose = np.random.default_rng(0), np.flatnonzero(tree.is_loose)
    cost, spent, sweeps = cost_of(tree, draws), 0.0, _FIRST_SWEEPS
    while (spent := spent + sweeps * len(loose) * COST_OF_MOVE) < min(share * cost, most_cost):
        trial = tree.copy()
        for coldness in [*np.linspace(_HOTTEST, _COLDEST, _STAGES - 1), np.inf]:
            _sweep(trial, loose, sweeps // _STAGES, coldness, draws, random)
            if (found := cost_of(trial, draws)) < cost:
                tree, cost = trial.copy(), found
        sweeps *= 2
    return tree


def _sweep(
    tree: Tree,
    loose: Array,
    sweeps: int,
    coldness: float,
    draws: float,
    random: np.random.Generator,
) -> None:
    at_once = max(_MOST_MOVES_AT_ONCE // len(loose), 1)
    for done in range(0, sweeps, at_once):
        tops = np.tile(loose, min(at_once, sweeps - done))
        choices = random.integers(4, size=len(tops), dtype=np.uint8)
        tolerances = np.exp(random.standard_exponential(len(tops)) / coldness)
        marks = np.full((3, len(tree.sizes)), -1)
        scratch = _Scratch(marks[0], marks[1], marks[2], np.empty(MOST_AXES + 1, np.uint32))
        run = _rotate_each.sized(_TERMS_OF_MOVE * _STAGES * sweeps * len(loose))
        run(tree, scratch, tops, choices, tolerances, float(draws))
        report_progress("Searching for a plan", 0)


@Kernel
def _rotate_each(
    tree: Tree, scratch: _Scratch, tops: Array, choices: Array, tolerances: Array, draws: float
) -> None:
    """Turn (stayer x leaver) x joiner into (stayer x joiner) x leaver, unless it costs too much."""
    left, right, cells = tree.left, tree.right, tree.cells
    for move in range(len(tops)):
        top = tops[move]
        middle, joiner = left[top], right[top]
        if not tree.is_loose[middle] or (choices[move] & 1 and tree.is_loose[joiner]):
            middle, joiner = joiner, middle
        if not tree.is_loose[middle] or tree.takes_maximum[middle] != tree.takes_maximum[top]:
            continue
        stayer, leaver = left[middle], right[middle]
        if choices[move] & 2:
            stayer, leaver = leaver, stayer
        _mark(tree, leaver, scratch.in_leaver, move)
        _mark(tree, top, scratch.in_top, move)
        width, new_cells, lower, beyond = _join(tree, scratch, stayer, joiner, move)
        upper = beyond * cells[leaver]
        before = step_cost(tree.terms[middle], cells[stayer], cells[leaver], cells[middle], draws)
        before += step_cost(tree.terms[top], cells[middle], cells[joiner], cells[top], draws)
        after = step_cost(lower, cells[stayer], cells[joiner], new_cells, draws)
        after += step_cost(upper, new_cells, cells[leaver], cells[top], draws)
        if after <= before * tolerances[move] and width < MOST_AXES:
            left[middle], right[middle], left[top], right[top] = stayer, joiner, middle, leaver
            tree.widths[middle], cells[middle] = width, new_cells
            tree.terms[middle], tree.terms[top] = lower, upper
            for at in range(width):
                tree.axes[middle, at] = scratch.axes[at]


@inlined
def _mark(tree: Tree, node: int, marks: Array, move: int) -> None:
    for at in range(tree.widths[node]):
        marks[tree.axes[node, at]] = move


@inlined
def _join(
    tree: Tree, scratch: _Scratch, stayer: int, joiner: int, move: int
) -> tuple[int, float, float, float]:
    """The new step's width, cells and terms, and the cells along its axes that the leaver lacks."""
    width, cells, terms, beyond = 0, 1.0, 1.0, 1.0
    for node in (stayer, joiner):
        for at in range(tree.widths[node]):
            variable = tree.axes[node, at]
            is_new = scratch.in_stayer[variable] != move
            is_shared = scratch.in_leaver[variable] == move
            is_kept = is_new & (is_shared | (scratch.in_top[variable] == move))
            scratch.in_stayer[variable], size = move, tree.sizes[variable]
            scratch.axes[width] = variable
            width += is_kept & (width < MOST_AXES)
            terms *= size if is_new else 1.0
            cells *= size if is_kept else 1.0
            beyond *= size if is_kept > is_shared else 1.0
    return width, cells, terms, beyond
