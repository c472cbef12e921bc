"""Puts together what `explain` shows about a function."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.subjects import Subject
from samplecheck.analysis.reach.exact_counts import lines_of_counters
from samplecheck.analysis.weights.blocks import Method, weigh
from samplecheck.analysis.weights.bodies import Code, hottest_inlined_copy, own_code
from samplecheck.analysis.weights.copies import Reading
from samplecheck.analysis.weights.counts import Counts
from samplecheck.analysis.weights.index import Index, new_offset
from samplecheck.model.explanation import CallSite, FunctionExplanation, Record, WeightedBlock, WeightedEdge
from samplecheck.model.location import discriminator_of, line_at, offset_of
from samplecheck.model.profile import unsigned
from samplecheck.model.results import FunctionResult, Outcome
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT

MAX_BLOCKS = 50_000

SourceLines = Callable[[str | None, str | None], list[str]]
"""Takes a file and the directory of its compilation."""


class _Graph(NamedTuple):
    blocks: list[WeightedBlock]
    edges: list[WeightedEdge]
    notes: list[str]


def explain_functions(
    matching: Matching,
    results: Iterable[FunctionResult],
    method: Method,
    source: SourceLines,
    *,
    with_hosts: bool,
) -> tuple[FunctionExplanation, ...]:
    """`with_hosts` lets a function that runs inlined show its blocks in another function's body."""
    explainer = _Explainer(matching, method, source, with_hosts)
    subjects = {subject.name: subject for subject in matching.subjects.every}
    pairs = [(subjects[result.name], result) for result in results]
    # In the order of the program, each unit is decoded once.
    in_order = sorted(pairs, key=lambda pair: explainer.index.bodies(pair[0]))
    explained = {subject: explainer.explain(subject, result) for subject, result in in_order}
    return tuple(explained[subject] for subject, _ in pairs)


