"""Reads C, C++, CUDA, Rust and Go as far as one can without a compiler: comments, literals and blocks.

It does not parse, because macros defeat a grammar and a patch shows only parts of a file.
"""

import re
from collections.abc import Iterator
from itertools import islice
from zlib import crc32

from samplecheck.model.location import FIRST_WRAPPED_OFFSET
from samplecheck.model.tables import encode_name

UNKNOWN = "\0"
"""Starts the stand-in for a line that a patch does not show. A number follows, the same in both versions."""

# A head has at most this many lines. The limit keeps text without braces from being read again and again.
LONGEST_HEAD = 40
# Of the conditions around a line, only so many characters are kept, so that nesting does not cost a square.
LONGEST_CONDITIONS = 2000
# Rust's comments nest. A pattern can follow them only to a fixed depth, and real code stays below this one.
DEEPEST_COMMENT = 8

WORD = re.compile(r"\w+")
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
# Literals such as `"C"` and `"v2"` can be part of a name, and cannot be taken for code.
_PLAIN_LITERAL = re.compile(r'"[\w.$@/-]*"')
_BUILD_CONSTRAINTS = ("//go:build ", "// +build ")
_BRANCH_OR_CALL = re.compile(r"&&|\|\||\?|\b(?:if|else|for|while|do|case|match)\b|(?<=\w)\s*\(")
_DEFINITION = re.compile(r"\s*#\s*(?:define|undef|pragma\s+(?:redefine_extname|weak|pop_macro))\W+(\w+)")
_LENGTH = re.compile(r"(?=([1-9]\d{0,2})\D)")
_END_OF_STATEMENT = re.compile(r".*[{};]")
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)")
_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')
_RENUMBERING = re.compile(r"#(?:line)?\d")
_STATEMENT = re.compile(r"[=.]|->|\b(?:return|if|else|while|for|match|switch|new)\b")
_BEFORE_STATEMENT = re.compile(r".*[{};]|\btemplate\s*<.*>")
# A brace follows before any semicolon, unless that is in Rust's `[u8; 4]` or declares a parameter of old C.
_REST_OF_DEFINITION = re.compile(r"(?:\[[^][]*\]|[^;{])*+\{|[\w\s,]*\)\s*\w[^(){}]*;\s*\{")
_NO_SPACES = dict.fromkeys(code for code in range(0x3001) if chr(code).isspace() and chr(code) != "\n")
# After a closing brace, a line that starts with one of these still belongs to the function.
_GOES_ON = ("{", ",", ":", ")", "catch")


class FunctionText:
    """The lines of a function from its first on, so that an index is an offset."""

    def __init__(self, texts: list[str], codes: list[str], disabled: set[int], is_closed: bool) -> None:
        self.texts = texts
        # The same without comments, and without what `#if 0` disables.
        self.codes = codes
        # The offsets of the code that `#if 0` disables.
        self.disabled = disabled
        # Whether the last line is that of its closing brace.
        self.is_closed = is_closed
        # The code of each line without any space, by which lines are compared.
        self.keys = "\n".join(codes).translate(_NO_SPACES).split("\n") if codes else []
        self.includes = [name for code in codes if (name := included_file(code))]

    @property
    def is_renumbered(self) -> bool:
        """After `#line`, the compiler's lines are not those of the file."""
        return any(_RENUMBERING.match(key) for key in self.keys if key.startswith("#"))

    def is_comment(self, offset: int) -> bool:
        """A blank line counts as one."""
        return not self.keys[offset] and offset not in self.disabled


class Block:
    """A pair of braces, by the place of the first. The whole file is a block of depth 0."""

    def __init__(self, line: int, column: int, depth: int, outer: "Block | None") -> None:
        self.line = line
        self.column = column
        self.depth = depth
        self.outer = outer


