"""`--rules llvm`: the counts of LLVM's own coverage check, in place of the matcher's.

LLVM says only whether a record was applied, so each function's status still comes from the matcher.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

from samplecheck.analysis.findings import assess as findings
from samplecheck.analysis.findings.causes import diagnostics_of
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.errors import SamplecheckError
from samplecheck.model import causes
from samplecheck.model.code import Cfg, Frame, Instruction, InstructionKind, IrFunction, IrModule
from samplecheck.model.edit import Edits, edit_profile
from samplecheck.model.location import (
    FLOW_SENSITIVE_BASE_MASK,
    OFFSET_MASK,
    base_discriminator,
    is_probe_discriminator,
    line_offset,
    pack,
    probe_base,
)
from samplecheck.model.names.mangling import name_hash
from samplecheck.model.names.suffixes import llvm_lookup_name
from samplecheck.model.profile import Keys, Profile, stored, unsigned
from samplecheck.model.program import Program
from samplecheck.model.summary import COLD_CUTOFF, HOT_CUTOFF, cold_threshold, hot_threshold
from samplecheck.model.tables import ABSENT, Groups
from samplecheck.results.findings import Applied, Findings, FunctionResult, LlvmCounts, Outcome, Tally

# A call that the profile has as inlined weighs 0 and uses no record.
_INLINED_CALL = -2

NOT_APPLIED = causes.Cause(
    "llvm-not-applied",
    "LLVM's loader does not apply some records of {functions}; it leaves some out of a fresh profile too",
    "check without `--rules llvm` to tell drift from what LLVM never applies",
)


class _Loader:
    """How LLVM's loader looks instructions up and counts coverage, with its inlining off."""

    def __init__(self, profile: Profile) -> None:
        self._original = profile
        self._hot_threshold = cache(partial(hot_threshold, profile))
        self._cold_threshold = cache(partial(cold_threshold, profile))
        self.profile = profile = _with_base_keys(profile) if profile.keys is Keys.FLOW_SENSITIVE else profile
        self.records = Groups(profile.record_instance, len(profile.instance_name))
        self._children = Groups(profile.instance_parent, len(profile.instance_name))
        self._call_sites = set(zip(profile.instance_parent, profile.instance_site, strict=True))
        self._keeps_unique = profile.keeps_unique

    def instance_of(self, function: IrFunction) -> int:
        """The top-level instance that LLVM applies to the function, or `ABSENT`."""
        name = self._name(function.symbol, function.suffix_policy)
        instance = ABSENT if name == ABSENT else self.profile.find_top_level(name)
        applies = instance != ABSENT and self.profile.instance_total[instance] != 0 and function.line != 0
        return instance if applies else ABSENT

    def used_records(self, instance: int, cfg: Cfg) -> set[int]:
        found = {self._look_up(instance, one) for block in cfg.blocks for one in block.instructions}
        return found - {ABSENT, _INLINED_CALL}

    def counted_records(self, instance: int, module: IrModule) -> list[int]:
        """The instance's own records and those of its hot inlinees."""
        records: list[int] = []
        pending = [instance]
        while pending:
            instance = pending.pop()
            records.extend(self.records.rows(instance))
            pending.extend(child for child in self._children.rows(instance) if self._is_hot(child, module))
        return records

    def _is_hot(self, inlinee: int, module: IrModule) -> bool:
        total = unsigned(self.profile.instance_total[inlinee])
        if self._original.symbols:
            return total > module.count_thresholds.get(COLD_CUTOFF, self._cold_threshold())
        # With a threshold of 0, LLVM 19 calls a total of 0 hot. LLVM 22 does not.
        return total > 0 and total >= module.count_thresholds.get(HOT_CUTOFF, self._hot_threshold())

    def _look_up(self, instance: int, instruction: Instruction) -> int:
        stack, kind, callee = instruction
        if kind is InstructionKind.SKIPPED:
            return ABSENT
        for depth in range(1, len(stack)):
            instance = self._inlinee(instance, self._key(stack[depth - 1]), stack[depth].function)
            if instance == ABSENT:
                return ABSENT
        key = self._key(stack[-1])
        if kind is InstructionKind.OPAQUE_CALL and (instance, key) in self._call_sites:
            return _INLINED_CALL
        if callee and self._inlinee(instance, key, callee) != ABSENT:
            return _INLINED_CALL
        return self.profile.find_record(instance, key)

    def _inlinee(self, caller: int, site: int, callee: str) -> int:
        name = self._name(callee, "selected")
        return ABSENT if name == ABSENT else self.profile.find_instance(caller, site, name)

    def _key(self, frame: Frame) -> int:
        discriminator = frame.discriminator
        if self.profile.keys is not Keys.FLOW_SENSITIVE:
            decode = probe_base if is_probe_discriminator(discriminator) else base_discriminator
            discriminator = decode(discriminator)
        return pack(line_offset(frame.line, frame.start_line), discriminator)

    def _name(self, symbol: str, policy: str) -> int:
        symbol = llvm_lookup_name(symbol, policy, self._keeps_unique)
        return self.profile.names.find(str(name_hash(symbol)) if self.profile.hashed_names else symbol)


