"""A network's answers for each row of a chunk."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnkit.analysis.costs import class_shares
from bnkit.data.cases import Cases, Encoder, find_columns, name_rows
from bnkit.data.streams import Stream
from bnkit.data.table import Chunk, Dataset
from bnkit.errors import DataError, ImpossibleEvidenceError, NetworkError, listing, require_choice
from bnkit.inference.discrete import conflicts, rows
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.posterior import TINY, posterior
from bnkit.model.evidence import Findings, findings_of
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

SUMMARIES = ("mean", "sd", "low", "high")  # of a continuous target


class ImpossibleRowsError(ImpossibleEvidenceError, DataError):
    """Some rows of a table have probability zero."""


@dataclass(frozen=True)
class Notes:
    """What was passed over on the way."""

    unknown: tuple[str, ...] = ()
    impossible: int = 0

    def __add__(self, other: "Notes") -> "Notes":
        unknown = tuple(dict.fromkeys(self.unknown + other.unknown))[:100]
        return Notes(unknown, self.impossible + other.impossible)


class Filled(NamedTuple):
    codes: Array  # (nodes, rows) for the cells that were filled in, and -1 for the others
    numbers: Array  # (continuous nodes, rows) with the cells that were given

    @classmethod
    def of(cls, cases: Cases, codes: Array, is_impossible: Array, numbers: Array) -> "Filled":
        codes |= ~cases.codes >> 15  # all bits, which is -1, where a code was given
        codes[:, is_impossible] = -1
        return cls(codes, numbers)


def scorer_for(solver: Lowered, table: Dataset, *arguments: Any, **options: Any) -> "RowScorer":
    if not solver.model.continuous:
        return RowScorer(solver, table, *arguments, **options)
    from bnkit.analysis.measuring import MixedRowScorer

    return MixedRowScorer(solver, table, *arguments, **options)


class RowScorer:
    """Reads every column that is a node's, except the target's, which must not leak.

    An impossible row is an "error", or gets NaN if `impossible` is "skip", or else the "prior".
    """

    def __init__(
        self,
        lowered: Lowered,
        table: Dataset,
        target: int | None = None,
        unknown: str = "error",
        impossible: str = "error",
        class_prior: Any = None,
    ) -> None:
        require_choice("unknown", unknown, ("error", "missing"))
        self.lowered, self._target, self._impossible = lowered, target, impossible
        model = lowered.model
        self.found_columns = find_columns(model, table)
        self.columns = _usable_columns(lowered, table, self.found_columns, target)
        learnt = (n.name for n in model.nodes if n.has_learnt and not n.variable.hidden)
        self.absent = [
            name for name in learnt if name not in self.columns and model.positions[name] != target
        ]
        advice = ". To treat such values as not observed, pass unknown='missing'"
        variables = [node.variable for node in model.nodes]
        self.encode = Encoder(variables, self.columns, unknown == "missing", advice)
        self._rebalance = None
        if target in model.continuous and class_prior is not None:
            raise NetworkError(f"{self.target.name} is continuous, so it has no class_prior")
        if target is None or target in model.continuous:
            return
        self.prior = posterior(lowered, Findings({}, {}), [target])
        if class_prior is not None:
            shares = class_shares(variables[target], class_prior)
            self._rebalance = np.divide(shares, self.prior, out=0 * shares, where=self.prior > 0)

    @property
    def target(self) -> Variable:
        assert self._target is not None
        return self.lowered.model.nodes[self._target].variable

    def chunks(self, table: Dataset, with_original: bool = False) -> Stream:
        """Chunks small enough for each row's posterior, and for a code for every node."""
        states = 0 if self._target is None else len(self.target.states)
        unread = (self.lowered.size - len(self.columns)) // 4  # codes are a quarter of a number
        return table.chunks(self.encode.column_names, with_original, states + unread)

    def posteriors(self, chunk: Chunk, as_logs: bool = False) -> tuple[Array, Notes]:
        cases = self.encode(chunk)
        needs_logs = as_logs or self._rebalance is not None
        found, is_impossible = self._scores(cases, needs_logs)
        self._check(cases, is_impossible)
        with np.errstate(divide="ignore"):
            found[is_impossible] = np.log(self.prior) if needs_logs else self.prior
        if needs_logs:
            found = self._rebalanced(found, cases)
            found = found if as_logs else np.exp(found)
        if self._impossible == "skip":
            found[is_impossible] = np.nan
        return found, Notes(cases.unknown, int(is_impossible.sum()))

    def _scores(self, cases: Cases, as_logs: bool) -> tuple[Array, Array]:
        """Each row's posterior, or its logs up to a constant; and whether the row is impossible."""
        assert self._target is not None
        found, log_totals = rows.score(self.lowered, cases.codes, self._target)
        is_impossible = log_totals == -np.inf
        if not as_logs:
            return found, is_impossible
        found[is_impossible] = 1
        with np.errstate(divide="ignore"):
            logs = np.log(found)
        if len(faint := np.flatnonzero((found < TINY).any(axis=1))):
            logs[faint] = rows.log_joints(self.lowered, cases.take(faint).codes, self._target)
        return logs, is_impossible

    def _rebalanced(self, logs: Array, cases: Cases) -> Array:
        with np.errstate(divide="ignore"):
            logs += 0 if self._rebalance is None else np.log(self._rebalance)
        totals = np.logaddexp.reduce(logs, axis=1, keepdims=True)
        if len(ruled_out := np.flatnonzero(totals == -np.inf)):
            place = name_rows(cases.places, ruled_out)
            raise DataError(f"{place}: class_prior gives 0 to every state that is possible here")
        return np.asarray(logs - totals)

    def log_probabilities(self, chunk: Chunk) -> Array:
        return np.asarray(
            np.minimum(rows.score(self.lowered, self.encode(chunk).codes, None)[1], 0)
        )

    def completions(self, chunk: Chunk) -> Filled:
        cases, model = self.encode(chunk), self.lowered.model
        wanted = np.array([model.positions[name] for name in self.columns], np.int64)
        codes, log_totals = rows.complete(self.lowered, cases.codes, wanted)
        is_impossible = log_totals == -np.inf
        self._check(cases, is_impossible)
        return Filled.of(cases, codes, is_impossible, cases.numbers)

    def _check(self, cases: Cases, is_impossible: Array) -> None:
        if self._impossible == "error" and len(found := np.flatnonzero(is_impossible)):
            case = cases.take(found[:1])
            findings = findings_of(self.lowered.model, case.codes[:, 0], case.numbers.ravel())
            why = conflicts.impossible(self.lowered, findings)
            first = "in the first, " if len(found) > 1 else ""
            raise ImpossibleRowsError(
                f"{name_rows(cases.places, found)}: {first}{why}. To carry on past such rows, "
                "pass impossible='skip'",
                why.findings,
            )


def _usable_columns(
    lowered: Lowered, table: Dataset, found: dict[str, str], target: int | None
) -> dict[str, str]:
    model = lowered.model
    withheld = None if target is None else found.get(model.names[target])
    columns = {name: column for name, column in found.items() if column != withheld}
    others = [
        node for at, node in enumerate(model.nodes) if at != target and not node.variable.hidden
    ]
    if others and not columns:
        wanted = listing(node.variable.column or node.name for node in others)
        raise DataError(
            f"{table.label} has none of the columns {wanted}; it has {listing(table.names)}"
        )
    return columns
