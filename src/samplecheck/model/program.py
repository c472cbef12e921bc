"""The one program model. Every kind of target is read into these flat arrays."""

from copy import copy
from posixpath import basename
from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.code import Body, IrModule, RestartedBody
from samplecheck.model.coverage_mapping import Instrumentation
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.location import discriminator_of, line_offset, offset_of, pack, plain_bit
from samplecheck.model.names.mangling import may_be_local
from samplecheck.model.probes import ProbeReader
from samplecheck.model.tables import ABSENT, ChildTable, NameTable, PairTable
from samplecheck.model.targets import NO_FILE, Gap, SourceFile, Target, Unit

# Traits of a function: what the debug information of its copies can say. They are bits.
NO_DISCRIMINATORS: Final = 1  # match on the line alone
GCC_DISCRIMINATORS: Final = 2  # plain numbers, which profilers may or may not have decoded
FLOW_SENSITIVE: Final = 4  # LLVM's flow-sensitive discriminators
CALLS_UNLISTED: Final = 8  # only the machine code tells what it calls
ESTIMATED_START: Final = 16  # the start line is a guess, so results are approximate
UNOPTIMISED: Final = 32  # IR: every line has its code, but keys that the back end makes are absent
UNNAMED_INLINING: Final = 64  # it may hold inlined functions, whose names are not known
GCC_READS_LINES: Final = 128  # its GCC ignores the discriminators in a profile
GCC_PACKS_DISCRIMINATORS: Final = 256  # a base, a multiplicity and a copy id, of which GCC reads the base
CODE_UNKNOWN: Final = 512  # it is predicted and not built, so it is taken to have every key
INDIRECT_CALLS_UNLISTED: Final = 1024  # only the machine code tells of some calls through a pointer
# One copy without these makes up for the others. Any program has small units that lack both by chance.
_OF_EVERY_COPY: Final = NO_DISCRIMINATORS | CALLS_UNLISTED

# The callee of an indirect call.
ANY_CALLEE: Final[i64] = -1


