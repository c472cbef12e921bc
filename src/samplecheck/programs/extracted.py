"""Gives a function back the lines that hot/cold splitting or partial inlining took out of it."""

from samplecheck.model.location import discriminator_of, line_offset, offset_of, pack
from samplecheck.model.names.suffixes import is_extracted, source_name
from samplecheck.model.program import Program


def rejoin_extracted(program: Program) -> None:
    """A part starts on line 0, so its offsets are the lines themselves. It stays a function too."""
    texts = program.names.texts
    origins = {
        row: program.names.find(source_name(name))
        for row, name in enumerate(texts)
        if "." in name and is_extracted(name)
    }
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

    copies: dict[int, list[int]] = {}
    for site in range(len(program.site_function)):
        location = program.site_location[site]
        for whole in wholes.get(program.site_function[site], ()) if offset_of(location) else ():
            key = pack(line_offset(offset_of(location), starts[whole]), discriminator_of(location))
            copies.setdefault(site, []).append(program.add_site(whole, key))
    for call in range(len(program.call_site)):
        for site in copies.get(program.call_site[call], ()):
            program.add_call_at(site, program.call_callee[call], program.call_is_inlined[call])
