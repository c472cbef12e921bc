"""What a change does to the name of a Go function."""

import re
from collections.abc import Iterable
from itertools import takewhile
from posixpath import dirname

from samplecheck.analysis.changes.function import Start
from samplecheck.analysis.changes.versions import FileVersions
from samplecheck.model.changes import Side
from samplecheck.model.location import FIRST_WRAPPED_OFFSET
from samplecheck.model.names.go import closure_of, package_of

_DECLARATION = re.compile(r"func\s*(?:\(\s*(?:\w+\s+|\w+(?=\*))?(\*?)\s*(\w+)[^)]*\)\s*)?(\w+)\s*[\[(]")
# After `]`, `func` starts the type of a slice or a map.
_CLOSURE = re.compile(r"(?<!\])\bfunc\s*\(.*\{")
_STRUCT = re.compile(r"\s*(?:type )?\w+(?:\[.*\])? +struct \{")
_NUMBERED_BY = {"-range": "range", ".gowrap": "go", ".deferwrap": "defer"}
_CONSTRAINT = re.compile(r"//(?:go:| \+)build ")
_PLATFORM = re.compile(
    r"_(test|linux|windows|darwin|\w+bsd|android|ios|js|wasm|386|arm|\w+64(?:le)?|s390x)(?=[_.])"
)
FIRST_FIELD = re.compile(r"struct \{ (?:[^ ]*\.)?(\w+)")


def renaming(name: str, old: Start, new: Start) -> str | None:
    if dirname(old.place.path) != dirname(new.place.path) and package_of(name) != "main":
        return "it is in another package now"
    if old.file is new.file and not old.file.hunks:
        return None
    closure = closure_of(name)
    outers = [_declaration_above(start) if closure else start for start in (old, new)]
    before, after = map(_declared_name, outers)
    if before and after and before != after:
        return f"{'the function around it' if closure else 'it'} is called {after} now"
    is_numbered = closure and before and after and closure.kind in (".func", ".")
    if is_numbered and _closure_numbers(outers[0], old.line) != _closure_numbers(outers[1], new.line):
        return "a closure above it comes or goes, so it has another number"
    return None


def doubt(name: str, old: Start, new: Start) -> str | None:
    if _constraints(old) != _constraints(new):
        return "the build constraints of the file change"
    closure = closure_of(name)
    if closure and closure.kind in _NUMBERED_BY:
        above = (range(_declaration_above(start).line, start.line) for start in (old, new))
        before, after = (
            " ".join(map(start.source.bare, lines)) for start, lines in zip((old, new), above, strict=True)
        )
        word = _NUMBERED_BY[closure.kind]
        if before.split().count(word) != after.split().count(word):
            return "a statement that Go numbers comes or goes above"
    return None


def _constraints(start: Start) -> list[str]:
    """The end of a file's name can be one too."""
    lines = takewhile(lambda text: not text.startswith("package"), start.file.whole(start.side))
    return [*filter(_CONSTRAINT.match, lines), *_PLATFORM.findall(start.place.path)]


def _declaration_above(start: Start) -> Start:
    """gofmt indents every line of a function but its first and its last."""
    for line in range(start.line, max(start.line - FIRST_WRAPPED_OFFSET, 0), -1):
        is_unknown = start.file.text(start.side, line) is None
        if is_unknown or start.source.bare(line).startswith(("func", "}", "var")):
            return start._replace(line=line)
    return start


def _declared_name(start: Start) -> str | None:
    if not (found := _DECLARATION.match(start.text or "")):
        return None
    pointer, receiver, word = found.groups()
    return f"(*{receiver}).{word}" if pointer else f"{receiver}.{word}" if receiver else word


def _closure_numbers(outer: Start, line: int) -> list[int]:
    """Go numbers the closures of each function. Gives the number of this one, and of each around it."""
    source = outer.source
    closures = {line, *(at for at in range(outer.line + 1, line) if _CLOSURE.search(source.bare(at)))}
    around = {at: [one.line for one in source.blocks_around(at) if one.line in closures] for at in closures}
    chain = [line, *around[line]]
    return [sum(at <= one and around[at] == around[one] for at in closures) for one in chain]


def first_fields_of_edited_structs(files: Iterable[FileVersions]) -> Iterable[str]:
    for file in (file for file in files if (file.paths[Side.OLD] or "").endswith(".go")):
        for line in range(1, len(file.whole(Side.OLD)) + 1):
            if _STRUCT.match(file.source(Side.OLD).bare(line)):
                codes = file.function_at(Side.OLD, line, 1).codes
                if file.is_touched(Side.OLD, line, line + len(codes) - 1):
                    yield from re.findall(r"\w+", " ".join(codes[1:]))[:1]
