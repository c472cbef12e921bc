"""The tables of a program as plain values, so that one process can hand them to another."""

from typing import NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.program import ANY_CALLEE, Program
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import SourceFile


class Part(NamedTuple):
    """The columns of `Program`, under the same names. As bytes, numbers cross ten times as quickly."""

    names: list[str]
    function_name: bytes
    function_line: bytes
    function_file: list[SourceFile]
    function_traits: bytes
    function_host: bytes
    site_function: bytes
    site_location: bytes
    call_function: bytes
    call_location: bytes
    call_callee: bytes
    call_is_inlined: list[bool]
    call_is_ever_inlined: list[bool]


def export(program: Program) -> Part:
    return Part(
        program.names.texts,
        _packed(program.function_name),
        _packed(program.function_line),
        program.function_file,
        _packed(program.function_traits),
        _packed(program.function_host),
        _packed(program.site_function),
        _packed(program.site_location),
        _packed(program.call_function),
        _packed(program.call_location),
        _packed(program.call_callee),
        list(program.call_is_inlined),
        list(program.call_is_ever_inlined),
    )


def _packed(column: vec[i64]) -> bytes:
    return memoryview(column).tobytes()


def _column(packed: bytes) -> vec[i64]:
    return vec[i64](memoryview(packed).cast("q"))


def absorb(program: Program, part: Part) -> vec[i64]:
    """Add all but the bodies, as if they had been read here. Return the new row of each function."""
    names = vec[i64]([program.names.add(name) for name in part.names])
    functions, lines, traits = (
        _column(part.function_name),
        _column(part.function_line),
        _column(part.function_traits),
    )
    for row in range(len(functions)):
        functions[row] = program.add_function(
            names[functions[row]], lines[row], part.function_file[row], traits[row]
        )
    owners, locations = _column(part.site_function), _column(part.site_location)
    for site in range(len(owners)):
        program.add_site(functions[owners[site]], locations[site])
    owners, locations, callees = (
        _column(part.call_function),
        _column(part.call_location),
        _column(part.call_callee),
    )
    for call in range(len(owners)):
        caller = functions[owners[call]]
        callee = ANY_CALLEE if callees[call] == ANY_CALLEE else names[callees[call]]
        program.add_call(caller, locations[call], callee, part.call_is_inlined[call])
        if part.call_is_ever_inlined[call] != part.call_is_inlined[call]:
            program.add_call(caller, locations[call], callee, True)
    return functions


def absorb_hosts(program: Program, part: Part, functions: vec[i64], bodies: list[int]) -> None:
    """`functions` and `bodies` give the new row of each of the part's."""
    hosts = _column(part.function_host)
    for function in range(len(functions)):
        if hosts[function] != ABSENT:
            program.add_inlined_copy(functions[function], bodies[hosts[function]])
