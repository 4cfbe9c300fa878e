"""Results to a CSV, TSV or Parquet file, a chunk at a time, and whole or not at all."""

import gzip
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as compute
import pyarrow.csv

from bnkit.errors import DataError
from bnkit.model.labels import label_of
from bnkit.model.numerals import PATTERNS
from bnkit.runtime.atomic import FilePath, as_path, replacing

_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
_FORMULA = r"(?s)^[=+\-@\t\r]."


def as_arrow(frame: pd.DataFrame, keeps_index: bool | None = None) -> pa.Table:
    """An Arrow table from a DataFrame, with its index unless that only counts the rows."""
    index, names = frame.index, [label_of(name) for name in frame.columns]
    columns = [_as_array(cells) for _, cells in frame.items()]
    if keeps_index is None:
        keeps_index = any(index.names) or not index.equals(pd.RangeIndex(len(index)))
    for level in reversed(range(index.nlevels if keeps_index else 0)):
        name = "index" if index.names[level] is None else label_of(index.names[level])
        cells = _as_array(pd.Series(index.get_level_values(level)))
        if name not in names or not cells.equals(columns[names.index(name)]):
            names, columns = [unused_name(name, names), *names], [cells, *columns]
    return pa.table(columns, names=names)


def as_frame(parts: Sequence[pa.Table]) -> pd.DataFrame:
    """A DataFrame in which whole numbers stay whole, even beside gaps."""
    tables = (pa.table(list(map(plainly_typed, p.columns)), names=p.column_names) for p in parts)
    frames = [table.to_pandas(integer_object_nulls=True) for table in tables]
    frame = pd.concat(frames, ignore_index=True)
    for at, (_, cells) in enumerate(frame.items()):
        if cells.dtype == object and pd.api.types.infer_dtype(cells) in ("integer", "boolean"):
            frame.isetitem(at, pd.array(cells.tolist()))
    return frame


def plainly_typed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """pandas takes no dictionary with unsigned codes, as polars has, or of its own intervals."""
    if not pa.types.is_dictionary(cells.type):
        return cells
    kind, is_ordered = cells.type.value_type, cells.type.ordered
    if not isinstance(kind, pa.BaseExtensionType):
        return cells.cast(pa.dictionary(pa.int32(), kind, is_ordered))
    parts = [
        pa.DictionaryArray.from_arrays(
            part.indices, list(map(label_of, part.dictionary.to_pandas())), ordered=is_ordered
        )
        for part in cells.chunks
    ]
    return pa.chunked_array(parts, pa.dictionary(cells.type.index_type, pa.string(), is_ordered))


def unused_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _as_array(cells: pd.Series) -> Any:
    """Objects of one type keep it. A mixture, or a type that Arrow lacks, becomes text."""
    kinds = set(map(type, cells.dropna())) if cells.dtype == object else set()
    if len(kinds) <= 1 or kinds == {int, float}:
        with suppress(pa.ArrowException, OverflowError):
            array = pa.array(cells, from_pandas=True)
            kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
            if not isinstance(kind, pa.BaseExtensionType):
                return array.cast(pa.string()) if array.type == pa.null() else array
    texts = cells.astype(object).map(label_of, na_action="ignore")
    return pa.array(texts, pa.string(), from_pandas=True)


def is_parquet(path: FilePath) -> bool:
    return as_path(path).suffix.lower() in (".parquet", ".pq")


def write_rows(path: FilePath, parts: Iterable[pa.Table], inputs: Collection[Path]) -> int:
    """Write the parts, which must have the same columns, and return the number of rows."""
    name = as_path(path).name.lower()
    suffix, rows = Path(name.removesuffix(".gz")).suffix, 0
    if suffix not in _SEPARATORS and not is_parquet(path):
        raise DataError(
            f"cannot write {path}: its name must end in .csv, .tsv (also .gz) or .parquet"
        )
    above = as_path(path).resolve().parents
    if is_parquet(path) and any(other.resolve() in above for other in inputs):
        raise DataError(f"{path} would become a part of the input's folder; name a file outside it")
    with replacing(path, inputs) as file, ExitStack() as stack:
        writer, names = None, []
        for part in parts:
            part = _decoded(part)
            if suffix in _SEPARATORS:
                guarded = _as_text(pa.array(part.column_names)).to_pylist()
                part = pa.table([_as_text(column) for column in part.columns], names=guarded)
            if writer is None:
                writer = _open_writer(stack, file, name, _SEPARATORS.get(suffix), part.schema)
                names, schema = part.column_names, part.schema
            if part.column_names != names:
                if sorted(part.column_names) != sorted(names):
                    raise DataError(f"cannot write {path}: the input files have different columns")
                part = part.select(names)
            try:
                writer.write_table(part.cast(schema))
            except pa.ArrowException as error:
                raise DataError(f"cannot write {path}: {error}") from None
            rows += len(part)
    return rows


def _open_writer(
    stack: ExitStack, file: Any, name: str, separator: str | None, schema: pa.Schema
) -> Any:
    if separator is None:
        from pyarrow.parquet import ParquetWriter

        return stack.enter_context(ParquetWriter(file, schema))
    if name.endswith(".gz"):
        file = stack.enter_context(gzip.GzipFile("", "wb", 3, file, mtime=0))
    options = pyarrow.csv.WriteOptions(delimiter=separator)
    try:
        return stack.enter_context(pyarrow.csv.CSVWriter(file, schema, write_options=options))
    except pa.ArrowException as error:
        raise DataError(f"cannot write {name} as text ({error}); write Parquet instead") from None


def _decoded(part: pa.Table) -> pa.Table:
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in part.columns
    ]
    return pa.table(columns, names=part.column_names)


def _as_text(cells: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells
    distinct = compute.unique(cells)
    is_number = compute.match_substring_regex(distinct, rf"^(?:{'|'.join(PATTERNS.values())})\s*$")
    is_formula = compute.and_not(compute.match_substring_regex(distinct, _FORMULA), is_number)
    if not compute.any(is_formula).as_py():
        return cells
    guarded = compute.replace_substring_regex(cells, "^(.)", r"'\1", max_replacements=1)
    return compute.if_else(compute.is_in(cells, distinct.filter(is_formula)), guarded, cells)
