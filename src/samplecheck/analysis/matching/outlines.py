"""The outline of a function: its lines that have code, with their discriminators and callees.

The profile and the program each give one, pooled over all copies of the function.
"""

import re
from collections.abc import Set
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.keys import Templates, profile_key, program_keys
from samplecheck.analysis.matching.placement import Proposal
from samplecheck.model.edit import Call
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, discriminator_of, offset_of
from samplecheck.model.names.mangling import without_structor_variants
from samplecheck.model.names.suffixes import AWAIT_WRAPPER, is_part, is_shared_outline, source_name
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.program import ANY_CALLEE, GCC_READS_LINES, UNOPTIMISED, Program
from samplecheck.model.tables import ABSENT, Groups

_DISCRIMINATOR_BITS: Final = 62
# Sampling noise leaves a call that always runs at least this much of the count of its key.
_TENTHS_CALLED: Final = 9
# Most lines have no discriminator and call nothing, so they share these. Only `Line` changes its own.
_NO_DISCRIMINATORS: Final[frozenset[int]] = frozenset()
_ONLY_ZERO: Final = frozenset([0])
_NO_CALLEES: Final[dict[str, bool]] = {}
# Calls that optimisers add, drop and exchange for each other.
_LIBRARY_CALL: Final = re.compile(
    r"""__\w+ | _Unwind_\w+ | _Z(nw|na|dl|da)\w+
    | mem(cpy|pcpy|move|set|cmp|chr) | bcmp | bzero | (m|c|re)alloc | free
    | st[rp]n?(cpy|cat|len|cmp|chr|rchr|str|dup) | f?puts | f?putc | putchar | fwrite | (f|s|sn)?printf
    | (sqrt|cbrt|pow|exp|exp2|exp10|log|ldexp|sin|cos|sincos)[fl]?
    | (floor|ceil|round|trunc|rint|fmod|fmin|fmax)[fl]?""",
    re.VERBOSE,
)


@mypyc_attr(acyclic=True)
class Line:
    def __init__(self, offset: i64) -> None:
        self.offset = offset
        self.discriminators: Set[int] = _NO_DISCRIMINATORS
        # The same for quick comparison: bit 0 for discriminator 0, and the others folded into the rest.
        self.discriminator_bits: i64 = 0
        # For each callee, whether it is called for real and not only inlined.
        self.callees = _NO_CALLEES
        self.real_calls: i64 = 0
        self.calls_indirectly = False
        self.samples = 0
        # The row of the name that a profile has last inlined on it, and at which key.
        self.last_inlinee: i64 = ABSENT
        self.last_site: i64 = 0

    def add_discriminator(self, number: i64) -> None:
        if not number and self.discriminator_bits & 1:
            return
        self.discriminator_bits |= i64(1) << (1 + number % _DISCRIMINATOR_BITS if number else i64(0))
        known = self.discriminators
        if self.discriminator_bits == 1:
            self.discriminators = _ONLY_ZERO
        elif isinstance(known, set):
            known.add(number)
        else:
            self.discriminators = {*known, number}

    def add_callee(self, callee: str, is_called: bool) -> None:
        if self.callees is _NO_CALLEES:
            self.callees = {}
        if not self.callees.get(callee, False):
            self.callees[callee] = is_called
            self.real_calls += is_called


