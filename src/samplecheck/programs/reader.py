"""Reads any number of targets into one program. Their content decides how."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from samplecheck.errors import SamplecheckError
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.filekinds import FileKind, Role
from samplecheck.model.program import Program
from samplecheck.model.targets import Compiler, Target
from samplecheck.programs.collect import Collector
from samplecheck.programs.elf.debug_files import DebugFiles
from samplecheck.programs.files import OpenFiles, TargetFile
from samplecheck.programs.options import ReadOptions

MAX_WARNINGS_OF_ONE_KIND = 10

_DEFAULTS = ReadOptions()


def read_program(
    paths: Sequence[str], options: ReadOptions = _DEFAULTS, *, needs_debug_info: bool = True
) -> Program:
    """Each path is a file or a directory. `Program.targets` gets every file or member with code."""
    program = Program()
    open_files = OpenFiles()
    collector = Collector(open_files)
    debug_files = DebugFiles(options, open_files)
    named = {path: collector.files(path) for path in dict.fromkeys(paths)}
    progress = _Progress(sum(file.size for files in named.values() for file in files), options.progress)
    read: dict[str, list[Target]] = {}
    for path, files in named.items():
        probe_readers = len(program.probe_readers)
        for file in files:
            progress.start(file.size)
            if file.path not in read:
                first = len(program.targets)
                for leaf in collector.leaves(file, progress.advance):
                    # The members of an archive are too small to report on one by one.
                    advance = progress.advance if leaf.path == file.path else _ignore
                    program.targets.append(_read_target(leaf, program, debug_files, advance, options))
                read[file.path] = program.targets[first:]
        # Pseudo-probes describe a program by themselves.
        if needs_debug_info and len(program.probe_readers) == probe_readers:
            _require_debug_information(path, [target for file in files for target in read[file.path]])
    debug_files.refuse_unused()
    program.warnings = abridged(program.warnings)
    return program


def _ignore(share: float) -> None:
    pass


def _read_target(
    file: TargetFile,
    program: Program,
    debug_files: DebugFiles,
    advance: Callable[[float], None],
    options: ReadOptions,
) -> Target:
    kind = file.kind()
    if kind is FileKind.ELF:
        from samplecheck.programs.elf.reader import read_elf

        return read_elf(file, program, debug_files, advance, options)
    if kind in (FileKind.LLVM_IR, FileKind.BITCODE):
        from samplecheck.programs.ir.reader import read_ir

        return read_ir(file, kind, program, advance)
    raise kind.refusal(file.path, Role.TARGET)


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
    compiler = units[0].compiler if units else Compiler.UNKNOWN
    raise SamplecheckError(
        "the target has no debug information: it is stripped, or was built without any",
        remedy=f"build it with {compiler.debug_flags}, and check it before it is stripped; "
        "--debug-file names a separate debug file",
        path=path,
    )


def abridged(warnings: list[Diagnostic]) -> list[Diagnostic]:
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


class _Progress:
    """Turns the share of each file that is done into bytes of all files."""

    def __init__(self, total: int, report: Callable[[int, int], None] | None) -> None:
        self._total = total
        self._report = report
        self._before = self._current = 0

    def start(self, size: int) -> None:
        self._before += self._current
        self._current = size
        self.advance(0)

    def advance(self, share: float) -> None:
        if self._report:
            self._report(self._before + int(share * self._current), self._total)
