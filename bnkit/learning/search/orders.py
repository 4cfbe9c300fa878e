"""Search over orders of the nodes, in which each node takes its best parents from those before it.

One move of a node through the order can turn many arcs at once, which is where a search over
single arcs gets stuck. Growing and shrinking parent sets along a cached tree follows BOSS
(Andrews et al., 2023).
"""

import copy
import itertools
import math

import numpy as np

from bnkit.learning.search.constraints import Constraints
from bnkit.learning.search.hill_climbing import (
    LEAST_GAIN,
    hill_climb,
    parents_first,
    total_score,
)
from bnkit.learning.search.scores import Scorer, members
from bnkit.runtime.progress import report_progress

_MOST_NODES_FOR_EXHAUSTIVE = 8
_PATIENCE = 2
_LARGEST_SHAKE = 12
_IDLE_SHAKES_PER_NODE = 4
_MOST_COUNTING = 4e11
_MOST_TRIED_POSITIONS = 2_500_000

Choice = tuple[float, int, int]  # a score, its parents, and the nodes whose coming or going matters


class _Growth:
    """A set of parents, and the additions that raise its score, best first."""

    __slots__ = ("parents", "improving", "any_improving", "grown", "shrunk")

    def __init__(self, parents: int, improving: list[int]) -> None:
        self.parents, self.improving, self.any_improving = parents, improving, sum(improving)
        self.grown: dict[int, _Growth] = {}
        self.shrunk: tuple[float, int] | None = None


class _Chooser:
    def __init__(self, scorer: Scorer, constraints: Constraints) -> None:
        self._scorer, self._constraints = scorer, constraints
        self._allowed = constraints.allowed_matrix()
        self._growths: dict[tuple[int, int], _Growth] = {}
        self._roots = [self._growth(*each) for each in enumerate(constraints.required)]

    def _growth(self, child: int, parents: int) -> _Growth:
        if (child, parents) not in self._growths:
            ranked = []
            if parents.bit_count() < self._constraints.most_parents:
                gains = self._scorer.additions(child, parents) - self._scorer.family(child, parents)
                useful = np.flatnonzero((gains > LEAST_GAIN) & self._allowed[child])
                ranked = useful[np.argsort(-gains[useful].round(7), kind="stable")].tolist()
            self._growths[child, parents] = _Growth(parents, [1 << node for node in ranked])
        return self._growths[child, parents]

    def choose(self, child: int, before: int) -> Choice:
        """Add the best of the nodes before it while one gains, then drop any that do not pay."""
        growth, matters = self._roots[child], 0
        while growth.any_improving & before:
            for node in growth.improving:
                matters |= node
                if node & before:
                    break
            if node not in growth.grown:
                growth.grown[node] = self._growth(child, growth.parents | node)
            growth = growth.grown[node]
        if growth.shrunk is None:
            growth.shrunk = self._shrink(child, growth.parents)
        return *growth.shrunk, matters | growth.any_improving

    def _shrink(self, child: int, parents: int) -> tuple[float, int]:
        while True:
            fewer = [
                parents ^ 1 << p for p in members(parents & ~self._constraints.required[child])
            ]
            score, best = max(
                ((self._scorer.family(child, f), f) for f in fewer), default=(-math.inf, 0)
            )
            if score <= self._scorer.family(child, parents) + LEAST_GAIN:
                return self._scorer.family(child, parents), parents
            parents = best


