"""Finds the functions that a user names, and puts together what `explain` shows about them."""

from collections import Counter
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import NamedTuple

from samplecheck.analysis.changes.source import Source
from samplecheck.analysis.findings.causes import is_salvaged
from samplecheck.analysis.matching.comparison import SourceLines
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.keys import profile_key
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.repair.plan import Plan
from samplecheck.analysis.weights.blocks import Method, direct_edges, weigh
from samplecheck.analysis.weights.budget import TooLarge
from samplecheck.analysis.weights.counts import Counts, Reading
from samplecheck.analysis.weights.harm import harmed_code
from samplecheck.analysis.weights.index import Code, Index
from samplecheck.errors import SamplecheckError
from samplecheck.model.code import Block
from samplecheck.model.coverage_mapping import lines_of_counters
from samplecheck.model.kinds import Tables
from samplecheck.model.location import discriminator_of, line_at, offset_of
from samplecheck.model.names.languages import Language
from samplecheck.model.profile import unsigned
from samplecheck.model.program import Program
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT
from samplecheck.results.explain import CallSite, FunctionExplanation, Record, WeightedBlock, WeightedEdge
from samplecheck.results.findings import Findings, FunctionResult, Outcome

_SUGGESTIONS = 3

_Readings = tuple[Counts, Counts]
"""As the compiler reads the profile, and with the drift undone."""


class _Graph(NamedTuple):
    blocks: list[WeightedBlock]
    edges: list[WeightedEdge]
    notes: list[str]


def find_functions(
    wanted: Iterable[str] | None, findings: Findings, matching: Matching
) -> list[FunctionResult]:
    """By linkage name, by demangled name or by the end of a qualified one, which may fit several.

    None asks for all. A function answers to its name in the build too, if it was renamed or remapped.
    """
    if not findings.functions:
        raise SamplecheckError(
            "the profile has no functions", remedy="record the program under load for longer"
        )
    if wanted is None:
        return list(findings.functions)
    in_build = {function.name: function.name_in_build for function in matching.functions.every}
    owners: dict[str, list[FunctionResult]] = {}
    for function in findings.functions:
        for name in filter(None, (function.name, in_build[function.name])):
            owners.setdefault(name, []).append(function)
    language = matching.profile.kind.language
    names = [name for one in wanted for name in _find(one, owners.keys(), matching.program, language)]
    return list({function.name: function for name in names for function in owners[name]}.values())


def _find(wanted: str, profiled: Collection[str], program: Program, language: Language) -> list[str]:
    if names := [wanted] if wanted in profiled else language.typed_as(wanted, profiled):
        return names
    defined = {*(program.names.texts[name] for name in program.function_name), *program.gaps}
    if wanted in defined or language.typed_as(wanted, defined):
        raise SamplecheckError(
            f"the build has '{wanted}', but the profile does not",
            remedy="it did not run while the profile was recorded, or is newer; --all shows what did run",
        )
    # Names are compared by their last parts, since a user seldom types the scopes.
    by_base = {language.base_name(name): name for name in sorted(profiled, reverse=True)}
    close = get_close_matches(language.base_name(wanted), by_base, _SUGGESTIONS)
    near = " or ".join(language.short_name(by_base[base]) for base in close)
    raise SamplecheckError(
        f"the profile has no function '{wanted}'",
        remedy=f"did you mean {near}?" if near else "--all shows every profiled function",
    )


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
    functions = {function.name: function for function in matching.functions.every}
    pairs = [(functions[result.name], result) for result in results]
    # In the order of the program, each unit is decoded once. Otherwise the worst gets the budget first.
    in_order = pairs if with_hosts else sorted(pairs, key=lambda pair: explainer.index.bodies(pair[0]))
    explained = {function: explainer.explain(function, result) for function, result in in_order}
    return tuple(explained[function] for function, _ in pairs)


