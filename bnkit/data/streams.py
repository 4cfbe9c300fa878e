"""Chunks that are worked on where they are. Summaries add up, so one code serves every size."""

import operator
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, Protocol

from bnkit.runtime.threads import in_parallel

_MOST_BYTES_IN_MEMORY = 150 * 10**6

Step = Callable[[Any], Any]


class Stream(Protocol):
    """At least one item. A summary is anything that has `+`."""

    def map(self, step: Step) -> "Stream": ...

    def total(self, summarise: Step) -> Any: ...

    def total_and_keep(self, split: Callable[[Any], tuple[Any, Any]]) -> tuple[Any, "Stream"]:
        """Add up the first of each pair, and keep the second to be read again cheaply."""
        ...

    def __iter__(self) -> Iterator[Any]: ...


class LocalStream:
    """Items are read in order, and their steps run on threads."""

    def __init__(self, source: Callable[[], Iterable[Any]], steps: tuple[Step, ...] = ()) -> None:
        self._source, self._steps = source, steps

    def map(self, step: Step) -> "LocalStream":
        return LocalStream(self._source, (*self._steps, step))

    def __iter__(self) -> Iterator[Any]:
        def through_steps(item: Any) -> Any:
            return reduce(lambda value, step: step(value), self._steps, item)

        return in_parallel(through_steps, self._source())

    def total(self, summarise: Step) -> Any:
        return reduce(operator.add, self.map(summarise))

    def total_and_keep(self, split: Callable[[Any], tuple[Any, Any]]) -> tuple[Any, "LocalStream"]:
        spool, total = _Spool(), None
        for summary, item in self.map(split):
            total = summary if total is None else total + summary
            spool.add(item)
        return total, LocalStream(spool.items)


class _Spool:
    """The first items stay in memory, and the rest go to a private file that has no name."""

    def __init__(self) -> None:
        self._in_memory: list[Any] = []
        self._bytes = 0
        self._file: Any = None
        self._starts: list[int] = []

    def add(self, item: Any) -> None:
        self._bytes += item.nbytes
        if self._bytes <= _MOST_BYTES_IN_MEMORY:
            self._in_memory.append(item)
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the spool)
            weakref.finalize(self, self._file.close)
        self._starts.append(self._file.tell())
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def items(self) -> Iterator[Any]:
        yield from self._in_memory
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)
