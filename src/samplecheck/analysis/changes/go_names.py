"""Whether a change gives a Go function another name, as far as the source alone can tell."""

import re
from collections.abc import Iterable
from posixpath import dirname

from samplecheck.analysis.changes.bodies import read_body
from samplecheck.analysis.changes.function import FunctionChange, Start
from samplecheck.analysis.changes.versions import FileVersions
from samplecheck.model.changes import Side
from samplecheck.model.location import FIRST_WRAPPED_OFFSET
from samplecheck.model.names.go import closure_of, package_of

_DECLARATION = re.compile(r"func\s*(?:\(\s*(?:\w+\s+|\w+(?=\*))?(\*?)\s*(\w+)[^)]*\)\s*)?(\w+)\s*[\[(]")
_STRUCT = re.compile(r"\s*(?:type )?\w+(?:\[.*\])? +struct \{")
_FIRST_FIELD = re.compile(r"struct \{ (?:[^ ]*\.)?(\w+)")
# Unlike a function's type, a literal has a body.
_LITERAL = re.compile(r"\bfunc\s*\(.*\{")


def go_renaming(name: str, change: FunctionChange) -> str | None:
    """How the function's name changes, in a sentence, or None if it stays."""
    old, new = change.old, change.new
    if dirname(old.place.path) != dirname(new.place.path) and package_of(name) != "main":
        return "it is in another package now"
    if old.file is new.file and not old.file.hunks:
        return None
    closure = closure_of(name)
    outers = [_declaration_above(start) if closure else start for start in (old, new)]
    before, after = (_declared(start) for start in outers)
    if before and after and before != after:
        return f"{'the function around it' if closure else 'it'} is called {after} now"
    is_literal = closure and before and after and closure.kind in (".func", ".")
    if is_literal and _numbers(outers[0], old.line) != _numbers(outers[1], new.line):
        return "a closure above it comes or goes, so it has another number"
    return None


def edited_structs(files: Iterable[FileVersions]) -> set[str]:
    """The first field of each struct whose declaration is edited, as the older source has it."""
    fields = set()
    for file in files:
        lines = file.whole(Side.OLD)
        for first in (at for at, text in enumerate(lines) if _STRUCT.match(text)):
            body = read_body(map(lines.__getitem__, range(first, len(lines))), 1)
            if file.is_touched(Side.OLD, first + 1, first + len(body.codes)):
                fields.update(re.findall(r"\w+", " ".join(body.codes[1:]))[:1])
    return fields


def has_shape_of(name: str, first_fields: set[str]) -> bool:
    """A generic function's name spells out the structs among its type arguments."""
    return not first_fields.isdisjoint(_FIRST_FIELD.findall(name))


def _declaration_above(start: Start) -> Start:
    """gofmt indents every line of a function but its first and its last."""
    for line in range(start.line, max(start.line - FIRST_WRAPPED_OFFSET, 0), -1):
        if (text := start.file.text(start.side, line)) is None or text.startswith(("func", "}", "var")):
            return start._replace(line=line)
    return start


def _declared(start: Start) -> str | None:
    found = _DECLARATION.match(start.text or "")
    if not found:
        return None
    pointer, receiver, word = found.groups()
    return f"(*{receiver}).{word}" if pointer else f"{receiver}.{word}" if receiver else word


def _numbers(outer: Start, line: int) -> list[int]:
    """The number of the closure that starts on the line, after those of the closures around it."""
    codes = outer.body(line - outer.line + 1).codes
    numbers, at = [0], 1
    while at <= min(line - outer.line, len(codes) - 1):
        length = 1
        if _LITERAL.search(codes[at]):
            numbers[-1] += 1
            length = len(read_body(map(codes.__getitem__, range(at, len(codes))), 1).texts)
            if at < line - outer.line < at + length:
                numbers.append(0)
                length = 1
        at += length
    return numbers
