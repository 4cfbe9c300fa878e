"""One pass over the cases: count what can be counted, and set aside what needs EM."""

from collections import Counter
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from bnkit.data.cases import Cases
from bnkit.engine.kernels.counting import Families
from bnkit.inference.gaussian.equations import wiring_of
from bnkit.inference.gaussian.ledger import AllMoments, Ledger
from bnkit.model.model import Model
from bnkit.model.regression import log_likelihood
from bnkit.model.rules import Normal
from bnkit.runtime.arrays import Array


@dataclass(frozen=True)
class Tally:
    counts: Array  # of the rows that need no inference
    shown_counts: Array  # of the other rows, where they show a whole family
    moments: AllMoments  # these two are the same for the continuous nodes
    shown_moments: AllMoments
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
        rules = {at: node.rule for at, node in enumerate(model.nodes) if at not in model.continuous}
        self._counted = [position for position, rule in rules.items() if not rule.is_factorised]
        self._sizes = [node.variable.size for node in model.nodes]
        kinds = [model.nodes[position].rule.is_learnable for position in model.continuous]
        self.ledger = Ledger(wiring_of(model), kinds) if kinds else None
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
            cases = with_functions_filled(self._model, cases)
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
            self._moments(cases, direct),
            self._moments(aside, aside.weights),
            int(used.sum()),
            float(cases.weights[used].sum()),
            int(to_infer.sum()),
            cases.dropped + Counter(dropped),
            missing,
            shown,
            self._factorised_log_likelihood(cases.codes, direct),
        )
        return tally, aside

    def _moments(self, cases: Cases, weights: Array) -> AllMoments:
        return (
            self.ledger.seen(cases.codes, cases.numbers, weights) if self.ledger else AllMoments()
        )

    def log_likelihood(self, model: Model, tally: Tally) -> float:
        """Of the rows that need no inference, once the model has learnt."""
        total = tally.factorised_log_likelihood
        for position, counts in self.by_node(tally.counts).items():
            with np.errstate(divide="ignore"):
                cells = model.full_table(model.nodes[position])[counts > 0]
                total += float(counts[counts > 0] @ np.log(cells))
        if self.ledger:
            flat = np.concatenate(
                [model.full_table(model.nodes[at]).ravel() for at in model.continuous]
            )
            pairs = zip(self.ledger.bundles, tally.moments, strict=True)
            total += sum(log_likelihood(moments, bundle.numbers(flat)) for bundle, moments in pairs)
        return total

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


def with_functions_filled(model: Model, cases: Cases) -> Cases:
    """A deterministic node is as good as seen in a row that shows its parents."""
    functions = [at for at in model.order if model.nodes[at].rule.is_deterministic]
    if not functions:
        return cases
    codes, numbers, places = cases.codes.copy(), cases.numbers.copy(), model.continuous
    for position in functions:
        node, parents = model.nodes[position], model.members(position)[:-1]
        rows = np.flatnonzero((codes[position] < 0) & (codes[parents] >= 0).all(axis=0))
        causes = [codes[parent, rows] for parent in parents if parent not in places]
        if isinstance(node.rule, Normal):
            values = numbers[[places[parent] for parent in parents if parent in places]][:, rows]
            numbers[places[position], rows] = node.rule.means_for(
                model.family(node), causes, values
            )
            codes[position, rows] = 0
        elif parents:
            codes[position, rows] = node.rule.states_for(model.family(node), causes)
    return cases._replace(codes=codes, numbers=numbers)


def merge_repeats(cases: Cases, sizes: list[int]) -> Cases:
    """Each distinct row once, with the weight of all its copies. Measurements seldom have any."""
    if len(cases.numbers):
        return cases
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
