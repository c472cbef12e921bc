"""Profiles that are keyed by pseudo-probes.

A probe id takes the place of a line offset, so names, callees and renames are matched as ever.
There is nothing to align: a checksum says whether the ids still mean the same blocks.
"""

from collections.abc import Iterator, Set
from functools import cached_property

from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.comparison import Comparison, MatchOptions
from samplecheck.analysis.matching.evidence.calls import CallEvidence
from samplecheck.analysis.matching.evidence.unproved import doubt_other_versions
from samplecheck.analysis.matching.functions import ProfiledFunction, spread_gaps
from samplecheck.analysis.matching.kinds.lines import pairs_with_calls
from samplecheck.analysis.matching.outlines import Outline, OutlinePair
from samplecheck.analysis.matching.placement import REWRITTEN
from samplecheck.analysis.matching.renames.resemblance import Resemblance
from samplecheck.analysis.matching.renames.similarity import Feature
from samplecheck.errors import SamplecheckError
from samplecheck.model.code import Body, Call
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.location import discriminator_of, is_probe_discriminator, offset_of, pack, probe_id
from samplecheck.model.probes import ProbedFunction, Probes
from samplecheck.model.profile import Profile
from samplecheck.model.program import CALLS_UNLISTED, Program
from samplecheck.model.targets import NO_FILE, Gap

_REBUILD = "with `-fpseudo-probe-for-profiling` (Clang)"
NO_PROBES = Gap(
    "no-probes",
    "the profile is keyed by pseudo-probes, but they were compiled without any",
    f"build every source file {_REBUILD}",
)
_LINK_OVERRIDE_FIRST = (
    "link the strong definition before the weak one, or leave the weak one out, and collect a new profile"
)
DEFAULT_DESCRIBED = Gap(
    "weak-default-checksum",
    "the linker kept the probe checksum of a weak definition that they override",
    _LINK_OVERRIDE_FIRST,
)
_ANY_PROBE = 1 << 31
# A checksum holds the number of edges of the control flow, in these bits.
_EDGES_SHIFT = 34
_EDGES_MASK = 0x3FFF


def read_probes(profile: Profile, program: Program) -> Probes:
    probes = Probes()
    for read in program.probe_readers:
        read(probes)
    if not probes.functions and not probes.of_defaults:
        raise SamplecheckError(
            "the profile is keyed by pseudo-probes, but the targets have none",
            remedy=f"build {_REBUILD}, and check the program before it is stripped",
            path=profile.path,
        )
    return probes


class ProbeComparison(Comparison):
    def __init__(self, profile: Profile, program: Program, options: MatchOptions) -> None:
        self._probes = read_probes(profile, program)
        super().__init__(profile, _keyed_by_probes(program, self._probes), options)
        # Ids count from 1.
        self._last_ids: dict[ProfiledFunction, int] = {}
        self._checksums: dict[ProfiledFunction, set[int]] = {}
        self._compare_checksums()
        self._warn_of_defaults()
        if not options.trusts_estimates:
            doubt_other_versions(self)
        spread_gaps(profile, self.program, self.functions)

    def has_key(self, function: ProfiledFunction, location: int) -> bool:
        return 0 < offset_of(location) <= self._last_ids.get(function, 0)

    @cached_property
    def resemblance(self) -> Resemblance:
        return _ChecksumResemblance(self)

    def checksums(self, function: ProfiledFunction) -> Set[int]:
        return self._checksums.get(function, set())

    def checksums_in_build(self, name: str) -> Set[int]:
        return self._probes.functions.get(name, ProbedFunction()).checksums

    def suspects(self) -> list[ProfiledFunction]:
        return self.binder.judgeable(self.keys.suspects(self.has_key))

    def align(self, functions: list[ProfiledFunction], among: int) -> list[OutlinePair]:
        """Where the checksum changed, an inlined callee keeps its samples only if its id still calls it."""
        pairs = pairs_with_calls(self, functions)
        for pair in pairs:
            for probe, line in pair.profiled.lines.items() if pair.proposal.checksum_changed else ():
                if line.callees.keys().isdisjoint(pair.code.callees_on(probe)):
                    pair.proposal.moves[probe] = REWRITTEN
        return pairs

    def follow_calls(self, pairs: list[OutlinePair]) -> None:
        CallEvidence(self).propose(pairs)

    def _compare_checksums(self) -> None:
        """Tell each function whether its control flow is the same, and note which ids it has."""
        profile, view = self.profile, self.program
        for name, checksum in zip(profile.instance_name, profile.instance_checksum, strict=True):
            if checksum:
                self._checksums.setdefault(self.functions.of_name(name), set()).add(checksum)
        last_calls: dict[int, int] = {}
        for definition, location in zip(view.site_function, view.site_location, strict=True):
            last_calls[definition] = max(last_calls.get(definition, 0), offset_of(location))
        for function in self.functions.every:
            for definition in function.definitions[:1]:
                if probed := self._probes.functions.get(view.name_of(definition)):
                    if not self.checksums(function) <= probed.checksums:
                        self.proposal(function).checksum_changed = True
                        continue
                    # The compiler reads the profile before it optimises, when no id is missing yet.
                    last = max(probed.last_probe, last_calls.get(definition, 0))
                    if not last or not view.function_line[definition]:
                        last = _ANY_PROBE  # without debug information, calls have no probes
                    self._last_ids[function] = last

    def _warn_of_defaults(self) -> None:
        """A linker keeps the first descriptor of a name, so a new profile would mismatch as well."""
        defaults = self._probes.of_defaults
        changed = (function for function, proposal in self.proposals.items() if proposal.checksum_changed)
        if names := [f.name for f in changed if self.checksums(f) & defaults.get(f.name, set())]:
            message = f"the profile has the checksum of the overridden weak definition of {names[0]}"
            named = tuple(names[:FUNCTIONS_NAMED])
            self.warnings.append(Diagnostic(DEFAULT_DESCRIBED.code, message, _LINK_OVERRIDE_FIRST, 0, named))


