"""Blocked Gibbs sampling: each step redraws a block of variables exactly, given all the others.

The chains move only over the ancestors of the evidence. All below is drawn forwards from them.
"""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import NOTHING, Factors
from bnkit.engine.kernels.counting import Families
from bnkit.engine.kernels.products import SAFE_FLOOR
from bnkit.engine.kernels.questions import Outcome, cells_of
from bnkit.engine.kernels.scaling import Scales, forward
from bnkit.engine.kernels.traceback import Worked, trace, trace_scratch
from bnkit.engine.kernels.walking import Walker
from bnkit.engine.limits import NEEDS_ROOM, READY, Limits
from bnkit.engine.planning.contractions import INPUTS, OPERANDS, Steps
from bnkit.engine.planning.loops import BLOCKS, END, Loops
from bnkit.engine.planning.plan import JOINT, Plan
from bnkit.engine.planning.relevance import relevant
from bnkit.engine.workspace import Space
from bnkit.errors import ApproximationError, require_count
from bnkit.inference.approximate.blocks import plan_blocks
from bnkit.inference.approximate.estimate import Estimate
from bnkit.inference.approximate.weighting import possible_cases
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.sampling import ExactSampler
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
    lowered: Lowered,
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
        lowered, findings, np.concatenate(groups), samples, chains, seed, block_size
    )
    codes = lowered.encode(findings)
    moving = np.flatnonzero(relevant(lowered.factors, codes, NOTHING, True) & (codes < 0))
    watched = groups + [[node] for node in moving.tolist() if node < len(lowered.model.nodes)]
    families = Families(lowered.factors.sizes.tolist(), watched)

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
        names = ", ".join(lowered.model.names[node] for node in watched[int(np.argmax(r_hats))])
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
    lowered: Lowered,
    findings: Findings,
    wanted: Array,
    samples: int,
    chains: int,
    seed: int | None,
    block_size: int | None,
) -> Callable[[int, np.random.Generator], Chain]:
    codes = lowered.encode(findings)
    above = relevant(lowered.factors, codes, NOTHING, True)
    if not (above & (codes < 0)).any() or (block_size is None and _is_cheap(lowered, codes)):
        sampler = ExactSampler(lowered, findings, wanted)  # one block holds everything

        def draw(random: np.random.Generator, count: int) -> Array:
            stop_if_unwanted()
            return sampler.draw(count, random, samples)

        return lambda _, random: partial(draw, random)
    starts = possible_cases(lowered, findings, chains, seed)
    plans = plan_blocks(lowered, codes, starts[0], block_size)
    below = relevant(lowered.factors, codes, wanted, True) & ~above
    walker = Walker(lowered.factors, below)

    def start_chain(number: int, random: np.random.Generator) -> Chain:
        own, state, turn = [_Block(lowered, findings, plan) for plan in plans], starts[number], 0

        def advance(count: int) -> Array:
            nonlocal turn
            cases, draws = (
                np.empty((count, lowered.size), np.int16),
                random.random((count, lowered.size)),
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


def _is_cheap(lowered: Lowered, codes: Array) -> bool:
    plan = lowered.planner.attempt(codes, NOTHING, JOINT, 100 * _CHEAP_TERMS)
    return plan.status == READY and plan.work <= _CHEAP_TERMS


class _Block:
    """One chain's own copy of a block's plan, whose offsets follow the chain's state."""

    def __init__(self, lowered: Lowered, findings: Findings, plan: Plan) -> None:
        self._engine, self._plan = lowered.engine.keeping(), copy.deepcopy(plan)
        self._weights = findings.soft
        table_start = lowered.factors.table_start
        offsets = plan.steps.offset[: plan.steps.counts[INPUTS]]
        is_table = (table_start[0] <= offsets) & (offsets < table_start[-1])
        owners = np.where(is_table, np.searchsorted(table_start, offsets, "right") - 1, -1)
        is_inside = np.isin(np.arange(lowered.size), plan.steps.variables)
        self._layout = _Layout(self._plan.steps, self._plan.loops, owners, is_inside)

    def redraw(self, state: Array, draws: Array, total: int) -> None:
        question = self._layout, draws, state
        self._engine.run(_redraw, question, self._plan.work, self._weights, repeats=10 * total)


class _Layout(NamedTuple):
    steps: Steps
    loops: Loops
    owners: Array  # (inputs,) the variable whose table each is, or -1
    is_inside: Array  # (variables,) whether it is in the block


@partial(Kernel, same_types=True)
def _redraw(
    factors: Factors,
    space: Space,
    _limits: Limits,
    layout: _Layout,
    draws: Array,
    state: Array,
) -> Outcome:
    steps, loops, owners, is_inside = layout
    if cells_of(loops) > len(space.values):
        return NEEDS_ROOM, cells_of(loops), 0.0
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
    unscaled = space.values[:0]
    forward(loops, space.values, space.logs, False, Scales(unscaled, unscaled))
    worked = Worked(space.values, space.logs, unscaled, SAFE_FLOOR)
    is_drawn = trace(steps, worked, True, draws, trace_scratch(steps), state)
    return READY, 0.0, 0.0 if is_drawn else -math.inf


@inlined
def _offset(factors: Factors, variable: int, is_inside: Array, state: Array) -> int:
    cell = 0
    for at in range(factors.family_start[variable], factors.family_start[variable + 1]):
        member = factors.family[at]
        cell = cell * factors.sizes[member] + (0 if is_inside[member] else state[member])
    return factors.table_start[variable] + cell
