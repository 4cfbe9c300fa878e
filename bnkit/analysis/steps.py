"""A plan in words: the product, what was pruned, and each elimination."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnkit.engine.limits import READY, too_large
from bnkit.engine.planning.contractions import INPUTS, OPERANDS, terms_of
from bnkit.engine.planning.plan import JOINT
from bnkit.engine.planning.relevance import relevant
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.chain_rule import chain_rule, factor_text
from bnkit.model.evidence import Findings

_MOST_CELLS = 2**44  # the plan is only read, so the memory limit does not bind it


class Elimination(NamedTuple):
    summed_out: tuple[str, ...]
    product_cells: int
    remaining: tuple[str, ...]
    result_cells: int


@dataclass(frozen=True)
class Steps:
    product: str
    pruned: tuple[str, ...]
    factors: tuple[str, ...]  # those that remain
    eliminations: tuple[Elimination, ...]
    multiplications: int


def steps_of(lowered: Lowered, findings: Findings, target: int) -> Steps:
    """The plan that gives the joint with the evidence. A large one is rearranged before it runs."""
    model, asked = lowered.model, np.array([target])
    codes = lowered.encode(lowered.soften(findings, [target]))
    plan = lowered.planner.attempt(codes, asked, JOINT, math.inf, _MOST_CELLS)
    if plan.status != READY:
        raise too_large(plan.cells)
    kept = relevant(lowered.factors, codes, asked, True)
    steps = plan.steps

    labels = dict(enumerate(model.names))
    for node, chain in lowered.chains.items():  # a factorised node is built up one cause at a time
        labels |= dict.fromkeys(chain[:-1], f"{model.names[node]} from its first causes")

    def axes(operand: int) -> set[int]:
        ranks = steps.axis_rank[steps.axis_start[operand] : steps.axis_start[operand + 1]]
        return set(steps.variables[ranks].tolist())

    def names(variables: set[int]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(labels[variable] for variable in sorted(variables)))

    eliminations = []
    for result in range(steps.counts[INPUTS], steps.counts[OPERANDS]):
        left, right = steps.left[result], steps.right[result]
        if gone := names((axes(left) | axes(right)) - axes(result)):
            product, cells = int(terms_of(steps, left, right)), int(steps.cells[result])
            eliminations.append(Elimination(gone, product, names(axes(result)), cells))
    ordered = [(model.nodes[position], kept[position]) for position in model.order]
    return Steps(
        str(chain_rule(model)),
        tuple(node.name for node, is_kept in ordered if not is_kept),
        tuple(factor_text(node.name, node.parents) for node, is_kept in ordered if is_kept),
        tuple(eliminations),
        int(plan.work),
    )