@mypyc_attr(acyclic=True)
class Outline:
    def __init__(self) -> None:
        self.lines: dict[int, Line] = {}
        # For each callee, the keys of its calls.
        self.calls: dict[str, set[int]] = {}
        # The callees that are also called from line 0, where an optimiser puts what it merges.
        self.merged_callees: set[str] = set()
        # The profile's calls that were made clearly less often than their key ran, with that key.
        self.skipped_calls: list[tuple[int, str]] = []

    def line(self, offset: i64) -> Line:
        line = self.lines.get(offset)
        if line is None:
            line = Line(offset)
            self.lines[offset] = line
        return line

    def add_key(self, key: i64) -> Line:
        line = self.line(offset_of(key))
        line.add_discriminator(discriminator_of(key))
        return line

    def add_call(self, key: i64, callee: str, is_called: bool) -> None:
        """An empty name stands for a callee that tells nothing."""
        if callee:
            self.line(offset_of(key)).add_callee(callee, is_called)
            if (keys := self.calls.get(callee)) is None:
                self.calls[callee] = {key}
            else:
                keys.add(key)

    def remove_call(self, key: i64, callee: str) -> None:
        keys = self.calls.get(callee, set())
        if key in keys:
            keys.remove(key)
            if offset_of(key) not in [offset_of(other) for other in keys]:
                line = self.lines[offset_of(key)]
                line.real_calls -= line.callees.pop(callee)

    def remove_line(self, offset: i64) -> None:
        for callee in self.lines.pop(offset).callees:
            self.calls[callee] = {key for key in self.calls[callee] if offset_of(key) != offset}
            if not self.calls[callee]:
                del self.calls[callee]

    def add_program_call(
        self, function: ProfiledFunction, location: i64, callee: str | None, is_called: bool
    ) -> None:
        """None stands for an indirect call."""
        if not function.is_body_line(offset_of(location)):
            self.merged_callees.update([callee] if callee else [])
        elif callee is None:
            self.line(offset_of(location)).calls_indirectly = True
        else:
            for key in program_keys(location, function.traits):
                self.add_call(key, callee, is_called)

    def callees_on(self, offset: i64) -> dict[str, bool]:
        line = self.lines.get(offset)
        return _NO_CALLEES if line is None else line.callees

    def may_call(self, offset: i64, callee: str) -> bool:
        """An indirect call can go anywhere."""
        line = self.lines.get(offset)
        return line is not None and (line.calls_indirectly or callee in line.callees)

    def last_call(self) -> int:
        """The offset of the last line with a callee, or 0. Wrapped offsets are no lines below the first."""
        last: i64 = 0
        for line in self.lines.values():
            if line.callees and last < line.offset < FIRST_WRAPPED_OFFSET:
                last = line.offset
        return last

    def split(self, first: int) -> tuple["Outline", "Outline"]:
        """The lines before this offset, and the rest."""
        inside, outside = Outline(), Outline()
        if max(self.lines, default=0) < first:
            inside.lines = self.lines
            return inside, outside
        for offset, line in self.lines.items():
            (inside if offset < first else outside).lines[offset] = line
        return inside, outside

    def shape(self) -> list[int | tuple[int, int]]:
        """Each line, and each line with each of its discriminators but 0."""
        shape: list[int | tuple[int, int]] = list(self.lines)
        for offset, line in self.lines.items():
            if line.discriminator_bits >> 1:
                shape += [(offset, number) for number in line.discriminators if number]
        return shape

    def offsets_by_callee(self) -> dict[str, list[int]]:
        offsets: dict[str, list[int]] = {}
        for line in self.lines.values():
            if line.callees:
                for callee in line.callees:
                    offsets.setdefault(callee, []).append(line.offset)
        return offsets


class OutlinePair:
    """A function's two outlines, and the proposal that takes what comparing them shows."""

    def __init__(
        self, function: ProfiledFunction, profiled: Outline, code: Outline, proposal: Proposal
    ) -> None:
        self.function = function
        self.profiled = profiled
        self.code = code
        self.proposal = proposal
        # Whether the code has been searched for calls that the debug information does not list.
        self.has_all_calls = False
        # The key and callee of each conditional tail call. The key is 0 if it is in another function.
        self.branches: set[tuple[int, str]] = set()


