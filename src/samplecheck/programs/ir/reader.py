"""Reads a module of LLVM IR into the program."""

from collections.abc import Callable
from itertools import pairwise

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.access import TargetFile
from samplecheck.files.kinds import FileKind
from samplecheck.files.text import decode_text
from samplecheck.model.code import Frame, InstructionKind, Stack
from samplecheck.model.ir import IrFunction, IrModule
from samplecheck.model.location import line_offset, pack
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.program import ANY_CALLEE, FLOW_SENSITIVE, NO_DISCRIMINATORS, UNOPTIMISED, Program
from samplecheck.model.targets import FOLDED, Compiler, DebugLevel, Gap, SourceFile, Target, Unit
from samplecheck.programs.ir.bitcode import disassemble
from samplecheck.programs.ir.body import DAMAGED, IrBody
from samplecheck.programs.ir.module import Module
from samplecheck.programs.ir.probes import probe_readers
from samplecheck.programs.ir.syntax import malformed, unquote, without_block_comments
from samplecheck.programs.ir.traits import has_discriminators, is_optimised, loader_marks

MAX_MODULE_SIZE = 1 << 30

_DEBUG_LEVELS = {
    "FullDebug": DebugLevel.FULL,
    "LineTablesOnly": DebugLevel.LINE_TABLES_ONLY,
    "DebugDirectivesOnly": DebugLevel.LINE_DIRECTIVES_ONLY,
}
# Clang describes a trap's message as a function that is inlined where the trap is.
_TRAP_MESSAGE = "__clang_trap_msg"


def read_ir(
    file: TargetFile,
    kind: FileKind,
    program: Program,
    advance: Callable[[float], None],
    overridden: frozenset[str] = frozenset(),
) -> Target:
    if file.size > MAX_MODULE_SIZE:
        raise SamplecheckError(
            f"the module exceeds {MAX_MODULE_SIZE >> 20} MiB",
            remedy="pass the IR of each source file, not the linked whole",
            path=file.path,
        )
    data = file.read(0, file.size)
    if kind is FileKind.BITCODE:
        data = disassemble(data, file.path)
    try:
        module = Module(_decode(data), file.path)
        overridden &= module.weak_symbols
        units = _ModuleReader(module, program).read(advance, overridden)
        commands, marks = module.metadata.commands(), loader_marks(module)
    except MalformedError as error:
        raise error.in_file(file.path, DAMAGED) from None
    module.release()
    program.probe_readers += probe_readers(module, overridden)
    program.weak_symbols |= module.weak_symbols
    program.strong_symbols |= module.strong_symbols
    return Target(
        file.path,
        "bitcode" if kind is FileKind.BITCODE else "ir",
        module.architecture,
        units=units,
        flow_sensitive=module.is_flow_sensitive,
        recorded_commands=commands,
        loader_marks=marks,
    )


def _decode(data: bytes) -> str:
    # LLVM escapes every byte outside ASCII, so only a comment can be undecodable.
    text = decode_text(data, "replace")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise malformed("\n" + text, text.index("\0") + 1, "the text holds NUL bytes")
    return without_block_comments(text)


