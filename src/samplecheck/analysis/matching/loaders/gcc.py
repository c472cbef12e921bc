"""GCC's loader. Version 3 of the format stands for GCC 16, since each GCC reads only one version."""

from posixpath import basename

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.loaders import causes
from samplecheck.analysis.matching.loaders.loader import Loader
from samplecheck.analysis.matching.outcomes import MATCHED, NO_CODE, Outcomes
from samplecheck.analysis.matching.renames.kinds import Rename
from samplecheck.model.location import GCC_BASE_MASK, discriminator_of, offset_of, pack
from samplecheck.model.names.mangling import is_startup_function
from samplecheck.model.names.suffixes import gcc_lookup_name
from samplecheck.model.program import GCC_DISCRIMINATORS, GCC_PACKS_DISCRIMINATORS, GCC_READS_LINES
from samplecheck.model.tables import ABSENT, Groups

# How far the brackets of a lambda may stand above its first line of code.
_HEADER_LINES = 2


class GccLoader(Loader):
    def find_obstacles(self) -> None:
        self._bodies = Groups(self.program.body_function, len(self.program.function_name))
        known = [(row, f) for row, f in self.named_functions() if f.traits & GCC_DISCRIMINATORS]
        self._find_shadowed(known)
        if self.profile.gcov_version == "3":
            for row, function in known:
                if rename := self._unfound(row, function):
                    self.block_top_level(row, rename)
            self._warn_of_packed_discriminators()
        else:
            self._find_call_discriminators()
        for row, function in known:
            if 0 in function.start_lines and function.is_profiled and not is_startup_function(function.name):
                function.gap = function.gap or causes.NO_START_LINE
                is_lost = self._has_absolute_lines(function)
                self.block_everywhere(row, causes.ABSOLUTE_LINES if is_lost else causes.NO_START_LINE)

    def apply(self, outcomes: Outcomes) -> None:
        profile = self.profile
        for record, location in enumerate(profile.record_location):
            if outcomes.of_record[record] == NO_CODE:
                function = self.functions.of_name(profile.instance_name[profile.record_instance[record]])
                is_own = outcomes.culprits[record] == function.row and function.traits & GCC_READS_LINES
                if is_own and self.scheme.has_key(function, pack(offset_of(location), 0)):
                    outcomes.of_record[record] = MATCHED
        super().apply(outcomes)

    def _unfound(self, row: int, function: ProfiledFunction) -> Rename | None:
        """What keeps GCC 16 from a top-level instance."""
        name = gcc_lookup_name(self.profile.names.texts[row], "3")
        if f"{name.partition('.')[0]}.default" in self.program.own_symbols:
            return causes.MULTIVERSIONED  # the copies for `target_clones` have no body yet
        if name != function.name:
            return causes.GCC_SUFFIX
        if row not in self.profile.name_files or self.profile.find_top_level(row) == ABSENT:
            return None
        recorded = basename(self.profile.name_files[row])
        declared = {basename(self.program.function_file[one].path) for one in function.definitions}
        if recorded in declared or "" in declared or recorded in self._files(function):
            return None
        return causes.other_file(recorded)

    def _files(self, function: ProfiledFunction) -> list[str]:
        """Static functions with one name and one start line differ only in their bodies."""
        program = self.program
        paths = [program.function_file[definition].path for definition in function.definitions]
        for definition in function.definitions:
            if len(bodies := self._bodies.rows(definition)) > 1:
                paths += (span.stack[0].file.path for b in bodies for span in program.bodies[b].spans()[:1])
        return sorted({basename(path) for path in paths if path})

    def _find_shadowed(self, known: list[tuple[int, ProfiledFunction]]) -> None:
        """GCC knows only the last of equal names in the table. Before 16, it first cuts them at a dot."""
        stems, version = self.profile.names.texts, self.profile.gcov_version
        if version != "3":
            stems = [gcc_lookup_name(name, version) for name in stems]
        last = {stem: row for row, stem in enumerate(stems)}
        for row, function in known:
            if (winner := last[stems[row]]) == row:
                continue
            if version == "3":
                files = [basename(self.profile.name_files.get(one, "")) for one in (row, winner)]
                if all(files) and files[0] != files[1]:
                    self.block_top_level(row, causes.namesake(files))
            elif self.functions.of_name(winner) is not function:
                self.block_everywhere(row, causes.SHADOWED_BY_SIBLING)
            else:
                files = self._files(function)
                self.block_everywhere(row, causes.namesake(files) if len(files) > 1 else causes.SHADOWED)

    def _find_call_discriminators(self) -> None:
        """GCC before 13 drops the discriminators of records, but not those of call sites."""
        profile = self.profile
        for instance, site in enumerate(profile.instance_site):
            if discriminator_of(site):
                caller = self.functions.of_name(profile.instance_name[profile.instance_parent[instance]])
                if caller.traits & GCC_READS_LINES:
                    self.obstacles[instance] = causes.CALL_DISCRIMINATOR

    def _has_absolute_lines(self, function: ProfiledFunction) -> bool:
        """With no start line, the program's offsets are lines. Real offsets could not be so large."""
        outlines = self.scheme.outlines
        lines = outlines.of_program(function).lines.keys() - {0}
        offsets = outlines.of_profile(function).lines.keys() - {0}
        if any(function.start_lines) or not lines or not offsets:
            return False
        return min(offsets) >= min(lines) and max(offsets) > max(lines) - min(lines) + _HEADER_LINES

    def _warn_of_packed_discriminators(self) -> None:
        is_packed = any(
            discriminator_of(location) > GCC_BASE_MASK for location in self.profile.record_location
        )
        if is_packed and any(function.traits & GCC_PACKS_DISCRIMINATORS for function in self.functions.every):
            self.scheme.warnings.append(causes.PACKED_DISCRIMINATORS)
