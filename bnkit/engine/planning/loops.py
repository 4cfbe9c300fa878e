"""From steps to lists of offsets, so that a kernel needs no index arithmetic.

A step's terms are every sum of one entry from each of three lists: blocks, cells and runs. The
left operand is constant along a run, so a zero in it skips the whole run. Blocks and cells are each
about the square root of the rest, so the lists stay short however large the step is.
"""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.planning.contractions import INPUTS, OPERANDS, Steps, terms_of
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import allocating, in_place, inlined

_LONGEST_RUN = 128
_FEWEST_CELLS = 64.0

# Columns of `Loops.bounds`.
RUNS, CELLS, BLOCKS, END, RESULT, RESULT_END, TAKES_MAXIMUM, LEFT_SOURCE, RIGHT_SOURCE = range(9)
COLUMNS = 9
# Columns of a step's axes.
_SIZE, _IN_RESULT, _IN_LEFT, _IN_RIGHT, _LIST = range(5)


class Loops(NamedTuple):
    """Unsigned, so that compiled code does not test each index for a minus sign."""

    bounds: Array  # (steps, COLUMNS)
    result: Array  # (entries,) offsets
    left: Array
    right: Array


@allocating
def lay_out(steps: Steps) -> Loops:
    first, count = steps.counts[INPUTS], steps.counts[OPERANDS] - steps.counts[INPUTS]
    bounds = np.empty((count, COLUMNS), np.uint32)
    axes = np.empty((len(steps.sizes), 5), np.int64)
    room = 64 * count
    while True:
        entries = np.empty((3, room), np.uint32)
        loops = Loops(bounds, result=entries[0], left=entries[1], right=entries[2])
        needed = _fill(loops, steps, first, axes)
        if needed <= room:
            return loops
        room = needed


@in_place
def _fill(loops: Loops, steps: Steps, first: int, axes: Array) -> int:
    """Write the lists for as long as there is room, and return the room that they all need."""
    used = 0
    for step in range(len(loops.bounds)):
        result = first + step
        count = _merge_axes(steps, result, axes)
        needed = _share_out(axes, count, terms_of(steps, steps.left[result], steps.right[result]))
        if used + needed > len(loops.result):
            used += needed
            continue
        for which in range(END):
            loops.bounds[step, which] = used
            loops.result[used] = steps.offset[result] if which == BLOCKS else 0
            loops.left[used] = steps.offset[steps.left[result]] if which == BLOCKS else 0
            loops.right[used] = steps.offset[steps.right[result]] if which == BLOCKS else 0
            used = _expand(loops, used, axes, count, which)
        loops.bounds[step, END] = used
        loops.bounds[step, RESULT] = steps.offset[result]
        loops.bounds[step, RESULT_END] = steps.offset[result] + steps.cells[result]
        loops.bounds[step, TAKES_MAXIMUM] = steps.takes_maximum[result]
        loops.bounds[step, LEFT_SOURCE] = steps.source[steps.left[result]]
        loops.bounds[step, RIGHT_SOURCE] = steps.source[steps.right[result]]
    return used


@inlined
def _merge_axes(steps: Steps, result: int, axes: Array) -> int:
    """Every axis of a step, fastest first, with its stride in each of the three tables."""
    left, right = steps.left[result], steps.right[result]
    in_result = steps.axis_start[result + 1] - 1
    in_left, in_right = steps.axis_start[left + 1] - 1, steps.axis_start[right + 1] - 1
    count = 0
    while True:
        rank = max(_rank_at(steps, left, in_left), _rank_at(steps, right, in_right))
        if rank < 0:
            return count
        axes[count, _SIZE] = steps.sizes[rank]
        in_result, axes[count, _IN_RESULT] = _take_stride(steps, result, in_result, rank)
        in_left, axes[count, _IN_LEFT] = _take_stride(steps, left, in_left, rank)
        in_right, axes[count, _IN_RIGHT] = _take_stride(steps, right, in_right, rank)
        count += 1


@inlined
def _rank_at(steps: Steps, operand: int, at: int) -> int:
    return steps.axis_rank[at] if at >= steps.axis_start[operand] else -1


@inlined
def _take_stride(steps: Steps, operand: int, at: int, rank: int) -> tuple[int, int]:
    if _rank_at(steps, operand, at) == rank:
        return at - 1, steps.axis_stride[at]
    return at, 0


@inlined
def _share_out(axes: Array, count: int, terms: float) -> int:
    """Give each axis to one of the three lists, and return their total length."""
    runs, cells, blocks = 1, 1, 1
    for axis in range(count):
        axes[axis, _LIST] = BLOCKS
        if axes[axis, _IN_LEFT] == 0 and (runs == 1 or runs * axes[axis, _SIZE] <= _LONGEST_RUN):
            axes[axis, _LIST] = RUNS
            runs *= axes[axis, _SIZE]
    enough = _FEWEST_CELLS if terms < _FEWEST_CELLS**2 else math.sqrt(terms / runs)
    for axis in range(count):
        if axes[axis, _LIST] == BLOCKS and cells < enough:
            axes[axis, _LIST] = CELLS
            cells *= axes[axis, _SIZE]
        elif axes[axis, _LIST] == BLOCKS:
            blocks *= axes[axis, _SIZE]
    return runs + cells + blocks


@inlined
def _expand(loops: Loops, start: int, axes: Array, count: int, which: int) -> int:
    """Grow a list from its first entry, by repeating it along each of its axes."""
    length = 1
    for axis in range(count):
        if axes[axis, _LIST] == which:
            for at in range(start, start + length * (axes[axis, _SIZE] - 1)):
                loops.result[at + length] = loops.result[at] + axes[axis, _IN_RESULT]
                loops.left[at + length] = loops.left[at] + axes[axis, _IN_LEFT]
                loops.right[at + length] = loops.right[at] + axes[axis, _IN_RIGHT]
            length *= axes[axis, _SIZE]
    return start + length
