"""Rows that are already in memory."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnkit.data.columns import Column, column_of, column_of_numbers, measurements_in
from bnkit.data.output import as_arrow
from bnkit.data.overview import Overviews, WholeTable, overview_of
from bnkit.data.streams import LocalStream
from bnkit.data.table import Chunk, ColumnFinder, Places, rows_in_a_chunk
from bnkit.model.labels import folded, name_of
from bnkit.runtime.progress import report_progress
from bnkit.runtime.threads import even_spans


def describe_index(label: Any) -> str:
    return f"row {label.item() if isinstance(label, np.generic) else label!r}"


def column_names(frame: Any, expected: Collection[str]) -> list[str]:
    known = set(map(folded, expected)) if frame.columns.nlevels > 1 else set()
    return [name_of(key, known) for key in frame.columns]


def frame_overviews(frame: pd.DataFrame, names: Sequence[str]) -> Overviews:
    found, header = Overviews(), pa.array(names, pa.string())
    for _, cells in frame.items():
        values = [] if pd.api.types.is_numeric_dtype(cells) else cells.tolist()
        texts = pa.array([value for value in values if isinstance(value, str)], pa.string())
        found.append(overview_of(header, texts))
    return found


class FrameTable:
    paths: frozenset[Path] = frozenset()

    def __init__(
        self,
        frame: pd.DataFrame,
        label: str = "the data",
        expected: Collection[str] = (),
        decimal: str | None = None,
        describe: Callable[[Any], str] = describe_index,
    ) -> None:
        self.frame, self.label, self._describe = frame, label, describe
        names = self.names = column_names(frame, expected)
        self.whole = WholeTable(lambda: [frame_overviews(frame, names)], decimal)

    @cached_property
    def original(self) -> pa.Table:
        """All rows at once, so that each column has one type in every chunk."""
        return as_arrow(self.frame)

    def chunks(
        self, names: Sequence[str], with_original: bool = False, results: int = 0
    ) -> LocalStream:
        finder, frame = ColumnFinder(self.names, self.label), self.frame
        positions = {name: finder.require(name) for name in names}
        every = [cells for _, cells in frame.items()] if 4 * len(names) > len(self.names) else None
        series = {name: every[at] if every else frame.iloc[:, at] for name, at in positions.items()}
        original = self.original if with_original else None

        def column_in(name: str, cells: pd.Series) -> Column:
            return self.whole.with_decimal_mark(column_of(cells), positions[name])

        # A categorical is coded already, and slicing its codes is free.
        coded = {
            name: column_in(name, cells)
            for name, cells in series.items()
            if isinstance(cells.dtype, pd.CategoricalDtype)
        }

        measured = {
            name: numbers
            for name, cells in series.items()
            if name not in coded and (numbers := measurements_in(cells)) is not None
        }

        def each_span() -> Iterator[slice]:
            for span in even_spans(len(frame), rows_in_a_chunk(len(names) + results)) or [
                slice(0, 0)
            ]:
                yield span
                report_progress(f"Reading {self.label}", span.stop, len(frame))

        def column_at(name: str, span: slice) -> Column:
            if name in coded:
                return coded[name].take(span)
            if name in measured:
                return column_of_numbers(measured[name][span])
            return column_in(name, series[name].iloc[span])

        def chunk_at(span: slice) -> Chunk:
            columns = {name: column_at(name, span) for name in series}
            places = Places(self._describe, frame.index[span])
            return Chunk(columns, places, original=None if original is None else original[span])

        return LocalStream(each_span).map(chunk_at)
