"""What one profile says about the program."""

from collections.abc import Mapping
from functools import cached_property
from typing import Protocol

from samplecheck.analysis.matching.by_probes import read_probes
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.reach.point_table import PointTable
from samplecheck.analysis.reach.points import Points
from samplecheck.analysis.reach.samples import Records
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.profile import Keys
from samplecheck.model.program import ESTIMATED_START, Program
from samplecheck.results.findings import Findings
from samplecheck.results.reach import Absence, Run


class Evidence(Protocol):
    """Functions are rows of the program, which the table shares."""

    probed: frozenset[str] | None
    """Set for a profile that knows only these functions, and neither lines nor addresses."""

    starts: Mapping[int, int]
    """The start lines that it corrects."""

    def cover_points(self, points: Points) -> None:
        """Add its counts to those of one body."""

    def finish(self, table: PointTable) -> tuple[Run, list[Diagnostic]]:
        """After the last body: add its counts to lines and functions."""

    def absence(self, function: int) -> Absence:
        """Why it does not cover the function."""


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
        self.probed = (
            frozenset(read_probes(profile, program).functions) if profile.keys is Keys.PROBES else None
        )
        self._run = run_of(matching, findings)
        self._warnings = list(matching.warnings)
        self._symbols = {source_name(symbol) for symbol in profile.symbols}
        self._known: dict[int, Absence] = {}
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
        if self.probed is None:
            self._records.cover_points(points)

    def finish(self, table: PointTable) -> tuple[Run, list[Diagnostic]]:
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
