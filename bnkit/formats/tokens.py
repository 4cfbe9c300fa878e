"""The tokeniser of the formats that are written with braces: BIF, NET, DSC and DNE."""

import re
from functools import cache

from bnkit.errors import NetworkError
from bnkit.formats.builder import Builder

STRING = r'"(?:[^"\\]++|\\.)*+"'
SLASH_COMMENTS = r"//[^\n]*|/\*.*?(?:\*/|\Z)"

_ESCAPE = re.compile(r"\\(\r?\n[ \t]*|x22|x3b|.)", re.DOTALL)
_MEANINGS = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "\\": "\\"}
_CODES = {"x22": '"', "x3b": ";"}  # for readers that take these as the end of a text
_NAMES = re.compile(rf'{STRING}|[^\s,()"]+', re.DOTALL)


class Tokens:
    """A cursor over a text without its comments. Its builder reports errors where it is."""

    def __init__(self, text: str, source: str, comments: str, punctuation: str) -> None:
        self.text = _without_comments(text, comments)
        self.builder = Builder(source, lambda at: self.text.count("\n", 0, at) + 1)
        self.position = 0
        self._punctuation = punctuation
        marks = re.escape(punctuation)
        self._token = re.compile(rf'\s*+({STRING}|[{marks}]|[^\s{marks}"]++|"|\Z)', re.DOTALL)

    def peek(self) -> str:
        """The next token, which is empty at the end."""
        return self._next()[1]

    def take(self) -> str:
        match = self._next()
        self.builder.at, self.position = match.start(1), match.end()
        return match[1]

    def _next(self) -> re.Match[str]:
        match = self._token.match(self.text, self.position)
        assert match is not None
        return match

    def accept(self, token: str) -> bool:
        return self.peek().lower() == token and bool(self.take())

    def expect(self, *tokens: str) -> str:
        found = self.take()
        if found.lower() not in tokens:
            raise self.unexpected(found, " or ".join(map(repr, tokens)))
        return found.lower()

    def name(self) -> str:
        found = self.take()
        if found in ("", '"') or found in self._punctuation:
            raise self.unexpected(found, "a name")
        return unquoted(found)

    def until(self, ends: str) -> str:
        """The raw text up to the first of these characters outside quotes, which is left."""
        match = _run_before(ends).match(self.text, self.position)
        assert match is not None
        if match.end() == len(self.text) or self.text[match.end()] == '"':
            self.builder.at = self.position
            missing = "a closing quote" if match.end() < len(self.text) else repr(ends[0])
            raise self.builder.error(f"the file ends before {missing} for what starts here")
        self.position = match.end()
        return match[0]

    def through(self, end: str) -> str:
        """As `until`, and the end is taken too."""
        text = self.until(end)
        self.position += 1
        return text

    def unexpected(self, found: str, wanted: str) -> NetworkError:
        shown = f"{found!r:.40}" if found else "the end of the file"
        return self.builder.error(f"expected {wanted}, found {shown}")


def names_in(text: str) -> list[str]:
    """The words and quoted strings of a list, whatever commas and brackets are between them."""
    return [unquoted(name) for name in _NAMES.findall(text)]


def statements(text: str) -> list[str]:
    """The parts of a text between semicolons that are outside quotes."""
    parts = _run_before(";").findall(text) if '"' in text else text.split(";")
    return [stripped for part in parts if (stripped := part.strip())]


def unquoted(token: str) -> str:
    token = token.strip()
    if len(token) < 2 or token[0] != '"' or token[-1] != '"':
        return token
    meanings = _MEANINGS | _CODES
    return _ESCAPE.sub(lambda m: "" if "\n" in m[1] else meanings.get(m[1], m[0]), token[1:-1])


def quoted(text: str, by_code: str = "") -> str:
    """The characters in `by_code` are written as their codes."""
    escapes = _MEANINGS | {code: char for code, char in _CODES.items() if char in by_code}
    escaped = text.translate({ord(char): "\\" + code for code, char in escapes.items()})
    return f'"{escaped}"'


def without_brackets(text: str) -> str:
    return text.replace("(", " ").replace(")", " ")


@cache
def _run_before(ends: str) -> re.Pattern[str]:
    return re.compile(rf'(?:[^"{re.escape(ends)}]++|{STRING})*+', re.DOTALL)


def _without_comments(text: str, comments: str) -> str:
    if not re.search(comments, text, re.DOTALL):
        return text

    def kept(match: re.Match[str]) -> str:
        return match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n")

    # A quote that is never closed takes the rest, so that it is scanned only once.
    return re.sub(rf'{STRING}|".*|{comments}', kept, text, flags=re.DOTALL)
