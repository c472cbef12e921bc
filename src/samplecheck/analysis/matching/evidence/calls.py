"""Evidence from the build's calls, once lines have been aligned and the callees' new names are known."""

from collections.abc import Iterable
from functools import cached_property
from posixpath import basename

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.comparison import Comparison
from samplecheck.analysis.matching.evidence.moved_calls import (
    Call,
    absent_calls,
    find_new_keys,
    find_wrong_callees,
    is_called_twice,
    move_lines,
    small_instances,
)
from samplecheck.analysis.matching.evidence.tail_calls import restore_fused_calls
from samplecheck.analysis.matching.keys import program_key
from samplecheck.analysis.matching.outlines import OutlinePair
from samplecheck.analysis.matching.placement import Fate, Place, WrongCallee, moved
from samplecheck.model import code
from samplecheck.model.names.demangling import base_name
from samplecheck.model.names.suffixes import without_unique_suffix
from samplecheck.model.program import CALLS_UNLISTED, UNOPTIMISED
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import Gap

NO_TRACE = Gap(
    "vanished-calls",
    "a small inlined call has left no code in them, so it was either optimised away or removed",
    "check the LLVM IR before it is optimised, which has every call",
)


class CallEvidence:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._profile = comparison.profile
        self._callees = comparison.outlines.callees

    def propose(self, pairs: list[OutlinePair]) -> None:
        doubted = [pair for pair in pairs if self._absent(pair)]
        # Even where DWARF lists call sites, it leaves out some.
        add_unlisted_calls(self._comparison, [pair for pair in doubted if not pair.has_all_calls])
        for pair in doubted:
            proposal = pair.proposal
            if pair.branches:
                self._restore(pair)
            wrong = find_wrong_callees(pair, self._callees.of_function(pair.function))
            proposal.wrong_callees = {
                at: one
                for at, one in wrong.items()
                if not (self._is_respelled(one) or self._is_folded(pair, at, one))
            }
            if self._profile.kind.has_lines:
                self._follow(pair)
            for at, one in list(proposal.wrong_callees.items()):
                one.expected = list(map(self._callees.linkage_name, one.expected))
                one.found = list(map(self._callees.linkage_name, one.found))
                if at in proposal.moves:
                    del proposal.wrong_callees[at]

    def _absent(self, pair: OutlinePair) -> list[Call]:
        return absent_calls(pair, self._callees.of_function(pair.function))

    def _restore(self, pair: OutlinePair) -> None:
        """The jump may lead past an inlined function, of which it is then all that is left."""
        comparison, absent = self._comparison, self._absent(pair)
        inlined = self._inlined(pair, absent)

        def leads_to(call: Call, callee: str) -> bool:
            return call.callee == callee or any(callee in self._called_within(one) for one in inlined[call])

        for call, key in restore_fused_calls(pair, absent, leads_to).items():
            comparison.keys.add_key(pair.function.row, key)
            for instance in inlined[call]:
                function = comparison.functions.of_name(self._profile.instance_name[instance])
                if function.is_missing and function.name not in comparison.program.imports:
                    function.gap = NO_TRACE

    def _inlined(self, pair: OutlinePair, calls: list[Call]) -> dict[Call, list[int]]:
        """The instances that the profile has inlined at each call."""
        inlined: dict[Call, list[int]] = {call: [] for call in calls}
        for instance, key, name in self._comparison.outlines.inlinees(pair.function):
            inlined.get(Call(key, name), []).append(instance)
        return inlined

    def _called_within(self, instance: int, only_inlined: bool = False) -> set[str]:
        """The instance's function, and all that it calls at any depth."""
        profile, names, waiting = self._profile, [], [instance]
        while waiting:
            instance = waiting.pop()
            names.append(profile.instance_name[instance])
            names += [] if only_inlined else [profile.target_name[t] for t in self._targets.rows(instance)]
            waiting += self._children.rows(instance)
        return set(map(self._callees.of_profile, names))

    def _follow(self, pair: OutlinePair) -> None:
        proposal, absent = pair.proposal, self._absent(pair)
        inlined = self._inlined(pair, absent)
        small = {
            call for call, instances in inlined.items() if self._may_have_vanished(pair, call, instances)
        }
        new_keys = find_new_keys(pair, absent, small)
        move_lines(pair, new_keys)
        if proposal.moves:
            proposal.compared = sorted(pair.profiled.lines)
        for call, instances in inlined.items():
            for instance in instances:
                callee = self._comparison.functions.of_name(self._profile.instance_name[instance])
                if not callee.definitions:
                    continue  # it is gone altogether, and answers for that itself
                if call in new_keys:
                    proposal.calls[call.key, callee.row] = moved(call.key, new_keys[call], callee.name)
                else:
                    fate = Fate.IN_DOUBT if call in small else Fate.GONE
                    proposal.calls[call.key, callee.row] = Place(fate, callee=callee.name)
                    if call in small:
                        proposal.doubt = proposal.doubt or NO_TRACE

    def _may_have_vanished(self, pair: OutlinePair, call: Call, instances: list[int]) -> bool:
        """Whether the build could lack all trace of the call although the source has it."""
        traits = pair.function.traits
        if traits & UNOPTIMISED:
            return is_called_twice(pair, call)
        # Code that cannot be disassembled shows no call at all.
        is_blind = traits & CALLS_UNLISTED and not any(
            True in line.callees.values() for line in pair.code.lines.values()
        )
        if is_blind or is_called_twice(pair, call):
            return True
        merged = pair.code.merged_callees
        return all(
            self._is_small[i] or (merged and merged & self._called_within(i, only_inlined=True))
            for i in instances
        )

    @cached_property
    def _targets(self) -> Groups:
        profile = self._profile
        owners = vec[i64]([profile.record_instance[record] for record in profile.target_record])
        return Groups(owners, len(profile.instance_name))

    @cached_property
    def _children(self) -> Groups:
        return Groups(self._profile.instance_parent, len(self._profile.instance_name))

    @cached_property
    def _is_small(self) -> vec[bool]:
        return small_instances(self._profile)

    def _is_folded(self, pair: OutlinePair, offset: int, wrong: WrongCallee) -> bool:
        """A linker folds the copies of one source, and a call's target then has the name of any of them."""
        program, definitions = self._comparison.program, self._comparison.binder.definitions

        def sources(names: list[str]) -> set[tuple[str, int]]:
            rows = [row for name in names for row in definitions(self._callees.linkage_name(name))]
            return {(basename(program.function_file[row].path), program.function_line[row]) for row in rows}

        called = [name for name in wrong.expected if pair.profiled.lines[offset].callees[name]]
        plain = [{without_unique_suffix(name) for name in names} for names in (called, wrong.found)]
        return bool(plain[0] & plain[1] or {one for one in sources(called) & sources(wrong.found) if one[1]})

    def _is_respelled(self, wrong: WrongCallee) -> bool:
        """A callee that is gone has a namesake on the line, as when a lambda in its type was renumbered."""
        callees = self._callees
        gone = {base_name(callees.linkage_name(name)) for name in wrong.expected if name in callees.missing}
        return bool(gone) and any(base_name(callees.linkage_name(name)) in gone for name in wrong.found)