class _ModuleReader:
    def __init__(self, module: Module, program: Program) -> None:
        self._module = module
        self._program = program
        self._metadata = module.metadata
        self._metadata.check_references()
        self._has_discriminators = has_discriminators(module)
        self._traits = (
            (0 if self._has_discriminators else NO_DISCRIMINATORS)
            | (0 if is_optimised(module) else UNOPTIMISED)
            | (FLOW_SENSITIVE if module.is_flow_sensitive else 0)
        )
        self._functions: dict[tuple[str, int], int] = {}
        self._has_inlined_code = False

    def read(self, advance: Callable[[float], None], overridden: frozenset[str]) -> list[Unit]:
        module, program = self._module, self._program
        units = self._units()
        gap = Gap(
            "no-debug-info",
            f"{module.path} has their code, but no debug information for it",
            f"build every source file with {units[0].compiler.debug_flags}",
        )
        described = []
        functions: dict[str, int] = {}
        names: dict[str, list[str]] = {}
        for definition in module.definitions:
            advance(definition.start / len(module.text))
            if definition.symbol in overridden:
                continue
            body = IrBody(module, definition)
            names[definition.symbol] = [source_name(definition.symbol)]
            if definition.subprogram is None:
                body.statements()  # It can be damaged all the same.
                is_thunk = units[0].is_described and module.is_thunk(definition)
                program.gaps[source_name(definition.symbol)] = FOLDED if is_thunk else gap
                program.undescribed.append((definition.symbol, 0))
                continue
            _, name, line, scope_line, file = self._metadata.subprogram(definition.subprogram)
            names[definition.symbol].insert(0, name)
            function = self._function(name, line, file)
            program.add_symbols([source_name(definition.symbol)], [function])
            self._add_code(body, program.add_body(function, body))
            functions[definition.symbol] = function
            if scope_line:
                # No instruction is there yet, but the back end puts the prologue on this line.
                program.add_site(function, pack(line_offset(scope_line, line), 0))
            described.append(
                IrFunction(definition.symbol, module.suffix_policy(definition), file, line, body)
            )

        for alias, target in module.aliases.items():
            if alias in overridden:
                continue
            if target in names:
                names[target].append(source_name(alias))
            if target in functions:
                program.add_symbols([source_name(target), source_name(alias)], [functions[target]])
        for group in names.values():
            program.add_aliases(group)
        program.imports.update(name for name in module.declarations if not name.startswith("llvm."))
        thresholds = self._metadata.count_thresholds()
        program.ir_modules.append(
            IrModule(module.path, tuple(described), self._has_inlined_code, module.has_probes, thresholds)
        )
        return units

    def _units(self) -> list[Unit]:
        units = []
        for fields in self._metadata.compile_units():
            producer = unquote(fields.get("producer", ""))
            # Without -g, a build that uses a profile still tracks locations, in a "NoDebug" unit.
            level = _DEBUG_LEVELS.get(fields.get("emissionKind", ""), DebugLevel.LINE_TABLES_ONLY)
            name, directory = self._metadata.file(fields)
            compiler = Compiler.from_producer(producer)
            units.append(Unit(name, producer, compiler, level, self._has_discriminators, directory=directory))
        compiler = Compiler.from_producer(self._metadata.identification())
        return units or [Unit(self._module.source_name, "", compiler, DebugLevel.NONE, False)]

    def _add_code(self, body: IrBody, row: int) -> None:
        program = self._program
        for location, kind, callee in body.statements():
            stack = self._metadata.stack(location)
            frame = stack[-1]
            function = self._function_of(frame)
            if callee or kind is InstructionKind.INDIRECT_CALL:
                name = program.names.add(source_name(callee)) if callee else ANY_CALLEE
                program.add_call(function, frame.location, name, False)
            else:
                program.add_site(function, frame.location)
            if len(stack) > 1:
                self._add_inlined_calls(stack, row)

    def _add_inlined_calls(self, stack: Stack, row: int) -> None:
        program = self._program
        for site, inlined in pairwise(stack):
            if inlined.function.startswith(_TRAP_MESSAGE):
                program.add_site(self._function_of(site), site.location)
                break
            self._has_inlined_code = True
            program.add_inlined_copy(self._function_of(inlined), row)
            program.add_call(
                self._function_of(site), site.location, program.names.add(inlined.function), True
            )

    def _function_of(self, frame: Frame) -> int:
        return self._function(frame.function, frame.start_line, frame.file)

    def _function(self, name: str, line: int, file: SourceFile) -> int:
        row = self._functions.get((name, line))
        if row is None:
            row = self._program.add_function(self._program.names.add(name), line, file, self._traits)
            self._functions[name, line] = row
        return row
