"""Reads any number of targets into one program. Their content decides how."""

from collections.abc import Callable, Sequence

from samplecheck.errors import SamplecheckError
from samplecheck.model.filekinds import HEAD_SIZE, FileKind, Role, identify
from samplecheck.model.program import Program
from samplecheck.model.targets import Compiler, DebugLevel, Target, Unit
from samplecheck.programs.files import TargetFile, target_files
from samplecheck.programs.options import ReadOptions

_DEFAULTS = ReadOptions()


def read_program(paths: Sequence[str], options: ReadOptions = _DEFAULTS) -> Program:
    program = Program()
    files = {path: target_files(path) for path in paths}
    progress = _Progress(sum(file.size for group in files.values() for file in group), options.progress)
    targets: dict[str, Target] = {}
    for path, group in files.items():
        for file in group:
            progress.start(file.size)
            try:
                if file.path not in targets:
                    targets[file.path] = _read_target(file, program, progress.advance)
            finally:
                file.close()
        _require_debug_information(path, [unit for file in group for unit in targets[file.path].units])
    program.targets.extend(targets.values())
    return program


def _read_target(file: TargetFile, program: Program, advance: Callable[[float], None]) -> Target:
    kind = identify(file.read(0, HEAD_SIZE))
    if kind is FileKind.ELF:
        from samplecheck.programs.elf.reader import read_elf

        return read_elf(file, program, advance)
    if kind in (FileKind.LLVM_IR, FileKind.BITCODE):
        from samplecheck.programs.ir.reader import read_ir

        return read_ir(file, kind, program, advance)
    raise kind.refusal(file.path, Role.TARGET)


def _require_debug_information(path: str, units: list[Unit]) -> None:
    """Without it, the target's static and inlined functions would look as if they were gone."""
    compiled = [unit for unit in units if unit.compiler is not Compiler.ASSEMBLER]
    if all(unit.debug_level is DebugLevel.NONE for unit in compiled):
        compiler = compiled[0].compiler if compiled else Compiler.UNKNOWN
        raise SamplecheckError(
            "the target has no debug information: it is stripped, or was built without any",
            remedy=f"build it with {compiler.debug_flags}, and check it before it is stripped",
            path=path,
        )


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
