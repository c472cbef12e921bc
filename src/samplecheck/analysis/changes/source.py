"""Reads C, C++, CUDA, Rust and Go as far as one can without a compiler: comments, literals and blocks.

It does not parse, because macros defeat a grammar and a patch shows only parts of a file.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from samplecheck.model.location import FIRST_WRAPPED_OFFSET

UNKNOWN = "\0"
"""Starts the stand-in for a line that a patch does not show. A number follows, the same in both versions."""

# A head has at most this many lines. The limit keeps text without braces from being read again and again.
LONGEST_HEAD = 40
# Rust's comments nest. A pattern can follow them only to a fixed depth, and real code stays below this one.
DEEPEST_COMMENT = 8

TOKEN = re.compile(r"\w+|\S")
_OPENING = r"\s*(?:<[^(){};]{0,200}>\s*|\[[^(){};]{0,200}\]\s*)?\("
CALLED_NAME = re.compile(rf"\b\w+(?={_OPENING})")
MACRO_CALL = re.compile(r"\b[A-Z][A-Z0-9_]+\s*\(")

# No comment or literal goes on into an unknown line, where its end may be.
_COMMENT = r"/\*(?:[^*\0]++|\*(?!/))*+(?:\*/)?"
_NESTED = r"/\*(?:[^*/\0]++|\*(?!/)|/(?!\*)|"
_CHARACTER = r"'(?:\\.[\w{}]*|[^'\\\n])'"
_STRING = r'"(?:[^"\\\n]++|\\[^\0])*+"?'
_RAW_CPP = r'"(?:(?<=\bR")|(?<=\b[uUL]R")|(?<=\bu8R"))([^\s()\\]{0,16})\([^\0]*?(?:\)\1"|(?=\0)|\Z)'
_COMMENTS_AND_LITERALS = {
    "c": (r"//(?:.*\\\n)*.*", _COMMENT, _CHARACTER, _RAW_CPP, _STRING),
    "go": (r"//.*", _COMMENT, _CHARACTER, r"`[^`\0]*+`", _STRING),
    "rs": (
        r"//.*",
        _NESTED * DEEPEST_COMMENT + "/" + r")*+(?:\*/)?" * DEEPEST_COMMENT,
        _CHARACTER,
        r'r(#*+)"[^\0]*?(?:"\1|(?=\0)|\Z)',
        r'"(?<!\\")(?:[^"\\\0]++|\\[^\0])*+"',
    ),
}
_BRACE = re.compile(r"[{}]")
_END_OF_STATEMENT = re.compile(r".*[{};]")
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)")
_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')
_RENUMBERING = re.compile(r"#(?:line)?\d")
_STATEMENT = re.compile(r"[=.]|->|\b(?:return|if|else|while|for|match|switch|new)\b")
_BEFORE_STATEMENT = re.compile(r".*[{};]|\btemplate\s*<.*>")
# A brace follows before any semicolon, unless that is in Rust's `[u8; 4]` or declares a parameter of old C.
_REST_OF_DEFINITION = re.compile(r"(?:\[[^][]*\]|[^;{])*+\{|[\w\s,]*\)\s*\w[^(){}]*;\s*\{")
# After a closing brace, a line that starts with one of these still belongs to the function.
_GOES_ON = ("{", ",", ":", ")", "catch")


@dataclass(frozen=True)
class FunctionText:
    """The lines of a function from its first on, so that an index is an offset."""

    texts: list[str]
    codes: list[str]
    """The same without comments, and without what `#if 0` disables."""
    disabled: set[int]
    """The offsets of the code that `#if 0` disables."""
    is_closed: bool
    """Whether the last line is that of its closing brace."""

    @cached_property
    def keys(self) -> list[str]:
        """The code of each line without any space, by which lines are compared."""
        return list(map(squeezed, self.codes))

    @cached_property
    def includes(self) -> list[str]:
        return list(filter(None, map(included_file, self.codes)))

    @property
    def is_renumbered(self) -> bool:
        """After `#line`, the compiler's lines are not those of the file."""
        return any(map(_RENUMBERING.match, self.keys))

    def is_comment(self, offset: int) -> bool:
        """A blank line counts as one."""
        return not self.keys[offset] and offset not in self.disabled


