"""From a path to a `Profile`."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from samplecheck.errors import SamplecheckError, reading
from samplecheck.files.kinds import FileKind, FileRole, identify
from samplecheck.files.load import Source, display_path, load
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
    return for_a_compiler(read_run(path))


def for_a_compiler(profile: Profile | AddressProfile) -> Profile:
    if isinstance(profile, AddressProfile):
        raise SamplecheckError(
            f"the file is {FileKind.ROCPROF_SYS.description}, which no compiler reads",
            remedy="pass it to `samplecheck reach`",
            path=profile.path,
        )
    return profile


def read_run(path: str) -> Profile | AddressProfile:
    """The same, or a profile of addresses."""
    with _short_of_memory(shown := display_path(path)):
        return _parse(load(path), shown)


def read_samples(path: str) -> Profile | AddressProfile | Recording:
    """The same, or what `perf record` wrote."""
    with _short_of_memory(shown := display_path(path)):
        if (source := load(path)).recording is None:
            return _parse(source, shown)
        from samplecheck.profiles.perf.read import read_recording

        return read_recording(source.recording)


def parse_profile(data: bytes, path: str) -> Profile:
    """What a writer has given, as it will be read from its file."""
    return for_a_compiler(_parse(Source(identify(data), data, ()), path))


@contextmanager
def _short_of_memory(path: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise SamplecheckError(
            "there is not enough memory to read the profile", remedy="run with more memory", path=path
        ) from None


def _parse(source: Source, path: str) -> Profile | AddressProfile:
    if source.recording:
        raise source.kind.refusal(path, FileRole.PROFILE)
    with reading(path, "the file is damaged or cut off: copy or generate it again"):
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
    profile.digest = hashlib.sha256(source.data).hexdigest()
    profile.storage = [*source.wrappers, *profile.storage]
    return profile
