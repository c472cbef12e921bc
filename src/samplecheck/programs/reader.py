"""Reads any number of targets into one program. Their content decides how."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.access import CUBIN, PTX, OpenFiles, TargetFile, device_format
from samplecheck.files.collect import Collector
from samplecheck.files.kinds import FileKind, FileRole
from samplecheck.files.runs import one_run, this_run
from samplecheck.model import devices
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.location import discriminator_of, line_offset, offset_of, pack
from samplecheck.model.names.suffixes import is_extracted, source_name
from samplecheck.model.program import Program
from samplecheck.model.targets import Compiler, Target, whole_path
from samplecheck.programs.elf.debug_files import DebugFiles
from samplecheck.programs.elf.headers import ElfHeader
from samplecheck.programs.options import ReadOptions

if TYPE_CHECKING:
    from samplecheck.programs.device.containers import Image
    from samplecheck.programs.elf.units import Batch

_SYNONYMS = {"arm64": "aarch64", "amd64": "x86_64", "x86-64": "x86_64", "i386": "386"}

MAX_WARNINGS_OF_ONE_KIND = 10

_DEFAULTS = ReadOptions()

_Key = tuple[str, int]
"""A file that was named or found, and the place of a member in it."""


class ArchitectureFilter:
    """A kernel and its launch stub on the host have one name, so the two are never pooled unasked."""

    def __init__(self, path: str, arch: str | None) -> None:
        self._path = path
        self._arch = arch
        self._hosts: set[str] = set()
        self._holders: list[TargetFile] = []
        self.has_device_files = False

    def is_host_code(self, file: TargetFile) -> bool:
        """Whether to read the file as it is. It is also noted as a place to look for device code."""
        if device_format(file):
            self.has_device_files = True
            self._holders.append(file)
            return False
        if file.kind() is not FileKind.ELF:
            return True
        self._holders.append(file)
        if self._arch is None:
            return True
        with suppress(MalformedError):  # the reader will report it
            architecture = ElfHeader(file).architecture
            self._hosts.add(architecture)
            return architecture == _SYNONYMS.get(self._arch, self._arch)
        return True

    def every_image(self) -> list["Image"]:
        from samplecheck.programs.device.containers import images_of

        return [image for file in self._holders for image in images_of(file)]

    def chosen_images(self) -> list["Image"]:
        """For a path that has no host code to read."""
        if not self._holders:
            return []
        from samplecheck.programs.device.containers import choose

        return choose(self.every_image(), self._arch, self._hosts, self._path)


def read_program(
    paths: Sequence[str], options: ReadOptions = _DEFAULTS, *, for_inspection: bool = False
) -> Program:
    """Each path is a file or a directory. `Program.targets` gets every file or member with code.

    An inspection needs no debug information, and takes every device's code unless one is chosen.
    """
    open_files = OpenFiles()
    collector = Collector(open_files)
    debug_files = DebugFiles(options, open_files)
    named = {path: collector.files(path) for path in dict.fromkeys(paths)}
    program = _read_targets(named, collector, debug_files, options, for_inspection)
    if overridden := frozenset(program.weak_symbols & program.strong_symbols):
        # Only the last target settles what is linked, and by then the lines of both are pooled.
        options = replace(options, overridden=overridden)
        program = _read_targets(named, collector, debug_files, options, for_inspection)
    debug_files.refuse_unused()
    _rejoin_extracted(program)
    return finished(program)


def finished(program: Program) -> Program:
    """The last step of every reader. Source files count as inputs also in a run that does not read them."""
    this_run().inputs.update(whole_path(*file) for file in set(program.function_file))
    program.warnings = _abridged(program.warnings)
    return program


@one_run()  # so that its workers end with it
def _read_targets(
    named: dict[str, list[TargetFile]],
    collector: Collector,
    debug_files: DebugFiles,
    options: ReadOptions,
    for_inspection: bool,
) -> Program:
    program = Program()
    every_file = [file for files in named.values() for file in files]
    done, total = 0, sum(file.size for file in every_file)
    take_batch = _read_ahead(every_file, collector, debug_files, options)
    read: dict[_Key, Target] = {}
    for path, files in named.items():
        probe_readers = len(program.probe_readers)
        selection = ArchitectureFilter(path, options.arch)
        targets = []
        for file in files:
            progress = partial(_report, options, done, file.size, total)
            progress(0)
            done += file.size
            for index, leaf in enumerate(collector.leaves(file, progress)):
                if selection.is_host_code(leaf):
                    key = (file.path, index)
                    if key not in read:
                        # The members of an archive are too small to report on one by one.
                        advance = progress if leaf.path == file.path else lambda _: None
                        batch = take_batch(key)
                        read[key] = _read_target(leaf, program, debug_files, advance, options, batch)
                        program.targets.append(read[key])
                    targets.append(read[key])
        if targets:
            targets[0].has_device_code |= selection.has_device_files
        if for_inspection and not options.arch:
            program.targets += _survey(selection, targets, program, debug_files)
        elif not targets:
            for image in selection.chosen_images():
                targets.append(_read_image(image, program, debug_files))
                program.targets.append(targets[-1])
        # Pseudo-probes describe a program by themselves.
        if not for_inspection and len(program.probe_readers) == probe_readers:
            _require_debug_information(path, targets)
    return program


def _read_ahead(
    files: list[TargetFile], collector: Collector, debug_files: DebugFiles, options: ReadOptions
) -> Callable[[_Key], "Batch | None"]:
    """With several jobs and many ELF files, workers read whole files ahead of their turn.

    Ask the result in the order of the files. Those that are passed over are dropped.
    """
    if options.jobs == 1 or (len(files) == 1 and files[0].kind() is FileKind.ELF):
        return lambda _: None
    from samplecheck.programs.elf.reader import SMALLEST_BATCH, read_ahead
    from samplecheck.programs.elf.workers import in_workers

    leaves = {
        (file.path, index): leaf
        for file in files
        for index, leaf in enumerate(collector.leaves(file, lambda _: None))
        if leaf.kind() is FileKind.ELF and not device_format(leaf)
    }
    sizes = [leaf.size for leaf in leaves.values()]
    # Where one file is a worker's share or more, it is better to spread the units of each.
    if sum(sizes) < options.jobs * SMALLEST_BATCH or max(sizes) * options.jobs >= sum(sizes):
        return lambda _: None
    read = partial(read_ahead, debug_files=debug_files, overridden=options.overridden)
    batches = zip(leaves, in_workers(read, list(leaves.values()), options), strict=True)
    return lambda key: next((batch for at, batch in batches if at == key), None) if key in leaves else None


def _read_target(
    file: TargetFile,
    program: Program,
    debug_files: DebugFiles,
    advance: Callable[[float], None],
    options: ReadOptions,
    batch: "Batch | None" = None,
) -> Target:
    kind = file.kind()
    format = device_format(file)
    if format == PTX:
        from samplecheck.programs.device.ptx import read_ptx

        return read_ptx(file, program)
    if format == CUBIN:
        from samplecheck.programs.device.cubin import read_cubin

        return read_cubin(file, program)
    if kind is FileKind.ELF:
        from samplecheck.programs.elf.reader import read_elf

        return read_elf(file, program, debug_files, advance, options, batch)
    if kind in (FileKind.LLVM_IR, FileKind.BITCODE):
        from samplecheck.programs.ir.reader import read_ir

        return read_ir(file, kind, program, advance, options.overridden)
    raise kind.refusal(file.path, FileRole.TARGET)


def _read_image(image: "Image", program: Program, debug_files: DebugFiles) -> Target:
    file = image.load()
    target = _read_target(file, program, debug_files, lambda _: None, _DEFAULTS)
    target.architecture = image.architecture
    target.kind = device_format(file) or target.kind
    return target


def _survey(
    selection: ArchitectureFilter, hosts: list[Target], program: Program, debug_files: DebugFiles
) -> list[Target]:
    """Beside a host's code, the devices' adds no functions to the program, and its damage is no error."""
    if not hosts:
        return [_read_image(image, program, debug_files) for image in selection.every_image()]
    if not any(host.has_device_code for host in hosts):
        return []
    try:
        return [_read_image(image, Program(), debug_files) for image in selection.every_image()]
    except SamplecheckError as error:
        program.warnings.append(Diagnostic("unreadable-device-code", str(error), error.remedy))
        return []


def _require_debug_information(path: str, targets: list[Target]) -> None:
    """Without it, the static and inlined functions would look as if they were gone."""
    if not targets:
        holder = "directory" if Path(path).is_dir() else "archive"
        raise SamplecheckError(
            f"the {holder} holds no ELF file and no LLVM IR",
            remedy="pass the directory or archive that the build wrote, or the linked program",
            path=path,
        )
    units = [unit for target in targets for unit in target.units if unit.is_compiled]
    if any(unit.is_described for unit in units):
        return
    for target in targets:
        for gap in target.unreadable:
            raise SamplecheckError(gap.cause, remedy=gap.remedy, path=target.path)
    if all(devices.is_nvidia(target.architecture) for target in targets):
        raise SamplecheckError(devices.NO_LINES.cause, remedy=devices.NO_LINES.remedy, path=path)
    other_code = f"; {devices.CHOOSE_DEVICE}" if any(target.has_device_code for target in targets) else ""
    compiler = units[0].compiler if units else Compiler.UNKNOWN
    raise SamplecheckError(
        "the target has no debug information: it is stripped, or was built without any",
        remedy=f"build it with {compiler.debug_flags}, and check it before it is stripped; "
        f"--debug-file names a separate debug file{other_code}",
        path=path,
    )


def _abridged(warnings: list[Diagnostic]) -> list[Diagnostic]:
    """A lost build tree gives one warning for each of thousands of units."""
    seen: Counter[str] = Counter()
    kept = []
    for warning in warnings:
        seen[warning.code] += 1
        if seen[warning.code] <= MAX_WARNINGS_OF_ONE_KIND:
            kept.append(warning)
    remedies = {warning.code: warning.remedy for warning in kept}
    return kept + [
        Diagnostic(code, f"and {count - MAX_WARNINGS_OF_ONE_KIND:,} more of that kind", remedies[code])
        for code, count in seen.items()
        if count > MAX_WARNINGS_OF_ONE_KIND
    ]


def _report(options: ReadOptions, before: int, size: int, total: int, share: float) -> None:
    """Turns the share of one file that is done into bytes of all files."""
    if options.progress:
        options.progress(before + int(share * size), total)


def _rejoin_extracted(program: Program) -> None:
    """Give a function back the lines that hot/cold splitting or partial inlining took out of it.

    A part starts on line 0, so its offsets are the lines themselves. It stays a function too.
    """
    find = program.names.find
    origins = {find(name): find(source_name(name)) for name in program.names.dotted if is_extracted(name)}
    if not origins:
        return
    names, starts = program.function_name, program.function_line
    namesakes: dict[int, list[int]] = {origin: [] for origin in origins.values()}
    for function, name in enumerate(names):
        if name in namesakes and starts[function]:
            namesakes[name].append(function)
    wholes = {
        f: namesakes[origins[name]] for f, name in enumerate(names) if name in origins and not starts[f]
    }

    def places(function: int, location: int) -> Iterator[tuple[int, int]]:
        for whole in wholes.get(function, ()) if offset_of(location) else ():
            yield whole, pack(line_offset(offset_of(location), starts[whole]), discriminator_of(location))

    for site in zip(program.site_function, program.site_location, strict=True):
        for place in places(*site):
            program.add_site(*place)
    for call, site in enumerate(zip(program.call_function, program.call_location, strict=True)):
        for place in places(*site):
            program.add_call(*place, program.call_callee[call], program.call_is_inlined[call])
