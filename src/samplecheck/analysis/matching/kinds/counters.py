"""Instrumentation profiles, whose counters mean something only under the same name and hash.

There is nothing to align. A record's offset says which of its function's hashes it belongs to.
"""

from collections.abc import Iterator, Set

from samplecheck.analysis.matching.comparison import Comparison, MatchOptions
from samplecheck.analysis.matching.evidence.unproved import doubt_other_versions
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.placement import REWRITTEN
from samplecheck.model.coverage_mapping import portable_hash
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.location import offset_of
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.program import Program
from samplecheck.model.tables import Groups
from samplecheck.results.text import counted


class Counters:
    """The lists of counts in a profile."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._instances = Groups(profile.instance_name, len(profile.names))
        self._records = Groups(profile.record_instance, len(profile.instance_name))

    def fitting(self, name: int, hash: int, needed: int) -> Iterator[list[int]]:
        """Those under a row of the profile's names that fit a function."""
        counts = self._profile.record_count
        for instance in self._instances.rows(name):
            if self.fits(instance, hash, needed):
                yield [unsigned(counts[record]) for record in self._records.rows(instance)]

    def fits(self, instance: int, hash: int, needed: int) -> bool:
        profiled = unsigned(self._profile.instance_checksum[instance])
        return portable_hash(profiled) == portable_hash(hash) and len(self._records.rows(instance)) >= needed

    def has_branches(self, name: str) -> bool:
        instances = self._instances.rows(self._profile.names.find(name))
        return any(len(self._records.rows(instance)) > 1 for instance in instances)


class CounterComparison(Comparison):
    renames_by_checksum = True

    def __init__(self, profile: Profile, program: Program, options: MatchOptions) -> None:
        super().__init__(profile, program, options)
        self._counters = Counters(profile)
        self._checksums: dict[ProfiledFunction, set[int]] = {}
        self._compare_hashes()
        if not options.trusts_estimates:
            doubt_other_versions(self)

    def has_key(self, function: ProfiledFunction, location: int) -> bool:
        return not function.placement.of_line(offset_of(location)).is_lost

    def checksums(self, function: ProfiledFunction) -> Set[int]:
        return self._checksums.get(function, set())

    def checksums_in_build(self, name: str) -> Set[int]:
        return set(map(portable_hash, self.program.instrumentation.hashes.get(name, ())))

    def has_branches(self, function: ProfiledFunction) -> bool:
        return self._counters.has_branches(function.name)

    def _compare_hashes(self) -> None:
        """Mark as rewritten each version of a function that the program no longer has."""
        profile, program = self.profile, self.program
        across_versions = 0
        for instance, name in enumerate(profile.instance_name):
            function = self.functions.of_name(name)
            hash = unsigned(profile.instance_checksum[instance])
            self._checksums.setdefault(function, set()).add(portable_hash(hash))
            if not function.definitions:
                continue
            hashes = program.instrumentation.hashes[program.name_of(function.definitions[0])]
            if any(self._counters.fits(instance, own, needed) for own, needed in hashes.items()):
                across_versions += hash not in hashes
            else:
                proposal = self.proposal(function)
                proposal.checksum_changed, proposal.moves[profile.instance_site[instance]] = True, REWRITTEN
        if across_versions:
            self.warnings.append(
                Diagnostic(
                    "hash-format-changed",
                    f"the hashes of {counted(across_versions, 'function')} differ only in the bits that "
                    "Clang 22 dropped: the code is the same, but LLVM's tools may ignore their counts",
                    "collect the profile with the version of Clang that uses it",
                )
            )
