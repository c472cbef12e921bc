"""Lays the matched records of a sample profile over a build whose inlining may differ."""

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.analysis.matching.functions import ProfiledFunctions
from samplecheck.analysis.matching.keys import profile_key, program_key, program_keys
from samplecheck.analysis.matching.outcomes import MATCHED, Outcomes
from samplecheck.analysis.reach.points import Counts, Points, PointTable
from samplecheck.model.location import discriminator_of, line_at, line_offset, offset_of, pack
from samplecheck.model.profile import Profile, add_counts
from samplecheck.model.program import GCC_DISCRIMINATORS, Program
from samplecheck.model.summary import duplicated_instances
from samplecheck.model.tables import ABSENT, ChildTable, Groups, PairTable


class Records:
    """The profile's instances, merged into the contexts that this build has code for.

    A source is a function as the profile knows it, which may be several of the program's. Context
    number N is the out-of-line code of source N. The later contexts are inlined calls.
    """

    def __init__(
        self,
        profile: Profile,
        program: Program,
        estimated: Program,
        functions: ProfiledFunctions,
        outcomes: Outcomes,
    ) -> None:
        self._program = program
        self._estimated_starts: vec[i64] = estimated.function_line
        self._source_of: vec[i64] = vec[i64]([ABSENT] * len(program.function_name))
        self._traits: vec[i64] = vec[i64]()
        # By source and key, over all copies.
        self._pooled = Counts()
        # By context and key. A key whose count is 0 leads to an inlined call.
        self._counts = Counts()
        # Pairs of a row of `_counts` and a source: what is inlined there, and what is called.
        self._inlined = PairTable()
        self._called = PairTable()
        self._merge(profile, self._find_sources(functions), outcomes)

    def _find_sources(self, functions: ProfiledFunctions) -> vec[i64]:
        """For each of the profile's names."""
        of_function = vec[i64]([ABSENT] * len(functions.every))
        for function in functions.every:
            if function.is_profiled and function.definitions and function.placement.rename is None:
                source = self._source_of[function.definitions[0]]
                if source == ABSENT:
                    source = len(self._traits)
                    self._traits = append(self._traits, function.traits)
                for definition in function.definitions:
                    if self._source_of[definition] == ABSENT:
                        self._source_of[definition] = source
                of_function[function.row] = source
        return vec[i64]([of_function[row] for row in functions.rows])

    def _merge(self, profile: Profile, sources: vec[i64], outcomes: Outcomes) -> None:
        names, parents = profile.instance_name, profile.instance_parent
        own = Counts()
        instances, locations = profile.record_instance, profile.record_location
        keys = vec[i64]([ABSENT] * len(instances))
        for record in range(len(instances)):
            source = sources[names[instances[record]]]
            if source != ABSENT and profile.record_count[record] and outcomes.of_record[record] == MATCHED:
                keys[record] = profile_key(locations[record], profile.keys, self._traits[source])
                # Records share a key where the build has no discriminators to tell them apart.
                own.raise_to(instances[record], keys[record], profile.record_count[record])
        is_duplicate = duplicated_instances(profile)
        entries = self._pool(profile, sources, own, is_duplicate)

        records = Groups(own.pairs.first, len(names))
        targets = Groups(vec[i64]([instances[record] for record in profile.target_record]), len(names))
        ever_inlined, ever_called = self._find_calls()
        # The contexts of instance N are those from `starts[N]` up to `starts[N + 1]`.
        contexts = vec[i64]()
        starts = vec[i64]([0] * (len(names) + 1))
        for instance in range(len(names)):
            source, parent = sources[names[instance]], parents[instance]
            if entries[instance]:
                caller = ABSENT if parent == ABSENT else sources[names[parent]]
                is_out_of_line = True
                if caller != ABSENT:
                    key = profile_key(profile.instance_site[instance], profile.keys, self._traits[caller])
                    if ever_inlined.find(caller, source, key) != ABSENT:
                        is_out_of_line = ever_called.find(caller, source, key) != ABSENT
                        for at in range(starts[parent], starts[parent + 1]):
                            call = self._inlined.add(self._counts.add(contexts[at], key, 0), source)
                            contexts = append(contexts, len(self._traits) + call)
                if is_out_of_line and not is_duplicate[instance]:
                    contexts = append(contexts, source)
            starts[instance + 1] = len(contexts)

            for at in range(starts[instance], len(contexts)):
                for row in records.rows(instance):
                    self._counts.add(contexts[at], own.pairs.second[row], own.values[row])
                for target in targets.rows(instance):
                    key, callee = keys[profile.target_record[target]], sources[profile.target_name[target]]
                    if key != ABSENT and callee != ABSENT and profile.target_count[target]:
                        self._called.add(self._counts.add(contexts[at], key, 0), callee)

    def _pool(self, profile: Profile, sources: vec[i64], own: Counts, is_duplicate: vec[bool]) -> vec[i64]:
        """Add up each source's copies. Gives the count of each instance's first covered line, or 0.

        An inlined call covers its line, which may have no code of its own, with that count.
        """
        names, parents = profile.instance_name, profile.instance_parent
        lines = Counts()
        entries = vec[i64]([0] * len(names))
        first_keys = vec[i64]([0] * len(names))
        records = Groups(own.pairs.first, len(names))
        inlinees = Groups(parents, len(names))
        for instance in range(len(names) - 1, -1, -1):
            source = sources[names[instance]]
            if source == ABSENT:
                continue
            first = len(lines.values)
            for row in records.rows(instance):
                lines.raise_to(instance, own.pairs.second[row], own.values[row])
            for inlinee in inlinees.rows(instance):
                key = profile_key(profile.instance_site[inlinee], profile.keys, self._traits[source])
                if entries[inlinee]:
                    lines.raise_to(instance, key, entries[inlinee])
            for row in range(first, len(lines.values)):
                key = lines.pairs.second[row]
                if row == first or key < first_keys[instance]:
                    first_keys[instance], entries[instance] = key, lines.values[row]
                if not is_duplicate[instance]:
                    self._pooled.add(source, key, lines.values[row])
        return entries

    def _find_calls(self) -> tuple[ChildTable, ChildTable]:
        """By caller, callee and key: those that are inlined somewhere, and of them those also called."""
        program, ever_inlined, ever_called = self._program, ChildTable(), ChildTable()
        names = program.function_name
        sources = vec[i64]([ABSENT] * len(program.names))
        for function in range(len(names)):
            if self._source_of[function] != ABSENT:
                sources[names[function]] = self._source_of[function]
        callees = program.call_callee
        for call in range(len(callees)):
            caller = self._source_of[program.call_function[call]]
            if caller != ABSENT and program.call_is_ever_inlined[call] and sources[callees[call]] != ABSENT:
                for key in program_keys(program.call_location[call], self._traits[caller]):
                    ever_inlined.add(caller, sources[callees[call]], key)
                    if not program.call_is_inlined[call]:
                        ever_called.add(caller, sources[callees[call]], key)
        return ever_inlined, ever_called

    def _find(self, counts: Counts, owner: i64, source: i64, location: i64) -> i64:
        traits = self._traits[source]
        if not (traits & GCC_DISCRIMINATORS and discriminator_of(location)):
            return counts.pairs.find(owner, program_key(location, traits))
        for key in program_keys(location, traits):
            row = counts.pairs.find(owner, key)
            if row != ABSENT:
                return row
        return ABSENT

    def _as_profiled(self, function: i64, location: i64) -> i64:
        """Code counts its offsets from the estimated start line, which each profile corrects for itself."""
        line = self._estimated_starts[function] + offset_of(location)
        return pack(line_offset(line, self._program.function_line[function]), discriminator_of(location))

    def cover_points(self, points: Points) -> None:
        code = points.code
        sources = vec[i64]([self._source_of[function] for function in code.scope_function])
        if sources[0] == ABSENT:
            return
        # The contexts of scope N are those from `starts[N]` up to `starts[N + 1]`.
        contexts = vec[i64]([sources[0]])
        starts = vec[i64]([0, 1])
        for scope in range(1, len(sources)):
            parent, source = code.scope_parent[scope], sources[scope]
            was_called = False
            for at in range(starts[parent], starts[parent + 1]):
                location = self._as_profiled(code.scope_function[parent], code.scope_location[scope])
                site = self._find(self._counts, contexts[at], sources[parent], location)
                if site == ABSENT or source == ABSENT:
                    continue
                call = self._inlined.find(site, source)
                if call == ABSENT:
                    # Not every profiler records call targets, so a line that ran is taken to have called.
                    was_called = was_called or self._counts.values[site] != 0
                else:
                    contexts = append(contexts, len(self._traits) + call)
                    was_called = was_called or self._called.find(site, source) != ABSENT
            if was_called:
                contexts = append(contexts, source)
            starts = append(starts, len(contexts))

        scopes, locations = points.scope, points.location
        for point in range(len(scopes)):
            scope = scopes[point]
            for at in range(starts[scope], starts[scope + 1]):
                location = self._as_profiled(code.scope_function[scope], locations[point])
                row = self._find(self._counts, contexts[at], sources[scope], location)
                if row != ABSENT:
                    points.add_count(point, self._counts.values[row])

    def cover_lines(self, table: PointTable) -> None:
        """A line has the largest count among its keys."""
        program = self._program
        lines = Counts()
        functions, locations = program.site_function, program.site_location
        for site in range(len(functions)):
            function = functions[site]
            source = self._source_of[function]
            if source != ABSENT and (table.function_size[function] or function in table.namesakes):
                row = self._find(self._pooled, source, source, locations[site])
                line = line_at(offset_of(locations[site]), program.function_line[function])
                if row != ABSENT and line:
                    lines.raise_to(function, line, self._pooled.values[row])
        for row in range(len(lines.values)):
            function, line = lines.pairs.first[row], lines.pairs.second[row]
            if function not in table.namesakes:
                table.lines.add(function, line, lines.values[row])
                continue
            for namesake in [function, *table.namesakes[function].values()]:
                if table.lines.pairs.find(namesake, line) != ABSENT:
                    table.lines.add(namesake, line, lines.values[row])

    def cover_functions(self, table: PointTable) -> None:
        """For keys that are no lines. A function has the count of its first covered one."""
        pooled = self._pooled
        rows = Groups(pooled.pairs.first, len(self._traits))
        for function in range(len(self._estimated_starts)):
            if self._source_of[function] != ABSENT:
                keyed = [(pooled.pairs.second[row], row) for row in rows.rows(self._source_of[function])]
                if keyed:
                    count = pooled.values[min(keyed)[1]]
                    for namesake in [function, *table.namesakes.get(function, {}).values()]:
                        table.function_count[namesake] = add_counts(table.function_count[namesake], count)
