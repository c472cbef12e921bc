"""The source functions that a profile names, each with its definitions in the build and its placement."""

from collections.abc import Callable

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.placement import UNCHANGED, Fate
from samplecheck.model import devices
from samplecheck.model.causes import Cause
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, OFFSET_MASK, line_offset, offset_of
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.program import ESTIMATED_START, UNNAMED_INLINING, Program
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT, ChildTable, Groups
from samplecheck.model.targets import Gap


class ProfiledFunction:
    def __init__(self, row: i64, name: str) -> None:
        self.row = row
        self.name = name
        # A function that is only the target of calls has no instance, and is here so that it has a name.
        self.is_profiled = False
        # Rows of the program's functions. Static functions that share a name give several. After a
        # rename they are those of the successor.
        self.definitions: list[int] = []
        self.name_in_build: str | None = None
        self.start_lines: list[int] = []
        self.traits: i64 = 0
        # The offset at which the next function starts. It is worked out only for those that are aligned.
        self.end: i64 = FIRST_WRAPPED_OFFSET
        # Why the build does not describe it, or describes only a part. A record that finds no code in
        # such a function is unjudged and not lost.
        self.gap: Gap | None = None
        # Why no build of the program ever had it. It then has no successor.
        self.absence: Cause | None = None
        # Whether the build lacks its name, and nothing shows that another program does not have it.
        self.may_live_on = False
        # The lowest of the profile's offsets that lead above the function's first line.
        self.topmost_offset: i64 = OFFSET_MASK + 1
        self.placement = UNCHANGED

    def define(self, program: Program, definitions: list[int]) -> None:
        self.definitions = definitions
        self.name_in_build = program.name_of(definitions[0]) if definitions else None
        self.start_lines = [program.function_line[function] for function in definitions]
        for function in definitions:
            self.traits |= program.function_traits[function]

    def with_definitions(self, program: Program, definitions: list[int]) -> "ProfiledFunction":
        """A stand-in, with which the function's records can be compared with other code than its own."""
        other = ProfiledFunction(self.row, self.name)
        other.define(program, definitions)
        other.topmost_offset = self.topmost_offset
        return other

    @property
    def is_missing(self) -> bool:
        return not self.definitions and self.gap is None

    def is_line_zero(self, offset: i64) -> bool:
        """Code that belongs to no line has this offset, for as long as the function stays where it is."""
        for start_line in self.start_lines:  # noqa: SIM110 (a plain loop compiles to faster code)
            if start_line and offset == line_offset(0, start_line):
                return True
        return False

    def is_body_line(self, offset: i64) -> bool:
        """Line 0 is above all others, wherever the function was. Other wrapped offsets are real lines."""
        if offset == self.topmost_offset or self.is_line_zero(offset):
            return False
        return self.placement.is_plain or self.placement.of_line(offset).fate is not Fate.NO_LINE


class ProfiledFunctions:
    def __init__(self, every: list[ProfiledFunction], rows: list[int], profile: Profile) -> None:
        """`rows` gives the function of each of the profile's names."""
        self.every = every
        self._profile = profile
        self.rows: vec[i64] = vec[i64](rows)
        self._below: list[int] = []
        names = profile.instance_name
        is_profiled = vec[bool]([False] * len(every))
        for instance in range(len(names)):
            is_profiled[self.rows[names[instance]]] = True
            if offset_of(profile.instance_site[instance]) >= FIRST_WRAPPED_OFFSET:
                self._note_wrapped(names[profile.instance_parent[instance]], profile.instance_site[instance])
        for function in every:
            function.is_profiled = is_profiled[function.row]
        instances, locations = profile.record_instance, profile.record_location
        for record in range(len(instances)):
            if offset_of(locations[record]) >= FIRST_WRAPPED_OFFSET:
                self._note_wrapped(names[instances[record]], locations[record])

    def _note_wrapped(self, name: i64, location: i64) -> None:
        function = self.of_name(name)
        function.topmost_offset = min(function.topmost_offset, offset_of(location))

    def of_name(self, name: i64) -> ProfiledFunction:
        return self.every[self.rows[name]]

    # Interpreted code would take five times as long to pick these few out of all.

    def missing(self) -> list[ProfiledFunction]:
        return [function for function in self.every if function.is_missing]

    def with_trait(self, trait: i64) -> list[ProfiledFunction]:
        return [function for function in self.every if function.traits & trait and function.is_profiled]

    def with_namesakes(self) -> list[ProfiledFunction]:
        return [function for function in self.every if len(function.definitions) > 1]

    def count_present(self) -> int:
        return len([function for function in self.every if function.is_profiled and function.definitions])

    def weights(self) -> list[int]:
        """The samples of each function, with all that is inlined into it."""
        weights, names = [0] * len(self.every), self._profile.instance_name
        for instance, samples in enumerate(self._samples_below()):
            weights[self.rows[names[instance]]] += samples
        return weights

    def samples_through(self, chosen: list[ProfiledFunction]) -> int:
        """The samples that have one of these functions on their stack."""
        profile, rows, total = self._profile, {int(function.row) for function in chosen}, 0
        is_below = vec[bool]([False] * len(profile.instance_name))
        for instance, samples in enumerate(self._samples_below()):
            parent = profile.instance_parent[instance]
            is_below[instance] = parent != ABSENT and is_below[parent]
            if not is_below[instance] and self.rows[profile.instance_name[instance]] in rows:
                is_below[instance] = True
                total += samples
        return total

    def _samples_below(self) -> list[int]:
        """For each instance, its samples with those of all that is inlined into it."""
        if self._below:
            return self._below
        profile, is_duplicate = self._profile, duplicated_instances(self._profile)
        totals, instances = [0] * len(profile.instance_name), profile.record_instance
        for record in range(i64(len(instances))):
            if not is_duplicate[instances[record]]:
                totals[instances[record]] += unsigned(profile.record_count[record])
        for instance in range(i64(len(totals)) - 1, -1, -1):
            if profile.instance_parent[instance] != ABSENT:
                totals[profile.instance_parent[instance]] += totals[instance]
        self._below = totals
        return totals

    def names_in(self, program: Program) -> vec[i64]:
        """For each profiled function, the row of the name that the program has for it, else `ABSENT`."""
        names = program.function_name
        return vec[i64](
            [names[f.definitions[0]] if f.is_profiled and f.definitions else ABSENT for f in self.every]
        )

    def bodies_in(self, program: Program) -> list[int]:
        """Those of the profiled functions, and for each that has none, one that it was inlined into."""
        is_profiled = vec[bool]([False] * len(program.function_name))
        is_host = vec[bool]([False] * len(program.bodies))
        for function in self.every:
            if function.is_profiled:
                for definition in function.definitions:
                    is_profiled[definition] = True
                    if program.function_host[definition] != ABSENT:
                        is_host[program.function_host[definition]] = True
        return [
            body for body in range(len(is_host)) if is_host[body] or is_profiled[program.body_function[body]]
        ]


