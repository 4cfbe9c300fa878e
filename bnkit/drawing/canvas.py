"""Figures, colours and text, without touching pyplot's state or the backend."""

import io
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import LoadFlags

from bnkit.errors import BnkitError, listing, warn
from bnkit.model.display import printable
from bnkit.runtime.atomic import FilePath, as_path, replacing
from bnkit.runtime.threads import fork_safe_lock

# Okabe and Ito's palette, whose colours stay apart under each kind of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, PURPLE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"
INK, GREY, TRACK = "#1b1f24", "#66707c", "#e2e6ec"

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
_DEFAULT_FONT = "DejaVu Sans"
_PLACEHOLDER = "\N{WHITE SQUARE}"

# Neither Graphviz nor matplotlib's settings may be used by two threads at once.
drawing_lock = fork_safe_lock()


class Picture(Figure):
    """A Figure that shows itself in a notebook."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def picture_format(path: FilePath | None) -> str | None:
    if path is None:
        return None
    suffix = as_path(path).suffix.lower()[1:]
    if suffix not in _FORMATS:
        raise BnkitError(f"cannot draw to {path}: its name must end in .png, .svg, .pdf or .jpg")
    return suffix


def finish(figure: Picture, path: FilePath | None) -> Picture:
    if path is not None:
        kind = picture_format(path)
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind or "")
        settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "bnkit", "pdf.fonttype": 42}
        with (
            drawing_lock,
            replacing(path) as file,
            matplotlib.rc_context(settings),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure.savefig(file, format=kind, dpi="figure", metadata=undated)
    return figure


class Lettering:
    """Fonts that cover some texts. Text is measured, and never read as mathematics or markup."""

    def __init__(self, texts: Iterable[str], font: str | None, path: FilePath | None) -> None:
        installed = {entry.name: entry.fname for entry in font_manager.fontManager.ttflist}
        if font is not None and font not in installed:
            raise BnkitError(
                f"no font is called {font!r}; installed: {listing(sorted(installed), 30)}"
            )
        self.families = [_DEFAULT_FONT] if font is None else [font, _DEFAULT_FONT]
        lacking = {ord(character) for text in texts for character in printable(text)} - {ord("\n")}
        for family in [*self.families, *sorted(installed)]:
            if lacking and "Last Resort" not in family and (covered := lacking & _glyphs(family)):
                if family not in self.families:
                    self.families.append(family)
                lacking -= covered
        if lacking:
            warn(
                f"no installed font has {listing(map(chr, sorted(lacking)), most=8)}; install one "
                "that does, such as Noto Sans CJK, then delete matplotlib's font cache in "
                f"{matplotlib.get_cachedir()}. An SVG keeps the text for its viewer's fonts"
            )
        self._placeholders = (
            {} if picture_format(path) == "svg" else dict.fromkeys(lacking, _PLACEHOLDER)
        )

    def shown(self, text: str) -> str:
        return printable(text).translate(self._placeholders)

    def style(self, size: float, bold: bool = False) -> dict[str, Any]:
        weight = "bold" if bold else "normal"
        return {
            "family": self.families,
            "size": size,
            "weight": weight,
            "parse_math": False,
            "usetex": False,
        }

    def width(self, text: str, size: float, bold: bool = False) -> float:
        """The width of one line, in points."""
        families = tuple(self.families)
        return size * sum(_advance(character, families, bold) for character in self.shown(text))

    def wrapped(self, text: str, width: float, size: float, bold: bool = False) -> list[str]:
        """Lines that fit, broken after a space or a separator where there is one."""
        lines, line, used = [], "", 0.0
        for character in text:
            step = 0.0 if character == "\n" else self.width(character, size, bold)
            if character == "\n" or (line and used + step > width and character != " "):
                cut = max(map(line.rfind, " _-/")) + 1 if character != "\n" else 0
                lines.append(line[: cut or None].rstrip())
                line = line[cut:] if cut else ""
                used = self.width(line, size, bold)
            if character != "\n":
                line, used = line + character, used + step
        return [*lines, line]


def _font(family: str, bold: bool = False) -> Any:
    properties = FontProperties(family=[family], weight="bold" if bold else "normal")
    return font_manager.get_font(font_manager.findfont(properties))


@cache
def _glyphs(family: str) -> frozenset[int]:
    return frozenset(_font(family).get_charmap())


@cache
def _advance(character: str, families: tuple[str, ...], bold: bool) -> float:
    """In units of the font's size."""
    for family in families:
        if ord(character) in _glyphs(family):
            font = _font(family, bold)
            font = font if font.get_char_index(ord(character)) else _font(family)
            font.set_size(100, 72)
            return (
                float(font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance)
                / 6553600
            )
    return 1.0


def shortened(text: str, most: int) -> str:
    text = text.replace("\n", " ")
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def percent(probability: float) -> str:
    """Never a rounded 0 or 100 that would pass for certainty."""
    if 0 < probability < 0.0005:
        return "<0.1"
    if 0.9995 <= probability < 1 - 1e-15:
        return ">99.9"
    return f"{100 * probability:.0f}" if probability in (0, 1) else f"{100 * probability:.1f}"
