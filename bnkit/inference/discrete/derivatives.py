"""How a posterior changes with every entry of every table, from the backward pass."""

import math

import numpy as np

from bnkit.engine.factors import WEIGHTED
from bnkit.engine.kernels import questions
from bnkit.engine.limits import READY, require_room
from bnkit.engine.planning.plan import DRAW, JOINT
from bnkit.engine.request import Goal, Request
from bnkit.engine.staged import questions as staged
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array


def joint_slopes(
    lowered: Lowered, findings: Findings, targets: list[int], cell: int
) -> tuple[float, Array, Array]:
    """The posterior of one cell of the targets' joint, and two sets of derivatives.

    They are of P(cell, evidence) and of P(evidence), each over P(evidence), and are laid out like
    `Factors.values`. Every entry is treated as free. A table that the plan pruned gets 0, which is
    right for any change that keeps its rows summing to 1.
    """
    softened = lowered.soften(findings, targets)
    codes, asked = lowered.encode(softened), np.array(targets, np.int64)
    require_room(size := math.prod(lowered.sizes[target] for target in targets))
    slopes, posterior = np.empty((2, len(lowered.factors.values))), np.empty(size)
    question, weights = (codes, cell, posterior, slopes), softened.soft
    plan = lowered.plans.small(Request(codes, asked, JOINT), copies=2)
    if plan.status == READY:
        terms = 5 * plan.work + 2 * slopes.size
        log_total = lowered.engine.run(
            questions.slopes, (plan.loops, *question), terms, weights, True
        )
    else:
        weighted = codes.copy()
        weighted[asked] = WEIGHTED
        program = lowered.plans.program(Request(weighted, asked, DRAW, Goal.SLOPES))
        log_total = lowered.engine.run(staged.slopes, (program, *question), 0, weights)
    if log_total == -math.inf:
        raise impossible(lowered, findings)
    return float(posterior[cell]), slopes[0], slopes[1]
