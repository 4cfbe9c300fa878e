"""Numbers and users' names as they are shown."""

import math
import re

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a terminal does not obey them."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def probability_text(probability: float) -> str:
    """Four decimals, but never a rounded 0 or 1 that would pass for certainty."""
    if 0 < probability < 0.0001:
        return f"{probability:.1e}"
    return ">0.9999" if 0.99995 <= probability < 1 else f"{probability:.4f}"


def number_text(number: float, spread: float = 0.0) -> str:
    """Six digits, or as many more as it takes to see a hundredth of the `spread`."""
    digits = 6
    if spread and number and math.isfinite(number / spread):
        digits = min(max(math.ceil(math.log10(abs(number) / spread + 1)) + 3, digits), 16)
    return f"{number + 0.0:.{digits}g}"


def rounded_text(number: float, spread: float) -> str:
    """To the third digit of the spread."""
    return number_text(round(number, 2 - math.floor(math.log10(spread))), spread)


def text_of_log(log: float) -> str:
    """The number with this natural logarithm, even one that no float can hold."""
    if abs(log) < 600 or math.isinf(log):
        return f"{math.exp(log):.5g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    return f"{10**fraction:.5g}e{exponent:+.0f}"
