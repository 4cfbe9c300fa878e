"""The equations whose nodes a case shows all of. They need no elimination, so cases go side by side."""

import math
from functools import partial

import numpy as np

from bnkit.inference.gaussian.equations import Equations, Wiring
from bnkit.inference.gaussian.kernels.blocks import Seen
from bnkit.inference.gaussian.kernels.elimination import point_cost
from bnkit.inference.gaussian.kernels.sums import Sums, add_case
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, inlined

_LANES = 512


@inlined
def _load(
    wiring: Wiring, numbers: Array, seen: Seen, node: int, first: int, rows: Array, columns: Array
) -> int:
    """For the versions from `first` on: each one's row, and its parents' values.

    The last column is what the slopes leave of the node, or NaN if the version lacks a member.
    """
    count, start = min(len(rows), len(seen.cases) - first), wiring.parent_start[node]
    parents, cases = wiring.parent_start[node + 1] - start, seen.cases[first:]
    left, own = columns[parents], seen.values[node]
    for lane in range(count):
        rows[lane], left[lane] = 0, own[np.uint64(cases[lane])]
    for at in range(wiring.switch_start[node], wiring.switch_start[node + 1]):
        states, size = seen.codes[wiring.switches[at], first:], wiring.sizes[at]
        for lane in range(count):
            rows[lane] = rows[lane] * size + max(states[lane], 0)
            left[lane] = left[lane] if states[lane] >= 0 else math.nan
    for at in range(parents):
        values, column = seen.values[wiring.parents[start + at]], columns[at]
        slopes = numbers[wiring.number_start[node] + 1 + at :]
        for lane in range(count):
            column[lane] = values[np.uint64(cases[lane])]
            left[lane] -= slopes[np.uint64(rows[lane] * (parents + 2))] * column[lane]
    return count


@partial(Kernel, vectorised=True, same_types=True)
def add_densities(equations: Equations, seen: Seen, fits: Array) -> None:
    """To each version's log density, and to the point masses that it meets."""
    wiring, numbers = equations.wiring, equations.numbers
    rows, columns = np.empty(_LANES, np.int64), np.empty((wiring.widest, _LANES))
    for first in range(0, len(seen.cases), _LANES):
        logs, points = fits[0, first:], fits[1, first:]
        for node in range(len(seen.values)):
            count = _load(wiring, numbers, seen, node, first, rows, columns)
            parents = wiring.parent_start[node + 1] - wiring.parent_start[node]
            own, left = numbers[wiring.number_start[node] :], columns[parents]
            log_norms = equations.log_norms[wiring.row_start[node] :]
            for lane in range(count):
                cell = rows[lane] * (parents + 2)
                side, sd = left[lane] - own[np.uint64(cell)], own[np.uint64(cell + parents + 1)]
                if sd > 0:
                    cost = (side / sd) ** 2 / 2 + log_norms[np.uint64(rows[lane])]
                    logs[lane] -= cost if cost == cost else 0.0
                elif side == side:
                    magnitude = abs(own[cell]) + abs(seen.values[node, seen.cases[first + lane]])
                    for at in range(parents):
                        magnitude += abs(own[cell + 1 + at] * columns[at, lane])
                    logs[lane] -= point_cost(side, magnitude)
                    points[lane] += 1


@partial(Kernel, same_types=True)
def add_seen(wiring: Wiring, numbers: Array, seen: Seen, weights: Array, sums: Sums) -> None:
    rows, columns = np.empty(_LANES, np.int64), np.empty((wiring.widest, _LANES))
    for first in range(0, len(weights), _LANES):
        for node in range(len(seen.values)):
            count = _load(wiring, numbers, seen, node, first, rows, columns)
            last, case = wiring.parent_start[node + 1] - wiring.parent_start[node], sums.case
            for lane in range(count):
                if columns[last, lane] == columns[last, lane] and weights[first + lane] > 0:
                    for at in range(last + 1):
                        case[np.uint64(at)] = columns[np.uint64(at), lane]
                    add_case(sums, node, rows[lane], last + 1, weights[first + lane])
