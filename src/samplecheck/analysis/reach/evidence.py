"""What one profile says about the program, whether it counts samples or addresses.

Functions are rows of the program, which the table of points shares.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

from samplecheck.analysis.matching.kinds.probes import read_probes
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.reach.points import Points, PointTable
from samplecheck.analysis.reach.samples import Records
from samplecheck.errors import SamplecheckError
from samplecheck.model.address_profile import AddressProfile, Hit
from samplecheck.model.code_map import NO_ADDRESS, CodeMap
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.demangling import display_name, qualified_name
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.profile import Keys, stored, unsigned
from samplecheck.model.program import ESTIMATED_START, Program
from samplecheck.model.tables import ABSENT
from samplecheck.results.findings import Findings
from samplecheck.results.reach import Absence, Run, StrayAddress


def run_of(matching: Matching, findings: Findings) -> Run:
    profile, samples = matching.profile, findings.samples
    return Run(profile.path, profile.digest, samples.total, samples.matched, samples.lost)


class SampleEvidence:
    """Keeps only what it needs, so that the profile can go before the next one is read."""

    def __init__(self, matching: Matching, findings: Findings, estimated: Program) -> None:
        """`estimated` is the program as it was read, with its own idea of the start lines."""
        profile, program = matching.profile, matching.program
        self._program = program
        self._records = Records(profile, program, estimated, matching.functions, matching.outcomes)
        # Set for a profile that knows only these functions, and neither lines nor addresses.
        self.probed = (
            frozenset(read_probes(profile, program).functions) if profile.keys is Keys.PROBES else None
        )
        self._run = run_of(matching, findings)
        self._warnings = list(matching.warnings)
        self._symbols = {source_name(symbol) for symbol in profile.symbols}
        self._known: dict[int, Absence] = {}
        # The start lines that it corrects.
        self.starts: Mapping[int, int] = {
            definition: program.function_line[definition]
            for function in matching.functions.every
            if function.is_profiled and function.traits & ESTIMATED_START
            for definition in function.definitions
        }
        stale = {definition.name for definition in findings.functions if definition.samples.lost}
        for function in matching.functions.every:
            for definition in function.definitions:
                if function.name in stale:
                    self._known[definition] = Absence.STALE
                else:
                    self._known.setdefault(definition, Absence.COLD)

    def cover_points(self, points: Points) -> None:
        """Add its counts to those of one body."""
        if self.probed is None:
            self._records.cover_points(points)

    def finish(self, table: PointTable) -> tuple[Run, list[Diagnostic]]:
        """After the last body: add its counts to lines and functions."""
        if self.probed is None:
            self._records.cover_lines(table)
            return self._run, self._warnings
        self._records.cover_functions(table)
        note = Diagnostic(
            "probes-reach-functions",
            f"{self._run.path} is keyed by pseudo-probes, so it covers functions but no addresses or lines",
            "gate with `--reach-metric functions`",
        )
        return self._run, [*self._warnings, note]

    def absence(self, function: int) -> Absence:
        """Why it does not cover the function."""
        if function in self._known:
            return self._known[function]
        program = self._program
        name = program.name_of(function)
        if not self._symbols.isdisjoint([name, *program.aliases.get(name, ())]):
            return Absence.COLD
        # A symbol list names only the functions that had a body of their own.
        return Absence.NEW if self._symbols and function in self._out_of_line else Absence.UNSAMPLED

    @cached_property
    def _out_of_line(self) -> set[int]:
        return set(self._program.body_function)


class AddressEvidence:
    """An address counts only while it lies in its function."""

    probed: frozenset[str] | None = None

    def __init__(self, profile: AddressProfile, program: Program) -> None:
        if not any(body.code_map() for body in program.bodies):
            raise SamplecheckError(
                "the profile counts addresses, but the targets have no machine code",
                remedy="pass the binary that rocprof-sys instrumented",
                path=profile.path,
            )
        self.starts: Mapping[int, int] = {}
        self._profile = profile
        self._program = program
        self._addresses = [hit.address for hit in profile.hits]
        self._plain = {name: _plain(name) for name in profile.functions}
        self._listed = set(self._plain.values())
        self._spelled = cache(self._spellings)
        # By the index of a hit: whether it is in place, and else the function that has its address.
        self._placed = [False] * len(profile.hits)
        self._owners: dict[int, int] = {}
        self._sees_inside = False
        self._stale: set[str] = set()

    def cover_points(self, points: Points) -> None:
        code = points.code
        # The count of each address, and whether it holds for the runs that follow.
        found: dict[int, tuple[int, int, bool]] = {}
        for run, index in self._hits_in(code):
            hit = self._profile.hits[index]
            if self._lies_in(hit, code, code.run_scope[run]):
                self._placed[index] = True
                earlier = found[hit.address][1] if hit.address in found else 0
                found[hit.address] = (run, earlier + hit.count, hit.is_block)
            else:
                self._owners.setdefault(index, code.scope_function[0])
        self._sees_inside |= len(found) > 1 or any(is_block for _, _, is_block in found.values())
        counts: dict[int, int] = {}
        for address, (first, count, is_block) in found.items():
            for point in self._points_from(points, first, address, is_block) if count else ():
                counts[point] = max(counts.get(point, 0), count)
        points.add_executions({point: stored(count) for point, count in counts.items()})

    def _hits_in(self, code: CodeMap) -> Iterator[tuple[int, int]]:
        """Each as a run and an index."""
        addresses = self._addresses
        for run, (bits, size) in enumerate(zip(code.run_address, code.run_size, strict=True)):
            if bits != NO_ADDRESS:
                start = unsigned(bits)
                index = bisect_left(addresses, start)
                while index < len(addresses) and addresses[index] < start + size:
                    yield run, index
                    index += 1

    def _points_from(self, points: Points, first: int, address: int, is_block: bool) -> Iterator[int]:
        """A block ends at the profile's next address. Anything else covers the first point that it meets."""
        after = bisect_right(self._addresses, address)
        end = self._addresses[after] if after < len(self._addresses) else None
        code = points.code
        for run in range(first, len(code.run_address)):
            start = code.run_address[run]
            is_apart = run > first and start != code.run_address[run - 1] + code.run_size[run - 1]
            if is_apart or (end is not None and unsigned(start) >= end):
                return
            if points.of_run[run] != ABSENT:
                yield points.of_run[run]
                if not is_block:
                    return

    def _lies_in(self, hit: Hit, code: CodeMap, scope: int) -> bool:
        """The profiler names the compiled function, and our own report the inlined one."""
        wanted = self._listed if hit.function is None else {self._plain[hit.function]}
        functions = (code.scope_function[scope], code.scope_function[0])
        return any(
            not wanted.isdisjoint(self._spelled(self._program.name_of(function))) for function in functions
        )

    def _spellings(self, name: str) -> set[str]:
        names = {name, *self._program.aliases.get(name, ())}
        return {_plain(spell(one)) for one in names for spell in (str, display_name, qualified_name)}

    def _strays(self) -> list[StrayAddress]:
        """Nothing can be said of an address whose function is there, but left out."""
        program = self._program
        left_out = {spelling for name in program.gaps for spelling in self._spelled(name)}
        return [
            StrayAddress(
                hit.address, hit.count, hit.function, None if owner is None else program.name_of(owner)
            )
            for index, hit in enumerate(self._profile.hits)
            if not self._placed[index]
            for owner in [self._owners.get(index)]
            if owner is not None or (hit.function is not None and self._plain[hit.function] not in left_out)
        ]

    def finish(self, table: PointTable) -> tuple[Run, list[Diagnostic]]:
        profile, strays = self._profile, self._strays()
        self._stale = {self._plain[stray.function] for stray in strays if stray.count and stray.function}
        run = Run(
            profile.path,
            profile.digest,
            samples=sum(hit.count for hit in profile.hits),
            matched=sum(hit.count for hit, placed in zip(profile.hits, self._placed, strict=True) if placed),
            lost=sum(stray.count for stray in strays),
            strays=tuple(sorted(strays, key=lambda stray: -stray.count)),
        )
        return run, list(self._warnings(run))

    def _warnings(self, run: Run) -> Iterator[Diagnostic]:
        if run.strays:
            share = f"{len(run.strays):,} of {len(self._addresses):,}"
            yield Diagnostic(
                "stray-addresses",
                f"{run.path}: {share} addresses no longer lie in their function",
                "addresses hold for one build: pass the binary that was instrumented, or profile this one",
                run.lost,
            )
        if run.matched and not self._sees_inside:
            yield Diagnostic(
                "entries-only",
                f"{run.path} counts only the entries of functions, so it covers one address of each",
                "instrument with `--coverage=basic_block`, or gate with `--reach-metric functions`",
            )

    def absence(self, function: int) -> Absence:
        """The instrumenter passes over small functions, so one that is not listed need not be new."""
        spellings = self._spelled(self._program.name_of(function))
        if not self._stale.isdisjoint(spellings):
            return Absence.STALE
        return Absence.UNSAMPLED if self._listed.isdisjoint(spellings) else Absence.COLD


Evidence = SampleEvidence | AddressEvidence


def _plain(name: str) -> str:
    """Demanglers differ in their spaces, and in how they show the suffix of a clone."""
    return source_name(name.partition(" [clone ")[0]).replace(" ", "")