def _keyed_by_probes(program: Program, probes: Probes) -> Program:
    """Each call is at the id of its probe. It gains the functions that only their probes tell of."""
    view = program.without_sites()
    described = set(map(program.name_of, range(len(program.function_name))))
    for name in probes.functions:
        if name not in described:
            view.add_function(view.names.add(name), 0, NO_FILE, CALLS_UNLISTED)
    unprobed = (name for name in (*program.gaps, *described) if name not in probes.functions)
    view.gaps = {name: DEFAULT_DESCRIBED if name in probes.of_defaults else NO_PROBES for name in unprobed}
    view.blind_spot = None
    for function in range(len(view.function_name)):
        if probed := probes.functions.get(view.name_of(function)):
            for probe, callee in sorted(probed.inlined):
                view.add_call(function, pack(probe, 0), view.names.add(callee), True)
    for call, function in enumerate(program.call_function):
        raw = discriminator_of(program.call_location[call])
        if is_probe_discriminator(raw) and program.name_of(function) in probes.functions:
            location = pack(probe_id(raw), 0)
            view.add_call(function, location, program.call_callee[call], program.call_is_inlined[call])
    view.bodies = [_CallsByProbe(body) for body in program.bodies]
    return view


class _ChecksumResemblance(Resemblance):
    """Ids say nothing about a function's shape, but its checksum does."""

    def __init__(self, comparison: ProbeComparison) -> None:
        super().__init__(comparison.binder, comparison.outlines)
        self._comparison = comparison

    def _shape(
        self, outline: Outline, function: ProfiledFunction, name_in_build: str | None
    ) -> Iterator[Feature]:
        comparison = self._comparison
        for checksum in (
            comparison.checksums_in_build(name_in_build) if name_in_build else comparison.checksums(function)
        ):
            edges = checksum >> _EDGES_SHIFT & _EDGES_MASK
            yield from (
                (checksum, share) for share in range(min(edges // 2 + 1, tuning.LARGEST_CHECKSUM_WEIGHT))
            )

    def _has_same_shape(self, pair: OutlinePair) -> bool:
        return not pair.proposal.checksum_changed


class _CallsByProbe(Body):
    def __init__(self, body: Body) -> None:
        self._body = body

    def calls(self) -> list[Call]:
        found = []
        for frame, callee in self._body.calls():
            if frame and is_probe_discriminator(frame.discriminator):
                line = frame.start_line + probe_id(frame.discriminator)
                found.append(Call(frame._replace(line=line, discriminator=0), callee))
        return found
