"""Reads the one Go program among the targets. It needs neither DWARF nor symbols."""

import re
from collections.abc import Sequence
from functools import cache, cached_property, partial
from itertools import groupby
from posixpath import dirname, isabs, join, normpath
from typing import TYPE_CHECKING

from samplecheck.errors import MalformedError, SamplecheckError, reading
from samplecheck.files.access import OpenFiles
from samplecheck.files.collect import Collector
from samplecheck.files.kinds import FileKind
from samplecheck.model.go_build import GOROOT, BuildInfo, CodeOrigin, Copy, GoBuild
from samplecheck.model.program import ANY_CALLEE, Program
from samplecheck.model.targets import NO_FILE, Compiler, DebugLevel, SourceFile, Target, Unit
from samplecheck.programs.elf.container import ElfImage
from samplecheck.programs.go.layout import BUILD_INFO, QUANTA, TABLE, find_layout, read_build_info
from samplecheck.programs.go.scan import X86_INDIRECT_SIZE, FunctionTable, Runs, Transfer
from samplecheck.programs.options import ReadOptions
from samplecheck.programs.reader import ArchitectureFilter, finished

if TYPE_CHECKING:
    from samplecheck.programs.machine.x86 import X86

_KNOWN = "Go 1.22 to 1.27 for amd64 or arm64"
_BUILD_FOR_LINUX = "pass the program that `go build` wrote, with `GOOS=linux` if you build on another system"
# Its kind is that of all wrappers, whose number differs between versions.
_A_WRAPPER = "runtime.deferreturn"

# The linker's stepping stone for a call that is too far for one instruction.
_TRAMPOLINE = re.compile(r"(.+)[-+][0-9a-f]+-tramp\d+")


def read_go_program(paths: Sequence[str], options: ReadOptions) -> Program:
    images = _go_images(paths, options)
    if not images:
        raise SamplecheckError(
            "the profile is one for Go's compiler, but this is no Go program in ELF format",
            remedy=f"{_BUILD_FOR_LINUX}; for other languages, convert a `perf` recording with `llvm-profgen`",
            path=paths[0],
        )
    if len(images) > 1:
        raise SamplecheckError(
            f"a Go profile is for one program, and {images[0].file.path} is one too",
            remedy="check each program by itself",
            path=images[1].file.path,
        )
    return _read(images[0])


def read_if_go(path: str, options: ReadOptions) -> Program | None:
    """None also for a program in another language that has some Go linked into it."""
    for image in _go_images([path], options):
        if _build_info(image).settings.get("-buildmode") != "c-archive":
            return _read(image)
    return None


def _build_info(image: ElfImage) -> BuildInfo:
    with image.reading():
        return read_build_info(image.data(BUILD_INFO))


def _go_images(paths: Sequence[str], options: ReadOptions) -> list[ElfImage]:
    collector, images = Collector(OpenFiles()), []
    for path in dict.fromkeys(paths):
        selection = ArchitectureFilter(path, options.arch)
        for file in collector.files(path):
            for leaf in collector.leaves(file, lambda _: None):
                if leaf.kind() is FileKind.ELF and selection.is_host_code(leaf):
                    images.append(ElfImage(leaf))
    return [image for image in images if image.has(BUILD_INFO) and not image.is_object]


def _read(image: ElfImage) -> Program:
    info = _build_info(image)
    _require_known(image, info)
    program = Program()
    with reading(image.file.path, f"copy the file again, or check a build of the same source by {_KNOWN}"):
        layout = find_layout(image)
        table = FunctionTable(layout, program, partial(_source_file, info))
        wrappers = _wrappers(table, program)
    pairs = zip(table.functions, table.records, strict=True)
    assembly = {function for function, record in pairs if record.is_assembly}
    code = _GoCode(image, layout.text, table, program, wrappers)

    unit = Unit(info.main_path, info.version, Compiler.GO, DebugLevel.FULL, has_discriminators=False)
    target = Target(image.file.path, "elf", image.architecture, image.build_id, [unit])
    target.go = GoBuild(info, table.hosts, code.copy, table.inlined, wrappers, assembly)
    program.targets.append(target)
    return finished(program)


