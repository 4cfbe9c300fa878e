"""How well a network predicts rows that it has not learnt from, beside always guessing the usual."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from sklearn import metrics

from bnkit.analysis.costs import cost_matrix, decide
from bnkit.analysis.folds import Part, rest, split
from bnkit.analysis.regression_scores import Errors, errors_of
from bnkit.analysis.scoring import Notes, scorer_for
from bnkit.data.cases import Encoder, find_columns
from bnkit.data.streams import LocalStream
from bnkit.data.table import Chunk, ColumnFinder, Dataset
from bnkit.data.weights import weighted_chunks
from bnkit.errors import DataError
from bnkit.inference.solvers import solver_for
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array
from bnkit.runtime.progress import report_progress


class Learner(Protocol):
    def fit(self, model: Model, rows: Dataset) -> Model:
        """The states, bins and tables, learnt afresh."""
        ...

    def relearn(self, model: Model, rows: Dataset) -> Model:
        """All that data gave the model, its arcs too, learnt afresh."""
        ...

    def has_seen(self, model: Model, rows: Dataset, weights: str | None) -> bool: ...


@dataclass(frozen=True)
class Validation:
    """The arguments of `Network.evaluate`."""

    folds: int | None
    test_size: float | None
    seed: int
    costs: Any
    class_prior: Any
    unknown: str
    level: float  # of a continuous target's intervals

    def splits_rows(self, model: Model) -> bool:
        is_ready = bool(model.nodes) and all(node.rule.is_ready for node in model.nodes)
        return self.folds is not None or self.test_size is not None or not is_ready


@dataclass(frozen=True)
class Scores:
    accuracy: float
    log_loss: float
    auc: float | None  # one against the rest, averaged; None if the rows have a single class
    cost: float  # for each row
    confusion: pd.DataFrame  # true states down, decided states across


@dataclass(frozen=True)
class Trial:
    """Every scored row's truth, weight and posterior, with the scores that follow."""

    method: str
    rows: int
    truth: Array
    weights: Array
    posteriors: Array  # of a continuous target: its mean, sd and interval
    network: Scores | Errors
    baseline: Scores | Errors
    rows_without_truth: int
    notes: Notes
    absent: list[str]  # learnt nodes for which the data has no column


class _Rows:
    """Chunks held in memory, of which a fold takes some rows."""

    paths: frozenset[Path] = frozenset()

    def __init__(self, label: str, names: list[str], chunks: list[Chunk]) -> None:
        self.label, self.names, self._chunks = label, names, chunks

    def chunks(
        self, names: Sequence[str], with_original: bool = False, results: int = 0
    ) -> LocalStream:
        finder = ColumnFinder(self.names, self.label)
        stored = {name: self.names[finder.require(name)] for name in names}
        return LocalStream(lambda: self._chunks).map(
            lambda chunk: chunk._replace(columns={k: chunk.columns[v] for k, v in stored.items()})
        )

    def take(self, part: Part) -> "_Rows":
        chunks, first = [], 0
        for chunk in self._chunks:
            span = slice(*np.searchsorted(part.rows, [first, first + chunk.size]))
            chunks.append(chunk.take(part.rows[span] - first)._replace(weights=part.weights[span]))
            first += chunk.size
        return _Rows(self.label, self.names, chunks)


