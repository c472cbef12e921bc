"""Leads regions in files that a compiler wrote back to the user's own files and lines.

Regions ignore `#line` and line markers. So they name the temporary copy that some SYCL compilers
build from, and the preprocessed file of `--save-temps`. Debug information obeys both.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import pairwise
from posixpath import basename
from typing import NamedTuple

from samplecheck.files.sources import Sources
from samplecheck.files.text import unescape
from samplecheck.model.coverage_mapping import END_OF_LINE, SKIPPED, Mapping, Region
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, offset_of
from samplecheck.model.names.mangling import without_file
from samplecheck.model.program import Program
from samplecheck.model.targets import SourceFile
from samplecheck.programs.coverage_mapping.records import Record
from samplecheck.programs.coverage_mapping.scan import MAX_REGION_LINES

_HEADER_OR_FOOTER = re.compile(r".*-(?:header|footer)-[0-9a-f]{6}\.h|<uninit>")
_COPY = re.compile(r"(?P<stem>.+)-[0-9a-f]{6}(?P<suffix>\.(?:c|cc|cp|cpp|cxx|c\+\+|C))")
_PREPROCESSED = (".i", ".ii", ".mi", ".mii", ".cui", ".hipi")
_MARKER = re.compile(r'#(?:line)? (\d{1,10}) "((?:[^"\\]|\\.)*)"')
_FOOTER = SourceFile("<uninit>", "")
_REMEDY = "build with `-g`, or keep the file until samplecheck has run"


def is_generated(file: SourceFile) -> bool:
    """SYCL's integration header and footer, which the user never sees."""
    return _HEADER_OR_FOOTER.fullmatch(file.path) is not None


class _Stretch(NamedTuple):
    """From line `first` of a generated file on, its lines are those of `file`, `shift` lines away."""

    first: int
    file: SourceFile
    shift: int


class DebugInformation:
    """A target's DWARF and symbols. They are read only if something else has gone missing."""

    def __init__(self, read: Callable[[], Program]) -> None:
        self._read = cache(read)

    def names(self) -> list[str]:
        return [*self._read().names.texts, *self._read().gaps]

    def first_code(self, name: str) -> tuple[SourceFile, int] | None:
        """A function's first line with code is that of its brace, where its first region starts too."""
        return self._first_code.get(without_file(name))

    @cached_property
    def _first_code(self) -> dict[str, tuple[SourceFile, int] | None]:
        program = self._read()
        offsets: dict[int, int] = {}
        for function, location in zip(program.site_function, program.site_location, strict=True):
            offset = offset_of(location)
            if offset < offsets.get(function, FIRST_WRAPPED_OFFSET):
                offsets[function] = offset
        found: dict[str, tuple[SourceFile, int] | None] = {}
        for function, offset in offsets.items():
            name = program.name_of(function)
            place = program.function_file[function], program.function_line[function] + offset
            found[name] = None if name in found else place  # static functions can share a name
        return found


