"""What a target is made of, and what its debug information lacks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from samplecheck.files.access import CONTAINERS
from samplecheck.files.kinds import FileKind
from samplecheck.model import devices
from samplecheck.model.coverage_mapping import Instrumentation
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.program import Program
from samplecheck.model.targets import Compiler, DebugLevel, Gap, Target, Unit, source_path
from samplecheck.programs.elf import gaps
from samplecheck.results.inspect import InspectedDevice, InspectedMapping, InspectedUnit, TargetInspection
from samplecheck.results.text import counted

_HOLDERS = {FileKind.ARCHIVE: "archive", FileKind.THIN_ARCHIVE: "thin-archive", **CONTAINERS}
_NO_DISCRIMINATORS = Gap(
    "no-discriminators",
    "there are no discriminators, so records are matched by line alone",
    "build with `-fdebug-info-for-profiling`",
)


def inspect_target(path: str, kind: FileKind | None, program: Program, mapped: Program) -> TargetInspection:
    """Both programs were read from `path` alone, `mapped` from its coverage mapping.

    `kind` is None for a directory.
    """
    mapping = _coverage_mapping(mapped.instrumentation)
    on_devices = [target for target in program.targets if devices.is_device(target.architecture)]
    on_host = [target for target in program.targets if not devices.is_device(target.architecture)]
    targets = on_host or on_devices
    units = [unit for target in targets for unit in target.units]
    is_one_file = kind is not None and kind not in _HOLDERS
    return TargetInspection(
        path=path,
        format=targets[0].kind if is_one_file else _HOLDERS[kind] if kind else "directory",
        files=len(targets),
        architectures=tuple(sorted({target.architecture for target in targets} - {""})),
        build_id=targets[0].build_id if is_one_file else None,
        debug_files=tuple(dict.fromkeys(file for target in targets for file in target.debug_files)),
        producers=tuple(name for name, _ in Counter(unit.producer for unit in units).most_common() if name),
        debug_level=_lowest_level(units),
        discriminators=tuple(sorted({scheme for target in targets for scheme in _schemes(target)})),
        pseudo_probes=bool(program.probe_readers),
        functions=len(program.function_name) or len(mapped.function_name),
        coverage_mapping=mapping,
        units=tuple(
            InspectedUnit(u.name, target.path, u.compiler, u.debug_level, u.has_discriminators, u.approximate)
            for target in targets
            for u in target.units
        ),
        devices=_devices(on_devices),
        diagnostics=(
            *dict.fromkeys((*program.warnings, *mapped.warnings)),
            # An instrumented build needs no debug information.
            *(() if mapping or (on_devices and not on_host) else _shortcomings(on_host, "unit")),
            *(_shortcomings(on_devices, "device unit") if on_devices else ()),
        ),
    )


def _coverage_mapping(instrumentation: Instrumentation) -> InspectedMapping | None:
    if not instrumentation.versions:
        return None
    functions = [function for function in instrumentation.functions if not function.is_generated]
    files = {source_path(*function.file, "/") for function in functions}
    return InspectedMapping(
        tuple(sorted(instrumentation.versions)), len(functions), len(files), len(instrumentation.kernels)
    )


def _lowest_level(units: list[Unit]) -> DebugLevel:
    levels = [unit.debug_level for unit in units if unit.is_compiled]
    return min(levels, key=list(DebugLevel).index, default=DebugLevel.NONE)


def _devices(targets: list[Target]) -> tuple[InspectedDevice, ...]:
    groups: dict[tuple[str, str], list[Unit]] = {}
    for target in targets:
        groups.setdefault((target.architecture, target.kind), []).extend(target.units)
    return tuple(
        InspectedDevice(*key, _lowest_level(units), any(unit.approximate for unit in units))
        for key, units in sorted(groups.items())
    )


def _schemes(target: Target) -> Iterator[str]:
    for unit in target.units:
        if unit.has_discriminators and unit.compiler is Compiler.GCC:
            yield "gcc"
        elif unit.has_discriminators:
            yield "flow-sensitive" if target.flow_sensitive else "llvm"


def _shortcomings(targets: list[Target], noun: str) -> list[Diagnostic]:
    if not any(target.units or target.unreadable for target in targets):
        absent = gaps.no_debug_info(Compiler.UNKNOWN)
        return [Diagnostic(absent.code, "it has no code with debug information", absent.remedy)]
    found: Counter[Gap] = Counter()
    for target in targets:
        # A small unit can lack discriminators because no line of it needs one.
        has_discriminators = any(unit.has_discriminators for unit in target.units)
        for unit in target.units:
            if devices.is_nvidia(target.architecture):
                found.update(_nvidia_shortcomings(unit))
            elif gap := _shortcoming(unit, has_discriminators, explained=bool(target.unreadable)):
                found[gap] += 1
    return [
        Diagnostic(gap.code, f"{counted(count, noun)}: {gap.cause}", gap.remedy)
        for gap, count in found.items()
    ]


def _nvidia_shortcomings(unit: Unit) -> Iterator[Gap]:
    if not unit.is_described:
        yield devices.NO_LINES
    elif unit.approximate:
        only_directives = unit.debug_level is DebugLevel.LINE_DIRECTIVES_ONLY
        yield devices.DIRECTIVES_ONLY if only_directives else devices.LINE_TABLES_ONLY
    if unit.is_described and not unit.has_discriminators:
        yield devices.NO_DISCRIMINATORS


def _shortcoming(unit: Unit, has_discriminators: bool, explained: bool) -> Gap | None:
    if not unit.is_compiled:
        return None
    if not unit.is_described:
        cause = "stripped, or built without debug information"
        return None if explained else replace(gaps.no_debug_info(unit.compiler), cause=cause)
    if unit.approximate:
        has_tables = unit.debug_level is DebugLevel.LINE_TABLES_ONLY
        return gaps.LINE_TABLES_ONLY if has_tables else gaps.DIRECTIVES_ONLY
    return _NO_DISCRIMINATORS if unit.compiler is Compiler.CLANG and not has_discriminators else None
