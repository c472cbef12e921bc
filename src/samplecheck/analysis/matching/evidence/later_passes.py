"""Outlining and merging come after the profile is applied, so the code that they hide is no loss."""

from functools import cache

from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.outcomes import GONE, NO_CODE, NO_DEBUG_INFO, Outcomes
from samplecheck.analysis.matching.placement import Fate, Place
from samplecheck.model.names.suffixes import shared_outlines
from samplecheck.model.program import UNOPTIMISED
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import FOLDED, Gap

OUTLINED = Gap(
    "outlined-code",
    "an outliner moved some of their code into shared functions, which have no lines",
    "check a build with `-mno-outline` and without `-ir-outliner`, or unoptimised LLVM IR",
)


def excuse_merged_callees(comparison: Comparison) -> None:
    """A merged local function leaves no symbol: its callers, otherwise unchanged, call its twin."""
    program, proposals = comparison.program, comparison.proposals
    callers = [f for f, p in proposals.items() if p.wrong_callees and not (p.moves or f.traits & UNOPTIMISED)]
    # Neighbours share a unit, which is then decoded once.
    callers.sort(key=lambda caller: [program.function_host[row] for row in caller.definitions])
    by_name = {function.name: function for function in comparison.functions.every} if callers else {}
    lines = [
        (proposals[caller], offset, [by_name[name] for name in wrong.expected if name in by_name])
        for caller in callers
        for offset, wrong in proposals[caller].wrong_callees.items()
        if wrong.moved_to is None
    ]
    # The twin must have been there before, or the build must have merged others too.
    has_merged = FOLDED in program.gaps.values()
    for caller, offset, expected in lines:
        twins = [n for n in caller.wrong_callees[offset].found if has_merged or comparison.function_named(n)]
        for function in expected:
            if function.is_missing and any(_is_twin(comparison, function, name) for name in twins):
                function.gap = FOLDED
    for caller, offset, expected in lines:
        if any(function.gap == FOLDED for function in expected):
            del caller.wrong_callees[offset]


def _is_twin(comparison: Comparison, function: ProfiledFunction, name: str) -> bool:
    """Equal code makes the same calls from as many lines, wherever those are. So does a renamed function."""
    twin = function.with_definitions(comparison.program, comparison.binder.definitions(name))
    outlines = comparison.outlines
    profiled, code = outlines.of_profile(function), outlines.of_program(twin)
    lines = len(profiled.lines.keys() - {0})
    if not 0 < lines <= len(code.lines.keys() - {0}) <= 2 * lines:
        return False
    unlisted = profiled.offsets_by_callee().keys() - code.offsets_by_callee().keys()
    if unlisted and (host := comparison.program.function_host[twin.definitions[0]]) != ABSENT:
        calls = comparison.program.bodies[host].calls()
        unlisted -= {outlines.callees.of_program(call.callee) for call in calls if call.callee}
    return not unlisted


def excuse_outlined_code(comparison: Comparison, outcomes: Outcomes) -> None:
    """A line or an inlined callee that seems to be gone may be in the outlined code that is called."""
    profile, program, functions = comparison.profile, comparison.program, comparison.functions
    outlines = shared_outlines(program.names.texts)
    if not outlines or not profile.kind.has_lines:
        return

    @cache
    def calls_outline(host: int) -> bool:
        body = program.bodies[host]
        calls = [call for call in body.calls() if call.callee]
        return any(call.callee in outlines for call in calls) if calls else body.cfg() is None

    def hides_code(instance: int) -> bool:
        while instance != ABSENT:
            hosts = (
                program.function_host[d]
                for d in functions.of_name(profile.instance_name[instance]).definitions
            )
            if any(host != ABSENT and calls_outline(host) for host in hosts):
                return True
            instance = profile.instance_parent[instance]
        return False

    excused: set[ProfiledFunction] = set()
    for record, instance in enumerate(profile.record_instance):
        if outcomes.of_record[record] in (NO_CODE, GONE) and hides_code(instance):
            excused.add(functions.every[outcomes.culprits[record]])
            outcomes.of_record[record] = NO_DEBUG_INFO
    for function in excused:
        proposal = comparison.proposal(function)
        proposal.doubt = OUTLINED
        if not function.definitions:
            function.gap = OUTLINED
        for call, place in proposal.calls.items():
            if place.fate is Fate.GONE:
                proposal.calls[call] = Place(Fate.IN_DOUBT, callee=place.callee)
        comparison.decide(function)