class Origins:
    def __init__(
        self, records: list[Record], sources: Sources, debug: DebugInformation, warnings: list[Diagnostic]
    ) -> None:
        """`records` are those of one unit."""
        self._sources = sources
        self._debug = debug
        self._records = records
        self._warnings = warnings
        self._stretches: dict[SourceFile, list[_Stretch]] = {}
        self._lost: set[SourceFile] = set()
        for file in records[0].filenames:
            if file.path.endswith(_PREPROCESSED):
                self._follow_preprocessed(file)
            elif found := _COPY.fullmatch(basename(file.path)):
                self._follow_copy(file, found["stem"], found["suffix"])

    def decode(self, record: Record) -> Mapping:
        mapping = record.decode()
        if (self._stretches or self._lost) and mapping.regions:
            stretches = self._stretches
            first = mapping.regions[0]
            file = mapping.files[first.file]
            if file in self._lost and (place := self._debug.first_code(record.name)):
                stretches = {file: [_Stretch(0, place[0], place[1] - first.line)]}
            _restore(mapping, stretches)
        return mapping

    def _follow_preprocessed(self, file: SourceFile) -> None:
        if lines := self._sources.read(*file):
            self._stretches[file] = [_Stretch(0, file, 0), *_marked_stretches(lines, file.directory)]
        else:
            self._lost.add(file)
            self._warn(
                f"{file.path} is gone, so only debug information can tell where its functions are from"
            )

    def _follow_copy(self, copy: SourceFile, stem: str, suffix: str) -> None:
        """The copy is a `#line 1` directive, the user's text, and the footer."""
        if lines := self._sources.read(*copy):
            original = next((stretch.file for stretch in _marked_stretches(lines[:1], copy.directory)), None)
        else:
            original = self._lost_original(copy, stem, suffix)
        if original:
            stretches = self._stretches[copy] = [_Stretch(0, original, -1)]
            if length := len(self._sources.read(*original)):
                stretches.append(_Stretch(length + 2, _FOOTER, 0))

    def _lost_original(self, copy: SourceFile, stem: str, suffix: str) -> SourceFile | None:
        """`api-facade.cpp` is named like a copy too, so something else must say that it is one."""
        name = stem + suffix
        for record in self._records:
            place = self._debug.first_code(record.name)
            if place and basename(place[0].path) == name:
                return place[0]
        has_header = any(basename(f.path).startswith(f"{stem}-header-") for f in self._records[0].filenames)
        if not (has_header or any(record.name.startswith(f"{name}:") for record in self._records)):
            return None
        original = SourceFile(name, copy.directory)
        if not self._sources.read(*original):
            self._warn(f"{copy.path} was a temporary copy of {name}, whose directory is not known")
        return original

    def _warn(self, message: str) -> None:
        self._warnings.append(Diagnostic("generated-source-gone", message, _REMEDY))


def _marked_stretches(lines: list[str], directory: str) -> Iterator[_Stretch]:
    for number, line in enumerate(lines, 1):
        if found := _MARKER.match(line):
            yield _Stretch(number + 1, SourceFile(unescape(found[2]), directory), int(found[1]) - number - 1)


def _restore(mapping: Mapping, stretches: dict[SourceFile, list[_Stretch]]) -> None:
    physical = list(mapping.files)
    # The first file that a generated one leads to takes over its index, and others get new ones.
    indexes: defaultdict[int, dict[SourceFile, int]] = defaultdict(dict)
    restored = []
    blanks: dict[_Stretch, Region] = {}
    for region in mapping.regions:
        if spanned := _spanned(region, stretches.get(physical[region.file], [])):
            file, known = spanned[0].file, indexes[region.file]
            if not known:
                known[file] = region.file
                mapping.files[region.file] = file
            elif file not in known:
                known[file] = len(mapping.files)
                mapping.files.append(file)
            region.file = known[file]
            _move(region, spanned, blanks)
        if region.line > 0 and (region.line, region.column) <= (region.end_line, region.end_column):
            restored.append(region)
    mapping.regions = [*restored, *blanks.values()]


def _spanned(region: Region, stretches: list[_Stretch]) -> list[_Stretch]:
    first, last = (bisect_right(stretches, n, key=lambda s: s.first) for n in (region.line, region.end_line))
    return stretches[max(first - 1, 0) : last]


def _move(region: Region, spanned: list[_Stretch], blanks: dict[_Stretch, Region]) -> None:
    """`blanks` gains the long runs of empty lines that the preprocessor replaced by a marker."""
    file = spanned[0].file
    region.line += spanned[0].shift
    end = region.end_line + spanned[0].shift
    for before, after in pairwise(spanned):
        if before.file == file:
            marker = after.first - 1 + before.shift
            end = max(marker, region.line)
            resumed = after.first + after.shift
            if after.file == file and 0 < resumed - marker <= MAX_REGION_LINES:
                blanks[after] = Region(SKIPPED, region.file, marker, 1, resumed - 1, END_OF_LINE)
    if spanned[-1].file == file:
        end = region.end_line + spanned[-1].shift
    else:
        region.end_column = END_OF_LINE
    region.end_line = min(end, region.line + MAX_REGION_LINES)
