"""How often each line ran and each kernel was launched, by an instrumentation profile."""

from collections import defaultdict
from posixpath import join, normpath

from samplecheck.analysis.counters import Counters
from samplecheck.analysis.line_counts import Span, line_counts
from samplecheck.analysis.matcher import Matching
from samplecheck.model.coverage import BRANCH, COUNT, TAG_BITS, TAG_MASK, Kernel, MappedFunction, Mapping
from samplecheck.model.targets import SourceFile


class ExactCounts:
    """A function whose hash has changed counts as never run, which is how the compiler will see it."""

    def __init__(self, matching: Matching) -> None:
        self._instrumentation = matching.program.instrumentation
        self._counters = Counters(matching.profile, matching.program, matching.subjects)
        subjects = ((row, matching.subjects.of_name(row)) for row in range(len(matching.profile.names)))
        self._profiled = {matching.program_name(s): row for row, s in subjects if not s.rename}

    def counts(self, function: MappedFunction, mapping: Mapping) -> list[int]:
        """Empty if the profile has none that fit."""
        row = self._profiled.get(function.name)
        return [] if row is None else self._counters.counts(row, function.hash, mapping.counts_needed)

    def entries(self, function: MappedFunction) -> int:
        mapping = function.decode()
        values = mapping.evaluate(self.counts(function, mapping))
        return values.count(mapping.regions[0].counter) if mapping.regions else 0

    def launches(self, kernel: Kernel) -> int:
        return sum(map(self.entries, kernel.tellers))

    def lines(self) -> dict[SourceFile, dict[int, int]]:
        """The count of each line with code, in each file that the user wrote."""
        spans: defaultdict[SourceFile, list[Span]] = defaultdict(list)
        for function in self._instrumentation.functions:
            if function.is_generated:
                continue
            mapping = function.decode()
            values = mapping.evaluate(self.counts(function, mapping))
            for region in mapping.regions:
                if region.kind < BRANCH:
                    start, end = (region.line, region.column), (region.end_line, region.end_column)
                    span = Span(start, end, region.kind, values.count(region.counter))
                    spans[mapping.files[region.file]].append(span)
        # Units can spell one file in several ways.
        spellings: defaultdict[str, list[SourceFile]] = defaultdict(list)
        for file in spans:
            spellings[normpath(join(file.directory, file.path))].append(file)
        return {
            files[0]: line_counts([span for file in files for span in spans[file]])
            for _, files in sorted(spellings.items())
        }


def lines_of_counters(function: MappedFunction) -> dict[int, int]:
    """For each counter, the first line of the function's own file that it counts."""
    mapping = function.decode()
    lines: dict[int, int] = {}
    for region in mapping.regions:
        if region.file == mapping.regions[0].file and region.counter & TAG_MASK == COUNT:
            lines.setdefault(region.counter >> TAG_BITS, region.line)
    return lines
