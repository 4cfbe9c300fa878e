"""Gaussian elimination among equations, some with noise and some without.

Each equation is scaled to a noise of 1, and rotations (Givens') leave one for each hidden node, in
that node and its links. What is left over has no hidden node, and is a residual. An equation without
noise is not rotated but substituted. So no covariance is subtracted from, and none is inverted.

A residual without noise is a point mass: it is met, or the case is impossible. Of equations that
repeat each other the deepest is that residual, as it would be in the chain rule.
"""

import math
from typing import NamedTuple

import numpy as np

from bnkit.inference.gaussian.equations import Equations
from bnkit.inference.gaussian.kernels.blocks import (
    BELOW,
    HIDDEN,
    NONE,
    Blocks,
    numbers_at,
    row_of,
)
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import allocating, in_place, inlined

_LOG_ROOT_TAU = math.log(math.tau) / 2
_ROUNDING = 1e-13  # a difference that is this small beside its terms is 0
_LAST_BITS = 1e-15  # likewise, where the terms have been through no elimination
_CANCELLED = 1e-4  # a variance that is this small beside its terms is worked out another way
# An equation's firmness is one of these or, without noise, minus its node's depth.
_NOISY, _EMPTY = -1e18, -2e18


class Solution(NamedTuple):
    """Each hidden node's equation, and what follows from them. By node, unless it says otherwise."""

    pivots: Array  # its own coefficient
    coefficients: Array  # by link
    sides: Array  # the right-hand side
    magnitudes: Array  # of the terms that made the side
    firmness: Array
    in_hand: Array  # the coefficients of the equation that is being placed; otherwise 0
    means: Array  # for an observed node, its value
    variances: Array
    covariances: Array  # by link


@allocating
def new_solution(equations: Equations) -> Solution:
    own, by_link = np.zeros((7, len(equations.order))), np.empty((2, equations.fill))
    return Solution(own[0], by_link[0], own[1], own[2], own[3], own[4], own[5], own[6], by_link[1])


@in_place
def eliminate(
    equations: Equations, blocks: Blocks, states: Array, start: int, stop: int, solution: Solution
) -> tuple[float, int]:
    """The log density of what a stretch of the sequence observes, and the point masses that it meets."""
    log_density, points = 0.0, 0
    for at in range(start, stop):
        solution.firmness[blocks.sequence[at]] = _EMPTY
    for at in range(start, stop):
        node = blocks.sequence[at]
        equation = blocks.first_equation[node]
        while equation != NONE:
            row = row_of(equations.wiring, equation, states)
            side, magnitude, firmness = _take(equations, blocks, equation, row, solution)
            if blocks.roles[node] == HIDDEN:
                side, magnitude, firmness = _place(
                    blocks, node, side, magnitude, firmness, solution
                )
            log_density -= equations.log_norms[equations.wiring.row_start[equation] + row]
            if firmness == _NOISY:
                log_density -= side * side / 2
            elif firmness != _EMPTY:
                points += 1
                log_density -= point_cost(side, magnitude)
            equation = blocks.next_equation[equation]
        if blocks.roles[node] == HIDDEN:
            log_density -= math.log(abs(solution.pivots[node]))
            log_density += _LOG_ROOT_TAU if solution.firmness[node] == _NOISY else 0.0
    return log_density, points


@inlined
def point_cost(side: float, magnitude: float) -> float:
    """What a residual without noise takes from the log density."""
    return 0.0 if abs(side) <= _ROUNDING * magnitude else math.inf


@inlined
def _take(
    equations: Equations, blocks: Blocks, node: int, row: int, solution: Solution
) -> tuple[float, float, float]:
    """Put its hidden nodes' coefficients in hand, and return its side, magnitude and firmness."""
    wiring, numbers = equations.wiring, equations.numbers
    first, end = wiring.parent_start[node], wiring.parent_start[node + 1]
    intercept = numbers_at(wiring, node, row)
    sd, side = numbers[intercept + 1 + end - first], numbers[intercept]
    scale, magnitude, hidden = 1 / sd if sd > 0 else 1.0, abs(side), 0.0
    for at in range(first, end + 1):
        member = wiring.parents[at] if at < end else node
        slope = numbers[intercept + 1 + at - first] if at < end else -1.0
        if blocks.roles[member] == HIDDEN:
            solution.in_hand[member] = -slope * scale
            hidden += abs(slope) * equations.reaches[member] if at < end else 0.0
        else:
            side += slope * solution.means[member]
            magnitude += abs(slope * solution.means[member])
    if sd > 0:
        return side * scale, magnitude, _NOISY
    side = side if abs(side) > _LAST_BITS * magnitude else 0.0
    return side, magnitude + _LAST_BITS / _ROUNDING * hidden, -float(equations.depths[node])