class Block(NamedTuple):
    """A pair of braces, by the place of the first. The whole file is a block of depth 0."""

    line: int
    column: int
    depth: int
    outer: "Block | None"


class Source:
    """One version of a file. Lines are counted from 1."""

    def __init__(self, path: str, texts: list[str]) -> None:
        self.language = path[-2:] if path.endswith((".go", ".rs")) else "c"
        self._texts = texts
        self._codes, self._bare = _without_comments("\n".join(texts), self.language)
        self._disabled: set[int] = set()
        # The lines after which the braces cannot be counted on: their indentation decides instead.
        self._confusing: set[int] = set()
        # For each line, the innermost block that is open at its start.
        self._blocks = [Block(0, 0, 0, None), *self._scan()]

    def bare(self, line: int) -> str:
        """The line without comments, directives and the insides of literals."""
        return self._bare[line - 1] if 0 < line <= len(self._bare) else ""

    @cached_property
    def has_c_linkage(self) -> bool:
        return any('extern "C"' in code for code in self._codes)

    @cached_property
    def used_namespaces(self) -> set[str]:
        return set(re.findall(r"using namespace ([\w:]+);", "\n".join(self._bare)))

    def function_at(self, line: int, limit: int = FIRST_WRAPPED_OFFSET) -> FunctionText:
        """Past `limit` lines, the text goes on only while its braces are known to be open."""
        last, is_closed = self._end(line, limit)
        disabled = {at - line for at in self._disabled.intersection(range(line, last + 1))}
        return FunctionText(self._texts[line - 1 : last], self._codes[line - 1 : last], disabled, is_closed)

    def blocks_around(self, line: int) -> Iterator[Block]:
        """From the innermost outwards. Those that the line closes before it opens any are left out."""
        block, closed = self._blocks[min(line, len(self._blocks)) - 1], self.bare(line).partition("{")[0]
        skipped = closed.count("}")
        while block.outer:
            if (skipped := skipped - 1) < 0:
                yield block
            block = block.outer

    def head_of(self, block: Block) -> str:
        """What stands in front of its brace, such as `namespace app`."""
        return " ".join(reversed([*self._back_from(block.line, block.column)]))

    def head_at(self, line: int) -> str:
        """The head of the function on that line, with what belongs to it above, such as `template <...>`."""
        above = takewhile(str.strip, islice(self._back_from(line, 0), 1, None))
        return " ".join([*reversed([*above]), self.signature(line)])

    def signature(self, line: int) -> str:
        """From a function's first line to the brace that opens it, if that is near."""
        parts = []
        for at in range(line - 1, min(line - 1 + LONGEST_HEAD, len(self._bare))):
            # A directive stays, because a condition can choose the parameters.
            part, brace, _ = (self._bare[at] or self._codes[at]).partition("{")
            parts.append(part + brace)
            if brace:
                break
        return " ".join(parts)

    def defines(self, line: int, word: str) -> bool:
        """Whether the word stands on the line as in its definition, and not as in a call or a prototype."""
        bare = self.bare(line)
        found = word in bare and re.search(rf"(?<!\w){re.escape(word)}{_OPENING}", bare)
        before = _BEFORE_STATEMENT.sub("", bare[: found.start()]) if found else ""
        if not found or _STATEMENT.search(before) or before.count("(") != before.count(")"):
            return False
        rest = " ".join([bare[found.end() :], self.signature(line + 1)])
        return bool(_REST_OF_DEFINITION.match(rest))

    def line_of_name(self, word: str, first_code: int, furthest: int) -> int | None:
        """Where the function is named whose code starts on that line, at most `furthest` lines above."""
        for line in range(first_code, max(first_code - furthest, 0), -1):
            if self.bare(line).startswith("}") and line < first_code:
                break  # the end of the function above
            if self.defines(line, word) and first_code <= len(self._bare):
                return line
        return None

    def _back_from(self, line: int, column: int) -> Iterator[str]:
        """The text above a place, line by line, as far as the statement or the brace before it."""
        for at in range(line, max(line - LONGEST_HEAD, 0), -1):
            text = self.bare(at)[: column if at == line else None]
            end = _END_OF_STATEMENT.match(text)
            yield text[end.end() :] if end else text
            if end:
                return

    def _end(self, first: int, limit: int) -> tuple[int, bool]:
        """The last line of the function, and whether that closes it."""
        outside = next((block.depth for block in self.blocks_around(first)), 0)
        margin = _indentation(self.bare(first))
        last, end, has_opened, is_sure = first - 1, 0, False, True
        for line in range(first, min(first + FIRST_WRAPPED_OFFSET, len(self._bare) + 1)):
            text = self._bare[line - 1]
            code, is_open = text.strip(), self._blocks[line - 1].depth > outside
            if end and code and not code.startswith(_GOES_ON):
                if not _closed_too_early(self._bare[end - 1], text, margin):
                    break
                is_sure = False
            if line - first >= limit and not (is_sure and is_open):
                break
            last, is_sure = line, is_sure and (bool(end) or line not in self._confusing)
            if code and is_sure:
                has_opened = has_opened or "{" in code
                is_out = has_opened and self._blocks[line].depth <= outside
                end = line if is_out and code.endswith(("}", ";", ")")) else 0
            elif code:
                end = line if code[0] == "}" and _indentation(text) <= margin else 0
        return end or last, bool(end)

    def _scan(self) -> Iterator[Block]:
        """The innermost open block after each line. Takes directives and disabled code out on its way."""
        block = Block(0, 0, 0, None)
        # For each open `#if`: the block in which each branch starts, and the depth at which it should end.
        conditions: list[tuple[Block, int]] = []
        off = 0  # how many conditions are open, from an `#if 0` on
        is_continued = False
        for line, bare in enumerate(self._bare, 1):
            directive = _DIRECTIVE.match(bare) if "#" in bare and self.language == "c" else None
            if UNKNOWN in bare:
                self._confusing.add(line)
                off, is_continued = 0, False
            elif directive or is_continued or off:
                word = directive[1] if directive and not is_continued else ""
                is_continued, self._bare[line - 1] = bare.rstrip().endswith("\\"), ""
                if off or squeezed(bare) == "#if0":
                    off += word.startswith("if") - (word == "endif" or (off == 1 and word.startswith("el")))
                    self._codes[line - 1] = ""
                    self._disabled.update([line] if bare.strip() else [])
                    word = "if" if not off and word != "endif" else ""  # its `#endif` is still to come
                if word.startswith("if"):
                    conditions.append((block, block.depth))
                elif word.startswith("el") and conditions:
                    block, conditions[-1] = conditions[-1][0], (conditions[-1][0], block.depth)
                elif word == "endif" and conditions and conditions.pop()[1] != block.depth:
                    self._confusing.add(line)
            elif "{" in bare or "}" in bare:
                for brace in _BRACE.finditer(bare):
                    if brace[0] == "{":
                        block = Block(line, brace.start(), block.depth + 1, block)
                    else:
                        block = block.outer or block
            yield block


