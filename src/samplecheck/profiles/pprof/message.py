"""The fields of pprof's protocol buffer that matter here. `protobuf` carries the others along unread."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import Cursor

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {"signed": _Field.TYPE_INT64, "id": _Field.TYPE_UINT64, "bytes": _Field.TYPE_BYTES}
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
