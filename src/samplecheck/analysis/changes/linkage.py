"""Whether a change gives a function another linkage name, as far as the source alone can tell."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import PurePosixPath

from samplecheck.analysis.changes.bodies import (
    CALLED_NAME,
    has_word,
    heads_around,
    without_comments,
)
from samplecheck.analysis.changes.function import FunctionChange, Start
from samplecheck.analysis.changes.heads import Identity, identity
from samplecheck.analysis.changes.versions import FileVersions
from samplecheck.model.changes import Side
from samplecheck.model.names.mangling import is_mangled
from samplecheck.model.names.suffixes import unique_suffix

# How far a head can reach above a function's name, and below it.
LINES_ABOVE = 8
LINES_BELOW = 16

_CPP_UNITS = (".cc", ".cpp", ".cxx", ".cu")
_SCOPE_LINE = re.compile(r"\b(?:namespace|class|struct|union|template|mod|impl|trait)\b")


class Linkage:
    def __init__(self, word: Callable[[str], str]) -> None:
        self._word = word
        self._heads_around = cache(lambda file, side: heads_around(file.whole(side)))
        self._head = cache(_head)
        self._identity = cache(self._find_identity)
        self.changes_scopes = cache(_changes_scopes)

    def renaming(self, name: str, change: FunctionChange) -> str | None:
        """How the function's name changes, in a sentence, or None if it stays."""
        old, new = change.old, change.new
        if old.place.path != new.place.path and (reason := _by_file(name, old, new)):
            return reason
        is_touched = old.file is not new.file or old.file.is_touched(
            Side.OLD, old.line - LINES_ABOVE, old.line + LINES_BELOW
        )
        is_local = name.startswith("_ZZ") and bool(old.file.hunks)
        if not (is_touched or is_local or (is_mangled(name) and self.changes_scopes(old.file))):
            return None
        word = self._word(name) or ("operator" if name.startswith("_Z") and not is_local else "")
        before, after = self._head(old), self._head(new)
        word = word if has_word(before, word) else ""
        if word and not has_word(after, word):
            return f"it is called {(CALLED_NAME.findall(new.signature()) or ['otherwise'])[0]} now"
        if not is_mangled(name):
            return None
        was, now = self._identity(old, before, word), self._identity(new, after, word)
        if was.scopes != now.scopes and not _may_be_used(was, now, new):
            return "a namespace, class or function around it changed, and with that its linkage name"
        # Rust's v0 names have no signature.
        if name.startswith("_Z") and was.signature != now.signature:
            return "its signature changed, and with that its linkage name"
        is_free = name.startswith("_Z") and not was.scopes
        if is_free and has_word(before, "static") != has_word(after, "static"):
            return "`static` came or went, and that is part of its linkage name"
        return None

    def _find_identity(self, start: Start, head: str, word: str) -> Identity:
        around = self._heads_around(start.file, start.side)
        outer = list(around[start.line - 1]) if start.line <= len(around) else []
        return identity(outer, head, word, start.place.path.endswith(".rs"))


def _by_file(name: str, old: Start, new: Start) -> str | None:
    before, after = (PurePosixPath(start.place.path).suffix for start in (old, new))
    if unique_suffix(name) and before in (".c", *_CPP_UNITS):
        return "its file has another path, and so its name has another `.__uniq` suffix"
    is_c = any('extern "C"' in line for line in new.file.whole(Side.NEW)) or name == "main"
    if before == ".c" and after in _CPP_UNITS and not is_c:
        return "it is C++ now, so its name is mangled"
    return (
        "it is C now, so its name is not mangled"
        if after == ".c" and name.startswith("_Z") and before in _CPP_UNITS
        else None
    )


def _changes_scopes(file: FileVersions) -> bool:
    return any(_SCOPE_LINE.search(text) for side in Side for _, text in file.changed_lines(side))


def _head(start: Start) -> str:
    """With the lines above the name that belong to it, such as `template <...>`."""
    above: list[str] = []
    for line in range(start.line - 1, max(start.line - 1 - LINES_ABOVE, 0), -1):
        code = without_comments(start.file.text(start.side, line) or "")[0].strip()
        if not code or code.startswith(("#", "*")) or code.endswith((";", "{", "}", "*/")):
            break
        above.insert(0, code)
    return " ".join([*above, start.signature()])


def _may_be_used(was: Identity, now: Identity, start: Start) -> bool:
    """After `using namespace`, a member's definition need not name the namespace."""
    short, long = sorted((was.scopes, now.scopes), key=len)
    lines = (*start.file.whole(Side.OLD), *start.file.whole(Side.NEW))
    used = (f"using namespace {'::'.join(long[: len(long) - len(short)])};" in line for line in lines)
    return bool(short) and long[-len(short) :] == short and any(used)
