"""LLVM's three binary encodings: raw, compact and extbinary."""

from typing import NamedTuple

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.compression import inflate
from samplecheck.files.cursor import Cursor
from samplecheck.files.load import MAX_EXPANDED_SIZE
from samplecheck.model.profile import Keys, Profile, Summary, unsigned
from samplecheck.model.summary import HOT_CUTOFF
from samplecheck.model.tables import decode_name
from samplecheck.profiles import llvm_binary as layout
from samplecheck.profiles.limits import table_size
from samplecheck.profiles.llvm_binary import SectionType
from samplecheck.profiles.llvm_binary.scan import LlvmScanner

MAX_SECTIONS = 64


class _Section(NamedTuple):
    type: SectionType
    flags: int
    offset: int
    size: int

    @property
    def name(self) -> str:
        return self.type.name.lower().replace("_", " ")


def read_raw(data: bytes, path: str) -> Profile:
    profile = Profile(path, "raw")
    cursor = _after_version(data, path)
    profile.stored_summary = summary = _read_summary(cursor)
    scanner = LlvmScanner(profile)
    scanner.read_names(cursor)
    functions = scanner.read_functions(cursor, len(data))
    # Nothing else marks the end of this format.
    if summary and functions < summary.functions:
        raise cursor.error(f"the file ends after {functions} of its {summary.functions} functions")
    return profile


def read_compact(data: bytes, path: str) -> Profile:
    profile = Profile(path, "compact")
    cursor = _after_version(data, path)
    profile.stored_summary = _read_summary(cursor)
    scanner = LlvmScanner(profile)
    scanner.read_hashes(cursor, False)
    index_offset = cursor.u64()
    if not cursor.tell() <= index_offset < len(data):
        raise cursor.error("the function index lies outside the file")
    scanner.read_functions(cursor, index_offset)
    for _ in range(2 * table_size(cursor, cursor.uleb(), 2)):
        cursor.uleb()
    return profile


def read_extbinary(data: bytes, path: str) -> Profile:
    profile = Profile(path, "extbinary")
    scanner = LlvmScanner(profile)
    sections = _read_section_table(_after_version(data, path), profile)
    allowance = MAX_EXPANDED_SIZE
    for section in sections:
        cursor = Cursor(data[section.offset : section.offset + section.size], section.name)
        if section.flags & layout.COMPRESSED:
            cursor = _decompress(cursor, allowance)
            allowance -= cursor.size
        _read_section(section, cursor, scanner, profile)
        if cursor.remaining():
            raise cursor.error(f"{cursor.remaining()} bytes are left over")

    if any(section.flags & layout.COMPRESSED for section in sections):
        profile.storage.append("compressed")
    profile.unique_flag = bool(profile.section_flags.get(SectionType.NAME_TABLE, 0) & layout.UNIQUE_SUFFIXES)
    if any(flags & layout.FLAT for flags in profile.section_flags.values()):
        profile.storage.append("split-layout")
    if scanner.has_vtables:
        profile.storage.append("vtables")
    return profile


def _after_version(data: bytes, path: str) -> Cursor:
    cursor = Cursor(data, "")
    cursor.uleb()  # the magic number
    version = cursor.uleb()
    if version != layout.VERSION:
        age = "new" if unsigned(version) > layout.VERSION else "old"
        raise _foreign(path, age, f"it has format version {unsigned(version)}, not {layout.VERSION}")
    return cursor


def _foreign(path: str, age: str, sign: str) -> SamplecheckError:
    return SamplecheckError(
        f"the profile is too {age} for this samplecheck: {sign}",
        remedy="convert it with `llvm-profdata merge --sample --text` from the LLVM that wrote it",
        path=path,
    )


def _read_summary(cursor: Cursor) -> Summary | None:
    """None if it has no entry for the hot cutoff."""
    samples, _largest, _largest_head, records, functions = (unsigned(cursor.uleb()) for _ in range(5))
    summary = None
    for _ in range(table_size(cursor, cursor.uleb(), 3)):
        cutoff, smallest_count, _records = cursor.uleb(), cursor.uleb(), cursor.uleb()
        if summary is None and cutoff >= HOT_CUTOFF:
            summary = Summary(functions, records, samples, unsigned(smallest_count))
    return summary


