"""Goes through every body of a program once, and lets each profile cover its points."""

from collections import Counter
from collections.abc import Iterable, Sequence

from samplecheck.analysis.reach.evidence import Evidence
from samplecheck.analysis.reach.point_table import PointTable
from samplecheck.analysis.reach.points import Points
from samplecheck.model.code import Body, InstructionKind, Stack
from samplecheck.model.code_map import NO_ADDRESS, CodeMap
from samplecheck.model.names.mangling import is_startup_function
from samplecheck.model.program import ESTIMATED_START, Program
from samplecheck.model.tables import ABSENT
from samplecheck.results.reach import LeftOut, Omission


def walk(program: Program, evidence: Sequence[Evidence]) -> tuple[PointTable, list[LeftOut]]:
    table = PointTable()
    for name, file, line in zip(
        program.function_name, program.function_file, program.function_line, strict=True
    ):
        table.add_function(program.names.texts[name], file, line)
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
