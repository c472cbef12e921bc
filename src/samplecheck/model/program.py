"""The one program model. Every kind of target is read into these flat arrays."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.code import Body
from samplecheck.model.coverage_mapping import Instrumentation
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.ir import IrModule
from samplecheck.model.location import discriminator_of, line_offset, offset_of, pack, plain_bit
from samplecheck.model.probes import ProbeReader
from samplecheck.model.tables import ABSENT, NameTable, PairTable
from samplecheck.model.targets import Gap, SourceFile, Target

# Traits of a function: what the debug information of its copies can say. They are bits.
NO_DISCRIMINATORS: Final = 1  # match on the line alone
GCC_DISCRIMINATORS: Final = 2  # plain numbers, which profilers may or may not have decoded
FLOW_SENSITIVE: Final = 4  # LLVM's flow-sensitive discriminators
CALLS_UNLISTED: Final = 8  # only the machine code tells what it calls
ESTIMATED_START: Final = 16  # the start line is a guess, so results are approximate
UNOPTIMISED: Final = 32  # IR: every line has its code, but keys that the back end makes are absent
UNNAMED_INLINING: Final = 64  # it may hold inlined functions, whose names are not known
# One copy without these makes up for the others. Any program has small units that lack both by chance.
_OF_EVERY_COPY: Final = NO_DISCRIMINATORS | CALLS_UNLISTED

# The callee of an indirect call.
ANY_CALLEE: Final = -1


class Program:
    """Source functions with the locations that have code, pooled over all copies of each function.

    A function is a linkage name and a start line, so static functions that share a name stay apart.
    Locations hold the discriminator as the debug information has it, not decoded.
    """

    def __init__(self) -> None:
        self.targets: list[Target] = []
        self.warnings: list[Diagnostic] = []
        self.names = NameTable()

        self._functions = PairTable()
        self.function_file: list[SourceFile] = []
        self.function_traits: vec[i64] = vec[i64]()
        # The function's own body if it has one, else one that it was inlined into, else ABSENT.
        self.function_host: vec[i64] = vec[i64]()

        self._sites = PairTable()
        self._plain_sites: vec[i64] = vec[i64]()  # for each function, some of the sites that it has
        self._calls = PairTable()
        self.call_is_inlined: vec[bool] = vec[bool]()
        self.call_is_ever_inlined: vec[bool] = vec[bool]()

        self.bodies: list[Body] = []
        self.body_function: vec[i64] = vec[i64]()
        # A target joins `targets` as soon as it has been read.
        self.body_target: vec[i64] = vec[i64]()
        self.ir_modules: list[IrModule] = []
        self.probe_readers: list[ProbeReader] = []
        self.instrumentation = Instrumentation()

        # Functions that are in a target but cannot be judged, by name.
        self.gaps: dict[str, Gap] = {}
        # Each function that has code but no body here: its symbol and its bytes, or 0 for unknown.
        self.undescribed: list[tuple[str, int]] = []
        # Set when some code may hold functions whose very names are not known.
        self.blind_spot: Gap | None = None
        # Corrections of estimated start lines, by name and estimate. Bodies apply them to their frames.
        self.moved_starts: dict[tuple[int, int], int] = {}
        # Names of one piece of code (aliases, folded functions) map to the same list. It starts
        # with the name that the debug information uses.
        self.aliases: dict[str, list[str]] = {}
        # The functions that describe the code of a symbol under another name: where the symbol is
        # that code's only one, and where there are more, as after folding.
        self.own_symbols: dict[str, list[int]] = {}
        self.shared_symbols: dict[str, list[int]] = {}
        # Functions that a target calls but expects from another file.
        self.imports: set[str] = set()

    @property
    def function_name(self) -> vec[i64]:
        return self._functions.first

    @property
    def function_line(self) -> vec[i64]:
        return self._functions.second

    @property
    def site_function(self) -> vec[i64]:
        return self._sites.first

    @property
    def site_location(self) -> vec[i64]:
        return self._sites.second

    @property
    def call_site(self) -> vec[i64]:
        return self._calls.first

    @property
    def call_callee(self) -> vec[i64]:
        """A row of `names`, or `ANY_CALLEE`."""
        return self._calls.second

    def add_function(self, name: i64, line: i64, file: SourceFile, traits: i64) -> i64:
        row = self._functions.add(name, line)
        if row == len(self.function_traits):
            self.function_file.append(file)
            self.function_traits = append(self.function_traits, traits)
            self.function_host = append(self.function_host, ABSENT)
            self._plain_sites = append(self._plain_sites, 0)
        else:
            known = self.function_traits[row]
            self.function_traits[row] = (known | traits) & ~_OF_EVERY_COPY | (known & traits)
        return row

    def find_function(self, name: i64, line: i64) -> i64:
        return self._functions.find(name, line)

    def add_site(self, function: i64, location: i64) -> i64:
        """Note that `function` has code at `location`."""
        return self._sites.add(function, location)

    def note_site(self, function: i64, location: i64) -> None:
        """As `add_site`, but quicker for the sites that every inlined copy repeats."""
        bit = plain_bit(location)
        if not self._plain_sites[function] & bit:
            self._plain_sites[function] |= bit
            self._sites.add(function, location)

    def add_call(self, function: i64, location: i64, callee: i64, inlined: bool) -> None:
        self.add_call_at(self.add_site(function, location), callee, inlined)

    def add_call_at(self, site: i64, callee: i64, inlined: bool) -> None:
        """A call counts as inlined only if every copy of it is."""
        row = self._calls.add(site, callee)
        if row == len(self.call_is_inlined):
            self.call_is_inlined = append(self.call_is_inlined, inlined)
            self.call_is_ever_inlined = append(self.call_is_ever_inlined, inlined)
        elif inlined:
            self.call_is_ever_inlined[row] = True
        else:
            self.call_is_inlined[row] = False

    def add_body(self, function: i64, body: Body) -> i64:
        row: i64 = len(self.bodies)
        self.bodies.append(body)
        self.body_function = append(self.body_function, function)
        self.body_target = append(self.body_target, len(self.targets))
        host = self.function_host[function]
        if host == ABSENT or self.body_function[host] != function:
            self.function_host[function] = row
        return row

    def add_inlined_copy(self, function: i64, body: i64) -> None:
        if self.function_host[function] == ABSENT:
            self.function_host[function] = body

    def move_starts(self, lines_up: dict[int, int]) -> None:
        """Correct the estimated start lines of some functions. Their code keeps its lines.

        Of several profiles, the first that has a function settles its start.
        """
        functions = self._functions
        settled = {(key[0], start) for key, start in self.moved_starts.items()}
        lines_up = {
            row: up
            for row, up in lines_up.items()
            if (functions.first[row], functions.second[row]) not in settled
        }
        for function, distance in lines_up.items():
            estimate = functions.second[function]
            functions.second[function] = estimate - distance
            self._plain_sites[function] = 0
            self.moved_starts[functions.first[function], estimate] = estimate - distance
        sites = self._sites
        for site in range(sites.size):
            distance = lines_up.get(sites.first[site], 0)
            if distance:
                location = sites.second[site]
                sites.second[site] = pack(
                    line_offset(offset_of(location), -distance), discriminator_of(location)
                )
        functions.reindex()
        sites.reindex()

    def add_symbols(self, symbols: list[str], functions: list[int]) -> None:
        """`symbols` are all the names of one piece of code, and `functions` describe it."""
        described = [self.names.texts[self.function_name[function]] for function in functions]
        self.add_aliases(described + symbols)
        table = self.own_symbols if len(set(symbols)) == 1 else self.shared_symbols
        for symbol in symbols:
            if symbol not in described:
                table.setdefault(symbol, []).extend(functions)

    def add_aliases(self, names: list[str]) -> None:
        distinct = list(dict.fromkeys(names))
        if len(distinct) > 1:
            for name in distinct:
                self.aliases[name] = distinct
