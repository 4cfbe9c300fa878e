"""Likelihood weighting: draw forwards towards the evidence, and weigh each case to make up for it."""

import math
from typing import Any

import numpy as np

from bnkit.engine.factors import NOTHING
from bnkit.engine.kernels.counting import Families
from bnkit.engine.kernels.walking import Walker
from bnkit.engine.planning.relevance import relevant
from bnkit.errors import ApproximationError, require_count
from bnkit.inference.approximate.estimate import Estimate
from bnkit.inference.approximate.proposal import proposals
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.sampling import seeded_blocks
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.threads import in_parallel

_FEWEST_EFFECTIVE = 20
_MOST_TRIES = 200_000


class WeightedSampler:
    def __init__(self, lowered: Lowered, findings: Findings, wanted: Array) -> None:
        self._codes, self._soft = lowered.encode(findings), findings.soft
        needed, given = relevant(lowered.factors, self._codes, wanted, True), self._codes >= 0
        self._walker = Walker(lowered.factors, needed & ~given, given, proposals(lowered, findings))

    def draw(
        self, count: int, random: np.random.Generator, total_cases: int
    ) -> tuple[Array, Array]:
        """The codes (variables, cases), and each case's log weight."""
        codes = np.repeat(self._codes[:, None], count, axis=1)
        log_weights = self._walker.walk(codes, random, total_cases)
        for variable, weights in self._soft.items():
            with np.errstate(divide="ignore"):
                log_weights += np.log(weights)[codes[variable]]
        return codes, log_weights


def weighting(
    lowered: Lowered,
    findings: Findings,
    groups: list[list[int]],
    samples: int = 100_000,
    seed: int | None = 0,
) -> Estimate:
    require_count("samples", samples, least=1)
    wanted, weigher = np.concatenate(groups), None
    if needs_equations(lowered, findings, groups):
        from bnkit.inference.approximate.mixed import ContinuousWeigher

        weigher = ContinuousWeigher(lowered, findings, wanted, samples)
        wanted = np.union1d(wanted, weigher.switches)
    sampler = WeightedSampler(lowered, findings, wanted)
    families = Families(lowered.factors.sizes.tolist(), groups)

    def sums(block: tuple[int, np.random.SeedSequence]) -> tuple[float, Array, Array, Any]:
        codes, log_weights = sampler.draw(block[0], np.random.default_rng(block[1]), samples)
        part = weigher.weigh(codes, log_weights) if weigher else None
        log_weights = part.log_weights if part else log_weights
        top = max(log_weights.max(), -1e300)
        weights = np.exp(log_weights - top)
        return top, families.count(codes, weights), families.count(codes, weights**2), part

    top, first, second, parts = -1e300, np.zeros(1), np.zeros(1), []
    blocks = seeded_blocks(lowered, samples, seed)
    for own_top, own_first, own_second, part in in_parallel(sums, blocks):
        parts.append(part)
        old, new = math.exp(min(top - own_top, 0)), math.exp(min(own_top - top, 0))
        first, second = old * first + new * own_first, old**2 * second + new**2 * own_second
        top = max(top, own_top)
    firsts, seconds = (
        [table.ravel() for table in families.tables(each)] for each in (first, second)
    )
    total, squares = firsts[0].sum(), seconds[0].sum()
    if total == 0:
        raise _nothing_fits(samples)
    mixtures = weigher.mixtures(parts) if weigher else {}
    effective = total**2 / squares
    if effective < _FEWEST_EFFECTIVE:
        raise ApproximationError(
            f"{samples:,} weighted samples are worth only {effective:.1f} even ones, too few to "
            "trust an answer or its error; draw more samples, or "
            + ("observe more of the discrete nodes" if weigher else "use method='gibbs'")
        )
    posteriors = [weights / weights.sum() for weights in firsts]
    # The last term keeps a state that was seldom or never drawn from looking certain.
    errors = [
        np.sqrt(np.maximum(own * (1 - 2 * p) + p**2 * squares, 0) / total**2 + effective**-2)
        for p, own in zip(posteriors, seconds, strict=True)
    ]
    diagnostics = {
        "samples": samples,
        "effective_sample_size": float(effective),
        "log_evidence": float(top + math.log(total / samples)),
    }
    return Estimate("weighting", posteriors, errors, diagnostics, mixtures)


def needs_equations(lowered: Lowered, findings: Findings, groups: list[list[int]]) -> bool:
    continuous = lowered.model.continuous
    return bool(findings.numbers) or any(node in continuous for group in groups for node in group)


def possible_cases(lowered: Lowered, findings: Findings, count: int, seed: int | None) -> Array:
    """Scattered states (cases, variables) of the evidence and its ancestors, all possible."""
    sampler = WeightedSampler(lowered, findings, NOTHING)
    found: list[Array] = []
    for size, stream in seeded_blocks(lowered, _MOST_TRIES, seed):
        size = size if found or stream.spawn_key[-1] else 8 * count
        codes, log_weights = sampler.draw(size, np.random.default_rng(stream), size)
        found += list(codes.T[log_weights > -math.inf][:count])
        if len(found) >= count:
            return np.array(found[:count])
    raise _nothing_fits(_MOST_TRIES)


def _nothing_fits(samples: int) -> ApproximationError:
    return ApproximationError(
        f"too few of {samples:,} sampled cases agree with the evidence: it is impossible, or zeros "
        "in the tables make it too rare to meet by chance. Try the exact method, or 'loopy'"
    )
