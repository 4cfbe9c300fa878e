"""The BAYES files of the UAI competitions. A scope ends in its child, which varies fastest.

The format numbers its variables and states. Names are written in comments at the end, which other
readers pass over. A file without them gets the names x0, x1, ... and the states 0, 1, ...
"""

import json
import re
from bisect import bisect_right
from itertools import accumulate

from bnkit.formats.builder import Builder
from bnkit.formats.declaration import Declaration
from bnkit.model.model import Model
from bnkit.model.variable import MOST_STATES, Variable

_NAMES = "# names: "
_AGRUM_SCOPE = re.compile(r"^[0-9]++(?: [0-9]++)++   # .", re.MULTILINE)


class _Words:
    def __init__(self, text: str, source: str) -> None:
        lines = [line.partition("#")[0].split() for line in text.split("\n")]
        self.words = [word for line in lines for word in line]
        ends = list(accumulate(map(len, lines)))
        self.builder = Builder(source, lambda at: min(bisect_right(ends, at) + 1, len(ends)))
        self.position = 0

    def take(self, count: int) -> list[str]:
        self.builder.at, self.position = self.position, self.position + count
        if self.position > len(self.words):
            raise self.builder.error("the file ends early")
        return self.words[self.position - count : self.position]

    def whole(self, meaning: str, least: int, most: int) -> int:
        [word] = self.take(1)
        if not (word.isdecimal() and len(word) < 19 and least <= int(word) <= most):
            raise self.builder.error(
                f"expected {meaning}, from {least} to {most:,}; found {word:.40}"
            )
        return int(word)


def read(text: str, source: str) -> Declaration:
    words = _Words(text, source)
    builder, [kind] = words.builder, words.take(1)
    if kind.upper() != "BAYES":
        if kind.upper() == "MARKOV":
            raise builder.unsupported("a Markov network (MARKOV)", "")
        raise builder.error(f"expected BAYES, found {kind!r:.40}")
    count = words.whole("the number of variables", 1, len(words.words))
    sizes = [words.whole("a number of states", 1, MOST_STATES) for _ in range(count)]
    if sum(sizes) > len(words.words):
        raise builder.error("the file is too short to hold tables for so many states")
    labels = _labels(text, sizes, builder)
    for name, *states in labels:
        builder.add_variable(Variable(name, tuple(states)))
    scopes = []
    for _ in range(words.whole("one table for each variable", count, count)):
        length = words.whole("the size of a scope", 1, count)
        scopes.append([labels[words.whole("a variable", 0, count - 1)][0] for _ in range(length)])
    if len(_AGRUM_SCOPE.findall(text)) == count and any(len(scope) > 2 for scope in scopes):
        raise builder.error(
            "a name follows each scope, which is how aGrUM writes UAI, and it orders a table's rows "
            "its own way; export the network from it as BIF. If another program wrote the file, "
            "delete those comments"
        )
    for *parents, name in scopes:
        rows, size = builder.shape(name, parents)
        cells = words.whole(f"the size of the table of {name}", rows * size, rows * size)
        builder.add_table(name, parents, builder.numbers(" ".join(words.take(cells)), name))
    # Some files end with evidence and queries for a solver, which are no part of the network.
    while words.position < len(words.words):
        words.whole("a query after the last table", 0, max(count, *sizes))
    return builder.declaration()


def _labels(text: str, sizes: list[int], builder: Builder) -> list[list[str]]:
    """Each variable's name, followed by its states."""
    comments = re.findall(rf"^{_NAMES}(.*)", text, re.MULTILINE)
    if not comments:
        return [[f"x{number}", *map(str, range(size))] for number, size in enumerate(sizes)]
    try:
        labels = [json.loads(comment) for comment in comments]
    except (ValueError, RecursionError):
        labels = []
    is_text = all(
        isinstance(names, list) and all(isinstance(n, str) for n in names) for names in labels
    )
    if not is_text or [len(names) - 1 for names in labels] != sizes:
        raise builder.error(f"the comments that start `{_NAMES.strip()}` do not fit the variables")
    return labels


def write(model: Model, rename: bool) -> str:
    count, sizes = str(len(model.nodes)), " ".join(str(len(node.states)) for node in model.nodes)
    families = map(model.members, range(len(model.nodes)))
    lines = ["BAYES", count, sizes, count]
    lines += [" ".join(map(str, [len(family), *family])) for family in families]
    for table in map(model.full_table, model.nodes):
        lines += ["", str(table.size), *(" ".join(map(repr, row)) for row in table.tolist())]
    lines += ["", *(_NAMES + json.dumps([node.name, *node.states]) for node in model.nodes)]
    return "\n".join(lines) + "\n"
