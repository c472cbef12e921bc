"""GCC's AutoFDO format, which `create_gcov` writes."""

from typing import NamedTuple

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.cursor import Cursor
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import Keys, Profile
from samplecheck.profiles.gcov import FUNCTIONS_TAG, LLVM_VERSION, MODULES_TAG, NAMES_TAG, SUMMARY_TAG
from samplecheck.profiles.gcov.scan import GcovScanner
from samplecheck.profiles.limits import table_size

_VERSION_OFFSET = 4
_HEADER_SIZE = 12
_SUMMARY_TOTALS_SIZE = 40
_SUMMARY_ENTRY_SIZE = 20


class _Layout(NamedTuple):
    padded_strings: bool = False
    summary_and_files: bool = False
    timestamps: bool = False


_PADDED = _Layout(padded_strings=True)
# The version word does not settle the layout. Version 3 gained timestamps without a new number,
# and autofdo 0.19 writes the layout of version 1 under any.
_LAYOUTS = {
    LLVM_VERSION: (_PADDED,),
    "1": (_PADDED,),
    "2": (_Layout(), _PADDED),
    "3": (_Layout(summary_and_files=True, timestamps=True), _Layout(summary_and_files=True), _PADDED),
}


def read_gcov(data: bytes, path: str) -> Profile:
    word = data[_VERSION_OFFSET : _VERSION_OFFSET + 4]
    version = LLVM_VERSION if word == LLVM_VERSION.encode() else str(int.from_bytes(word, "little"))
    if version not in _LAYOUTS:
        raise SamplecheckError(
            f"the profile has gcov version {version}, and samplecheck reads 1, 2, 3 and {LLVM_VERSION}",
            remedy="write it with `create_gcov --gcov_version=N`",
            path=path,
        )

    failures = []
    for layout in _LAYOUTS[version]:
        cursor = Cursor(data, "")
        try:
            profile = _read(cursor, path, version, layout)
        except MalformedError as error:
            failures.append((cursor.tell(), error))
            continue
        if failures and layout == _PADDED:
            profile.storage.append("early-layout")
            message = f"the file says gcov version {version} but is laid out as version 1, which GCC misreads"
            remedy = "write it with a `create_gcov` newer than autofdo 0.19"
            profile.warnings.append(Diagnostic("gcov-layout", f"{path}: {message}", remedy))
        return profile
    # The layout that got furthest is the likeliest to be the file's.
    raise max(failures, key=lambda failure: failure[0])[1]


def _read(cursor: Cursor, path: str, version: str, layout: _Layout) -> Profile:
    profile = Profile(path, "gcov")
    profile.keys = Keys.GCOV
    profile.gcov_version = version
    scanner = GcovScanner(cursor, profile)
    cursor.skip(_HEADER_SIZE)
    if layout.summary_and_files:
        _expect(cursor, SUMMARY_TAG, "the summary")
        cursor.skip(_SUMMARY_TOTALS_SIZE)
        cursor.skip(table_size(cursor, cursor.u64(), _SUMMARY_ENTRY_SIZE) * _SUMMARY_ENTRY_SIZE)

    # A length follows each tag. Writers get it wrong and readers ignore it.
    _expect(cursor, NAMES_TAG, "the name table")
    cursor.u32()
    scanner.read_names(layout.padded_strings, layout.summary_and_files)
    _expect(cursor, FUNCTIONS_TAG, "the functions")
    cursor.u32()
    scanner.read_functions(layout.timestamps, first_body_wins=version == LLVM_VERSION)
    if layout.summary_and_files and not layout.timestamps:
        profile.storage.append("no-timestamps")
    if cursor.remaining():
        profile.gcov_trailer = cursor.data[cursor.tell() :]
        _expect(cursor, MODULES_TAG, "the end of the functions")
    return profile


def _expect(cursor: Cursor, tag: int, part: str) -> None:
    if cursor.u32() != tag:
        raise cursor.error(f"expected {part}")
