"""Adds up the records by function and by fate."""

from collections import Counter, defaultdict

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.subjects import Subject, Subjects
from samplecheck.analysis.matching.tracker import (
    FATES,
    GONE,
    MATCHED,
    NO_CODE,
    NO_DEBUG_INFO,
    NO_LINE,
    RENAMED,
    SHIFTED,
    WRONG_CALLEE,
    Fates,
)
from samplecheck.model.location import discriminator_of, offset_of
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.program import NO_DISCRIMINATORS
from samplecheck.model.results import Tally
from samplecheck.model.summary import duplicated_instances, hot_threshold
from samplecheck.model.tables import ABSENT


class Totals:
    """Sums are Python integers, so they cannot wrap."""

    def __init__(self, profile: Profile, subjects: Subjects, fates: Fates, left_out: frozenset[str]) -> None:
        count = len(subjects.every)
        self._samples: list[int] = [0] * (count * FATES)
        self._records: list[int] = [0] * (count * FATES)
        self._blamed: list[int] = [0] * (count * FATES)
        self._wholly_matched: dict[int, Tally] = {}
        self.is_hot: vec[bool] = vec[bool]([False] * count)
        # Whether a line that moved or calls something else has samples, on it or inlined below it.
        self.drift_has_samples: vec[bool] = vec[bool]([False] * count)
        self.samples_matched_by_line_alone = 0
        self.in_scope = [s for s in subjects.every if s.is_profiled and s.name not in left_out]
        # For a function in scope, the samples that it loses to each caller that is not.
        self.lost_to_outside: defaultdict[Subject, Counter[str]] = defaultdict(Counter)
        is_left_out = vec[bool]([subject.name in left_out for subject in subjects.every])
        has_drifted = vec[bool]([subject.has_drifted for subject in subjects.every])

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
            row = subjects.rows[names[instance]]
            if is_left_out[row]:
                continue
            fate = fates.of_record[record]
            samples = unsigned(profile.record_count[record])
            self._records[row * FATES + fate] += 1
            self._samples[row * FATES + fate] += samples
            culprit = fates.culprits[record]
            if not is_left_out[culprit]:
                self._blamed[culprit * FATES + fate] += samples
            elif samples and MATCHED < fate < NO_DEBUG_INFO:
                self.lost_to_outside[subjects.every[row]][subjects.every[culprit].name] += samples
            if samples >= threshold:
                self.is_hot[row] = True
            if samples and fate < NO_DEBUG_INFO:
                has_samples[instance] = True
                if has_drifted[row]:
                    self._note_samples(subjects.every[row], locations[record])
            if (
                fate == MATCHED
                and discriminator_of(locations[record])
                and subjects.every[row].traits & NO_DISCRIMINATORS
            ):
                self.samples_matched_by_line_alone += samples

        for instance in range(i64(len(names)) - 1, -1, -1):
            parent = profile.instance_parent[instance]
            if has_samples[instance] and parent != ABSENT:
                has_samples[parent] = True
                if has_drifted[subjects.rows[names[parent]]]:
                    self._note_samples(subjects.of_name(names[parent]), profile.instance_site[instance])

    def _note_samples(self, subject: Subject, location: i64) -> None:
        if offset_of(location) in subject.moves or offset_of(location) in subject.miscalls:
            self.drift_has_samples[subject.row] = True

    def samples(self, subject: Subject) -> Tally:
        return self._tally(self._samples, subject.row * FATES)

    def records(self, subject: Subject) -> Tally:
        return self._tally(self._records, subject.row * FATES)

    def blamed(self, subject: Subject) -> list[int]:
        """For each fate, the samples whose fate this function decided, wherever they are."""
        return self._blamed[subject.row * FATES : (subject.row + 1) * FATES]

    def lost(self, subject: Subject) -> int:
        """The samples that are lost because of this function, or of its callers that are out of scope."""
        lost = self.lost_to_outside[subject].total() if subject in self.lost_to_outside else 0
        for fate in range(NO_CODE, NO_DEBUG_INFO):
            lost += self._blamed[subject.row * FATES + fate]
        return lost

    def rank(self, subject: Subject) -> tuple[int, int, int, str]:
        """Sorts the worst first: by the samples lost because of it, then its own lost, then all its own."""
        own_lost = own = 0
        for fate in range(FATES):
            samples = self._samples[subject.row * FATES + fate]
            own += samples
            own_lost += samples if MATCHED < fate < NO_DEBUG_INFO else 0
        return -self.lost(subject), -own_lost, -own, subject.name

    def troubled(self) -> list[Subject]:
        """The functions in scope that are not simply in place with all their samples."""
        return [
            subject
            for subject in self.in_scope
            if not subject.definitions
            or subject.rename is not None
            or subject.gap is not None
            or subject.has_drifted
            or self._blamed[subject.row * FATES + NO_CODE]
        ]

    def all_samples(self) -> Tally:
        return self._tally(_column_sums(self._samples), 0)

    def all_records(self) -> Tally:
        return self._tally(_column_sums(self._records), 0)

    def samples_without_debug_info(self) -> int:
        return _column_sums(self._samples)[NO_DEBUG_INFO]

    def _tally(self, table: list[int], start: i64) -> Tally:
        """Most functions match wholly, and many have the same counts, so they share their tallies."""
        matched = table[start + MATCHED]
        if _is_zero(table, start + MATCHED + 1, start + FATES):
            if matched not in self._wholly_matched:
                self._wholly_matched[matched] = Tally(matched)
            return self._wholly_matched[matched]
        return Tally(
            matched=matched,
            shifted=table[start + SHIFTED],
            wrong_callee=table[start + WRONG_CALLEE],
            renamed=table[start + RENAMED],
            missing=table[start + NO_CODE] + table[start + GONE],
            unjudged=table[start + NO_DEBUG_INFO] + table[start + NO_LINE],
        )


def _is_zero(table: list[int], start: i64, end: i64) -> bool:
    while start < end and table[start] == 0:
        start += 1
    return start == end


def _column_sums(table: list[int]) -> list[int]:
    sums = [0] * FATES
    for at in range(i64(len(table))):
        if table[at]:
            sums[at % FATES] += table[at]
    return sums
