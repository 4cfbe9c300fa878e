"""One pass over the cases: count what can be counted, and set aside what needs EM."""

from collections import Counter
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from bnkit.data.cases import Cases
from bnkit.engine.kernels.counting import Families
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array


@dataclass(frozen=True)
class Tally:
    counts: Array  # of the rows that need no inference
    shown_counts: Array  # of the other rows, where they show a whole family
    rows_used: int
    weight: float
    rows_to_infer: int
    dropped: Counter[str]  # rows, by reason
    missing: Array  # cells, by node
    shown: Array  # cells of the rows that are used, by node
    factorised_log_likelihood: float

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


class Tallier:
    """A missing cell with nothing observed below it sums to 1, so its row is counted as it is."""

    def __init__(self, model: Model, present: list[int]) -> None:
        self._model, self._present = model, present
        self._counted = [
            position for position, node in enumerate(model.nodes) if not node.rule.is_factorised
        ]
        self._sizes = [len(node.states) for node in model.nodes]
        self._families = Families(self._sizes, [model.members(p) for p in self._counted])

    def by_node(self, counts: Array) -> dict[int, Array]:
        return dict(zip(self._counted, self._families.tables(counts), strict=True))

    def __call__(self, cases: Cases) -> tuple[Tally, Cases]:
        missing, blank = np.zeros(len(cases.codes), np.int64), np.zeros(cases.size, bool)
        shown = np.full(len(cases.codes), cases.size)
        incomplete = to_infer = blank
        if cases.size and cases.codes.min() < 0:
            is_missing = cases.codes < 0
            blank = np.asarray(is_missing.all(axis=0))
            missing = np.count_nonzero(is_missing, axis=1) - np.count_nonzero(blank)
            if self._model.options.missing == "skip":
                incomplete = is_missing[self._present].any(axis=0) & ~blank
            cases = cases._replace(codes=with_functions_filled(self._model, cases.codes))
            is_missing = cases.codes < 0
            to_infer = self._needs_inference(is_missing) & ~(blank | incomplete)
            shown = np.count_nonzero(~(is_missing | blank | incomplete), axis=1)
        used = ~(blank | incomplete)
        direct = np.where(used & ~to_infer, cases.weights, 0.0)
        aside = merge_repeats(cases.take(np.flatnonzero(to_infer)), self._sizes)
        dropped = {"blank": int(blank.sum()), "incomplete (missing: skip)": int(incomplete.sum())}
        tally = Tally(
            self._families.count(cases.codes, direct),
            self._families.count(aside.codes, aside.weights),
            int(used.sum()),
            float(cases.weights[used].sum()),
            int(to_infer.sum()),
            cases.dropped + Counter(dropped),
            missing,
            shown,
            self._factorised_log_likelihood(cases.codes, direct),
        )
        return tally, aside

    def _needs_inference(self, is_missing: Array) -> Array:
        informed = ~is_missing
        for position in reversed(self._model.order):
            for parent in self._model.members(position)[:-1]:
                informed[parent] |= informed[position]
        return np.asarray((informed & is_missing).any(axis=0))

    def _factorised_log_likelihood(self, codes: Array, weights: Array) -> float:
        total = 0.0
        for position, node in enumerate(self._model.nodes):
            if node.rule.is_factorised:
                rows = (weights > 0) & (codes[position] >= 0)
                *causes, states = codes[self._model.members(position)][:, rows]
                chances = node.rule.chances(causes, states)
                with np.errstate(divide="ignore"):
                    total += float(weights[rows] @ np.log(chances))
        return total


def with_functions_filled(model: Model, codes: Array) -> Array:
    """A deterministic node is as good as seen in a row that shows its parents."""
    functions = [
        position for position in model.order if model.nodes[position].rule.is_deterministic
    ]
    codes = codes.copy() if functions else codes
    for position in functions:
        node, parents = model.nodes[position], codes[model.members(position)[:-1]]
        cases = np.flatnonzero((codes[position] < 0) & (parents >= 0).all(axis=0))
        if node.parents:
            codes[position, cases] = node.rule.states_for(
                model.family(node), list(parents[:, cases])
            )
    return codes


def merge_repeats(cases: Cases, sizes: list[int]) -> Cases:
    """Each distinct row once, with the weight of all its copies."""
    keys, span = np.zeros(cases.size, np.int64), 1
    for codes, size in zip(cases.codes, sizes, strict=True):
        if span * (size + 1) >= 2**63:
            keys, distinct = pd.factorize(keys)
            span = len(distinct)
            if span == cases.size:
                return cases
        keys, span = keys * (size + 1) + codes + 1, span * (size + 1)
    groups, distinct = pd.factorize(keys)
    firsts = np.empty(len(distinct), np.int64)
    firsts[groups[::-1]] = np.arange(cases.size)[::-1]
    return cases.take(firsts)._replace(weights=np.bincount(groups, cases.weights).astype(float))
