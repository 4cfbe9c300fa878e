"""Replace a file whole, or not at all, and never one that the result was made from."""

import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bnkit.errors import BnkitError

FilePath = str | os.PathLike[str]


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise BnkitError(
            f"expected a file's path, not a {type(path).__name__}; check the order of the arguments"
        )
    return Path(path).expanduser()


def is_among(path: FilePath, others: Iterable[Path]) -> bool:
    """Whether the path leads to the same file as one of the others, by any name or link."""
    file = as_path(path)
    return file.exists() and any(other.exists() and file.samefile(other) for other in others)


def require_not_input(path: FilePath, inputs: Iterable[Path]) -> None:
    if is_among(path, inputs):
        raise BnkitError(
            f"{path} is the input too, and writing it would lose what it holds; name another file"
        )


@contextmanager
def replacing(path: FilePath, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only if the block ends without error."""
    require_not_input(path, inputs)
    target = as_path(path).resolve()
    if not target.parent.is_dir():
        raise BnkitError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise BnkitError(f"cannot write {path}: it is read-only, or not a regular file")
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with _removed_if_killed(draft), draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            # A second handle, because some writers close the file that they are given.
            with open(file.fileno(), "wb", closefd=False) as handle:
                yield handle
            os.fsync(file.fileno())
            file.close()
            draft.replace(target)
    except OSError as error:
        raise BnkitError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _removed_if_killed(draft: Path) -> Iterator[None]:
    """SIGTERM and SIGHUP end a process without unwinding it, unless the program handles them."""

    def remove_and_die(number: int, _: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    fatal = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [each for each in fatal if is_main and signal.getsignal(each) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, remove_and_die)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
