"""Whether the build has a key of the profile. The two sides' discriminators are first brought to one form."""

from collections.abc import Callable

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.model.location import (
    FLOW_SENSITIVE_BASE_MASK,
    GCC_BASE_MASK,
    OFFSET_MASK,
    base_discriminator,
    discriminator_of,
    is_probe_discriminator,
    line_offset,
    offset_of,
    pack,
    plain_bit,
    probe_base,
)
from samplecheck.model.profile import Keys, Profile
from samplecheck.model.program import (
    CODE_UNKNOWN,
    FLOW_SENSITIVE,
    GCC_DISCRIMINATORS,
    GCC_PACKS_DISCRIMINATORS,
    NO_DISCRIMINATORS,
    Program,
)
from samplecheck.model.tables import ABSENT, ChildTable, Groups, PairTable
from samplecheck.model.targets import SourceFile

HasKey = Callable[[ProfiledFunction, int], bool]
"""Whether the build has a place for a location of the profile."""


def profile_key(location: i64, keys: Keys, traits: i64) -> i64:
    """The form in which a profile's location is looked up in a function with these traits."""
    discriminator = discriminator_of(location)
    if discriminator == 0:
        return location
    if traits & NO_DISCRIMINATORS or keys is Keys.PROBES:
        discriminator = 0
    elif traits & FLOW_SENSITIVE or keys is Keys.FLOW_SENSITIVE:
        # The upper bits number machine blocks, which the profile itself rearranges. A text
        # profile does not say that it has them, but its program does.
        discriminator &= FLOW_SENSITIVE_BASE_MASK
    elif keys is Keys.GCOV and not traits & GCC_DISCRIMINATORS:
        discriminator = base_discriminator(discriminator)
    return pack(offset_of(location), discriminator)


def program_key(location: i64, traits: i64) -> i64:
    """The form in which a program's location is compared with `profile_key`."""
    raw = discriminator_of(location)
    if traits & NO_DISCRIMINATORS:
        discriminator: i64 = 0
    elif traits & FLOW_SENSITIVE:
        discriminator = raw & FLOW_SENSITIVE_BASE_MASK
    elif is_probe_discriminator(raw) and not traits & GCC_DISCRIMINATORS:
        discriminator = probe_base(raw)
    else:
        discriminator = base_discriminator(raw)
    return pack(offset_of(location), discriminator)


def program_keys(location: i64, traits: i64) -> list[int]:
    """Every key that a program's location answers to, the most exact first."""
    if traits & GCC_DISCRIMINATORS and not traits & NO_DISCRIMINATORS and discriminator_of(location):
        # GCC's tools keep the number, llvm-profgen decodes it as if Clang had written it, and
        # GCC before 13 looks records up by line alone.
        number = discriminator_of(location)
        if traits & GCC_PACKS_DISCRIMINATORS:
            number &= GCC_BASE_MASK
        offset = offset_of(location)
        return [pack(offset, number), program_key(location, traits), pack(offset, 0)]
    return [program_key(location, traits)]


class _Instances:
    """The functions that start on one line of one file."""

    def __init__(self) -> None:
        self.functions: list[int] = []
        self.keys: dict[int, set[int]] = {}  # by traits


class Templates:
    """Finds the functions of the program that share their source, as the instances of a template do."""

    def __init__(self, program: Program, sites_by_function: Groups) -> None:
        self._program = program
        self._sites = sites_by_function
        self._by_line: Groups | None = None
        self._starts: dict[str, list[int]] = {}
        # By function, once someone has asked for any that starts on its line.
        self._instances: list[_Instances | None] = [None] * len(program.function_name)

    def keys(self, function: i64, traits: i64) -> set[int]:
        """The keys of all instances of the function's source, as a function with `traits` reads them."""
        instances = self._instances_like(function)
        keys = instances.keys.get(traits)
        if keys is None:
            keys = instances.keys[traits] = set()
            for instance in instances.functions:
                for site in self._sites.rows(instance):
                    location = self._program.site_location[site]
                    if discriminator_of(location):
                        keys.update(program_keys(location, traits))
                    else:
                        keys.add(location)
        return keys

    def starts_beside(self, function: i64) -> list[int]:
        """The lines on which the functions of its file start, in order."""
        files, lines = self._program.function_file, self._program.function_line
        if not self._starts:
            starts: dict[str, set[int]] = {}
            for other in range(len(files)):
                starts.setdefault(files[other].path, set()).add(lines[other])
            self._starts = {path: sorted(found) for path, found in starts.items()}
        return self._starts[files[function].path]

    def own_offsets(self, function: i64) -> set[int]:
        return {offset_of(self._program.site_location[site]) for site in self._sites.rows(function)}

    def _instances_like(self, function: i64) -> _Instances:
        lines = self._program.function_line
        if self._instances[function] is None:
            if self._by_line is None:
                self._by_line = Groups(vec[i64]([line & OFFSET_MASK for line in lines]), OFFSET_MASK + 1)
            sources: dict[tuple[SourceFile, int], _Instances] = {}
            for other in self._by_line.rows(lines[function] & OFFSET_MASK):
                file = self._program.function_file[other]
                found = sources.get((file, lines[other])) if lines[other] and file.path else None
                if found is None:
                    found = sources[file, lines[other]] = _Instances()
                found.functions.append(other)
                self._instances[other] = found
        instances = self._instances[function]
        assert instances is not None
        return instances


class ProgramKeys:
    """The keys and calls that the program has for each function."""

    def __init__(
        self, profile: Profile, program: Program, functions: ProfiledFunctions, templates: Templates
    ) -> None:
        self._profile = profile
        self._templates = templates
        self._functions = functions
        # These two are by function. Most records are settled by them, and they stay in the processor's cache.
        self._plain_keys: vec[i64] = vec[i64]([0] * len(functions.every))
        self._traits: vec[i64] = vec[i64]([function.traits for function in functions.every])
        self._other_keys = PairTable()
        self._calls = ChildTable()

        # Aliases can give a definition several functions, so they are chained.
        first_link = vec[i64]([ABSENT] * len(program.function_name))
        next_link, linked = vec[i64](), vec[i64]()
        # For each function, the lowest offset that can stand for line 0.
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
                self.add_key(row, key)
        else:
            self.add_key(row, program_key(location, traits))

    def add_key(self, row: i64, key: i64) -> None:
        bit = plain_bit(key)
        self._plain_keys[row] |= bit
        if not bit:
            self._other_keys.add(row, key)

    def of_profile(self, row: i64, location: i64) -> i64:
        return profile_key(location, self._profile.keys, self._traits[row])

    def has_own(self, row: i64, location: i64) -> bool:
        """Whether the function's own code has the key. Other instances of its template are not asked."""
        if self._traits[row] & CODE_UNKNOWN:
            return offset_of(location) != self._functions.every[row].topmost_offset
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
