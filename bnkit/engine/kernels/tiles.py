"""A large product on vector instructions, a tile at a time.

The innermost loop runs over lanes: cells that lie side by side, or that are first copied so that they
do. In a tile, each row of the left operand meets each column of the right, along some sums. Where the
left operand is constant along the lanes, its zeros are passed over.
"""

from typing import NamedTuple

import numpy as np

from bnkit.engine.kernels.products import plus, times, zero
from bnkit.runtime.arrays import Array, signed
from bnkit.runtime.compiling import in_place, inlined

SIZE, RESULT, LEFT, RIGHT = range(4)  # the columns of `Tiles.axes`
LANES, SUMS, ROWS, COLUMNS, OUTER_SUMS, TASKS, END = range(7)
VECTOR = np.uint64(8)  # cells
_ONE, _FOUR = np.uint64(1), np.uint64(4)


class Tiles(NamedTuple):
    """A task is a tile of the result. Each cell is summed in one order, whoever runs its task."""

    tables: Array  # (products, 4) whether it takes maxima; then the three tables' numbers
    bounds: Array  # (products, END + 1) into `axes`, where each group of them starts
    axes: Array  # (axes, 4) a size and three strides
    starts: Array  # (tables,) in the workspace
    cells: Array  # (tables,)


class Bench(NamedTuple):
    """One thread's own memory. All is unsigned, so that no index is tested for a minus sign."""

    offsets: Array  # (COLUMNS + 1, 4, longest) for each list of a tile, in each table
    counts: Array  # (COLUMNS + 1,) the lists' lengths
    digits: Array  # (most axes,) of the tile in hand
    corner: Array  # (4,) its first cell in each table
    sources: Array  # (longest,) the right operand's lanes that are being summed
    multipliers: Array  # (longest,) floats
    in_copy: Array  # (longest,) where each term of a sum starts in a copy
    spare: np.uint64  # where its part of the workspace starts


class _Shape(NamedTuple):
    lanes: np.uint64
    reach: np.uint64  # of the loops that sum: a copy of the result has room for whole vectors
    is_paired: bool  # the left operand varies along the lanes too
    copies_result: bool
    copies_left: bool
    copies_right: bool
    logs: bool
    maximum: bool


@in_place
def multiply(
    tiles: Tiles, product: int, tasks: tuple[int, int], values: Array, logs: bool, bench: Bench
) -> None:
    """Run a range of the product's tasks, as far as it has them."""
    bounds, axes, digits, corner = tiles.bounds[product], tiles.axes, bench.digits, bench.corner
    for group in range(COLUMNS + 1):
        _expand(axes, bounds[group], bounds[group + 1], group, bench)
    is_paired = False
    for axis in range(bounds[LANES], bounds[SUMS]):
        is_paired |= axes[axis, LEFT] != 0
    lanes, copies_result = bench.counts[LANES], _is_scattered(axes, bounds, RESULT)
    shape = _Shape(
        lanes,
        (lanes + VECTOR - _ONE) // VECTOR * VECTOR if copies_result and not logs else lanes,
        is_paired,
        copies_result,
        is_paired and _is_scattered(axes, bounds, LEFT),
        _is_scattered(axes, bounds, RIGHT),
        logs,
        tiles.tables[product, SIZE] != 0,
    )
    for term in range(bench.counts[SUMS]):
        bench.in_copy[term] = term * shape.lanes
    first, rest, depth = bounds[OUTER_SUMS], np.uint64(tasks[0]), 1
    for table in range(RESULT, RIGHT + 1):
        corner[table] = tiles.starts[tiles.tables[product, table]]
    for axis in range(first, bounds[TASKS]):
        digits[axis - first] = 0
        depth *= signed(axes[axis, SIZE])
    for axis in range(bounds[TASKS], bounds[END]):
        digits[axis - first], rest = rest % axes[axis, SIZE], rest // axes[axis, SIZE]
        for table in range(RESULT, RIGHT + 1):
            corner[table] += digits[axis - first] * axes[axis, table]
    left_at = right_at = np.uint64(len(values))  # nowhere
    for _task in range(tasks[0], tasks[1]):
        for layer in range(depth):
            if shape.copies_right and corner[RIGHT] != right_at:
                _gather(values, bench, RIGHT, COLUMNS, _right_copy(bench))
            if shape.copies_left and corner[LEFT] != left_at:
                _gather(values, bench, LEFT, ROWS, _left_copy(bench))
            left_at, right_at = corner[LEFT], corner[RIGHT]
            _multiply_tile(values, bench, shape, layer == 0)
            if not _advance(axes, first, bounds[END], bench):
                return


@inlined
def _expand(axes: Array, start: int, end: int, group: int, bench: Bench) -> None:
    """Grow a list of offsets from 0, by repeating it along each of its axes."""
    length = _ONE
    for table in range(RESULT, RIGHT + 1):
        offsets, length = bench.offsets[group, table], _ONE
        offsets[0] = 0
        for axis in range(start, end):
            stride, end_of_axis = axes[axis, table], length * axes[axis, SIZE]
            for at in range(length, end_of_axis):
                offsets[at] = offsets[at - length] + stride
            length = end_of_axis
    bench.counts[group] = length


@inlined
def _is_scattered(axes: Array, bounds: Array, table: int) -> bool:
    cells = _ONE
    for axis in range(bounds[LANES], bounds[SUMS]):
        if axes[axis, table] != cells:
            return True
        cells *= axes[axis, SIZE]
    return False


