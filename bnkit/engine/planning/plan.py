"""A question's plan, made from shapes alone: prune, order, pair up, lay out."""

from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import Factors
from bnkit.engine.limits import READY, TOO_LARGE, TOO_LONG, Limits
from bnkit.engine.planning.contractions import (
    INPUTS,
    OPERANDS,
    WORKSPACE,
    Steps,
    add_eliminations,
    add_inputs,
    empty_steps,
    terms_of,
)
from bnkit.engine.planning.loops import COLUMNS, Loops, lay_out
from bnkit.engine.planning.ordering import FIRST, SECOND, STAYS, Unknowns, best_order
from bnkit.engine.planning.relevance import relevant
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import allocating

# What is asked about the chosen variables.
POSTERIOR = 0  # their joint with the evidence, up to a factor
JOINT = 1  # the same, exactly
MAXIMUM = 2  # their best joint state, with all else summed out first
BOUND = 3  # an upper bound on that maximum, from any order
DRAW = 4  # nothing but that they take part, so that states can be drawn for them

ONCE = 0.1  # the effort that is worth spending on a plan that runs once


class Plan(NamedTuple):
    status: int
    cells: float  # of workspace
    work: float  # terms of arithmetic
    steps: Steps
    loops: Loops


@allocating
def make_plan(
    factors: Factors,
    findings: Array,
    asked: Array,
    kind: int,
    effort: float,
    limits: Limits,
) -> Plan:
    """Plan a question about the `asked` variables, none of which may have a hard finding."""
    kept = relevant(factors, findings, asked, kind != POSTERIOR)
    local, variables = np.empty(len(kept), np.int64), np.empty(len(kept), np.int64)
    count, tables, axes = 0, 0, 0
    for variable in range(len(kept)):
        local[variable] = -1
        if kept[variable]:
            tables += 1
            axes += factors.family_start[variable + 1] - factors.family_start[variable] + 1
            if findings[variable] < 0:
                local[variable], variables[count] = count, variable
                count += 1
    sizes, phases = np.empty(count, np.int64), np.empty(count, np.int64)
    for at in range(count):
        sizes[at], phases[at] = factors.sizes[variables[at]], FIRST
    staying, answer_cells = len(asked) if kind <= JOINT else 0, 1.0
    for at in range(len(asked)):
        phases[local[asked[at]]] = STAYS if staying else SECOND if kind == MAXIMUM else FIRST
        answer_cells *= factors.sizes[asked[at]] if staying else 1

    unknowns = Unknowns(factors.family_start, factors.family, kept, local, sizes, phases)
    order = best_order(unknowns, effort, limits)
    cells, work = len(factors.values) + order.cells + answer_cells, order.work + answer_cells
    if cells > limits.cells or work > limits.work or work > limits.patience:
        # The search for an order stops early when it is not compiled.
        is_cut_short = limits.patience < order.work <= limits.work or (
            cells <= limits.cells and work <= limits.work
        )
        return _refusal(factors, TOO_LONG if is_cut_short else TOO_LARGE, cells, work)

    eliminated, operands = len(order.sequence), 2 * tables + 3 * count + 2
    steps = empty_steps(factors, count, operands, axes + operands * max(order.width, staying))
    rank = local  # the local numbers have served, and their array is the right size
    for at in range(count):
        variable = variables[order.sequence[at]] if at < eliminated else asked[at - eliminated]
        rank[variable], steps.variables[at], steps.sizes[at] = at, variable, factors.sizes[variable]
    for at in range(len(asked) if kind in (MAXIMUM, BOUND) else 0):
        steps.maximised[rank[asked[at]]] = 1
    add_inputs(steps, factors, findings, kept, rank)
    add_eliminations(steps, eliminated)

    cells, work = float(steps.counts[WORKSPACE]), 0.0
    for result in range(steps.counts[INPUTS], steps.counts[OPERANDS]):
        work += terms_of(steps, steps.left[result], steps.right[result])
    if cells > limits.cells:
        return _refusal(factors, TOO_LARGE, cells, work)
    return Plan(READY, cells, work, steps, lay_out(steps))


@allocating
def _refusal(factors: Factors, status: int, cells: float, work: float) -> Plan:
    steps, nothing = empty_steps(factors, 0, 1, 0), np.empty(0, np.uint32)
    loops = Loops(np.empty((0, COLUMNS), np.uint32), nothing, nothing, nothing)
    return Plan(status, cells, work, steps, loops)
