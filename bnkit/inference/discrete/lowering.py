"""A model on the engine: its rules as small tables, and its evidence as codes."""

import copy
from collections.abc import Collection
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Self

import numpy as np

from bnkit.engine.factors import FREE, WEIGHTED, make_factors, starts
from bnkit.engine.run import Engine
from bnkit.model.evidence import Findings
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array

_ONE = np.ones((1, 1))  # a continuous node is a variable of one state, linked to nothing


class Lowered:
    """The engine's variables are the model's nodes, and then the links inside factorised rules.

    Continuous findings add variables that are always observed, and a factor to every probability.
    """

    log_scale = 0.0  # of that factor. Only `log_probability` adds it, as it could drown the rest

    def __init__(self, model: Model) -> None:
        self.model = model
        self.chains: dict[int, list[int]] = {}  # for a factorised node, its links and then itself
        families = [
            [position] if position in model.continuous else model.members(position)
            for position in range(len(model.nodes))
        ]
        tables, order = [np.empty(0)] * len(families), []
        for position in model.order:
            node = model.nodes[position]
            pieces = [_ONE] if node.rule.is_continuous else node.rule.pieces(model.family(node))
            if len(pieces) > 1:
                causes = families[position][:-1]
                chain = [*range(len(families), len(families) + len(pieces) - 1), position]
                families += [[]] * (len(pieces) - 1)
                tables += [np.empty(0)] * (len(pieces) - 1)
                for step, link in enumerate(chain):
                    families[link] = [*chain[max(step - 1, 0) : step], causes[step], link]
                self.chains[position] = chain
            for link, piece in zip(self.chains.get(position, [position]), pieces, strict=True):
                tables[link] = piece
                order.append(link)
        self.use(Engine(make_factors(families, tables, order)))

    def use(self, engine: Engine, observed: int = 0) -> None:
        """Its last so many variables are always observed."""
        self.engine, self.factors, self.plans = engine, engine.factors, engine.plans
        self.planner, self.size = self.plans.planner, len(self.factors.sizes)
        self.state_count, self.likelihoods = len(self.factors.can_fail), observed
        self._no_findings = np.full(self.size, FREE, np.int16)
        self._no_findings[self.size - observed :] = 0

    def with_values(self, values: Array) -> Self:
        """With other numbers in the same tables."""
        twin = copy.copy(self)
        twin.use(self.engine.with_values(values))
        return twin

    def given(self, findings: Findings) -> "Lowered":
        """What questions about discrete nodes are put to, under these findings."""
        return self

    @cached_property
    def states_of(self) -> list[slice]:
        """Where each variable's states are, when all are laid end to end."""
        return [slice(*ends) for ends in pairwise(starts(self.factors.sizes).tolist())]

    @cached_property
    def sizes(self) -> list[int]:
        return list(self.factors.sizes.tolist())

    def encode(self, findings: Findings) -> Array:
        """A finding for every variable."""
        codes = self._no_findings.copy()
        cells = codes.data  # a memoryview sets single cells in half the time
        for variable, state in findings.hard.items():
            cells[variable] = state
        for variable in findings.soft:
            cells[variable] = WEIGHTED
        return self.with_links(codes) if self.chains else codes

    def with_links(self, codes: Array) -> Array:
        """Add what findings imply inside factorised nodes.

        `codes` has an entry for each node, or a row for each node and a column for each case.
        """
        if len(codes) < self.size:
            links = np.full((self.size - len(codes), *codes.shape[1:]), FREE, np.int16)
            codes = np.concatenate([codes, links])
        for node, chain in self.chains.items():
            resting = self.model.nodes[node].rule.resting_state
            if resting is not None:
                codes[chain[:-1]] = np.where(codes[node] == resting, 0, FREE)
        return codes

    def determined_by(self, nodes: Collection[int]) -> list[int]:
        """The links of formulas that these nodes fix. A maximum over them is as good as a sum."""
        links: list[int] = []
        for node, chain in self.chains.items():
            if self.model.nodes[node].rule.is_deterministic:
                causes = takewhile(nodes.__contains__, self.model.members(node))
                links += [link for link, _ in zip(chain[:-1], causes, strict=False)]
        return links

    def soften(self, findings: Findings, variables: Array | list[int]) -> Findings:
        """The same evidence, with weights in place of hard findings on these variables."""
        if findings.hard.keys().isdisjoint(variables):
            return findings
        moved = {int(v): findings.weights(self.model, v) for v in variables if v in findings.hard}
        hard = {node: state for node, state in findings.hard.items() if node not in moved}
        return Findings(hard, findings.soft | moved, findings.numbers)