@inlined
def _advance(axes: Array, start: int, end: int, bench: Bench) -> bool:
    """Move on to the next tile, if there is one."""
    for axis in range(start, end):
        digit = bench.digits[axis - start]
        wraps = digit + _ONE == axes[axis, SIZE]
        bench.digits[axis - start] = np.uint64(0) if wraps else digit + _ONE
        for table in range(RESULT, RIGHT + 1):
            if wraps:
                bench.corner[table] -= digit * axes[axis, table]
            else:
                bench.corner[table] += axes[axis, table]
        if not wraps:
            return True
    return False


@inlined
def _right_copy(bench: Bench) -> np.uint64:
    return bench.spare + (bench.counts[LANES] // VECTOR + _ONE) * VECTOR


@inlined
def _left_copy(bench: Bench) -> np.uint64:
    return _right_copy(bench) + bench.counts[LANES] * bench.counts[SUMS] * bench.counts[COLUMNS]


@in_place
def _gather(values: Array, bench: Bench, table: int, group: int, to: np.uint64) -> None:
    offsets, lanes = bench.offsets[LANES, table], bench.counts[LANES]
    for line in range(bench.counts[group]):
        for term in range(bench.counts[SUMS]):
            start = bench.corner[table] + bench.offsets[group, table, line]
            start += bench.offsets[SUMS, table, term]
            for lane in range(lanes):
                values[to + lane] = values[start + offsets[lane]]
            to += lanes


@inlined
def _multiply_tile(values: Array, bench: Bench, shape: _Shape, is_first: bool) -> None:
    offsets, lanes, nothing = bench.offsets, shape.lanes, zero(shape.logs)
    in_result = offsets[LANES, RESULT]
    for row in range(bench.counts[ROWS]):
        for column in range(bench.counts[COLUMNS]):
            start = bench.corner[RESULT] + offsets[ROWS, RESULT, row]
            start += offsets[COLUMNS, RESULT, column]
            to = bench.spare if shape.copies_result else start
            if is_first or shape.copies_result:
                for lane in range(shape.reach):
                    values[to + lane] = nothing
            _add_terms(values, bench, shape, row, column, to)
            if not shape.copies_result:
                continue
            for lane in range(lanes if is_first else np.uint64(0)):
                values[start + in_result[lane]] = nothing
            for lane in range(lanes):
                at = start + in_result[lane]
                values[at] = _combined(values[at], values[to + lane], shape.logs, shape.maximum)


@inlined
def _add_terms(
    values: Array, bench: Bench, shape: _Shape, row: int, column: int, to: np.uint64
) -> None:
    lanes, sums, count = shape.lanes, bench.counts[SUMS], np.uint64(0)
    in_left, in_right = bench.offsets[SUMS, LEFT], bench.offsets[SUMS, RIGHT]
    left_row = bench.corner[LEFT] + bench.offsets[ROWS, LEFT, row]
    right_column = bench.corner[RIGHT] + bench.offsets[COLUMNS, RIGHT, column]
    if shape.copies_left:
        in_left, left_row = bench.in_copy, _left_copy(bench) + row * sums * lanes
    if shape.copies_right:
        in_right, right_column = bench.in_copy, _right_copy(bench) + column * sums * lanes
    if not (shape.is_paired or shape.logs):
        for term in range(sums):
            multiplier = values[left_row + in_left[term]]
            bench.sources[count] = right_column + in_right[term]
            bench.multipliers[count] = multiplier
            count += np.uint64(multiplier != 0)
        _add_multiples(values, bench, shape, count, to)
        return
    for term in range(sums):
        left, right = left_row + in_left[term], right_column + in_right[term]
        multiplier = values[left]
        if shape.logs:
            for lane in range(shape.reach):
                value = times(
                    values[left + lane] if shape.is_paired else multiplier,
                    values[right + lane],
                    True,
                )
                values[to + lane] = _combined(values[to + lane], value, True, shape.maximum)
        elif shape.maximum:
            for lane in range(shape.reach):
                value = values[left + lane] * values[right + lane]
                values[to + lane] = _combined(values[to + lane], value, False, True)
        else:
            for lane in range(shape.reach):
                values[to + lane] += values[left + lane] * values[right + lane]


@inlined
def _add_multiples(
    values: Array, bench: Bench, shape: _Shape, count: np.uint64, to: np.uint64
) -> None:
    """Four at a time, which saves most of the writing."""
    sources, by, done = bench.sources, bench.multipliers, np.uint64(0)
    while done + _FOUR <= count and not shape.maximum:
        second, third, fourth = done + _ONE, done + _ONE + _ONE, done + _FOUR - _ONE
        a, b, c, d = by[done], by[second], by[third], by[fourth]
        at_a, at_b, at_c, at_d = sources[done], sources[second], sources[third], sources[fourth]
        for lane in range(shape.reach):
            pair = a * values[at_a + lane] + b * values[at_b + lane]
            values[to + lane] += pair + (c * values[at_c + lane] + d * values[at_d + lane])
        done += _FOUR
    for at in range(done, count):
        multiplier, source = by[at], sources[at]
        if shape.maximum:
            for lane in range(shape.reach):
                value = multiplier * values[source + lane]
                values[to + lane] = _combined(values[to + lane], value, False, True)
        else:
            for lane in range(shape.reach):
                values[to + lane] += multiplier * values[source + lane]


@inlined
def _combined(first: float, second: float, logs: bool, maximum: bool) -> float:
    if maximum:
        return max(first, second)
    return plus(first, second, logs)
