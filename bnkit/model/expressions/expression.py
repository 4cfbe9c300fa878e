"""A formula's text as a syntax tree, in which any node's name is an identifier."""

import ast
import keyword
import re
import warnings
from collections.abc import Collection, Iterator
from functools import cached_property

from bnkit.errors import NetworkError

MOST_CHARACTERS = 2000
TRUTH = {"yes": True, "true": True, "no": False, "false": False}
ALLOWED = (
    "a formula has nodes, numbers, quoted states, + - * / // % **, comparisons, "
    "and, or, not, in, `a if test else b`, min, max, abs and round"
)
QUOTED_OR_NAME = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`|(?<![\w.])([^\W\d]\w*)""")
GRAMMAR_WORDS = {"and", "or", "not", "in", "if", "else", "True", "False"}


def written_name(name: str) -> str:
    """A node's name as a formula must have it."""
    is_word = re.fullmatch(r"[^\W\d]\w*", name) and name not in GRAMMAR_WORDS
    return name if is_word else f"`{name}`"


class Expression:
    """A parsed formula."""

    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise NetworkError(f"a formula may have at most {MOST_CHARACTERS:,} characters")
        self._names: dict[str, str] = {}  # identifier in the tree -> the name as written
        source = QUOTED_OR_NAME.sub(self._as_identifier, " ".join(text.splitlines()).strip())
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self.tree = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise NetworkError(f"cannot read the formula {text!r}; {ALLOWED}") from None

    def _as_identifier(self, match: re.Match[str]) -> str:
        """Nodes may be called `class`, or have spaces in backticks, which Python would refuse."""
        name = match[1] if match[1] is not None else match[2]
        if name is None or match[2] in GRAMMAR_WORDS:
            return match[0]
        is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
        identifier = name if is_plain else f"_{name.encode().hex()}_"
        self._names[identifier] = name
        return identifier

    @cached_property
    def names(self) -> list[str]:
        """The names that it reads, in the order written."""
        called = {id(part.func) for part in ast.walk(self.tree) if isinstance(part, ast.Call)}
        read = [p for p in ast.walk(self.tree) if isinstance(p, ast.Name) and id(p) not in called]
        read.sort(key=lambda part: part.col_offset)
        return list(dict.fromkeys(self._names.get(part.id, part.id) for part in read))

    def constant_tests(self, parents: Collection[str]) -> Iterator[tuple[ast.BoolOp, int]]:
        """Where `and` or `or` takes a bare value, like the 2 in `a == 1 or 2`, which is always true."""
        for part in ast.walk(self.tree):
            if not isinstance(part, ast.BoolOp):
                continue
            for at, value in enumerate(part.values):
                names = (self._names.get(p.id) for p in ast.walk(value) if isinstance(p, ast.Name))
                if isinstance(value, ast.Compare) or any(name in parents for name in names):
                    continue
                is_truth = isinstance(value, ast.Name) or ast.unparse(value) in ("True", "False")
                if not is_truth or any(isinstance(p, ast.Compare) for p in part.values[:at]):
                    yield part, at

    def name_of(self, part: ast.expr) -> str | None:
        """The name that a part of the tree is, as it was written."""
        return self._names.get(part.id) if isinstance(part, ast.Name) else None

    def written(self, part: ast.expr) -> str:
        def name(match: re.Match[str]) -> str:
            return written_name(self._names[match[2]]) if match[2] in self._names else match[0]

        return QUOTED_OR_NAME.sub(name, ast.unparse(part))

    def require_no_constant_test(self, parents: Collection[str]) -> None:
        part, at = next(self.constant_tests(parents), (None, 0))
        if part is None:
            return
        value, meant = part.values[at], ""
        if compared := [p for p in part.values[:at] if isinstance(p, ast.Compare)]:
            again = ast.Compare(compared[-1].left, compared[-1].ops[:1], [value])
            both = ast.BoolOp(part.op, [compared[-1], again])
            meant = f"; did you mean {self.written(both)}? For several values, use `in (...)`"
        raise NetworkError(
            f"{self.written(value)} stands alone beside `and` or `or`, so it is always true "
            f"or always false{meant}"
        )
