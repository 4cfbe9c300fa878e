"""From posteriors to decisions: other class priors, and the least expected cost."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bnkit.errors import EvidenceError, listing
from bnkit.model.evidence import state_code
from bnkit.model.numerals import number_of
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

TIE = 1e-13  # probabilities that differ by less are equal but for rounding


def cost_matrix(target: Variable, costs: Any) -> Array:
    """Costs by true state (rows) and decided state. Unless given, a mistake costs 1, a hit 0.

    They come as {true: {decided: cost}}, {(true, decided): cost}, a DataFrame or a square array.
    """
    if target.is_continuous:
        raise EvidenceError(f"{target.name} is continuous, so it has no states to give costs to")
    size = len(target.states)
    if hasattr(costs, "columns"):
        costs = costs.to_dict("index")
    if not isinstance(costs, Mapping):
        rows = np.asarray(costs, object)
        if rows.shape != (size, size):
            raise EvidenceError(
                f"costs need a row and a column for each of {listing(target.states)}"
            )
        costs = {
            true: dict(zip(target.states, row, strict=True))
            for true, row in zip(target.states, rows, strict=True)
        }
    matrix = 1 - np.eye(size)
    for key, entry in costs.items():
        if isinstance(entry, Mapping):
            pairs = {(key, decided): cost for decided, cost in entry.items()}
        elif isinstance(key, tuple) and len(key) == 2:
            pairs = {key: entry}
        else:
            raise EvidenceError(
                "costs go by true and decided state, as in {'yes': {'no': 5}} for a missed yes; "
                f"got {key!r}: {entry!r}"
            )
        for (true, decided), cost in pairs.items():
            matrix[state_code(target, true), state_code(target, decided)] = finite("a cost", cost)
    return matrix


def finite(meaning: str, given: object) -> float:
    number = number_of(given)
    if number is None or not math.isfinite(number):
        raise EvidenceError(f"{meaning} must be a finite number, not {given!r}")
    return number


def class_shares(target: Variable, class_prior: Any) -> Array:
    """The prior that the caller asks for: "uniform", or a share for each state."""
    size = len(target.states)
    if isinstance(class_prior, str) and class_prior == "uniform":
        return np.full(size, 1 / size)
    if hasattr(class_prior, "items"):
        given = {state_code(target, state): share for state, share in class_prior.items()}
        class_prior = [given[code] for code in sorted(given)]
    if np.shape(class_prior) == (size,):
        shares = np.array([finite("a class's prior", share) for share in class_prior])
        if shares.min() >= 0 and shares.sum() > 0:
            return np.asarray(shares / shares.sum())
    raise EvidenceError(
        f"class_prior must be 'uniform', or a share of 0 or more for each of {listing(target.states)}"
    )


def decide(posteriors: Array, costs: Array | None) -> Array:
    """The state of least expected cost for each case; the first, where they tie."""
    losses = np.negative(posteriors.T, order="C") if costs is None else costs.T @ posteriors.T
    least = losses.min(axis=0)
    margin = TIE * (1 if costs is None else np.abs(costs).max())
    decided = np.zeros(len(least), np.int16)
    for state in reversed(range(len(losses))):
        np.putmask(decided, losses[state] <= least + margin, state)
    return np.where(np.isnan(least), -1, decided)
