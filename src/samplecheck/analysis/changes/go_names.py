"""What a change does to the name of a Go function."""

import re
from collections.abc import Iterable
from posixpath import dirname

from samplecheck.analysis.changes.function import Judgement, Start
from samplecheck.analysis.changes.go_modules import Modules
from samplecheck.analysis.changes.go_tags import is_taken
from samplecheck.analysis.changes.versions import FileVersions
from samplecheck.model.changes import Side
from samplecheck.model.location import FIRST_WRAPPED_OFFSET
from samplecheck.model.names.go import closure_of, in_package, package_of

_DECLARATION = re.compile(r"func\s*(?:\(\s*(?:\w+\s+|\w+(?=\*))?(\*?)\s*(\w+)[^)]*\)\s*)?(\w+)\s*[\[(]")
# After `]`, `func` starts the type of a slice or a map.
_CLOSURE = re.compile(r"(?<!\])\bfunc\s*\(.*\{")
_STRUCT = re.compile(r"\s*(?:type )?\w+(?:\[.*\])? +struct \{")
_NUMBERED_BY = {"-range": "range", ".gowrap": "go", ".deferwrap": "defer"}
_CLAUSE = re.compile(r"\s*package\s+(\w+)")
FIRST_FIELD = re.compile(r"struct \{ (?:[^ ]*\.)?(\w+)")


def judge(name: str, old: Start, new: Start, modules: Modules) -> Judgement | None:
    """None if the name stays."""
    sentence = renaming(name, old, new)
    reason = sentence or _doubt(name, old, new)
    own = package_of(name)
    was, now = (
        "main" if _is_main(start, own) else modules.import_path(start.side, start.place.path)
        for start in (old, new)
    )
    is_same = was == now and (was or dirname(old.place.path) == dirname(new.place.path))
    # A closure that inlining has copied is named after the package that it is copied into.
    if is_same or (own == "main" and was != own):
        return Judgement(reason, bool(sentence)) if reason else None
    if was not in (own, None) or not (now or was in ("main", None)):
        return Judgement("its package may have another path")
    if not now:
        return Judgement("it is in another package now", True)
    is_whole = "{" not in name and not reason
    return Judgement(f"it is in package {now} now", True, in_package(name, now) if is_whole else None)


def _is_main(start: Start, package: str) -> bool:
    """A patch may not show the package clause, and then it has not changed."""
    found = next(filter(None, map(_CLAUSE.match, start.source.bare_lines)), None)
    return (found[1] if found else package) == "main"


def renaming(name: str, old: Start, new: Start) -> str | None:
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


def _doubt(name: str, old: Start, new: Start) -> str | None:
    if not is_taken(new.file.constraint(new.side), old.file.constraint(old.side)):
        return "the build constraints of its file change, and only the build's tags say whether they hold"
    closure = closure_of(name)
    if closure and closure.kind in _NUMBERED_BY:
        word = _NUMBERED_BY[closure.kind]
        if _words_above(old).count(word) != _words_above(new).count(word):
            return "a statement that Go numbers comes or goes above"
    return None


def _words_above(start: Start) -> list[str]:
    return " ".join(map(start.source.bare, range(_declaration_above(start).line, start.line))).split()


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
    for file in (file for file in files if file.path(Side.OLD).endswith(".go")):
        for line in range(1, len(file.whole(Side.OLD)) + 1):
            if _STRUCT.match(file.source(Side.OLD).bare(line)):
                codes = file.function_at(Side.OLD, line, 1).codes
                if file.is_touched(Side.OLD, line, line + len(codes) - 1):
                    yield from re.findall(r"\w+", " ".join(codes[1:]))[:1]
