"""Profiles that are keyed by pseudo-probes.

A probe id takes the place of a line offset, so names, callees and renames are matched as ever.
There is nothing to align: a checksum says whether the ids still mean the same blocks.
"""

from collections.abc import Iterator

from samplecheck.analysis.matching.binding import Binder
from samplecheck.analysis.matching.by_lines import compare_outlines
from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunction
from samplecheck.analysis.matching.gaps import spread_gaps
from samplecheck.analysis.matching.lines.calls import CallJudge
from samplecheck.analysis.matching.lines.drift import DriftFinder
from samplecheck.analysis.matching.lines.outlines import Outline, OutlinePair, Outlines
from samplecheck.analysis.matching.renames.resemblance import Resemblance
from samplecheck.analysis.matching.renames.similarity import Feature
from samplecheck.analysis.matching.scheme import MatchOptions, Scheme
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
# A checksum stands for one feature for every two edges of the control flow that it covers, up to this many.
_LARGEST_CHECKSUM_WEIGHT = 12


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


class ByProbes(Scheme):
    def __init__(self, profile: Profile, program: Program, options: MatchOptions) -> None:
        self._probes = read_probes(profile, program)
        super().__init__(profile, _keyed_by_probes(program, self._probes), options)
        # Ids count from 1.
        self._last_ids: dict[ProfiledFunction, int] = {}
        self._compare_checksums()
        self._warn_of_defaults()
        spread_gaps(profile, self.program, self.functions)

    def has_key(self, function: ProfiledFunction, location: int) -> bool:
        return 0 < offset_of(location) <= self._last_ids.get(function, 0)

    def find_drift(self) -> None:
        drift = _ProbeDriftFinder(self, is_complete=False)
        resemblance = _ProbeResemblance(self.binder, self.outlines, self._probes)
        pairs = compare_outlines(self, drift, resemblance, self.keys.suspects(self.has_key))
        CallJudge(self).judge(pairs, can_move=False)

    def _compare_checksums(self) -> None:
        """Tell each function whether its control flow is the same, and note which ids it has."""
        profile, view = self.profile, self.program
        for name, checksum in zip(profile.instance_name, profile.instance_checksum, strict=True):
            if checksum:
                self.functions.of_name(name).checksums |= {checksum}
        last_calls: dict[int, int] = {}
        for definition, location in zip(view.site_function, view.site_location, strict=True):
            last_calls[definition] = max(last_calls.get(definition, 0), offset_of(location))
        for function in self.functions.every:
            for definition in function.definitions[:1]:
                if probed := self._probes.functions.get(view.name_of(definition)):
                    function.checksum_changed = not function.checksums <= probed.checksums
                    # The compiler reads the profile before it optimises, when no id is missing yet.
                    last = max(probed.last_probe, last_calls.get(definition, 0))
                    if not last or not view.function_line[definition]:
                        last = _ANY_PROBE  # without debug information, calls have no probes
                    self._last_ids[function] = 0 if function.checksum_changed else last

    def _warn_of_defaults(self) -> None:
        """A linker keeps the first descriptor of a name, so a new profile would mismatch as well."""
        defaults = self._probes.of_defaults
        changed = (function for function in self.functions.every if function.checksum_changed)
        if names := [f.name for f in changed if f.checksums & defaults.get(f.name, set())]:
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


class _ProbeResemblance(Resemblance):
    """Ids say nothing about a function's shape, but its checksum does."""

    def __init__(self, binder: Binder, outlines: Outlines, probes: Probes) -> None:
        super().__init__(binder, outlines)
        self._probes = probes

    def _candidate(self, name: str) -> ProfiledFunction:
        candidate = super()._candidate(name)
        candidate.checksums = frozenset(self._probes.functions.get(name, ProbedFunction()).checksums)
        return candidate

    def _shape(self, function: ProfiledFunction, outline: Outline) -> Iterator[Feature]:
        for checksum in function.checksums:
            edges = (checksum >> 32 & 0xFFFF) // 4
            yield from ((checksum, share) for share in range(min(edges // 2 + 1, _LARGEST_CHECKSUM_WEIGHT)))

    def _has_same_shape(self, pair: OutlinePair) -> bool:
        return not pair.function.checksum_changed


class _ProbeDriftFinder(DriftFinder):
    def find_moves(self, pairs: list[OutlinePair], functions: int) -> None:
        """Where the checksum changed, an inlined callee keeps its samples only if its id still calls it."""
        for pair in pairs:
            if pair.function.checksum_changed:
                code = pair.code.lines
                pair.function.moves = {
                    probe: REWRITTEN
                    for probe, line in pair.profiled.lines.items()
                    if probe not in code or line.callees.keys().isdisjoint(code[probe].callees)
                }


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
