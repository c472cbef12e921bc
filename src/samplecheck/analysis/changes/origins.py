"""Guesses the changed file from which a build has copied or generated one of its own."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from posixpath import basename

from samplecheck.model.changes import SOURCE_SUFFIXES, Changes, Side, statements

# A file of these kinds may be copied, but is taken for no generator and no input of one.
_INERT = (*SOURCE_SUFFIXES, ".rs", ".go", ".md", ".rst", ".html")
_RECIPES = ("Makefile", "GNUmakefile", "Makefile.am", "Makefile.in", "CMakeLists.txt", "meson.build")
_BANNER_LINES = 20
# The targets of a rule of Make, or the output of a command of CMake or Meson.
_MADE = re.compile(r"(?:configure_file|OUTPUT|output ?:)[^)]*|\A[^=:]*:(?!=)")
_FILE_NAME = re.compile(r"[\w.-]*\w")
_WORD = re.compile(r"[A-Za-z_]\w*")


class Origins:
    def __init__(self, changes: Changes) -> None:
        self._read = changes.read
        self.edited = {path: file for file in changes.files if (path := file.paths[Side.OLD])}
        self._paths = sorted({*self.edited, *changes.others})
        self._tools = [
            path for path in self._paths if not path.endswith(_INERT) or basename(path) == "build.rs"
        ]
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            self._by_stem[_stem(path)].append(path)

    def by_name(self, path: str) -> list[str]:
        """Those that have its name, as `k.h`, `k.h.in` and `k.y` have that of `k.h`."""
        found = self._by_stem.get(_stem(path), ())
        return [one for one in found if basename(one) == basename(path) or not one.endswith(_INERT)]

    def by_code(self, path: str) -> list[str]:
        """Those that have most of its statements, or most of whose statements it has."""
        own = statements(self._read(path))
        shared = Counter(holder for line in own for holder in self._holders.get(line, ()))
        return sorted(one for (one, size), count in shared.items() if 2 * count > min(size, len(own)))

    def by_mention(self, path: str) -> list[str]:
        """Those that its banner or its rule names, or that hold most of its words, as a generator does."""
        lines, name = self._read(path), basename(path)
        near = [*lines[:_BANNER_LINES], "build.rs" * (name.endswith(".rs") and "/out/" in path)]
        near += (rule for made, rule in self._rules if name in made)
        named, own = set(_FILE_NAME.findall(" ".join(near))), set(_WORD.findall(" ".join(lines)))
        return [
            one for one in self._tools if basename(one) in named or 2 * len(own & self._words[one]) > len(own)
        ]

    @cached_property
    def _rules(self) -> list[tuple[str, str]]:
        """What each rule of the build makes, and the whole rule: a line and the indented ones below it."""
        rules = (rule for name in _RECIPES for rule in re.split(r"\n(?=\S)", "\n".join(self._read(name))))
        return [(made[0], rule) for rule in rules if (made := _MADE.search(rule))]

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        return {path: set(_WORD.findall(" ".join(self._read(path)))) for path in self._tools}

    @cached_property
    def _holders(self) -> dict[str, list[tuple[str, int]]]:
        """For each statement, the changed files that have or had it, and how many statements those have."""
        holders = defaultdict(list)
        for path in self._paths:
            hunks = self.edited[path].hunks if path in self.edited else ()
            own = statements([*self._read(path), *(line for old, _ in hunks for line in old.lines)])
            # A line or two can be alike by chance.
            for line in own if len(own) > 2 else ():
                holders[line].append((path, len(own)))
        return holders


def _stem(path: str) -> str:
    return basename(path).partition(".")[0]
