"""GCC's loader. Version 3 of the format stands for GCC 16, since each GCC reads only one version."""

from posixpath import basename

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.loaders.loader import MULTIVERSIONED, Loader
from samplecheck.analysis.matching.outcomes import MATCHED, NO_CODE, Outcomes
from samplecheck.model.causes import Cause, literal
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.location import GCC_BASE_MASK, discriminator_of, offset_of, pack
from samplecheck.model.names.mangling import is_startup_function
from samplecheck.model.names.suffixes import gcc_lookup_name
from samplecheck.model.program import GCC_DISCRIMINATORS, GCC_PACKS_DISCRIMINATORS, GCC_READS_LINES
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.model.targets import Gap

GCC_SUFFIX = Cause(
    "suffixed-names",
    "the profile names {functions} with a suffix such as a plain `.cold`, which GCC 16 does not cut off",
    "remove the suffixes from the profile",
    "the profile has it under a suffix that GCC will not cut off",
)
SHADOWED = Cause(
    "shadowed-names",
    "the profile has several names for {functions} that agree up to the first dot, "
    "and GCC before 16 reads only the last",
    "merge the records of clones and parts under the function's plain name, or build with GCC 16",
    "GCC reads only the last of its names in the profile",
)
SHADOWED_BY_SIBLING = SHADOWED._replace(
    remedy="build with GCC 16, which tells OpenMP regions, coroutine parts and versions apart",
    sentence="GCC reads a later name of the profile in its place, which is the same up to the first dot",
    is_repairable=False,
)
CALL_DISCRIMINATOR = Cause(
    "call-site-discriminators",
    "GCC before 13 does not find {functions} at inlined calls that have a discriminator",
    "collect the profile from a build by the same GCC",
    "the profile has it inlined at a call with a discriminator, which this GCC does not look up",
    is_repairable=False,
)
ABSOLUTE_LINES = Cause(
    "no-start-line",
    "the profile has absolute lines for {functions} such as lambdas, to which GCC's debug information "
    "gives no start line, but GCC counts from the real one",
    "move their bodies into named `noinline` functions, and collect a new profile",
    "the profile counts its lines from 0, and GCC from its first line",
    is_repairable=False,
)
NO_START_LINE = Gap(
    ABSOLUTE_LINES.code,
    "GCC's debug information does not say where lambdas and other functions that it makes start",
    ABSOLUTE_LINES.remedy,
)
PACKED_DISCRIMINATORS = Diagnostic(
    "packed-discriminators",
    "the profile has discriminators above 255, and GCC 16 looks up only their low eight bits",
    "write it with a `create_gcov` that keeps only those bits; until then a new profile is no better",
)


def _other_file(recorded: str) -> Cause:
    return Cause(
        "source-file-renamed",
        f"the profile has {{functions}} in {recorded}, and GCC ignores it in a file of another name",
        f"run `samplecheck repair`, collect a new profile, or move the code back to a file named {recorded}",
        f"the profile has it in {literal(recorded)}, and GCC looks under the name of its present file",
    )


def _namesake(files: list[str]) -> Cause:
    places = " and ".join(files)
    return Cause(
        SHADOWED.code,
        f"{{functions}} defined under one name in {places}: GCC keeps only one profile for a name",
        "rename one of them, and collect a new profile",
        f"it is defined in {literal(places)}, and GCC keeps only one profile for the name",
        is_repairable=False,
    )


class GccLoader(Loader):
    def find_obstacles(self) -> None:
        self._bodies = Groups(self.program.body_function, len(self.program.function_name))
        known = [(row, f) for row, f in self.named_functions() if f.traits & GCC_DISCRIMINATORS]
        self._find_shadowed(known)
        if self.profile.gcov_version == "3":
            for row, function in known:
                if cause := self._unfound(row, function):
                    self.block_top_level(row, cause)
            self._warn_of_packed_discriminators()
        else:
            self._find_call_discriminators()
        for row, function in known:
            if 0 in function.start_lines and function.is_profiled and not is_startup_function(function.name):
                function.gap = function.gap or NO_START_LINE
                is_lost = self._has_absolute_lines(function)
                self.block_everywhere(row, ABSOLUTE_LINES if is_lost else NO_START_LINE)

    def apply(self, outcomes: Outcomes) -> None:
        """GCC before 13 looks a record up by its line alone."""
        profile = self.profile
        for record, location in enumerate(profile.record_location):
            if outcomes.of_record[record] == NO_CODE:
                function = self.functions.of_name(profile.instance_name[profile.record_instance[record]])
                is_own = outcomes.culprits[record] == function.row and function.traits & GCC_READS_LINES
                if is_own and self.comparison.has_key(function, pack(offset_of(location), 0)):
                    outcomes.of_record[record] = MATCHED
        super().apply(outcomes)

    def _unfound(self, row: int, function: ProfiledFunction) -> Cause | None:
        """What keeps GCC 16 from a top-level instance."""
        name = gcc_lookup_name(self.profile.names.texts[row], "3")
        if f"{name.partition('.')[0]}.default" in self.program.own_symbols:
            return MULTIVERSIONED  # the copies for `target_clones` have no body yet
        if name != function.name:
            return GCC_SUFFIX
        if row not in self.profile.name_files or self.profile.find_top_level(row) == ABSENT:
            return None
        recorded = basename(self.profile.name_files[row])
        declared = {basename(self.program.function_file[one].path) for one in function.definitions}
        if recorded in declared or "" in declared or recorded in self._files(function):
            return None
        return _other_file(recorded)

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
                    self.block_top_level(row, _namesake(files))
            elif self.functions.of_name(winner) is not function:
                self.block_everywhere(row, SHADOWED_BY_SIBLING)
            else:
                files = self._files(function)
                self.block_everywhere(row, _namesake(files) if len(files) > 1 else SHADOWED)

    def _find_call_discriminators(self) -> None:
        """GCC before 13 drops the discriminators of records, but not those of call sites."""
        profile = self.profile
        for instance, site in enumerate(profile.instance_site):
            if discriminator_of(site):
                caller = self.functions.of_name(profile.instance_name[profile.instance_parent[instance]])
                if caller.traits & GCC_READS_LINES:
                    self.obstacles[instance] = CALL_DISCRIMINATOR

    def _has_absolute_lines(self, function: ProfiledFunction) -> bool:
        """With no start line, the program's offsets are lines. Real offsets could not be so large."""
        outlines = self.comparison.outlines
        lines = outlines.of_program(function).lines.keys() - {0}
        offsets = outlines.of_profile(function).lines.keys() - {0}
        if any(function.start_lines) or not lines or not offsets:
            return False
        return (
            min(offsets) >= min(lines) and max(offsets) > max(lines) - min(lines) + tuning.LAMBDA_HEAD_LINES
        )

    def _warn_of_packed_discriminators(self) -> None:
        is_packed = any(
            discriminator_of(location) > GCC_BASE_MASK for location in self.profile.record_location
        )
        if is_packed and any(function.traits & GCC_PACKS_DISCRIMINATORS for function in self.functions.every):
            self.comparison.warnings.append(PACKED_DISCRIMINATORS)
