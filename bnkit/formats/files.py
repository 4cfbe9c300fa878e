"""Network files on disk, whose suffix says which format they are in."""

import gzip
import zlib
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from bnkit.errors import BnkitError, NetworkError, TooLargeError, suggestion
from bnkit.formats import diagrams
from bnkit.formats.declaration import Declaration
from bnkit.formats.native import reader, writer
from bnkit.model.model import Model
from bnkit.runtime.atomic import FilePath, as_path, is_among, replacing, require_not_input

MOST_BYTES = 256 * 2**20

# Modules are named, so that a command imports only the format that it meets.
_YAML = ("yaml", "yml")
_XML = {"xmlbif": "xmlbif", "bifxml": "xmlbif", "xml": "xmlbif", "xbif": "xmlbif", "xdsl": "xdsl"}
_WRITABLE = {"bif": "bif", "net": "hugin", "hugin": "hugin", "uai": "uai"} | _XML
_READABLE = _WRITABLE | {"dne": "netica", "dnet": "netica", "dsc": "dsc"}
_DIAGRAMS = {
    "dot": diagrams.write_dot,
    "gv": diagrams.write_dot,
    "mmd": diagrams.write_mermaid,
    "mermaid": diagrams.write_mermaid,
}


class Origin(NamedTuple):
    """The files that a network was made from, which nothing that comes of it may replace."""

    declaration: Path | None = None
    data: frozenset[Path] = frozenset()

    @property
    def files(self) -> frozenset[Path]:
        return self.data | {self.declaration} if self.declaration else self.data

    def with_data(self, paths: Iterable[Path]) -> "Origin":
        return Origin(self.declaration, self.data | {path.resolve() for path in paths})


NO_ORIGIN = Origin()


def _content(path: FilePath) -> tuple[str, bytes]:
    """The format's suffix, and the bytes."""
    file = as_path(path)
    if not file.is_file():
        beside = [other.name for other in file.parent.glob(f"*{file.suffix}") if other.is_file()]
        raise NetworkError(f"there is no file {path}{suggestion(file.name, beside) * bool(beside)}")
    suffix, is_zipped = _suffix(file, "read", [*_YAML, *_READABLE])
    try:
        with gzip.open(file) if is_zipped else file.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise NetworkError(f"cannot read {path}: {error}") from None
    if len(content) > MOST_BYTES:
        raise TooLargeError(
            f"{path} is over the {MOST_BYTES >> 20} MB that a network file may have"
        )
    return suffix, content


def read_network(path: FilePath, encoding: str = "utf-8") -> Declaration:
    suffix, content = _content(path)
    if suffix in _XML:  # XML declares its own encoding
        return _module(suffix).read(content, str(path))
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise NetworkError(
            f"{path}:{line}: this is not {encoding} text; save it as UTF-8, or name its encoding to "
            "bnkit.load or bnkit convert: encoding='utf-16' for what Windows calls Unicode, "
            "encoding='cp1252' for ANSI"
        ) from None
    except LookupError:
        raise NetworkError(f"{encoding!r} is not an encoding; try utf-16 or cp1252") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    if suffix in _READABLE:
        return _module(suffix).read(text, str(path))
    return reader.read(text, str(path))


def require_writable_format(path: FilePath) -> tuple[str, bool]:
    return _suffix(as_path(path), "write", [*_YAML, *_WRITABLE, *_DIAGRAMS])


def keeps_causes(path: FilePath) -> bool:
    """Whether the format either records what is hidden and forced, or holds no numbers at all."""
    return require_writable_format(path)[0] not in _WRITABLE


def require_replaceable(path: FilePath, origin: Origin) -> None:
    """Of the files that a network came from, only one that `save` wrote may be written again."""
    require_not_input(path, origin.data)
    if origin.declaration and is_among(path, [origin.declaration]) and not _is_as_saved(path):
        raise BnkitError(
            f"{path} is the declaration itself, and saving over it would lose its comments and "
            "its layout; name another file"
        )


def _is_as_saved(path: FilePath) -> bool:
    try:
        suffix, content = _content(path)
        lines = content.decode().splitlines()
        again = _text(read_network(path).model, suffix, rename=False).splitlines()
    except (BnkitError, UnicodeError):
        return False
    if suffix in _YAML and lines[0] == "bnkit: 1":  # that version quoted less
        lines, again = ([line.replace('"', "") for line in text[1:]] for text in (lines, again))
    return lines == again


def _text(model: Model, suffix: str, rename: bool) -> str:
    if suffix in _YAML:
        return writer.write(model)
    if suffix in _DIAGRAMS:
        return _DIAGRAMS[suffix](model, rename)
    if _WRITABLE[suffix] != "hugin":
        model.require_discrete(f"a .{suffix} file", "save it as .yaml, or as Hugin's .net")
    model.require_ready()
    return str(_module(suffix).write(model, rename))


def write_network(model: Model, path: FilePath, rename: bool, origin: Origin) -> None:
    suffix, is_zipped = require_writable_format(path)
    require_replaceable(path, origin)
    text = _text(model, suffix, rename)
    content = text.encode()
    if len(content) > MOST_BYTES:
        raise TooLargeError(f"{path} would be over the {MOST_BYTES >> 20} MB that bnkit can open")
    with replacing(path) as file:
        file.write(gzip.compress(content, mtime=0) if is_zipped else content)


def _module(suffix: str) -> Any:
    return import_module(f"bnkit.formats.{_READABLE[suffix]}")


def _suffix(path: Path, verb: str, allowed: list[str]) -> tuple[str, bool]:
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix[1:] not in allowed:
        choices = ", ".join(f".{each}" for each in allowed)
        raise NetworkError(
            f"cannot {verb} {path} as a network: its name must end in one of {choices}"
        )
    return suffix[1:], name.endswith(".gz")
