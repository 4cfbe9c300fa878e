"""The one grammar of numbers, for cells, evidence and declarations alike."""

import math
import numbers
import re
import sys
from collections.abc import Collection
from decimal import Decimal

import numpy as np

from bnkit.model.labels import label_of

MARKS = (".", ",")

_SPACES = " \xa0\u202f'\u2019"  # which group thousands under either mark
_MINUS = "\N{MINUS SIGN}"
_SIGN = f"[-+{_MINUS}]?"
_EXPONENT = "(?:[eE][+-]?[0-9]{1,4})?"


def _pattern(mark: str, grouping: str) -> str:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+)"
    return f"{_SIGN}(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}"


PATTERNS = {".": _pattern(".", "," + _SPACES), ",": _pattern(",", "." + _SPACES)}
_PLAIN = re.compile(rf"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}")
_FORMS = {mark: re.compile(pattern) for mark, pattern in PATTERNS.items()}
_DOUBTFUL = re.compile(_SIGN + "[1-9][0-9]{0,2}[.,][0-9]{3}")
_WITHOUT_GROUPING = {
    ".": str.maketrans("", "", "," + _SPACES),
    ",": str.maketrans(",", ".", "." + _SPACES),
}
_INFINITY = re.compile("[+-]?inf(?:inity)?", re.IGNORECASE)


def is_doubtful(text: str) -> bool:
    """Whether the text is like 1,234 or 1.234, whose value depends on the decimal mark."""
    return bool(_DOUBTFUL.fullmatch(text.strip()))


def has_doubtful_comma(text: str) -> bool:
    return "," in text and is_doubtful(text)


def plain_number(text: str, decimal: str | None = None) -> str | None:
    """The number that a text spells, with a decimal point and no grouping; or None.

    Only a doubtful text needs `decimal`. Without it, 1.234 is about one and 1,234 is no number.
    """
    text = text.strip().replace(_MINUS, "-")
    if decimal != "," and _PLAIN.fullmatch(text):
        return text
    if decimal is None and has_doubtful_comma(text):
        return None
    for mark in (decimal or ".", *MARKS):
        if _FORMS[mark].fullmatch(text):
            return text.translate(_WITHOUT_GROUPING[mark])
    return None


def exact_number(text: str) -> Decimal | None:
    """The number in a label. Labels such as `100 200` and 1.234.567 are codes, so none is grouped."""
    text = text.strip()
    plain = plain_number(text)
    return Decimal(plain) if plain and len(plain) == len(text) else None


def number_of(value: object, decimal: str | None = None) -> float | None:
    """The value as a number, or None if it is not one."""
    if type(value) is not str:
        if isinstance(value, numbers.Real) and not isinstance(value, bool | np.float32):
            try:
                return float(value)
            except OverflowError:
                return -math.inf if value < 0 else math.inf
        # A float32's shortest decimal is the number that was meant.
        value, decimal = label_of(value), decimal if isinstance(value, str) else None
    if decimal != "," and value.isascii() and "_" not in value:
        try:  # nearly every number is plain, and needs no pattern
            number = float(value)
            return None if math.isnan(number) else number
        except ValueError:
            pass
    plain = plain_number(value, decimal)
    if plain is None:
        return float(value) if _INFINITY.fullmatch(value.strip()) else None
    return float(plain)


def in_order(labels: Collection[str]) -> tuple[str, ...]:
    """Sorted, as numbers if they all are."""
    texts = sorted(labels)
    numbers = [number_of(text, ".") for text in texts]
    if None in numbers:
        return tuple(texts)
    return tuple(text for _, text in sorted(zip(numbers, texts, strict=True)))


def exponential(log: float) -> float:
    """Infinite where a density is past what a double holds."""
    return math.exp(log) if log < math.log(sys.float_info.max) else math.inf
