"""The keys and calls that the program has for each function of the profile."""

from collections.abc import Callable

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.analysis.matching.discriminators import profile_key, program_key, program_keys
from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.templates import Templates
from samplecheck.model.location import OFFSET_MASK, discriminator_of, line_offset, offset_of, plain_bit
from samplecheck.model.profile import Profile
from samplecheck.model.program import GCC_DISCRIMINATORS, Program
from samplecheck.model.tables import ABSENT, ChildTable, PairTable

HasKey = Callable[[ProfiledFunction, int], bool]
"""Whether the build has a place for a location of the profile."""


class ProgramKeys:
    """The keys and calls that the program has for each function."""

    def __init__(
        self, profile: Profile, program: Program, functions: ProfiledFunctions, templates: Templates
    ) -> None:
        self._profile = profile
        self._templates = templates
        self._functions = functions
        # By function. Most records are settled by these two, which stay in the processor's cache.
        self._plain_keys: vec[i64] = vec[i64]([0] * len(functions.every))
        self._traits: vec[i64] = vec[i64]([function.traits for function in functions.every])
        self._other_keys = PairTable()
        self._calls = ChildTable()

        # Aliases can give a definition several functions, so they are chained.
        first_link = vec[i64]([ABSENT] * len(program.function_name))
        next_link, linked = vec[i64](), vec[i64]()
        # By function: no offset below this one stands for line 0.
        line_zero = vec[i64]([OFFSET_MASK + 1] * len(functions.every))
        self._program_names = vec[i64]([len(program.names)] * len(functions.every))
        for function in functions.every:
            for definition in reversed(function.definitions):
                next_link = append(next_link, first_link[definition])
                first_link[definition] = len(linked)
                linked = append(linked, function.row)
                self._program_names[function.row] = program.function_name[definition]
            for start in function.start_lines:
                line_zero[function.row] = min(line_zero[function.row], line_offset(0, start))

        for site in range(i64(len(program.site_function))):
            link, location = first_link[program.site_function[site]], program.site_location[site]
            while link != ABSENT:
                row, offset = linked[link], offset_of(location)
                if offset < line_zero[row] or not functions.every[row].is_line_zero(offset):
                    self._add_site(row, location)
                link = next_link[link]
        for call in range(i64(len(program.call_function))):
            link, location = first_link[program.call_function[call]], program.call_location[call]
            while link != ABSENT:
                row = linked[link]
                self._calls.add(row, program.call_callee[call], program_key(location, self._traits[row]))
                link = next_link[link]

    def _add_site(self, row: i64, location: i64) -> None:
        traits = self._traits[row]
        if traits & GCC_DISCRIMINATORS and discriminator_of(location):
            for key in program_keys(location, traits):
                self._add_key(row, key)
        else:
            self._add_key(row, program_key(location, traits))

    def _add_key(self, row: i64, key: i64) -> None:
        bit = plain_bit(key)
        self._plain_keys[row] |= bit
        if not bit:
            self._other_keys.add(row, key)

    def of_profile(self, row: i64, location: i64) -> i64:
        return profile_key(location, self._profile.keys, self._traits[row])

    def has_own(self, row: i64, location: i64) -> bool:
        """Whether the function's own code has the key. Other instances of its template are not asked."""
        key = self.of_profile(row, location)
        bit = plain_bit(key)
        return self._plain_keys[row] & bit != 0 if bit else self._other_keys.find(row, key) != ABSENT

    def has(self, function: ProfiledFunction, location: i64) -> bool:
        if self.has_own(function.row, location):
            return True
        if not function.is_body_line(offset_of(location)):
            return False
        key = profile_key(location, self._profile.keys, function.traits)
        return any(key in self._templates.keys(one, function.traits) for one in function.definitions)

    def suspects(self, has_key: HasKey | None = None) -> list[ProfiledFunction]:
        """The functions in which some key or call of the profile is not in its place. Most have none.

        Without `has_key`, a function's own code must have the key.
        """
        profile = self._profile
        functions = self._functions
        names = profile.instance_name
        instances = profile.record_instance
        locations = profile.record_location
        is_suspect = vec[bool]([False] * len(functions.every))
        for record in range(len(instances)):
            row = functions.rows[names[instances[record]]]
            if not self.has_own(row, locations[record]):
                function = functions.every[row]
                if function.is_body_line(offset_of(locations[record])) and not (
                    has_key and has_key(function, locations[record])
                ):
                    is_suspect[row] = True
        records = profile.target_record
        for target in range(len(records)):
            row = functions.rows[names[instances[records[target]]]]
            if self._lacks_call(row, locations[records[target]], profile.target_name[target]):
                is_suspect[row] = True
        for instance in range(len(names)):
            parent = profile.instance_parent[instance]
            if parent != ABSENT:
                row = functions.rows[names[parent]]
                if self._lacks_call(row, profile.instance_site[instance], names[instance]):
                    is_suspect[row] = True
        return [function for function in functions.every if is_suspect[function.row] and function.definitions]

    def _lacks_call(self, row: i64, location: i64, callee: i64) -> bool:
        name = self._program_names[self._functions.rows[callee]]
        if self._calls.find(row, name, self.of_profile(row, location)) != ABSENT:
            return False
        return self._functions.every[row].is_body_line(offset_of(location))
