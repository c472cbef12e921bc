"""From a program and what its profiles say to the survey that the gate and the reports work from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain

from samplecheck.analysis.reach.evidence import Evidence
from samplecheck.analysis.reach.points import FunctionTotals, Points, PointTable
from samplecheck.model.code import Body, InstructionKind, Stack
from samplecheck.model.code_map import NO_ADDRESS, CodeMap
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.mangling import is_startup_function
from samplecheck.model.profile import unsigned
from samplecheck.model.program import ESTIMATED_START, Program
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import SourceFile, source_path
from samplecheck.results.reach import (
    Absence,
    Detail,
    Details,
    FunctionReach,
    LeftOut,
    ModuleReach,
    Omission,
    Reached,
    Run,
    Survey,
)

Selector = Callable[[Iterable[tuple[int, str, SourceFile]]], tuple[list[int], list[Diagnostic]]]
"""Gives the rows of the functions that do not count, and warnings."""


def survey(program: Program, evidence: Sequence[Evidence], source_root: str, select: Selector) -> Survey:
    table, left_out = _walk(program, evidence)
    runs, warnings = zip(*(profile.finish(table) for profile in evidence), strict=True)

    def absence(row: int) -> Absence:
        function = table.origins.get(row, row)
        return min((profile.absence(function) for profile in evidence), key=list(Absence).index)

    diagnostics = chain(program.warnings, *warnings)
    return summarise(table, program, runs, source_root, select, absence, left_out, diagnostics)


def summarise(
    table: PointTable,
    program: Program,
    runs: Sequence[Run],
    source_root: str,
    select: Selector,
    absence: Callable[[int], Absence],
    left_out: list[LeftOut],
    warnings: Iterable[Diagnostic],
) -> Survey:
    """Drop what is out of scope, and add the rest of the table up into functions and modules.

    `absence` is asked about each row of the table's functions that is not covered.
    """
    unwanted, pattern_warnings = select(table.possible_functions())
    if unwanted:
        left_out = [*left_out, LeftOut(Omission.OUT_OF_SCOPE, len(unwanted), table.drop_functions(unwanted))]
    totals = FunctionTotals(table)
    module_of = cache(lambda file: source_path(file.path, file.directory, source_root))
    by_row: list[FunctionReach | None] = [None] * len(table.function_name)
    members: dict[str, list[int]] = defaultdict(list)
    for row, size in enumerate(table.function_size):
        if size:
            module, count = module_of(table.function_file[row]), unsigned(totals.count[row])
            members[module].append(row)
            by_row[row] = FunctionReach(
                name=table.function_name[row],
                module=module,
                line=table.function_line[row],
                size=size,
                count=count,
                addresses=Reached(totals.covered[row], totals.possible[row]),
                absence=None if count else absence(row),
            )
    functions = sorted(filter(None, by_row), key=lambda f: (bool(f.count), -f.size, f.name, f.module, f.line))
    modules = sorted_modules(_module(name, rows, totals) for name, rows in members.items())
    addresses = Reached(sum(m.addresses.covered for m in modules), sum(m.addresses.possible for m in modules))
    details = Details(partial(_details, table, by_row, [target.path for target in program.targets]))
    diagnostics = tuple(dict.fromkeys([*warnings, *pattern_warnings]))
    return Survey(
        tuple(runs), tuple(functions), modules, details, addresses, tuple(left_out), (), diagnostics
    )


def _details(
    table: PointTable, functions: list[FunctionReach | None], targets: Sequence[str]
) -> Iterator[Detail]:
    owners = table.point_function, table.point_host, table.point_target
    points = zip(*owners, table.point_address, table.point_line, table.point_count, strict=True)
    for row, host, target, address, line, count in points:
        if function := functions[row]:
            at = None if address == NO_ADDRESS else unsigned(address)
            yield Detail(unsigned(count), at, line, function, table.function_name[host], targets[target])


def sorted_modules(modules: Iterable[ModuleReach]) -> tuple[ModuleReach, ...]:
    return tuple(sorted(modules, key=lambda module: (module.is_covered, -module.size, module.name)))


def _module(name: str, rows: list[int], totals: FunctionTotals) -> ModuleReach:
    functions = Reached(sum(totals.count[row] != 0 for row in rows), len(rows))
    addresses = Reached(sum(totals.covered[row] for row in rows), sum(totals.possible[row] for row in rows))
    return ModuleReach(name, sum(totals.size[row] for row in rows), functions, addresses, totals.lines(rows))


def _walk(program: Program, evidence: Sequence[Evidence]) -> tuple[PointTable, list[LeftOut]]:
    table = PointTable()
    for function, file in enumerate(program.function_file):
        table.add_function(program.name_of(function), file, program.function_line[function])
    for function in {function for profile in evidence for function in profile.starts}:
        # Where the profiles disagree, the smallest correction is the likeliest.
        table.function_line[function] = max(profile.starts.get(function, 0) for profile in evidence)
    probed = [profile.probed for profile in evidence if profile.probed is not None]
    only_probed = probed[0] if len(probed) == len(evidence) else None

    def can_judge(function: int) -> bool:
        """Whether a profile could cover the function at all."""
        name = table.function_name[function]
        if is_startup_function(name) or (only_probed is not None and name not in only_probed):
            return False
        is_guessed = program.function_traits[function] & ESTIMATED_START and name in program.gaps
        return bool(table.function_file[function].path) and not is_guessed

    is_judged = list(map(can_judge, range(len(table.function_name))))
    passed_over: Counter[int] = Counter()
    for row, body in enumerate(program.bodies):
        function = program.body_function[row]
        code = _code_map(body, function, program)
        for homeless, file in code.files.items():
            # Without a linkage name either, it stands for its namesakes in all files.
            if table.function_name[homeless].startswith("_Z"):
                table.function_file[homeless] = file
                is_judged[homeless] = can_judge(homeless)
        if not is_judged[function]:
            passed_over[function] += sum(code.run_size)
            continue
        points = Points(code, program, table, is_judged)
        passed_over.update(points.passed_over)
        points.write_sizes()
        if only_probed is None:
            for profile in evidence:
                profile.cover_points(points)
            points.write(program.body_target[row])
    return table, _left_out(program, table, passed_over)


def _code_map(body: Body, function: int, program: Program) -> CodeMap:
    if mapped := body.code_map():
        return mapped
    code = CodeMap()
    root = code.add_scope(ABSENT, 0, function)
    for stack, size in _stacks(body):
        _add_stack(code, root, stack, size, program)
    return code


def _stacks(body: Body) -> Iterable[tuple[Stack, int]]:
    """Each with its size. In IR and PTX, a place that a profile can speak of counts as 1."""
    if cfg := body.cfg():
        every = (one for block in cfg.blocks for one in block.instructions)
        found = (one for one in every if one.kind is not InstructionKind.SKIPPED)
        return dict.fromkeys((one.stack for one in found), 1).items()
    # Every function of a cubin starts at 0, so its addresses would not tell them apart.
    return [(span.stack, span.end - span.start) for span in body.spans()]


def _add_stack(code: CodeMap, scope: int, stack: Stack, size: int, program: Program) -> None:
    site = stack[0]
    code.other_files[scope] = site.file
    for frame in stack[1:]:
        function = program.find_function(program.names.find(frame.function), frame.start_line)
        if function == ABSENT:  # no real function, such as the message of a trap
            break
        scope, site = code.add_scope(scope, site.location, function), frame
        code.other_files[scope] = frame.file
    code.add_run(scope, site.location, NO_ADDRESS, size)


def _left_out(program: Program, table: PointTable, passed_over: Counter[int]) -> list[LeftOut]:
    whole = [(table.function_name[f], size) for f, size in passed_over.items() if not table.function_size[f]]
    groups: dict[Omission, list[int]] = {Omission.STARTUP: [], Omission.NO_DEBUG_INFO: []}
    for name, size in (*program.undescribed, *whole):
        groups[Omission.STARTUP if is_startup_function(name) else Omission.NO_DEBUG_INFO].append(size)
    parts = [LeftOut(reason, len(group), sum(group)) for reason, group in groups.items() if group]
    lineless = sum(size for function, size in passed_over.items() if table.function_size[function])
    return [*parts, LeftOut(Omission.LINE_ZERO, 0, lineless)] if lineless else parts