class CalleeNames:
    """Gives one name to each callee, whichever alias, clone or variant a profile or a program has.

    The name is empty for a callee that says nothing about the source.
    """

    def __init__(self, program: Program, functions: ProfiledFunctions, are_exact: bool) -> None:
        self._are_exact = are_exact
        self._program = program
        self._functions = functions
        # Kernels and libraries give their own functions such names, and the compiler adds no calls to those.
        self._own = {
            f.name for f in functions.every if f.name.startswith("__") and f.definitions and f.is_profiled
        }
        self._common: dict[str, str] = {}
        self._spelled: dict[str, str] = {}
        # The callees met so far that the profile has and the program does not know at all.
        self.missing: dict[str, ProfiledFunction] = {}

    def of_program(self, name: str) -> str:
        common = name if self._are_exact else self._common.get(name)
        if common is None:
            source = source_name(name)
            common = self._program.aliases.get(source, [source])[0]
            if (_is_library_call(source) and source not in self._own) or is_shared_outline(source):
                common = ""
            elif common.startswith("_Z"):
                common = without_structor_variants(common)
            self._common[name] = common
            self._spelled.setdefault(common, source)
        return common

    def of_profile(self, name: int) -> str:
        return self.of_function(self._functions.of_name(name))

    def of_function(self, function: ProfiledFunction) -> str:
        """A renamed function goes by its new name."""
        common = self.of_program(function.name_in_build or function.name)
        if function.is_missing and function.name not in self._program.imports:
            self.missing[common] = function
        return common

    def of_target(self, name: int, written: str) -> str:
        return "" if is_part(written) and not self._are_exact else self.of_profile(name)

    def linkage_name(self, common: str) -> str:
        """A real name of the callee, for messages."""
        return self._spelled.get(common, common)


def _is_library_call(name: str) -> bool:
    return AWAIT_WRAPPER in name or bool(_LIBRARY_CALL.fullmatch(name))


