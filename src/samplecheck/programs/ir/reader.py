"""Reads a module of LLVM IR into the program."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from samplecheck.errors import SamplecheckError, reading
from samplecheck.files.access import TargetFile
from samplecheck.files.kinds import FileKind
from samplecheck.files.text import decode_text
from samplecheck.model.code import Frame, InstructionKind, IrFunction, IrModule, Stack
from samplecheck.model.location import line_offset, pack
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.probes import Probes
from samplecheck.model.program import ANY_CALLEE, FLOW_SENSITIVE, NO_DISCRIMINATORS, UNOPTIMISED, Program
from samplecheck.model.targets import FOLDED, Compiler, DebugLevel, Gap, LoaderMarks, SourceFile, Target, Unit
from samplecheck.programs.ir.bitcode import disassemble
from samplecheck.programs.ir.body import DAMAGED, IrBody
from samplecheck.programs.ir.module import Module
from samplecheck.programs.ir.syntax import malformed, unquote, without_block_comments

MAX_MODULE_SIZE = 1 << 30

_DEBUG_LEVELS = {
    "FullDebug": DebugLevel.FULL,
    "LineTablesOnly": DebugLevel.LINE_TABLES_ONLY,
    "DebugDirectivesOnly": DebugLevel.LINE_DIRECTIVES_ONLY,
}
# Clang describes a trap's message as a function that is inlined where the trap is.
_TRAP_MESSAGE = "__clang_trap_msg"

_DISCRIMINATOR = re.compile(r", discriminator: [1-9]")
_TOTALS = {
    "TotalCount": "samples",
    "NumCounts": "records",
    "NumFunctions": "functions",
    "MaxCount": "in the hottest record",
}
_THUNK_PREFIXES = ("_ZTh", "_ZTv", "_ZTc")

_BLOCK_PROBE = re.compile(r"@llvm\.pseudoprobe\(i64 (-?\d{1,19}), i64 (\d{1,9}),")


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
    with reading(file.path, DAMAGED):
        module = Module(_decode(data), file.path)
        overridden &= module.weak_symbols
        units = _ModuleReader(module, program).read(advance, overridden)
        commands, marks = module.metadata.commands(), _loader_marks(module)
    module.release()
    if module.has_probes:
        program.probe_readers.append(partial(_read_probes, module, overridden))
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
        self._has_discriminators = _has_discriminators(module)
        self._traits = (
            (0 if self._has_discriminators else NO_DISCRIMINATORS)
            | (0 if _is_optimised(module) else UNOPTIMISED)
            | (FLOW_SENSITIVE if module.is_flow_sensitive else 0)
        )
        self._functions: dict[tuple[str, int, str], int] = {}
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
            policy = module.suffix_policy(definition)
            described.append(IrFunction(definition.symbol, policy, file, line, body))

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
        program.ir_modules.append(IrModule(module.path, tuple(described), self._has_inlined_code, thresholds))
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
            callee = program.names.add(inlined.function)
            program.add_call(self._function_of(site), site.location, callee, True)

    def _function_of(self, frame: Frame) -> int:
        return self._function(frame.function, frame.start_line, frame.file)

    def _function(self, name: str, line: int, file: SourceFile) -> int:
        row = self._functions.get((name, line, file.path))
        if row is None:
            row = self._program.add_function(self._program.names.add(name), line, file, self._traits)
            self._functions[name, line, file.path] = row
        return row


def _is_optimised(module: Module) -> bool:
    """Passes that run after the profile loader leave these marks; a front end does so only in thunks."""
    return " local_unnamed_addr " in module.text or any(
        module.text.find(" tail call ", definition.start, definition.end) >= 0
        for definition in module.definitions
        if not definition.symbol.startswith(_THUNK_PREFIXES)
    )


def _loader_marks(module: Module) -> LoaderMarks:
    """How far the module has come through the compiler. IR has no field for that, so its traces tell."""
    fields = module.metadata.profile_summary()
    summary = None
    if fields.get("ProfileFormat") == "SampleProfile":
        summary = ", ".join(f"{fields.get(key, '?')} {what}" for key, what in _TOTALS.items())
    attributes = [module.attributes(definition) for definition in module.definitions]
    # At -O0 the functions are marked too, but not every version runs the loader.
    is_awaited = any('"use-sample-profile"' in text and " optnone " not in text for text in attributes)
    # rustc's functions never get `local_unnamed_addr`, but `nosync` too is only ever inferred.
    is_past = _is_optimised(module) or any(" nosync " in text for text in attributes)
    return LoaderMarks(summary, is_awaited, is_past)


def _has_discriminators(module: Module) -> bool:
    """True also for a module that was built for profiling and has no line that needs one."""
    if _DISCRIMINATOR.search(module.text):
        return True
    if not any(unit.get("debugInfoForProfiling") == "true" for unit in module.metadata.compile_units()):
        return False
    # The flag alone does not tell: `-disable-llvm-passes` sets it and adds none.
    return _is_optimised(module) or not any(_shares_a_line(IrBody(module, d)) for d in module.definitions)


def _shares_a_line(body: IrBody) -> bool:
    """Whether two blocks, or two calls, are on one line."""
    owners: dict[tuple[object, ...], object] = {}
    for index, block in enumerate(body.cfg().blocks):
        for instruction in block.instructions:
            frame = instruction.stack[-1]
            if owners.setdefault((frame.file, frame.line), index) != index:
                return True
            is_call = instruction.kind not in (InstructionKind.PLAIN, InstructionKind.SKIPPED)
            if is_call and owners.setdefault((frame.file, frame.line, "call"), instruction) != instruction:
                return True
    return False


def _read_probes(module: Module, overridden: frozenset[str], probes: Probes) -> None:
    """The probes of calls are in their discriminators, so the program has them already."""
    with reading(module.path, DAMAGED):
        descriptors = list(module.metadata.probe_descriptors())
    module.release()
    last_probes: dict[int, int] = {}
    for guid, probe in _BLOCK_PROBE.findall(module.text):
        last_probes[int(guid)] = max(last_probes.get(int(guid), 0), int(probe))
    probes.add(descriptors, last_probes, overridden=overridden)