def bind_names(
    profile: Profile,
    program: Program,
    functions_by_name: Groups,
    look_up: Callable[[str], tuple[str, list[str]]],
    attach: Callable[[ProfiledFunction, list[str]], None],
) -> ProfiledFunctions:
    """Nearly every name is simply that of a function. For the others, the binder's two methods decide."""
    every: list[ProfiledFunction] = []
    rows: list[int] = []
    is_special = vec[bool]([False] * len(program.names))
    for name in (*program.gaps, *program.own_symbols, *program.shared_symbols):
        if (known := program.names.find(name)) != ABSENT:
            is_special[known] = True
    # The rows of `every`, by the row of a name in the program, or else by the name itself.
    of_known = vec[i64]([ABSENT] * len(program.names))
    of_unknown: dict[str, int] = {}
    for written in profile.names.texts:
        name, found = written, [written]
        known = program.names.find(written)
        is_plain = known != ABSENT and not (profile.hashed_names or is_special[known] or "." in written)
        definitions: list[int] = list(functions_by_name.rows(known)) if is_plain else []
        if not definitions:
            name, found = look_up(written)
            known = program.names.find(name)
        row: i64 = len(every)
        if known == ABSENT:
            row = of_unknown.setdefault(name, row)
        elif of_known[known] == ABSENT:
            of_known[known] = row
        else:
            row = of_known[known]
        if row == len(every):
            every.append(ProfiledFunction(row, name))
            if definitions:
                every[row].define(program, definitions)
            else:
                attach(every[row], found)
        rows.append(row)
    return ProfiledFunctions(every, rows, profile)


def spread_gaps(profile: Profile, program: Program, functions: ProfiledFunctions) -> None:
    """A function that seems to be gone may have been inlined into code that is not described."""
    if not (program.blind_spot or any(f.gap or f.traits & UNNAMED_INLINING for f in functions.every)):
        return
    callees = absent_callees(profile, program, functions)
    if program.blind_spot:
        called = set().union(*callees.values())
        for function in functions.every:
            if _is_absent(function, program) and function not in called:
                function.gap = program.blind_spot
    for caller, absent in callees.items():
        if caller.traits & UNNAMED_INLINING:
            for callee in absent:
                callee.gap = callee.gap or devices.DIRECTIVES_ONLY
    # Without its probes, a function that was optimised to nothing leaves no trace either.
    waiting = [f for f in functions.every if f.gap and (_hides_inlining(f) or not profile.kind.has_lines)]
    while waiting:
        caller = waiting.pop()
        for callee in callees.get(caller, ()):
            if callee.gap is None:
                callee.gap = caller.gap
                waiting.append(callee)


def _is_absent(function: ProfiledFunction, program: Program) -> bool:
    return function.is_missing and function.name not in program.imports


def _hides_inlining(function: ProfiledFunction) -> bool:
    return not function.definitions or bool(function.traits & ESTIMATED_START)


def absent_callees(
    profile: Profile, program: Program, functions: ProfiledFunctions
) -> dict[ProfiledFunction, list[ProfiledFunction]]:
    rows, names = functions.rows, profile.instance_name
    is_absent = vec[bool]([_is_absent(function, program) for function in functions.every])
    if True not in is_absent:
        return {}
    calls = ChildTable()
    for instance in range(len(names)):
        parent = profile.instance_parent[instance]
        if parent != ABSENT and is_absent[rows[names[instance]]]:
            calls.add(names[parent], names[instance], 0)
    for target in range(len(profile.target_name)):
        if is_absent[rows[profile.target_name[target]]]:
            instance = profile.record_instance[profile.target_record[target]]
            calls.add(names[instance], profile.target_name[target], 0)
    callees: dict[ProfiledFunction, list[ProfiledFunction]] = {}
    for caller, callee in zip(calls.parent, calls.name, strict=True):
        if caller != callee:
            callees.setdefault(functions.of_name(caller), []).append(functions.of_name(callee))
    return callees
