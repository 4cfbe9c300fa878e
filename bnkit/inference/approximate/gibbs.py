"""Blocked Gibbs sampling: each step redraws a block of variables exactly, given all the others.

The chains move only over the ancestors of the evidence. All below is drawn forwards from them.
"""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np

from bnkit.errors import ApproximationError, TooLargeError, require_count
from bnkit.inference.approximate.blocks import plan_blocks
from bnkit.inference.approximate.estimate import Estimate
from bnkit.inference.approximate.weighting import possible_cases
from bnkit.inference.contractions import INPUTS, OPERANDS, Steps
from bnkit.inference.counting import Families
from bnkit.inference.engine import NOTHING, Engine
from bnkit.inference.factors import Factors
from bnkit.inference.kernels import forward
from bnkit.inference.loops import BLOCKS, END, Loops
from bnkit.inference.plan import Plan
from bnkit.inference.relevance import relevant
from bnkit.inference.sampling import ExactSampler, Walker
from bnkit.inference.traceback import trace, trace_scratch
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, inlined
from bnkit.runtime.threads import in_parallel, spans, stop_if_unwanted

MOST_R_HAT = 1.1
_BATCHES = 6  # for each chain, after one more that is thrown away
_CHEAP_TERMS = 1e6
_CASES_AT_ONCE = 1000

Chain = Callable[[int], Array]  # the next so many cases, as codes (variables, cases)


