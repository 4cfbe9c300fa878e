"""The answers for each row of a chunk, where a network has continuous nodes."""

from functools import partial

import numpy as np

from bnkit.analysis.scoring import SUMMARIES, Filled, Notes, RowScorer
from bnkit.data.cases import Cases
from bnkit.data.table import Chunk
from bnkit.inference.gaussian import rows
from bnkit.inference.gaussian.mixture import Mixture, quantiles
from bnkit.inference.gaussian.solver import MixedSolver
from bnkit.inference.gaussian.versions import Rows
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array


class MixedRowScorer(RowScorer):
    lowered: MixedSolver

    def _scores(self, cases: Cases, as_logs: bool) -> tuple[Array, Array]:
        assert self._target is not None
        logs = rows.log_posteriors(self.lowered, Rows(cases.codes, cases.numbers), self._target)
        return logs if as_logs else np.exp(logs), np.ascontiguousarray(logs.T).max(
            axis=0
        ) == -np.inf

    def log_probabilities(self, chunk: Chunk) -> Array:
        cases = self.encode(chunk)
        return rows.log_densities(self.lowered, Rows(cases.codes, cases.numbers))

    def summaries(self, chunk: Chunk, level: float | None) -> tuple[Array, Notes]:
        """Of a continuous target: its mean or, with a `level`, a column for each of SUMMARIES."""
        assert self._target is not None
        cases, width = self.encode(chunk), len(SUMMARIES) if level else 1
        table, summarise = Rows(cases.codes, cases.numbers), partial(_summarised, level)
        found = rows.summaries(self.lowered, table, self._target, summarise, width)
        is_impossible = np.isnan(found[:, 0])
        self._check(cases, is_impossible)
        if self._impossible == "prior" and is_impossible.any():
            found[is_impossible] = self.prior_summary(level)
        return found, Notes(cases.unknown, int(is_impossible.sum()))

    def prior_summary(self, level: float | None) -> Array:
        assert self._target is not None
        prior = self.lowered.mixture(Findings({}, {}), self._target)
        return _summarised(level, prior, np.array([0, len(prior.means)]))

    def completions(self, chunk: Chunk) -> Filled:
        cases, table = self.encode(chunk), self.lowered.model.positions
        wanted = np.array([table[name] for name in self.columns], np.int64)
        filled, is_possible = rows.complete(self.lowered, Rows(cases.codes, cases.numbers), wanted)
        self._check(cases, ~is_possible)
        filled.codes[self.lowered.places] = 0
        if not is_possible.all():
            np.copyto(filled.values, cases.numbers, where=~is_possible)
        return Filled.of(cases, filled.codes, ~is_possible, filled.values)


def _summarised(level: float | None, mixtures: Mixture, starts: Array) -> Array:
    weights, firsts = mixtures.weights, starts[:-1]
    means = np.add.reduceat(weights * mixtures.means, firsts)
    if not level:
        return np.asarray(means[:, None])
    gaps = mixtures.means - np.repeat(means, np.diff(starts))
    sds = np.sqrt(np.add.reduceat(weights * (mixtures.sds**2 + gaps**2), firsts))
    ends = (quantiles(mixtures, starts, (1 + side * level) / 2) for side in (-1, 1))
    return np.column_stack([means, sds, *ends])
