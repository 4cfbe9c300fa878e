"""How a posterior changes with every entry of every table, from the backward pass."""

import math

import numpy as np

from bnkit.inference.conflicts import impossible
from bnkit.inference.engine import Engine, require_room
from bnkit.inference.joint import normalise
from bnkit.inference.kernels import backward, forward, zero
from bnkit.inference.loops import Loops
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel

_LARGEST_LOG = 690.0


@Kernel
def _differentiate(
    loops: Loops, values: Array, gradient: Array, logs: bool, sets: Array, slopes: Array
) -> int:
    """Fill `slopes`, and return where the posterior is in `values`, or 0 if there is none."""
    start = forward(loops, values, logs, False)
    log_total = normalise(values, start, start + sets.shape[1], logs)
    if log_total == -math.inf:
        return 0
    for which in range(len(sets)):
        for at in range(slopes.shape[1]):
            gradient[at] = zero(logs)
        for state in range(sets.shape[1]):
            seed = -log_total if logs else math.exp(-log_total)
            gradient[start + state] = seed if sets[which, state] else zero(logs)
        backward(loops, values, gradient, logs, True)
        for at in range(slopes.shape[1]):
            slopes[which, at] = math.exp(min(gradient[at], _LARGEST_LOG)) if logs else gradient[at]
    return start


def joint_slopes(
    engine: Engine, findings: Findings, targets: list[int], cell: int
) -> tuple[float, Array, Array]:
    """The posterior of one cell of the targets' joint, and two sets of derivatives.

    They are of P(cell, evidence) and of P(evidence), each over P(evidence), and are laid out like
    `Factors.values`. Every entry is treated as free. A table that the plan pruned gets 0, which is
    right for any change that keeps its rows summing to 1.
    """
    softened = engine.soften(findings, targets)
    plan = engine.plan(engine.encode(softened), np.array(targets, np.int64))
    require_room(2 * plan.cells)
    size = int(engine.factors.sizes[targets].prod())
    sets = np.array([np.arange(size) == cell, np.ones(size, bool)])
    slopes = np.empty((2, len(engine.factors.values)))
    for logs in (False, True):
        workspace = engine.workspace(logs)
        workspace.reserve(plan.cells, with_gradient=True)
        workspace.weigh(softened.soft)
        arguments = plan.loops, workspace.values, workspace.gradient, logs, sets, slopes
        start = engine.run(_differentiate, 5 * plan.work, *arguments)
        probability = float(workspace.values[start + cell])
        workspace.release()
        if start:
            return probability, slopes[0], slopes[1]
    raise impossible(engine, findings)
