"""From an order to steps, each of which multiplies two tables and eliminates what it can."""

from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import ONE, WEIGHTED, Factors
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import allocating, in_place, inlined

_CANDIDATES = 12  # how many tables of one bucket compete to be multiplied next
_UNIT = 0  # the operand that is the constant 1, with no axes


class Steps(NamedTuple):
    """Operands are the constant 1, the input tables, and then the result of each step.

    An axis is known by its rank, the variable's place in the order. An operand's axes ascend by
    rank, and a result is laid out with its last axis varying fastest.
    """

    variables: Array  # (ranks,) those that are eliminated, then those that stay
    sizes: Array  # (ranks,)
    maximised: Array  # (ranks,) whether it is eliminated by a maximum in place of a sum
    axis_start: Array  # (operands + 1,) into the next two
    axis_rank: Array
    axis_stride: Array
    offset: Array  # (operands,) of its first cell in the workspace
    cells: Array  # (operands,)
    left: Array  # (operands,) for a result, the smaller of the two that made it
    right: Array
    takes_maximum: Array  # (operands,)
    source: Array  # (operands,) 0 for the constant, then by table, by weights, and by step
    counts: Array  # (inputs, operands, cells of workspace, sources)


INPUTS, OPERANDS, WORKSPACE, SOURCES = range(4)


@allocating
def empty_steps(factors: Factors, ranks: int, operands: int, axes: int) -> Steps:
    # A tiny query spends much of its time allocating, so arrays of one shape share a block.
    by_rank, by_axis = np.zeros((3, ranks), np.int64), np.empty((2, axes), np.int64)
    by_operand = np.zeros((7, operands + 1), np.int64)
    steps = Steps(
        variables=by_rank[0],
        sizes=by_rank[1],
        maximised=by_rank[2],
        axis_start=by_operand[0],
        axis_rank=by_axis[0],
        axis_stride=by_axis[1],
        offset=by_operand[1],
        cells=by_operand[2],
        left=by_operand[3],
        right=by_operand[4],
        takes_maximum=by_operand[5],
        source=by_operand[6],
        counts=np.zeros(4, np.int64),
    )
    steps.offset[_UNIT], steps.cells[_UNIT] = ONE, 1
    steps.counts[OPERANDS], steps.counts[WORKSPACE] = 1, len(factors.values)
    steps.counts[SOURCES] = 1 + 2 * len(factors.sizes)
    return steps


@in_place
def add_inputs(steps: Steps, factors: Factors, findings: Array, kept: Array, rank: Array) -> None:
    """An operand for each table, where hard evidence is an offset, and for each set of weights."""
    for variable in range(len(kept)):
        if not kept[variable]:
            continue
        operand = _new_operand(steps, factors.table_start[variable], 1 + variable)
        stride, first = 1, factors.family_start[variable]
        for at in range(factors.family_start[variable + 1] - 1, first - 1, -1):
            member = factors.family[at]
            if findings[member] >= 0:
                steps.offset[operand] += stride * findings[member]
            else:
                _insert_axis(steps, operand, rank[member], stride)
            stride *= factors.sizes[member]
        if findings[variable] == WEIGHTED:
            operand = _new_operand(steps, factors.weight_start[variable], 1 + len(kept) + variable)
            _insert_axis(steps, operand, rank[variable], 1)
    steps.counts[INPUTS] = steps.counts[OPERANDS]


@inlined
def _new_operand(steps: Steps, offset: int, source: int) -> int:
    operand = steps.counts[OPERANDS]
    steps.counts[OPERANDS] += 1
    steps.axis_start[operand + 1] = steps.axis_start[operand]
    steps.offset[operand], steps.cells[operand], steps.source[operand] = offset, 1, source
    return operand


@inlined
def _insert_axis(steps: Steps, operand: int, rank: int, stride: int) -> None:
    at = steps.axis_start[operand + 1]
    while at > steps.axis_start[operand] and steps.axis_rank[at - 1] > rank:
        steps.axis_rank[at] = steps.axis_rank[at - 1]
        steps.axis_stride[at] = steps.axis_stride[at - 1]
        at -= 1
    steps.axis_rank[at], steps.axis_stride[at] = rank, stride
    steps.axis_start[operand + 1] += 1
    steps.cells[operand] *= steps.sizes[rank]


class _Buckets(NamedTuple):
    """Each operand waits for the first of its variables to go. The last bucket has the rest."""

    first: Array
    following: Array
    uses: Array  # (ranks,) the waiting operands that have each axis
    candidates: Array


