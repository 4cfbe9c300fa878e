"""Drawing cases from the exact posterior: through a plan above the evidence, and forwards below it."""

import math
from collections.abc import Iterator

import numpy as np

from bnkit.engine.factors import FREE, NOTHING
from bnkit.engine.kernels import questions
from bnkit.engine.kernels.traceback import draw_cases
from bnkit.engine.kernels.walking import Walker
from bnkit.engine.planning.relevance import relevant
from bnkit.errors import require_count
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.threads import in_parallel, spans

_CELLS_IN_A_BLOCK = 300_000


class ExactSampler:
    """Independent draws from the posterior. The plan runs once, and each draw walks it back."""

    def __init__(self, lowered: Lowered, findings: Findings, wanted: Array) -> None:
        self._codes = lowered.encode(findings)
        above = relevant(lowered.factors, self._codes, NOTHING, True)
        below = relevant(lowered.factors, self._codes, wanted, True) & ~above
        self._walker = Walker(lowered.factors, below)
        self._plan = lowered.planner.plan(self._codes) if findings.nodes else None
        if not self._plan:
            return
        own, question = lowered.engine.keeping(), (self._plan.loops, self._codes)
        if own.run(questions.total, question, self._plan.work, findings.soft) == -math.inf:
            raise impossible(lowered, findings)
        self._space = own.last_space

    def draw(self, count: int, random: np.random.Generator, total_cases: int) -> Array:
        if self._plan:
            cases = np.tile(self._codes, (count, 1))
            run = draw_cases.sized(20 * total_cases * len(self._plan.loops.bounds))
            run(self._plan.steps, self._space, random.random(cases.shape), cases)
            codes = np.ascontiguousarray(cases.T)
        else:
            codes = np.full((len(self._codes), count), FREE, np.int16)
        self._walker.walk(codes, random, total_cases)
        return codes


def seeded_blocks(
    lowered: Lowered, count: int, seed: int | None
) -> list[tuple[int, np.random.SeedSequence]]:
    """Each block of cases has its own stream, so the number of threads changes nothing."""
    if seed is not None:
        require_count("seed", seed)
    blocks = spans(count, max(_CELLS_IN_A_BLOCK // lowered.size, 1000)) or [slice(0, 0)]
    streams = np.random.SeedSequence(seed).spawn(len(blocks))
    return [
        (block.stop - block.start, stream) for block, stream in zip(blocks, streams, strict=True)
    ]


def sample_blocks(
    lowered: Lowered, findings: Findings, count: int, seed: int | None
) -> Iterator[Array]:
    """The nodes' codes, (nodes, cases), a block at a time."""
    require_count("the number of cases", count)
    nodes = len(lowered.model.nodes)
    sampler = ExactSampler(lowered, findings, np.arange(nodes))

    def draw(block: tuple[int, np.random.SeedSequence]) -> Array:
        return sampler.draw(block[0], np.random.default_rng(block[1]), count)[:nodes]

    return in_parallel(draw, seeded_blocks(lowered, count, seed))