class Outlines:
    """Builds outlines on request, from indexes over the profile and the program."""

    def __init__(self, profile: Profile, program: Program, functions: ProfiledFunctions) -> None:
        self.callees = CalleeNames(program, functions, profile.kind.language.has_exact_names)
        self._profile = profile
        self._program = program
        self._functions = functions
        count = len(functions.every)
        owners = vec[i64]([functions.rows[name] for name in profile.instance_name])
        record_owners = vec[i64]([owners[instance] for instance in profile.record_instance])
        callers = vec[i64]([ABSENT if row == ABSENT else owners[row] for row in profile.instance_parent])
        self._records = Groups(record_owners, count)
        self._targets = Groups(vec[i64]([record_owners[row] for row in profile.target_record]), count)
        self._inlinees = Groups(callers, count)
        self.templates = Templates(program, Groups(program.site_function, len(program.function_name)))
        self._calls = Groups(program.call_function, len(program.function_name))
        self._definitions: Groups | None = None

    def of_profile(self, function: ProfiledFunction) -> Outline:
        profile = self._profile
        locations = profile.record_location
        outline = Outline()
        for record in self._records.rows(function.row):
            location = locations[record]
            if function.is_body_line(offset_of(location)):
                line = outline.add_key(profile_key(location, profile.keys, function.traits))
                line.samples += unsigned(profile.record_count[record])
        for target in self._targets.rows(function.row):
            record = profile.target_record[target]
            location = locations[record]
            if function.is_body_line(offset_of(location)):
                name = profile.target_name[target]
                key = profile_key(location, profile.keys, function.traits)
                callee = self.callees.of_target(name, profile.names.texts[name])
                outline.add_call(key, callee, True)
                if profile.target_count[target] < profile.record_count[record] // 10 * _TENTHS_CALLED:
                    outline.skipped_calls.append((key, callee))
        for instance in self._inlinees.rows(function.row):
            if function.is_body_line(offset_of(profile.instance_site[instance])):
                key = profile_key(profile.instance_site[instance], profile.keys, function.traits)
                line, name = outline.add_key(key), profile.instance_name[instance]
                # Each copy of the function has the same calls.
                if name != line.last_inlinee or key != line.last_site:
                    line.last_inlinee, line.last_site = name, key
                    outline.add_call(key, self.callees.of_profile(name), False)
        return outline

    def inlinees(self, function: ProfiledFunction) -> list[tuple[int, int, str]]:
        """Each instance that the profile has inlined on a line of the function, its key and its name."""
        profile = self._profile
        return [
            (
                instance,
                profile_key(profile.instance_site[instance], profile.keys, function.traits),
                self.callees.of_profile(profile.instance_name[instance]),
            )
            for instance in self._inlinees.rows(function.row)
            if function.is_body_line(offset_of(profile.instance_site[instance]))
        ]

    def callers_of(self, callees: set[ProfiledFunction]) -> set[int]:
        """The rows of the functions that call or inline one of these in the profile."""
        profile, rows = self._profile, self._functions.rows
        is_callee = vec[bool]([function in callees for function in self._functions.every])
        names, found = profile.instance_name, set[int]()
        for instance in range(i64(len(names))):
            if is_callee[rows[names[instance]]] and profile.instance_parent[instance] != ABSENT:
                found.add(rows[names[profile.instance_parent[instance]]])
        for target in range(i64(len(profile.target_name))):
            if is_callee[rows[profile.target_name[target]]]:
                found.add(rows[names[profile.record_instance[profile.target_record[target]]]])
        return found

    def of_program(self, function: ProfiledFunction) -> Outline:
        program = self._program
        outline = Outline()
        for definition in function.definitions:
            for key in self.templates.keys(definition, function.traits):
                if function.is_body_line(offset_of(key)):
                    outline.add_key(key)
            for call in self._calls.rows(definition):
                callee = program.call_callee[call]
                name = None if callee == ANY_CALLEE else self.callees.of_program(program.names.texts[callee])
                outline.add_program_call(
                    function, program.call_location[call], name, not program.call_is_inlined[call]
                )
        return outline

    def callers_of_new_functions(self) -> set[int]:
        """The functions of the build that may call one which the profile does not know."""
        program = self._program
        names, is_new = program.function_name, vec[bool]([False] * len(program.names))
        for name in names:
            is_new[name] = True
        for function in self._functions.every:
            for definition in function.definitions:
                is_new[names[definition]] = False
        for clone in program.names.dotted:
            is_new[program.names.find(clone)] = True
        callees, callers = program.call_callee, program.call_function
        return {
            callers[at]
            for at in range(i64(len(callees)))
            if callees[at] != ANY_CALLEE and is_new[callees[at]]
        }

    def calls_of(self, name: str) -> list[Call]:
        """What the build's functions of that name call, in order, as a profile would have it."""
        program, found = self._program, set()
        if self._definitions is None:
            self._definitions = Groups(program.function_name, len(program.names))
        known = program.names.find(name)
        for row in list(self._definitions.rows(known)) if known != ABSENT else []:
            traits = program.function_traits[row]
            for call in self._calls.rows(row):
                location, callee = program.call_location[call], program.call_callee[call]
                if callee != ANY_CALLEE and offset_of(location) < FIRST_WRAPPED_OFFSET:
                    # Before the optimiser has run, a profile itself asks for the inlining that it shows.
                    is_inlined = program.call_is_ever_inlined[call] or (
                        bool(traits & UNOPTIMISED) and self._is_beside(row, callee, self._definitions)
                    )
                    key = program_keys(location, traits)[-1 if traits & GCC_READS_LINES else 0]
                    found.add(Call(key, source_name(program.names.texts[callee]), is_inlined))
        return sorted(found, key=lambda call: (offset_of(call.site), call))

    def _is_beside(self, function: i64, callee: i64, definitions: Groups) -> bool:
        """Whether one target has them both."""
        hosts = [self._program.function_host[row] for row in (function, *definitions.rows(callee))]
        own, *others = [ABSENT if host == ABSENT else self._program.body_target[host] for host in hosts]
        return own in others
