"""Reads the coverage mappings of any number of targets into one program."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from samplecheck.errors import SamplecheckError, reading
from samplecheck.files.access import OpenFiles, TargetFile
from samplecheck.files.collect import Collector
from samplecheck.files.kinds import MAPPING_TARGETS, FileKind, FileRole
from samplecheck.files.sources import Sources
from samplecheck.model.coverage_mapping import MappedFunction
from samplecheck.model.program import Program
from samplecheck.model.targets import NO_FILE, Gap, source_path
from samplecheck.programs.coverage_mapping.generated import DebugInformation, Origins, is_generated
from samplecheck.programs.coverage_mapping.kernels import find_kernels, is_kernel_info
from samplecheck.programs.coverage_mapping.records import Record, Records, slices
from samplecheck.programs.coverage_mapping.scan import is_placeholder
from samplecheck.programs.elf.container import DAMAGED_REMEDY
from samplecheck.programs.elf.debug_files import DebugFiles
from samplecheck.programs.options import ReadOptions
from samplecheck.programs.reader import finished

_BUILD = "`clang -fprofile-instr-generate -fcoverage-mapping`"
_UNUSED = Gap(
    "unused-functions",
    "the targets have their source but never use it, so there is no hash to compare",
    "pass the program that uses them as a further target",
)
_UNMAPPED = Gap(
    "unmapped-functions",
    "the targets have only their names, without a hash to compare",
    f"pass the program itself, with every source file built by {_BUILD}",
)


def read_mappings(
    paths: Sequence[str], options: ReadOptions, sources: Sources, *, for_inspection: bool = False
) -> Program:
    """Each path is a file or a directory. An inspection takes every architecture, and needs no mapping."""
    reader = _Reader(options, sources, for_inspection)
    for path in dict.fromkeys(paths):
        if not reader.read_path(path) and not for_inspection:
            raise SamplecheckError(
                "the target has no coverage mapping, and an instrumentation profile is checked against one",
                remedy=f"pass an ELF or Mach-O file of the same source, built by {_BUILD}; it need not run",
                path=path,
            )
    program = reader.finish()
    architectures = sorted({target.architecture for target in program.targets} - {""})
    if options.arch not in (None, *architectures) and architectures and not for_inspection:
        raise SamplecheckError(
            f"the coverage mapping is for {', '.join(architectures)}, not for {options.arch}",
            remedy="leave out --arch, or pass the file with that code",
        )
    return program


class _Reader:
    def __init__(self, options: ReadOptions, sources: Sources, for_inspection: bool) -> None:
        self._options = options
        self._sources = sources
        self._for_inspection = for_inspection
        self._program = Program()
        self._open_files = OpenFiles()
        self._collector = Collector(self._open_files, MAPPING_TARGETS)
        self._debug: list[DebugInformation] = []
        self._names: set[str] = set()
        self._dummies: dict[str, MappedFunction] = {}
        self._seen: set[tuple[str, str, int]] = set()

    def read_path(self, path: str) -> bool:
        """Whether it has a mapping."""
        found = False
        for file in self._collector.files(path):
            with reading(file.path, DAMAGED_REMEDY):
                for leaf in self._leaves(file):
                    found |= self._read(leaf)
        return found

    def finish(self) -> Program:
        program = self._program
        instrumentation = program.instrumentation
        mapped = {function.name for function in instrumentation.functions}
        instrumentation.functions += (f for name, f in self._dummies.items() if name not in mapped)
        for name in self._names:
            if name not in instrumentation.hashes:
                program.gaps[name] = _UNUSED if name in self._dummies else _UNMAPPED
        for name in instrumentation.hashes:
            if name not in mapped:
                program.add_function(program.names.add(name), 0, NO_FILE, 0)
        instrumentation.kernels = find_kernels(
            instrumentation.functions, lambda: (name for debug in self._debug for name in debug.names())
        )
        return finished(program)

    def _leaves(self, file: TargetFile) -> Iterator[TargetFile]:
        for leaf in self._collector.leaves(file, lambda share: None):
            inside = slices(leaf)
            if inside is None:
                yield leaf
                continue
            for part in self._chosen(inside, leaf.path):
                yield from self._collector.leaves(part, lambda share: None)

    def _chosen(self, inside: dict[str, TargetFile], path: str) -> list[TargetFile]:
        wanted = self._options.arch
        if wanted in inside:
            return [inside[wanted]]
        if wanted is None and (len(inside) == 1 or self._for_inspection):
            return list(inside.values())
        cause = f"the universal file has code for {', '.join(inside)}" + f", not for {wanted}" * bool(wanted)
        raise SamplecheckError(cause, remedy="choose one with --arch", path=path)

    def _read(self, file: TargetFile) -> bool:
        kind = file.kind()
        if kind not in (FileKind.ELF, *MAPPING_TARGETS):
            if kind.role is FileRole.TARGET or kind in (FileKind.PE, FileKind.WASM):
                return False
            raise kind.refusal(file.path, FileRole.TARGET)
        with reading(file.path, DAMAGED_REMEDY):
            records = Records(file)
            self._add_target(file, records)
        return bool(records.versions)

    def _add_target(self, file: TargetFile, records: Records) -> None:
        program = self._program
        program.targets.append(records.target)
        program.instrumentation.versions |= records.versions
        debug = DebugInformation(partial(self._read_debug_information, file))
        self._debug.append(debug)
        units: defaultdict[int, list[Record]] = defaultdict(list)
        for record in records.every:
            units[id(record.filenames)].append(record)
        origins = {key: Origins(unit, self._sources, debug, program.warnings) for key, unit in units.items()}
        added: set[str] = set()
        for record in records.every:
            # Each unit repeats the inline functions that it sees. The first that has code stands for all.
            if record.name not in added and self._add_function(record, origins[id(record.filenames)]):
                added.add(record.name)
        # Functions in system headers have counters but no regions, and the linker keeps the regions
        # of only one of the static functions that share a name.
        for name, hash in records.counted():
            program.instrumentation.hashes.setdefault(name, {}).setdefault(hash, 0)
        self._names.update(records.names.values(), (record.name for record in records.every))

    def _add_function(self, record: Record, origins: Origins) -> bool:
        """Whether the record has code."""
        mapping = origins.decode(record)
        function = MappedFunction(record.name, record.hash, partial(origins.decode, record))
        if mapping.regions:
            first = mapping.regions[0]
            function.file = mapping.files[first.file]
            function.line, function.end_line = first.line, first.end_line
        function.target = len(self._program.targets) - 1
        function.is_generated = is_generated(function.file) or is_kernel_info(record.name)
        # A hash of 0 alone is also that of a function without any branch or `return`.
        if record.hash == 0 and is_placeholder(mapping):
            self._dummies.setdefault(record.name, function)
            return False
        program = self._program
        program.instrumentation.hashes.setdefault(record.name, {})[record.hash] = mapping.counts_needed
        identity = record.name, source_path(*function.file, "/"), function.line
        if identity not in self._seen:
            self._seen.add(identity)
            program.instrumentation.functions.append(function)
            program.add_function(program.names.add(record.name), function.line, function.file, 0)
        return True

    def _read_debug_information(self, file: TargetFile) -> Program:
        from samplecheck.programs.elf.reader import read_elf

        program = Program()
        if file.kind() is FileKind.ELF:
            with suppress(SamplecheckError):  # nothing but names and places depends on it
                debug_files = DebugFiles(self._options, self._open_files)
                read_elf(file, program, debug_files, lambda share: None, self._options)
        return program