@inlined
def _place(
    blocks: Blocks, node: int, side: float, magnitude: float, firmness: float, solution: Solution
) -> tuple[float, float, float]:
    """Meet each node's equation with the one in hand, until that is kept or has no node left."""
    links, kept, in_hand = blocks.links, solution.coefficients, solution.in_hand
    while node != NONE:
        start, end = blocks.link_start[node], blocks.link_end[node]
        own, in_hand[node] = in_hand[node], 0.0
        if own != 0 and firmness > solution.firmness[node]:
            own, solution.pivots[node] = solution.pivots[node], own
            side, solution.sides[node] = solution.sides[node], side
            magnitude, solution.magnitudes[node] = solution.magnitudes[node], magnitude
            firmness, solution.firmness[node] = solution.firmness[node], firmness
            for at in range(start, end):
                other = 0.0 if firmness == _EMPTY else kept[at]
                kept[at], in_hand[links[at]] = in_hand[links[at]], other
            if firmness == _EMPTY:
                break
        if own != 0 and solution.firmness[node] == _NOISY:
            length = _length(solution.pivots[node], own)
            cosine, sine, solution.pivots[node] = (
                solution.pivots[node] / length,
                own / length,
                length,
            )
            first = solution.sides[node]
            solution.sides[node], side = cosine * first + sine * side, cosine * side - sine * first
            for at in range(start, end):
                first, second = kept[at], in_hand[links[at]]
                kept[at] = cosine * first + sine * second
                in_hand[links[at]] = cosine * second - sine * first
        elif own != 0:
            factor = own / solution.pivots[node]
            side -= factor * solution.sides[node]
            magnitude += abs(factor) * solution.magnitudes[node]
            for at in range(start, end):
                in_hand[links[at]] = _less(in_hand[links[at]], factor * kept[at])
        node = _next_in_hand(blocks, node, in_hand)
    return side, magnitude, firmness


@inlined
def _length(first: float, second: float) -> float:
    length = math.sqrt(first * first + second * second)
    return length if 1e-140 < length < 1e140 else math.hypot(first, second)


@inlined
def _less(first: float, second: float) -> float:
    return first - second if abs(first - second) > _ROUNDING * abs(second) else 0.0


@inlined
def _next_in_hand(blocks: Blocks, node: int, in_hand: Array) -> int:
    for at in range(blocks.link_start[node], blocks.link_end[node]):
        if in_hand[blocks.links[at]] != 0:
            return blocks.links[at]
    return NONE


@in_place
def find_means(blocks: Blocks, start: int, stop: int, noise: Array, solution: Solution) -> None:
    """Or a draw, if `noise` has a standard normal number for each node."""
    for place in range(stop - 1, start - 1, -1):
        node = blocks.sequence[place]
        if blocks.roles[node] == HIDDEN:
            side = solution.sides[node]
            side += noise[node] if len(noise) and solution.firmness[node] == _NOISY else 0.0
            for at in range(blocks.link_start[node], blocks.link_end[node]):
                term = solution.coefficients[at] * solution.means[blocks.links[at]]
                side = side - term if not abs(side - term) < _LAST_BITS / 2 * abs(term) else 0.0
            solution.means[node] = side / solution.pivots[node]


@inlined
def find_means_below(
    equations: Equations, blocks: Blocks, states: Array, noise: Array, means: Array
) -> None:
    wiring, numbers = equations.wiring, equations.numbers
    for node in equations.downwards:
        if blocks.roles[node] == BELOW:
            cell = numbers_at(wiring, node, row_of(wiring, node, states))
            mean = numbers[cell]
            for at in range(wiring.parent_start[node], wiring.parent_start[node + 1]):
                cell += 1
                mean += numbers[cell] * means[wiring.parents[at]]
            means[node] = mean + numbers[cell + 1] * noise[node] if len(noise) else mean


@in_place
def find_variances(blocks: Blocks, start: int, stop: int, solution: Solution) -> None:
    """Each node's, and its covariance with its links, from theirs (Takahashi's recurrence)."""
    links, kept, covariances = blocks.links, solution.coefficients, solution.covariances
    for place in range(stop - 1, start - 1, -1):
        node = blocks.sequence[place]
        if blocks.roles[node] != HIDDEN:
            continue
        first, end = blocks.link_start[node], blocks.link_end[node]
        scale, terms = -1 / solution.pivots[node], 0.0
        for at in range(first, end):
            blocks.marks[links[at]] = at
            covariances[at] = scale * kept[at] * solution.variances[links[at]]
            terms += scale * kept[at] * covariances[at]
        for at in range(first, end - 1):
            for other in range(blocks.link_start[links[at]], blocks.link_end[links[at]]):
                twin = blocks.marks[links[other]]
                if first <= twin < end and links[twin] == links[other]:
                    covariances[twin] += scale * kept[at] * covariances[other]
                    covariances[at] += scale * kept[twin] * covariances[other]
        variance = scale * scale if solution.firmness[node] == _NOISY else 0.0
        for at in range(first, end):
            variance += scale * kept[at] * covariances[at]
        if variance < _CANCELLED * terms:
            variance = _variance_by_noises(blocks, node, solution)
        solution.variances[node] = variance


@inlined
def _variance_by_noises(blocks: Blocks, node: int, solution: Solution) -> float:
    """The sum of squares of what each later equation's noise does to the node."""
    in_hand, variance = solution.in_hand, 0.0
    in_hand[node] = 1.0
    while node != NONE:
        effect, in_hand[node] = in_hand[node] / solution.pivots[node], 0.0
        variance += effect * effect if solution.firmness[node] == _NOISY else 0.0
        for at in range(blocks.link_start[node], blocks.link_end[node]):
            other = blocks.links[at]
            in_hand[other] = _less(in_hand[other], effect * solution.coefficients[at])
        node = _next_in_hand(blocks, node, in_hand)
    return variance


@inlined
def covariance_of(ranks: Array, blocks: Blocks, solution: Solution, one: int, other: int) -> float:
    """Of two hidden nodes that are in one equation."""
    earlier, later = (one, other) if ranks[one] < ranks[other] else (other, one)
    for at in range(blocks.link_start[earlier], blocks.link_end[earlier]):
        if blocks.links[at] == later:
            return solution.covariances[at]
    return solution.variances[one]
