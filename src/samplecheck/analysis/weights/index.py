"""Finds the profile's instances and the program's bodies of a function."""

from collections import defaultdict
from functools import cached_property

from samplecheck.analysis.matcher import Matching
from samplecheck.analysis.subjects import Subject
from samplecheck.model.profile import DUPLICATED_INTO_BASE, unsigned
from samplecheck.model.tables import ABSENT, Groups

_LIKELY_HOSTS = 4


class Index:
    """Functions go by the names that the program has for them."""

    def __init__(self, matching: Matching) -> None:
        self.matching = matching
        profile, program = matching.profile, matching.program
        self.records = Groups(profile.record_instance, len(profile.instance_name))
        self.inlinees = Groups(profile.instance_parent, len(profile.instance_name))
        self.targets = Groups(profile.target_record, len(profile.record_count))
        self._instances = Groups(profile.instance_name, len(profile.names))
        self._spellings = Groups(matching.subjects.rows, len(matching.subjects.every))
        self._bodies = Groups(program.body_function, len(program.function_name))
        self._calls_to = Groups(program.call_callee, len(program.names))
        self._inliners: dict[Subject, set[int]] = {}

    def subjects(self, name: str) -> list[Subject]:
        """Several if the profile knows the function under several names."""
        return self._subjects.get(name, [])

    def subject_of(self, instance: int) -> Subject:
        return self.matching.subjects.of_name(self.matching.profile.instance_name[instance])

    def instances(self, subject: Subject) -> list[int]:
        return [row for name in self._spellings.rows(subject.row) for row in self._instances.rows(name)]

    def is_duplicate(self, instance: int) -> bool:
        profile = self.matching.profile
        marked = profile.instance_attributes[instance] & DUPLICATED_INTO_BASE
        return bool(marked) and profile.instance_parent[instance] != ABSENT

    def runs_out_of_line(self, instance: int) -> bool:
        """Whether the instance's samples belong to the function's own body in this build."""
        parent = self.matching.profile.instance_parent[instance]
        if parent == ABSENT:
            return True
        return self._inlined_into(self.subject_of(instance)).isdisjoint(self.subject_of(parent).definitions)

    def only_runs_inlined(self, subject: Subject) -> bool:
        """It has no body, or none of its samples belong to that."""
        totals = self.matching.profile.instance_total
        sampled = [instance for instance in self.instances(subject) if totals[instance]]
        return not self.bodies(subject) or (bool(sampled) and not any(map(self.runs_out_of_line, sampled)))

    def bodies(self, subject: Subject) -> list[int]:
        return [body for function in subject.definitions for body in self._bodies.rows(function)]

    def hosts(self, subject: Subject) -> list[int]:
        """A few bodies that the function may be inlined into, those in which it ran most first."""
        profile, program = self.matching.profile, self.matching.program
        samples: dict[int, int] = defaultdict(int)
        for instance in self.instances(subject):
            total = unsigned(profile.instance_total[instance])
            while not self.runs_out_of_line(instance):
                instance = profile.instance_parent[instance]
            for body in self.bodies(self.subject_of(instance)):
                samples[body] += total
        own = {ABSENT, *self.bodies(subject)}
        likely = sorted(samples.keys() - own, key=lambda body: (-samples[body], body))[:_LIKELY_HOSTS]
        certain = (program.function_host[function] for function in subject.definitions)
        return [body for body in dict.fromkeys([*likely, *certain]) if body not in own]

    def _inlined_into(self, subject: Subject) -> set[int]:
        if subject not in self._inliners:
            program = self.matching.program
            self._inliners[subject] = {
                program.site_function[program.call_site[call]]
                for function in subject.definitions
                for call in self._calls_to.rows(program.function_name[function])
                if program.call_is_ever_inlined[call]
            }
        return self._inliners[subject]

    @cached_property
    def _subjects(self) -> dict[str, list[Subject]]:
        found: dict[str, list[Subject]] = {}
        program = self.matching.program
        texts, names = program.names.texts, program.function_name
        for subject in self.matching.subjects.every:
            if subject.is_profiled and subject.definitions:
                found.setdefault(texts[names[subject.definitions[0]]], []).append(subject)
        return found
