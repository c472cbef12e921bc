"""Adds up the records by function and by outcome."""

from collections import Counter, defaultdict
from typing import Final, NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.analysis.matching.keys import profile_key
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
from samplecheck.analysis.matching.placement import Place
from samplecheck.model.location import offset_of
from samplecheck.model.profile import Keys, Profile, unsigned
from samplecheck.model.program import ESTIMATED_START
from samplecheck.model.summary import duplicated_instances, hot_threshold
from samplecheck.model.tables import ABSENT
from samplecheck.results.findings import Tally

# The cells of a function add up within 63 bits for as long as each stays below this.
_LARGEST_CELL: Final = 1 << 58


class Sums:
    """Counts by function and by outcome. What would overflow a cell is kept aside as a Python integer."""

    def __init__(self, functions: i64) -> None:
        self._cells: vec[i64] = vec[i64]([0] * (functions * OUTCOME_COUNT))
        self._excess: dict[int, int] = {}
        # Many functions have the same counts, so they share their tallies. Most have only matches.
        self._all_matched: dict[int, Tally] = {}
        self._tallies: dict[tuple[int, ...], Tally] = {}

    def add(self, function: i64, outcome: i64, count: i64) -> None:
        """`count` is stored as in a profile."""
        cell = function * OUTCOME_COUNT + outcome
        if 0 <= count < _LARGEST_CELL - self._cells[cell]:
            self._cells[cell] += count
        else:
            self._excess[cell] = self._excess.get(cell, 0) + unsigned(count)

    def of(self, function: i64, outcome: i64) -> int:
        return self.between(function, outcome, outcome + 1)

    def between(self, function: i64, first: i64, end: i64) -> int:
        """Over a range of outcomes."""
        start = function * OUTCOME_COUNT
        total: i64 = 0
        for cell in range(start + first, start + end):
            total += self._cells[cell]
        if not self._excess:
            return total
        return int(total) + sum([self._excess.get(at, 0) for at in range(start + first, start + end)])

    def lost(self, function: i64) -> int:
        return self.between(function, NO_CODE, NO_DEBUG_INFO)

    def unjudged(self, function: i64) -> int:
        return self.between(function, NO_DEBUG_INFO, OUTCOME_COUNT)

    def total(self, function: i64) -> int:
        return self.between(function, MATCHED, OUTCOME_COUNT)

    def by_outcome(self) -> list[int]:
        """Over all functions."""
        sums = [0] * OUTCOME_COUNT
        for cell in range(i64(len(self._cells))):
            if self._cells[cell]:
                sums[cell % OUTCOME_COUNT] += int(self._cells[cell])
        for at, excess in self._excess.items():
            sums[at % OUTCOME_COUNT] += excess
        return sums

    def tally(self, function: i64) -> Tally:
        matched = self.of(function, MATCHED)
        if matched == self.total(function):
            if matched not in self._all_matched:
                self._all_matched[matched] = Tally(matched)
            return self._all_matched[matched]
        counts = [self.of(function, outcome) for outcome in range(OUTCOME_COUNT)]
        key = tuple(counts)
        if key not in self._tallies:
            self._tallies[key] = tally_of(counts)
        return self._tallies[key]


