"""One source function of the profile, with all that the matcher learns about it."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Final

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.renames.kinds import Rename
from samplecheck.model.location import FIRST_WRAPPED_OFFSET, OFFSET_MASK, line_offset, offset_of
from samplecheck.model.profile import Profile
from samplecheck.model.program import Program
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import Gap

if TYPE_CHECKING:
    from samplecheck.analysis.changes.function import FunctionChange

# In place of a distance: the line lies in code that was rewritten, so it has no new place.
REWRITTEN: Final = -(1 << 32)
# An empty set is as large as the rest of a function.
_NONE: Final[frozenset[int]] = frozenset()


class WrongCallee:
    """A line that calls other functions than the profile says."""

    def __init__(self, expected: list[str], found: list[str], moved_to: int | None) -> None:
        self.expected = expected
        self.found = found
        # The offset of the line that now makes the expected call, if one does.
        self.moved_to = moved_to


class Trace(Enum):
    """What the build has of an inlined call that is not in its place."""

    MOVED = auto()
    GONE = auto()
    # It is so small that the optimiser may have left nothing of it.
    FAINT = auto()


class Dispute(Enum):
    """What speaks against the source's changes in a function."""

    # The build has it on another line than the newer source.
    BUILD = auto()
    # The profile has samples where the older source has no code.
    PROFILE = auto()
    # The build's lines have moved in another way: beyond doubt, or only by the look of it.
    LINES = auto()
    DOUBT = auto()


class AbsentCall:
    """An inlined call that the build does not have where the profile does."""

    def __init__(self, offset: int, callee: str, trace: Trace, new_key: int) -> None:
        self.offset = offset
        self.callee = callee
        self.trace = trace
        self.new_key = new_key  # if it moved


class ProfiledFunction:
    def __init__(self, row: i64, name: str) -> None:
        self.row = row
        self.name = name
        # A call target that has no samples of its own is here only so that it has a name.
        self.is_profiled = False
        # Rows of the program's functions: several for static functions that share a name.
        self.definitions: list[int] = []
        self.start_lines: list[int] = []
        self.traits: i64 = 0
        # The offset at which the next function starts, once someone has asked.
        self.end: i64 = FIRST_WRAPPED_OFFSET
        # With definitions, a gap means that they are not the whole story: what does not match is unjudged.
        self.gap: Gap | None = None
        # Why some of its records are unjudged although its lines are described.
        self.doubt: Gap | None = None
        # If set, the definitions are those of the function's likely successor.
        self.rename: Rename | None = None
        # By the profile's offset: how far the line moved down, or REWRITTEN. Unmoved lines are absent.
        self.moves: dict[int, int] = {}
        # If any line moved, the offsets of all the profile's lines, in order.
        self.aligned_offsets: Sequence[int] = ()
        self.wrong_callees: dict[int, WrongCallee] = {}
        # By the profile's key: the new one of a call or a block that moved by itself.
        self.moved_keys: dict[int, int] = {}
        # By the instance that was inlined there.
        self.absent_calls: dict[int, AbsentCall] = {}
        # The lowest of the profile's offsets that lead above the function's first line.
        self.topmost_offset: i64 = OFFSET_MASK + 1
        # For pseudo-probes and counters: the profile's checksums.
        self.checksums: frozenset[int] = _NONE
        self.checksum_changed = False
        # Whether the source's changes say where its lines are, and what they do to it if they touch it.
        self.is_by_source = False
        self.change: FunctionChange | None = None
        self.dispute: Dispute | None = None
        # The profile's offsets that the source shows to lie outside it.
        self.outside: frozenset[int] = _NONE

    def define(self, program: Program, definitions: list[int]) -> None:
        self.definitions = definitions
        self.start_lines = [program.function_line[function] for function in definitions]
        for function in definitions:
            self.traits |= program.function_traits[function]

    @property
    def is_missing(self) -> bool:
        return not self.definitions and self.gap is None

    @property
    def has_drifted(self) -> bool:
        if self.checksum_changed or self.moves or self.wrong_callees or self.moved_keys:
            return True
        return bool(self.absent_calls) and bool(self.changed_offsets())

    @property
    def joins_lines(self) -> bool:
        goals = [at + self.moves.get(at, 0) for at in self.aligned_offsets if self.moves.get(at) != REWRITTEN]
        return len(set(goals)) < len(goals)

    def changed_offsets(self) -> list[int]:
        """The profile's lines that moved or were rewritten, or whose calls did, in order."""
        calls = [call.offset for call in self.absent_calls.values() if call.trace is not Trace.FAINT]
        return sorted({*self.moves, *self.wrong_callees, *map(offset_of, self.moved_keys), *calls})

    def take_drift(self, version: "ProfiledFunction") -> None:
        """From another object for the same function, which was judged on a part of its definitions."""
        self.definitions, self.start_lines, self.end = version.definitions, version.start_lines, version.end
        self.moves, self.aligned_offsets = version.moves, version.aligned_offsets
        self.wrong_callees, self.moved_keys = version.wrong_callees, version.moved_keys
        self.absent_calls, self.doubt = version.absent_calls, self.doubt or version.doubt

    def move(self, offset: int, to: int | None) -> None:
        """None stands for a line that has no place any more."""
        if to == offset:
            self.moves.pop(offset, None)
        else:
            self.moves[offset] = REWRITTEN if to is None else to - offset

    def has_changed_at(self, offset: int) -> bool:
        return offset in self.moves or offset in self.wrong_callees

    def is_line_zero(self, offset: i64) -> bool:
        """Code that belongs to no line has this offset, for as long as the function stays where it is."""
        for start_line in self.start_lines:  # noqa: SIM110 (a plain loop compiles to faster code)
            if start_line and offset == line_offset(0, start_line):
                return True
        return False

    def is_body_line(self, offset: i64) -> bool:
        """Line 0 is above all others, wherever the function was. Other wrapped offsets are real lines."""
        return offset != self.topmost_offset and not self.is_line_zero(offset) and offset not in self.outside


class ProfiledFunctions:
    def __init__(self, every: list[ProfiledFunction], rows: list[int], profile: Profile) -> None:
        """`rows` gives the function of each of the profile's names."""
        self.every = every
        self.rows: vec[i64] = vec[i64](rows)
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

    def renamed(self) -> list[ProfiledFunction]:
        return [function for function in self.every if function.rename is not None]

    def with_trait(self, trait: i64) -> list[ProfiledFunction]:
        return [function for function in self.every if function.traits & trait and function.is_profiled]

    def with_namesakes(self) -> list[ProfiledFunction]:
        return [function for function in self.every if len(function.definitions) > 1]

    def with_wrong_callees(self) -> list[ProfiledFunction]:
        return [function for function in self.every if function.wrong_callees]

    def count_present(self) -> int:
        return len([function for function in self.every if function.is_profiled and function.definitions])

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
