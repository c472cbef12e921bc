"""Gives every record its outcome, and the function to blame for it."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.analysis.matching.keys import profile_key, program_key, program_keys
from samplecheck.analysis.matching.subjects import REWRITTEN, Subject, Subjects
from samplecheck.analysis.matching.templates import Templates
from samplecheck.model.location import discriminator_of, offset_of, plain_bit
from samplecheck.model.profile import Profile
from samplecheck.model.program import GCC_DISCRIMINATORS, Program
from samplecheck.model.tables import ABSENT, PairTable

# Where several outcomes fit a record, the highest number wins.
MATCHED: Final = 0
NO_CODE: Final = 1  # missing: the function is there, but not the key
GONE: Final = 2  # missing: the function, or this whole part of it, is not there
WRONG_CALLEE: Final = 3
SHIFTED: Final = 4
RENAMED: Final = 5
NO_DEBUG_INFO: Final = 6  # unjudged
NO_LINE: Final = 7  # unjudged
FATES: Final = 8

_NAME_BITS: Final = 32


class ProgramKeys:
    """The keys and calls that the program has for each subject."""

    def __init__(self, profile: Profile, program: Program, subjects: Subjects, templates: Templates) -> None:
        self._profile = profile
        self._are_counters = profile.keys.are_counters
        self._templates = templates
        self._subjects = subjects
        # By subject. Most records are settled by these two, which stay in the processor's cache.
        self._plain_keys: vec[i64] = vec[i64]([0] * len(subjects.every))
        self._traits: vec[i64] = vec[i64]([subject.traits for subject in subjects.every])
        self._other_keys = PairTable()
        self._calls = PairTable()

        # Aliases can give a function several subjects, so they are chained.
        first_link = vec[i64]([ABSENT] * len(program.function_name))
        next_link = vec[i64]()
        linked: list[Subject] = []
        for subject in subjects.every:
            for function in subject.definitions:
                next_link = append(next_link, first_link[function])
                first_link[function] = len(linked)
                linked.append(subject)

        functions = program.site_function
        locations = program.site_location
        for site in range(len(functions)):
            link = first_link[functions[site]]
            while link != ABSENT:
                self._add_site(linked[link], locations[site])
                link = next_link[link]
        callees = program.call_callee
        sites = program.call_site
        for call in range(len(sites)):
            link = first_link[functions[sites[call]]]
            while link != ABSENT:
                row = linked[link].row
                self._calls.add(
                    _call(row, callees[call]), program_key(locations[sites[call]], self._traits[row])
                )
                link = next_link[link]
        names = program.function_name
        self._program_names = vec[i64](
            [
                names[subject.definitions[0]] if subject.definitions else len(program.names)
                for subject in subjects.every
            ]
        )

    def _add_site(self, subject: Subject, location: i64) -> None:
        if subject.is_line_zero(offset_of(location)):
            return
        if subject.traits & GCC_DISCRIMINATORS and discriminator_of(location):
            for key in program_keys(location, subject.traits):
                self._add_key(subject.row, key)
        else:
            self._add_key(subject.row, program_key(location, subject.traits))

    def _add_key(self, row: i64, key: i64) -> None:
        bit = plain_bit(key)
        self._plain_keys[row] |= bit
        if not bit:
            self._other_keys.add(row, key)

    def has_own(self, row: i64, location: i64) -> bool:
        """Whether the subject's own code has the key. Other instances of its template are not asked."""
        key = profile_key(location, self._profile.keys, self._traits[row])
        bit = plain_bit(key)
        return self._plain_keys[row] & bit != 0 if bit else self._other_keys.find(row, key) != ABSENT

    def has(self, subject: Subject, location: i64) -> bool:
        if self._are_counters:
            return offset_of(location) not in subject.moves
        if subject.last_probe != ABSENT:
            return 0 < offset_of(location) <= subject.last_probe
        if self.has_own(subject.row, location):
            return True
        if not subject.is_body_line(offset_of(location)):
            return False
        key = profile_key(location, self._profile.keys, subject.traits)
        return any(key in self._templates.keys(function, subject.traits) for function in subject.definitions)

    def suspects(self) -> list[Subject]:
        """The functions in which some key or call of the profile is not in its place. Most have none."""
        profile = self._profile
        subjects = self._subjects
        names = profile.instance_name
        instances = profile.record_instance
        locations = profile.record_location
        is_suspect = vec[bool]([False] * len(subjects.every))
        for record in range(len(instances)):
            row = subjects.rows[names[instances[record]]]
            if not self.has_own(row, locations[record]):
                subject = subjects.every[row]
                offset = offset_of(locations[record])
                if offset > subject.last_probe and subject.is_body_line(offset):
                    is_suspect[row] = True
        records = profile.target_record
        for target in range(len(records)):
            row = subjects.rows[names[instances[records[target]]]]
            if self._lacks_call(row, locations[records[target]], profile.target_name[target]):
                is_suspect[row] = True
        for instance in range(len(names)):
            parent = profile.instance_parent[instance]
            if parent != ABSENT:
                row = subjects.rows[names[parent]]
                if self._lacks_call(row, profile.instance_site[instance], names[instance]):
                    is_suspect[row] = True
        return [subject for subject in subjects.every if is_suspect[subject.row] and subject.definitions]

    def _lacks_call(self, row: i64, location: i64, callee: i64) -> bool:
        call = _call(row, self._program_names[self._subjects.rows[callee]])
        if self._calls.find(call, profile_key(location, self._profile.keys, self._traits[row])) != ABSENT:
            return False
        return self._subjects.every[row].is_body_line(offset_of(location))


