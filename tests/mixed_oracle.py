"""Random mixed networks, solved by a full covariance for every combination of the discrete nodes.

It shares no code with bnkit. Parameters and values are multiples of powers of two and the arithmetic is
in fractions, so a variance of 0 is exactly that.
"""

import itertools
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from scipy.stats import norm

import bnkit


class World(NamedTuple):
    states: dict
    log: float  # of its joint with the evidence
    points: int
    means: np.ndarray
    covariance: np.ndarray


class Mixed:
    def __init__(self, seed, exact=0.2, most_discrete=3, most_continuous=6):
        random = self.random = np.random.default_rng(seed)
        self.discrete = [f"d{at}" for at in range(random.integers(most_discrete + 1))]
        self.continuous = [f"x{at}" for at in range(random.integers(1, most_continuous + 1))]
        self.states = {name: list("abc"[: random.choice([1, 2, 2, 3])]) for name in self.discrete}
        self.switches, self.rows, nodes = {}, {}, {}
        for at, name in enumerate(self.discrete + self.continuous):
            self.switches[name] = self._some(self.discrete[:at], 2)
            keys = list(itertools.product(*(self.states[p] for p in self.switches[name])))
            nodes[name] = {"parents": self.switches[name]}
            if name in self.states:
                self.rows[name] = {key: self._chances(len(self.states[name])) for key in keys}
                kind, written = "table", self.rows[name]
                nodes[name]["states"] = self.states[name]
            else:
                parents = self._some(self.continuous[: at - len(self.discrete)], 3)
                self.rows[name] = {key: self._line(parents, exact) for key in keys}
                kind, written = "normal", {k: _written(*row) for k, row in self.rows[name].items()}
            nodes[name][kind] = written.get((), written)
        self.schema = {"nodes": {name: nodes[name] for name in random.permutation(list(nodes))}}
        self.net = bnkit.from_dict(self.schema)

    def _some(self, names, most):
        return self.random.permutation(names)[: self.random.integers(most + 1)].tolist()

    def _chances(self, size):
        row = self.random.dirichlet(np.full(size, 2))
        row[(self.random.random(size) < 0.15) & (row < row.max())] = 0
        return row / row.sum()

    def _line(self, parents, exact):
        slopes = {parent: int(self.random.integers(-4, 5)) / 2 for parent in parents}
        sd = 0 if self.random.random() < exact else int(self.random.integers(1, 9)) / 4
        return int(self.random.integers(-3, 4)), slopes, sd

    def _row(self, name, states):
        return self.rows[name][tuple(states[parent] for parent in self.switches[name])]

    def case(self):
        case = {}
        for name in self.discrete:
            case[name] = str(self.random.choice(self.states[name], p=self._row(name, case)))
        for name in self.continuous:
            intercept, slopes, sd = self._row(name, case)
            noise = sd * round(self.random.standard_normal() * 64) / 64
            case[name] = float(intercept + sum(b * case[p] for p, b in slopes.items()) + noise)
        return case

    def evidence(self, share=0.5):
        return {name: value for name, value in self.case().items() if self.random.random() < share}

    def table(self, count, missing):
        frame = pd.DataFrame([self.case() for _ in range(count)])
        return frame.mask(self.random.random(frame.shape) < missing)

    def worlds(self, evidence):
        """Those that are possible, and meet the most point masses."""
        found = []
        for chosen in itertools.product(*self.states.values()):
            states, chance = dict(zip(self.discrete, chosen, strict=True)), 1.0
            for name, state in states.items():
                chance *= self._row(name, states)[self.states[name].index(state)]
                given = evidence.get(name, state)
                chance *= given.weights[state] if hasattr(given, "weights") else given == state
            if chance and (world := self._world(states, math.log(chance), evidence)):
                found.append(world)
        return [world for world in found if world.points == max(w.points for w in found)]

    def _world(self, states, log, evidence):
        count, points = len(self.continuous), 0
        means, effects = np.full(count, Fraction(0)), np.full((count, count), Fraction(0))
        for at, name in enumerate(self.continuous):
            intercept, slopes, sd = self._row(name, states)
            means[at], effects[at, at] = Fraction(intercept), Fraction(sd)
            for parent, slope in slopes.items():
                means[at] += Fraction(slope) * means[self.continuous.index(parent)]
                effects[at] += Fraction(slope) * effects[self.continuous.index(parent)]
        covariance = effects @ effects.T
        for at in self._order_of_findings(evidence):
            gap, variance = Fraction(evidence[self.continuous[at]]) - means[at], covariance[at, at]
            if not variance and gap:
                return None
            if variance:
                log -= (math.log(math.tau * variance) + gap * gap / variance) / 2
                gain = covariance[at] / variance
                means, covariance = means + gain * gap, covariance - np.outer(gain, covariance[at])
            points += not variance
        return World(states, log, points, means.astype(float), covariance.astype(float))

    def _order_of_findings(self, evidence):
        """That of the chain rule, which says which of two findings that repeat each other counts."""
        names = [name for name, _ in self.net.chain_rule().families if name in self.continuous]
        return [self.continuous.index(name) for name in names if name in evidence]

    def weighed(self, evidence):
        worlds = self.worlds(evidence)
        logs = np.array([world.log for world in worlds])
        return worlds, np.exp(logs - logsumexp(logs))

    def log_density(self, evidence):
        return logsumexp([-np.inf, *(world.log for world in self.worlds(evidence))])

    def joint(self, names, evidence):
        found = {}
        for world, weight in zip(*self.weighed(evidence), strict=True):
            key = tuple(world.states[name] for name in names)
            found[key] = found.get(key, 0) + weight
        return found

    def chances(self, name, evidence):
        joint = self.joint([name], evidence)
        return [joint.get((state,), 0) for state in self.states[name]]

    def mixture(self, name, evidence):
        (worlds, weights), at = self.weighed(evidence), self.continuous.index(name)
        means, variances = np.array([(w.means[at], w.covariance[at, at]) for w in worlds]).T
        return Mixture(weights, means, np.sqrt(variances))


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    sds: np.ndarray

    @property
    def moments(self):
        mean = self.weights @ self.means
        return mean, math.sqrt(self.weights @ (self.sds**2 + (self.means - mean) ** 2))

    def cdf(self, value):
        return self.weights @ norm.cdf(value, self.means, np.maximum(self.sds, 1e-100))


def _written(intercept, slopes, sd):
    return {
        "mean": " + ".join([str(intercept), *(f"{b} * {p}" for p, b in slopes.items())]),
        "sd": sd,
    }


def seen(row):
    return {name: value for name, value in row.items() if pd.notna(value)}