class _Order:
    """An order, with the nodes before each node and the parents that it chooses from them."""

    def __init__(self, chooser: _Chooser, required: list[int], sequence: list[int]) -> None:
        self._chooser, self._required, self.sequence = chooser, required, sequence
        prefixes = itertools.accumulate((1 << node for node in sequence), initial=0)
        self.before = dict(zip(sequence, prefixes, strict=False))
        self.choices = {node: chooser.choose(node, before) for node, before in self.before.items()}

    @property
    def score(self) -> float:
        return sum(choice[0] for choice in self.choices.values())

    @property
    def parents(self) -> list[int]:
        return [self.choices[node][1] for node in range(len(self.sequence))]

    def move(self, node: int, random: np.random.Generator) -> list[int]:
        """Put a node in its best place, and return the nodes whose parents that changed.

        Among equally good places it takes one at random, which walks through equivalent graphs.
        """
        choose, choices, before, bit = self._chooser.choose, self.choices, self.before, 1 << node
        here = self.sequence.index(node)
        gains = {here: 0.0}
        for places in (range(here - 1, -1, -1), range(here + 1, len(self.sequence))):
            own, own_before, gain = choices[node], before[node], 0.0
            for place in places:
                other = self.sequence[place]
                if self._required[node] >> other & 1 or self._required[other] & bit:
                    break
                own_before ^= 1 << other
                if own[2] >> other & 1:
                    previous, own = own, choose(node, own_before)
                    gain += own[0] - previous[0]
                if choices[other][2] & bit:
                    gain += choose(other, before[other] ^ bit)[0] - choices[other][0]
                gains[place] = gain
        enough = max(gains.values()) - LEAST_GAIN
        best = [place for place, gain in gains.items() if gain >= enough]
        return self.put(node, best[random.integers(len(best))])

    def put(self, node: int, place: int) -> list[int]:
        here, bit, changed = self.sequence.index(node), 1 << node, []
        passed = self.sequence[place:here] if place < here else self.sequence[here + 1 : place + 1]
        self.sequence.insert(place, self.sequence.pop(here))
        for other in passed:
            self.before[other] ^= bit
            self.before[node] ^= 1 << other
        for other in [node, *(other for other in passed if self.choices[other][2] & bit)]:
            old, new = self.choices[other], self._chooser.choose(other, self.before[other])
            self.choices[other] = new
            if old[1] != new[1]:
                changed += [other, *members(old[1] | new[1])]
        return changed

    def copy(self) -> "_Order":
        twin = copy.copy(self)
        twin.sequence, twin.before, twin.choices = (
            self.sequence[:],
            dict(self.before),
            dict(self.choices),
        )
        return twin

    def settle(self, nodes: list[int], random: np.random.Generator) -> int:
        """Move these nodes, and any that their moves disturb, until nothing gains; count the moves."""
        moves, idle, score = 0, 0, self.score
        while nodes and idle < _PATIENCE:
            disturbed = [
                other
                for node in random.permutation(nodes).tolist()
                for other in self.move(node, random)
            ]
            moves, nodes = moves + len(nodes), sorted(set(disturbed))
            idle, score = 0 if self.score > score + LEAST_GAIN else idle + 1, self.score
        return moves

    def shake(self, centre: int, random: np.random.Generator) -> list[int]:
        """Shuffle a connected handful of nodes, which can undo a knot that no single move can."""
        parents, group = self.parents, [centre]
        for node in group:
            near = members(parents[node]) + [
                child for child, own in enumerate(parents) if own >> node & 1
            ]
            group += [other for other in random.permutation(near).tolist() if other not in group]
            if len(group) >= _LARGEST_SHAKE:
                break
        group = group[: random.integers(2, _LARGEST_SHAKE + 1)]
        disturbed = list(group)
        for node in group:
            place, here = (
                self.sequence.index(group[random.integers(len(group))]),
                self.sequence.index(node),
            )
            passed = self.sequence[min(place, here) : max(place, here) + 1]
            if not any(self._is_tied(node, other) for other in passed):
                disturbed += self.put(node, place)
        return sorted(set(disturbed))

    def _is_tied(self, node: int, other: int) -> bool:
        return bool(self._required[node] >> other & 1 or self._required[other] >> node & 1)


def search_orders(
    scorer: Scorer, constraints: Constraints, start: list[int], seed: int
) -> list[int]:
    """Settle into a good order, then shake one neighbourhood after another, keeping what gains."""
    count = len(start)
    if count <= _MOST_NODES_FOR_EXHAUSTIVE:
        return _exhaustive(scorer, constraints)
    random, climbed = np.random.default_rng(seed), hill_climb(scorer, constraints, start)
    best = _Order(_Chooser(scorer, constraints), constraints.required, parents_first(climbed))
    moves, most_moves, idle = 0, _MOST_TRIED_POSITIONS // count, 0
    for _ in range(_PATIENCE):
        moves += best.settle(list(range(count)), random)
    while (
        moves < most_moves and scorer.work < _MOST_COUNTING and idle < _IDLE_SHAKES_PER_NODE * count
    ):
        order = best.copy()
        moves += order.settle(order.shake(int(random.integers(count)), random), random)
        idle = 0 if order.score > best.score + LEAST_GAIN else idle + 1
        best = order if order.score > best.score - LEAST_GAIN else best
        report_progress("Searching orders", moves, most_moves)
    polished = hill_climb(scorer, constraints, best.parents)
    return max(polished, climbed, key=lambda parents: total_score(scorer, parents))


def _exhaustive(scorer: Scorer, constraints: Constraints) -> list[int]:
    """The best of all orders, by dynamic programming over the set of nodes that come first."""
    count = len(constraints.required)
    choices: dict[tuple[int, int], tuple[float, int]] = {}
    best: list[tuple[float, dict[int, int]]] = []
    for nodes in range(1 << count):
        for child in set(range(count)) - set(members(nodes)):
            options = [choices[child, nodes ^ 1 << node] for node in members(nodes)]
            is_legal = not (
                constraints.required[child] & ~nodes or nodes & ~constraints.allowed[child]
            )
            if is_legal and nodes.bit_count() <= constraints.most_parents:
                options.append(
                    (scorer.family(child, nodes) - LEAST_GAIN * nodes.bit_count(), nodes)
                )
            choices[child, nodes] = max(
                options, key=lambda option: option[0], default=(-math.inf, 0)
            )
        endings = []
        for last in members(nodes):
            (score, parents), (own, chosen) = (
                best[nodes ^ 1 << last],
                choices[last, nodes ^ 1 << last],
            )
            endings.append((round(score + own, 7), parents | {last: chosen}))
        best.append(max(reversed(endings), key=lambda ending: ending[0], default=(0.0, {})))
    return [best[-1][1][child] for child in range(count)]
