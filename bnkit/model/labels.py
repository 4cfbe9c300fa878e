"""How a value from Python, a file or the command line reads as a label."""

import math
import re
import unicodedata
from collections.abc import Container, Iterable
from datetime import datetime
from decimal import Decimal

import numpy as np

# "None" is absent on purpose: it is a real category in many tables.
MISSING_MARKERS = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>"})
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_WHOLE = re.compile(r"(-?[0-9]+)\.0*")


def is_absent(value: object) -> bool:
    """Whether the value is None, NaN, or one of pandas' own kinds of nothing."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def label_of(value: object) -> str:
    """The text that a value stands for: 1, 1.0 and "1" all give "1"."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if (
        isinstance(value, float | np.floating)
        and float(value).is_integer()
        and abs(float(value)) < 1e16
    ):
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite():
        text = f"{value:f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, tuple):
        return str(tuple(part.item() if isinstance(part, np.generic) else part for part in value))
    return str(value)


def name_of(key: object, known: Container[str]) -> str:
    """A column's name. In a MultiIndex, one level names it if only that is `known`, folded."""
    name = label_of(key)
    if not isinstance(key, tuple) or folded(name) in known:
        return name
    levels = [label_of(level) for level in key]
    named = levels if len(levels) == 1 else [level for level in levels if folded(level) in known]
    return named[0] if len(set(named)) == 1 else name


def canonical(value: object) -> str:
    """One spelling for what a frame and a file of the same table would spell differently."""
    label = trimmed(label_of(value))
    if label in ("True", "False", "TRUE", "FALSE"):
        return label.lower()
    if whole := _WHOLE.fullmatch(label):
        return "0" if whole[1] == "-0" else whole[1]
    return label


def trimmed(text: str) -> str:
    """The text without stray spaces, or the apostrophe that guards it in a spreadsheet."""
    text = text.strip()
    return text[1:] if text[:1] == "'" and text[1:2].startswith(FORMULA_STARTS) else text


def folded(text: str) -> str:
    """The text without what people vary by accident: case, spacing and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", trimmed(text)).casefold().split())


def positions_by_folded(names: Iterable[str]) -> dict[str, list[int]]:
    alike: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        alike.setdefault(folded(name), []).append(position)
    return alike


def split_setting(text: str, names: Container[str]) -> tuple[str, str] | None:
    """The node and the value in `name=value`, where either may have = in it, as in age=>=60.

    If no cut gives one of the `names`, it is at the first =. With no =, there is no setting.
    """
    cuts = [at for at, character in enumerate(text) if character == "="]
    for at in cuts:
        if text[:at] in names:
            return text[:at], text[at + 1 :]
        if text[:at].strip() in names:
            return text[:at].strip(), text[at + 1 :].strip()
    return (text[: cuts[0]], text[cuts[0] + 1 :]) if cuts else None
