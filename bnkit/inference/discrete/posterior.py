"""The posterior of one node, or the joint posterior of several."""

import math
from dataclasses import replace

import numpy as np

from bnkit.engine.kernels import questions
from bnkit.engine.planning.plan import JOINT, POSTERIOR
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.joint import solve
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array

TINY = 1e-90  # a smaller posterior may have underflowed on the fast path


def posterior(lowered: Lowered, findings: Findings, targets: list[int]) -> Array:
    """The probabilities, flat, with the last target varying fastest."""
    has_findings = findings.hard or lowered.likelihoods
    if len(targets) == 1 and has_findings and (plan := lowered.plans.for_target(targets[0])):
        probabilities = np.empty(lowered.sizes[targets[0]])
        question = plan.loops, lowered.encode(findings), probabilities
        log_total = lowered.engine.run(questions.by_plan, question, plan.work, findings.soft)
    else:
        softened = lowered.soften(findings, targets)
        probabilities, log_total = solve(lowered, softened, targets, POSTERIOR)
    if log_total == -math.inf:
        raise impossible(lowered, findings)
    return probabilities


def log_joint_of(lowered: Lowered, findings: Findings, target: int) -> Array:
    """log P(state, evidence) for each state of the target, however far apart; less `log_scale`."""
    softened = lowered.soften(findings, [target])
    belief, log_total = solve(lowered, softened, [target], JOINT)
    if log_total == -math.inf:
        raise impossible(lowered, findings)
    weights = softened.soft.get(target, np.ones(len(belief)))
    log_joint = np.log(np.maximum(belief, TINY)) + log_total
    for state in np.flatnonzero(belief < TINY):
        alone = softened.soft | {target: weights * (np.arange(len(belief)) == state)}
        own = replace(softened, soft=alone)
        log_joint[state] = solve(lowered, own, [], JOINT)[1] if weights[state] else -math.inf
    return np.asarray(log_joint)
