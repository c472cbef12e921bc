"""Reads a function from its source, as far as one can without a compiler: comments, brackets and names.

The rules are those that C, C++, CUDA, Rust and Go share.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from samplecheck.analysis.changes.versions import UNKNOWN, squeezed
from samplecheck.model.location import FIRST_WRAPPED_OFFSET
from samplecheck.model.names.demangling import base_name

TOKEN = re.compile(r"\w+|\S")
CALLED_NAME = re.compile(r"\b\w+(?=\s*(?:<[^(){};]{0,200}>\s*|\[[^(){};]{0,200}\]\s*)?\()")
# How far the brace of a definition can be from its name.
LONGEST_SIGNATURE = 40
LONGEST_HEAD = 4000
MOST_OPEN_BRACES = 64

_LITERAL = re.compile(r""""(?:\\.|[^"\\])*+"?|'(?:\\.\w*|[^'\\])'""")
_COMMENT = re.compile(rf"({_LITERAL.pattern})|//.*|/\*.*?\*/|(/\*.*)")
_END_OF_HEAD = re.compile(r"([{};])")
_BRACKET = re.compile(r"[(){}]")
_DIRECTIVE = re.compile(r"#\s*(\w*)")
_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')
_RENUMBERING = re.compile(r"#(?:line)?\d")
_STATEMENT = re.compile(r"[=.;]|->|\b(?:return|if|else|while|for|match|switch|new)\b")
_MACRO = re.compile(r"\b[A-Z][A-Z0-9_]+\s*\(")
_ARRAY_TYPE = re.compile(r"\[[^][]*\]")
_GOES_ON = ("{", ",", ":", "catch")


@dataclass(frozen=True)
class Body:
    """The lines of a function from its first on, so that an index is an offset."""

    texts: list[str]
    codes: list[str]
    """Without comments."""
    is_closed: bool
    """Whether the last line is that of its closing brace."""

    @cached_property
    def keys(self) -> list[str]:
        """Without any space either."""
        return list(map(squeezed, self.codes))

    @cached_property
    def includes(self) -> list[str]:
        return [found[1] for code in self.codes if "#" in code and (found := _INCLUDE.match(code))]

    @property
    def is_renumbered(self) -> bool:
        """After `#line`, the compiler's lines are not those of the file."""
        return any(map(_RENUMBERING.match, self.keys))

    def likeness(self, other: "Body") -> float:
        """The share of its telling lines that the other has too. The first is compared elsewhere."""
        telling = {key for key in self.keys[1:] if len(key) > len("});")}
        return len(telling.intersection(other.keys)) / len(telling) if telling else 1.0


def read_body(lines: Iterable[str], limit: int) -> Body:
    """Takes the lines from a function's first on. Past `limit`, only open brackets make it go on."""
    texts: list[str] = []
    codes: list[str] = []
    brackets = _Brackets()
    end = 0
    for text, code in _with_codes(islice(lines, FIRST_WRAPPED_OFFSET)):
        has_code = bool(code.strip())
        if end and has_code and not code.lstrip().startswith(_GOES_ON):
            break
        if len(texts) >= limit and not brackets.are_open:
            break
        texts.append(text)
        codes.append(code)
        if has_code:
            end = len(texts) if brackets.close_function(code) else 0
    return Body(texts[: end or None], codes[: end or None], bool(end))


def heads_around(lines: list[str]) -> list[tuple[str, ...]]:
    """For each line of a file, what stands in front of each brace that is open at its start."""
    found: list[tuple[str, ...]] = []
    around: tuple[str, ...] = ()
    at_conditions: list[tuple[str, ...]] = []
    head, is_continued = "", False
    for _, code in _with_codes(lines):
        found.append(around)
        directive = _DIRECTIVE.match(code.lstrip()) if "#" in code else None
        if directive or is_continued:
            is_continued, word = code.rstrip().endswith("\\"), directive[1] if directive else ""
            if word.startswith("if"):
                at_conditions.append(around)
            elif word.startswith("el") and at_conditions:
                around = at_conditions[-1]
            elif word == "endif":
                del at_conditions[-1:]
            continue
        for part in _END_OF_HEAD.split(_LITERAL.sub('""', code) if '"' in code or "'" in code else code):
            if part == "{":
                around = (*around[:MOST_OPEN_BRACES], head)
            elif part == "}":
                around = around[:-1]
            head = "" if part in ("{", "}", ";") else f"{head[-LONGEST_HEAD:]} {part}"
    return found


