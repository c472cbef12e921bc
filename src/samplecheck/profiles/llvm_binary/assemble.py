"""Whole raw, compact and extbinary files, out of the parts that `write.py` encodes."""

import struct
import zlib
from collections.abc import Iterator

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.model.profile import SHOULD_BE_INLINED, Keys, Profile
from samplecheck.model.tables import encode_name
from samplecheck.profiles import llvm_binary as layout
from samplecheck.profiles.llvm_binary import SectionType
from samplecheck.profiles.llvm_binary.write import LlvmEncoder, ulebs

_U64 = struct.Struct("<Q")
_TABLE_ENTRY = struct.Struct("<4Q")  # type, flags, offset and size


def write_raw(profile: Profile) -> list[bytes]:
    encoder = LlvmEncoder(profile)
    start = ulebs([layout.RAW_MAGIC, layout.VERSION])
    return [start, encoder.summary(), encoder.names(), encoder.functions(encoder.order.functions)]


def write_compact(profile: Profile) -> list[bytes]:
    encoder = LlvmEncoder(profile)
    rows = encoder.order.functions
    start = ulebs([layout.COMPACT_MAGIC, layout.VERSION]) + encoder.summary() + encoder.hashes(False)
    functions = encoder.functions(rows)
    base = len(start) + _U64.size
    return [start, _U64.pack(base + len(functions)), functions, encoder.offsets(rows, base)]


def write_extbinary(profile: Profile) -> list[bytes]:
    encoder = LlvmEncoder(profile, "vtables" in profile.storage)
    flags = _flags(profile, encoder.order.names)
    sections = []
    for kind, flat, content in _sections(profile, encoder, flags):
        if content and flags[kind] & layout.COMPRESSED:
            packed = zlib.compress(content)
            content = ulebs([len(content), len(packed)]) + packed
        sections.append((kind, flags[kind] | flat, content))

    header = ulebs([layout.EXTBINARY_MAGIC, layout.VERSION]) + _U64.pack(len(sections))
    offset = len(header) + len(sections) * _TABLE_ENTRY.size
    for kind, bits, content in sections:
        header += _TABLE_ENTRY.pack(kind, bits, offset, len(content))
        offset += len(content)
    return [header, *(content for _, _, content in sections)]


def _flags(profile: Profile, names: list[bytes]) -> dict[SectionType, int]:
    """Those of the file that was read, and those that the content needs."""
    flags = {kind: profile.section_flags.get(kind, 0) & ~layout.FLAT for kind in SectionType}
    # Hashes do not show a suffix, so there the file's flag stands.
    if not profile.hashed_names:
        flags[SectionType.NAME_TABLE] &= ~layout.UNIQUE_SUFFIXES
    attributes = set(profile.instance_attributes) - {0}
    has_contexts = len(profile.contexts) > 0
    newly_hashed = profile.hashed_names and not flags[SectionType.NAME_TABLE] & layout.MD5
    for kind, flag, needed in (
        (SectionType.SUMMARY, layout.PARTIAL, profile.partial),
        (SectionType.SUMMARY, layout.FULL_CONTEXT, has_contexts),
        (SectionType.SUMMARY, layout.FLOW_SENSITIVE, profile.keys is Keys.FLOW_SENSITIVE),
        (SectionType.SUMMARY, layout.PRE_INLINED, any(bits & SHOULD_BE_INLINED for bits in attributes)),
        (SectionType.SUMMARY, layout.VTABLES, "vtables" in profile.storage),
        (SectionType.NAME_TABLE, layout.MD5 | layout.FIXED_LENGTH_MD5, newly_hashed),
        (SectionType.NAME_TABLE, layout.UNIQUE_SUFFIXES, any(b".__uniq." in name for name in names)),
        (SectionType.FUNCTION_OFFSETS, layout.ORDERED, has_contexts),
        (SectionType.FUNCTION_METADATA, layout.PROBES, profile.keys is Keys.PROBES),
        (SectionType.FUNCTION_METADATA, layout.ATTRIBUTES, has_contexts or bool(attributes)),
    ):
        if needed:
            flags[kind] |= flag
    return flags


def _sections(
    profile: Profile, encoder: LlvmEncoder, flags: dict[SectionType, int]
) -> Iterator[tuple[SectionType, int, bytes]]:
    """In the order in which LLVM must read them, each with its flat flag."""
    order = encoder.order
    yield SectionType.SUMMARY, 0, encoder.summary()
    fixed_length = bool(flags[SectionType.NAME_TABLE] & layout.FIXED_LENGTH_MD5)
    yield SectionType.NAME_TABLE, 0, encoder.hashes(fixed_length) if profile.hashed_names else encoder.names()

    if "split-layout" in profile.storage:
        groups = {
            0: vec[i64]([row for row in order.functions if len(order.inlinees(row))]),
            layout.FLAT: vec[i64]([row for row in order.functions if not len(order.inlinees(row))]),
        }
    else:
        groups = {0: order.functions}
        yield SectionType.CONTEXT_TABLE, 0, encoder.contexts()
    for flat, rows in groups.items():
        functions = encoder.functions(rows)
        listed = order.functions_by_name if order.has_contexts else rows
        yield SectionType.FUNCTION_OFFSETS, flat, encoder.offsets(listed)
        yield SectionType.FUNCTION_PROFILES, flat, functions

    yield SectionType.SYMBOL_LIST, 0, b"\0".join([*sorted(set(map(encode_name, profile.symbols))), b""])
    metadata = flags[SectionType.FUNCTION_METADATA]
    content = encoder.metadata(bool(metadata & layout.PROBES), bool(metadata & layout.ATTRIBUTES))
    yield SectionType.FUNCTION_METADATA, 0, content
