"""Reads an ELF file into the program."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

from samplecheck.errors import SamplecheckError
from samplecheck.files.access import TargetFile, is_device_section
from samplecheck.files.cursor import Cursor
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.probes import ProbeReader, Probes
from samplecheck.model.program import Program
from samplecheck.model.targets import FOLDED, Compiler, DebugLevel, Gap, Target, Unit
from samplecheck.programs.elf import gaps
from samplecheck.programs.elf.container import ElfImage, as_bits
from samplecheck.programs.elf.debug_files import DebugFiles, MissingDebugFileError, SplitUnits
from samplecheck.programs.elf.debug_info import DebugInfo
from samplecheck.programs.elf.memory import ElfMemory
from samplecheck.programs.elf.probe_scan import ProbeTrees, read_descriptors
from samplecheck.programs.elf.symbols import Overrides, read_symbols
from samplecheck.programs.elf.units import Batch, Notes, UnitReader
from samplecheck.programs.options import ReadOptions

# The bytes of `.debug_info` that a worker takes at once. A smaller batch is not worth a process,
# and a larger one would hold up the progress bar.
SMALLEST_BATCH = 4 << 20
LARGEST_BATCH = 256 << 20
# A landing pad, a frame pointer and a jump.
_LARGEST_THUNK = 16

_DESCRIPTORS = ".pseudo_probe_desc"
_PROBES = ".pseudo_probe"


class Share(NamedTuple):
    """What a worker has read of one file."""

    batch: Batch
    split_files: list[str]


def read_elf(
    file: TargetFile,
    program: Program,
    debug_files: DebugFiles,
    advance: Callable[[float], None],
    options: ReadOptions,
    share: Share | None = None,
) -> Target:
    """With a `share` from `read_share`, the units are not read again."""
    image = ElfImage(file)
    target = Target(file.path, "elf", image.architecture, image.build_id)
    target.recorded_commands = image.comments(".GCC.command.line")
    target.has_device_code = any(map(is_device_section, image.section_names()))
    if image.code_ranges():
        _ElfReader(image, target, program, debug_files, options.overridden).read(advance, options, share)
    elif any(name.startswith(".gnu.lto_") for name in image.section_names()):
        _warn(program, target, gaps.GCC_BYTECODE)
        program.blind_spot = gaps.GCC_BYTECODE
    return target


def read_share(file: TargetFile, debug_files: DebugFiles, overridden: frozenset[str]) -> Share | None:
    """All units of a file. None on an error, which `read_elf` will then report in its turn."""
    try:
        target = Target(file.path, "elf", "")
        return _ElfReader(ElfImage(file), target, Program(), debug_files, overridden).share()
    except SamplecheckError:
        return None


def _warn(program: Program, target: Target, gap: Gap) -> None:
    target.unreadable.append(gap)
    program.warnings.append(Diagnostic(gap.code, f"{target.path}: {gap.cause}", gap.remedy))


class _ElfReader:
    def __init__(
        self,
        image: ElfImage,
        target: Target,
        program: Program,
        debug_files: DebugFiles,
        overridden: frozenset[str],
    ) -> None:
        self._image = image
        self._target = target
        self._program = program
        self._separate: ElfImage | None = None
        self._supplement: ElfImage | None = None
        self._missing: MissingDebugFileError | None = None
        try:
            self._separate = debug_files.separate(image)
            self._supplement = debug_files.supplement(self._separate or image)
        except MissingDebugFileError as error:
            self._missing = error
        separate = self._separate
        self._symbols = read_symbols(image, separate)
        self._overrides = Overrides(self._symbols, overridden)
        self._split = SplitUnits([image, separate] if separate else [image], debug_files)
        self._memory = ElfMemory(image, self._symbols)
        target.debug_files += [other.file.path for other in (separate, self._supplement) if other]
        target.flow_sensitive = self._symbols.flow_sensitive
        self._compiler = _signing_compiler(image)
        self._no_debug_info = gaps.no_debug_info(self._compiler)

    def read(self, advance: Callable[[float], None], options: ReadOptions, share: Share | None) -> None:
        program, target = self._program, self._target
        units = self._unit_reader(program)
        if share:
            self._absorb(units, share)
        else:
            self._read_everything(units, advance, options)
        notes = units.notes
        for problem in notes.problems:
            _warn(program, target, problem)
        program.gaps.update(notes.gaps)
        program.blind_spot = notes.blind_spot or program.blind_spot
        target.units += notes.units
        target.debug_files += self._split.paths
        self._add_symbols(units.described, notes)
        defaults = self._overrides.names | notes.leading_defaults
        program.probe_readers += _probe_readers(self._image, defaults) or _probe_readers(
            self._separate or self._image, defaults
        )

    def share(self, keys: list[int] | None = None) -> Share:
        """Runs in a worker: read these units, or all, into a program of their own."""
        units = self._unit_reader(Program())
        if keys is None:
            self._read_everything(units, lambda _: None, ReadOptions())
        for key in keys or ():
            units.read(key)
        return Share(units.export(), list(self._split.paths))

    def _absorb(self, units: UnitReader, share: Share) -> None:
        units.absorb(share.batch)
        self._split.note_used(share.split_files)

    def _read_everything(
        self, units: UnitReader, advance: Callable[[float], None], options: ReadOptions
    ) -> None:
        notes = units.notes
        if self._missing:
            notes.lost = units.report(self._missing)
            return
        self._read_units(units, advance, options)
        for key in units.debug.line_tables(notes.line_tables):
            if notes.lost:  # it may belong to the unit that could not be read
                units.claim_table(~key, notes.lost)
            else:
                units.read(key)
        units.debug.release()

    def _unit_reader(self, program: Program) -> UnitReader:
        debug = DebugInfo(
            self._separate or self._image, self._supplement, self._split, self._symbols, program
        )
        return UnitReader(
            self._target.path, self._compiler, self._symbols, self._overrides, self._memory, debug, program
        )

    def _read_units(self, units: UnitReader, advance: Callable[[float], None], options: ReadOptions) -> None:
        with units.debug.reading():
            starts = units.debug.file.unit_starts()
        size = units.debug.file.info.size
        # This process takes the first units itself, which then need no merging, and the profile besides.
        share = min(max((size + options.meanwhile_size) // options.jobs + 1, SMALLEST_BATCH), LARGEST_BATCH)
        own_size = size if options.jobs == 1 or size <= SMALLEST_BATCH else share - options.meanwhile_size
        own = starts[: bisect_left(starts, own_size)]
        batches = [
            list(batch)
            for _, batch in groupby(starts[len(own) :], lambda at: (at - max(own_size, 0)) // share)
        ]

        def read_own() -> None:
            if batches and options.meanwhile:
                options.meanwhile()
            for start in own:
                units.read(start)
                advance(start / size)

        if not batches:
            read_own()
            return

        from samplecheck.programs.elf.workers import in_workers

        # It is done long before the workers only where there is a great deal to read.
        workers = options.jobs if len(batches) >= options.jobs else options.jobs - 1
        shares = in_workers(self.share, batches, replace(options, jobs=workers, meanwhile=read_own))
        for keys, part in zip(batches, shares, strict=True):
            self._absorb(units, part)
            advance(keys[-1] / size)

    def _add_symbols(self, described: dict[int, dict[int, int]], notes: Notes) -> None:
        program, target = self._program, self._target
        described_names = {program.name_of(f) for some in described.values() for f in some}
        claims = gaps.AddressMap(notes.claims)
        sources = gaps.undescribed_sources(self._symbols.source_files, target.units)
        has_undescribed_code = False
        program.imports |= self._symbols.imports
        program.weak_symbols |= self._symbols.weak
        program.strong_symbols |= self._symbols.strong
        overridden = self._overrides.names
        for address, symbols in self._symbols.functions.items():
            names = [source_name(symbol, self._compiler) for symbol in symbols]
            if overridden and not (names := [name for name in names if name not in overridden]):
                continue
            if address in described:
                program.add_symbols(names, list(described[address]))
                continue
            program.add_aliases(names)
            claim = claims.get(as_bits(address))
            # The cold part of a described function, or a second entry point.
            if claim == self._no_debug_info and not described_names.isdisjoint(names):
                continue
            if not any(map(gaps.is_runtime_function, names)):
                if claim == self._no_debug_info and self._compiler is Compiler.GCC:
                    claim = FOLDED  # GCC may inline the twin back into what is left, without describing it
                elif claim == self._no_debug_info or not (claim or sources or notes.lost):
                    claim = FOLDED if self._is_thunk(address, described_names) else claim
            program.gaps.update(dict.fromkeys(names, claim or notes.lost or self._no_debug_info))
            program.undescribed.append((names[0], self._symbols.sizes[address]))
            has_undescribed_code |= claim is None and not any(map(gaps.is_runtime_function, names))

        if not target.units:
            # An object that no compiler has signed is probably assembly.
            sources = sources or (
                [] if self._image.is_object and self._compiler is Compiler.UNKNOWN else [""]
            )
            if not self._symbols.has_locals:
                program.blind_spot = notes.lost or self._no_debug_info
        elif not has_undescribed_code:
            return
        target.units += [Unit(name, "", self._compiler, DebugLevel.NONE, False) for name in sources]

    def _is_thunk(self, address: int, described: set[str]) -> bool:
        """Merging leaves of an external function only a jump to its twin, without debug information."""
        size = self._symbols.sizes[address]
        if not 0 < size <= _LARGEST_THUNK:
            return False
        decoder = self._memory.decoder
        calls = decoder.calls([(address, address + size)], [address]) if decoder else []
        return any(callee in described for _, callee in calls)


def _signing_compiler(image: ElfImage) -> Compiler:
    """A program from another compiler still has GCC's name in it, from the start-up code."""
    if ".go.buildinfo" in image.section_names():
        return Compiler.GO
    signed = {Compiler.from_producer(comment) for comment in image.comments()}
    return next((c for c in (Compiler.RUSTC, Compiler.CLANG, Compiler.GCC) if c in signed), Compiler.UNKNOWN)


def _probe_readers(image: ElfImage, overridden: frozenset[str]) -> list[ProbeReader]:
    has_probes = any(header.name == _DESCRIPTORS and header.is_stored for header in image.headers)
    return [partial(_read_probes, image, overridden)] if has_probes else []


def _read_probes(image: ElfImage, overridden: frozenset[str], probes: Probes) -> None:
    descriptors = []
    trees = ProbeTrees()
    with image.reading():
        # An object file has these sections once for each function.
        for header in image.headers:
            if header.name == _DESCRIPTORS:
                descriptors += read_descriptors(Cursor(image.contents(header), header.name, image.big_endian))
            elif header.name == _PROBES:
                trees.read(Cursor(image.contents(header), header.name, image.big_endian))
    probes.add(descriptors, trees.last_probes, trees.inlined, overridden)