def require_countable(profile: Profile, program: Program) -> None:
    if not profile.kind.is_sampled:
        raise SamplecheckError(
            "--rules llvm counts the records of a sample profile, and this is an instrumentation profile",
            remedy="leave out --rules llvm",
            path=profile.path,
        )
    modules = {module.path for module in program.ir_modules}
    for target in program.targets:
        if target.path not in modules:
            raise SamplecheckError(
                "--rules llvm counts instructions of LLVM IR, and this target is not IR",
                remedy="pass the IR (`clang -emit-llvm`), or leave out --rules llvm",
                path=target.path,
            )
    if profile.keys is Keys.PROBES:
        raise SamplecheckError(
            "--rules llvm counts records by line, and this profile is keyed by pseudo-probes",
            remedy="leave out --rules llvm",
            path=profile.path,
        )


def assess(matching: Matching, left_out: frozenset[str] = frozenset()) -> Findings:
    """The records of the functions that `left_out` names count nowhere."""
    loader_counts = _LoaderCounts(matching)
    usual = findings.assess(matching, left_out)
    gaps = {function.name for function in matching.functions.every if function.gap}
    functions = [loader_counts.recount(result, result.name in gaps) for result in usual.functions]
    functions.sort(key=lambda f: (-f.lost_samples, -f.samples.total, f.name))
    kept = [found for found in usual.diagnostics if found.in_doubt and not gaps.isdisjoint(found.functions)]
    kept += [
        replace(found, samples=0) for found in usual.diagnostics if found.code == causes.WRONG_PROGRAM.code
    ]
    losses = ((f.name, _cause(bool(f.llvm)), f.lost_samples) for f in functions if f.lost_samples)
    return Findings(
        samples=Tally.sum([result.samples for result in functions]),
        records=Tally.sum([result.records for result in functions]),
        functions=tuple(functions),
        diagnostics=(*diagnostics_of(losses), *kept, *matching.warnings, *matching.program.warnings),
    )


class _LoaderCounts:
    """LLVM's counts and each record's outcome, by the top-level function that holds them."""

    def __init__(self, matching: Matching) -> None:
        self._matching = matching
        modules = matching.program.ir_modules
        # Without its own inlining, the loader applies an inlinee only to code that is inlined already.
        has_inlined_code = any(module.has_inlined_code for module in modules)
        keeps_nesting = has_inlined_code and not len(matching.profile.contexts)
        self._loader = _Loader(matching.profile if keeps_nesting else flatten(matching.profile))
        self._profile = self._loader.profile

        self._counts: dict[str, list[LlvmCounts]] = defaultdict(list)
        self._outcomes: dict[int, Outcome] = {}
        for module in modules:
            for function in module.functions:
                instance = self._loader.instance_of(function)
                cfg = None if instance == ABSENT else function.body.cfg()
                if cfg is None:
                    continue
                used = self._loader.used_records(instance, cfg)
                available = self._loader.counted_records(instance, module)
                applied = used.intersection(available)
                records = Applied(len(applied), len(available))
                # LLVM adds the samples of cold inlinees to what it used, but not to what is available.
                samples = Applied(self._samples(used), self._samples(available))
                self._counts[self._name(instance)].append(
                    LlvmCounts(
                        module.path, function.symbol, function.file.path, function.line, records, samples
                    )
                )
                # With several definitions, a record is matched if any of them uses it.
                for record in available:
                    if self._outcomes.get(record) is not Outcome.MATCHED:
                        self._outcomes[record] = Outcome.MATCHED if record in applied else Outcome.MISSING

        self._sample_tallies: dict[str, Counter[str]] = defaultdict(Counter)
        self._record_tallies: dict[str, Counter[str]] = defaultdict(Counter)
        self._tally_records()

    def recount(self, function: FunctionResult, has_gap: bool) -> FunctionResult:
        samples, records = (
            Tally(**counts, in_doubt=counts[Outcome.UNJUDGED] if has_gap else 0)
            for counts in (self._sample_tallies[function.name], self._record_tallies[function.name])
        )
        cause = _cause(bool(self._counts[function.name])).code if samples.lost else None
        return replace(
            function,
            samples=samples,
            records=records,
            lost_samples=samples.lost,
            samples_in_doubt=samples.in_doubt,
            cause=cause,
            explanation=None,
            llvm=tuple(self._counts[function.name]),
        )

    def _tally_records(self) -> None:
        profile = self._profile
        roots: list[int] = []
        for instance, parent in enumerate(profile.instance_parent):
            roots.append(instance if parent == ABSENT else roots[parent])
        for record, instance in enumerate(profile.record_instance):
            root = roots[instance]
            function = self._matching.functions.of_name(profile.instance_name[root])
            outcome = self._outcomes.get(record)
            if outcome is None:
                # LLVM is silent about a function that is gone, which must not pass for a match.
                is_gone = (
                    function.is_missing or function.placement.rename
                ) and function.name not in self._counts
                outcome = Outcome.MISSING if is_gone else Outcome.UNJUDGED
            self._sample_tallies[function.name][outcome] += unsigned(profile.record_count[record])
            self._record_tallies[function.name][outcome] += 1

    def _name(self, instance: int) -> str:
        return self._matching.functions.of_name(self._profile.instance_name[instance]).name

    def _samples(self, records: Iterable[int]) -> int:
        return sum(unsigned(self._profile.record_count[record]) for record in records)


