"""Profiles that are keyed by pseudo-probes.

A probe id takes the place of a line offset, so names, callees and renames are matched as ever.
There is nothing to align: a checksum says whether the ids still mean the same blocks.
"""

from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunctions
from samplecheck.analysis.matching.lines.drift import DriftFinder, OutlinePair
from samplecheck.errors import SamplecheckError
from samplecheck.model.code import Body, Call
from samplecheck.model.location import discriminator_of, is_probe_discriminator, offset_of, pack, probe_id
from samplecheck.model.probes import Probes
from samplecheck.model.profile import Profile
from samplecheck.model.program import CALLS_UNLISTED, Program
from samplecheck.model.targets import NO_FILE, Gap

_REBUILD = "with `-fpseudo-probe-for-profiling` (Clang)"
NO_PROBES = Gap(
    "no-probes",
    "the profile is keyed by pseudo-probes, but they were compiled without any",
    f"build every source file {_REBUILD}",
)
_ANY_PROBE = 1 << 31


def read_probes(profile: Profile, program: Program) -> Probes:
    probes = Probes()
    for read in program.probe_readers:
        read(probes)
    if not probes.functions:
        raise SamplecheckError(
            "the profile is keyed by pseudo-probes, but the targets have none",
            remedy=f"build {_REBUILD}, and check the program before it is stripped",
            path=profile.path,
        )
    return probes


def keyed_by_probes(program: Program, probes: Probes) -> Program:
    """The same rows of functions, with each call at the id of its probe and no other code.

    `program` gains the functions that only their probes tell of.
    """
    texts = program.names.texts
    described = {texts[name] for name in program.function_name}
    for name in probes.functions:
        if name not in described:
            program.add_function(program.names.add(name), 0, NO_FILE, CALLS_UNLISTED)

    view = Program()
    view.names, view.aliases, view.imports = program.names, program.aliases, program.imports
    view.own_symbols, view.shared_symbols = program.own_symbols, program.shared_symbols
    unprobed = (name for name in (*program.gaps, *described) if name not in probes.functions)
    view.gaps = dict.fromkeys(unprobed, NO_PROBES)
    for function, row in enumerate(program.function_name):
        traits = program.function_traits[function] & CALLS_UNLISTED
        view.add_function(row, program.function_line[function], program.function_file[function], traits)
        if probed := probes.functions.get(texts[row]):
            for probe, callee in sorted(probed.inlined):
                view.add_call(function, pack(probe, 0), view.names.add(callee), True)
    for call, site in enumerate(program.call_site):
        function, raw = program.site_function[site], discriminator_of(program.site_location[site])
        if is_probe_discriminator(raw) and texts[program.function_name[function]] in probes.functions:
            location = pack(probe_id(raw), 0)
            view.add_call(function, location, program.call_callee[call], program.call_is_inlined[call])
    view.function_host, view.body_function = program.function_host, program.body_function
    view.bodies = [_CallsByProbe(body) for body in program.bodies]
    return view


def compare_checksums(profile: Profile, view: Program, probes: Probes, functions: ProfiledFunctions) -> None:
    """Tell each function whether its control flow is the same, and which ids it has."""
    for name, checksum in zip(profile.instance_name, profile.instance_checksum, strict=True):
        if checksum:
            functions.of_name(name).checksums.add(checksum)
    last_calls: dict[int, int] = {}
    for definition, location in zip(view.site_function, view.site_location, strict=True):
        last_calls[definition] = max(last_calls.get(definition, 0), location)
    for function in functions.every:
        for definition in function.definitions[:1]:
            if probed := probes.functions.get(view.names.texts[view.function_name[definition]]):
                function.checksum_changed = not function.checksums <= probed.checksums
                # The compiler reads the profile before it optimises, when no id is missing yet.
                last = max(probed.last_probe, offset_of(last_calls.get(definition, 0)))
                if not last or not view.function_line[definition]:
                    last = _ANY_PROBE  # without debug information, calls have no probes
                function.last_probe = 0 if function.checksum_changed else last


class ProbeDriftFinder(DriftFinder):
    def _drop_foreign_lines(self, pair: OutlinePair) -> None:
        """No probe is foreign, however high its id."""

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


class _CallsByProbe:
    def __init__(self, body: Body) -> None:
        self._body = body

    def calls(self) -> list[Call]:
        found = []
        for stack, callee in self._body.calls():
            if stack and is_probe_discriminator((frame := stack[-1]).discriminator):
                line = frame.start_line + probe_id(frame.discriminator)
                found.append(Call((frame._replace(line=line, discriminator=0),), callee))
        return found

    def cfg(self) -> None:
        return None
