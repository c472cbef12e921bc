"""The keys and calls that the program has for each function of the profile."""

from collections.abc import Callable
from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.analysis.matching.discriminators import profile_key, program_key, program_keys
from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.model.location import OFFSET_MASK, discriminator_of, offset_of, plain_bit
from samplecheck.model.profile import Profile
from samplecheck.model.program import GCC_DISCRIMINATORS, Program
from samplecheck.model.tables import ABSENT, Groups, PairTable
from samplecheck.model.targets import SourceFile

HasKey = Callable[[ProfiledFunction, int], bool]
"""Whether the build has a place for a location of the profile."""


class Templates:
    def __init__(self, program: Program, sites_by_function: Groups) -> None:
        self._program = program
        self._sites = sites_by_function
        self._instances: dict[tuple[SourceFile, int], list[int]] = {}
        self._by_line: Groups | None = None
        self._keys: dict[tuple[int, int], set[int]] = {}

    def keys(self, function: i64, traits: i64) -> set[int]:
        """The keys of all instances of the function's source, as a function with `traits` reads them."""
        instances = self._instances_like(function)
        identity = (instances[0], int(traits))
        if identity not in self._keys:
            locations = self._program.site_location
            self._keys[identity] = {
                key
                for instance in instances
                for site in self._sites.rows(instance)
                for key in program_keys(locations[site], traits)
            }
        return self._keys[identity]

    def own_offsets(self, function: i64) -> set[int]:
        return {offset_of(self._program.site_location[site]) for site in self._sites.rows(function)}

    def _instances_like(self, function: i64) -> list[int]:
        files = self._program.function_file
        lines = self._program.function_line
        if not lines[function] or not files[function].path:
            return [function]
        if self._by_line is None:
            self._by_line = Groups(vec[i64]([line & OFFSET_MASK for line in lines]), OFFSET_MASK + 1)
        source = files[function], int(lines[function])
        if source not in self._instances:
            others = self._by_line.rows(lines[function] & OFFSET_MASK)
            self._instances[source] = [one for one in others if (files[one], int(lines[one])) == source]
        return self._instances[source]


_NAME_BITS: Final = 32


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
        self._calls = PairTable()

        # Aliases can give a function several functions, so they are chained.
        first_link = vec[i64]([ABSENT] * len(program.function_name))
        next_link = vec[i64]()
        linked: list[ProfiledFunction] = []
        for function in functions.every:
            for definition in function.definitions:
                next_link = append(next_link, first_link[definition])
                first_link[definition] = len(linked)
                linked.append(function)

        site_definitions = program.site_function
        locations = program.site_location
        for site in range(len(site_definitions)):
            link = first_link[site_definitions[site]]
            while link != ABSENT:
                self._add_site(linked[link], locations[site])
                link = next_link[link]
        callees = program.call_callee
        sites = program.call_site
        for call in range(len(sites)):
            link = first_link[site_definitions[sites[call]]]
            while link != ABSENT:
                row = linked[link].row
                self._calls.add(
                    _call(row, callees[call]), program_key(locations[sites[call]], self._traits[row])
                )
                link = next_link[link]
        names = program.function_name
        self._program_names = vec[i64](
            [
                names[function.definitions[0]] if function.definitions else len(program.names)
                for function in functions.every
            ]
        )

    def _add_site(self, function: ProfiledFunction, location: i64) -> None:
        if function.is_line_zero(offset_of(location)):
            return
        if function.traits & GCC_DISCRIMINATORS and discriminator_of(location):
            for key in program_keys(location, function.traits):
                self._add_key(function.row, key)
        else:
            self._add_key(function.row, program_key(location, function.traits))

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
        return any(
            key in self._templates.keys(definition, function.traits) for definition in function.definitions
        )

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
        call = _call(row, self._program_names[self._functions.rows[callee]])
        if self._calls.find(call, self.of_profile(row, location)) != ABSENT:
            return False
        return self._functions.every[row].is_body_line(offset_of(location))


def _call(function: i64, callee: i64) -> i64:
    return (function << _NAME_BITS) + callee
