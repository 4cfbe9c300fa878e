"""A model as YAML that a person would be glad to have written, and that loses no bit."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml

from bnkit.formats.native.codecs.codec import Block, Rows
from bnkit.formats.native.document import document_of
from bnkit.model.labels import label_of
from bnkit.model.model import Model

_PLAIN = re.compile(r"(?:[\w<(+/.]|-\w)(?:[\w<>=()+/.,'%*-]| (?! |$))*")
_LONGEST_SIMPLE_KEY = 250  # characters; YAML allows 1,024 bytes
_INDENT = "  "


def write(model: Model) -> str:
    return "".join(f"{line}\n" for line in _lines(document_of(model), ""))


def _lines(block: Block, indent: str) -> Iterator[str]:
    for key, value in block.items():
        if isinstance(value, Rows):
            yield from _entry(key, "", indent)
            yield from _rows(value, indent + _INDENT)
        elif isinstance(value, Block) and value:
            yield from _entry(key, "", indent)
            yield from _lines(value, indent + _INDENT)
        elif key in ("states", "missing_values") and _could_pass_for_several(value):
            yield from _entry(key, f"[{_quoted(value[0])}]", indent)
        else:
            text = _scalar(value, in_flow=False) if isinstance(value, str) else _flow(value)
            yield from _entry(key, text, indent)


def _rows(rows: Rows, indent: str) -> Iterator[str]:
    """A row that fills most of a table is written once, last, for any states."""
    texts = [_numbers(row) for row in rows.values()]
    [(usual, repeats)] = Counter(texts).most_common(1)
    wildcard = rows.wildcard if repeats > max(3, len(texts) / 2) else None
    for key, text in zip(rows, texts, strict=True):
        if wildcard is None or text != usual:
            yield from _entry(key, text, indent)
    if wildcard:
        yield f"{indent}{wildcard}: {usual}"


def _could_pass_for_several(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 1 and bool(re.search(r"\s|\.\.", value[0]))


def _entry(key: str, value: str, indent: str) -> list[str]:
    written = _scalar(key, in_flow=False)
    if len(written) > _LONGEST_SIMPLE_KEY:
        return [f"{indent}? {written}", f"{indent}: {value}".rstrip()]
    return [f"{indent}{written}: {value}".rstrip()]


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return (
            f"{{{', '.join(f'{_flow_key(key)}: {_flow(inner)}' for key, inner in value.items())}}}"
        )
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    return _number(value) if isinstance(value, float) else _scalar(label_of(value))


def _flow_key(key: str) -> str:
    written = _scalar(key)
    return f"? {written}" if len(written) > _LONGEST_SIMPLE_KEY else written


def _numbers(numbers: list[float]) -> str:
    return f"[{', '.join(map(_number, numbers))}]"


def _number(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


@lru_cache(maxsize=4096)
def _scalar(text: str, in_flow: bool = True) -> str:
    if _PLAIN.fullmatch(text) and text != "<<" and not (in_flow and "," in text):
        return text
    return _quoted(text)


def _quoted(text: str) -> str:
    return yaml.dump(text, default_style='"', allow_unicode=True, width=2**30).rstrip("\n")
