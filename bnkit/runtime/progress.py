"""Long jobs say how far they are. Whoever watches decides whether and how to show it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bnkit.runtime.threads import stop_if_unwanted

Watcher = Callable[[str, float, float | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watch_progress(watcher: Watcher) -> Iterator[None]:
    """Within the block, long jobs call `watcher(task, done, total)`. The total may be None."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report_progress(task: str, done: float, total: float | None = None) -> None:
    stop_if_unwanted()
    if watcher := _watcher.get():
        watcher(task, done, total)
