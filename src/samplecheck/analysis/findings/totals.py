"""Adds up the records by function and by outcome."""

from collections import Counter, defaultdict

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.findings.sums import Sums, tally_of
from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions, Trace
from samplecheck.analysis.matching.outcomes import MATCHED, NO_CODE, NO_DEBUG_INFO, Outcomes
from samplecheck.model.location import discriminator_of, offset_of
from samplecheck.model.profile import Profile, unsigned
from samplecheck.model.program import ESTIMATED_START, NO_DISCRIMINATORS
from samplecheck.model.summary import duplicated_instances, hot_threshold
from samplecheck.model.tables import ABSENT
from samplecheck.results.findings import Tally


class Totals:
    def __init__(
        self, profile: Profile, functions: ProfiledFunctions, outcomes: Outcomes, left_out: frozenset[str]
    ) -> None:
        count = len(functions.every)
        # Of each function's own records.
        self.samples = Sums(count)
        self.records = Sums(count)
        # The samples that did not match because of it, wherever they are.
        self.blamed = Sums(count)
        self.is_hot: vec[bool] = vec[bool]([False] * count)
        # Whether a line that moved or calls something else has samples, on it or inlined below it.
        self.drift_has_samples: vec[bool] = vec[bool]([False] * count)
        self.samples_matched_by_line_alone = 0
        is_left_out = vec[bool](
            [bool(left_out) and function.name in left_out for function in functions.every]
        )
        self.in_scope = [s for s in functions.every if s.is_profiled and not is_left_out[s.row]]
        # For a function in scope, the samples that it loses to each caller that is not.
        self.lost_to_outside: defaultdict[ProfiledFunction, Counter[str]] = defaultdict(Counter)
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
            self.records.add(row, outcome, 1)
            self.samples.add(row, outcome, profile.record_count[record])
            culprit = outcomes.culprits[record]
            if outcome != MATCHED and not is_left_out[culprit]:
                self.blamed.add(culprit, outcome, profile.record_count[record])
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

    def lost(self, function: ProfiledFunction) -> int:
        """The samples that are lost because of this function, or of its callers that are out of scope."""
        callers = self.lost_to_outside.get(function) if self.lost_to_outside else None
        return self.blamed.lost(function.row) + (callers.total() if callers else 0)

    def ranking(self) -> list[int]:
        """Indexes of `in_scope`: by the samples lost because of each, its own lost, all its own, and name."""
        whole = sum(self.samples.by_outcome()) + 1
        ties: dict[int, list[int]] = {}
        for index, function in enumerate(self.in_scope):
            losses = self.lost(function) * whole + self.samples.lost(function.row)
            ties.setdefault(losses * whole + self.samples.total(function.row), []).append(index)
        # Mangled names are slow to compare, so only those of a tie are.
        name_of = [function.name for function in self.in_scope].__getitem__
        ranked: list[int] = []
        for weight in sorted(ties, reverse=True):
            ranked += sorted(ties[weight], key=name_of) if len(ties[weight]) > 1 else ties[weight]
        return ranked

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
            or self.blamed.of(function.row, NO_CODE)
        ]

    def estimated(self) -> list[str]:
        return [function.name for function in self.in_scope if function.traits & ESTIMATED_START]

    def all_samples(self) -> Tally:
        return tally_of(self.samples.by_outcome())

    def all_records(self) -> Tally:
        return tally_of(self.records.by_outcome())

    def samples_without_debug_info(self) -> int:
        return self.samples.by_outcome()[NO_DEBUG_INFO]
