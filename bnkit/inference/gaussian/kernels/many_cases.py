"""Many cases: the blocks of hidden nodes in each version. `seen` has the other equations."""

from typing import NamedTuple

import numpy as np

from bnkit.inference.gaussian.equations import Equations
from bnkit.inference.gaussian.kernels.blocks import (
    HIDDEN,
    OBSERVED,
    Seen,
    find_blocks,
    new_blocks,
    row_of,
)
from bnkit.inference.gaussian.kernels.elimination import (
    eliminate,
    find_means,
    find_means_below,
    find_variances,
    new_solution,
)
from bnkit.inference.gaussian.kernels.sums import Sums, add_expected
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel


class Batch(NamedTuple):
    seen: Seen
    asked: Array  # (continuous nodes,) BELOW for a mean or a draw, HIDDEN for a variance too
    noise: Array  # (versions, continuous nodes) standard normal numbers, to draw; or no columns
    weights: Array  # (versions,) to add to the sums by; or empty


class Answers(NamedTuple):
    """Each has a column for each version."""

    fits: Array  # the log density, and the point masses that it meets
    wanted: Array  # the nodes that the rows of the others are of
    means: Array
    variances: Array  # or no rows


def _solve_cases(equations: Equations, batch: Batch, answers: Answers, sums: Sums) -> None:
    blocks, solution = new_blocks(equations), new_solution(equations)
    values, stop, log_density, points = solution.means, -1, 0.0, 0
    rows, case = np.zeros(len(values), np.int64), -1
    for version in range(len(batch.seen.cases)):
        if len(batch.weights) and not batch.weights[version] > 0:
            continue
        states, noise, is_new = batch.seen.codes[:, version], batch.noise[version], False
        if batch.seen.cases[version] != case:
            case, is_new, has_other_gaps = batch.seen.cases[version], True, stop < 0
            for node in range(len(values)):
                values[node] = batch.seen.values[node, case]
                has_other_gaps |= (values[node] == values[node]) != (blocks.roles[node] == OBSERVED)
            if has_other_gaps:
                stop = blocks.block_start[find_blocks(equations, values, batch.asked, blocks, True)]
        # Draws come from one case, and often from the same rows.
        for node in range(len(noise)):
            row = row_of(equations.wiring, node, states) if blocks.roles[node] >= HIDDEN else 0
            is_new, rows[node] = is_new or row != rows[node], row
        if is_new or not len(noise):
            log_density, points = eliminate(equations, blocks, states, 0, stop, solution)
        answers.fits[0, version], answers.fits[1, version] = log_density, points
        if len(answers.wanted) or len(batch.weights):
            find_means(blocks, 0, stop, noise, solution)
            find_means_below(equations, blocks, states, noise, values)
        if len(answers.variances) or len(batch.weights):
            find_variances(blocks, 0, stop, solution)
        for at in range(len(answers.wanted)):
            answers.means[at, version] = values[answers.wanted[at]]
        for at in range(len(answers.variances)):
            is_hidden = blocks.roles[answers.wanted[at]] == HIDDEN
            answers.variances[at, version] = solution.variances[answers.wanted[at]] * is_hidden
        if len(batch.weights):
            weight = batch.weights[version]
            add_expected(equations, blocks, states, (0, stop), solution, weight, sums)


solve_cases = Kernel(_solve_cases, same_types=True)
