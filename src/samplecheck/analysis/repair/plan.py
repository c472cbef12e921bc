"""Decides where each record, inlined call and name of a profile goes, and adds up what that gains."""

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.outcomes import MATCHED, NO_DEBUG_INFO
from samplecheck.analysis.matching.places import new_location, new_site, weakness
from samplecheck.model.edit import DROP
from samplecheck.model.profile import Keys, unsigned
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT


class Plan:
    """Its columns are those of the profile, with `DROP` for what is dropped."""

    def __init__(self, matching: Matching, left_out: frozenset[str]) -> None:
        """The functions that `left_out` names are mended too, but their samples are not added up."""
        self._matching = matching
        profile, every = matching.profile, matching.functions.every
        self.record_location: vec[i64] = profile.record_location[:]
        self.instance_site: vec[i64] = profile.instance_site[:]
        self.successors: dict[ProfiledFunction, str] = {}
        self.left_alone: dict[ProfiledFunction, str] = {}
        # By function: the lost samples that find their code again, and those that go, because of it.
        self.recovered: list[int] = [0] * len(every)
        self.dropped: list[int] = [0] * len(every)
        self.is_edited: vec[bool] = vec[bool]([False] * len(every))

        self._moves: vec[bool] = vec[bool]([False] * len(every))
        self._stays_lost: vec[bool] = vec[bool]([not function.definitions for function in every])
        for function in every:
            if function.rename is not None or function.has_drifted:
                self._decide(function)
        # By instance: whether it is edited at all, whether its calls all land, and who drops it.
        self._is_ours: vec[bool] = vec[bool]([True] * len(self.instance_site))
        self._lands: vec[bool] = vec[bool]([True] * len(self.instance_site))
        self._dropper: vec[i64] = vec[i64]([ABSENT] * len(self.instance_site))
        self._outdone: set[int] = set()
        self._place_calls()
        self._place_joined_lines()
        self._place_records(vec[bool]([function.name not in left_out for function in every]))

    @property
    def is_empty(self) -> bool:
        return True not in self.is_edited

    def _decide(self, function: ProfiledFunction) -> None:
        reason = weakness(function, function in self._matching.guessed)
        if function.rename is not None and not function.rename.is_repairable:
            reason = "the compiler would not find it under another name either"
        if reason is not None:
            self.left_alone[function] = reason
            self._stays_lost[function.row] = True
            return
        self._moves[function.row] = function.has_drifted and self._matching.profile.keys.are_lines
        successor = self._matching.successor(function)
        if successor is not None:
            self.successors[function] = successor
            self.is_edited[function.row] = True

    def _place_calls(self) -> None:
        profile, functions = self._matching.profile, self._matching.functions
        names, sites = profile.instance_name, self.instance_site
        for instance in range(i64(len(names))):
            parent = profile.instance_parent[instance]
            if parent == ABSENT:
                # What the targets lack may be in another program, which the profile serves too.
                self._is_ours[instance] = self._lands[instance] = bool(
                    functions.of_name(names[instance]).definitions
                )
                continue
            row = functions.rows[names[parent]]
            self._is_ours[instance] = self._is_ours[parent]
            self._lands[instance] = self._lands[parent] and not self._stays_lost[row]
            self._dropper[instance] = self._dropper[parent]
            if self._moves[row] and self._is_ours[parent]:
                site = new_site(functions.every[row], instance, sites[instance], profile.keys)
                self.is_edited[row] |= site != sites[instance]
                sites[instance] = site
                if site == DROP and self._dropper[parent] == ABSENT:
                    self._dropper[instance] = row

    def _place_joined_lines(self) -> None:
        """Lines that were joined ran together, so their counts must not add up. One with a call stays."""
        profile, functions = self._matching.profile, self._matching.functions
        if profile.keys is Keys.CALL_EDGES:
            return  # each call takes its own time
        joins = vec[bool](
            [self._moves[function.row] and function.joins_lines for function in functions.every]
        )
        if True not in joins:
            return
        calls = set(profile.target_record)
        best: dict[tuple[int, int], tuple[bool, int, int]] = {}
        for record, instance in enumerate(profile.record_instance):
            row = functions.rows[profile.instance_name[instance]]
            if joins[row] and self._is_ours[instance]:
                goal = (
                    int(instance),
                    int(new_location(functions.every[row], profile.record_location[record], profile.keys)),
                )
                rank = record in calls, unsigned(profile.record_count[record]), record
                if goal in best:
                    self._outdone.add(min(rank, best[goal])[-1])
                best[goal] = max(rank, best.get(goal, rank))

    def _place_records(self, is_counted: vec[bool]) -> None:
        matching = self._matching
        profile, functions, outcomes = matching.profile, matching.functions, matching.outcomes
        instances, locations = profile.record_instance, self.record_location
        duplicated = duplicated_instances(profile)
        for record in range(i64(len(instances))):
            instance = instances[record]
            row = functions.rows[profile.instance_name[instance]]
            if self._moves[row] and self._is_ours[instance]:
                location = new_location(functions.every[row], locations[record], profile.keys)
                location = DROP if record in self._outdone else location
                self.is_edited[row] |= location != locations[record]
                locations[record] = location
            if (
                not MATCHED < outcomes.of_record[record] < NO_DEBUG_INFO
                or duplicated[instance]
                or not is_counted[row]
            ):
                continue
            samples = unsigned(profile.record_count[record])
            if self._dropper[instance] != ABSENT or locations[record] == DROP:
                self.dropped[row if self._dropper[instance] == ABSENT else self._dropper[instance]] += samples
            elif samples and self._lands[instance] and not self._stays_lost[row]:
                culprit = outcomes.culprits[record]
                if self.is_edited[culprit] and self._has_place(functions.every[row], locations[record]):
                    self.recovered[culprit] += samples

    def _has_place(self, function: ProfiledFunction, location: i64) -> bool:
        return not self._matching.profile.keys.are_lines or self._matching.has_key(function, location)