def _without_comments(text: str, language: str) -> tuple[list[str], list[str]]:
    """The lines without comments, and the same with every literal emptied."""
    codes: list[str] = []
    bare: list[str] = []
    done = 0
    for found in re.finditer("|".join(_COMMENTS_AND_LITERALS[language]), text):
        between, token, done = text[done : found.start()], found[0], found.end()
        breaks = "\n" * token.count("\n")
        codes += between, f" {breaks}" if token[0] == "/" else token
        bare += between, f" {breaks}" if token[0] == "/" else f'"{breaks}"'
    return "".join([*codes, text[done:]]).split("\n"), "".join([*bare, text[done:]]).split("\n")


def _closed_too_early(closing: str, following: str, margin: int) -> bool:
    """Where a macro opens a block, the brace that seems to be the last is indented, as is what follows."""
    is_inside = _indentation(following) + following.lstrip().startswith("}") > margin
    return is_inside and closing.lstrip().startswith("}") and _indentation(closing) > margin


def _indentation(text: str) -> int:
    return len(text.expandtabs()) - len(text.expandtabs().lstrip())


def squeezed(text: str) -> str:
    return "".join(text.split())


def has_word(text: str, word: str) -> bool:
    return word in text and word in TOKEN.findall(text)


def included_file(text: str) -> str | None:
    found = _INCLUDE.match(text) if "#" in text else None
    return found[1] if found else None
