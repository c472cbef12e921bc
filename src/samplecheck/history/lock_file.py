"""The file `PROFILE.lock`. `docs/lock.md` describes its format."""

import hashlib
import os
import shlex
from collections.abc import Iterator
from functools import cache
from typing import Annotated

import msgspec

from samplecheck.errors import SamplecheckError
from samplecheck.files.load import STDIN, load_text
from samplecheck.results.findings import FunctionResult, Shift, Status, Tally
from samplecheck.results.lock import Dropped, Lock, LockedFile
from samplecheck.results.text import raw_text, valid_text

LOCK_VERSION = 1

Count = Annotated[int, msgspec.Meta(ge=0)]


# The counts of a tally in this order, without the zeros at the end.
_Tally = Annotated[tuple[Count, ...], msgspec.Meta(max_length=8)]
_COUNTS = ("matched", "unjudged", "in_doubt", "missing", "shifted", "renamed", "wrong_callee", "presumed")


class _Function(msgspec.Struct, gc=False, omit_defaults=True):
    name: str
    file: Count | None = None
    """An index of the document's `files`."""
    line: Count | None = None
    samples: _Tally = ()
    records: _Tally = ()
    hot: bool = False
    status: Status = Status.FRESH
    cause: str | None = None
    lost_samples: Count = 0
    samples_in_doubt: Count = 0
    shifts: tuple[Shift, ...] = ()


class _File(msgspec.Struct, omit_defaults=True):
    path: str
    digest: str = ""
    """Empty for one that is outside the source."""
    lines: str = ""


class _Profile(msgspec.Struct):
    digest: str
    fingerprint: str


class _Repair(msgspec.Struct):
    revision: str | None
    dropped: dict[str, tuple[Count, Count]]


class _Versioned(msgspec.Struct):
    lock_version: Count


class _Document(_Versioned):
    checksum: str
    profile: _Profile
    revision: str | None
    compilers: tuple[str, ...]
    repair: _Repair | None
    functions: list[_Function]
    files: list[_File]


def lock_path(profile: str) -> str | None:
    """None for a profile that is no file, and so has nothing beside it."""
    return None if profile == STDIN or profile.startswith(("/dev/", "/proc/")) else f"{profile}.lock"


def renewal(profile: str) -> str:
    return f"run `samplecheck lock {shlex.quote(profile)} TARGET` with the profiled build, in its source"


def read_lock(profile: str) -> Lock | None:
    """The one beside this profile, if there is any."""
    path = lock_path(profile)
    if not path or not os.path.lexists(path):
        return None
    remedy = f"restore it from version control, or {renewal(profile)}"
    text = load_text(path, "the lock", remedy)
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).lock_version) != LOCK_VERSION:
            cause = (
                f"the lock has format version {version}, and this samplecheck reads version {LOCK_VERSION}"
            )
            raise SamplecheckError(cause, remedy="upgrade samplecheck", path=path)
        document = msgspec.json.decode(text, type=_Document)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        cause = "it has a merge conflict" if "\n=======" in text else str(error)
        raise SamplecheckError(f"the lock is damaged: {cause}", remedy=remedy, path=path) from None
    if document.checksum != _checksum(document) or any(
        one.file is not None and one.file >= len(document.files) for one in document.functions
    ):
        raise SamplecheckError("the lock is damaged: its checksum does not fit", remedy=remedy, path=path)
    return _lock_of(document, path)


def _lock_of(document: _Document, path: str) -> Lock:
    # Most functions share their tallies with others.
    tally = cache(lambda counts: Tally(**dict(zip(_COUNTS, counts, strict=False))))
    paths = [raw_text(file.path) for file in document.files]
    functions = tuple(
        FunctionResult(
            raw_text(one.name),
            None if one.file is None else paths[one.file],
            None,
            one.line,
            tally(one.samples),
            tally(one.records),
            one.status,
            one.lost_samples,
            one.hot,
            shifts=one.shifts,
            cause=one.cause,
            samples_in_doubt=one.samples_in_doubt,
        )
        for one in document.functions
    )
    repair = document.repair or _Repair(None, {})
    return Lock(
        path,
        document.profile.digest,
        document.profile.fingerprint,
        document.compilers,
        functions,
        {raw_text(file.path): LockedFile(file.digest, file.lines) for file in document.files if file.digest},
        document.revision,
        document.repair is not None,
        repair.revision,
        {raw_text(name): Dropped(*counts) for name, counts in repair.dropped.items()},
    )


def write_lock(lock: Lock) -> Iterator[bytes]:
    """Each function and each file has a line, in the order of their names."""
    dropped = {valid_text(name): (*lock.dropped[name],) for name in sorted(lock.dropped)}
    paths = sorted({*lock.files, *(function.file for function in lock.functions if function.file)})
    indexes = {path: index for index, path in enumerate(paths)}
    document = _Document(
        LOCK_VERSION,
        "",
        _Profile(lock.profile_digest, lock.profile_fingerprint),
        lock.revision,
        lock.compilers,
        _Repair(lock.repaired_at, dropped) if lock.is_repaired else None,
        sorted(
            (_entry(one, indexes.get(one.file or "")) for one in lock.functions), key=lambda one: one.name
        ),
        [_File(valid_text(path), *lock.files.get(path, ())) for path in paths],
    )
    document.checksum = _checksum(document)
    opening = b"{"
    for key, value in msgspec.structs.asdict(document).items():
        yield opening + b'\n  "%s": ' % key.encode()
        if isinstance(value, list) and value:
            yield b"[\n    " + b",\n    ".join(map(msgspec.json.encode, value)) + b"\n  ]"
        else:
            yield msgspec.json.encode(value)
        opening = b","
    yield b"\n}\n"


def _entry(function: FunctionResult, file: int | None) -> _Function:
    return _Function(
        valid_text(function.name),
        file,
        function.line,
        _counts(function.samples),
        _counts(function.records),
        function.hot,
        function.status,
        function.cause,
        function.lost_samples,
        function.samples_in_doubt,
        function.shifts,
    )


def _counts(tally: Tally) -> _Tally:
    counts = [getattr(tally, name) for name in _COUNTS]
    while counts and not counts[-1]:
        counts.pop()
    return tuple(counts)


def _checksum(document: _Document) -> str:
    """Of the content, so that line ends and spaces do not count."""
    return hashlib.sha256(msgspec.json.encode(msgspec.structs.replace(document, checksum=""))).hexdigest()