class _Explainer:
    def __init__(self, matching: Matching, method: Method, source: SourceLines, with_hosts: bool) -> None:
        self.index = Index(matching, Plan(matching))
        self._matching = matching
        self._method = method
        self._source = source
        self._with_hosts = with_hosts
        self._duplicated = duplicated_instances(matching.profile)
        self._kind = matching.profile.kind
        self._mapped = {mapped.name: mapped for mapped in matching.program.instrumentation.functions}
        self._is_salvaged = is_salvaged(matching)
        self._as_read = Reading(self.index)
        self._undone = Reading(self.index, lambda function: True)
        placements = (function.placement for function in matching.functions.every)
        self._has_drift = any(placement.has_drifted or placement.rename for placement in placements)

    def explain(self, function: ProfiledFunction, result: FunctionResult) -> FunctionExplanation:
        records, inlined = self._records(function), self._inlined(function)
        graph = _Graph([], [], [])
        codes, readings = self._code_and_counts(function, result)
        for number, code in enumerate(codes):
            try:
                self._add_body(graph, number, code, readings)
            except TooLarge as error:
                graph.notes.append(f"block weights are unavailable: {error.cause}")
        if not codes:
            graph.notes.append(f"block weights are unavailable: {self._obstacle(function)}")
        elif result.status.blamed and self._is_salvaged:
            graph.notes.append("Clang salvages stale profiles in this build, so its weights may be better")
        elif (
            result.status.blamed
            and self.index.plan.unplaced(function, result.lost_samples)
            and all(block.weight == block.weight_without_drift for block in graph.blocks)
        ):
            graph.notes.append("some samples have no place in this build, so the right weights are not known")
        mentioned = [line for r in (*records, *inlined) for line in (r.line, r.moved_to) if line]
        mentioned += (line for block in graph.blocks for line in block.lines)
        return FunctionExplanation(
            result=result,
            records=records,
            source=self._text(function, result, max(mentioned, default=0)),
            blocks=tuple(graph.blocks),
            edges=tuple(graph.edges),
            host=next((code.host for code in codes if code.host != code.function), None),
            notes=tuple(graph.notes),
            inlined=inlined,
        )

    def _text(self, function: ProfiledFunction, result: FunctionResult, last: int) -> dict[int, str]:
        """A record can land past the function's end, where the text is that of another."""
        text, first = self._source(result.file, result.directory), result.line
        if not first:
            return {}
        # Static functions that share a name share their calls too, so those prove no length.
        is_alone = self._kind.has_lines and len(function.definitions) == 1
        last_call = self._matching.outlines.of_program(function).last_call() if is_alone else 0
        own = text[first - 1 : max(last, first)]
        body = Source(result.file or "", own).function_at(1).texts
        return dict(enumerate(body if len(body) > last_call else own, first))

    def _code_and_counts(
        self, function: ProfiledFunction, result: FunctionResult
    ) -> tuple[list[Code], _Readings]:
        index, name = self.index, function.name_in_build
        if result.harm:
            # The weights must show the harm that is told beside them, which one copy among many need not.
            code, as_read = harmed_code(index, function)
            return [code] if code else [], (as_read, Counts(self._undone, pooled=True))
        as_read, undone = Counts(self._as_read), Counts(self._undone)
        readings = as_read, undone if self._has_drift else as_read
        if self._kind.no_weights:
            return [], readings
        in_host = (
            self._with_hosts and name and (not index.bodies(function) or undone.mostly_runs_inlined(name))
        )
        copy = index.hottest_inlined_copy(function) if in_host else None
        return [copy] if copy else list(index.own_code(function)), readings

    def _obstacle(self, function: ProfiledFunction) -> str:
        if self._kind.no_weights and (function.definitions or self._kind.records_are_calls):
            return self._kind.no_weights
        if not function.definitions:
            return f"the build {'has no debug information for it' if function.gap else 'does not have it'}"
        if not self.index.bodies(function) and not self._with_hosts:
            return "it is inlined everywhere, so its blocks are among its callers'"
        return "the target is only a debug file, or its code is not x86-64, AArch64, PTX or LLVM IR"

    def _add_body(self, graph: _Graph, number: int, code: Code, readings: _Readings) -> None:
        cfg = code.cfg
        if cfg.undecoded:
            graph.notes.append(
                f"the instruction at {cfg.undecoded[0]:#x} is unknown, so a branch near it may be missing"
            )
        as_read, right = readings
        weights = weigh(cfg, code.host, as_read, self._method)
        undone = weights if right is as_read else weigh(cfg, code.host, right, self._method)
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
                    inlined=_callees(block, code.function),
                )
            )
        edges, right_edges = direct_edges(cfg, weights.edges), direct_edges(cfg, undone.edges)
        for ends in {**edges, **right_edges}:
            if ends[0] in positions and ends[1] in positions:
                source, target = positions[ends[0]], positions[ends[1]]
                graph.edges.append(WeightedEdge(source, target, edges[ends], right_edges[ends]))

    def _records(self, function: ProfiledFunction) -> tuple[Record, ...]:
        index, matching, profile = self.index, self._matching, self._matching.profile
        if self._kind.tables is Tables.COVERAGE_MAPPING:
            return self._counters(function)
        records = []
        for instance in index.instances(function):
            if self._duplicated[instance]:
                continue
            inlined_at = self._call_sites(instance)
            for record in index.records.rows(instance):
                location = profile.record_location[record]
                offset = offset_of(location)
                outcome, culprit = matching.outcome(record), matching.culprit(record)
                calls = [self._call(target) for target in index.targets.rows(record)]
                is_call = self._kind.records_are_calls
                records.append(
                    Record(
                        offset=offset,
                        discriminator=0 if is_call else discriminator_of(location),
                        samples=unsigned(profile.record_count[record]),
                        outcome=outcome,
                        line=self._line(function, offset),
                        moved_to=self._moved_to(function, location),
                        blamed=None if culprit is function or outcome is Outcome.MATCHED else culprit.name,
                        calls=tuple(sorted(calls, key=lambda call: (-call[1], call[0]))),
                        inlined_at=inlined_at,
                        callee=calls[0][0] if is_call else None,
                    )
                )
        return tuple(sorted(records, key=lambda r: (r.offset, r.discriminator, r.inlined_at)))

    def _call(self, target: int) -> tuple[str, int]:
        profile, functions = self._matching.profile, self._matching.functions
        return functions.of_name(profile.target_name[target]).name, unsigned(profile.target_count[target])

    def _counters(self, function: ProfiledFunction) -> tuple[Record, ...]:
        """The key of a counter is its index, and then which of the function's hashes it belongs to."""
        matching, profile = self._matching, self._matching.profile
        mapped = self._mapped.get(function.name_in_build or "")
        lines = lines_of_counters(mapped) if mapped else {}
        records = []
        for instance in self.index.instances(function):
            variant = profile.instance_site[instance]
            for counter, record in enumerate(self.index.records.rows(instance)):
                count, outcome = unsigned(profile.record_count[record]), matching.outcome(record)
                line = None if function.placement.of_line(variant).is_lost else lines.get(counter)
                records.append(Record(counter, variant, count, outcome, line, None, None, (), ()))
        return tuple(records)

    def _inlined(self, function: ProfiledFunction) -> tuple[Record, ...]:
        index, matching, profile = self.index, self._matching, self._matching.profile
        # By the offset of the call, the outcome, the line that the call has moved to, and who is to blame.
        sums: Counter[tuple[int, Outcome, int, str]] = Counter()
        for call in (row for instance in index.instances(function) for row in index.inlinees.rows(instance)):
            site = profile.instance_site[call]
            goal = self._moved_to(function, site, index.function_of(call).row) or 0
            waiting = [(call, [index.function_of(call)])]
            for instance, callees in waiting:
                if self._duplicated[instance] or callees[-1] is function:
                    continue
                below = index.inlinees.rows(instance)
                waiting += [(row, [*callees, index.function_of(row)]) for row in below]
                for record in index.records.rows(instance):
                    outcome, culprit = matching.outcome(record), matching.culprit(record)
                    is_other = outcome.is_lost and culprit is not function
                    blamed = ("a callee" if culprit in callees else "a caller") * is_other
                    sums[offset_of(site), outcome, goal, blamed] += unsigned(profile.record_count[record])
        # Nearly every callee has some samples of no line, which need no record beside others.
        judged = {at for (at, outcome, *_), n in sums.items() if n and outcome is not Outcome.UNJUDGED}
        return tuple(
            Record(at, 0, count, outcome, line, goal or None, blamed or None, (), (), is_inlined=True)
            for (at, outcome, goal, blamed), count in sorted(sums.items())
            if count and not (outcome is Outcome.UNJUDGED and at in judged)
            if (line := self._line(function, at)) or (outcome.is_lost and not blamed)
        )

    def _moved_to(self, function: ProfiledFunction, location: int, callee: int = ABSENT) -> int | None:
        key, offset = profile_key(location, self._matching.profile.keys, function.traits), offset_of(location)
        place = function.placement.of_call(key, callee)
        is_known = place.lines and function.placement.is_sure(offset, place)
        return self._line(function, place.new_offset(offset)) if is_known else None

    def _line(self, function: ProfiledFunction, offset: int | None) -> int | None:
        has_lines = self._kind.has_lines and any(function.start_lines)
        if offset is None or not (has_lines and function.is_body_line(offset)):
            return None
        return line_at(offset, function.start_lines[0])

    def _call_sites(self, instance: int) -> tuple[CallSite, ...]:
        profile = self._matching.profile
        sites = []
        while (parent := profile.instance_parent[instance]) != ABSENT:
            caller, site = self.index.function_of(parent), profile.instance_site[instance]
            sites.append(CallSite(caller.name, offset_of(site), discriminator_of(site)))
            instance = parent
        return tuple(reversed(sites))


def _callees(block: Block, function: str) -> tuple[str, ...]:
    stacks = ([frame.function for frame in one.stack] for one in block.instructions)
    below = (names[names.index(function) + 1 :] for names in stacks if function in names)
    return tuple(dict.fromkeys(name for names in below for name in names))
