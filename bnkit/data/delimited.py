"""CSV and its relatives, streamed through Arrow with every cell kept as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as compute
import pyarrow.csv

from bnkit.data.columns import Column, Values, column_of_numbers, narrowed
from bnkit.data.headers import is_repeated_header
from bnkit.data.overview import Overviews, WholeTable, overview_of
from bnkit.data.streams import LocalStream
from bnkit.data.table import Chunk, ColumnFinder, Expected, Places, rows_in_a_chunk
from bnkit.data.text_layout import MOST_ROW_BYTES, find_layout
from bnkit.data.totals import require_no_totals
from bnkit.model.labels import folded
from bnkit.model.options import Reading
from bnkit.runtime.arrays import Array
from bnkit.runtime.progress import report_progress
from bnkit.runtime.threads import in_parallel, spans

_BLOCK_BYTES = 2**20
_MOST_BLOCKS_IN_A_CHUNK = 32
_TEXT = pa.dictionary(pa.int32(), pa.string())
_GAPS = pa.array(["", "NA", "?", "N/A", "NULL", "null"])
_DOUBTFUL = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_MOST_SPELLINGS = 1000  # no column with more gets its states from the data


class _Block(NamedTuple):
    cells: pa.Table
    first: int  # the number of its first record
    blank_lines: int  # that were passed over


class DelimitedTable:
    def __init__(
        self,
        path: Path,
        label: str,
        expected: Expected,
        reading: Reading,
        keeps_empty_rows: bool,
    ) -> None:
        self.label, self.paths, self._expected = label, frozenset([path]), expected
        self._layout, self.names, head = find_layout(
            path, label, expected, reading.encoding, keeps_empty_rows
        )
        self.whole = WholeTable(self._overviews, reading.decimal, self._layout.separator)
        self._variables = {folded(name): variable for name, variable in expected.items()}
        self._quotes_are_closed = False
        self._block_bytes = min(max(_BLOCK_BYTES, 64 * max(map(len, head))), MOST_ROW_BYTES)
        self._has_rows = len(head) > self._layout.header_lines

    def chunks(
        self, names: Sequence[str], with_original: bool = False, results: int = 0
    ) -> LocalStream:
        finder = ColumnFinder(self.names, self.label)
        positions = {name: finder.require(name) for name in names}

        def chunk_of(block: _Block) -> Chunk:
            cells, records = block.cells, block.first + np.arange(len(block.cells))
            self._require_closed_quotes(cells)
            blank = self._rows_of(cells, [""] * len(self.names), not self._layout.keeps_empty_rows)
            headers = self._repeated_headers(cells, records)
            if len(blank) or len(headers):
                kept = np.delete(np.arange(len(cells)), np.concatenate([blank, headers]))
                cells, records = cells.take(kept), records[kept]
            if len(cells) and not self._layout.keeps_empty_rows:
                last_row = [column[-1].as_py() for column in cells.columns]
                require_no_totals(last_row, self._whole_column, lambda: self._layout(records[-1]))
            dropped = {"blank": block.blank_lines + len(blank), "repeated headers": len(headers)}
            return Chunk(
                {name: self._column(cells, at) for name, at in positions.items()},
                Places(self._layout, records),
                +Counter(dropped),
                self._as_read(cells) if with_original else None,
            )

        measured = {
            name
            for name, variable in self._variables.items()
            if variable and variable.is_continuous
        }
        coded = {at for name, at in positions.items() if folded(name) not in measured}
        return LocalStream(lambda: self._blocks(coded, results)).map(chunk_of)

    def _whole_column(self, position: int) -> Iterator[Column]:
        for cells, _, _ in self._blocks({position}, 0):
            blank = self._rows_of(cells, [""] * len(self.names), True)
            yield self._column(cells, position).take(np.delete(np.arange(len(cells)), blank))

    def _as_read(self, cells: pa.Table) -> pa.Table:
        return pa.table([column.cast(pa.string()) for column in cells.columns], names=self.names)

    def _overviews(self) -> Iterator[Overviews]:
        header = pa.array(self.names, pa.string())

        def of_block(block: _Block) -> Overviews:
            cells, like_header = block.cells, self._rows_of(block.cells, self.names)
            if len(like_header):
                cells = cells.take(np.delete(np.arange(len(cells)), like_header))
            return Overviews(overview_of(header, column) for column in cells.columns)

        return in_parallel(of_block, self._blocks(set(), 0))

    def _blocks(self, coded: set[int], results: int) -> Iterator[_Block]:
        """Tables of about a chunk's size, in which the `coded` columns are dictionaries."""
        types = {str(at): _TEXT if at in coded else pa.string() for at in range(len(self.names))}
        schema, size = pa.schema(types), rows_in_a_chunk(len(types) + results)
        blank_lines: list[int] = []
        batches, first, rows, counted = [], 0, 0, 0
        for batch in self._batches(schema, blank_lines):
            batches.append(batch)
            rows += len(batch)
            if rows >= size or len(batches) >= _MOST_BLOCKS_IN_A_CHUNK:
                cells = pa.Table.from_batches(batches)
                for span in spans(rows, 2 * size):
                    yield _Block(cells[span], first + span.start, len(blank_lines) - counted)
                    counted = len(blank_lines)
                batches, first, rows = [], first + rows, 0
        yield _Block(pa.Table.from_batches(batches, schema), first, len(blank_lines) - counted)

    def _batches(self, schema: pa.Schema, blank_lines: list[int]) -> Iterator[pa.RecordBatch]:
        """A row must fit in Arrow's block, so a longer one starts the file again with larger ones."""
        layout, given = self._layout, 0
        while self._has_rows:
            block_bytes, read = self._block_bytes, 0
            blank_lines.clear()
            try:
                file = pa.OSFile(str(layout.path))
                size = None if layout.compression else file.size()
                reader = self._open(file, schema, block_bytes, blank_lines)
                for count, batch in enumerate(reader, start=1):
                    if read + len(batch) > given:
                        yield batch.slice(max(given - read, 0))
                    read += len(batch)
                    given = max(given, read)
                    report_progress(f"Reading {self.label}", count * block_bytes, size)
                return
            except (pa.ArrowException, OSError, UnicodeError) as error:
                if "straddl" not in str(error) or block_bytes >= MOST_ROW_BYTES:
                    raise layout.fault(error) from None
                self._block_bytes = MOST_ROW_BYTES

    def _open(self, file: Any, schema: pa.Schema, block_bytes: int, blank_lines: list[int]) -> Any:
        layout = self._layout

        def on_ragged(row: Any) -> str:
            if row.text.replace(layout.separator, "").strip():
                return "error"
            blank_lines.append(row.number)
            return "skip"

        return pyarrow.csv.open_csv(
            pa.input_stream(file, layout.compression),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=block_bytes,
                skip_rows=layout.header_lines,
                column_names=schema.names,
                encoding=layout.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=layout.ignores_empty_lines,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=schema),
        )

    def _column(self, cells: pa.Table, position: int) -> Column:
        if (numbers := self._numbers(cells.column(position), position)) is not None:
            return column_of_numbers(numbers)
        merged = cells.column(position).combine_chunks()
        merged = merged if merged.type == _TEXT else merged.dictionary_encode()
        values = np.array(merged.dictionary.to_pylist(), object)
        column = Column(narrowed(merged.indices.to_numpy(), len(values)), Values(values))
        return self.whole.with_decimal_mark(column, position)

    def _numbers(self, texts: Any, position: int) -> Array | None:
        """All at once, where they are plain and their spelling cannot matter. A gap is NaN."""
        if texts.type == _TEXT:
            variable = self._variables.get(folded(self.names[position]))
            most = max((len(part.dictionary) for part in texts.chunks), default=0)
            if most <= _MOST_SPELLINGS or (variable and variable.codes):
                return None
            texts = texts.cast(pa.string())
        short = texts.filter(compute.less_equal(compute.binary_length(texts), len("-999.999")))
        if compute.any(compute.is_in(short, _GAPS)).as_py():
            texts = compute.if_else(compute.is_in(texts, _GAPS), None, texts)
        try:
            numbers = texts.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        is_doubtful = compute.any(compute.match_substring_regex(short, _DOUBTFUL)).as_py()
        if not len(texts) or (is_doubtful and self.whole.decimal_mark(position) != "."):
            return None
        return np.asarray(numbers.to_numpy())

    def _repeated_headers(self, cells: pa.Table, records: Array) -> Array:
        rows = self._rows_of(cells, self.names)
        if len(rows) and is_repeated_header(
            self.names,
            self.whole.overviews(),
            self._expected,
            lambda: self._layout(records[rows[0]]),
        ):
            return rows
        return rows[:0]

    def _rows_of(self, cells: pa.Table, texts: Sequence[str], is_wanted: bool = True) -> Array:
        """The rows that hold just these texts."""
        rows = np.arange(len(cells) if is_wanted else 0)
        for text, column in zip(texts, cells.columns, strict=True):
            if not len(rows):
                break
            column = column if len(rows) == len(cells) else column.take(rows)
            found = compute.utf8_trim(column.cast(pa.string()), " \t\xa0\ufeff")
            rows = rows[compute.equal(found, text).to_numpy()]
        return rows

    def _require_closed_quotes(self, cells: pa.Table) -> None:
        """Arrow lets a stray quote swallow whole rows, so a cell with several lines needs a look."""
        for column in () if self._quotes_are_closed else cells.columns:
            texts = (
                [part.dictionary for part in column.chunks]
                if column.type == _TEXT
                else column.chunks
            )
            has_lines = compute.match_substring_regex(
                pa.chunked_array(texts, pa.string()), "[\r\n]"
            )
            if compute.any(has_lines).as_py():
                self._layout.require_closed_quotes()
                self._quotes_are_closed = True
                return
