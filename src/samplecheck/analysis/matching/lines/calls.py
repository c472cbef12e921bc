"""Judges a function's calls, once its lines have been aligned and its callees' new names are known."""

from functools import cached_property

from librt.vecs import vec

from samplecheck.analysis.matching.functions import AbsentCall, Trace, WrongCallee
from samplecheck.analysis.matching.lines.moved_calls import (
    Call,
    absent_calls,
    is_called_twice,
    move_lines,
    new_keys,
)
from samplecheck.analysis.matching.lines.outlines import OutlinePair
from samplecheck.analysis.matching.lines.slight import slight_instances
from samplecheck.analysis.matching.lines.wrong_callees import find_wrong_callees
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.location import offset_of
from samplecheck.model.names.demangling import base_name
from samplecheck.model.program import CALLS_UNLISTED, UNOPTIMISED
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import Gap

NO_TRACE = Gap(
    "vanished-calls",
    "a small inlined call has left no code in them, so it was either optimised away or removed",
    "check the LLVM IR before it is optimised, which has every call",
)


class CallJudge:
    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._profile = scheme.profile
        self._callees = scheme.outlines.callees

    def judge(self, pairs: list[OutlinePair], *, can_move: bool = True) -> None:
        """A call cannot move where its key is the id of a probe."""
        doubted = [pair for pair in pairs if self._absent(pair)]
        # Even where DWARF lists call sites, it leaves out some.
        add_unlisted_calls(self._scheme, [pair for pair in doubted if not pair.has_all_calls])
        for pair in doubted:
            function = pair.function
            wrong = find_wrong_callees(pair, self._callees.of_function(function))
            function.wrong_callees = {at: one for at, one in wrong.items() if not self._is_respelled(one)}
            if can_move:
                self._follow(pair)
            for at, one in list(function.wrong_callees.items()):
                one.expected = list(map(self._callees.linkage_name, one.expected))
                one.found = list(map(self._callees.linkage_name, one.found))
                if at in function.moves:
                    del function.wrong_callees[at]

    def _absent(self, pair: OutlinePair) -> list[Call]:
        return absent_calls(pair, self._callees.of_function(pair.function))

    def _follow(self, pair: OutlinePair) -> None:
        function, absent = pair.function, self._absent(pair)
        inlined: dict[Call, list[int]] = {call: [] for call in absent}
        for instance, key, name in self._scheme.outlines.inlinees(function):
            inlined.get(Call(key, name), []).append(instance)
        faint = {call for call, instances in inlined.items() if self._is_faint(pair, call, instances)}
        moved = new_keys(pair, absent, faint)
        move_lines(pair, moved)
        if function.moves:
            function.aligned_offsets = sorted(pair.profiled.lines)
        for call, instances in inlined.items():
            trace = Trace.MOVED if call in moved else Trace.FAINT if call in faint else Trace.GONE
            for instance in instances:
                callee = self._scheme.functions.of_name(self._profile.instance_name[instance])
                # A callee that is gone altogether answers for that itself.
                if callee.definitions and (
                    call in moved or not self._has_namesake(pair, call, callee.definitions)
                ):
                    found = AbsentCall(offset_of(call.key), callee.name, trace, moved.get(call, ABSENT))
                    function.absent_calls[instance] = found
                    if trace is Trace.FAINT:
                        function.doubt = function.doubt or NO_TRACE

    def _has_namesake(self, pair: OutlinePair, call: Call, definitions: list[int]) -> bool:
        """The callee can be several functions of the program, as where GCC gives only plain names."""
        line = pair.code.lines.get(offset_of(call.key))
        names = (self._callees.of_program(self._scheme.program.name_of(other)) for other in definitions[1:])
        return line is not None and any(name in line.callees and name != call.callee for name in names)

    def _is_faint(self, pair: OutlinePair, call: Call, instances: list[int]) -> bool:
        """Whether the build could lack all trace of the call although the source has it."""
        traits = pair.function.traits
        if traits & UNOPTIMISED:
            return is_called_twice(pair, call)
        # Code that cannot be disassembled shows no call at all.
        is_blind = traits & CALLS_UNLISTED and not any(
            True in line.callees.values() for line in pair.code.lines.values()
        )
        if is_blind or call.callee in pair.code.merged_callees or is_called_twice(pair, call):
            return True
        return all(self._is_slight[i] or self._holds_any(i, pair.code.merged_callees) for i in instances)

    def _holds_any(self, instance: int, callees: set[str]) -> bool:
        """Whether one of these is inlined into the instance, at any depth."""
        waiting = [instance] if callees else []
        while waiting:
            instance = waiting.pop()
            if self._callees.of_profile(self._profile.instance_name[instance]) in callees:
                return True
            waiting += self._children.rows(instance)
        return False

    @cached_property
    def _children(self) -> Groups:
        return Groups(self._profile.instance_parent, len(self._profile.instance_name))

    @cached_property
    def _is_slight(self) -> vec[bool]:
        return slight_instances(self._profile)

    def _is_respelled(self, wrong: WrongCallee) -> bool:
        """A callee that is gone has a namesake on the line, as when a lambda in its type was renumbered."""
        callees = self._callees
        gone = {base_name(callees.linkage_name(name)) for name in wrong.expected if name in callees.strangers}
        return bool(gone) and any(base_name(callees.linkage_name(name)) in gone for name in wrong.found)


def add_unlisted_calls(scheme: Scheme, pairs: list[OutlinePair]) -> None:
    """Add the call instructions of one copy of each function to its outline."""
    program = scheme.program
    guests: dict[int, dict[tuple[str, int], OutlinePair]] = {}
    for pair in pairs:
        pair.has_all_calls = True
        for function in pair.function.definitions:
            identity = program.name_of(function), program.function_line[function]
            guests.setdefault(program.function_host[function], {})[identity] = pair
    guests.pop(ABSENT, None)
    for host in sorted(guests):  # neighbours share a unit, which is then decoded once
        for frame, callee in program.bodies[host].calls():
            if frame and (guest := guests[host].get((frame.function, frame.start_line))):
                name = callee and scheme.outlines.callees.of_program(callee)
                guest.code.add_program_call(guest.function, frame.location, name, True)
