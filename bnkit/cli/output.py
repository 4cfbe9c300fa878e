"""Results go to standard output. Messages, and progress on a terminal, go to standard error."""

import json
import math
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

from bnkit.model.display import printable
from bnkit.runtime.progress import watch_progress

_QUIET_SECONDS = 0.5
_PYTHON_OPTION = re.compile(
    r"\b(unknown|impossible|method|encoding|decimal|strength|folds)=(?:'([\w.,-]+)'|(10)\b)"
)
_displays = ExitStack()


def report(text: object, result: Any = None, as_json: bool = False) -> None:
    _write(sys.stdout, json.dumps(_finite(result), indent=2) if as_json else printable(str(text)))


def tell(kind: str, message: object) -> None:
    _write(sys.stderr, f"{kind}: " + printable(_PYTHON_OPTION.sub(r"--\1 \2\3", str(message))))


def _write(stream: TextIO, text: str) -> None:
    _displays.close()
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def _finite(value: Any) -> Any:
    """JSON has no infinity, so the log of zero is null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def showing_progress() -> Iterator[None]:
    started, display, shown = time.monotonic(), None, None

    def show(task: str, done: float, total: float | None) -> None:
        nonlocal display, shown
        is_early = time.monotonic() - started < _QUIET_SECONDS and not task.startswith("Compiling")
        if is_early or not sys.stderr.isatty():
            return
        if display is None:
            from rich import progress
            from rich.console import Console

            columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
            times = progress.TaskProgressColumn(), progress.TimeElapsedColumn()
            display = progress.Progress(
                *columns,
                *times,
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            _displays.enter_context(display)
        if shown is None or shown[0] != task:
            if shown:
                display.remove_task(shown[1])
            shown = task, display.add_task("", total=total)
        counted = (
            f": {done:,.0f}" if total is None and done and not task.startswith("Reading") else ""
        )
        display.update(shown[1], completed=done, description=printable(task) + counted)

    with _displays, watch_progress(show):
        yield