def gibbs(
    engine: Engine,
    findings: Findings,
    groups: list[list[int]],
    samples: int = 24_000,
    seed: int | None = 0,
    chains: int = 8,
    block_size: int | None = None,
) -> Estimate:
    require_count("chains", chains, least=2)
    require_count("samples", samples, least=10 * _BATCHES * chains)
    if block_size is not None:
        require_count("block_size", block_size, least=1)
    if seed is not None:
        require_count("seed", seed)
    length = -(-samples // (chains * _BATCHES))
    start_chain = _chain_maker(
        engine, findings, np.concatenate(groups), samples, chains, seed, block_size
    )
    codes = engine.encode(findings)
    moving = np.flatnonzero(relevant(engine.factors, codes, NOTHING, True) & (codes < 0))
    watched = groups + [[node] for node in moving.tolist() if node < len(engine.model.nodes)]
    families = Families(engine.factors.sizes.tolist(), watched)

    def batch_means(numbered: tuple[int, np.random.SeedSequence]) -> Array:
        chain = start_chain(numbered[0], np.random.default_rng(numbered[1]))
        sizes = [span.stop - span.start for span in spans(length, _CASES_AT_ONCE)]
        batches = (
            sum(families.count(chain(n), np.ones(n)) for n in sizes) for _ in range(_BATCHES + 1)
        )
        return np.array(list(batches)[1:]) / length

    streams = enumerate(np.random.SeedSequence(seed).spawn(chains))
    means = np.array(list(in_parallel(batch_means, streams)))  # (chains, batches, cells)
    count = length * _BATCHES * chains
    r_hats = [table.max() for table in families.tables(_r_hat(means, count // (2 * chains)))]
    if max(r_hats) > MOST_R_HAT:
        names = ", ".join(engine.model.names[node] for node in watched[int(np.argmax(r_hats))])
        raise ApproximationError(
            f"the chains disagree about {names} (R-hat {max(r_hats):.3g}, over {MOST_R_HAT}): zeros "
            "or near-zeros in the tables keep each chain near its start. Draw more samples, raise "
            "block_size, or use method='weighting'"
        )
    by_batch = means.reshape(chains * _BATCHES, -1).var(axis=0, ddof=1) / (chains * _BATCHES)
    by_chain = means.mean(axis=1).var(axis=0, ddof=1) / chains
    mean = means.mean(axis=(0, 1))
    variance = np.maximum(np.maximum(by_batch, by_chain), mean * (1 - mean) / count) + count**-2.0
    posteriors, errors = (
        [table.ravel() for table in families.tables(each)[: len(groups)]]
        for each in (mean, np.sqrt(variance))
    )
    diagnostics = {"samples": count, "chains": chains, "r_hat": float(max(r_hats))}
    return Estimate("gibbs", posteriors, errors, diagnostics)


def _r_hat(means: Array, length: int) -> Array:
    """Gelman and Rubin's ratio for each state's indicator, with every chain split in two."""
    halves = means.reshape(2 * len(means), _BATCHES // 2, -1).mean(axis=1)
    within = (halves * (1 - halves)).mean(axis=0)
    return np.asarray(np.sqrt(1 + halves.var(axis=0, ddof=1) / (within + 1 / length)))


def _chain_maker(
    engine: Engine,
    findings: Findings,
    wanted: Array,
    samples: int,
    chains: int,
    seed: int | None,
    block_size: int | None,
) -> Callable[[int, np.random.Generator], Chain]:
    codes = engine.encode(findings)
    above = relevant(engine.factors, codes, NOTHING, True)
    if not (above & (codes < 0)).any() or (block_size is None and _is_cheap(engine, codes)):
        sampler = ExactSampler(engine, findings, wanted)  # one block holds everything

        def draw(random: np.random.Generator, count: int) -> Array:
            stop_if_unwanted()
            return sampler.draw(count, random, samples)

        return lambda _, random: partial(draw, random)
    starts = possible_cases(engine, findings, chains, seed)
    plans = plan_blocks(engine, codes, starts[0], block_size)
    below = relevant(engine.factors, codes, wanted, True) & ~above
    walker = Walker(engine, below)

    def start_chain(number: int, random: np.random.Generator) -> Chain:
        own, state, turn = [_Block(engine, findings, plan) for plan in plans], starts[number], 0

        def advance(count: int) -> Array:
            nonlocal turn
            cases, draws = (
                np.empty((count, engine.size), np.int16),
                random.random((count, engine.size)),
            )
            for case in range(count):
                stop_if_unwanted()
                turn += 1
                own[turn % len(own)].redraw(state, draws[case], samples)
                cases[case] = state
            drawn = np.ascontiguousarray(cases.T)
            walker.walk(drawn, random, samples)
            return drawn

        return advance

    return start_chain


def _is_cheap(engine: Engine, codes: Array) -> bool:
    try:
        return engine.plan(codes).work <= _CHEAP_TERMS
    except TooLargeError:
        return False


class _Block:
    """One chain's own copy of a block's plan, whose offsets follow the chain's state."""

    def __init__(self, engine: Engine, findings: Findings, plan: Plan) -> None:
        self._engine, self._plan = engine, copy.deepcopy(plan)
        self._workspaces = [engine.workspace(logs) for logs in (False, True)]
        for workspace in self._workspaces:
            workspace.reserve(plan.cells)
            workspace.weigh(findings.soft)
        table_start = engine.factors.table_start
        offsets = plan.steps.offset[: plan.steps.counts[INPUTS]]
        is_table = (table_start[0] <= offsets) & (offsets < table_start[-1])
        self._owners = np.where(is_table, np.searchsorted(table_start, offsets, "right") - 1, -1)
        self._is_inside = np.isin(np.arange(engine.size), plan.steps.variables)

    def redraw(self, state: Array, draws: Array, total: int) -> None:
        run, plan = _redraw.sized(10 * total * self._plan.work), self._plan
        for space in self._workspaces:
            shape = self._engine.factors, plan.steps, plan.loops, self._owners, self._is_inside
            if run(*shape, space.values, space.logs, draws, state):
                return


@Kernel
def _redraw(
    factors: Factors,
    steps: Steps,
    loops: Loops,
    owners: Array,
    is_inside: Array,
    values: Array,
    logs: bool,
    draws: Array,
    state: Array,
) -> bool:
    first = steps.counts[INPUTS]
    for result in range(first, steps.counts[OPERANDS]):
        for operand, offsets in (
            (steps.left[result], loops.left),
            (steps.right[result], loops.right),
        ):
            if operand < first and owners[operand] >= 0:
                shift = _offset(factors, owners[operand], is_inside, state) - steps.offset[operand]
                steps.offset[operand] += shift
                for at in range(
                    loops.bounds[result - first, BLOCKS], loops.bounds[result - first, END]
                ):
                    offsets[at] = offsets[at] + shift
    forward(loops, values, logs, False)
    return trace(steps, values, logs, True, draws, trace_scratch(steps), state)


@inlined
def _offset(factors: Factors, variable: int, is_inside: Array, state: Array) -> int:
    cell = 0
    for at in range(factors.family_start[variable], factors.family_start[variable + 1]):
        member = factors.family[at]
        cell = cell * factors.sizes[member] + (0 if is_inside[member] else state[member])
    return factors.table_start[variable] + cell
