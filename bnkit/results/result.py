"""One display for every result, in a terminal and in a notebook, in which users' names stay text."""

import html
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from bnkit.model.display import printable

MOST_SHOWN = 60
_BAR_WIDTH = 20


class Section(NamedTuple):
    """Some lines of text, and then perhaps a table."""

    title: str
    rows: Sequence[Sequence[str]] = ()  # the first is the header
    left: int = 1  # how many columns hold labels; the others hold numbers
    shares: Sequence[float] = ()  # a bar for each row

    def text(self, bar: str = "#") -> str:
        lines = text_table(self.rows, self.left).split("\n") if self.rows else []
        for at, share in enumerate(self.shares, start=1):
            lines[at] = f"{lines[at]}  {bar * round(_BAR_WIDTH * share)}".rstrip()
        return "\n".join([printable(self.title), *lines] if self.title else lines)

    def html(self) -> str:
        title = escaped(self.title).replace("\n", "<br>")
        if not self.rows:
            return f"<p>{title}</p>"
        header = "".join(f"<th>{escaped(cell)}</th>" for cell in self.rows[0])
        lines = ["".join(f"<td>{escaped(cell)}</td>" for cell in row) for row in self.rows[1:]]
        for at, share in enumerate(self.shares):
            style = f"background:#0072b2;height:.8em;width:{share:.1%}"
            lines[at] += f'<td style="width:10em"><div style="{style}"></div></td>'
        body = "".join(f"<tr>{line}</tr>" for line in [header, *lines])
        return f"<p>{title}</p><table>{body}</table>"


class Result:
    """A subclass says what its sections are."""

    __slots__ = ()

    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(section.text() for section in self._sections())

    def _repr_html_(self) -> str:
        return "".join(section.html() for section in self._sections())


def text_table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Aligned columns, of which the first `left` are to the left and the others to the right."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (c + gaps[at] if at < left else gaps[at] + c for at, c in enumerate(row))
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def escaped(text: str) -> str:
    # Notebooks typeset whatever stands between two dollar signs, unless an element parts them.
    return html.escape(printable(text)).replace("$", "<span>$</span>")