class Source:
    """One version of a file. Lines are counted from 1."""

    def __init__(self, path: str, texts: list[str]) -> None:
        self.language = _language_of(path)
        self._texts = texts
        self._codes, self._bare = _without_comments("\n".join(texts), self.language)
        self._disabled: set[int] = set()
        # The lines after which the braces cannot be counted on: their indentation decides instead.
        self._confusing: set[int] = set()
        self._closes_too_much = False
        # For each line, the conditions of the preprocessor that it is under.
        self._conditions: list[str] = []
        # For each line, the innermost block that is open at its start.
        self._blocks = [Block(0, 0, 0, None)]
        self._is_even: bool | None = None
        self._namespaces: set[str] | None = None
        self._scan()

    def bare(self, line: int) -> str:
        """The line without comments, directives and the insides of literals."""
        return self._bare[line - 1] if 0 < line <= len(self._bare) else ""

    @property
    def bare_lines(self) -> list[str]:
        return self._bare

    def block_at(self, line: int) -> Block:
        """The innermost that is open at the start of the line."""
        return self._blocks[line - 1]

    def first_line_of(self, block: Block) -> int:
        """That of its head."""
        return block.line - len([*self._back_from(block.line, block.column)]) + 1

    def is_code(self, line: int) -> bool:
        return bool(self.bare(line).strip())

    def conditions_at(self, line: int) -> str:
        return self._conditions[line - 1] if 0 < line <= len(self._conditions) else ""

    def includes(self) -> Iterator[tuple[int, str]]:
        return ((line, name) for line, code in enumerate(self._codes, 1) if (name := included_file(code)))

    def macros(self) -> Iterator[tuple[int, str, str]]:
        """Each line that defines or undefines one, its name and its text."""
        for line, code in enumerate(self._codes, 1):
            if "#" in code and (found := _DEFINITION.match(code)):
                yield line, found[1], self._directive(line)[found.end() :]

    @property
    def is_even(self) -> bool:
        """Whether its braces can be counted on."""
        if self._is_even is None:
            has_odd_macro = any(text.count("{") != text.count("}") for _, _, text in self.macros())
            self._is_even = not (
                self._confusing or self._blocks[-1].depth or has_odd_macro or self._closes_too_much
            )
        return self._is_even

    @property
    def used_namespaces(self) -> set[str]:
        if self._namespaces is None:
            used = re.findall(r"using namespace ([\w:]+);", "\n".join(self._bare))
            self._namespaces = set(WORD.findall(" ".join(used)))
        return self._namespaces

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

    def head_at(self, line: int, is_whole: bool = True) -> str:
        """The head of the function on that line, with what belongs to it above, such as `template <...>`.

        Unless it `is_whole`, it ends with that line if no bracket is open there, as a macro's call does.
        """
        above, own = islice(self._back_from(line, 0), 1, None), self.bare(line)
        goes_on = is_whole or own.count("(") > own.count(")")
        return " ".join([*reversed([*above]), self.signature(line) if goes_on else own])

    def signature(self, line: int) -> str:
        """From a function's first line to the brace that opens it, if that is near."""
        parts, depth = [], 0
        for at in range(line - 1, min(line - 1 + LONGEST_HEAD, len(self._bare))):
            # A directive stays, because a condition can choose the parameters.
            for part in re.split(r"(?<=\{)", self._bare[at] or self._codes[at]):
                parts.append(part)
                depth += part.count("(") - part.count(")")
                if depth <= 0 and part.endswith("{"):
                    return " ".join(parts)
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

    def _directive(self, line: int) -> str:
        """With the lines that continue it."""
        end = line
        while end < len(self._codes) and self._codes[end - 1].rstrip().endswith("\\"):
            end += 1
        return " ".join(code.rstrip().removesuffix("\\") for code in self._codes[line - 1 : end])

    def _test(self, line: int, bare: str, word: str) -> str:
        """Empty for an include guard, and for the other branches that are always taken."""
        tokens = TOKEN.findall(self._directive(line) or bare)[1:]
        is_guard = word == "ifndef" and TOKEN.findall("".join(self._codes[line : line + 1]))[1:] == [
            "define",
            *tokens[1:],
        ]
        is_taken = is_guard or (word == "if" and tokens in (["if", "1"], ["else"]))
        return "" if is_taken else f" # {' '.join(tokens)}"

    def _scan(self) -> None:
        """Notes the innermost open block after each line, and takes directives and disabled code out."""
        block = Block(0, 0, 0, None)
        # For each open `#if`: the block in which each branch starts, and the depth at which it should end.
        conditions: list[tuple[Block, int]] = []
        tests = [""]  # all the conditions, outside any `#if` and then inside each open one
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
                    tests.append(tests[-1])
                elif word == "endif" and conditions:
                    tests.pop()
                if word.startswith(("if", "el")) and conditions:
                    tests[-1] = (tests[-1] + self._test(line, bare, word))[-LONGEST_CONDITIONS:]
                if word.startswith("el") and conditions:
                    block, conditions[-1] = conditions[-1][0], (conditions[-1][0], block.depth)
                elif word == "endif" and conditions and conditions.pop()[1] != block.depth:
                    self._confusing.add(line)
            elif "{" in bare or "}" in bare:
                for column, character in enumerate(bare):
                    if character == "{":
                        block = Block(line, column, block.depth + 1, block)
                    elif character == "}":
                        self._closes_too_much |= not block.outer
                        block = block.outer or block
            self._conditions.append(tests[-1])
            self._blocks.append(block)


