"""The posterior of one node, or the joint posterior of several."""

import math

import numpy as np

from bnkit.engine.kernels import questions
from bnkit.engine.planning.plan import POSTERIOR
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.joint import solve
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array

TINY = 1e-90  # a smaller posterior may have underflowed on the fast path


def posterior(lowered: Lowered, findings: Findings, targets: list[int]) -> Array:
    """The probabilities, flat, with the last target varying fastest."""
    if len(targets) == 1 and findings.hard and (plan := lowered.plans.for_target(targets[0])):
        probabilities = np.empty(lowered.sizes[targets[0]])
        question = plan.loops, lowered.encode(findings), probabilities
        log_total = lowered.engine.run(questions.by_plan, question, plan.work, findings.soft)
    else:
        softened = lowered.soften(findings, targets)
        probabilities, log_total = solve(lowered, softened, targets, POSTERIOR)
    if log_total == -math.inf:
        raise impossible(lowered, findings)
    return probabilities