def add_unlisted_calls(comparison: Comparison, pairs: list[OutlinePair]) -> None:
    """Add the call instructions of one copy of each function to its outline."""
    program = comparison.program
    guests: dict[int, dict[tuple[str, int], OutlinePair]] = {}
    for pair in pairs:
        pair.has_all_calls = True
        for function in pair.function.definitions:
            identity = program.name_of(function), program.function_line[function]
            guests.setdefault(program.function_host[function], {})[identity] = pair
    guests.pop(ABSENT, None)
    for host in sorted(guests):  # neighbours share a unit, which is then decoded once
        for call in program.bodies[host].calls():
            guest = call.frame and guests[host].get((call.frame.function, call.frame.start_line))
            add_machine_call(comparison, call, guest, guests[host].values())


def add_machine_call(
    comparison: Comparison, call: code.Call, own: OutlinePair | None, guests: Iterable[OutlinePair]
) -> None:
    """`own` is the function that has the instruction, and `guests` are those with code in the same body."""
    frame, is_conditional = call.frame, isinstance(call, code.ConditionalCall)
    if frame and (own or is_conditional):
        name = call.callee and comparison.outlines.callees.of_program(call.callee)
        if own:
            own.code.add_program_call(own.function, frame.location, name, True)
        if name and is_conditional:
            for pair in guests:
                location = frame.location if pair is own and frame.line else 0
                pair.branches.add((program_key(location, pair.function.traits), name))
