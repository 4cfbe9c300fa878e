"""A sheet of an Excel or OpenDocument workbook."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError

from bnkit.data.columns import Column, column_of
from bnkit.data.frames import FrameTable, frame_overviews
from bnkit.data.headers import (
    MOST_TITLE_ROWS,
    Header,
    find_header,
    is_repeated_header,
    require_one_header,
)
from bnkit.data.output import as_arrow
from bnkit.data.streams import LocalStream
from bnkit.data.table import Chunk, Expected, describe_row
from bnkit.data.totals import require_no_totals
from bnkit.data.unsaved_cells import unsaved_cells
from bnkit.errors import DataError, listing, suggestion
from bnkit.model.labels import label_of
from bnkit.model.options import Reading


class SheetTable(FrameTable):
    def __init__(
        self,
        path: Path,
        label: str,
        expected: Expected,
        reading: Reading,
        keeps_empty_rows: bool,
    ) -> None:
        try:
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            sheet, header = _choose_sheet(book, label, expected, reading.sheet)
            rows = _rows(book, sheet)
        except (CalamineError, OSError) as error:
            raise DataError(f"cannot read {label}: {error}") from None
        require_one_header(header, label, range(1, len(rows) + 1))
        _fill_in(rows, unsaved_cells(path, sheet))
        names = _texts(rows[header.position])
        cases = dict(enumerate(rows[header.position + 1 :], start=header.position + 2))
        texts = {number: _texts(row) for number, row in cases.items()}
        blank = [] if keeps_empty_rows else [n for n, row in texts.items() if not any(row)]
        headers = [number for number, row in texts.items() if row == names]
        if headers:
            others = pd.DataFrame([row for row in texts.values() if row != names], columns=names)
            place = partial(describe_row, label, headers[0])
            if not is_repeated_header(names, frame_overviews(others, names), expected, place):
                headers = []
        for number in [*blank, *headers]:
            del cases[number]
        frame = pd.DataFrame(list(cases.values()), list(cases), names, dtype=object)
        super().__init__(frame, label, (), reading.decimal, partial(describe_row, label))
        self.paths = frozenset([path])
        self._dropped = +Counter({"blank": len(blank), "repeated headers": len(headers)})
        if cases and not keeps_empty_rows:
            last = max(cases)
            require_no_totals(texts[last], self._whole_column, partial(describe_row, label, last))

    def _whole_column(self, position: int) -> list[Column]:
        return [self.whole.with_decimal_mark(column_of(self.frame.iloc[:, position]), position)]

    @cached_property
    def original(self) -> pa.Table:
        return as_arrow(self.frame.reset_index(drop=True))

    def chunks(
        self, names: Sequence[str], with_original: bool = False, results: int = 0
    ) -> LocalStream:
        def with_dropped(chunk: Chunk) -> Chunk:
            is_first = chunk.places.rows[:1].equals(self.frame.index[:1])
            return chunk._replace(dropped=self._dropped) if is_first else chunk

        return super().chunks(names, with_original, results).map(with_dropped)


def _rows(book: Any, sheet: str, count: int | None = None) -> list[list[Any]]:
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
    rows = cells.to_python(False, count, preserve_errors=True, empty_as_none=True)
    return [list(map(_value, row)) for row in rows]


def _value(cell: Any) -> Any:
    """An error is its text, as in a CSV. A workbook stores whole numbers as floats."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return cell.value if type(cell) is CellError else cell


def _texts(row: list[Any]) -> list[str]:
    return ["" if cell is None else label_of(cell).strip() for cell in row]


def _fill_in(rows: list[list[Any]], cells: dict[tuple[int, int], str]) -> None:
    if not cells:
        return
    height, width = (1 + max(indices) for indices in zip(*cells, strict=True))
    rows += [[] for _ in range(height - len(rows))]
    width = max(width, len(rows[0]))
    for row in rows:
        row += [None] * (width - len(row))
    for (down, across), text in cells.items():
        rows[down][across] = text


def _choose_sheet(
    book: Any, label: str, expected: Collection[str], chosen: str | None
) -> tuple[str, Header]:
    """The one sheet that has the most of the expected columns, and its header."""
    if chosen is not None and chosen not in book.sheet_names:
        raise DataError(f"{label} has no sheet {chosen!r}{suggestion(chosen, book.sheet_names)}")
    found = {}
    for sheet in book.sheet_names if chosen is None else [chosen]:
        if rows := _rows(book, sheet, 2 * MOST_TITLE_ROWS):
            found[sheet] = find_header(list(map(_texts, rows)), expected)
    if not found:
        raise DataError(f"{label} is empty")
    most = max(header.hits for header in found.values())
    best = [sheet for sheet, header in found.items() if header.hits == most]
    if len(best) > 1:
        raise DataError(
            f"{label}: the data could be on {listing(map(repr, best))}; set sheet to one"
        )
    return best[0], found[best[0]]