def _with_codes(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each line as it is, and without its comments. What `#if 0` hides is a comment too."""
    in_comment = False
    hidden = 0  # the conditions that are open from `#if 0` on
    for text in lines:
        if text.startswith(UNKNOWN) or not (in_comment or "/" in text):
            code, in_comment = text, False
        else:
            code, in_comment = without_comments(f"/* {text}" if in_comment else text)
        if hidden or ("#" in code and squeezed(code) == "#if0"):
            word = directive[1] if (directive := _DIRECTIVE.match(code.lstrip())) else ""
            hidden += word.startswith("if") - (word == "endif" or (hidden == 1 and word.startswith("el")))
            code = "#if 1" if not hidden and word != "endif" else ""  # its `#endif` is still to come
        yield text, code


def without_comments(text: str) -> tuple[str, bool]:
    """Also says whether a comment goes on past the end."""
    is_open = False

    def kept(found: re.Match[str]) -> str:
        nonlocal is_open
        is_open = found[2] is not None
        return found[1] or " "

    return _COMMENT.sub(kept, text), is_open


class _Brackets:
    def __init__(self) -> None:
        self._indentation: int | None = None
        self._is_continued = self._is_uneven = False
        self._braces = self._parentheses = 0
        self._has_opened = False
        self._is_sure = True
        self._at_conditions: list[tuple[int, int]] = []

    @property
    def are_open(self) -> bool:
        return self._is_sure and self._braces > 0

    def close_function(self, code: str) -> bool:
        """Takes each line that has code, in turn."""
        if self._indentation is None:
            self._indentation = _indentation(code)
        if code.startswith(UNKNOWN):
            self._is_sure = False
        if not self._is_sure:
            return code.startswith("}")
        directive = _DIRECTIVE.match(code.lstrip()) if "#" in code else None
        if directive or self._is_continued:
            self._follow(directive[1] if directive else "")
            self._is_continued = code.rstrip().endswith("\\")
            return False
        for bracket in _BRACKET.findall(_LITERAL.sub("", code) if '"' in code or "'" in code else code):
            if bracket in "{}":
                self._has_opened |= bracket == "{"
                self._braces = max(self._braces + (1 if bracket == "{" else -1), 0)
            else:
                self._parentheses = max(self._parentheses + (1 if bracket == "(" else -1), 0)
        # A macro can open a block, and a condition can open one that it never closes.
        if code.lstrip().startswith("}") and (self._is_uneven or not self._braces):
            self._braces = max(self._braces, 1) if _indentation(code) > self._indentation else 0
        return self._has_opened and not (self._braces or self._parentheses or code.rstrip().endswith(","))

    def _follow(self, directive: str) -> None:
        """Each branch of a condition can open the same block."""
        if directive.startswith("if"):
            self._at_conditions.append((self._braces, self._parentheses))
        elif directive.startswith("el") and self._at_conditions:
            self._braces, self._parentheses = self._at_conditions[-1]
        elif directive == "endif" and self._at_conditions:
            self._is_uneven |= self._at_conditions.pop() != (self._braces, self._parentheses)


def _indentation(text: str) -> int:
    return len(text.expandtabs()) - len(text.expandtabs().lstrip())


def has_word(text: str, word: str) -> bool:
    return word in text and word in TOKEN.findall(text)


def source_word(linkage_name: str) -> str:
    """What the first line of a function calls it. Empty for one that has no name there, such as a lambda."""
    name = base_name(linkage_name).removeprefix("~").partition("[")[0]
    return name if name.isidentifier() and not name.startswith("operator") else ""


def could_start(text: str, linkage_name: str, word_of: Callable[[str], str]) -> bool:
    """Whether a function can start on this line. A macro can make any."""
    # Demangling is slow, and a mangled name has each word after its length.
    words = CALLED_NAME.findall(text)
    if any(word == linkage_name or f"{len(word)}{word}" in linkage_name for word in words[:1]):
        return True
    word = word_of(linkage_name)
    return not word or has_word(text, word) or bool(_MACRO.search(text))


def signature(lines: Iterable[str]) -> str:
    """From a function's first line up to the brace that opens it."""
    codes = []
    for _, code in _with_codes(islice(lines, LONGEST_SIGNATURE)):
        codes.append(code)
        if "{" in code:
            break
    return " ".join(codes).partition("{")[0]


def defines(lines: Iterable[str], name: str) -> bool:
    """Whether the name stands on the first line as in its definition, and not as in a call or a prototype."""
    codes = (code for _, code in _with_codes(islice(lines, LONGEST_SIGNATURE)))
    code = next(codes, "")
    found = next((one for one in CALLED_NAME.finditer(code) if one[0] == name), None)
    before = code[: found.start()] if found else ""
    if not found or _STATEMENT.search(before) or before.count("(") != before.count(")"):
        return False
    head, brace, _ = " ".join((code[found.end() :], *codes)).partition("{")
    return ";" not in _ARRAY_TYPE.sub("", head) and bool(brace)
