"""How often each line ran and each kernel was launched, by an instrumentation profile."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from samplecheck.analysis.matching.by_counters import Counters
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.reach.regions.line_counts import Extent, line_counts
from samplecheck.model.coverage_mapping import BRANCH, Evaluation, MappedFunction, MappedKernel, Mapping
from samplecheck.model.targets import source_path


class ExactCounts:
    """A function whose hash has changed counts as never run, which is how the compiler will see it."""

    def __init__(self, matchings: Sequence[Matching]) -> None:
        """They are of one program, and their counts add up."""
        self._profiles: list[tuple[Counters, dict[str | None, int]]] = []
        for matching in matchings:
            functions = map(matching.functions.of_name, range(len(matching.profile.names)))
            rows = {matching.program_name(s): row for row, s in enumerate(functions) if not s.rename}
            self._profiles.append((Counters(matching.profile), rows))

    def evaluate(self, function: MappedFunction, mapping: Mapping) -> Evaluation:
        runs = [
            counts
            for counters, rows in self._profiles
            if function.name in rows
            for counts in counters.fitting(rows[function.name], function.hash, mapping.counts_needed)
        ]
        return Evaluation(mapping, [sum(counts) for counts in zip(*runs, strict=False)])

    def entries(self, function: MappedFunction) -> int:
        mapping = function.decode()
        return self.evaluate(function, mapping).count(mapping.regions[0].counter) if mapping.regions else 0

    def launches(self, kernel: MappedKernel) -> int:
        return sum(map(self.entries, kernel.tellers))

    def lines(self, functions: Iterable[MappedFunction], root: str) -> dict[str, dict[int, int]]:
        """The count of each line with code, by the `source_path` of its file."""
        name_of = cache(lambda file: source_path(file.path, file.directory, root))
        # The instances of a template and the uses of a macro add up.
        files: defaultdict[str, defaultdict[Extent, int]] = defaultdict(lambda: defaultdict(int))
        for function in functions:
            mapping = function.decode()
            values = self.evaluate(function, mapping)
            counts = [files[name_of(file)] for file in mapping.files]
            for region in mapping.regions:
                if region.kind < BRANCH:
                    extent = region.line, region.column, region.end_line, region.end_column, region.kind
                    counts[region.file][extent] += values.count(region.counter)
        return {name: line_counts(files[name]) for name in sorted(files) if files[name]}
