"""The text of `go tool preprofile`: a header, then the caller, the callee and two numbers of each edge."""

import re

from samplecheck.errors import SamplecheckError
from samplecheck.files.text import decode_text
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.edges import profile_of
from samplecheck.model.profile import Profile
from samplecheck.model.stacks import CallEdge, StackFrame, StackFunction, StackLocation, Stacks

_HEADER = "GO PREPROFILE V1"
_NUMBERS = re.compile(r"([-+]?[0-9]{1,9})\s+\+?([0-9]{1,18})")
_LINES_OF_AN_EDGE = 3
_REMEDY = "write it again with `go tool preprofile`, or pass the pprof profile that it was made from"
# The text has only offsets, and Go takes a start line of 0 for none. This one leaves room above it.
_START_LINE = 1 << 14


def read_preprocessed(data: bytes, path: str) -> Profile:
    def mistake(cause: str, index: int) -> SamplecheckError:
        return SamplecheckError(cause, remedy=_REMEDY, path=path, position=f"line {index + 1}")

    lines = [line.strip() for line in re.split(r"\r\n?|\n", decode_text(data).rstrip())]
    header = next((index for index, line in enumerate(lines) if line), 0)
    if lines[header] != _HEADER:
        raise mistake(f"the header is not `{_HEADER}`, the only version that is known", header)
    edges: dict[CallEdge, int] = {}
    for first in range(header + 1, len(lines), _LINES_OF_AN_EDGE):
        if first + _LINES_OF_AN_EDGE > len(lines):
            raise mistake("the last edge is cut off", len(lines) - 1)
        caller, callee, numbers = lines[first : first + _LINES_OF_AN_EDGE]
        if not (found := _NUMBERS.fullmatch(numbers)):
            raise mistake("a line offset and a weight must follow the caller and the callee", first + 2)
        if (edge := CallEdge(caller, int(found[1]), callee)) in edges:
            raise mistake("this edge comes twice, which Go's compiler refuses", first)
        edges[edge] = int(found[2])
    profile = profile_of(_stacks(edges), path, "preprofile")
    tidy = "".join(f"{line}\n" for line in lines[header:]).encode("utf-8", "surrogateescape")
    if data.replace(b"\r\n", b"\n") not in (tidy, tidy[:-1]):
        message = "Go's compiler would refuse or misread the profile's encoding, blank lines or spaces"
        profile.warnings.append(Diagnostic("profile-syntax", message, _REMEDY))
    return profile


def _stacks(edges: dict[CallEdge, int]) -> Stacks:
    """Each edge is a stack of two frames, so that a repair can write it as pprof."""
    names = dict.fromkeys(name for edge in edges for name in (edge.caller, edge.callee))
    ids = {name: number for number, name in enumerate(names, 1)}
    stacks = Stacks({ids[name]: StackFunction(name, _START_LINE) for name in ids}, {}, [])
    for edge, weight in edges.items():
        inner, outer = len(stacks.locations) + 1, len(stacks.locations) + 2
        if weight:
            stacks.locations[inner] = StackLocation(inner, [StackFrame(ids[edge.callee], 0)])
            frame = StackFrame(ids[edge.caller], _START_LINE + edge.offset)
            stacks.locations[outer] = StackLocation(outer, [frame])
            stacks.samples.append(((inner, outer), weight))
    return stacks
