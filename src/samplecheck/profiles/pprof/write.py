"""Writes pprof: the message that was read, with the names and lines that its stacks have now."""

from typing import Any

from samplecheck.model.stacks import Stacks
from samplecheck.model.tables import encode_name
from samplecheck.profiles.pprof.message import decode


def write_pprof(stacks: Stacks) -> list[bytes]:
    message = decode(stacks.encoded) if stacks.encoded else _bare_message(stacks)
    for function in message.functions:
        name = encode_name(stacks.functions[function.id].name)
        if name != message.strings[function.name]:
            # Other fields may share the old string.
            if function.symbol == function.name:
                function.symbol = len(message.strings)
            function.name = len(message.strings)
            message.strings.append(name)
    for location in message.locations:
        for frame, now in zip(location.frames, stacks.locations[location.id].frames, strict=False):
            if frame.function:
                frame.line = now.line
    return [message.SerializeToString()]


def _bare_message(stacks: Stacks) -> Any:
    """For edges that came as text, which `go build` does not take. It still lacks the names and the lines."""
    message = decode(b"")
    message.strings.extend([b"", b"samples", b"count"])
    message.columns.add(kind=1, unit=2)
    for number, function in stacks.functions.items():
        message.functions.add(id=number, start_line=function.start_line)
    for number, (address, frames) in stacks.locations.items():
        message.locations.add(id=number, address=address, frames=[{"function": f.function} for f in frames])
    for top, weight in stacks.tops.items():
        message.samples.add(stack=top, values=[weight])
    return message