def tally_of(counts: list[int]) -> Tally:
    """Takes a count for each outcome."""
    return Tally(
        matched=counts[MATCHED],
        shifted=counts[SHIFTED],
        wrong_callee=counts[WRONG_CALLEE],
        renamed=counts[RENAMED],
        missing=counts[NO_CODE] + counts[GONE],
        unjudged=counts[NO_DEBUG_INFO] + counts[NO_LINE],
        in_doubt=counts[NO_DEBUG_INFO],
    )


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
        is_left_out = vec[bool](
            [bool(left_out) and function.name in left_out for function in functions.every]
        )
        self.in_scope = [f for f in functions.every if f.is_profiled and not is_left_out[f.row]]
        # For a function in scope, the samples that it loses to each caller that is not.
        self.lost_to_outside: defaultdict[ProfiledFunction, Counter[str]] = defaultdict(Counter)
        has_drifted = vec[bool]([function.placement.has_drifted for function in functions.every])
        drifted = {function: False for function in functions.every if has_drifted[function.row]}
        # For a function that has drifted, the samples that it loses on each of the profile's lines.
        self.line_costs: dict[ProfiledFunction, dict[int, int]] = {function: {} for function in drifted}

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
            if samples and NO_CODE < outcome <= RENAMED and has_drifted[culprit]:
                self._charge(_losing_frame(profile, functions, record, drifted), samples)
            if samples >= threshold:
                self.is_hot[row] = True
                if NO_CODE < outcome <= NO_DEBUG_INFO:
                    self.is_hot[culprit] = True
            if samples and outcome < NO_DEBUG_INFO:
                has_samples[instance] = True
                if (
                    has_drifted[row]
                    and _place(profile, functions.every[row], locations[record], ABSENT).is_lost
                ):
                    self.drift_has_samples[row] = True

        for instance in range(i64(len(names)) - 1, -1, -1):
            parent = profile.instance_parent[instance]
            if has_samples[instance] and parent != ABSENT:
                has_samples[parent] = True
                row, callee = functions.rows[names[parent]], functions.rows[names[instance]]
                if (
                    has_drifted[row]
                    and _place(profile, functions.every[row], profile.instance_site[instance], callee).is_lost
                ):
                    self.drift_has_samples[row] = True

    def _charge(self, frame: tuple[ProfiledFunction, int] | None, samples: int) -> None:
        if frame is not None:
            costs = self.line_costs[frame[0]]
            costs[frame[1]] = costs.get(frame[1], 0) + samples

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
            or function.placement.rename is not None
            or function.gap is not None
            or function.placement.doubt is not None
            or function.placement.has_drifted
            or self.blamed.of(function.row, NO_CODE)
        ]

    def estimated(self) -> list[str]:
        return [function.name for function in self.in_scope if function.traits & ESTIMATED_START]

    def all_samples(self) -> Tally:
        return tally_of(self.samples.by_outcome())

    def all_records(self) -> Tally:
        return tally_of(self.records.by_outcome())


def _place(profile: Profile, function: ProfiledFunction, location: i64, callee: i64) -> Place:
    """For one frame of a stack. `callee` is `ABSENT` for the innermost."""
    return function.placement.of_call(profile_key(location, profile.keys, function.traits), callee)


class Loss(NamedTuple):
    """Some records of one function, which are lost for one reason."""

    owner: ProfiledFunction
    culprit: ProfiledFunction
    offset: int
    """The line of the culprit that loses them."""
    outcome: int


class Count:
    def __init__(self) -> None:
        self.samples = 0
        self.records = 0


def losses(
    profile: Profile,
    functions: ProfiledFunctions,
    outcomes: Outcomes,
    but_matched_in: Outcomes | None = None,
    culprits: dict[ProfiledFunction, bool] | None = None,
) -> dict[Loss, Count]:
    """The records that a change to a function loses. With other outcomes, only those that match there.

    With `culprits`, a record goes to the innermost of those that would lose it, whoever is to blame.
    Each says whether the function loses all its lines.
    """
    instances, duplicated = profile.record_instance, duplicated_instances(profile)
    counts: dict[Loss, Count] = {}
    for record in range(i64(len(instances))):
        outcome = outcomes.of_record[record]
        if not NO_CODE < outcome <= RENAMED or duplicated[instances[record]]:
            continue
        if but_matched_in is None or but_matched_in.of_record[record] == MATCHED:
            owner = functions.of_name(profile.instance_name[instances[record]])
            culprit = functions.every[outcomes.culprits[record]]
            chosen = culprits or {culprit: culprit.placement.rename is not None or not culprit.definitions}
            culprit, offset = _losing_frame(profile, functions, record, chosen) or (culprit, 0)
            loss = Loss(owner, culprit, offset, outcome)
            if loss not in counts:
                counts[loss] = Count()
            count = counts[loss]
            count.samples += unsigned(profile.record_count[record])
            count.records += 1
    return counts


def _losing_frame(
    profile: Profile, functions: ProfiledFunctions, record: i64, culprits: dict[ProfiledFunction, bool]
) -> tuple[ProfiledFunction, int] | None:
    instance, location = profile.record_instance[record], profile.record_location[record]
    if profile.keys is Keys.CALL_EDGES and not culprits.get(
        functions.of_name(profile.instance_name[instance])
    ):
        # Each such record has one call target, which is lost with its name although it has no frame.
        called = functions.of_name(profile.target_name[record])
        if culprits.get(called):
            return called, 0
    callee: i64 = ABSENT
    while instance != ABSENT:
        function = functions.of_name(profile.instance_name[instance])
        if function in culprits and (
            culprits[function] or _place(profile, function, location, callee).is_lost
        ):
            return function, offset_of(location)
        instance, location, callee = (
            profile.instance_parent[instance],
            profile.instance_site[instance],
            function.row,
        )
    return None
