"""A plan in words: the product, what was pruned, and each elimination."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnkit.engine.limits import READY, too_large
from bnkit.engine.planning.contractions import INPUTS, OPERANDS, terms_of
from bnkit.engine.planning.plan import JOINT
from bnkit.engine.planning.relevance import relevant
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.solvers import DiscreteSolver, Solver
from bnkit.model.chain_rule import chain_rule, factor_text
from bnkit.model.evidence import Findings
from bnkit.model.graph import ancestry

if TYPE_CHECKING:
    from bnkit.inference.gaussian.conditioning import Conditioned

_MOST_CELLS = 2**44  # the plan is only read, so the memory limit does not bind it


class Elimination(NamedTuple):
    summed_out: tuple[str, ...]
    product_cells: int
    remaining: tuple[str, ...]
    result_cells: int


class Block(NamedTuple):
    """Continuous nodes that are integrated out together, once for each state of the switches."""

    nodes: tuple[str, ...]
    switches: tuple[str, ...]


@dataclass(frozen=True)
class Steps:
    product: str
    pruned: tuple[str, ...]
    factors: tuple[str, ...]  # those that remain
    eliminations: tuple[Elimination, ...]
    multiplications: int
    blocks: tuple[Block, ...] = ()


def steps_of(solver: Solver, findings: Findings, target: int) -> Steps:
    """The plan that gives the joint with the evidence. A large one is rearranged before it runs."""
    model, nodes = solver.model, [target]
    lowered: Lowered = solver
    needed = ancestry(model, [model.names[node] for node in (target, *findings.nodes)])
    blocks: tuple[Block, ...] = ()
    if not isinstance(solver, DiscreteSolver):
        conditioned = solver.conditioned(findings, [target] if target in model.continuous else [])
        lowered, blocks = conditioned.lowered, _blocks(conditioned, needed, target)
        nodes = list(conditioned.components(target)[0]) if target in model.continuous else nodes
    codes, asked = lowered.encode(lowered.soften(findings, nodes)), np.array(nodes, np.int64)
    plan = lowered.planner.attempt(codes, asked, JOINT, math.inf, _MOST_CELLS)
    if plan.status != READY:
        raise too_large(plan.cells)
    kept = relevant(lowered.factors, codes, asked, True)
    kept[list(model.continuous)] = [model.names[node] in needed for node in model.continuous]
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
        blocks,
    )


def _blocks(conditioned: "Conditioned", needed: set[str], target: int) -> tuple[Block, ...]:
    """Those with the same switches as one."""
    model, nodes = conditioned.solver.model, {switches: [] for switches in conditioned.switches}  # type: ignore[var-annotated]
    for node in model.continuous:
        if (
            model.names[node] in needed
            and node != target
            and node not in conditioned.findings.numbers
        ):
            nodes.setdefault(conditioned.switches_of(node), []).append(model.names[node])
    return tuple(
        Block(tuple(names), tuple(model.names[switch] for switch in switches))
        for switches, names in nodes.items()
    )
