"""Tables that Arrow holds or reads a batch at a time: Parquet, Feather, polars."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnkit.data.columns import Column, column_of
from bnkit.data.output import as_frame, plainly_typed, unused_name
from bnkit.data.overview import Overview, Overviews, WholeTable, overview_of
from bnkit.data.streams import LocalStream
from bnkit.data.table import Chunk, ColumnFinder, Places, describe_row, rows_in_a_chunk
from bnkit.errors import DataError
from bnkit.model.numerals import in_order
from bnkit.runtime.progress import report_progress
from bnkit.runtime.threads import spans

_NAMELESS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")

# The columns at some positions, in tables of at most so many rows.
Batches = Callable[[list[int], int], Iterable[pa.Table]]


class ArrowTable:
    def __init__(
        self,
        schema: pa.Schema,
        batches: Batches,
        label: str,
        decimal: str | None,
        paths: frozenset[Path] = frozenset(),
    ) -> None:
        self.label, self.paths, self._schema, self._batches = label, paths, schema, batches
        self._stored_at = [
            at for at, name in enumerate(schema.names) if not _NAMELESS_INDEX.fullmatch(name)
        ]
        self.names = [schema.names[at] for at in self._stored_at]
        self.whole = WholeTable(self._overviews, decimal)
        described = (schema.pandas_metadata or {}).get("columns", ())
        self._categoricals = {c["name"] for c in described if c["pandas_type"] == "categorical"}

    def chunks(
        self, names: Sequence[str], with_original: bool = False, results: int = 0
    ) -> LocalStream:
        finder = ColumnFinder(self.names, self.label)
        positions = {name: finder.require(name) for name in names}
        needed = sorted({self._stored_at[at] for at in positions.values()})
        read = list(range(len(self._schema))) if with_original else needed
        within = {stored: at for at, stored in enumerate(read)}

        def chunk_of(block: tuple[pa.Table, int]) -> Chunk:
            cells, first = block
            columns = {
                name: self._column(cells.column(within[self._stored_at[at]]), at)
                for name, at in positions.items()
            }
            places = Places(partial(describe_row, self.label), first + 1 + np.arange(len(cells)))
            return Chunk(columns, places, original=_with_index(cells) if with_original else None)

        return LocalStream(lambda: self._blocks(read, rows_in_a_chunk(len(read) + results))).map(
            chunk_of
        )

    def to_frame(self) -> pd.DataFrame:
        [(cells, _)] = self._blocks(self._stored_at, sys.maxsize)
        frame = as_frame([cells])
        for at, (_, column) in enumerate(frame.items()):
            frame.isetitem(at, self._with_levels(column, at))
        return frame

    def example(self, name: str) -> pd.Series:
        """A column of that one's type, with no rows."""
        kind = self._schema.field(self._stored_at[self.names.index(name)]).type
        if _is_text(kind):
            return pd.Series([], dtype="string")
        return plainly_typed(pa.chunked_array([], kind)).to_pandas()

    def _with_levels(self, cells: pd.Series, position: int) -> pd.Series:
        """A dictionary's order and unused entries are accidents, unless it is ordered or pandas'."""
        field = self._schema.field(self._stored_at[position])
        if (
            not pa.types.is_dictionary(field.type)
            or field.type.ordered
            or field.name in self._categoricals
        ):
            return cells
        if not _is_text(field.type):
            return cells.astype(object)
        used = cells.cat.remove_unused_categories()
        return used.cat.reorder_categories(in_order(used.cat.categories))

    def _column(self, cells: Any, position: int) -> Column:
        series = plainly_typed(cells).to_pandas(integer_object_nulls=True)
        column = column_of(self._with_levels(series.rename(self.names[position]), position))
        return self.whole.with_decimal_mark(column, position)

    def _blocks(self, read: list[int], rows: int) -> Iterator[tuple[pa.Table, int]]:
        first = 0
        try:
            for cells in self._batches(read, rows):
                yield cells, first
                first += len(cells)
                report_progress(f"Reading {self.label}", first)
        except (pa.ArrowException, OSError) as error:
            raise DataError(f"cannot read {self.label}: {error}") from None
        if not first:
            yield self._schema.empty_table().select(read), 0

    def _overviews(self) -> Iterator[Overviews]:
        header = pa.array(self.names, pa.string())
        for cells, _ in self._blocks(self._stored_at, rows_in_a_chunk(len(self.names))):
            yield Overviews(
                overview_of(header, column) if _is_text(column.type) else Overview()
                for column in cells.columns
            )


def _is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(kind in (pa.string(), pa.large_string(), pa.string_view()))


def _with_index(cells: pa.Table) -> pa.Table:
    names: list[str] = []
    for name in cells.column_names:
        is_index = _NAMELESS_INDEX.fullmatch(name)
        names.append(unused_name("index", [*cells.column_names, *names]) if is_index else name)
    return cells.rename_columns(names)


def _in_pieces(table: pa.Table, read: list[int], rows: int) -> Iterator[pa.Table]:
    return (table.select(read)[span] for span in spans(len(table), rows))


def open_arrow(data: Any, decimal: str | None) -> ArrowTable:
    """Anything that offers Arrow's stream, as a polars DataFrame does."""
    table = data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)
    return ArrowTable(table.schema, partial(_in_pieces, table), "the data", decimal)


def open_feather(path: Path, label: str, decimal: str | None) -> ArrowTable:
    def batches(read: list[int], rows: int) -> Iterator[pa.Table]:
        with pa.OSFile(str(path)) as file:
            reader = pa.ipc.open_file(file)
            for number in range(reader.num_record_batches):
                yield from _in_pieces(pa.table(reader.get_batch(number)), read, rows)

    schema = _schema_of(path, label, lambda file: pa.ipc.open_file(file).schema)
    return ArrowTable(schema, batches, label, decimal, frozenset([path]))


def open_parquet(
    path: Path, label: str, decimal: str | None, constants: Mapping[str, str | None]
) -> ArrowTable:
    """`constants` are the columns that a partitioned folder keeps in its subfolders' names."""
    import pyarrow.parquet

    schema = stored = _schema_of(path, label, pyarrow.parquet.read_schema)
    for name in constants:
        if name not in stored.names:
            schema = schema.append(pa.field(name, pa.string()))

    def batches(read: list[int], rows: int) -> Iterator[pa.Table]:
        names = [schema.names[at] for at in read]
        in_file = [name for name in names if name in stored.names]
        with pa.OSFile(str(path)) as file:
            reader = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
            for batch in reader.iter_batches(rows, columns=in_file):
                cells = pa.Table.from_batches([batch])
                for name in names[len(in_file) :]:
                    same = pa.repeat(pa.scalar(constants[name], pa.string()), len(batch))
                    cells = cells.append_column(name, same)
                yield cells

    return ArrowTable(schema, batches, label, decimal, frozenset([path]))


def _schema_of(path: Path, label: str, read: Callable[[Any], pa.Schema]) -> pa.Schema:
    try:
        with pa.OSFile(str(path)) as file:
            return read(file)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"cannot read {label}: {error}") from None