def evaluate(
    model: Model, table: Dataset, target: str, learner: Learner, validation: Validation
) -> Trial:
    weights, is_refitted, why = model.options.weights, validation.splits_rows(model), ""
    if weights and not is_refitted and ColumnFinder(table.names, table.label).find(weights) is None:
        weights = None
    if not is_refitted and learner.has_seen(model, table, weights):
        model = replace(model, options=replace(model.options, weights=weights))
        is_refitted, why = True, ", as the network has learnt from these rows"
    if is_refitted:
        try:
            model = learner.fit(model, table)
        except DataError as error:
            if not why:
                raise
            raise DataError(f"each fold must be learnt afresh{why}, but {error}") from None
    position = model.position(target)
    # The classes are what is predicted, so they stay the same in every fold.
    variable = model.nodes[position].variable.fixed()
    model = model.with_nodes([replace(model.nodes[position], variable=variable)])

    columns = find_columns(model, table)
    if variable.name not in columns:
        ColumnFinder(table.names, table.label).require(variable.column or variable.name)
    names = list(dict.fromkeys([*columns.values(), *filter(None, [weights])]))
    held = _Rows(table.label, names, list(weighted_chunks(table, names, weights)))
    labels = list(held.chunks(names).map(Encoder([variable], columns)))
    truth = np.concatenate([cases.codes[0] for cases in labels])
    is_measured, costs = variable.is_continuous, validation.costs
    matrix = None if costs is None else cost_matrix(variable, costs)
    row_weights = np.concatenate([cases.weights for cases in labels])
    known = np.flatnonzero(truth >= 0)
    if not len(known):
        raise DataError(f"{table.label} has no row that gives {variable.name}")

    whole = Part(known, row_weights[known])
    method, tests = "the network as it stands", [whole]
    if is_refitted:
        how = validation.folds, validation.test_size, validation.seed
        method, tests = split(whole, truth[known], *how)
        method = method.replace("stratified ", "") if is_measured else method
        # Each part has its own weights.
        model = replace(model, options=replace(model.options, weights=None))
        method += (", searching for the arcs in each" if model.search else "") + why
    unknown = "missing" if is_refitted else validation.unknown
    posteriors, priors, notes = [], [], Notes()
    for done, test in enumerate(tests):
        report_progress("Folds", done, len(tests))
        learnt = learner.relearn(model, held.take(rest(whole, test))) if is_refitted else model
        lowered = solver_for(learnt)
        rows = held.take(test)
        scorer: Any = scorer_for(lowered, rows, position, unknown, "prior", validation.class_prior)
        if is_measured:
            answer = partial(scorer.summaries, level=validation.level)
            prior = scorer.prior_summary(validation.level)
        else:
            answer, prior = scorer.posteriors, scorer.prior
        for found, noted in scorer.chunks(rows).map(answer):
            posteriors.append(found)
            priors.append(np.broadcast_to(prior, found.shape))
            notes += noted
    scored = Part(*map(np.concatenate, zip(*tests, strict=True)))
    values = np.concatenate([cases.numbers[0] for cases in labels]) if is_measured else truth
    shared = values[scored.rows], scored.weights
    network: Scores | Errors
    baseline: Scores | Errors
    if is_measured:
        network, baseline = (errors_of(np.vstack(each), *shared) for each in (posteriors, priors))
    else:
        network, usual = (
            _scores(np.vstack(e), variable.states, *shared, matrix) for e in (posteriors, priors)
        )
        # A constant guess ranks nothing; its AUC would only reflect the folds' differing priors.
        baseline = replace(usual, auc=usual.auc and 0.5)
    unlabelled = int((truth < 0).sum())
    return Trial(
        method,
        len(np.unique(scored.rows)),
        *shared,
        np.vstack(posteriors),
        network,
        baseline,
        unlabelled,
        notes,
        scorer.absent,
    )


def _scores(
    posteriors: Array, states: tuple[str, ...], truth: Array, weights: Array, costs: Array | None
) -> Scores:
    decided, labels = decide(posteriors, costs), np.arange(len(states))
    if len(states) < 2:
        raise DataError(
            f"the target has only the state {states[0]!r}, so there is nothing to predict"
        )
    confusion = metrics.confusion_matrix(truth, decided, labels=labels, sample_weight=weights)
    present = np.unique(truth)
    areas = [
        metrics.roc_auc_score(truth == state, posteriors[:, state].round(12), sample_weight=weights)
        for state in (present if len(present) > 1 else ())
    ]
    matrix = 1 - np.eye(len(states)) if costs is None else costs
    counts = confusion.astype(int) if (confusion % 1 == 0).all() else confusion
    return Scores(
        float(metrics.accuracy_score(truth, decided, sample_weight=weights)),
        float(metrics.log_loss(truth, posteriors.clip(0, 1), labels=labels, sample_weight=weights)),
        float(np.mean(areas)) if areas else None,
        float((confusion * matrix).sum() / weights.sum()),
        pd.DataFrame(counts, pd.Index(states, name="true"), pd.Index(states, name="decided")),
    )
