"""Whatever a caller passes as data, opened as a table."""

import glob
import itertools
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from bnkit.data import columnar
from bnkit.data.frames import FrameTable
from bnkit.data.output import is_parquet
from bnkit.data.streams import LocalStream
from bnkit.data.table import Chunk, Dataset, Expected
from bnkit.errors import DataError, listing, suggestion
from bnkit.model.labels import folded
from bnkit.model.options import Reading

_FEATHER = (".feather", ".arrow", ".ipc")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ARCHIVES = (".zip", ".xz", ".7z", ".rar", ".tar", ".tgz")
_OTHERS = (".yaml", ".yml", ".bif", ".xdsl", ".json", ".jsonl", ".pkl", ".rds", ".sav", ".dta")


def is_dask_frame(data: Any) -> bool:
    return hasattr(data, "map_partitions") and hasattr(data, "columns")


def open_table(
    data: Any,
    expected: Expected,
    reading: Reading,
    keeps_empty_rows: bool = False,
    optional: Collection[str] = (),
) -> Dataset:
    """The `expected` columns find a file's header, separator and sheet, and name an array's columns.

    An array may leave out the `optional` ones. A row with no cell filled teaches nothing, unless
    a blank is a state; but one who scores rows needs an answer for it.
    """
    if is_dask_frame(data):
        from bnkit.data.cluster import DaskTable

        return DaskTable(data, expected, reading.decimal)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.DataFrame | pd.Series):
        return columnar.open_arrow(data, reading.decimal)
    patterns = data if isinstance(data, list | tuple) and data else [data]
    if not all(isinstance(pattern, str | os.PathLike) for pattern in patterns):
        frame = _with_index_levels(_as_frame(data, list(expected), optional), expected)
        return FrameTable(frame, expected=expected, decimal=reading.decimal)
    keeps_empty_rows |= any(v and v.blank >= 0 for v in expected.values())
    tables = []
    for path in (path for pattern in patterns for path in matching(os.fspath(pattern))):
        if os.path.isdir(path):
            tables += _open_folder(Path(path), reading.decimal)
        else:
            tables.append(_open_file(path, expected, reading, keeps_empty_rows))
    return tables[0] if len(tables) == 1 else _Files(tables)


def _with_index_levels(frame: pd.DataFrame, expected: Expected) -> pd.DataFrame:
    """A level of the index that has a node's name is its column, unless there is one."""
    levels = [name for name in frame.index.names if isinstance(name, str)]
    if not levels or frame.columns.nlevels > 1:
        return frame
    lacking = set(map(folded, expected)) - {folded(str(name)) for name in frame.columns}
    added = {name: frame.index.get_level_values(name) for name in levels if folded(name) in lacking}
    return frame.assign(**added) if added else frame


def _as_frame(data: Any, expected: list[str], optional: Collection[str]) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    is_list = isinstance(data, list | tuple) and len(data) > 0
    try:
        if isinstance(data, Mapping):
            is_one_row = all(map(pd.api.types.is_scalar, data.values()))
            return pd.DataFrame([data] if is_one_row else data)
        has_names = isinstance(data, np.ndarray) and data.dtype.names
        if has_names or (is_list and all(isinstance(row, Mapping) for row in data)):
            return pd.DataFrame(data)
    except ValueError as error:
        raise DataError(f"the columns do not make a table: {error}") from None
    array = np.array(data, object) if is_list else data
    if isinstance(array, np.ndarray) and array.ndim == 2:
        names = _array_names(array.shape[1], expected, optional)
        return pd.DataFrame(array, columns=names, copy=False)
    raise DataError(
        "data must be a DataFrame, a path or a glob, an array with a row for each case, or columns "
        f"or rows in dictionaries; got {type(data).__name__}"
    )


