"""The questions about one case, for a large plan. `Engine.run` calls them as it does kernels."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from bnkit.engine.factors import WEIGHTED, Factors
from bnkit.engine.kernels.products import LARGEST_LOG, one, zero
from bnkit.engine.kernels.questions import Outcome
from bnkit.engine.limits import IMPOSSIBLE, NEEDS_ROOM, READY, Limits
from bnkit.engine.staged.program import Program
from bnkit.engine.staged.running import Runner, cells_for
from bnkit.engine.staged.sums import Sums
from bnkit.engine.workspace import Space, Workspace
from bnkit.runtime.arrays import Array


def _question(answer: Callable[..., Sums]) -> Callable[..., Outcome]:
    """Each takes a program and then findings, which may be harder than it was made for."""

    @wraps(answer)
    def call(
        factors: Factors,
        workspace: Workspace,
        _limits: Limits,
        program: Program,
        findings: Array,
        *rest: Any,
    ) -> Outcome:
        if cells_for(program) > len(workspace.space.values):
            return NEEDS_ROOM, cells_for(program), 0.0
        _load_findings(factors, findings, workspace.space)
        with Runner(program, workspace) as runner, np.errstate(all="ignore"):
            sums = answer(factors, runner, *rest)
        if not sums.is_sure:
            return READY, 0.0, -math.inf
        status = READY if sums.log_total > -math.inf else IMPOSSIBLE
        return status, 0.0, sums.log_total + sums.log_scale

    return call


def _load_findings(factors: Factors, findings: Array, space: Space) -> None:
    first = factors.weight_start[:-1]
    weights = space.values[first[0] : factors.weight_start[-1]]
    is_set = np.repeat(findings != WEIGHTED, factors.sizes)
    levels = np.where(findings >= 0, zero(space.logs), one(space.logs))
    np.copyto(weights, np.repeat(levels, factors.sizes), where=is_set)
    space.values[(first + findings)[findings >= 0]] = one(space.logs)


@_question
def joint(_factors: Factors, runner: Runner, posterior: Array) -> Sums:
    sums = Sums(runner, len(posterior))
    np.exp(sums.answer - sums.log_total, out=posterior)
    posterior /= posterior.sum()
    return sums


@_question
def all_marginals(factors: Factors, runner: Runner, marginals: Array) -> Sums:
    sums, program, first = Sums(runner), runner.program, factors.weight_start[0]
    findings = program.request.findings
    marginals[:] = 0
    marginals[(factors.weight_start[:-1] - first + findings)[findings >= 0]] = 1
    marginals[program.wanted.cells - first] = _shares(runner, sums)
    marginals /= np.repeat(
        np.add.reduceat(marginals, factors.weight_start[:-1] - first), factors.sizes
    )
    return sums


@_question
def expected_counts(_factors: Factors, runner: Runner, counts: Array) -> Sums:
    """Of one case, laid out like the tables."""
    sums = Sums(runner)
    counts[:] = 0
    counts[runner.program.wanted.cells] = _shares(runner, sums)
    return sums


@_question
def slopes(
    factors: Factors, runner: Runner, cell: int, posterior: Array, derivatives: Array
) -> Sums:
    """As the kernel of this name, but only that cell of the posterior is filled in."""
    whole, asked = Sums(runner), runner.program.request.asked
    weights = runner.values[: len(factors.values)]
    before = weights.copy()
    for variable, state in zip(asked, np.unravel_index(cell, factors.sizes[asked]), strict=True):
        own = weights[factors.weight_start[variable] : factors.weight_start[variable + 1]]
        own[np.arange(len(own)) != state] = zero(runner.logs)
    part = Sums(runner)
    weights[:], derivatives[:] = before, 0
    shift = part.log_scale - whole.log_scale
    for found, logs in zip(derivatives, (part.gradient + shift, whole.gradient), strict=True):
        found[runner.program.wanted.cells] = np.exp(np.minimum(logs - whole.log_total, LARGEST_LOG))
    posterior[cell] = np.exp(part.log_total + shift - whole.log_total)
    whole.log_doubt = max(whole.log_doubt, part.log_doubt + shift)
    return whole


@_question
def best_states(_factors: Factors, runner: Runner, states: Array) -> Sums:
    """`states` gains the best state of each variable that is maximised."""
    sums, program = Sums(runner), runner.program
    if len(program.request.asked):  # then no other variable is sliced
        sums.log_total = max(sums.by_slice)
    if sums.is_sure and sums.log_total > -math.inf:
        best = runner.trace(int(np.argmax(sums.by_slice)), np.empty((1, 0)))[0]
        states[program.request.asked] = best[program.request.asked]
    return sums


@_question
def draws(_factors: Factors, runner: Runner, uniform: Array, cases: Array) -> Sums:
    """`cases` is (cases, variables). `uniform` has one column more, which chooses the slice."""
    sums, kept = Sums(runner), runner.program.kept
    if sums.is_sure and sums.log_total > -math.inf:
        shares = np.cumsum(np.exp(np.array(sums.by_slice) - sums.log_total))
        slices = np.searchsorted(shares, uniform[:, -1] * shares[-1], "right")
        for number in np.unique(slices)[::-1].tolist():
            rows = np.flatnonzero(slices == number)
            cases[np.ix_(rows, kept)] = runner.trace(number, uniform[rows])[:, kept]
    return sums


def _shares(runner: Runner, sums: Sums) -> Array:
    """A cell times the derivative by it is the part of the total that passes through it."""
    logs = runner.as_logs(runner.values[runner.program.wanted.cells])
    return np.asarray(np.exp(logs + sums.gradient - sums.log_total))
