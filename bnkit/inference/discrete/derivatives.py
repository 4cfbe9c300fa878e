"""How a posterior changes with every entry of every table, from the backward pass."""

import math

import numpy as np

from bnkit.engine.kernels import questions
from bnkit.engine.limits import require_room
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
    plan = lowered.planner.plan(lowered.encode(softened), np.array(targets, np.int64))
    require_room(2 * plan.cells)
    size = int(lowered.factors.sizes[targets].prod())
    sets = np.array([np.arange(size) == cell, np.ones(size, bool)])
    slopes = np.empty((2, len(lowered.factors.values)))
    posterior = np.empty(size)
    question = plan.loops, sets, posterior, slopes
    log_total = lowered.engine.run(
        questions.slopes, question, 5 * plan.work, softened.soft, with_gradient=True
    )
    if log_total == -math.inf:
        raise impossible(lowered, findings)
    return float(posterior[cell]), slopes[0], slopes[1]
