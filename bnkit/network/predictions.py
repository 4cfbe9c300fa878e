"""Scores for whole tables, in the shape that the table came in: a frame, a Dask frame or a file."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnkit.analysis.costs import cost_matrix, decide
from bnkit.analysis.scoring import SUMMARIES, scorer_for
from bnkit.causal.guard import guard_of
from bnkit.data.cases import expected_columns, warn_of_unmatched
from bnkit.data.columnar import ArrowTable
from bnkit.data.decoding import (
    as_text,
    decoded,
    decoded_like,
    with_gaps_filled,
    with_numbers_filled,
)
from bnkit.data.frames import FrameTable
from bnkit.data.output import as_arrow, as_frame, write_rows
from bnkit.data.sources import is_dask_frame, open_table
from bnkit.data.table import Chunk, Dataset
from bnkit.errors import DataError, NetworkError, require_choice, require_options
from bnkit.inference.solvers import Solver
from bnkit.model.numerals import number_of
from bnkit.model.options import READING_OPTIONS, require_level
from bnkit.runtime.arrays import Array
from bnkit.runtime.atomic import FilePath

ColumnsOf = Callable[[Chunk], list[Any]]


class Scoring:
    """One table, opened for one network. With a target, the questions are about that node."""

    def __init__(
        self, solver: Solver, data: Any, target: int | None, options: Mapping[str, Any]
    ) -> None:
        model, self._solver = solver.model, solver
        scoring = ("unknown", "impossible") + (() if target is None else ("class_prior",))
        require_options(options, [*scoring, *READING_OPTIONS])
        require_choice("impossible", options.get("impossible", "error"), ("error", "skip"))
        reading = model.reading.changed(options)
        own = [] if target is None else [model.nodes[target].variable]
        expected = expected_columns(model, with_weights=False)
        table = open_table(data, expected, reading, True, [v.column or v.name for v in own])
        self._scorer: Any = scorer_for(
            solver, table, target, **{k: v for k, v in options.items() if k in scoring}
        )
        warn_of_unmatched(model, table, self._scorer.found_columns, [v.name for v in own])
        if guard := guard_of(model):
            guard.require(model.positions_of([*self._scorer.columns, *(v.name for v in own)]))
        self._has_gaps = options.get("impossible") == "skip"
        self._table: Any = table
        self._is_lazy = is_dask_frame(data)
        self._width = data.shape[1] if isinstance(data, pd.DataFrame) else None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_table": None}  # a Dask worker is given its own partition

    def probabilities(self) -> Any:
        if self._scorer.target.is_continuous:
            raise NetworkError(
                f"{self._scorer.target.name} is continuous, so it has no states to give "
                "probabilities to; use predict for its mean, or predict_interval"
            )
        return self._for_each_frame(self._probabilities)

    def decisions(self, costs: Any) -> Any:
        matrix = None if costs is None else cost_matrix(self._scorer.target, costs)
        if self._scorer.target.is_continuous:
            return self._for_each_frame(self._means)
        return self._for_each_frame(partial(self._decisions, matrix))

    def intervals(self, level: float) -> Any:
        require_level(level)
        if not self._scorer.target.is_continuous:
            raise NetworkError(
                f"{self._scorer.target.name} is discrete, so it has no interval; use predict_proba"
            )
        return self._for_each_frame(partial(self._intervals, level))

    def log_likelihoods(self) -> Any:
        return self._for_each_frame(self._log_likelihoods)

    def imputed(self) -> Any:
        return self._for_each_frame(self._imputed)

    def write(self, path: FilePath, costs: Any, level: float, inputs: Collection[Path]) -> int:
        require_level(level)
        table, target = self._table, self._scorer.target
        matrix = None if costs is None else cost_matrix(target, costs)
        names, columns_of = (
            self._summary_columns(level) if target.is_continuous else self._state_columns(matrix)
        )
        if taken := set(names) & set(table.names):
            raise DataError(
                f"{table.label} already has a column {min(taken)!r}; rename it, or score the original"
            )

        def scored(chunk: Chunk) -> pa.Table:
            columns = [*chunk.original.columns, *columns_of(chunk)]
            return pa.table(columns, names=[*chunk.original.column_names, *names])

        return write_rows(
            path, self._each(table, scored, with_original=True), {*inputs, *table.paths}
        )

    def _state_columns(self, costs: Array | None) -> tuple[list[str], ColumnsOf]:
        scorer, target = self._scorer, self._scorer.target
        # Each state is typed once, so that every chunk has the same type.
        each_state = pd.Series(self._labels(self._table, np.arange(len(target.states))))
        labels = as_arrow(each_state.to_frame()).column(0)

        def columns_of(chunk: Chunk) -> list[Any]:
            found = scorer.posteriors(chunk)[0]
            decided = decide(found, costs)
            return [*_as_columns(found), labels.take(pa.array(decided, mask=decided < 0))]

        names = [f"P({target.name}={state})" for state in target.states]
        return [*names, f"predicted_{target.name}"], columns_of

    def _summary_columns(self, level: float) -> tuple[list[str], ColumnsOf]:
        scorer = self._scorer
        names = [f"{part}_{scorer.target.name}" for part in ("predicted", *SUMMARIES[1:])]
        return names, lambda chunk: _as_columns(scorer.summaries(chunk, level)[0])

    def _for_each_frame(self, answer: Callable[[Dataset], Any]) -> Any:
        if not self._is_lazy:
            return answer(self._table)
        variables = {node.name: node.variable for node in self._solver.model.nodes}
        numeric = [
            column
            for name, column in self._scorer.columns.items()
            if variables[name].takes_numbers
            or any(number_of(s) is not None for s in variables[name].codes)
        ]
        score = partial(_on_partition, answer, self._table.opener(numeric))
        frame = self._table.frame
        return frame.map_partitions(score, meta=score(frame._meta), enforce_metadata=False)

    def _each(
        self, table: Dataset, work: Callable[[Chunk], Any], with_original: bool = False
    ) -> Iterator[Any]:
        return iter(self._scorer.chunks(table, with_original).map(work))

    def _probabilities(self, table: Dataset) -> pd.DataFrame:
        scorer, index = self._scorer, _index(table)
        parts = self._each(table, lambda chunk: scorer.posteriors(chunk)[0])
        found = _joined(parts, None if index is None else len(index))
        states = pd.Index(scorer.target.states, name=scorer.target.name)
        return pd.DataFrame(found, index, states, copy=False)

    def _decisions(self, costs: Array | None, table: Dataset) -> pd.Series:
        scorer, target, index = self._scorer, self._scorer.target, _index(table)
        codes = _joined(self._each(table, lambda chunk: decide(scorer.posteriors(chunk)[0], costs)))
        return pd.Series(self._labels(table, codes), index, name=target.name)

    def _means(self, table: Dataset) -> pd.Series:
        found = _joined(self._each(table, lambda chunk: self._scorer.summaries(chunk, None)[0]))
        return pd.Series(found[:, 0], _index(table), name=self._scorer.target.name)

    def _intervals(self, level: float, table: Dataset) -> pd.DataFrame:
        found = _joined(self._each(table, lambda chunk: self._scorer.summaries(chunk, level)[0]))
        return pd.DataFrame(found, _index(table), list(SUMMARIES), copy=False)

    def _labels(self, table: Dataset, codes: Array) -> Any:
        """In the type of the target's own column, if the table has one with a type."""
        target = self._scorer.target
        own = self._scorer.found_columns.get(target.name)
        if own is not None and isinstance(table, ArrowTable):
            return decoded_like(table.example(own), target, codes, self._has_gaps)
        if own is not None and isinstance(table, FrameTable) and not table.paths:
            column = table.frame.iloc[:, table.names.index(own)]
            return decoded_like(column, target, codes, self._has_gaps)
        return decoded(target, codes, self._has_gaps)

    def _log_likelihoods(self, table: Dataset) -> pd.Series:
        found = _joined(self._each(table, self._scorer.log_probabilities))
        return pd.Series(found, _index(table), name="log_likelihood")

    def _imputed(self, table: Dataset) -> pd.DataFrame:
        scorer, model = self._scorer, self._solver.model
        is_frame = isinstance(table, FrameTable)
        parts = self._each(table, lambda c: (scorer.completions(c), c.original), not is_frame)
        completions, originals = zip(*parts, strict=True)
        if not isinstance(table, FrameTable):
            frame = as_frame(originals)
            names = list(frame.columns)
        elif table.paths:
            frame, names = table.frame.reset_index(drop=True).infer_objects(), table.names
        else:
            frame, names = table.frame.copy(), table.names
        filled, numbers = (
            np.hstack(e) if len(e) > 1 else e[0] for e in zip(*completions, strict=True)
        )
        places = {name: at for at, name in reversed(list(enumerate(names)))}
        for name, column in scorer.columns.items():
            variable, at = model[name].variable, places[column]
            cells, own = frame.iloc[:, at], filled[model.positions[name]]
            if self._is_lazy and variable.bins and pd.api.types.is_numeric_dtype(cells):
                cells = as_text(cells)  # in every partition, whether or not it has a gap
            if variable.is_continuous:
                measured = numbers[model.continuous[model.positions[name]]]
                cells = with_numbers_filled(cells, measured, self._is_lazy or (own >= 0).any())
            elif (own >= 0).any():
                cells = with_gaps_filled(cells, variable, own)
            frame.isetitem(at, cells)
        return _with_levels_put_back(frame, self._width)


