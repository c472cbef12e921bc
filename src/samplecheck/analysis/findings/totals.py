"""Adds up the records by function and by outcome."""

from collections import Counter, defaultdict

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions, Trace
from samplecheck.analysis.matching.outcomes import (
    GONE,
    MATCHED,
    NO_CODE,
    NO_DEBUG_INFO,
    NO_LINE,
    OUTCOME_COUNT,
    RENAMED,
    SHIFTED,
    WRONG_CALLEE,
    Outcomes,
)
from samplecheck.model.location import discriminator_of, offset_of
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.program import NO_DISCRIMINATORS
from samplecheck.model.summary import duplicated_instances, hot_threshold
from samplecheck.model.tables import ABSENT
from samplecheck.results.findings import Tally


class Totals:
    """Sums are Python integers, so they cannot wrap."""

    def __init__(
        self, profile: Profile, functions: ProfiledFunctions, outcomes: Outcomes, left_out: frozenset[str]
    ) -> None:
        count = len(functions.every)
        self._samples: list[int] = [0] * (count * OUTCOME_COUNT)
        self._records: list[int] = [0] * (count * OUTCOME_COUNT)
        self._blamed: list[int] = [0] * (count * OUTCOME_COUNT)
        self._tallies: dict[tuple[int, ...], Tally] = {}
        self.is_hot: vec[bool] = vec[bool]([False] * count)
        # Whether a line that moved or calls something else has samples, on it or inlined below it.
        self.drift_has_samples: vec[bool] = vec[bool]([False] * count)
        self.samples_matched_by_line_alone = 0
        self.in_scope = [s for s in functions.every if s.is_profiled and s.name not in left_out]
        # For a function in scope, the samples that it loses to each caller that is not.
        self.lost_to_outside: defaultdict[ProfiledFunction, Counter[str]] = defaultdict(Counter)
        is_left_out = vec[bool]([function.name in left_out for function in functions.every])
        has_drifted = vec[bool]([function.has_drifted for function in functions.every])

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
            row = functions.rows[names[instance]]
            if is_left_out[row]:
                continue
            outcome = outcomes.of_record[record]
            samples = unsigned(profile.record_count[record])
            self._records[row * OUTCOME_COUNT + outcome] += 1
            self._samples[row * OUTCOME_COUNT + outcome] += samples
            culprit = outcomes.culprits[record]
            if not is_left_out[culprit]:
                self._blamed[culprit * OUTCOME_COUNT + outcome] += samples
            elif samples and MATCHED < outcome < NO_DEBUG_INFO:
                self.lost_to_outside[functions.every[row]][functions.every[culprit].name] += samples
            if samples >= threshold:
                self.is_hot[row] = True
                if NO_CODE < outcome < NO_DEBUG_INFO:
                    self.is_hot[culprit] = True
            if samples and outcome < NO_DEBUG_INFO:
                has_samples[instance] = True
                if has_drifted[row]:
                    self._note_samples(functions.every[row], locations[record])
            if (
                outcome == MATCHED
                and discriminator_of(locations[record])
                and functions.every[row].traits & NO_DISCRIMINATORS
            ):
                self.samples_matched_by_line_alone += samples

        for instance in range(i64(len(names)) - 1, -1, -1):
            parent = profile.instance_parent[instance]
            if has_samples[instance] and parent != ABSENT:
                has_samples[parent] = True
                if has_drifted[functions.rows[names[parent]]]:
                    caller = functions.of_name(names[parent])
                    self._note_samples(caller, profile.instance_site[instance])
                    call = caller.absent_calls.get(instance)
                    if call is not None and call.trace is not Trace.FAINT:
                        self.drift_has_samples[caller.row] = True

    def _note_samples(self, function: ProfiledFunction, location: i64) -> None:
        if function.has_changed_at(offset_of(location)) or location in function.moved_keys:
            self.drift_has_samples[function.row] = True

    def samples(self, function: ProfiledFunction) -> Tally:
        return self._tally(self._samples, function.row * OUTCOME_COUNT)

    def records(self, function: ProfiledFunction) -> Tally:
        return self._tally(self._records, function.row * OUTCOME_COUNT)

    def blamed(self, function: ProfiledFunction) -> list[int]:
        """For each outcome, the samples whose outcome this function decided, wherever they are."""
        return self._blamed[function.row * OUTCOME_COUNT : (function.row + 1) * OUTCOME_COUNT]

    def lost(self, function: ProfiledFunction) -> int:
        """The samples that are lost because of this function, or of its callers that are out of scope."""
        lost = self.lost_to_outside[function].total() if function in self.lost_to_outside else 0
        for outcome in range(NO_CODE, NO_DEBUG_INFO):
            lost += self._blamed[function.row * OUTCOME_COUNT + outcome]
        return lost

    def is_plainly_fresh(self, function: ProfiledFunction) -> bool:
        is_there = bool(function.definitions) and function.rename is None
        has_match = self._records[function.row * OUTCOME_COUNT + MATCHED] > 0
        return is_there and has_match and not self.drift_has_samples[function.row] and not self.lost(function)

    def ranking(self) -> list[int]:
        """Indexes of `in_scope`: by the samples lost because of each, its own lost, all its own, and name."""
        whole = sum(self._samples) + 1
        weights: list[int] = []
        for function in self.in_scope:
            own_lost = own = 0
            for outcome in range(OUTCOME_COUNT):
                samples = self._samples[function.row * OUTCOME_COUNT + outcome]
                own += samples
                own_lost += samples if MATCHED < outcome < NO_DEBUG_INFO else 0
            weights.append(-((self.lost(function) * whole + own_lost) * whole + own))
        # Two sorts by plain keys take half as long as one by tuples.
        names = [function.name for function in self.in_scope]
        return sorted(sorted(range(len(names)), key=names.__getitem__), key=weights.__getitem__)

    def troubled(self) -> list[ProfiledFunction]:
        """The functions in scope that are not simply in place with all their samples."""
        return [
            function
            for function in self.in_scope
            if not function.definitions
            or function.rename is not None
            or function.gap is not None
            or function.doubt is not None
            or function.has_drifted
            or self._blamed[function.row * OUTCOME_COUNT + NO_CODE]
        ]

    def all_samples(self) -> Tally:
        return self._tally(_column_sums(self._samples), 0)

    def all_records(self) -> Tally:
        return self._tally(_column_sums(self._records), 0)

    def samples_without_debug_info(self) -> int:
        return _column_sums(self._samples)[NO_DEBUG_INFO]

    def _tally(self, table: list[int], start: i64) -> Tally:
        """Many functions have the same counts, so they share their tallies."""
        missing = table[start + NO_CODE] + table[start + GONE]
        unjudged = table[start + NO_DEBUG_INFO] + table[start + NO_LINE]
        counts = (
            table[start + MATCHED],
            table[start + SHIFTED],
            table[start + WRONG_CALLEE],
            table[start + RENAMED],
            missing,
            unjudged,
        )
        tally = self._tallies.get(counts)
        if tally is None:
            tally = self._tallies[counts] = Tally(*counts)
        return tally


def _column_sums(table: list[int]) -> list[int]:
    sums = [0] * OUTCOME_COUNT
    for at in range(i64(len(table))):
        if table[at]:
            sums[at % OUTCOME_COUNT] += table[at]
    return sums
