"""Goes through every body of a program once, and lets each profile cover its points."""

from collections.abc import Callable, Sequence

from samplecheck.analysis.reach.evidence import Evidence
from samplecheck.analysis.reach.points import Points
from samplecheck.model.cfg import Role
from samplecheck.model.code import Body, Stack
from samplecheck.model.ledger import NO_ADDRESS, CodeMap, Ledger
from samplecheck.model.names import is_startup_function
from samplecheck.model.program import ESTIMATED_START, Program
from samplecheck.model.reach import LeftOut
from samplecheck.model.tables import ABSENT

STARTUP = "start-up"
NO_DEBUG_INFO = "no-debug-info"


def walk(program: Program, evidence: Sequence[Evidence]) -> tuple[Ledger, list[LeftOut]]:
    ledger = Ledger()
    for name_row, file, line in zip(
        program.function_name, program.function_file, program.function_line, strict=True
    ):
        ledger.add_function(program.names.texts[name_row], file, line)
    is_judged = list(map(_judge(program, evidence), range(len(ledger.function_name))))
    knows_lines = any(profile.probed is None for profile in evidence)
    skipped: dict[str, int] = {}
    for row, body in enumerate(program.bodies):
        function = program.body_function[row]
        code = _code_map(body, function, program)
        points = Points(code, program, ledger, is_judged)
        if not (is_judged[function] and len(points.address)):
            name = ledger.function_name[function]
            skipped[name] = skipped.get(name, 0) + sum(code.run_size)
            continue
        for profile in evidence:
            profile.cover_points(points)
        points.write_sizes()
        if knows_lines:
            points.write(program.body_target[row])
    return ledger, _left_out(program, skipped)


def _judge(program: Program, evidence: Sequence[Evidence]) -> Callable[[int], bool]:
    """Whether a profile could cover a function at all."""
    probed = [profile.probed for profile in evidence if profile.probed is not None]
    needs_probes = len(probed) == len(evidence)

    def is_judged(function: int) -> bool:
        name = program.names.texts[program.function_name[function]]
        if is_startup_function(name) or (needs_probes and name not in probed[0]):
            return False
        is_guessed = program.function_traits[function] & ESTIMATED_START and name in program.gaps
        return bool(program.function_file[function].path) and not is_guessed

    return is_judged


def _code_map(body: Body, function: int, program: Program) -> CodeMap:
    """Code without addresses has a run of size 1 for each instruction that a profile can speak of."""
    if hasattr(body, "code_map"):
        mapped: CodeMap = body.code_map(program)
        return mapped
    code = CodeMap()
    root = code.add_scope(ABSENT, 0, function)
    cfg = body.cfg()
    blocks = cfg.blocks if cfg else ()
    for stack in dict.fromkeys(i.stack for b in blocks for i in b.instructions if i.role is not Role.SKIPPED):
        _add_stack(code, root, stack, program)
    return code


def _add_stack(code: CodeMap, scope: int, stack: Stack, program: Program) -> None:
    site = stack[0]
    for frame in stack[1:]:
        function = program.find_function(program.names.find(frame.function), frame.start_line)
        if function == ABSENT:  # no real function, such as the message of a trap
            break
        scope, site = code.add_scope(scope, site.location, function), frame
    code.add_run(scope, site.location, NO_ADDRESS, 1)


def _left_out(program: Program, skipped: dict[str, int]) -> list[LeftOut]:
    groups: dict[str, list[int]] = {STARTUP: [], NO_DEBUG_INFO: []}
    for name, size in (*program.undescribed, *skipped.items()):
        groups[STARTUP if is_startup_function(name) else NO_DEBUG_INFO].append(size)
    return [LeftOut(reason, len(group), sum(group)) for reason, group in groups.items() if group]