@allocating
def add_eliminations(steps: Steps, eliminated: int) -> None:
    """Bucket elimination of the first ranks. The last operand is then the answer."""
    buckets = _Buckets(
        np.zeros(eliminated + 1, np.int64),
        np.empty(len(steps.offset), np.int64),
        np.zeros(len(steps.sizes), np.int64),
        np.empty(_CANDIDATES, np.int64),
    )
    _empty_buckets(steps, buckets, eliminated)


@in_place
def _empty_buckets(steps: Steps, buckets: _Buckets, eliminated: int) -> None:
    for operand in range(1, steps.counts[INPUTS]):
        _file(steps, buckets, operand, eliminated)
    for at in range(steps.axis_start[steps.counts[INPUTS]]):
        buckets.uses[steps.axis_rank[at]] += 1
    candidates = buckets.candidates
    for bucket in range(eliminated + 1):
        count, waiting = 0, buckets.first[bucket]
        while waiting or count:
            while waiting and count < _CANDIDATES:
                candidates[count] = waiting
                count += 1
                waiting = buckets.following[waiting]
            if count == 1:
                left, right, count = _UNIT, candidates[0], 0
            else:
                _move_best_pair_to_end(steps, candidates, count)
                left, right, count = candidates[count - 1], candidates[count - 2], count - 2
            result = _contract(steps, buckets.uses, left, right, bucket, eliminated)
            if count or waiting:
                candidates[count] = result
                count += 1
            elif bucket < eliminated:
                _file(steps, buckets, result, eliminated)
    if not buckets.first[eliminated]:
        _contract(steps, buckets.uses, _UNIT, _UNIT, eliminated, eliminated)


@inlined
def _file(steps: Steps, buckets: _Buckets, operand: int, eliminated: int) -> None:
    bucket, at = eliminated, steps.axis_start[operand]
    if at < steps.axis_start[operand + 1]:
        bucket = min(steps.axis_rank[at], eliminated)
    buckets.following[operand] = buckets.first[bucket]
    buckets.first[bucket] = operand


@inlined
def _move_best_pair_to_end(steps: Steps, candidates: Array, count: int) -> None:
    """The smallest table goes last, after the one with which it has the smallest product."""
    best = count - 1
    for at in range(count - 1):
        if steps.cells[candidates[at]] < steps.cells[candidates[best]]:
            best = at
    smallest = candidates[best]
    candidates[best], candidates[count - 1] = candidates[count - 1], smallest
    best, fewest = count - 2, np.inf
    for at in range(count - 2, -1, -1):
        terms = terms_of(steps, smallest, candidates[at])
        if terms < fewest:
            best, fewest = at, terms
        if fewest == steps.cells[smallest]:
            break
    candidates[best], candidates[count - 2] = candidates[count - 2], candidates[best]


@inlined
def terms_of(steps: Steps, left: int, right: int) -> float:
    """The number of cells in the product of two operands."""
    terms, other = float(steps.cells[right]), steps.axis_start[right]
    for at in range(steps.axis_start[left], steps.axis_start[left + 1]):
        rank = steps.axis_rank[at]
        while other < steps.axis_start[right + 1] and steps.axis_rank[other] < rank:
            other += 1
        if other == steps.axis_start[right + 1] or steps.axis_rank[other] != rank:
            terms *= steps.sizes[rank]
    return terms


@inlined
def _contract(
    steps: Steps, uses: Array, left: int, right: int, bucket: int, eliminated: int
) -> int:
    """Add the step that multiplies two operands and eliminates the axes that no other has."""
    result = _new_operand(steps, steps.counts[WORKSPACE], steps.counts[SOURCES])
    steps.counts[SOURCES] += 1
    kind = steps.maximised[bucket] if bucket < eliminated else 0
    steps.left[result], steps.right[result], steps.takes_maximum[result] = left, right, kind
    in_left, in_right = steps.axis_start[left], steps.axis_start[right]
    end, past_ranks = steps.axis_start[result], len(steps.sizes)
    while True:
        of_left = steps.axis_rank[in_left] if in_left < steps.axis_start[left + 1] else past_ranks
        of_right = (
            steps.axis_rank[in_right] if in_right < steps.axis_start[right + 1] else past_ranks
        )
        rank = min(of_left, of_right)
        if rank == past_ranks:
            break
        in_left, in_right = in_left + int(of_left == rank), in_right + int(of_right == rank)
        uses[rank] -= int(of_left == of_right)
        if uses[rank] > 1 or rank >= eliminated or steps.maximised[rank] != kind:
            steps.axis_rank[end] = rank
            end += 1
    steps.axis_start[result + 1] = end
    for at in range(end - 1, steps.axis_start[result] - 1, -1):
        steps.axis_stride[at] = steps.cells[result]
        steps.cells[result] *= steps.sizes[steps.axis_rank[at]]
    steps.counts[WORKSPACE] += steps.cells[result]
    return result