def _cause(is_defined: bool) -> causes.Cause:
    return NOT_APPLIED if is_defined else causes.MISSING


def flatten(profile: Profile) -> Profile:
    """A profile without inlinees, as `llvm-profdata merge --convert-sample-profile-layout=flat` writes it.

    Each inlinee's records go to its own function, and its call site becomes a call.
    The contexts of a context-sensitive profile are only merged: its callers have their calls already.
    """
    flat = Profile(profile.path, profile.format)
    flat.keys, flat.hashed_names, flat.names = profile.keys, profile.hashed_names, profile.names
    flat.name_files, flat.unique_flag = profile.name_files, profile.unique_flag
    parents, names, sites = profile.instance_parent, profile.instance_name, profile.instance_site
    totals = [unsigned(total) for total in profile.instance_total]
    calls: list[tuple[int, int]] = []
    if len(profile.contexts):
        instances = list(dict.fromkeys(profile.contexts))
        # A frame's total includes those of the longer contexts below it.
        for row, parent in enumerate(parents):
            if parent != ABSENT:
                totals[parent] = max(totals[parent] - totals[row], 0)
    else:
        instances = list(range(len(names)))
        estimates = _entry_estimates(profile)
        # LLVM takes call sites in order, which matters where a total would fall below zero.
        for inlinee in sorted((i for i in instances if parents[i] != ABSENT), key=lambda i: sites[i]):
            caller = parents[inlinee]
            rest = max(totals[caller] - unsigned(profile.instance_total[inlinee]), 0)
            totals[caller] = rest + estimates[inlinee]
            calls.append((inlinee, stored(estimates[inlinee])))

    rows = {
        i: flat.add_instance(ABSENT, 0, names[i], stored(totals[i]), profile.instance_head[i])
        for i in instances
    }
    _copy_records(profile, flat, rows)
    for inlinee, count in calls:
        flat.add_target(flat.add_record(rows[parents[inlinee]], sites[inlinee], count), names[inlinee], count)
    if not len(profile.contexts):
        for row, estimate in enumerate(_entry_estimates(flat)):
            flat.instance_head[row] = stored(estimate)
    return flat


def _copy_records(source: Profile, into: Profile, rows: dict[int, int]) -> None:
    """Add the records and call targets of each instance in `rows` to the instance that it maps to."""
    records = zip(source.record_instance, source.record_location, source.record_count, strict=True)
    copies = {
        record: into.add_record(rows[instance], location, count)
        for record, (instance, location, count) in enumerate(records)
        if instance in rows
    }
    for record, name, count in zip(
        source.target_record, source.target_name, source.target_count, strict=True
    ):
        if record in copies:
            into.add_target(copies[record], name, count)


def _entry_estimates(profile: Profile) -> list[int]:
    """How often LLVM takes each instance to be entered: the count at its lowest location."""
    first: dict[int, tuple[int, int]] = {}
    records = zip(profile.record_instance, profile.record_location, profile.record_count, strict=True)
    for instance, location, count in records:
        if instance not in first or location < first[instance][0]:
            first[instance] = location, unsigned(count)

    estimates = [0] * len(profile.instance_name)
    inlined: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for instance in reversed(range(len(estimates))):
        # At one location, the inlinees win over the record.
        counts = dict([first[instance]] if instance in first else []) | inlined.pop(instance, {})
        count = counts[min(counts)] if counts else 0
        estimates[instance] = count or int(profile.instance_total[instance] != 0)
        inlined[profile.instance_parent[instance]][profile.instance_site[instance]] += estimates[instance]
    return estimates


def _with_base_keys(profile: Profile) -> Profile:
    """Before the machine passes, LLVM drops their bits from a flow-sensitive profile's keys."""
    mask = pack(OFFSET_MASK, FLOW_SENSITIVE_BASE_MASK)
    edits = Edits(profile)
    for column in (edits.record_location, edits.instance_site):
        for row, location in enumerate(column):
            column[row] = location & mask
    return edit_profile(profile, edits)
