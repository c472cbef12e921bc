"""Reads an ELF file into the program."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter

from samplecheck.errors import SamplecheckError
from samplecheck.files.access import TargetFile, is_device_section
from samplecheck.files.cursor import Cursor
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.suffixes import coroutine_of, source_name
from samplecheck.model.probes import Probes
from samplecheck.model.program import Program
from samplecheck.model.targets import FOLDED, Compiler, DebugLevel, Gap, Target, Unit
from samplecheck.programs.elf import gaps
from samplecheck.programs.elf.container import ElfImage, as_bits
from samplecheck.programs.elf.debug_files import DebugFiles
from samplecheck.programs.elf.debug_info import DebugInfo
from samplecheck.programs.elf.probe_scan import ProbeTrees, read_descriptors
from samplecheck.programs.elf.units import Batch, UnitReader
from samplecheck.programs.options import ReadOptions

# The bytes of `.debug_info` that a worker takes at once. A smaller batch is not worth a process,
# and a larger one would hold up the progress bar.
SMALLEST_BATCH = 4 << 20
LARGEST_BATCH = 256 << 20
# A landing pad, a frame pointer and a jump.
_LARGEST_THUNK = 16

_DESCRIPTORS = ".pseudo_probe_desc"
_PROBES = ".pseudo_probe"


def read_elf(
    file: TargetFile,
    program: Program,
    debug_files: DebugFiles,
    advance: Callable[[float], None],
    options: ReadOptions,
    batch: Batch | None = None,
) -> Target:
    """With a `batch` from `read_ahead`, the units are not read again."""
    image = ElfImage(file)
    target = Target(file.path, "elf", image.architecture, image.build_id)
    target.recorded_commands = image.comments(".GCC.command.line")
    target.has_device_code = any(map(is_device_section, image.by_name))
    if image.code_ranges():
        units = UnitReader(DebugInfo(image, debug_files, program, options.overridden))
        if batch:
            units.absorb(batch)
        else:
            _read_everything(units, advance, options)
        _add_findings(units, target)
    elif any(name.startswith(".gnu.lto_") for name in image.by_name):
        _warn(program, target, gaps.GCC_BYTECODE)
        program.blind_spot = gaps.GCC_BYTECODE
    return target


def read_ahead(file: TargetFile, debug_files: DebugFiles, overridden: frozenset[str]) -> Batch | None:
    """All units of a file. None on an error, which `read_elf` will then report in its turn."""
    try:
        units = UnitReader(DebugInfo(ElfImage(file), debug_files, Program(), overridden))
        _read_everything(units, lambda _: None, ReadOptions())
    except SamplecheckError:
        return None
    return units.export()


def _warn(program: Program, target: Target, gap: Gap) -> None:
    target.unreadable.append(gap)
    program.warnings.append(Diagnostic(gap.code, f"{target.path}: {gap.cause}", gap.remedy))


def _read_everything(units: UnitReader, advance: Callable[[float], None], options: ReadOptions) -> None:
    notes = units.notes
    if units.debug.missing:
        notes.lost = units.report(units.debug.missing)
        return
    if table := units.debug.home.unknown_relocations():
        notes.lost = notes.blind_spot = gap = gaps.UNKNOWN_RELOCATIONS
        notes.problems.append(
            replace(gap, cause=f"{table.name} holds relocations of the unknown section type {table.type}")
        )
        return
    _read_units(units, advance, options)
    for key in units.debug.line_tables(notes.line_tables):
        if notes.lost:  # it may belong to the unit that could not be read
            units.claim_table(~key, notes.lost)
        else:
            units.read(key)
    units.debug.release()


def _read_units(units: UnitReader, advance: Callable[[float], None], options: ReadOptions) -> None:
    with units.debug.reading():
        starts = units.debug.file.unit_starts()
    size = units.debug.file.info.size
    # This process takes the first units itself, which then need no merging, and the profile besides.
    share = min(max((size + options.meanwhile_size) // options.jobs + 1, SMALLEST_BATCH), LARGEST_BATCH)
    own_size = size if options.jobs == 1 or size <= SMALLEST_BATCH else share - options.meanwhile_size
    own = starts[: bisect_left(starts, own_size)]
    batches = [
        list(batch) for _, batch in groupby(starts[len(own) :], lambda at: (at - max(own_size, 0)) // share)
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
    shares = in_workers(
        partial(_read_batch, units.debug), batches, replace(options, jobs=workers, meanwhile=read_own)
    )
    for keys, batch in zip(batches, shares, strict=True):
        units.absorb(batch)
        advance(keys[-1] / size)


def _read_batch(debug: DebugInfo, keys: list[int]) -> Batch:
    """Runs in a worker."""
    units = UnitReader(debug.apart())
    for key in keys:
        units.read(key)
    return units.export()


def _add_findings(units: UnitReader, target: Target) -> None:
    debug, notes, program = units.debug, units.notes, units.debug.program
    for problem in notes.problems:
        _warn(program, target, problem)
    program.gaps.update(notes.gaps)
    program.blind_spot = notes.blind_spot or program.blind_spot
    target.flow_sensitive = debug.symbols.flow_sensitive
    target.units += notes.units
    target.debug_files += [other.file.path for other in (debug.separate, debug.supplement) if other]
    target.debug_files += debug.split.paths
    _add_symbols(units, target)
    defaults = debug.overrides.names | notes.leading_defaults
    for image in (debug.image, debug.home):
        if any(header.name == _DESCRIPTORS and header.is_stored for header in image.headers):
            program.probe_readers.append(partial(_read_probes, image, defaults))
            break


def _add_symbols(units: UnitReader, target: Target) -> None:
    debug, described, notes = units.debug, units.described, units.notes
    program, symbols, compiler = debug.program, debug.symbols, debug.compiler
    no_debug_info = gaps.no_debug_info(compiler)
    described_names = {program.name_of(f) for some in described.values() for f in some}
    claims = sorted(notes.claims, key=lambda claim: claim[:2])
    sources = gaps.undescribed_sources(symbols.source_files, target.units)
    has_undescribed_code = False
    program.imports |= symbols.imports
    program.weak_symbols |= symbols.weak
    program.strong_symbols |= symbols.strong
    overridden = debug.overrides.names
    for address, spellings in symbols.functions.items():
        names = [source_name(symbol, compiler) for symbol in spellings]
        if names != spellings:
            program.coroutines.update(filter(None, map(coroutine_of, spellings)))
        if overridden and not (names := [name for name in names if name not in overridden]):
            continue
        if address in described:
            program.add_symbols(names, list(described[address]))
            continue
        program.add_aliases(names)
        claim = _claim_at(claims, as_bits(address))
        # The cold part of a described function, a second entry point, or a descriptor.
        if (claim == no_debug_info or symbols.has_descriptors) and not described_names.isdisjoint(names):
            continue
        if not any(map(gaps.is_runtime_function, names)):
            if claim == no_debug_info and compiler is Compiler.GCC:
                claim = FOLDED  # GCC may inline the twin back into what is left, without describing it
            elif claim == no_debug_info or not (claim or sources or notes.lost):
                claim = FOLDED if _is_thunk(debug, address, described_names) else claim
        program.gaps.update(dict.fromkeys(names, claim or notes.lost or no_debug_info))
        program.undescribed.append((names[0], symbols.sizes[address]))
        has_undescribed_code |= claim is None and not any(map(gaps.is_runtime_function, names))

    if not target.units:
        # An object that no compiler has signed is probably assembly.
        sources = sources or ([] if debug.image.is_object and compiler is Compiler.UNKNOWN else [""])
        if not symbols.has_locals:
            program.blind_spot = notes.lost or no_debug_info
    elif not has_undescribed_code:
        return
    target.units += [Unit(name, "", compiler, DebugLevel.NONE, False) for name in sources]


def _is_thunk(debug: DebugInfo, address: int, described: set[str]) -> bool:
    """Merging leaves of an external function only a jump to its twin, without debug information."""
    size = debug.symbols.sizes[address]
    if not 0 < size <= _LARGEST_THUNK:
        return False
    decoder = debug.decoder
    calls = decoder.calls([(address, address + size)], [address]) if decoder else []
    return any(callee in described for _, callee, _ in calls)


def _claim_at(claims: list[tuple[int, int, Gap]], address: int) -> Gap | None:
    at = bisect_right(claims, address, key=itemgetter(0)) - 1
    return claims[at][2] if at >= 0 and address < claims[at][1] else None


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
