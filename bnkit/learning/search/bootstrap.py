"""How often a search finds each arc in resampled rows."""

from collections.abc import Callable

import numpy as np

from bnkit.learning.search.constraints import as_matrix
from bnkit.learning.search.scores import Scorer
from bnkit.runtime.arrays import Array
from bnkit.runtime.progress import report_progress
from bnkit.runtime.threads import in_parallel


def bootstrap(
    scorer: Scorer, find: Callable[[Scorer], list[int]], replicates: int, seed: int
) -> Array:
    """The share of resampled tables in whose network each pair is joined, either way round."""
    total = scorer.weights.sum()
    cases = max(round(total), len(scorer.weights))

    def joined(stream: np.random.SeedSequence) -> Array:
        drawn = np.random.default_rng(stream).multinomial(cases, scorer.weights / total)
        arcs = as_matrix(find(scorer.reweighted(drawn * (total / cases))))
        return np.asarray(arcs | arcs.T)

    votes = np.zeros((len(scorer.sizes),) * 2)
    streams = np.random.SeedSequence(seed).spawn(replicates)
    for done, pairs in enumerate(in_parallel(joined, streams), start=1):
        votes += pairs
        report_progress("Bootstrap", done, replicates)
    return votes / replicates
