"""A variable, its states, and the one rule by which evidence and data name a state."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from bnkit.errors import ModelError, suggestion
from bnkit.model.bins import OUT_OF_BOUNDS, Bins
from bnkit.model.labels import MISSING_MARKERS, folded, is_absent, label_of, trimmed
from bnkit.model.numerals import exact_number, has_doubtful_comma, number_of

UNOBSERVED = -1
UNKNOWN = OUT_OF_BOUNDS
MOST_STATES = 32_000  # a state's code takes 16 bits
LARGEST_NUMBER = 1e140  # so that sums of squares stay finite

_TRUTH_NAMES = {"true": ("yes", "1"), "false": ("no", "0"), "yes": ("true",), "no": ("false",)}


@dataclass(frozen=True)
class Variable:
    """What a node can be, and how its column in a table says so."""

    name: str
    states: tuple[str, ...] = ()
    is_open: bool = False  # the states come from the data, so more data may add to them
    column: str | None = None
    values: tuple[tuple[str, ...], ...] = ()  # for each state, how the data writes it
    missing_values: tuple[str, ...] = ()
    bins: Bins | None = None
    hidden: bool = False
    title: str = ""
    description: str = ""

    is_continuous: ClassVar[bool] = False

    @property
    def size(self) -> int:
        """How many codes it has."""
        return len(self.states)

    @property
    def takes_numbers(self) -> bool:
        return self.is_continuous or self.bins is not None

    @cached_property
    def codes(self) -> dict[str, int]:
        """The position of the state that each exact spelling names."""
        codes = dict.fromkeys(self.missing_values, UNOBSERVED)
        codes |= {value: code for code, values in enumerate(self.values) for value in values}
        return codes | {state: code for code, state in enumerate(self.states)}

    @property
    def blank(self) -> int:
        """The state that an empty cell stands for, if one was declared so; or UNOBSERVED."""
        return self.codes.get("", UNOBSERVED)

    @property
    def follows_data(self) -> bool:
        """Whether `fit` takes its states or its edges afresh from the data."""
        return self.is_open or bool(self.bins and self.bins.is_learnt)

    def check(self) -> None:
        if not self.name.strip():
            raise ModelError("a node needs a name", "name")
        if self.bins:
            self.bins.check()
        if len(self.states) > MOST_STATES:
            raise ModelError(f"a node may have at most {MOST_STATES:,} states", "states")
        owners: dict[str, str] = {}
        for state in self.states:
            if not state.strip():
                raise ModelError("a state's name is empty", "states")
            if state in owners:
                raise ModelError(f"{state!r} is listed twice", "states")
            owners[state] = state
        for state, values in zip(self.states, self.values, strict=False):
            for value in values:
                if owners.setdefault(value, state) != state:
                    raise ModelError(
                        f"{value!r} would name both {owners[value]!r} and {state!r}", "states"
                    )
        if self.hidden and (not self.size or self.column):
            raise ModelError("a hidden node needs `states`, and has no `column`", "hidden")

    def fixed(self) -> "Variable":
        """The variable with the states that it has now, whatever data comes."""
        bins = self.bins and replace(self.bins, quantiles=None, supervised=None)
        return replace(self, is_open=False, bins=bins)

    def match(self, value: object) -> int:
        """The position of the state that a value names, or UNOBSERVED, or UNKNOWN."""
        if is_absent(value):
            return self.blank
        text = label_of(value)
        code = self.codes.get(text, self.codes.get(trimmed(text)))
        if code is not None:
            return code
        key = folded(text)
        code = self._by_folded.get(key, self._by_number.get(exact_number(text)))
        if code is not None:
            return code
        if key in MISSING_MARKERS:
            return UNOBSERVED
        if self.bins:
            number = number_of(value)
            return UNKNOWN if number is None else int(self.bins.locate(number))
        synonyms = [name for name in _TRUTH_NAMES.get(key, ()) if name in self._by_folded]
        return self._by_folded[synonyms[0]] if synonyms else UNKNOWN

    def mismatch(self, value: object) -> str:
        """Why `match` does not know the value."""
        text = label_of(value)
        if has_doubtful_comma(text):
            return (
                f"{text!r} could have a decimal comma or a thousands separator; write it without "
                "the comma, or set decimal to ',' or '.'"
            )
        if self._by_folded.get(folded(text)) == UNKNOWN:
            alike = " or ".join(repr(name) for name in self.codes if folded(name) == folded(text))
            return f"{text!r} could be {alike} of {self.name}; write one of them exactly"
        if self.bins and number_of(value) is not None:
            low, high = map(label_of, self.bins.bounds)
            return f"{text} is out of range for {self.name}, which goes from {low} to {high}"
        kind = "a number or a state" if self.bins else "a state"
        return f"{text!r} is not {kind} of {self.name}{suggestion(text, self.states)}"

    @cached_property
    def _by_folded(self) -> dict[Hashable, int]:
        return self._codes_by(folded)

    @cached_property
    def _by_number(self) -> dict[Hashable, int]:
        return self._codes_by(exact_number)

    def _codes_by(self, key_of: Callable[[str], Hashable]) -> dict[Hashable, int]:
        """Codes under a looser key. A key that two states share names neither."""
        codes: dict[Hashable, int] = {}
        for spelling, code in self.codes.items():
            if (key := key_of(spelling)) is not None:
                codes[key] = code if codes.get(key, code) == code else UNKNOWN
        return codes


@dataclass(frozen=True)
class Continuous(Variable):
    """A measurement. It has no states, and its one code says only that it is a number."""

    is_continuous: ClassVar[bool] = True

    @classmethod
    def like(cls, other: Variable) -> "Continuous":
        """With all that was declared of a variable that has no states."""
        if other.states or other.bins:
            key = "bins" if other.bins else "states"
            raise ModelError(f"a continuous node has no `{key}`", key)
        kept = ("column", "missing_values", "hidden", "title", "description")
        return cls(other.name, **{key: getattr(other, key) for key in kept})

    @property
    def size(self) -> int:
        return 1

    def match(self, value: object) -> int:
        code, number = super().match(value), number_of(value)
        is_usable = number is not None and abs(number) <= LARGEST_NUMBER
        return 0 if is_usable and code != UNOBSERVED else code

    def mismatch(self, value: object) -> str:
        text, number = label_of(value), number_of(value)
        if number is not None:
            why = "is not finite" if math.isinf(number) else f"is past {LARGEST_NUMBER:g}"
            return f"{text} {why}, so it is no value of {self.name}"
        if has_doubtful_comma(text):
            return super().mismatch(value)
        return f"{text!r} is not a number, and {self.name} is continuous"