def _read_section_table(cursor: Cursor, profile: Profile) -> list[_Section]:
    """The sections that have content for us, in the order in which they must be read."""
    count = unsigned(cursor.u64())
    if not 0 < count <= MAX_SECTIONS:
        raise cursor.error(f"the file has {count} sections, not 1 to {MAX_SECTIONS}")
    sections = []
    newest_type = 0
    for _ in range(count):
        number, flags, offset, size = (unsigned(cursor.u64()) for _ in range(4))
        if offset + size > cursor.size:
            cause = f"the file has {cursor.size} bytes, but a section ends at byte {offset + size}"
            raise MalformedError(cause, "section table")
        if number in list(SectionType):
            profile.section_flags[number] = profile.section_flags.get(number, 0) | flags
            if unknown := flags & ~layout.known_flags(SectionType(number)):
                profile.omissions.append(f"the unknown flags {unknown:#x} of section type {number}")
            if size and number != SectionType.FUNCTION_OFFSETS:
                sections.append(_Section(SectionType(number), flags, offset, size))
        elif size:
            profile.omissions.append(f"a section of the unknown type {number}")
            newest_type = max(newest_type, number)
    if not any(section.type is SectionType.SUMMARY for section in sections):
        # A writer that was stopped leaves the table as it reserved it.
        raise MalformedError("the file has no summary section", "section table")
    for section in sections:
        # A flag can change a section's layout, or what its numbers mean.
        if unknown := section.flags & ~layout.known_flags(section.type):
            sign = f"its {section.name} section has the unknown flags {unknown:#x}"
            raise _foreign(profile.path, "new", sign)
    # LLVM keeps the types from this one on for other encodings of the functions.
    first = SectionType.FUNCTION_PROFILES
    if newest_type > first and not any(section.type is first for section in sections):
        sign = f"its functions are in a section of the unknown type {newest_type}"
        raise _foreign(profile.path, "new", sign)
    return sections


def _decompress(cursor: Cursor, allowance: int) -> Cursor:
    size = unsigned(cursor.uleb())
    if size > allowance:
        raise cursor.error(f"the sections expand to more than the limit of {MAX_EXPANDED_SIZE >> 20} MiB")
    return Cursor(inflate(cursor, cursor.uleb(), size), f"{cursor.name} (decompressed)")


def _read_section(section: _Section, cursor: Cursor, scanner: LlvmScanner, profile: Profile) -> None:
    flags = section.flags
    match section.type:
        case SectionType.SUMMARY:
            profile.stored_summary = _read_summary(cursor)
            profile.partial = bool(flags & layout.PARTIAL)
            scanner.keyed_by_context = bool(flags & layout.FULL_CONTEXT)
            scanner.has_vtables = bool(flags & layout.VTABLES)
            if flags & layout.FLOW_SENSITIVE:
                profile.keys = Keys.FLOW_SENSITIVE
        case SectionType.NAME_TABLE if flags & (layout.MD5 | layout.FIXED_LENGTH_MD5):
            scanner.read_hashes(cursor, bool(flags & layout.FIXED_LENGTH_MD5))
        case SectionType.NAME_TABLE:
            scanner.read_names(cursor)
        case SectionType.CONTEXT_TABLE:
            scanner.read_contexts(cursor)
        case SectionType.FUNCTION_PROFILES:
            scanner.read_functions(cursor, cursor.size)
        case SectionType.FUNCTION_METADATA:
            scanner.read_metadata(cursor, bool(flags & layout.PROBES), bool(flags & layout.ATTRIBUTES))
            if flags & layout.PROBES:
                profile.keys = Keys.PROBES
        case SectionType.SYMBOL_LIST:
            table_size(cursor, cursor.data.count(b"\0"), 1)
            profile.symbols = decode_name(cursor.take(cursor.size)).removesuffix("\0").split("\0")