def _require_known(image: ElfImage, info: BuildInfo) -> None:
    if image.machine not in QUANTA or image.big_endian:
        raise SamplecheckError(
            f"cannot judge: the layout of a program by {info.version[:40] or 'an unnamed Go'} "
            f"for {image.architecture} is not known",
            remedy=f"check a build of the same source by {_KNOWN}",
            path=image.file.path,
        )


def _wrappers(table: FunctionTable, program: Program) -> set[int]:
    name = program.names.find(_A_WRAPPER)
    kinds = {kind for kind, row in zip(table.kinds, program.function_name, strict=True) if row == name}
    if len(kinds) != 1 or not any(kinds):
        raise MalformedError(f"{_A_WRAPPER} is absent, or is not marked as a wrapper", TABLE)
    return {function for function, kind in enumerate(table.kinds) if kind in kinds}


def _source_file(info: BuildInfo, path: str) -> SourceFile:
    """`-trimpath` puts an import path in the place of the directory."""
    if path.startswith("<"):
        return NO_FILE
    if info.module and path.startswith(f"{info.module}/") and "@" not in dirname(path):
        path = path.removeprefix(f"{info.module}/")
    elif (module := path.partition("@")[0]) in info.folders:
        path = normpath(join(info.folders[module], path.partition("@")[2].partition("/")[2]))
    elif dirname(path) and not isabs(path) and not path.startswith((".", GOROOT)):
        is_standard = "@" not in path and info.origin(dirname(path)) is CodeOrigin.STANDARD_LIBRARY
        path = f"{GOROOT}src/{path}" if is_standard else path
    return SourceFile(path, "")


class _GoCode:
    """The calls of the bodies. Each is decoded once, when a function in it is asked for."""

    def __init__(
        self, image: ElfImage, text: int, table: FunctionTable, program: Program, wrappers: set[int]
    ) -> None:
        self._image, self._text, self._table = image, text, table
        self._program, self._wrappers = program, wrappers
        self._copies = cache(self._decode)
        self._callee = cache(self._function_behind)

    def copy(self, function: int, body: int) -> Copy:
        return self._copies(body)[function]

    def _decode(self, body: int) -> dict[int, Copy]:
        table = self._table
        code = self._image.bytes_at(self._text + table.entries[body], table.size(body))
        is_x86 = self._image.machine == "EM_X86_64"
        found = table.x86_transfers(body, code) if is_x86 else table.arm_transfers(body, code)
        if not table.records[body].is_assembly:  # where an indirect jump is a `switch`
            found = [one for one in found if not (one.is_jump and one.callee == ANY_CALLEE)]
        elif table.functions[body] not in self._wrappers:
            found = [one for one in found if one.is_jump]
        with self._image.reading():
            lines = table.lines(body)
            calls = [(one.pc, self._callee(one.callee)) for one in found if one.callee != ANY_CALLEE]
            indirect = [one for one in found if one.callee == ANY_CALLEE]
            pcs = self._instructions_among(indirect, code, lines) if is_x86 else [one.pc for one in indirect]
            return table.copies(body, lines, calls + [(pc, ANY_CALLEE) for pc in pcs])

    def _instructions_among(self, transfers: list[Transfer], code: bytes, lines: Runs) -> list[int]:
        """An instruction starts wherever the line changes, so little has to be disassembled."""
        real = []
        for run, group in groupby(transfers, lambda one: lines.run_at(one.pc)):
            start, ends = lines.start(run), [one.pc + X86_INDIRECT_SIZE for one in group]
            for op in self._x86.decode(code[start : ends[-1]], start):
                if op.mnemonic in ("call", "jmp") and op.target is None:
                    real.append(op.address)
        return real

    @cached_property
    def _x86(self) -> "X86":
        from samplecheck.programs.machine.x86 import X86

        return X86()

    def _function_behind(self, body: int) -> int:
        function = self._table.functions[body]
        found = _TRAMPOLINE.fullmatch(name) if "-tramp" in (name := self._program.name_of(function)) else None
        return self._by_name.get(found[1], function) if found else function

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {self._program.name_of(function): function for function in self._table.functions}
