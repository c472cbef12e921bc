"""The tables of a program as plain values, so that one process can hand them to another."""

from typing import NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.program import ANY_CALLEE, Program
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import SourceFile


class Part(NamedTuple):
    """The columns of `Program`, under the same names."""

    names: list[str]
    function_name: list[int]
    function_line: list[int]
    function_file: list[SourceFile]
    function_traits: list[int]
    function_host: list[int]
    site_function: list[int]
    site_location: list[int]
    call_site: list[int]
    call_callee: list[int]
    call_is_inlined: list[bool]
    call_is_ever_inlined: list[bool]


def export(program: Program) -> Part:
    return Part(
        program.names.texts,
        list(program.function_name),
        list(program.function_line),
        program.function_file,
        list(program.function_traits),
        list(program.function_host),
        list(program.site_function),
        list(program.site_location),
        list(program.call_site),
        list(program.call_callee),
        list(program.call_is_inlined),
        list(program.call_is_ever_inlined),
    )


def absorb(program: Program, part: Part) -> list[int]:
    """Add all but the bodies, as if they had been read here. Return the new row of each function."""
    names = vec[i64]([program.names.add(name) for name in part.names])
    functions: list[int] = []
    for name, line, file, traits in zip(
        part.function_name, part.function_line, part.function_file, part.function_traits, strict=True
    ):
        functions.append(program.add_function(names[name], line, file, traits))
    sites = vec[i64]([ABSENT] * len(part.site_function))
    for site in range(len(sites)):
        sites[site] = program.add_site(functions[part.site_function[site]], part.site_location[site])
    for call in range(len(part.call_site)):
        site_row = sites[part.call_site[call]]
        callee = part.call_callee[call]
        callee_row = ANY_CALLEE if callee == ANY_CALLEE else names[callee]
        program.add_call_at(site_row, callee_row, part.call_is_inlined[call])
        if part.call_is_ever_inlined[call] != part.call_is_inlined[call]:
            program.add_call_at(site_row, callee_row, True)
    return functions


def absorb_hosts(program: Program, part: Part, functions: list[int], bodies: list[int]) -> None:
    """`functions` and `bodies` give the new row of each of the part's."""
    for function in range(len(functions)):
        host = part.function_host[function]
        if host != ABSENT:
            program.add_inlined_copy(functions[function], bodies[host])
