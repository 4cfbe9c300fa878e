"""Adding cases, seen or expected, to the moments of each row of each node.

A row's record has its cases, its first case, the mean offset from that, and the scatter. The columns
are the parents and then what the slopes leave of the node, so that a small residual keeps its digits.
"""

from typing import NamedTuple

import numpy as np

from bnkit.inference.gaussian.equations import Equations
from bnkit.inference.gaussian.kernels.blocks import HIDDEN, NONE, Blocks, numbers_at, row_of
from bnkit.inference.gaussian.kernels.elimination import Solution, covariance_of
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import in_place, inlined


class Sums(NamedTuple):
    starts: Array  # (nodes,) of each one's records
    widths: Array  # (nodes,) the columns of its records, of which it fills the last
    records: Array
    case: Array  # room for one


NO_WEIGHTS = np.empty(0)
NO_SUMS = Sums(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))


@inlined
def add_case(sums: Sums, node: int, row: int, columns: int, weight: float) -> int:
    """The one in `sums.case`, by Welford's update. Returns where the node's own scatter starts."""
    case, width = sums.case, sums.widths[node]
    record, skipped = sums.starts[node] + row * (1 + width * (width + 2)), width - columns
    scatter = record + 1 + width * (2 + skipped) + skipped
    records, anchor = sums.records, record + 1 + skipped
    before = records[np.uint64(record)]
    records[np.uint64(record)], share = before + weight, weight / (before + weight)
    for at in range(columns):
        first, mean = np.uint64(anchor + at), np.uint64(anchor + width + at)
        if before == 0:
            records[first] = case[at]
        gap = case[at] = case[at] - records[first] - records[mean]
        records[mean] += share * gap
        for earlier in range(at + 1):
            records[np.uint64(scatter + earlier * width + at)] += (
                before * share * gap * case[earlier]
            )
    return scatter


@in_place
def add_expected(
    equations: Equations,
    blocks: Blocks,
    states: Array,
    span: tuple[int, int],
    solution: Solution,
    weight: float,
    sums: Sums,
) -> None:
    """Each equation of a stretch of the sequence, whose means and variances are known."""
    wiring, numbers = equations.wiring, equations.numbers
    for place in range(span[0], span[1]):
        lead = blocks.sequence[place]
        node = blocks.first_equation[lead]
        while node != NONE:
            row, first = row_of(wiring, node, states), wiring.parent_start[node]
            count, slopes = wiring.parent_start[node + 1] - first, numbers_at(wiring, node, row) + 1
            sums.case[count] = solution.means[node]
            for at in range(count):
                sums.case[at] = solution.means[wiring.parents[first + at]]
                sums.case[count] -= numbers[slopes + at] * sums.case[at]
            scatter = add_case(sums, node, row, count + 1, weight)
            if blocks.roles[lead] == HIDDEN:
                _add_doubt(equations, blocks, (node, row, scatter), solution, weight, sums)
            node = blocks.next_equation[node]


@inlined
def _add_doubt(
    equations: Equations,
    blocks: Blocks,
    where: tuple[int, int, int],
    solution: Solution,
    weight: float,
    sums: Sums,
) -> None:
    """The covariance of the family's hidden members."""
    (node, row, scatter), wiring, numbers = where, equations.wiring, equations.numbers
    first, slopes = wiring.parent_start[node], numbers_at(wiring, node, row) + 1
    count, width, of_residual = wiring.parent_start[node + 1] - first, sums.widths[node], 0.0
    for one in range(count + 1):
        member, with_residual = wiring.parents[first + one] if one < count else node, 0.0
        for other in range(count + 1 if blocks.roles[member] == HIDDEN else 0):
            partner = wiring.parents[first + other] if other < count else node
            if blocks.roles[partner] == HIDDEN:
                both = weight * covariance_of(equations.ranks, blocks, solution, member, partner)
                with_residual += both if other == count else -numbers[slopes + other] * both
                if one <= other < count:
                    sums.records[scatter + one * width + other] += both
        if one < count:
            sums.records[scatter + one * width + count] += with_residual
        of_residual += with_residual if one == count else -numbers[slopes + one] * with_residual
    sums.records[scatter + count * width + count] += max(of_residual, 0.0)
