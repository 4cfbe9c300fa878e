"""Drawing cases from the exact posterior: through a plan above the evidence, and forwards below it."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bnkit.engine.factors import FREE, NOTHING
from bnkit.engine.kernels import questions
from bnkit.engine.kernels.traceback import Worked, trace_cases
from bnkit.engine.kernels.walking import Walker
from bnkit.engine.limits import too_slow
from bnkit.engine.planning.plan import JOINT, Plan
from bnkit.engine.planning.relevance import relevant
from bnkit.engine.request import Goal, Request
from bnkit.engine.staged import questions as staged
from bnkit.engine.staged.program import Program
from bnkit.errors import require_count
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.threads import in_parallel, spans
from bnkit.runtime.time_limit import time_limit

_CELLS_IN_A_BLOCK = 300_000
_CELLS_IN_A_STAGED_BLOCK = 10_000_000


class ExactSampler:
    """Independent draws from the posterior. The plan runs once, and each draw walks it back."""

    def __init__(
        self, lowered: Lowered, findings: Findings, wanted: Array, at_once: int = 1
    ) -> None:
        self._codes = lowered.encode(findings)
        above = relevant(lowered.factors, self._codes, NOTHING, True)
        below = relevant(lowered.factors, self._codes, wanted, True) & ~above
        self._walker = Walker(lowered.factors, below)
        self._lowered, self._findings = lowered, findings
        request = Request(self._codes, NOTHING, JOINT, Goal.DRAWS, float(at_once))
        self._plan = lowered.plans.for_one(request) if above.any() else None
        if not isinstance(self._plan, Plan):
            return
        own, scaled_by = lowered.engine.keeping(), np.empty(len(self._plan.loops.bounds))
        question = self._plan.loops, self._codes, scaled_by
        if own.run(questions.total, question, self._plan.work, findings.soft) == -math.inf:
            raise impossible(lowered, findings)
        assert own.last_space
        self._worked = Worked(own.last_space.values, own.last_space.logs, scaled_by, 0.0)

    @property
    def is_staged(self) -> bool:
        """Then each call of `draw` runs the plan again."""
        return isinstance(self._plan, Program)

    def draw(self, count: int, random: np.random.Generator, total_cases: int) -> Array:
        if self._plan is None:
            codes = np.full((len(self._codes), count), FREE, np.int16)
        else:
            codes = np.ascontiguousarray(self._above(self._plan, count, random, total_cases).T)
        self._walker.walk(codes, random, total_cases)
        return codes

    def _above(
        self, plan: Plan | Program, count: int, random: np.random.Generator, total_cases: int
    ) -> Array:
        cases = np.tile(self._codes, (count, 1))
        if isinstance(plan, Plan):
            run = trace_cases.sized(20 * total_cases * len(plan.loops.bounds))
            run(plan.steps, self._worked, random.random(cases.shape), cases)
            return cases
        if (seconds := plan.seconds * total_cases / max(count, 1)) > time_limit():
            raise too_slow(seconds)
        question = plan, self._codes, random.random((count, len(self._codes) + 1)), cases
        if self._lowered.engine.run(staged.draws, question, 0, self._findings.soft) == -math.inf:
            raise impossible(self._lowered, self._findings)
        return cases


def seeded_blocks(
    lowered: Lowered, count: int, seed: int | None, cells: int = _CELLS_IN_A_BLOCK
) -> list[tuple[int, np.random.SeedSequence]]:
    """Each block of cases has its own stream, so the number of threads changes nothing."""
    if seed is not None:
        require_count("seed", seed)
    blocks = spans(count, max(cells // lowered.size, 1000)) or [slice(0, 0)]
    streams = np.random.SeedSequence(seed).spawn(len(blocks))
    return [
        (block.stop - block.start, stream) for block, stream in zip(blocks, streams, strict=True)
    ]


def sample_blocks(
    lowered: Lowered,
    findings: Findings,
    count: int,
    seed: int | None,
    finish: Callable[[Array, np.random.Generator], Any] = lambda codes, random: codes,
) -> Iterator[Any]:
    """What `finish` makes of the nodes' codes, (nodes, cases), a block at a time."""
    require_count("the number of cases", count)
    nodes = len(lowered.model.nodes)
    sampler = ExactSampler(
        lowered, findings, np.arange(nodes), min(count, _CELLS_IN_A_STAGED_BLOCK // lowered.size)
    )

    def draw(block: tuple[int, np.random.SeedSequence]) -> Any:
        random = np.random.default_rng(block[1])
        return finish(sampler.draw(block[0], random, count)[:nodes], random)

    if sampler.is_staged:  # it has threads of its own
        return map(draw, seeded_blocks(lowered, count, seed, _CELLS_IN_A_STAGED_BLOCK))
    return in_parallel(draw, seeded_blocks(lowered, count, seed))
