"""From counts to tables, through pgmpy's estimators."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from bnkit.engine.factors import starts
from bnkit.runtime.arrays import Array
from bnkit.runtime.threads import fork_safe_lock

_PADDED_WIDTH = 8
_configuring = fork_safe_lock()


def estimate(counts: list[Array], priors: list[Array]) -> list[Array]:
    """A table for each pair of counts and pseudo-counts.

    pgmpy takes milliseconds for a family however small it is, and rows are estimated one by one.
    So the rows of many tables go to it as one family, the narrower ones padded with empty states.
    """
    groups: dict[tuple[int, bool], list[int]] = defaultdict(list)
    for position, prior in enumerate(priors):
        groups[max(prior.shape[1], _PADDED_WIDTH), bool(prior.any())].append(position)
    tables = list(counts)
    for (_, has_prior), positions in groups.items():
        kept = [_distinct_rows(counts[position], priors[position]) for position in positions]
        bounds = starts([len(rows) for rows, _ in kept])
        stacked = np.zeros(
            (2, bounds[-1], max(counts[position].shape[1] for position in positions))
        )
        for position, (rows, _), start in zip(positions, kept, bounds, strict=False):
            own = stacked[:, start : start + len(rows), : counts[position].shape[1]]
            own[:] = counts[position][rows], priors[position][rows]
            own[0, ~own.any(axis=(0, 2))] = (
                1  # pgmpy would spread an empty row over the padding too
            )
        estimated = _through_pgmpy(stacked[0], stacked[1] if has_prior else None)
        for position, (_, sources), start in zip(positions, kept, bounds, strict=False):
            tables[position] = estimated[start + sources, : counts[position].shape[1]]
    return tables


def _distinct_rows(counts: Array, prior: Array) -> tuple[Array, Array]:
    """The rows worth estimating, and which of them each row is. Empty rows are mostly alike."""
    is_needed = counts.any(axis=1) | (prior != prior[0, 0]).any(axis=1)
    first_empty = int(is_needed.argmin())
    is_needed[first_empty] = True
    sources = np.cumsum(is_needed) - 1
    return np.flatnonzero(is_needed), np.where(is_needed, sources, sources[first_empty])


def _through_pgmpy(counts: Array, prior: Array | None) -> Array:
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE

    rows, states = np.indices(counts.shape).reshape(2, -1)
    names = {"row": list(range(counts.shape[0])), "state": list(range(counts.shape[1]))}
    if prior is None:
        estimator = DiscreteMLE(state_names=names)
    else:
        estimator = DiscreteBayesianEstimator(
            state_names=names, prior_type="dirichlet", pseudo_counts={"row": 1, "state": prior.T}
        )
    cells = pd.DataFrame({"row": rows, "state": states})
    with _in_double_precision():
        family = DiscreteBayesianNetwork([("row", "state")])
        estimator.fit(family, cells, sample_weight=counts.ravel())
        return np.array(estimator.parameters_[1].get_values(), float).T


@contextmanager
def _in_double_precision() -> Iterator[None]:
    """pgmpy computes in whatever type its process-wide settings name."""
    from pgmpy import config

    with _configuring:
        settings = config.BACKEND, config.DTYPE
        config.BACKEND, config.DTYPE = "numpy", "float64"
        try:
            yield
        finally:
            config.BACKEND, config.DTYPE = settings
