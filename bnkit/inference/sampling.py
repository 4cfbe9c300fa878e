"""Drawing cases: forwards through the tables, and from the exact posterior through a plan."""

import math
from collections.abc import Iterator, Mapping
from types import MappingProxyType

import numpy as np

from bnkit.errors import require_count
from bnkit.inference.conflicts import impossible
from bnkit.inference.contractions import Steps
from bnkit.inference.engine import NOTHING, Engine
from bnkit.inference.factors import FREE, Factors, table_in
from bnkit.inference.kernels import SAFE_FLOOR, forward
from bnkit.inference.relevance import relevant
from bnkit.inference.traceback import trace, trace_scratch
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.threads import in_parallel, spans

_CELLS_IN_A_BLOCK = 300_000
DRAWN, WEIGHED = 1, 2  # a variable's roles in a walk, as bits

_forward = Kernel(forward)


@Kernel
def _walk(
    factors: Factors,
    thresholds: Array,
    log_ratios: Array,
    variables: Array,
    roles: Array,
    draws: Array,
    codes: Array,
    log_weights: Array,
) -> None:
    """Visit `variables`, parents first, for all cases at once. `codes` is (variables, cases).

    One that is DRAWN takes the next row of `draws`. One that is WEIGHED adds to `log_weights`.
    """
    rows, used = np.empty(codes.shape[1], np.uint32), 0
    for variable in variables:
        size, states = factors.sizes[variable], codes[variable]
        for case in range(len(rows)):
            rows[case] = 0
        for at in range(factors.family_start[variable], factors.family_start[variable + 1] - 1):
            parent, width = codes[factors.family[at]], factors.sizes[factors.family[at]]
            for case in range(len(rows)):
                rows[case] = rows[case] * width + parent[case]
        start, end = factors.table_start[variable], factors.table_start[variable + 1]
        row_width = np.uint32(size)
        if roles[variable] & DRAWN:
            table, uniform = thresholds[start:end], draws[used]
            used += 1
            for case in range(len(rows)):
                first, state = rows[case] * row_width, 0
                for cell in range(first, first + row_width - np.uint32(1)):
                    state += int(uniform[case] >= table[cell])
                states[case] = state
        if roles[variable] & WEIGHED:
            ratios = log_ratios[start:end]
            for case in range(len(rows)):
                log_weights[case] += ratios[rows[case] * row_width + np.uint32(states[case])]


class Walker:
    """Draws the `drawn` variables given their parents, and weighs the `given` ones.

    `proposals` has tables to draw some variables from in place of their own, which weighs them too.
    """

    def __init__(
        self,
        engine: Engine,
        drawn: Array,
        given: Array | None = None,
        proposals: Mapping[int, Array] = MappingProxyType({}),
    ) -> None:
        factors = self._factors = engine.factors
        self._roles = np.where(drawn, DRAWN, 0 if given is None else WEIGHED * given)
        self._roles[list(proposals)] |= WEIGHED
        self._variables = factors.order[self._roles[factors.order] > 0]
        self._drawn_count = int(np.count_nonzero(drawn))
        self._thresholds, self._log_ratios = np.empty((2, len(factors.values)))
        for variable in self._variables.tolist():
            table = table_in(factors, factors.values, variable)
            proposal = proposals.get(variable, table)
            if drawn[variable]:
                sums = np.cumsum(proposal, axis=1)
                # Exactly 1 from the last possible state onwards.
                table_in(factors, self._thresholds, variable)[:] = sums / sums[:, -1:]
            if self._roles[variable] & WEIGHED:
                with np.errstate(divide="ignore", invalid="ignore"):
                    ratios = np.log(table / proposal if drawn[variable] else table)
                table_in(factors, self._log_ratios, variable)[:] = ratios

    def walk(self, codes: Array, random: np.random.Generator, total_cases: int) -> Array:
        """Fill in `codes`, and return each case's log weight."""
        draws = random.random((self._drawn_count, codes.shape[1]))
        log_weights = np.zeros(codes.shape[1])
        _walk.sized(3 * total_cases * len(self._variables))(
            self._factors,
            self._thresholds,
            self._log_ratios,
            self._variables,
            self._roles,
            draws,
            codes,
            log_weights,
        )
        return log_weights


@Kernel
def _trace_each(steps: Steps, values: Array, logs: bool, draws: Array, cases: Array) -> None:
    scratch = trace_scratch(steps)
    for case in range(len(cases)):
        trace(steps, values, logs, True, draws[case], scratch, cases[case])


class ExactSampler:
    """Independent draws from the posterior. The plan runs once, and each draw walks it back."""

    def __init__(self, engine: Engine, findings: Findings, wanted: Array) -> None:
        self._codes = engine.encode(findings)
        above = relevant(engine.factors, self._codes, NOTHING, True)
        below = relevant(engine.factors, self._codes, wanted, True) & ~above
        self._walker = Walker(engine, below)
        self._plan = engine.plan(self._codes) if findings.nodes else None
        if not self._plan:
            return
        for self._logs in (False, True):
            workspace = engine.workspace(self._logs)
            workspace.reserve(self._plan.cells)
            workspace.weigh(findings.soft)
            at = engine.run(
                _forward, self._plan.work, self._plan.loops, workspace.values, self._logs, False
            )
            self._values = workspace.take(self._plan.cells)
            # Higher than usual, as a draw may pass through cells that hold little of the total.
            if self._values[at] > (-math.inf if self._logs else math.sqrt(SAFE_FLOOR)):
                return
        raise impossible(engine, findings)

    def draw(self, count: int, random: np.random.Generator, total_cases: int) -> Array:
        if self._plan:
            cases = np.tile(self._codes, (count, 1))
            run = _trace_each.sized(20 * total_cases * len(self._plan.loops.bounds))
            run(self._plan.steps, self._values, self._logs, random.random(cases.shape), cases)
            codes = np.ascontiguousarray(cases.T)
        else:
            codes = np.full((len(self._codes), count), FREE, np.int16)
        self._walker.walk(codes, random, total_cases)
        return codes


def seeded_blocks(
    engine: Engine, count: int, seed: int | None
) -> list[tuple[int, np.random.SeedSequence]]:
    """Each block of cases has its own stream, so the number of threads changes nothing."""
    if seed is not None:
        require_count("seed", seed)
    blocks = spans(count, max(_CELLS_IN_A_BLOCK // engine.size, 1000)) or [slice(0, 0)]
    streams = np.random.SeedSequence(seed).spawn(len(blocks))
    return [
        (block.stop - block.start, stream) for block, stream in zip(blocks, streams, strict=True)
    ]


def sample_blocks(
    engine: Engine, findings: Findings, count: int, seed: int | None
) -> Iterator[Array]:
    """The nodes' codes, (nodes, cases), a block at a time."""
    require_count("the number of cases", count)
    nodes = len(engine.model.nodes)
    sampler = ExactSampler(engine, findings, np.arange(nodes))

    def draw(block: tuple[int, np.random.SeedSequence]) -> Array:
        return sampler.draw(block[0], np.random.default_rng(block[1]), count)[:nodes]

    return in_parallel(draw, seeded_blocks(engine, count, seed))
