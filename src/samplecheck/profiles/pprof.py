"""Go's pprof profiles. The reader refuses what Go's compiler refuses."""

from array import array
from collections.abc import Set
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.cursor import Cursor
from samplecheck.model.causes import NO_START_LINE
from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.edges import profile_of
from samplecheck.model.profile import MAX_INLINE_DEPTH, Profile
from samplecheck.model.stacks import StackFrame, StackFunction, StackLocation, Stacks
from samplecheck.model.tables import decode_name, encode_name
from samplecheck.results.check import Reason
from samplecheck.results.text import counted

_CPU_COLUMNS = ("samples/count", "cpu/nanoseconds")
_HOW_TO_COLLECT = (
    "collect a CPU profile with `runtime/pprof`, `/debug/pprof/profile` or `go test -cpuprofile`"
)
_NAMELESS = 0
_LONGEST_NAME = 1 << 16
# Go counts lines in far fewer bits.
_LINE_RANGE = range(-(1 << 31), 1 << 31)

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {"signed": _Field.TYPE_INT64, "id": _Field.TYPE_UINT64, "bytes": _Field.TYPE_BYTES}
# The fields of the protocol buffer that matter here; `protobuf` carries the others along unread.
# By message and field: its number, and its type, which is in a list if it repeats.
# Names, files, kinds and units are indexes into `strings`.
_MESSAGES: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Profile": {
        "columns": (1, ["Column"]),
        "samples": (2, ["Sample"]),
        "locations": (4, ["Location"]),
        "functions": (5, ["Function"]),
        "strings": (6, ["bytes"]),
    },
    "Column": {"kind": (1, "signed"), "unit": (2, "signed")},
    "Sample": {"stack": (1, ["id"]), "values": (2, ["signed"])},
    "Location": {"id": (1, "id"), "address": (3, "id"), "frames": (4, ["Frame"])},
    "Frame": {"function": (1, "id"), "line": (2, "signed")},
    "Function": {
        "id": (1, "id"),
        "name": (2, "signed"),
        "symbol": (3, "signed"),
        "file": (4, "signed"),
        "start_line": (5, "signed"),
    },
}
_WIRE_TYPE_MASK = 7
_HAS_LENGTH = 2


def read_pprof(data: bytes, path: str) -> Profile:
    message = decode(data)
    strings = dict(enumerate(map(decode_name, message.strings)))
    if strings.get(0) != "":
        cause = "the table of strings is absent, or does not start with the empty one"
        raise MalformedError(cause, "string 0")
    column = _weight_column(message, strings, path)
    functions = _functions(message, strings)
    stacks = Stacks(functions, _locations(message, functions), [], data)
    _add_samples(message, column, stacks, path)
    profile = profile_of(stacks, path, "pprof")
    profile.warnings += _without_start_lines(stacks)
    return profile


def _without_start_lines(stacks: Stacks) -> list[Diagnostic]:
    """The compiler refuses a profile that has none. Where some are absent, it takes lines for offsets."""
    ids = {function for top in stacks.tops for at in top for function, _ in stacks.locations[at].frames}
    functions = [stacks.functions[number] for number in ids]
    if functions and not any(function.start_line for function in functions):
        cause = "the profile does not say on which line its functions start, so Go's compiler refuses it"
        return [Diagnostic(Reason.UNREADABLE, cause, NO_START_LINE.remedy)]
    names = sorted({name for name, start_line, file in functions if not start_line and file.endswith(".go")})
    message = (
        f"the profile lacks the start line of {counted(len(names), 'function')}, whose calls are then lost"
    )
    found = Diagnostic(
        NO_START_LINE.code, message, NO_START_LINE.remedy, functions=tuple(names[:FUNCTIONS_NAMED])
    )
    return [found] if names else []


def _text(strings: dict[int, str], index: int, position: str) -> str:
    if index not in strings:
        raise MalformedError(f"there is no string {index}", position)
    return strings[index]


def _weight_column(message: Any, strings: dict[int, str], path: str) -> int:
    columns = [
        "/".join(_text(strings, index, f"sample type {number}") for index in (column.kind, column.unit))
        for number, column in enumerate(message.columns, 1)
    ]
    for number, column in enumerate(columns):
        if column in _CPU_COLUMNS:
            return number
    what = "a heap profile" if "inuse_space/bytes" in columns else "not a CPU profile"
    raise SamplecheckError(
        f"this is {what}: it counts {', '.join(columns[:4]) or 'nothing'}, "
        f"and Go's compiler needs {' or '.join(_CPU_COLUMNS)}",
        remedy=_HOW_TO_COLLECT,
        path=path,
    )


def _functions(message: Any, strings: dict[int, str]) -> dict[int, StackFunction]:
    functions = {_NAMELESS: StackFunction("", 0)}
    for one in message.functions:
        position = f"function {one.id}"
        if one.id in functions:
            raise MalformedError("the id is 0 or is used twice", position)
        if one.start_line not in _LINE_RANGE:
            raise MalformedError(f"there cannot be a line {one.start_line}", position)
        name, file = _text(strings, one.name, position), _text(strings, one.file, position)
        if max(len(name), len(file)) > _LONGEST_NAME:
            raise MalformedError(f"its name or file has more than {_LONGEST_NAME:,} characters", position)
        functions[one.id] = StackFunction(name, one.start_line, file)
    return functions


