"""The joint of a few variables with the evidence, from which come posteriors and probabilities."""

import math

import numpy as np

from bnkit.engine.kernels import questions
from bnkit.engine.limits import NEEDS_STAGES, READY, require_room
from bnkit.engine.planning.plan import JOINT
from bnkit.engine.planning.planner import PLANNING_TERMS
from bnkit.engine.request import Request
from bnkit.engine.staged import questions as staged
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array

_SURELY_FITS = 100_000  # cells of an answer


def solve(lowered: Lowered, findings: Findings, asked: list[int], kind: int) -> tuple[Array, float]:
    """The posterior over the asked variables, flat, and the log of what it was divided by."""
    cells = 1
    for variable in asked:
        cells *= lowered.sizes[variable]
    if cells > _SURELY_FITS:
        require_room(cells)
    posterior = np.empty(cells)
    codes, positions = lowered.encode(findings), np.array(asked, np.int64)
    terms, log_total = PLANNING_TERMS * lowered.size, NEEDS_STAGES
    if not questions.joint.can_wait(terms):
        question = codes, positions, kind, posterior
        log_total = lowered.engine.run(questions.joint, question, terms, findings.soft)
    elif (plan := lowered.plans.small(Request(codes, positions, kind))).status == READY:
        # The same plan, but its steps can be compiled without a wait for the planner.
        planned = plan.loops, codes, posterior
        log_total = lowered.engine.run(questions.by_plan, planned, plan.work, findings.soft)
    if log_total == NEEDS_STAGES:
        program = lowered.plans.program(Request(codes, positions, kind))
        log_total = lowered.engine.run(staged.joint, (program, codes, posterior), 0, findings.soft)
    return posterior, log_total if lowered.log_scale > -math.inf else -math.inf


def log_probability(lowered: Lowered, findings: Findings) -> float:
    log_total = solve(lowered, findings, [], JOINT)[1] + lowered.log_scale
    return log_total if findings.soft or findings.numbers else min(log_total, 0.0)
