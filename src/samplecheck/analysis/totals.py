"""Adds up the records by function and by fate."""

from collections import Counter, defaultdict

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.subjects import Subject, Subjects
from samplecheck.analysis.tracker import FATES, MATCHED, NO_DEBUG_INFO, Fates
from samplecheck.model.location import discriminator_of, offset_of
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.program import NO_DISCRIMINATORS
from samplecheck.model.summary import duplicated_instances, hot_threshold
from samplecheck.model.tables import ABSENT


class Totals:
    """The accessors give one number for each fate. Sums are Python integers, so they cannot wrap."""

    def __init__(self, profile: Profile, subjects: Subjects, fates: Fates, left_out: frozenset[str]) -> None:
        count = len(subjects.every)
        self._samples: list[int] = [0] * (count * FATES)
        self._records: list[int] = [0] * (count * FATES)
        self._blamed: list[int] = [0] * (count * FATES)
        self.is_hot: vec[bool] = vec[bool]([False] * count)
        # Whether a line that moved or calls something else has samples, on it or inlined below it.
        self.drift_has_samples: vec[bool] = vec[bool]([False] * count)
        self.samples_matched_by_line_alone = 0
        self.in_scope = [s for s in subjects.every if s.is_profiled and s.name not in left_out]
        # For a function in scope, the samples that it loses to each caller that is not.
        self.lost_to_outside: defaultdict[Subject, Counter[str]] = defaultdict(Counter)
        is_left_out = vec[bool]([subject.name in left_out for subject in subjects.every])

        threshold = max(hot_threshold(profile), 1)
        duplicated = duplicated_instances(profile)
        names = profile.instance_name
        has_samples = vec[bool]([False] * len(names))
        instances = profile.record_instance
        locations = profile.record_location
        for record in range(i64(len(instances))):
            instance = instances[record]
            if duplicated[instance]:
                continue
            subject = subjects.of_name(names[instance])
            if is_left_out[subject.row]:
                continue
            fate = fates.of_record[record]
            samples = unsigned(profile.record_count[record])
            self._records[subject.row * FATES + fate] += 1
            self._samples[subject.row * FATES + fate] += samples
            culprit = fates.culprits[record]
            if not is_left_out[culprit]:
                self._blamed[culprit * FATES + fate] += samples
            elif samples and MATCHED < fate < NO_DEBUG_INFO:
                self.lost_to_outside[subject][subjects.every[culprit].name] += samples
            if samples >= threshold:
                self.is_hot[subject.row] = True
            if samples and fate < NO_DEBUG_INFO:
                has_samples[instance] = True
                self._note_samples(subject, locations[record])
            if fate == MATCHED and subject.traits & NO_DISCRIMINATORS and discriminator_of(locations[record]):
                self.samples_matched_by_line_alone += samples

        for instance in range(i64(len(names)) - 1, -1, -1):
            parent = profile.instance_parent[instance]
            if has_samples[instance] and parent != ABSENT:
                has_samples[parent] = True
                self._note_samples(subjects.of_name(names[parent]), profile.instance_site[instance])

    def _note_samples(self, subject: Subject, location: i64) -> None:
        if subject.has_drifted and (
            offset_of(location) in subject.moves or offset_of(location) in subject.miscalls
        ):
            self.drift_has_samples[subject.row] = True

    def samples(self, subject: Subject) -> list[int]:
        return _row(self._samples, subject.row)

    def records(self, subject: Subject) -> list[int]:
        return _row(self._records, subject.row)

    def blamed(self, subject: Subject) -> list[int]:
        """The samples whose fate this function decided, wherever they are."""
        return _row(self._blamed, subject.row)

    def all_samples(self) -> list[int]:
        return [sum(self._samples[fate::FATES]) for fate in range(FATES)]

    def all_records(self) -> list[int]:
        return [sum(self._records[fate::FATES]) for fate in range(FATES)]


def _row(table: list[int], row: i64) -> list[int]:
    return table[row * FATES : (row + 1) * FATES]