def _call(subject: i64, callee: i64) -> i64:
    return (subject << _NAME_BITS) + callee


class Fates:
    """For each record, what became of it and because of which subject."""

    def __init__(self, profile: Profile, subjects: Subjects, keys: ProgramKeys) -> None:
        self.of_record: vec[i64] = vec[i64]([MATCHED] * len(profile.record_count))
        self.culprits: vec[i64] = vec[i64]([ABSENT] * len(profile.record_count))

        by_lines = not profile.keys.are_counters
        is_in_place = vec[bool]([by_lines and _is_in_place(subject) for subject in subjects.every])

        # What the call sites above each instance pass down to it. Between equals, the inner one is to blame.
        names = profile.instance_name
        inherited = vec[i64]([MATCHED] * len(names))
        inherited_from = vec[i64]([ABSENT] * len(names))
        for instance in range(len(names)):
            parent = profile.instance_parent[instance]
            if parent != ABSENT:
                row = subjects.rows[names[parent]]
                site = profile.instance_site[instance]
                fate: i64 = MATCHED
                if not (is_in_place[row] and keys.has_own(row, site)):
                    fate = _fate(subjects.every[row], site, keys)
                if fate == NO_CODE:
                    # Inlining can leave nothing of a call at the call's own line.
                    fate = MATCHED
                own = fate >= inherited[parent]
                inherited[instance] = fate if own else inherited[parent]
                inherited_from[instance] = row if own else inherited_from[parent]

        instances = profile.record_instance
        locations = profile.record_location
        for record in range(len(instances)):
            instance = instances[record]
            row = subjects.rows[names[instance]]
            fate = MATCHED
            if not (is_in_place[row] and keys.has_own(row, locations[record])):
                fate = _fate(subjects.every[row], locations[record], keys)
            if fate == NO_CODE and subjects.every[row].checksum_changed:
                fate = GONE
            own = fate >= inherited[instance]
            self.of_record[record] = fate if own else inherited[instance]
            self.culprits[record] = row if own else inherited_from[instance]


def _is_in_place(subject: Subject) -> bool:
    """Whether each of the function's keys that the program has is simply matched."""
    is_there = bool(subject.definitions) and subject.rename is None
    return is_there and not subject.has_drifted and subject.last_probe == ABSENT


def _fate(subject: Subject, location: i64, keys: ProgramKeys) -> i64:
    """What one frame of a record's stack says, whatever the other frames do."""
    offset = offset_of(location)
    has_key = keys.has(subject, location)
    if not has_key and not subject.is_body_line(offset):
        return NO_LINE
    if subject.rename is not None:
        return RENAMED
    if not subject.definitions:
        return GONE if subject.gap is None else NO_DEBUG_INFO
    if subject.moves and offset in subject.moves:
        return GONE if subject.moves[offset] == REWRITTEN and not has_key else SHIFTED
    if subject.miscalls and offset in subject.miscalls:
        return WRONG_CALLEE
    if has_key:
        return MATCHED
    return NO_CODE if subject.gap is None else NO_DEBUG_INFO
