"""Stratified splits of the rows, in which a whole-number weight is so many repeated rows."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn import model_selection

from bnkit.errors import DataError, NetworkError, require_count
from bnkit.runtime.arrays import Array

_FOLDS = 10
_MOST_REPEATS = 2_000_000


class Part(NamedTuple):
    rows: Array
    weights: Array


def split(
    whole: Part, truth: Array, folds: int | None, test_size: float | None, seed: int
) -> tuple[str, list[Part]]:
    """The method in words, and each part to test on. The rest is to learn from."""
    require_count("seed", seed)
    are_counts = (whole.weights % 1 == 0).all() and whole.weights.sum() < 2**53
    has_repeats = bool(are_counts and whole.weights.max() > 1)
    if test_size is None:
        commonest = np.bincount(truth, whole.weights if has_repeats else None).max()
        folds = int(commonest.clip(2, _FOLDS)) if folds is None else folds
        require_count("folds", folds, least=2)
        method, shares = f"{folds} stratified folds", [1 / folds] * folds
        splitter = model_selection.StratifiedKFold(folds, shuffle=True, random_state=seed)
    elif folds is not None or not 0 < test_size < 1:
        raise NetworkError("give either folds, or a test_size between 0 and 1")
    else:
        method, shares = f"a stratified hold-out of {test_size:.0%}", [test_size]
        splitter = model_selection.StratifiedShuffleSplit(1, test_size=test_size, random_state=seed)
    if not has_repeats:
        tests = _tests(splitter, truth, method)
        return method, [Part(whole.rows[test], whole.weights[test]) for test in tests]
    repeats = whole.weights.astype(np.int64)
    if repeats.sum() > _MOST_REPEATS:  # among so many, chance does the stratifying
        drawn = np.random.default_rng(seed).multinomial(
            repeats, [*shares, 0] if test_size else shares
        )
        counts = list(drawn.T[: len(shares)])
    else:
        cases = np.repeat(np.arange(len(repeats)), repeats)
        tests = _tests(splitter, truth[cases], method)
        counts = [np.bincount(cases[test], minlength=len(repeats)) for test in tests]
    parts = [Part(whole.rows[each > 0], each[each > 0].astype(float)) for each in counts]
    return f"{method} of the cases that the weights count", parts


def rest(whole: Part, taken: Part) -> Part:
    weights = whole.weights.copy()
    weights[np.searchsorted(whole.rows, taken.rows)] -= taken.weights
    return Part(whole.rows[weights > 0], weights[weights > 0])


def _tests(splitter: model_selection.BaseCrossValidator, truth: Array, method: str) -> list[Array]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # a rare class is absent from some folds
            return [np.sort(test) for _, test in splitter.split(truth, truth)]
    except ValueError as error:
        raise DataError(f"{len(truth):,} rows are too few for {method}: {error}") from None