def _locations(message: Any, functions: dict[int, StackFunction]) -> dict[int, StackLocation]:
    locations: dict[int, StackLocation] = {}
    for one in message.locations:
        position = f"location {one.id}"
        if not one.id or one.id in locations:
            raise MalformedError("the id is 0 or is used twice", position)
        frames = [StackFrame(frame.function, frame.line if frame.function else 0) for frame in one.frames]
        if len(frames) > MAX_INLINE_DEPTH:
            raise MalformedError(f"inlined calls nest more than {MAX_INLINE_DEPTH} deep", position)
        for function, line in frames:
            if function not in functions:
                raise MalformedError(f"there is no function {function}", position)
            if line not in _LINE_RANGE:
                raise MalformedError(f"there cannot be a line {line}", position)
        locations[one.id] = StackLocation(one.address, frames or [StackFrame(_NAMELESS, 0)])
    return locations


def _add_samples(message: Any, column: int, stacks: Stacks, path: str) -> None:
    known, columns = set(stacks.locations), len(message.columns)
    for number, sample in enumerate(message.samples, 1):
        stack, values = sample.stack[:], sample.values
        if len(values) != columns:
            raise MalformedError(f"it has {len(values)} values for {columns} types", f"sample {number}")
        if not known.issuperset(stack):
            raise MalformedError(f"there is no location {min(set(stack) - known)}", f"sample {number}")
        if values[column] < 0:
            raise SamplecheckError(
                "its weight is negative, as in the difference of two profiles",
                remedy="pass a profile as it was collected, or a sum of such",
                path=path,
                position=f"sample {number}",
            )
        stacks.samples.append((array("Q", stack), values[column]))


def write_pprof(stacks: Stacks) -> list[bytes]:
    message = decode(stacks.encoded) if stacks.encoded else _bare_message(stacks)

    def string(text: str, known: int) -> int:
        """Other fields may share the old string."""
        if encode_name(text) == message.strings[known]:
            return known
        message.strings.append(encode_name(text))
        return len(message.strings) - 1

    for function in _with_ids(message.functions, stacks.functions.keys() - {_NAMELESS}):
        name, function.start_line, file = stacks.functions[function.id]
        is_symbol = function.symbol == function.name
        function.name, function.file = string(name, function.name), string(file, function.file)
        function.symbol = function.name if is_symbol else function.symbol
    for location in _with_ids(message.locations, stacks.locations.keys()):
        location.address, frames = stacks.locations[location.id]
        del location.frames[len(frames) :]
        for index, now in enumerate(frames):
            if now.function:
                frame = location.frames[index] if index < len(location.frames) else location.frames.add()
                frame.function, frame.line = now
    for sample, (stack, _) in zip(message.samples, stacks.samples, strict=True):
        sample.stack[:] = stack
    return [message.SerializeToString()]


def _with_ids(entries: Any, ids: Set[int]) -> Any:
    """Those that stay keep their order and their other fields."""
    for index in reversed([index for index, entry in enumerate(entries) if entry.id not in ids]):
        del entries[index]
    for number in sorted(ids - {entry.id for entry in entries}):
        entries.add(id=number)
    return entries


def _bare_message(stacks: Stacks) -> Any:
    """For edges that came as text, which `go build` does not take. It has only their weights so far."""
    message = decode(b"")
    message.strings.extend([b"", b"samples", b"count"])
    message.columns.add(kind=1, unit=2)
    for _, weight in stacks.samples:
        message.samples.add(values=[weight])
    return message


@cache
def _profile_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="pprof", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            label = _Field.LABEL_OPTIONAL if isinstance(kind, str) else _Field.LABEL_REPEATED
            field = message.field.add(name=field_name, number=number, label=label)
            element = kind if isinstance(kind, str) else kind[0]
            field.type = _SCALARS.get(element, _Field.TYPE_MESSAGE)
            if element not in _SCALARS:
                field.type_name = f".{element}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Profile"))


def decode(data: bytes) -> Any:
    try:
        return _profile_class().FromString(data)
    except DecodeError:
        raise _damage(data) from None


def _damage(data: bytes) -> MalformedError:
    """`protobuf` does not say where it stopped, so it is given one field at a time."""
    cursor, start = Cursor(data, ""), 0
    try:
        while cursor.remaining():
            start = cursor.tell()
            tag, value = cursor.uleb(), cursor.uleb()
            cursor.skip(value if tag & _WIRE_TYPE_MASK == _HAS_LENGTH else 0)
            _profile_class().FromString(data[start : cursor.tell()])
    except MalformedError as error:
        return error
    except DecodeError:
        pass
    return MalformedError("a field of the pprof profile cannot be decoded", f"offset {start:#x}")
