"""Gives a function back the lines that hot/cold splitting or partial inlining took out of it."""

from collections.abc import Iterator

from samplecheck.model.location import discriminator_of, line_offset, offset_of, pack
from samplecheck.model.names.suffixes import is_extracted, source_name
from samplecheck.model.program import Program


def rejoin_extracted(program: Program) -> None:
    """A part starts on line 0, so its offsets are the lines themselves. It stays a function too."""
    find = program.names.find
    origins = {find(name): find(source_name(name)) for name in program.names.dotted if is_extracted(name)}
    if not origins:
        return
    names, starts = program.function_name, program.function_line
    namesakes: dict[int, list[int]] = {origin: [] for origin in origins.values()}
    for function, name in enumerate(names):
        if name in namesakes and starts[function]:
            namesakes[name].append(function)
    wholes = {
        f: namesakes[origins[name]] for f, name in enumerate(names) if name in origins and not starts[f]
    }

    def places(function: int, location: int) -> Iterator[tuple[int, int]]:
        for whole in wholes.get(function, ()) if offset_of(location) else ():
            yield whole, pack(line_offset(offset_of(location), starts[whole]), discriminator_of(location))

    for site in zip(program.site_function, program.site_location, strict=True):
        for place in places(*site):
            program.add_site(*place)
    for call, site in enumerate(zip(program.call_function, program.call_location, strict=True)):
        for place in places(*site):
            program.add_call(*place, program.call_callee[call], program.call_is_inlined[call])
