"""The syntax of PTX: its statements, its debug sections, and the instructions and blocks of a function."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import Section
from samplecheck.model.code import Block, InstructionKind
from samplecheck.model.tables import decode_name
from samplecheck.programs.device.routines import CodeRun, Routine

NAME = r"[A-Za-z_$%][\w$.]*+"
STRING = r'"(?:[^"\\\n]|\\.)*+"'
COMMENT = r"//[^\n]*+|/\*(?s:.*?)\*/"

# In a function's header, only a pragma has a semicolon of its own.
_UP_TO_PRAGMA = rf"(?:\.(?!pragma\b)|[^.;{{/]++|{COMMENT})*+"
_STATEMENT = re.compile(
    rf"""(?:\s++|{COMMENT})*+(?:
      (?P<loc>\.loc\s[^\n]*+)
    | (?P<directive>(?:\.(?:file|version|target|address_size)\s|@@DWARF)[^\n]*+)
    | (?P<section>\.section\s++(?P<section_name>[\w.]++)\s*+\{{(?P<data>(?:[^}};/]++|{COMMENT})*+)\}})
    | (?P<open>\{{) | (?P<close>\}})
    | (?P<label>{NAME})\s*+:(?!:)
    | (?P<function>(?:\.(?:visible|weak|extern)\s++)*+\.(?:entry|func)\b
        {_UP_TO_PRAGMA}(?:\.pragma\s++{STRING}\s*+;{_UP_TO_PRAGMA}){{0,8}}+[;{{])
    | (?P<other>(?:[.@a-z](?:[^;"/]++|{STRING}|{COMMENT}|/(?!\*))*+)?;)
    | (?P<end>\Z)
    | (?P<foreign>[^\n]{{1,40}})
    )""",
    re.VERBOSE | re.ASCII,
)
# The last branch keeps the search linear where a string holds `/*`.
_COMMENT = re.compile(rf"{COMMENT}|/\*(?s:.*)")

_NUMBER = r"-?(?:0[xX][0-9a-fA-F]{1,16}|\d{1,20})\b"
_ITEM = re.compile(
    rf"\.b(?P<bits>8|16|32|64)\b|(?P<label>{NAME})\s*+:|(?P<number>{_NUMBER})"
    rf"|(?P<symbol>\.?{NAME})(?:\s*+-\s*+(?P<minus>{NAME})|\s*+\+\s*+(?P<plus>{_NUMBER}))?|(?P<foreign>[^\s,])",
    re.ASCII,
)
_NEEDED = (".debug_info", ".debug_abbrev", ".debug_str")

MAX_BRACE_DEPTH = 256
# Jumps can share a table of targets, so a short function could have any number.
MAX_TABLE_EDGES = 1 << 20

_INSTRUCTION = re.compile(rf"(?P<guard>@!?\s*+{NAME}\s++)?(?P<opcode>[a-z]\w*+)[\w.:]*+\s*+", re.ASCII)
_CALLEE = re.compile(rf"(?:\([^)]*+\)\s*+,\s*+)?({NAME})\s*+(?:,\s*+\([^)]*+\)\s*+)?;", re.ASCII)
_NAME = re.compile(NAME, re.ASCII)
_BRANCHES = ("bra", "brx")
_EXITS = ("ret", "exit", "trap")

_Label = tuple[int, str]
"""Inline assembly repeats its labels, each time between braces. The number tells which."""


def statements(text: str) -> Iterator[re.Match[str]]:
    """`lastgroup` says what each is. A `function` is a header that ends in `{`, or in `;` without a body."""
    position = 0
    while (found := _STATEMENT.match(text, position)) and found.lastgroup != "end":
        if found.lastgroup == "foreign":
            raise malformed(found, f"{found['foreign'].strip()!r} starts no complete PTX statement")
        yield found
        position = found.end()


def without_comments(text: str) -> str:
    return _COMMENT.sub(" ", text) if "/" in text else text


def malformed(statement: re.Match[str], cause: str) -> MalformedError:
    line = statement.string.count("\n", 0, statement.start(statement.lastgroup or 0)) + 1
    return MalformedError(cause, f"line {line}")


class PtxSections:
    def __init__(self, sections: list[re.Match[str]], code_labels: dict[str, int]) -> None:
        """A symbol that is no label, such as a section or a variable, stands for 0."""
        self._data: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._labels = dict(code_labels)
        self._references: list[tuple[bytearray, int, int, re.Match[str]]] = []
        for section in sections:
            if section["section_name"] in _NEEDED:
                self._assemble(section)
        for data, offset, size, item in self._references:
            value = self._labels.get(item["symbol"], 0) - self._labels.get(item["minus"], 0)
            data[offset : offset + size] = _bytes(value + _number(item["plus"] or "0"), size)

    def section(self, name: str) -> Section:
        data = bytes(self._data[name])
        return Section(name, len(data), lambda offset, length: data[offset : offset + length], False)

    def string(self, label: str, offset: int) -> str:
        """Empty if `.debug_str` has none there."""
        if label != ".debug_str" and label not in self._labels:
            return ""
        data, start = self._data[".debug_str"], self._labels.get(label, 0) + offset
        return decode_name(bytes(data[start : max(data.find(0, start), 0)]))

    def _assemble(self, section: re.Match[str]) -> None:
        data = self._data[section["section_name"]]
        size = 0
        for item in _ITEM.finditer(without_comments(section["data"])):
            if item["bits"]:
                size = int(item["bits"]) // 8
            elif item["label"]:
                self._labels[item["label"]] = len(data)
            elif item["foreign"] or not size:
                raise malformed(section, f"{section['section_name']} holds {item[0]!r}, which is no data")
            elif item["number"]:
                data += _bytes(_number(item["number"]), size)
            else:
                self._references.append((data, len(data), size, item))
                data += bytes(size)


def _number(text: str) -> int:
    return int(text, 16 if "x" in text.lower() else 10)


def _bytes(value: int, size: int) -> bytes:
    return (value % (1 << 8 * size)).to_bytes(size, "little")


class _Jump(NamedTuple):
    statement: re.Match[str]
    label: str | None
    """None where it leaves the function."""
    braces: tuple[int, ...]
    is_guarded: bool


class BodyBuilder:
    """Takes the statements between a function's braces. Each instruction becomes one run."""

    def __init__(self, symbol: str, address: int) -> None:
        self.routine = Routine(symbol)
        self.address = address
        self._braces: tuple[int, ...] = (0,)
        self._labels: dict[_Label, int] = {}
        self._latest_label: _Label = (0, "")
        self._tables: dict[_Label, list[str]] = {}
        self._table_edges = 0
        self._jumps: dict[int, _Jump] = {}

    @property
    def is_closed(self) -> bool:
        return not self._braces

    def open(self, statement: re.Match[str]) -> None:
        if len(self._braces) == MAX_BRACE_DEPTH:
            raise malformed(statement, f"braces nest deeper than the limit of {MAX_BRACE_DEPTH}")
        self._braces = (*self._braces, statement.end())

    def close(self) -> None:
        self._braces = self._braces[:-1]
        if self.is_closed:
            self.routine.blocks = self._blocks()

    def label(self, name: str) -> None:
        self._latest_label = (self._braces[-1], name)
        self._labels[self._latest_label] = len(self.routine.runs)

    def statement(self, statement: re.Match[str]) -> None:
        text = without_comments(statement["other"])
        if text.startswith(".branchtargets"):
            self._tables[self._latest_label] = _NAME.findall(text, len(".branchtargets"))
        if text[0] in ".;":
            return
        found = _INSTRUCTION.match(text)
        if not found:
            raise malformed(statement, "the instruction has no opcode")
        kind, callee = InstructionKind.PLAIN, None
        if found["opcode"] == "call":
            # A call through a register has a further operand: its prototype or its possible targets.
            direct = _CALLEE.match(text, found.end())
            kind = InstructionKind.DIRECT_CALL if direct else InstructionKind.INDIRECT_CALL
            callee = direct[1] if direct else None
        elif found["opcode"] in _BRANCHES or found["opcode"] in _EXITS:
            operand = text[found.end() : -1].rpartition(",")[2].strip()
            label = operand if found["opcode"] in _BRANCHES else None
            self._jumps[len(self.routine.runs)] = _Jump(statement, label, self._braces, bool(found["guard"]))
        self.routine.runs.append(CodeRun(self.address, self.address + 1, (), kind, callee))
        self.address += 1

    def _blocks(self) -> list[tuple[Block, slice]]:
        """Labels that only the debug information uses start no block."""
        count = len(self.routine.runs)
        targets = {index: self._targets(jump) for index, jump in self._jumps.items()}
        names = {self._labels[label]: label[1] for labels in targets.values() for label in labels}
        firsts = sorted({0, *names, *(index + 1 for index in targets if index + 1 < count)})
        blocks = {first: block for block, first in enumerate(firsts)}
        found = []
        taken: set[str] = set()
        for block, (first, end) in enumerate(zip(firsts, [*firsts[1:], count], strict=True)):
            jump = self._jumps.get(end - 1) if first < end else None
            successors = [blocks[self._labels[label]] for label in targets[end - 1]] if jump else []
            if (not jump or jump.is_guarded) and block + 1 < len(firsts):
                successors.append(block + 1)
            name = names.get(first, "")
            if not name or name in taken:
                name += f"<{block}>"
            taken.add(name)
            may_return = jump is not None and jump.label is None and bool(successors)
            found.append((Block((), tuple(successors), label=name, may_leave=may_return), slice(first, end)))
        return found

    def _targets(self, jump: _Jump) -> list[_Label]:
        if jump.label is None:
            return []
        label = self._find(jump.label, jump)
        if label not in self._tables:
            return [label]
        self._table_edges += len(self._tables[label])
        if self._table_edges > MAX_TABLE_EDGES:
            raise malformed(
                jump.statement, f"jump tables have more than the limit of {MAX_TABLE_EDGES} edges"
            )
        return [self._find(name, jump) for name in self._tables[label]]

    def _find(self, name: str, jump: _Jump) -> _Label:
        for brace in reversed(jump.braces):
            if (brace, name) in self._labels:
                return brace, name
        raise malformed(jump.statement, f"there is no label {name[:80]!r}")