def _array_names(width: int, expected: list[str], optional: Collection[str]) -> list[str]:
    numbered = [f"x{number}" for number in range(width)]
    needed = [name for name in expected if name not in optional]
    if set(expected) <= set(numbered):
        return numbered
    for names in (expected, needed):
        if len(names) == width:
            return names
    raise DataError(
        f"an array's columns are taken as {listing(expected)}, in that order, but this one has "
        f"{width}; to name them, pass a DataFrame"
    )


def matching(pattern: str) -> list[str]:
    """The files that a path or a glob names, or its folder."""
    if "://" in pattern:
        raise DataError(f"{pattern} is not a local file; download it first")
    path = Path(pattern).expanduser()
    if path.is_file() or path.is_dir():
        return [str(path)]
    paths = sorted(filter(os.path.isfile, glob.glob(str(path), recursive=True)))
    if not paths:
        beside = [other.name for other in path.parent.glob(f"*{glob.escape(path.suffix)}")]
        nearest = suggestion(path.name, beside) if beside else ""
        raise DataError(f"there is no file {pattern}{nearest}")
    return paths


def _open_folder(folder: Path, decimal: str | None) -> list[Any]:
    """A Parquet table in parts, whose subfolders may each name a value, as in year=2024."""
    tables = []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        is_private = any(part.startswith(("_", ".")) for part in parts)
        if path.is_file() and is_parquet(path) and not is_private:
            settings = (map(unquote, part.split("=", 1)) for part in parts[:-1] if "=" in part)
            constants = {
                name: None if value == "__HIVE_DEFAULT_PARTITION__" else value
                for name, value in settings
            }
            tables.append(columnar.open_parquet(path, str(path), decimal, constants))
            tables[-1].paths |= {folder}
    if not tables:
        raise DataError(
            f"{folder} is a folder with no Parquet file; name its files, as in {folder / '*.csv'}"
        )
    return tables


def _open_file(label: str, expected: Expected, reading: Reading, keeps_empty_rows: bool) -> Any:
    path = Path(label)
    suffix = path.suffix.lower()
    if suffix in _ARCHIVES or path.name.lower().endswith((".tar.gz", ".tar.bz2")):
        raise DataError(f"{label} is an archive; unpack it, or compress the table as .gz or .bz2")
    if suffix in _OTHERS:
        raise DataError(f"{label} is not a table of data; give a CSV, TSV, Parquet or Excel file")
    if is_parquet(path):
        return columnar.open_parquet(path, label, reading.decimal, {})
    if suffix in _FEATHER:
        return columnar.open_feather(path, label, reading.decimal)
    if suffix in _WORKBOOKS:
        from bnkit.data.spreadsheets import SheetTable

        return SheetTable(path, label, expected, reading, keeps_empty_rows)
    from bnkit.data.delimited import DelimitedTable

    return DelimitedTable(path, label, expected, reading, keeps_empty_rows)


class _Files:
    """Several files as one table. Each must have the columns that are read."""

    def __init__(self, tables: list[Any]) -> None:
        self._tables = tables
        self.label = f"{tables[0].label} (and {len(tables) - 1} more)"
        self.paths = frozenset(path for table in tables for path in table.paths)
        self.names: list[str] = []
        wholes = [table.whole for table in tables]
        for table in tables:
            table.whole.other_files = wholes
            known = set(map(folded, self.names))
            self.names += [name for name in table.names if folded(name) not in known]

    def chunks(
        self, names: Sequence[str], with_original: bool = False, results: int = 0
    ) -> LocalStream:
        streams = [table.chunks(names, with_original, results) for table in self._tables]
        spellings = {folded(name): name for name in self.names}

        def spelt_alike(chunk: Chunk) -> Chunk:
            names = [
                name if name in self.names else spellings.get(folded(name), name)
                for name in chunk.original.column_names
            ]
            return chunk._replace(original=chunk.original.rename_columns(names))

        chunks = LocalStream(lambda: itertools.chain(*streams))
        return chunks.map(spelt_alike) if with_original else chunks
