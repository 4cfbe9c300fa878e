"""The score of a node with its parents, and with each other node as one more parent."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from bnkit.data.cases import NO_NUMBERS
from bnkit.engine.factors import starts
from bnkit.engine.kernels.counting import Families, count_family
from bnkit.engine.limits import require_room
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel, allocating, in_place, inlined
from bnkit.runtime.threads import in_parallel, spans

MOST_TABLE_CELLS = 2**17
_MOST_WORKING_CELLS = 2**24
_CELLS_FOR_A_THREAD = 2**24
_BYTE = 255


class _Rows(NamedTuple):
    codes: Array  # (nodes, rows)
    weights: Array
    sizes: Array
    flags: Array  # (rows, flags)


class _Counts(NamedTuple):
    own: Array  # (cells of the family,)
    joint: Array  # (cells of the family, flags)


class _Scoring(NamedTuple):
    sizes: Array
    flag_start: Array  # (nodes + 1,)
    penalty: float  # for each parameter
    strength: float  # of BDeu's prior; 0 for the other scores
    n_log_n: Array  # for the first whole numbers


class Scorer:
    """Holds complete rows, and remembers every score. Sets of nodes are bits of an integer.

    Each row is also kept as flags, one for each state but the commonest of its node. Adding a
    row's flags to its cell of a family counts that family with every candidate parent at once.
    """

    numbers = NO_NUMBERS  # of the continuous nodes, if a subclass takes any
    places: dict[int, int] = {}

    def __init__(
        self,
        codes: Array,
        weights: Array,
        sizes: list[int],
        score: str,
        strength: float,
        arc_cost: float = 0.0,
    ) -> None:
        self.codes, self.weights, self.sizes = codes, weights, np.array(sizes, np.int64)
        self._score, self._strength, self._arc_cost = score, float(strength), arc_cost
        self._flag_start = starts(self.sizes - 1)
        width = -(-max(self._flag_start[-1], 1) // 16) * 16
        require_room(len(weights) * width / 8)
        singles = Families(sizes, [[node] for node in range(len(sizes))])
        flags, totals = np.zeros((width, len(weights)), np.uint8), np.zeros(width)
        for node, [counts] in enumerate(singles.tables(singles.count(codes, weights))):
            states = np.delete(np.arange(sizes[node], dtype=np.int16), counts.argmax())
            own = slice(*self._flag_start[node : node + 2])
            flags[own], totals[own] = codes[node] == states[:, None], counts[states]
        self._rows = _Rows(codes, weights, self.sizes, np.ascontiguousarray(flags.T))
        self._totals = totals
        penalty = {"bic": math.log(weights.sum()) / 2, "aic": 1.0, "bdeu": 0.0}[score]
        whole = np.arange(min(int(weights.sum()), 2**16) + 1.0)
        prior = self._strength if score == "bdeu" else 0.0
        n_log_n = whole * np.log(np.maximum(whole, 1))
        self._scoring = _Scoring(self.sizes, self._flag_start, penalty, prior, n_log_n)
        self._known: dict[tuple[int, int], float] = {}
        self._additions: dict[tuple[int, int], Array] = {}

    @property
    def work(self) -> int:
        """The counting so far, in flags added. Finding a row's cell costs about 200 of those."""
        return len(self._additions) * len(self.weights) * (len(self._totals) + 200)

    def reweighted(self, weights: Array) -> "Scorer":
        drawn = weights > 0
        codes = np.ascontiguousarray(self.codes[:, drawn])
        return Scorer(
            codes, weights[drawn], self.sizes.tolist(), self._score, self._strength, self._arc_cost
        )

    def family(self, child: int, parents: int) -> float:
        if (child, parents) not in self._known:
            for parent in members(parents):
                fewer = self._additions.get((child, parents ^ 1 << parent))
                if fewer is not None:
                    return float(fewer[parent])
            self._count(child, parents, with_candidates=False)
        return self._known[child, parents]

    def additions(self, child: int, parents: int) -> Array:
        """The score with each node added; -inf if it is in the family or makes a table too large."""
        if (child, parents) not in self._additions:
            self._additions[child, parents] = self._count(child, parents, with_candidates=True)
        return self._additions[child, parents]

    def _count(self, child: int, parents: int, with_candidates: bool) -> Array:
        family = np.array([*members(parents), child], np.int64)
        scores = self._scores(family, with_candidates)
        scores[:-1] -= self._arc_cost
        scores -= self._arc_cost * (len(family) - 1)
        scores[family] = -math.inf
        self._known[child, parents] = float(scores[-1])
        return scores[:-1]

    def _scores(self, family: Array, with_candidates: bool) -> Array:
        """With each node as one more parent, and last as it is."""
        child = int(family[-1])
        cells, width = math.prod(self.sizes[family].tolist()), len(self._totals)
        scores = np.full(len(self.sizes) + 1, -math.inf)
        if cells * width > _MOST_WORKING_CELLS or not with_candidates:
            width = 0
        if cells <= _MOST_WORKING_CELLS:
            terms = len(self.weights) * len(self._totals) * len(self.sizes)

            def count(rows: slice) -> tuple[Array, Array, int]:
                own, joint = np.zeros(cells), np.zeros((cells, width))
                run = _count_with_flags.sized(terms)
                counts = _Counts(own, joint)
                skipped = run(self._rows, family, rows.start, rows.stop, len(parts) == 1, counts)
                return own, joint, skipped

            parts = spans(len(self.weights), _CELLS_FOR_A_THREAD // max(width, 1))
            (own, joint, skipped), *rest = (
                in_parallel(count, parts) if len(parts) > 1 else [count(parts[0])]
            )
            for more_own, more_joint, _ in rest:
                own, joint = own + more_own, joint + more_joint
            if skipped >= 0 and width:
                joint[skipped] = self._totals - joint.sum(axis=0)
            _score_all.sized(terms)(_Counts(own, joint), self._scoring, child, scores)
        return scores


def members(nodes: int) -> list[int]:
    found = []
    while nodes:
        lowest = nodes & -nodes
        found.append(lowest.bit_length() - 1)
        nodes ^= lowest
    return found


@partial(Kernel, vectorised=True)
def _count_with_flags(
    held: _Rows, family: Array, start: int, stop: int, may_skip: bool, counts: _Counts
) -> int:
    """Count the family into `own`, and each cell's flags into `joint`.

    The fullest cell's flags follow from the totals, so it may be skipped. It is returned, or -1.
    """
    (codes, weights, sizes, flags), (own, joint) = held, counts
    cells, block = np.empty(stop - start, np.int32), weights[start:stop]
    count_family(codes, weights, sizes, family, start, stop, cells, own)
    skipped = int(np.argmax(own)) if may_skip else -1
    if joint.shape[1]:
        rows, count = np.empty(len(cells), np.int32), 0
        for row in range(len(cells)):
            rows[count] = row
            count += int(cells[row] != skipped)
        _add_flags(rows[:count], cells, block, flags[start:stop], joint)
    return skipped


@allocating
def _add_flags(rows: Array, cells: Array, weights: Array, flags: Array, joint: Array) -> None:
    """Small whole weights are summed in bytes, eight to a word, and moved on before they overflow."""
    pending: Array = np.zeros(joint.shape, np.uint8)
    held = np.zeros(len(joint), np.int64)
    pending_words, flag_words = pending.view(np.uint64), flags.view(np.uint64)
    for row in rows:
        cell, weight = np.uint32(cells[row]), weights[row]
        if weight > _BYTE or weight != int(weight):
            for flag in range(joint.shape[1]):
                joint[cell, flag] += weight * flags[row, flag]
            continue
        if held[cell] + weight > _BYTE:
            held[cell] = 0
            for flag in range(joint.shape[1]):
                joint[cell, flag] += pending[cell, flag]
                pending[cell, flag] = 0
        held[cell] += int(weight)
        for word in range(pending_words.shape[1]):
            pending_words[cell, word] += np.uint64(weight) * flag_words[np.uint32(row), word]
    for at in range(len(joint)):
        for flag in range(joint.shape[1] if held[at] else 0):
            joint[at, flag] += pending[at, flag]


@partial(Kernel, vectorised=True)
def _score_all(counts: _Counts, scoring: _Scoring, child: int, scores: Array) -> None:
    """Each candidate's score, and last that of the family as it is."""
    (own, joint), (sizes, flag_start, penalty, strength, n_log_n) = counts, scoring
    size, rest = sizes[child], np.empty(len(own))
    for candidate in range(len(sizes) + 1):
        is_last = candidate == len(sizes)
        rows = len(own) // size * (1 if is_last else sizes[candidate])
        if not is_last and (joint.shape[1] == 0 or rows * size > MOST_TABLE_CELLS):
            continue
        score, prior = -penalty * rows * (size - 1), strength / rows
        for cell in range(len(own)):
            rest[cell] = own[cell]
        for flag in range(
            flag_start[candidate], flag_start[candidate if is_last else candidate + 1]
        ):
            score += _fit(joint[:, flag], size, prior, n_log_n)
            for cell in range(len(own)):
                rest[cell] -= joint[cell, flag]
        scores[candidate] = score + _fit(rest, size, prior, n_log_n)


@in_place
def _fit(counts: Array, size: int, prior: float, n_log_n: Array) -> float:
    """The log-likelihood of some rows of a table or, with a `prior` a row, their log marginal."""
    score = 0.0
    for first in range(0, len(counts), size):
        total = 0.0
        for cell in range(first, first + size):
            total += counts[cell]
            score += _term(counts[cell], prior / size, n_log_n)
        score -= _term(total, prior, n_log_n)
    return score


@inlined
def _term(count: float, prior: float, n_log_n: Array) -> float:
    if prior > 0:
        return math.lgamma(count + prior) - math.lgamma(prior) if count > 1e-9 else 0.0
    whole = int(count)
    if whole == count and 0 <= whole < len(n_log_n):
        return n_log_n[whole]
    return count * math.log(count) if count > 0 else 0.0
