"""Dask DataFrames. The same steps run on each partition, and only summaries come back."""

import glob
import operator
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

import dask
import pandas as pd
from fsspec.core import OpenFile

from bnkit.data.frames import FrameTable, column_names, frame_overviews
from bnkit.data.output import as_arrow
from bnkit.data.overview import Overview, Overviews, WholeTable
from bnkit.data.streams import Step
from bnkit.data.table import ColumnFinder

_FAN_IN = 8


class DaskTable:
    label = "the data"

    def __init__(self, frame: Any, expected: Collection[str], decimal: str | None) -> None:
        self.frame, self.names, self._decimal = frame, column_names(frame, expected), decimal
        readers = [step for step in frame.expr.walk() if not step.dependencies()]
        self.paths = frozenset(path for step in readers for path in _files_read_by(step))

    def opener(self, numeric: Collection[str]) -> "PartitionOpener":
        """How to read a partition. Text in the `numeric` columns needs a look at all of them."""
        finder, kinds = ColumnFinder(self.names, self.label), self.frame.dtypes
        is_typed = (pd.api.types.is_numeric_dtype(kinds.iloc[finder.require(n)]) for n in numeric)
        overviews = Overviews([Overview()] * len(self.names))
        if self._decimal is None and not all(is_typed):
            parts = [dask.delayed(_alone)(partition) for partition in self.frame.to_delayed()]
            overviews = DaskStream(parts).total(partial(frame_overviews, names=self.names))
        return PartitionOpener(self.names, overviews, self._decimal)

    def chunks(
        self, names: Sequence[str], with_original: bool = False, results: int = 0
    ) -> "DaskStream":
        finder, opener = ColumnFinder(self.names, self.label), self.opener(names)
        frame, needed = self.frame, sorted({finder.require(name) for name in names})
        if not with_original:
            frame, opener = frame[list(frame.columns[needed])], opener.only(needed)
        index = frame._meta.index
        keeps_index = any(index.names) or not isinstance(index, pd.RangeIndex)

        def read(partition: pd.DataFrame) -> list[Any]:
            table = opener(partition)
            if with_original:
                table.original = as_arrow(partition, keeps_index)
            return list(table.chunks(names, with_original, results))

        return DaskStream([dask.delayed(read)(partition) for partition in frame.to_delayed()])


@dataclass(frozen=True)
class PartitionOpener:
    """Opens each partition with what the whole frame shows."""

    names: list[str]
    overviews: Overviews
    decimal: str | None

    def only(self, positions: list[int]) -> "PartitionOpener":
        """For partitions of these columns. The others' overviews follow theirs, as witnesses."""
        overviews = Overviews([*(self.overviews[at] for at in positions), *self.overviews])
        return PartitionOpener([self.names[at] for at in positions], overviews, self.decimal)

    def __call__(self, partition: pd.DataFrame) -> FrameTable:
        table = FrameTable(partition, expected=self.names)
        table.whole = WholeTable(lambda: [self.overviews], self.decimal)
        return table


class DaskStream:
    """Each part is a delayed list of items. Dask remakes a part whose worker is lost."""

    def __init__(self, parts: list[Any]) -> None:
        self._parts = parts

    def map(self, step: Step) -> "DaskStream":
        shared = dask.delayed(partial(_each, step), traverse=False, name=_new_key())
        return DaskStream([dask.delayed(operator.call)(shared, part) for part in self._parts])

    def __iter__(self) -> Iterator[Any]:
        for part in self._parts:
            yield from part.compute()

    def total(self, summarise: Step) -> Any:
        sums = [dask.delayed(_added)(part) for part in self.map(summarise)._parts]
        while len(sums) > 1:
            groups = (sums[at : at + _FAN_IN] for at in range(0, len(sums), _FAN_IN))
            sums = [dask.delayed(_added)(group) for group in groups]
        return sums[0].compute()

    def total_and_keep(self, split: Callable[[Any], tuple[Any, Any]]) -> tuple[Any, "DaskStream"]:
        pairs = DaskStream(list(dask.persist(*self.map(split)._parts)))
        return pairs.total(operator.itemgetter(0)), pairs.map(operator.itemgetter(1))


def _files_read_by(step: Any) -> Iterator[Path]:
    """Dask's Parquet reader has their names, and its text reader has them open inside its tasks."""
    named = getattr(step, "path", None)
    for pattern in named if isinstance(named, list) else [named]:
        if isinstance(pattern, str | Path):
            yield from map(Path, glob.glob(str(pattern)))
    waiting = list(step.operands)
    while waiting:
        argument = waiting.pop()
        if isinstance(argument, OpenFile):
            yield Path(argument.path)
        elif isinstance(argument, list | tuple):
            waiting.extend(argument)
        elif callable(argument):
            waiting.extend(getattr(argument, "args", ()))


def _new_key() -> str:
    return f"bnkit-step-{uuid.uuid4().hex}"


def _alone(item: Any) -> list[Any]:
    return [item]


def _each(step: Step, items: list[Any]) -> list[Any]:
    return [step(item) for item in items]


def _added(summaries: list[Any]) -> Any:
    return reduce(operator.add, summaries)
