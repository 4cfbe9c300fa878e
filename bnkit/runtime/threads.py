"""Spread work over the cores. Threads live for one call, so a fork never inherits a pool."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any, TypeVar

from bnkit.errors import require_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_GRACE_SECONDS = 0.3  # for threads to notice that their work is no longer wanted


class _ThisThread(threading.local):
    stop: threading.Event | None = None  # only our own threads have one


_this_thread = _ThisThread()


def thread_count() -> int:
    """BNKIT_THREADS, or the cores that this process may use; 1 inside one of our own threads."""
    if _this_thread.stop:
        return 1
    if chosen := os.environ.get("BNKIT_THREADS"):
        require_count("BNKIT_THREADS", int(chosen) if chosen.isdecimal() else chosen, least=1)
        return int(chosen)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def stop_if_unwanted() -> None:
    """Ctrl-C reaches only the main thread, so long work on the others calls this now and then."""
    if _this_thread.stop and _this_thread.stop.is_set():
        raise CancelledError


class Pool:
    """Its threads are daemons, so that one inside a long kernel holds up neither Ctrl-C nor exit."""

    def __init__(self, count: int) -> None:
        self._tasks: SimpleQueue[Any] = SimpleQueue()
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = Future()
        self._tasks.put((future, function, arguments))
        return future

    def _work(self) -> None:
        _this_thread.stop = self._stop
        for future, function, arguments in iter(self._tasks.get, None):
            try:
                stop_if_unwanted()
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)
            del future, function, arguments

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._stop.set()
        for _thread in self._threads:
            self._tasks.put(None)
        deadline = time.monotonic() + _GRACE_SECONDS
        is_hurried = kind is not None and not issubclass(kind, Exception)
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0) if is_hurried else None)


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on threads. Only a few items are in flight, so memory stays bounded."""
    items = iter(items)
    first = list(islice(items, 2))
    threads = thread_count()
    if len(first) < 2 or threads == 1:
        for item in chain(first, items):
            stop_if_unwanted()
            yield function(item)
        return
    pending: deque[Future[Result]] = deque()
    with Pool(threads) as pool:
        for item in chain(first, items):
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def interruptibly(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call compiled code so that Ctrl-C need not wait for it. It then runs on, and is ignored."""
    if threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    with Pool(1) as pool:
        return pool.submit(function, *arguments).result()


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def even_spans(length: int, most: int) -> list[slice]:
    """As `spans`, but of one size and, unless one will do, a multiple of four, to keep cores busy."""
    count = 1 if length <= most else 4 * -(-length // (4 * most))
    return spans(length, -(-length // count) | 1)  # odd, as a power of two would crowd the cache


def fork_safe_lock() -> "threading.RLock":
    """A lock that no child process inherits in a held state."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock
