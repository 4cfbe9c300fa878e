"""One case: each block, under each combination of the hidden switches that it has.

Such a combination is a component, and the last switch varies fastest. A block that has hidden
switches is a mixed one.
"""

from typing import NamedTuple

import numpy as np

from bnkit.inference.gaussian.equations import Equations
from bnkit.inference.gaussian.kernels.blocks import HIDDEN, NONE, Blocks, find_blocks, new_blocks
from bnkit.inference.gaussian.kernels.elimination import (
    eliminate,
    find_means,
    find_variances,
    new_solution,
)
from bnkit.inference.gaussian.kernels.sums import Sums, add_expected
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, allocating

TERMS_OF_AN_EQUATION = 40
MOST_COMPONENTS = 2**20  # of one block


class Case(NamedTuple):
    values: Array  # (continuous nodes,) NaN where it is not observed
    asked: Array  # (continuous nodes,) HIDDEN for those whose moments are wanted
    states: Array  # (all nodes,) negative where it is not observed
    weights: Array  # to add to the sums by: of each component, and last of the case; or empty


class Cost(NamedTuple):
    terms: float
    cells: float
    components: float  # of the largest block
    largest: int  # which mixed block that is


class Outline(NamedTuple):
    starts: Array  # (mixed blocks + 1, 2) of each one's switches, and of its components
    switches: Array  # (switches, 2) each one, and its size
    places: Array  # (continuous nodes, 2) its mixed block or NONE, and where its moments start


class Solved(NamedTuple):
    cost: Cost
    outline: Outline
    is_done: bool  # otherwise it costs too much, and what follows means nothing
    log_density: float  # of the other blocks together
    fits: Array  # (components, 2) the log density, and the point masses that it meets
    moments: Array  # (components of the asked nodes, 2) the mean and the variance


@allocating
def _outline(equations: Equations, case: Case, blocks: Blocks, count: int) -> tuple[Outline, Cost]:
    wiring, met_in = equations.wiring, np.full(len(case.states), NONE)
    starts, switches = (
        np.zeros((count + 1, 2), np.int64),
        np.empty((len(wiring.sizes), 2), np.int64),
    )
    places = np.empty((len(case.values), 2), np.int64)
    mixed, used, terms, cells, most, largest = 0, 0, 0.0, 0.0, 1.0, 0
    for block in range(count):
        components, work = 1.0, 0.0
        for place in range(blocks.block_start[block], blocks.block_start[block + 1]):
            lead = blocks.sequence[place]
            work += 4.0 * (blocks.link_end[lead] - blocks.link_start[lead]) ** 2
            node = blocks.first_equation[lead]
            while node != NONE:
                for at in range(wiring.switch_start[node], wiring.switch_start[node + 1]):
                    switch = wiring.switches[at]
                    if case.states[switch] < 0 and met_in[switch] != block:
                        met_in[switch], components = (
                            block,
                            min(components * wiring.sizes[at], 1e200),
                        )
                        switches[used, 0], switches[used, 1] = switch, wiring.sizes[at]
                        used += 1
                work, node = work + TERMS_OF_AN_EQUATION, blocks.next_equation[node]
        is_mixed, terms = used > starts[mixed, 0], terms + components * work
        for place in range(blocks.block_start[block], blocks.block_start[block + 1]):
            node = blocks.sequence[place]
            places[node, 0], places[node, 1] = mixed if is_mixed else NONE, min(cells, 1e15)
            cells += components if case.asked[node] == blocks.roles[node] == HIDDEN else 0.0
        if components > most:
            most, largest = components, mixed
        if is_mixed:
            mixed += 1
            starts[mixed, 0], starts[mixed, 1] = used, min(starts[mixed - 1, 1] + components, 1e15)
    return Outline(starts[: mixed + 1], switches[:used], places), Cost(terms, cells, most, largest)


def _solve_case(
    equations: Equations, case: Case, most_terms: float, most_cells: float, sums: Sums
) -> Solved:
    blocks = new_blocks(equations)
    count = find_blocks(equations, case.values, case.asked, blocks, False)
    outline, cost = _outline(equations, case, blocks, count)
    starts, switches, places = outline
    components = starts[len(starts) - 1, 1]
    is_done = cost.terms <= most_terms and cost.cells + components <= most_cells
    is_done = is_done and cost.components <= MOST_COMPONENTS
    fits = np.empty((components if is_done else 0, 2))
    moments = np.empty((int(cost.cells) if is_done else 0, 2))
    solution, states, total = new_solution(equations), case.states.copy(), 0.0
    for node in range(len(case.values)):
        solution.means[node] = case.values[node]
    for block in range(count if is_done else 0):
        start, stop = blocks.block_start[block], blocks.block_start[block + 1]
        mixed = places[blocks.sequence[start], 0]
        first, end = (starts[mixed, 1], starts[mixed + 1, 1]) if mixed != NONE else (0, 1)
        for component in range(end - first):
            rest = component
            for at in range(starts[mixed + 1, 0] - 1, starts[max(mixed, 0), 0] - 1, -1):
                states[switches[at, 0]], rest = rest % switches[at, 1], rest // switches[at, 1]
            log_density, points = eliminate(equations, blocks, states, start, stop, solution)
            if mixed == NONE:
                total += log_density
            else:
                fits[first + component, 0], fits[first + component, 1] = log_density, points
            if len(moments) or len(sums.starts):
                find_means(blocks, start, stop, case.weights[:0], solution)
                find_variances(blocks, start, stop, solution)
            for place in range(start, stop):
                node = blocks.sequence[place]
                if case.asked[node] == blocks.roles[node] == HIDDEN:
                    moments[places[node, 1] + component, 0] = solution.means[node]
                    moments[places[node, 1] + component, 1] = solution.variances[node]
            if len(sums.starts):
                weight = case.weights[first + component if mixed != NONE else components]
                if weight > 0:
                    add_expected(equations, blocks, states, (start, stop), solution, weight, sums)
    return Solved(cost, outline, is_done, total, fits, moments)


solve_case = Kernel(_solve_case, same_types=True)
