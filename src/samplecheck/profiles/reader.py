"""From a path to a `Profile`."""

import hashlib
from typing import cast

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.kinds import FileKind, FileRole, identify
from samplecheck.files.load import Source, display_path, is_piped, load, open_recording
from samplecheck.model.address_profile import AddressProfile
from samplecheck.model.profile import Profile
from samplecheck.model.recording import Recording
from samplecheck.profiles.gcov.read import read_gcov
from samplecheck.profiles.llvm_binary.read import read_compact, read_extbinary, read_raw
from samplecheck.profiles.llvm_text.read import read_text
from samplecheck.profiles.profdata.read import read_indexed, read_proftext

_READERS = {
    FileKind.TEXT_PROFILE: read_text,
    FileKind.TEXT: read_text,  # which then says what is wrong with it
    FileKind.RAW_PROFILE: read_raw,
    FileKind.COMPACT_PROFILE: read_compact,
    FileKind.EXTBINARY_PROFILE: read_extbinary,
    FileKind.GCOV_PROFILE: read_gcov,
    FileKind.PROFDATA: read_indexed,
    FileKind.PROFTEXT: read_proftext,
}


def read_profile(path: str) -> Profile:
    """Read a profile in any format, compressed or not. `-` is standard input."""
    profile = read_run(path)
    if isinstance(profile, AddressProfile):
        raise SamplecheckError(
            f"the file is {FileKind.ROCPROF_SYS.description}, which no compiler reads",
            remedy="pass it to `samplecheck reach`",
            path=profile.path,
        )
    return profile


def read_run(path: str) -> Profile | AddressProfile:
    """The same, or a profile of addresses."""
    shown = display_path(path)
    try:
        return _parse(load(path), shown)
    except MemoryError:
        raise SamplecheckError(
            "there is not enough memory to read the profile", remedy="run with more memory", path=shown
        ) from None


def read_samples(path: str) -> Profile | Recording:
    """A recording, which is never held in memory, or else a profile."""
    from samplecheck.profiles.perf.read import read_recording

    file = open_recording(path)
    if file.kind() is FileKind.PERF_DATA:
        return read_recording(file)
    if not is_piped(path):
        return read_profile(path)
    return parse_profile(file.read(0, file.size), file.path)


def parse_profile(data: bytes, path: str) -> Profile:
    """For one that is in no file. It is not compressed."""
    if (kind := identify(data)) not in (*_READERS, FileKind.PPROF, FileKind.PREPROFILE):
        raise kind.refusal(path, FileRole.PROFILE)
    return cast("Profile", _parse(Source(kind, data, ()), path))


def _parse(source: Source, path: str) -> Profile | AddressProfile:
    try:
        if source.kind is FileKind.ROCPROF_SYS:
            from samplecheck.profiles.rocprof import read_rocprof

            return read_rocprof(source.data, path)
        if source.kind is FileKind.PPROF:
            from samplecheck.profiles.pprof import read_pprof

            profile = read_pprof(source.data, path)
        elif source.kind is FileKind.PREPROFILE:
            from samplecheck.profiles.preprofile import read_preprocessed

            profile = read_preprocessed(source.data, path)
        else:
            profile = _READERS[source.kind](source.data, path)
    except MalformedError as error:
        raise error.in_file(path, "the file is damaged or cut off: copy or generate it again") from None
    profile.digest = hashlib.sha256(source.data).hexdigest()
    profile.storage = [*source.wrappers, *profile.storage]
    return profile