def _with_levels_put_back(frame: pd.DataFrame, width: int | None) -> pd.DataFrame:
    """The columns past the input's own came from its index."""
    if width is None or width == frame.shape[1]:
        return frame
    levels = [
        frame[name] if name in frame.columns[width:] else frame.index.get_level_values(at)
        for at, name in enumerate(frame.index.names)
    ]
    return frame.iloc[:, :width].set_index(levels)


def _as_columns(numbers: Array) -> list[Any]:
    return [pa.array(each, from_pandas=True) for each in np.ascontiguousarray(numbers.T)]


def _on_partition(
    answer: Callable[[Dataset], Any], opener: Callable[[pd.DataFrame], Dataset], part: pd.DataFrame
) -> Any:
    return answer(opener(part))


def _index(table: Dataset) -> pd.Index | None:
    """The caller's own labels for the rows. A file has none."""
    return table.frame.index if isinstance(table, FrameTable) and not table.paths else None


def _joined(parts: Iterator[Array], rows: int | None = None) -> Array:
    """End to end. Where the rows are known, no part need wait for the others."""
    first = next(parts)
    if rows is None or rows == len(first):
        rest = list(parts)
        return np.concatenate([first, *rest]) if rest else first
    whole, done = np.empty((rows, *first.shape[1:]), first.dtype), len(first)
    whole[:done] = first
    for part in parts:
        whole[done : done + len(part)] = part
        done += len(part)
    return whole
