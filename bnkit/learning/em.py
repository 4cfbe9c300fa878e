"""Expectation-maximisation, for the rows in which a missing cell matters.

The objective is the log-likelihood plus the log of the prior. Each step maximises its expectation,
so it never falls; but for once, when an sd reaches 0 and a density becomes a probability.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from bnkit.data.cases import Cases
from bnkit.data.streams import Stream
from bnkit.model.options import Learning
from bnkit.runtime.progress import report_progress

_ROUNDING = 1e-6
_TRIAL_ITERATIONS = 30  # each random start gets this many, and the best goes on


class Statistics(Protocol):
    """Those of two sets of rows add up to those of both, so chunks and partitions need no care."""

    @property
    def log_likelihood(self) -> float: ...

    def __add__(self, other: Any) -> Any: ...


class Problem(Protocol):
    """What an estimator hands to EM. Only it knows what its parameters are."""

    @property
    def needs_restarts(self) -> bool: ...

    def start(self, random: np.random.Generator) -> Any: ...

    def expectation(self, parameters: Any) -> Callable[[Cases], Statistics]: ...

    def maximise(self, statistics: Any, parameters: Any) -> Any: ...

    def scale(self, objective: float) -> float:
        """What a gain is measured against."""
        ...

    def log_prior(self, parameters: Any) -> float: ...


class Run(NamedTuple):
    parameters: Any = None
    statistics: Any = None  # the expected ones that gave those parameters
    objectives: tuple[float, ...] = ()
    converged: bool = False


def run_em(problem: Problem, cases: Stream, options: Learning) -> Run:
    def iterate(run: Run, until: float) -> Run:
        while not run.converged and len(run.objectives) < min(until, options.max_iterations):
            expected = cases.total(problem.expectation(run.parameters))
            objective = expected.log_likelihood + problem.log_prior(run.parameters)
            gain = objective - run.objectives[-1] if run.objectives else math.inf
            scale = problem.scale(objective)
            converged = -_ROUNDING * scale <= gain <= options.tolerance * scale
            parameters = problem.maximise(expected, run.parameters)
            run = Run(parameters, expected, (*run.objectives, objective), converged)
            report_progress("EM iterations", len(run.objectives))
        return run

    random = np.random.default_rng(options.seed)
    starts = range(options.restarts if problem.needs_restarts else 1)
    trials = [iterate(Run(problem.start(random)), _TRIAL_ITERATIONS) for _ in starts]
    return iterate(max(trials, key=lambda trial: trial.objectives[-1]), math.inf)