class _Explainer:
    def __init__(self, matching: Matching, method: Method, source: SourceLines, with_hosts: bool) -> None:
        self.index = Index(matching)
        self._matching = matching
        self._method = method
        self._source = source
        self._with_hosts = with_hosts
        self._duplicated = duplicated_instances(matching.profile)
        self._has_lines = matching.profile.keys.are_lines
        self._mapped = {function.name: function for function in matching.program.instrumentation.functions}
        self._as_read = Reading(self.index)
        self._undone = Reading(self.index, lambda subject: True)
        self._has_drift = any(subject.has_drifted or subject.rename for subject in matching.subjects.every)

    def explain(self, subject: Subject, result: FunctionResult) -> FunctionExplanation:
        records, lost_below = self._records(subject), self._lost_below(subject)
        graph = _Graph([], [], [])
        codes = self._code(subject)
        for number, code in enumerate(codes):
            self._add_body(graph, number, code)
        if not codes:
            graph.notes.append(f"block weights are unavailable: {self._obstacle(subject)}")
        text = self._source(result.file, result.directory)
        last = max((line or 0 for r in (*records, *lost_below) for line in (r.line, r.moved_to)), default=0)
        numbers = range(result.line, min(max(last, result.line), len(text)) + 1) if result.line else ()
        return FunctionExplanation(
            result=result,
            records=records,
            source={number: text[number - 1] for number in numbers},
            blocks=tuple(graph.blocks),
            edges=tuple(graph.edges),
            host=next((code.host for code in codes if code.host != code.function), None),
            notes=tuple(graph.notes),
            lost_below=lost_below,
        )

    def _code(self, subject: Subject) -> list[Code]:
        index = self.index
        if not self._has_lines:
            return []
        undone = Counts(self._undone)
        name = self._matching.program_name(subject)
        if self._with_hosts and name and (not index.bodies(subject) or undone.mostly_runs_inlined(name)):
            copy = hottest_inlined_copy(index, subject)
            if copy:
                return [copy]
        return list(own_code(index, subject))

    def _obstacle(self, subject: Subject) -> str:
        if not subject.definitions:
            return (
                "the build has no debug information for it" if subject.gap else "the build does not have it"
            )
        if not self._has_lines:
            return "the profile is not keyed by source lines"
        if not self.index.bodies(subject) and not self._with_hosts:
            return "it is inlined everywhere, so its blocks are among its callers'"
        return "the target is only a debug file, or its code is not x86-64, AArch64, PTX or LLVM IR"

    def _add_body(self, graph: _Graph, number: int, code: Code) -> None:
        cfg = code.cfg
        if len(cfg.blocks) > MAX_BLOCKS:
            graph.notes.append(f"block weights are unavailable for a body of more than {MAX_BLOCKS:,} blocks")
            return
        if cfg.undecoded:
            graph.notes.append(
                f"the instruction at {cfg.undecoded[0]:#x} is unknown, so a branch near it may be missing"
            )
        weights = weigh(cfg, code.host, Counts(self._as_read), self._method)
        undone = weights
        if self._has_drift:
            undone = weigh(cfg, code.host, Counts(self._undone), self._method)
        positions = {block: len(graph.blocks) + position for position, block in enumerate(code.blocks())}
        for index in positions:
            block = cfg.blocks[index]
            graph.blocks.append(
                WeightedBlock(
                    address=block.address,
                    label=block.label,
                    body=number,
                    lines=tuple(sorted(set(code.lines(block)))),
                    sampled=weights.sampled[index],
                    weight=weights.blocks[index],
                    weight_without_drift=undone.blocks[index],
                )
            )
        graph.edges.extend(
            WeightedEdge(positions[source], positions[target], weight, undone.edges[source, target])
            for (source, target), weight in weights.edges.items()
            if source in positions and target in positions
        )

    def _records(self, subject: Subject) -> tuple[Record, ...]:
        index, matching, profile = self.index, self._matching, self._matching.profile
        if profile.keys.are_counters:
            return self._counters(subject)
        records = []
        for instance in index.instances(subject):
            if self._duplicated[instance]:
                continue
            inlined_at = self._call_sites(instance)
            for record in index.records.rows(instance):
                location = profile.record_location[record]
                offset = offset_of(location)
                outcome, culprit = matching.outcome(record), matching.culprit(record)
                calls = (
                    (self._name(profile.target_name[target]), unsigned(profile.target_count[target]))
                    for target in index.targets.rows(record)
                )
                records.append(
                    Record(
                        offset=offset,
                        discriminator=discriminator_of(location),
                        samples=unsigned(profile.record_count[record]),
                        outcome=outcome,
                        line=self._line(subject, offset),
                        moved_to=self._moved_to(subject, offset),
                        blamed=None if culprit is subject or outcome is Outcome.MATCHED else culprit.name,
                        calls=tuple(sorted(calls, key=lambda call: (-call[1], call[0]))),
                        inlined_at=inlined_at,
                    )
                )
        return tuple(sorted(records, key=lambda r: (r.offset, r.discriminator, r.inlined_at)))

    def _counters(self, subject: Subject) -> tuple[Record, ...]:
        """The key of a counter is its index, and then which of the function's hashes it belongs to."""
        matching, profile = self._matching, self._matching.profile
        function = self._mapped.get(matching.program_name(subject) or "")
        lines = lines_of_counters(function) if function else {}
        records = []
        for instance in self.index.instances(subject):
            variant = profile.instance_site[instance]
            for counter, record in enumerate(self.index.records.rows(instance)):
                count, outcome = unsigned(profile.record_count[record]), matching.outcome(record)
                line = None if variant in subject.moves else lines.get(counter)
                records.append(Record(counter, variant, count, outcome, line, None, None, (), ()))
        return tuple(records)

    def _lost_below(self, subject: Subject) -> tuple[Record, ...]:
        index, matching, profile = self.index, self._matching, self._matching.profile
        calls = [row for instance in index.instances(subject) for row in index.inlinees.rows(instance)]
        waiting = [(row, offset_of(profile.instance_site[row])) for row in calls]
        lost: Counter[tuple[int, Outcome]] = Counter()
        while waiting:
            instance, offset = waiting.pop()
            if self._duplicated[instance] or index.subject_of(instance) is subject:
                continue
            waiting += [(row, offset) for row in index.inlinees.rows(instance)]
            for record in index.records.rows(instance):
                if matching.culprit(record) is subject:
                    lost[offset, matching.outcome(record)] += unsigned(profile.record_count[record])
        return tuple(
            Record(at, 0, count, outcome, self._line(subject, at), self._moved_to(subject, at), None, (), ())
            for (at, outcome), count in sorted(lost.items())
            if count and outcome not in (Outcome.MATCHED, Outcome.UNJUDGED)
        )

    def _moved_to(self, subject: Subject, offset: int) -> int | None:
        now = new_offset(subject, offset)
        return None if now == offset else self._line(subject, now)

    def _line(self, subject: Subject, offset: int | None) -> int | None:
        if offset is None or not (
            self._has_lines and any(subject.start_lines) and subject.is_body_line(offset)
        ):
            return None
        return line_at(offset, subject.start_lines[0])

    def _call_sites(self, instance: int) -> tuple[CallSite, ...]:
        profile = self._matching.profile
        sites = []
        while (parent := profile.instance_parent[instance]) != ABSENT:
            site = profile.instance_site[instance]
            sites.append(
                CallSite(self.index.subject_of(parent).name, offset_of(site), discriminator_of(site))
            )
            instance = parent
        return tuple(reversed(sites))

    def _name(self, row: int) -> str:
        return self._matching.subjects.of_name(row).name
