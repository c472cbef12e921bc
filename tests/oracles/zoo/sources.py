"""The programs in fixtures/zoo, and their edits with an exact map from old lines to new.

Each program's `edits.toml` names lists of steps. A step is a method of `Source` and its arguments.
An anchor is text that exactly one line of the program has.
"""

import re
import tomllib
from dataclasses import dataclass
from typing import NamedTuple

from support.fixtures import FIXTURES

PROGRAMS = FIXTURES / "zoo"
_COMMON_EDITS = {"none": [], "lines-above": [["prepend", "// A notice at the top of each file.\n" * 6]]}
_LINE_DIRECTIVE = re.compile(r'#line (\d+) "(.+)"')


class Place(NamedTuple):
    """A line as debug information names it, so after `#line`. The file has no directory."""

    file: str
    line: int


@dataclass(eq=False)
class Line:
    """It keeps its identity when it moves or its text changes."""

    text: str


def edits_of(program):
    return _COMMON_EDITS | tomllib.loads((PROGRAMS / program / "edits.toml").read_text())


class Source:
    def __init__(self, program, edit="none"):
        paths = sorted(path for path in (PROGRAMS / program).iterdir() if path.name != "edits.toml")
        self._files = {path.name: [Line(text) for text in path.read_text().splitlines()] for path in paths}
        before = self._places()
        for step, *arguments in edits_of(program)[edit]:
            getattr(self, step)(*arguments)
        self._renumber_directives()
        after = self._places()
        self._moves = {place: after.get(line) for line, place in before.items()}

    @property
    def units(self):
        return sorted(name for name in self._files if name.endswith((".c", ".cpp", ".rs")))

    def now(self, place):
        """Where an old line is, or None if it was deleted. Lines of system headers stay."""
        return self._moves.get(place, place)

    def write(self, folder):
        folder.mkdir(parents=True)
        for name, lines in self._files.items():
            (folder / name).write_text("".join(f"{line.text}\n" for line in lines))

    def prepend(self, text):
        for lines in self._files.values():
            lines[:0] = map(Line, text.split("\n"))

    def insert(self, anchor, text):
        """Above the anchor."""
        lines, index = self._find(anchor)
        lines[index:index] = map(Line, text.split("\n"))

    def delete(self, anchor):
        lines, index = self._find(anchor)
        del lines[index]

    def swap(self, anchor, other):
        (lines, index), (other_lines, other_index) = self._find(anchor), self._find(other)
        lines[index], other_lines[other_index] = other_lines[other_index], lines[index]

    def replace(self, old, new):
        found = [line for lines in self._files.values() for line in lines if old in line.text]
        assert found, f"no line has {old!r}"
        for line in found:
            line.text = line.text.replace(old, new)

    def rename(self, old, new):
        self._files[new] = self._files.pop(old)

    def _find(self, anchor):
        found = [
            (lines, index)
            for lines in self._files.values()
            for index, line in enumerate(lines)
            if anchor in line.text
        ]
        assert len(found) == 1, f"{len(found)} lines have {anchor!r}"
        return found[0]

    def _renumber_directives(self):
        """As a generator would, keep each `#line` that returns to its own file true."""
        for name, lines in self._files.items():
            for number, line in enumerate(lines, 1):
                if (directive := _LINE_DIRECTIVE.fullmatch(line.text)) and directive[2] == name:
                    line.text = f'#line {number + 1} "{name}"'

    def _places(self):
        places = {}
        for name, lines in self._files.items():
            place = Place(name, 1)
            for line in lines:
                if directive := _LINE_DIRECTIVE.fullmatch(line.text):
                    place = Place(directive[2], int(directive[1]))
                else:
                    places[line] = place
                    place = Place(place.file, place.line + 1)
        return places
