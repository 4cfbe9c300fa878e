"""A text table's separator and header, and the line on which a record or a fault is."""

import csv
import io
import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from bnkit.data.headers import MOST_TITLE_ROWS, Header, find_header, require_one_header
from bnkit.errors import DataError
from bnkit.model.numerals import number_of

_SEPARATORS = ",;\t|"

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}

MOST_ROW_BYTES = 2**26
csv.field_size_limit(max(csv.field_size_limit(), MOST_ROW_BYTES))

_UNCLOSED = 'a quote (") opens a cell here and is not closed'


@dataclass(frozen=True)
class Layout:
    """Enough to read the file again, which is how a message finds its line."""

    path: Path
    label: str
    encoding: str
    separator: str = ","
    header_lines: int = 0
    width: int = 0
    keeps_empty_rows: bool = False

    @property
    def ignores_empty_lines(self) -> bool:
        """An empty line is no row, except in a table of one column, whose rows have no separator."""
        return self.keeps_empty_rows and self.width > 1

    @property
    def compression(self) -> str | None:
        return _COMPRESSIONS.get(self.path.suffix.lower())

    def open_text(self, errors: str = "strict") -> io.TextIOWrapper:
        stream = pa.input_stream(pa.OSFile(str(self.path)), self.compression)
        return io.TextIOWrapper(stream, self.encoding, errors, newline="")

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """The records that Arrow yields, each with its first line."""
        with self.open_text("replace") as text:
            reader = csv.reader(
                itertools.islice(text, self.header_lines, None), delimiter=self.separator
            )
            line = self.header_lines + 1
            try:
                for cells in reader:
                    is_yielded = len(cells) == self.width or not (cells or self.ignores_empty_lines)
                    if is_yielded or "".join(cells).strip():
                        yield line, cells
                    line = self.header_lines + reader.line_num + 1
            except csv.Error:
                raise DataError(f"{self.label}:{line}: {_UNCLOSED}") from None

    def require_closed_quotes(self) -> None:
        with self.open_text("replace") as text:
            lines = itertools.islice(text, self.header_lines, None)
            reader = csv.reader(lines, delimiter=self.separator, strict=True)
            while True:
                before = reader.line_num
                try:
                    if next(reader, None) is None:
                        return
                except csv.Error:
                    if reader.line_num > before + 1:
                        raise DataError(
                            f"{self.label}:{self.header_lines + before + 1}: {_UNCLOSED}"
                        ) from None

    def __call__(self, record: int) -> str:
        line, _ = next(itertools.islice(self.records(), record, None), ("?", None))
        return f"{self.label}:{line}"

    def fault(self, error: Exception) -> DataError:
        """The cause and the line, for a file that Arrow or the decoder gave up on."""
        try:
            for line, cells in self.records():
                if "\ufffd" in "".join(cells) and "utf" in str(error).lower():
                    return DataError(
                        f"{self.label}:{line}: this is not {self.encoding} text; save it as UTF-8, "
                        "or pass encoding='cp1252' or encoding='utf-16'. If it is not a text file "
                        "at all, export it as CSV or Parquet"
                    )
                if cells and self.width and len(cells) != self.width:
                    advice = f"; {_UNCLOSED}" if "\n" in cells[-1] else ""
                    return DataError(
                        f"{self.label}:{line}: this row has {len(cells)} cells, but the header on "
                        f"line {self.header_lines} has {self.width}{advice}"
                    )
        except (OSError, UnicodeError):
            pass
        if "straddl" in str(error):
            return DataError(f"{self.label} has a row of over {MOST_ROW_BYTES >> 20} MB")
        return DataError(f"cannot read {self.label}: {error}")


def find_layout(
    path: Path, label: str, expected: Collection[str], encoding: str, keeps_empty_rows: bool
) -> tuple[Layout, list[str], list[str]]:
    """The layout, the columns' names, and the first lines, from which those were found."""
    layout = Layout(path, label, encoding)
    try:
        with layout.open_text() as text:
            lines = iter(lambda: text.readline(MOST_ROW_BYTES), "")
            head = list(itertools.islice(lines, 2 * MOST_TITLE_ROWS))
    except (OSError, UnicodeError) as error:
        raise layout.fault(error) from None
    if not "".join(head).strip("\ufeff \t\r\n"):
        raise DataError(f"{label} is empty")
    if "\0" in head[0]:
        raise DataError(
            f"{label}:1: this is not {encoding} text; if it is UTF-16, pass encoding='utf-16'. If "
            "it is not a text file at all, export it as CSV or Parquet"
        )
    head[0] = head[0].removeprefix("\ufeff")
    readings = (_read_head(head, separator, expected) for separator in _SEPARATORS)
    best = max(readings, key=lambda reading: reading.merit)
    require_one_header(best.header, label, best.last_lines)
    layout = replace(
        layout,
        separator=best.separator,
        header_lines=best.last_lines[best.header.position],
        width=len(best.names),
        keeps_empty_rows=keeps_empty_rows,
    )
    return layout, [name.strip() for name in best.names], head


class _Reading(NamedTuple):
    merit: tuple[int, ...]
    separator: str
    header: Header
    names: list[str]
    last_lines: list[int]  # of each row


def _read_head(head: list[str], separator: str, expected: Collection[str]) -> _Reading:
    """How well a separator explains the first lines, and the header that it gives."""
    reader, rows, ends = csv.reader(head, delimiter=separator), [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # an endless cell, which the reader proper will report
        rows, ends = rows or [[""]], ends or [1]
    header = find_header(rows, expected)
    names, body = rows[header.position], rows[header.position :]
    agreeing = sum(len(row) == len(names) for row in body)
    # A single column of decimal commas is no table of whole numbers under a title.
    has_names = not header.position or any(number_of(name) is None for name in names)
    is_split = len(names) > 1 and has_names
    is_table = is_split and 2 * agreeing > sum(map(bool, body))
    merit = header.hits, is_table, is_split, agreeing, len(names)
    return _Reading(merit, separator, header, names, ends)
