"""How one product's axes are shared out among the loops of `kernels/tiles.py`."""

import math
from functools import lru_cache
from typing import NamedTuple

from bnkit.engine.kernels.tiles import LEFT, RESULT, RIGHT, SIZE

Axis = tuple[int, int, int, int]  # its size, and its stride in the result and in each operand

_MOST_LANES = 256
_ENOUGH_LANES = 16  # to stop at, where more would no longer lie side by side
_TILE_CELLS = 8192  # of one operand, which then stays in the cache
_MOST_ROWS = 256
_FEW_TERMS = 64
# Measured, in nanoseconds.
_GATHER, _SCATTER, _PAIRED_TERM, _TERM = 0.5, 0.8, 0.15, 0.06  # for each cell or term
_SCAN, _LOOP, _ROW = 1.0, 4.0, 8.0  # for each set of lanes


class Tiling(NamedTuple):
    is_swapped: bool  # the operands change places
    groups: tuple[tuple[Axis, ...], ...]  # as in `Tiles.bounds`
    scratch: int  # cells
    longest: int  # the entries of its longest list
    tasks: int


@lru_cache(4096)
def tiling_of(axes: tuple[Axis, ...], densities: tuple[float, float]) -> Tiling:
    """The axes come fastest first. A density is the share of an operand's cells that are not 0."""
    if _count(axes) <= _FEW_TERMS:
        return _shared_out(False, axes, list(axes))
    swapped = tuple([(size, result, right, left) for size, result, left, right in axes])
    choices = [(False, axes, [a for a in axes if a[table]]) for table in (RESULT, LEFT, RIGHT)]
    for is_swapped, own in ((False, axes), (True, swapped)):
        constant = [axis for axis in own if axis[RESULT] and not axis[LEFT]]
        choices.append((is_swapped, own, constant))
        for table in (RESULT, RIGHT):
            if _ENOUGH_LANES <= _count(run := _side_by_side(constant, table)) < _count(constant):
                choices.append((is_swapped, own, run))
    choices = [(swap, own, _leading(lanes, _MOST_LANES)) for swap, own, lanes in choices]
    return _shared_out(*min(choices, key=lambda c: _nanoseconds(c[1], c[2], densities[c[0]])))


def _count(axes: list[Axis] | tuple[Axis, ...]) -> int:
    return math.prod([axis[SIZE] for axis in axes])


def _leading(axes: list[Axis], most: int) -> list[Axis]:
    """As many as have `most` cells between them, and one in any case."""
    taken, cells = [], 1
    for axis in axes:
        if cells * axis[SIZE] > most and cells * 8 > most:
            break
        taken.append(axis)
        cells *= axis[SIZE]
    return taken


def _side_by_side(axes: list[Axis], table: int) -> list[Axis]:
    """The first axes, for as long as their cells follow each other in a table."""
    run, cells = [], 1
    for axis in axes:
        if axis[table] != cells:
            break
        run.append(axis)
        cells *= axis[SIZE]
    return run


def _nanoseconds(axes: tuple[Axis, ...], lanes: list[Axis], density: float) -> float:
    is_paired, count = any(axis[LEFT] for axis in lanes), _count(lanes)
    others = [axis for axis in axes if axis not in lanes]
    terms = count * _count(others)
    if is_paired:
        cost = terms * (_PAIRED_TERM + (_SCAN + _LOOP) / count)
    else:
        cost = terms * (_SCAN / count + density * (_TERM + _LOOP / 2 / count))
    cost += _ROW * _count([axis for axis in others if axis[RESULT]])
    for table in (RESULT, LEFT, RIGHT) if is_paired else (RESULT, RIGHT):
        if len(_side_by_side(lanes, table)) < len(lanes):
            copies = count * _count([axis for axis in others if axis[table]])
            if table == RESULT:
                is_sum = not all(axis[RESULT] for axis in lanes)
                copies = max(copies, terms // 64) * (4 if is_sum else 1)
            cost += copies * (_SCATTER if table == RESULT else _GATHER)
    return cost


def _shared_out(is_swapped: bool, axes: tuple[Axis, ...], lanes: list[Axis]) -> Tiling:
    is_paired, count = any(axis[LEFT] for axis in lanes), _count(lanes)
    others = [axis for axis in axes if axis not in lanes]
    room = max(_TILE_CELLS // count, 1)
    sums = _leading([axis for axis in others if not axis[RESULT]], min(room, _MOST_ROWS))
    room = max(room // _count(sums), 8)
    rows = [axis for axis in others if axis[RESULT] and not axis[RIGHT]]
    rows = _leading(rows, room if is_paired else _MOST_ROWS)
    columns = [axis for axis in others if axis[RESULT] and axis[RIGHT] and not axis[LEFT]]
    columns = _leading(columns, room) if is_paired else []
    outer = [axis for axis in others if axis not in (*sums, *rows, *columns)]
    outer_sums, tasks = [a for a in outer if not a[RESULT]], [a for a in outer if a[RESULT]]
    copied = _count(sums) * (_count(columns) + (_count(rows) if is_paired else 0))
    groups = (lanes, sums, rows, columns, outer_sums, tasks)
    longest = max(map(_count, groups[:4]))
    return Tiling(
        is_swapped,
        tuple(map(tuple, groups)),
        -(-count * (1 + copied) // 8) * 8 + 16,
        longest,
        _count(tasks),
    )