def _without_comments(text: str, language: str) -> tuple[list[str], list[str]]:
    """The lines without comments, and the same with every literal emptied."""
    codes: list[str] = []
    bare: list[str] = []
    done = 0
    for found in re.finditer("|".join(_COMMENTS_AND_LITERALS[language]), text):
        between, token, done = text[done : found.start()], found[0], found.end()
        breaks = "\n" * token.count("\n")
        is_comment = token.startswith("/")
        codes += between, f" {breaks}" if is_comment else token
        bare += (
            between,
            f" {breaks}" if is_comment else token if _PLAIN_LITERAL.fullmatch(token) else f'"{breaks}"',
        )
    whole = "".join([*bare, text[done:]])
    if language == "c":
        whole = whole.replace("<%", "{ ").replace("%>", "} ").replace("%:", "# ")
    return "".join([*codes, text[done:]]).split("\n"), whole.split("\n")


def plain_lines(path: str, texts: list[str]) -> list[str]:
    """Without comments, and with a hash for each literal, so that no line depends on another."""

    def plain(found: re.Match[str]) -> str:
        token = found[0]
        if token.startswith(_BUILD_CONSTRAINTS) or _PLAIN_LITERAL.fullmatch(token):
            return token
        text = " " if token[0] == "/" else f'"{crc32(encode_name(token)):x}"'
        return text + "\n" * token.count("\n")

    whole = re.sub("|".join(_COMMENTS_AND_LITERALS[_language_of(path)]), plain, "\n".join(texts))
    return [line.rstrip() for line in whole.split("\n")]


def _language_of(path: str) -> str:
    return path[-2:] if path.endswith((".go", ".rs")) else "c"


def _closed_too_early(closing: str, following: str, margin: int) -> bool:
    """Where a macro opens a block, the brace that seems to be the last is indented, as is what follows."""
    is_inside = _indentation(following) + following.lstrip().startswith("}") > margin
    return is_inside and closing.lstrip().startswith("}") and _indentation(closing) > margin


def _indentation(text: str) -> int:
    return len(text.expandtabs()) - len(text.expandtabs().lstrip())


def squeezed(text: str) -> str:
    return "".join(text.split())


def shape_of(code: str) -> list[str]:
    """Its branches and calls, by which a compiler numbers the discriminators of a line."""
    return [found.strip() for found in _BRANCH_OR_CALL.findall(code)]


def identifiers(name: str) -> set[str]:
    """The words of the source that are in a mangled name, and some pieces that are none."""
    ends = ((found.end(1), int(found[1])) for found in _LENGTH.finditer(name))
    return {name[end : end + length] for end, length in ends}


def has_word(text: str, word: str) -> bool:
    return word in text and word in TOKEN.findall(text)


def included_file(text: str) -> str | None:
    found = _INCLUDE.match(text) if "#" in text else None
    return found[1] if found else None
