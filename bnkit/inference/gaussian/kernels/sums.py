"""Adding cases, seen or expected, to the moments of each row of each node.

A row's record has its cases, its first case, the mean offset from that, and the scatter. The columns
are the parents and then what the slopes leave of the node, so that a small residual keeps its digits.
"""

from typing import NamedTuple

import numpy as np

from bnkit.inference.gaussian.equations import Equations, Wiring
from bnkit.inference.gaussian.kernels.blocks import HIDDEN, NONE, Blocks, numbers_at, row_of
from bnkit.inference.gaussian.kernels.elimination import Solution, covariance_of
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, in_place, inlined


class Sums(NamedTuple):
    starts: Array  # (nodes,) of each one's records; NONE for a node that is not summed
    widths: Array  # (nodes,) the columns of its records, of which it fills the last
    records: Array
    case: Array  # room for one


NO_SUMS = Sums(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))


@inlined
def _add_case(
    wiring: Wiring, numbers: Array, node: int, row: int, values: Array, weight: float, sums: Sums
) -> int:
    """By Welford's update, unless a value is missing. Returns where the node's own scatter starts."""
    first, slopes, case = wiring.parent_start[node], numbers_at(wiring, node, row) + 1, sums.case
    count, residual = wiring.parent_start[node + 1] - first, values[node]
    for at in range(count):
        case[at] = values[wiring.parents[first + at]]
        residual -= numbers[slopes + at] * case[at]
    if residual != residual:
        return NONE
    case[count], records, width = residual, sums.records, sums.widths[node]
    record, skipped = sums.starts[node] + row * (1 + width * (width + 2)), width - count - 1
    anchor, scatter = record + 1 + skipped, record + 1 + width * (2 + skipped) + skipped
    before = records[record]
    records[record], share = before + weight, weight / (before + weight)
    for at in range(count + 1):
        if before == 0:
            records[anchor + at] = case[at]
        case[at] = case[at] - records[anchor + at] - records[anchor + width + at]
        records[anchor + width + at] += share * case[at]
    for one in range(count + 1):
        for other in range(one, count + 1):
            records[scatter + one * width + other] += before * share * case[one] * case[other]
    return scatter


@Kernel
def add_seen(
    wiring: Wiring, numbers: Array, codes: Array, values: Array, weights: Array, sums: Sums
) -> None:
    """Each node's family, from the cases that show all of it. The cases are columns."""
    for case in range(len(weights)):
        states, own = codes[:, case], values[:, case]
        for node in range(len(own) if weights[case] > 0 else 0):
            row = row_of(wiring, node, states) if sums.starts[node] != NONE else NONE
            if row != NONE:
                _add_case(wiring, numbers, node, row, own, weights[case], sums)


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
            if sums.starts[node] != NONE:
                row = row_of(wiring, node, states)
                scatter = _add_case(wiring, numbers, node, row, solution.means, weight, sums)
                if blocks.roles[lead] == HIDDEN and scatter != NONE:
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