class Program:
    """Source functions with the locations that have code, pooled over all copies of each function.

    A function is a linkage name, a start line and a file, so static functions that share a name stay apart.
    Locations hold the discriminator as the debug information has it, not decoded.
    """

    def __init__(self) -> None:
        self.targets: list[Target] = []
        self.warnings: list[Diagnostic] = []
        self.names = NameTable()

        self._functions = ChildTable()  # of their names, with a number for the file of a twin
        self._twin_files: dict[str, int] = {}
        self.function_file: list[SourceFile] = []
        self.function_traits: vec[i64] = vec[i64]()
        # The function's own body if it has one, else one that it was inlined into, else ABSENT.
        self.function_host: vec[i64] = vec[i64]()

        # A site is a location at which a function has code.
        self.site_function: vec[i64] = vec[i64]()
        self.site_location: vec[i64] = vec[i64]()
        self._plain_sites: vec[i64] = vec[i64]()  # for each function, those that have a `plain_bit`
        self._other_sites = PairTable()
        self._calls = ChildTable()
        self.call_is_inlined: vec[bool] = vec[bool]()
        self.call_is_ever_inlined: vec[bool] = vec[bool]()

        self.bodies: list[Body] = []
        self.body_function: vec[i64] = vec[i64]()
        # A target joins `targets` as soon as it has been read.
        self.body_target: vec[i64] = vec[i64]()
        # The unit that compiled it, in an ELF file.
        self.body_unit: list[Unit | None] = []
        self.ir_modules: list[IrModule] = []
        self.probe_readers: list[ProbeReader] = []
        self.instrumentation = Instrumentation()

        # The functions whose symbols show that LLVM split them into the parts of a coroutine.
        self.coroutines: set[str] = set()
        # Functions that are in a target but cannot be judged, by name.
        self.gaps: dict[str, Gap] = {}
        # Each function that has code but no body here: its symbol and its bytes, or 0 for unknown.
        self.undescribed: list[tuple[str, int]] = []
        # Set when some code may hold functions whose very names are not known.
        self.blind_spot: Gap | None = None
        # Names of one piece of code (aliases, folded functions) map to the same list. It starts
        # with the name that the debug information uses.
        self.aliases: dict[str, list[str]] = {}
        # The functions that describe the code of a symbol under another name: where the symbol is
        # that code's only one, and where there are more, as after folding.
        self.own_symbols: dict[str, list[int]] = {}
        self.shared_symbols: dict[str, list[int]] = {}
        # Functions that a target calls but expects from another file.
        self.imports: set[str] = set()
        # The external functions of targets that have yet to be linked.
        self.weak_symbols: set[str] = set()
        self.strong_symbols: set[str] = set()

    @property
    def function_name(self) -> vec[i64]:
        return self._functions.parent

    @property
    def function_line(self) -> vec[i64]:
        return self._functions.place

    @property
    def call_function(self) -> vec[i64]:
        return self._calls.parent

    @property
    def call_location(self) -> vec[i64]:
        return self._calls.place

    @property
    def call_callee(self) -> vec[i64]:
        """A row of `names`, or `ANY_CALLEE`."""
        return self._calls.name

    def add_function(self, name: i64, line: i64, file: SourceFile, traits: i64) -> i64:
        row = self._functions.add(name, self._twin(name, line, file), line)
        if row == len(self.function_traits):
            self.function_file.append(file)
            self.function_traits = append(self.function_traits, traits)
            self.function_host = append(self.function_host, ABSENT)
            self._plain_sites = append(self._plain_sites, 0)
        else:
            known = self.function_traits[row]
            self.function_traits[row] = (known | traits) & ~_OF_EVERY_COPY | (known & traits)
        return row

    def find_function(self, name: i64, line: i64, file: SourceFile = NO_FILE) -> i64:
        return self._functions.find(name, self._twin(name, line, file), line)

    def _twin(self, name: i64, line: i64, file: SourceFile) -> i64:
        """0, unless a local function of this name and line is known from a file of another name."""
        first = self._functions.find(name, 0, line) if line and file.path else ABSENT
        known = "" if first == ABSENT else self.function_file[first].path
        if not known or known == file.path or not may_be_local(self.names.texts[name]):
            return 0
        own = basename(file.path)
        return 0 if own == basename(known) else self._twin_files.setdefault(own, len(self._twin_files) + 1)

    @property
    def compilers(self) -> tuple[str, ...]:
        """The releases of those that made its units."""
        units = {unit.producer: unit for target in self.targets for unit in target.units if unit.is_compiled}
        return tuple(sorted({unit.release for unit in units.values()} - {""}))

    def name_of(self, function: i64) -> str:
        return self.names.texts[self._functions.parent[function]]

    def add_site(self, function: i64, location: i64) -> None:
        if bit := plain_bit(location):
            is_new = not self._plain_sites[function] & bit
            self._plain_sites[function] |= bit
        else:
            known = self._other_sites.size
            is_new = self._other_sites.add(function, location) == known
        if is_new:
            self.site_function = append(self.site_function, function)
            self.site_location = append(self.site_location, location)

    def add_call(self, function: i64, location: i64, callee: i64, inlined: bool) -> None:
        """A call counts as inlined only if every copy of it is."""
        row = self._calls.add(function, callee, location)
        if row == len(self.call_is_inlined):
            self.add_site(function, location)
            self.call_is_inlined = append(self.call_is_inlined, inlined)
            self.call_is_ever_inlined = append(self.call_is_ever_inlined, inlined)
        elif inlined:
            self.call_is_ever_inlined[row] = True
        else:
            self.call_is_inlined[row] = False

    def add_body(self, function: i64, body: Body, unit: Unit | None = None) -> i64:
        row: i64 = len(self.bodies)
        self.bodies.append(body)
        self.body_unit.append(unit)
        self.body_function = append(self.body_function, function)
        self.body_target = append(self.body_target, len(self.targets))
        host = self.function_host[function]
        if host == ABSENT or self.body_function[host] != function:
            self.function_host[function] = row
        return row

    def add_inlined_copy(self, function: i64, body: i64) -> None:
        if self.function_host[function] == ABSENT:
            self.function_host[function] = body

    def with_starts(self, starts: dict[int, int]) -> "Program":
        """A view in which some functions start on other lines. Their code keeps its lines. It cannot grow."""
        lines = self.function_line[:]
        for function, start in starts.items():
            lines[function] = start
        view = copy(self)
        view._functions = self._functions.with_places(lines)
        view.site_location = self._counted_from(lines, self.site_function, self.site_location)
        view._calls = self._calls.with_places(
            self._counted_from(lines, self.call_function, self.call_location)
        )
        moved = {(self.name_of(f), int(self.function_line[f])): start for f, start in starts.items()}
        view.bodies = [RestartedBody(body, moved) for body in self.bodies]
        return view

    def _counted_from(self, starts: vec[i64], functions: vec[i64], locations: vec[i64]) -> vec[i64]:
        moved = locations[:]
        for row in range(i64(len(moved))):
            old, new = self.function_line[functions[row]], starts[functions[row]]
            if new != old:
                moved[row] = pack(line_offset(old + offset_of(moved[row]), new), discriminator_of(moved[row]))
        return moved

    def without_sites(self) -> "Program":
        """A view with the same functions, for sites under other keys than lines. It may grow."""
        view = copy(self)
        view.names = NameTable()
        for text in self.names.texts:
            view.names.add(text)
        view._functions = self._functions.with_places(self.function_line)
        view.function_file, view.function_host = self.function_file[:], self.function_host[:]
        view.function_traits = vec[i64]([traits & CALLS_UNLISTED for traits in self.function_traits])
        view.site_function, view.site_location = vec[i64](), vec[i64]()
        view._other_sites, view._plain_sites = PairTable(), vec[i64]([0] * len(self.function_file))
        view._calls, view.call_is_inlined, view.call_is_ever_inlined = ChildTable(), vec[bool](), vec[bool]()
        return view

    def add_symbols(self, symbols: list[str], functions: list[int]) -> None:
        """`symbols` are all the names of one piece of code, and `functions` describe it."""
        described = [self.name_of(function) for function in functions]
        self.add_aliases(described + symbols)
        table = self.own_symbols if len(set(symbols)) == 1 else self.shared_symbols
        for symbol in symbols:
            if symbol not in described:
                table.setdefault(symbol, []).extend(functions)

    def add_aliases(self, names: list[str]) -> None:
        if names and names.count(names[0]) < len(names):
            distinct = list(dict.fromkeys(names))
            for name in distinct:
                self.aliases[name] = distinct
