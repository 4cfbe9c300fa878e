"""From a table to a fitted network: choose the columns, search for arcs, learn the tables."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bnkit.data.cases import Cases
from bnkit.data.table import Dataset
from bnkit.errors import NetworkError, require_count
from bnkit.learning.fitting import NO_VARIABLES, fit_cases, nameless_columns
from bnkit.learning.report import Fit
from bnkit.learning.search.bootstrap import bootstrap
from bnkit.learning.search.chow_liu import chow_liu
from bnkit.learning.search.completing import completed, unmerged
from bnkit.learning.search.constraints import Constraints, read_constraints, read_search
from bnkit.learning.search.hill_climbing import ancestors, hill_climb
from bnkit.learning.search.normal_scores import MixedScorer
from bnkit.learning.search.orders import search_orders
from bnkit.learning.search.preparing import (
    candidates,
    gather,
    in_standard_order,
    prepare,
    with_continuous,
)
from bnkit.learning.search.scores import Scorer, members
from bnkit.learning.tally import with_functions_filled
from bnkit.model.family import Family
from bnkit.model.model import Model
from bnkit.model.search import Search
from bnkit.model.variable import Variable

_IMPUTATION_ROUNDS = 5
_LIKELY_NEIGHBOURS = 30


SEARCH_OPTIONS = ("method", "score", "required", "forbidden", "tiers", "max_parents", "arc_cost")


def learn(
    start: Model,
    table: Dataset,
    chosen: Sequence[str] | None,
    options: Mapping[str, Any],
    resamplings: int,
    continuous: Sequence[str] = (),
) -> tuple[Model, Fit]:
    """`start` gives the nodes and the first arcs or, with no nodes, only the options of `fit`."""
    require_count("bootstrap", resamplings)
    model = with_continuous(candidates(start, table, chosen), continuous)
    search = read_search(model, options)
    if start.nodes or chosen is not None:
        return _searched(model, table, search, model.names, resamplings)
    named = set(itertools.chain(*search.required, *search.forbidden, *search.tiers))
    model, report = _searched(model, table, search, named, resamplings)
    return model, replace(report, ignored_columns=nameless_columns(table) | report.ignored_columns)


def learn_again(
    model: Model, table: Dataset, if_empty: Mapping[str, Variable] = NO_VARIABLES
) -> tuple[Model, Fit]:
    """Repeat on other rows the search that found the model's arcs."""
    search = model.search
    assert search is not None
    start = candidates(model, table, None)
    start = start.with_nodes(
        replace(node, parents=tuple(p for p, child in search.start if child == node.name))
        for node in start.nodes
        if not node.rule.is_ready
    )
    return _searched(start, table, search, start.names, 0, if_empty)


def _cost_of_an_arc(search: Search, nodes: int) -> float:
    """Among thousands of pairs, some gain by chance. The default search allows for that.

    Its cost is the log of the prior odds against an arc, if a node has a few likely neighbours.
    """
    if search.arc_cost is not None:
        return search.arc_cost
    return math.log(max(nodes / _LIKELY_NEIGHBOURS, 1)) if search.method == "order" else 0.0


def _searched(
    model: Model,
    table: Dataset,
    search: Search,
    kept: Collection[str],
    resamplings: int,
    if_empty: Mapping[str, Variable] = NO_VARIABLES,
) -> tuple[Model, Fit]:
    model, cases, columns, ignored = prepare(model, table, kept, if_empty)
    # Nodes are searched in the order of their names, so the order of the columns cannot matter.
    named = replace(model, nodes=tuple(sorted(model.nodes, key=lambda node: node.name)))
    constraints = read_constraints(named, search)
    sizes, options = [node.variable.size for node in named.nodes], model.options
    if model.continuous and search.score == "bdeu":
        raise NetworkError(
            "the score bdeu is for discrete nodes; with continuous ones, use bic or aic"
        )
    for node, required in zip(named.nodes, constraints.required, strict=True):
        Family(
            node.variable, tuple(named.nodes[p].variable for p in members(required))
        ).require_room()
    held = gather(cases.map(partial(with_functions_filled, model)), model, named, table.label)
    if resamplings or model.continuous or held.codes.min() < 0:
        held = in_standard_order(held)
    parents, random = _legal_start(named, constraints), np.random.default_rng(options.seed)

    def scorer_of(complete: Cases) -> Scorer:
        scoring = search.score, options.strength, _cost_of_an_arc(search, len(sizes))
        rows = complete.codes, complete.weights, sizes
        if named.continuous:
            return MixedScorer(complete.numbers, named.continuous, *rows, *scoring)
        return Scorer(*rows, *scoring)

    def find(scorer: Scorer, first: list[int]) -> list[int]:
        if search.method == "chow_liu":
            return chow_liu(scorer, constraints)
        if search.method == "hill_climbing":
            return hill_climb(scorer, constraints, first)
        return search_orders(scorer, constraints, first, options.seed)

    first = parents
    if held.codes.min() < 0:
        # Structural EM by sampling: every family is scored on the same completed rows.
        incomplete = unmerged(held)
        held = completed(_with_parents(named, [0] * len(sizes)), incomplete, incomplete, random)
        for _ in range(_IMPUTATION_ROUNDS):
            if search.method == "chow_liu":
                parents = chow_liu(scorer_of(held), constraints)
            else:
                parents = hill_climb(scorer_of(held), constraints, parents)
            held = completed(_with_parents(named, parents), held, incomplete, random)
    scorer = scorer_of(held)
    parents = find(scorer, parents)
    learnt = _with_parents(named, parents)
    if resamplings:
        shares = bootstrap(
            scorer, lambda resampled: find(resampled, first), resamplings, options.seed
        )
        learnt = learnt.with_nodes(
            replace(node, confidence=tuple(shares[child, learnt.members(child)[:-1]].tolist()))
            for child, node in enumerate(learnt.nodes)
        )
    model = replace(model.with_nodes(learnt.nodes), search=search)
    model, report = fit_cases(model, cases, columns, table.label)
    return model, replace(report, ignored_columns=ignored)


def _legal_start(model: Model, constraints: Constraints) -> list[int]:
    """The required arcs, and as many of the declared ones as the constraints allow."""
    parents = list(constraints.required)
    for child in range(len(parents)):
        for parent in model.members(child)[:-1]:
            has_room = parents[child].bit_count() < constraints.most_parents
            if (
                has_room
                and constraints.allowed[child] >> parent & 1
                and not ancestors(parents)[parent] >> child & 1
            ):
                parents[child] |= 1 << parent
    return parents


def _with_parents(model: Model, parents: Sequence[int]) -> Model:
    return model.with_nodes(
        replace(
            node, parents=tuple(model.names[parent] for parent in members(own)), confidence=None
        )
        for node, own in zip(model.nodes, parents, strict=True)
        if not node.rule.is_ready or not any(parents)
    )
