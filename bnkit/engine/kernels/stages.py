"""Running a large plan's products on plain numbers, with proof that underflow cost nothing.

Each table has bounds on its cells, which follow from its operands'. When they near the ends of a
double's range, the operands are looked at and multiplied by a power of two. Should a term still be able
to underflow, the table gets a doubt: a bound on any cell's error, which is carried on to the answer.
"""

import math
from typing import NamedTuple

import numpy as np

from bnkit.engine.kernels.tiles import (
    END,
    LANES,
    LEFT,
    RESULT,
    RIGHT,
    SIZE,
    Bench,
    Tiles,
    multiply,
)
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, in_place, inlined

_LEAST = 1e-300  # no smaller number is relied on
_LOW, _HIGH = 1e-250, 1e100
_NEAR_ONE = 40  # powers of two


class Ledger(NamedTuple):
    """By table. Its true cells are those that it holds, times 2 to its exponent."""

    floors: Array  # no cell is lower but zeros; 0 if that is not known
    tops: Array  # no cell is higher
    doubts: Array
    exponents: Array
    scaled_by: Array  # since it was made
    is_measured: Array


class Stage(NamedTuple):
    """Some products in turn. Threads share one product by its tasks, once it has been entered."""

    first: int
    end: int
    first_task: int
    end_task: int
    enters: bool  # whether to enter each in the ledger


def new_ledger(first_floors: Array, tables: int) -> Ledger:
    """No input has a cell above 1."""
    floors, doubts, exponents = np.zeros((3, tables))
    floors[: len(first_floors)] = first_floors
    return Ledger(
        floors, np.ones(tables), doubts, exponents, np.ones(tables), np.zeros(tables, bool)
    )


def _run_stage(
    tiles: Tiles, stage: Stage, values: Array, bits: Array, logs: bool, ledger: Ledger, bench: Bench
) -> None:
    """`bits` is `values`, seen as unsigned integers."""
    for product in range(stage.first, stage.end):
        if stage.enters and not logs:
            _enter(tiles, product, values, bits, ledger, bench.spare)
        multiply(tiles, product, (stage.first_task, stage.end_task), values, logs, bench)


run_stage = Kernel(_run_stage, same_types=True, vectorised=True, allocates=False)


@inlined
def _enter(
    tiles: Tiles, product: int, values: Array, bits: Array, ledger: Ledger, spare: np.uint64
) -> None:
    floors, tops, doubts = ledger.floors, ledger.tops, ledger.doubts
    result = tiles.tables[product, RESULT]
    left, right = tiles.tables[product, LEFT], tiles.tables[product, RIGHT]
    for table in (left, right) if floors[left] < floors[right] else (right, left):
        is_safe = floors[left] * floors[right] > _LOW and tops[left] * tops[right] < _HIGH
        if not ledger.is_measured[table] and (not is_safe or doubts[left] + doubts[right] > 0):
            _measure(tiles, table, values, bits, ledger, spare)
    terms = 1.0  # of one cell
    for axis in range(tiles.bounds[product, LANES], tiles.bounds[product, END]):
        terms *= 1.0 if tiles.axes[axis, RESULT] else float(tiles.axes[axis, SIZE])
    floors[result], tops[result] = floors[left] * floors[right], terms * tops[left] * tops[right]
    ledger.exponents[result] = ledger.exponents[left] + ledger.exponents[right]
    if floors[result] < _LEAST or doubts[left] + doubts[right] > 0:
        carried = doubts[left] * (tops[right] + doubts[right]) + doubts[right] * tops[left]
        # A doubt may have overflowed, and met a zero.
        doubts[result] = terms * (carried + _LEAST) if carried < math.inf else math.inf


@in_place
def _measure(
    tiles: Tiles, table: int, values: Array, bits: Array, ledger: Ledger, spare: np.uint64
) -> None:
    """Cells are compared by their bits, which keeps their order and runs on vectors."""
    start, end = tiles.starts[table], tiles.starts[table] + tiles.cells[table]
    one = np.uint64(1)
    below_least, highest = ~np.uint64(0), np.uint64(0)
    for at in range(start, end):
        below = ~np.uint64(0) if bits[at] == 0 else bits[at] - one
        below_least = below if below < below_least else below_least
        highest = bits[at] if bits[at] > highest else highest
    ledger.is_measured[table] = True
    if highest == 0:
        ledger.floors[table], ledger.tops[table] = 1.0, 0.0
        return
    bits[spare], bits[spare + one] = below_least + one, highest
    floor, top = values[spare], values[spare + one]
    exponent = np.ceil(math.log2(top if top > _LEAST else _LEAST))
    if not -_NEAR_ONE < exponent < _NEAR_ONE:
        factor = 2.0**-exponent
        for at in range(start, end):
            values[at] *= factor
        floor, top = floor * factor, top * factor
        ledger.exponents[table] += exponent
        ledger.scaled_by[table] = factor
        if floor < _LEAST or ledger.doubts[table] > 0:
            ledger.doubts[table] = ledger.doubts[table] * factor + _LEAST
    ledger.floors[table], ledger.tops[table] = floor, top
