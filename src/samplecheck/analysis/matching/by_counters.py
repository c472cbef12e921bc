"""Instrumentation profiles, whose counters mean something only under the same name and hash.

There is nothing to align. A record's offset says which of its function's hashes it belongs to.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunction
from samplecheck.analysis.matching.renames import kinds
from samplecheck.analysis.matching.renames.kinds import Rename
from samplecheck.analysis.matching.scheme import Scheme
from samplecheck.model.coverage_mapping import portable_hash
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.location import offset_of
from samplecheck.model.names.demangling import are_instances_of_one_template, base_name
from samplecheck.model.names.mangling import without_file
from samplecheck.model.profile import Profile, unsigned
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


class ByCounters(Scheme):
    def has_key(self, function: ProfiledFunction, location: int) -> bool:
        return offset_of(location) not in function.moves

    def find_drift(self) -> None:
        counters = Counters(self.profile)
        self._compare_hashes(counters)
        self._find_renames(counters)

    def _compare_hashes(self, counters: Counters) -> None:
        """Mark as rewritten each version of a function that the program no longer has."""
        profile, program = self.profile, self.program
        across_versions = 0
        for instance, name in enumerate(profile.instance_name):
            function = self.functions.of_name(name)
            hash = unsigned(profile.instance_checksum[instance])
            function.checksums |= {portable_hash(hash)}
            if not function.definitions:
                continue
            hashes = program.instrumentation.hashes[self.program.name_of(function.definitions[0])]
            if any(counters.fits(instance, own, needed) for own, needed in hashes.items()):
                across_versions += hash not in hashes
            else:
                function.checksum_changed = True
                function.moves[profile.instance_site[instance]] = REWRITTEN
        if across_versions:
            self.warnings.append(
                Diagnostic(
                    "hash-format-changed",
                    f"the hashes of {counted(across_versions, 'function')} differ only in the bits that "
                    "Clang 22 dropped: the code is the same, but LLVM's tools may ignore their counts",
                    "collect the profile with the version of Clang that uses it",
                )
            )

    def _find_renames(self, counters: Counters) -> None:
        """A missing function's successor is the only new one with its hash and, if need be, its name."""
        missing = self.functions.missing()
        if not missing:
            return
        claimed = {
            self.program.name_of(row) for function in self.functions.every for row in function.definitions
        }
        newcomers = {n: h for n, h in self.program.instrumentation.hashes.items() if n not in claimed}

        def pair(functions: list[ProfiledFunction], key: Callable[[str], Hashable], rename: Rename) -> None:
            sides: defaultdict[Hashable, tuple[list[ProfiledFunction], list[str]]] = defaultdict(
                lambda: ([], [])
            )
            for function in functions:
                for hash in function.checksums if function.is_missing else ():
                    sides[hash, key(function.name)][0].append(function)
            wanted = {hash for function in functions for hash in function.checksums}
            for name, hashes in newcomers.items():
                for hash in wanted.intersection(map(portable_hash, hashes)):
                    sides[hash, key(name)][1].append(name)
            for old, new in sides.values():
                is_free = len(old) == len(new) == 1 and old[0].is_missing and new[0] in newcomers
                if is_free and not are_instances_of_one_template(*map(without_file, (old[0].name, new[0]))):
                    self.binder.adopt(old[0], new[0], rename)
                    del newcomers[new[0]]

        pair(missing, without_file, kinds.FILE)
        pair(missing, lambda name: base_name(without_file(name)), kinds.NAME)
        # All functions without a branch have one of a few hashes.
        pair([s for s in missing if counters.has_branches(s.name)], lambda name: "", kinds.NAME)
