"""From a `Profile` to the bytes of a file."""

from collections.abc import Iterable

from samplecheck.errors import SamplecheckError
from samplecheck.files.compression import compressing
from samplecheck.files.kinds import FileKind, FileRole
from samplecheck.model.profile import Profile
from samplecheck.profiles.formats import PROFILE_FORMATS
from samplecheck.profiles.gcov.layout import LLVM_VERSION
from samplecheck.profiles.gcov.write import write_gcov
from samplecheck.profiles.llvm_binary.assemble import write_compact, write_extbinary, write_raw
from samplecheck.profiles.llvm_text.write import write_text
from samplecheck.profiles.obstacles import find_obstacle

_GCOV_VERSIONS = {"gcov1": "1", "gcov2": "2", "gcov3": "3", "gcov704": LLVM_VERSION}
_WRAPPERS = {kind.name.lower(): kind for kind in FileKind if kind.role is FileRole.WRAPPER}


def write_profile(profile: Profile, format: str | None = None) -> Iterable[bytes]:
    """`format` is one of `PROFILE_FORMATS`, or None for that of the input with the compression around it.

    A refusal is raised at once, not while the result is consumed.
    """
    require_writable(profile, format)
    pieces: Iterable[bytes]
    match _resolve(profile, format):
        case "pprof", _ if profile.stacks:
            from samplecheck.profiles.pprof.write import write_pprof

            pieces = write_pprof(profile.stacks)
        case "text", _:
            pieces = write_text(profile)
        case "raw", _:
            pieces = write_raw(profile)
        case "compact", _:
            pieces = write_compact(profile)
        case "extbinary", _:
            pieces = write_extbinary(profile)
        case _, version:
            pieces = write_gcov(profile, version, format == "gcov3" or "no-timestamps" not in profile.storage)
    for label in reversed(output_format(profile, format)[1]):
        pieces = compressing(_WRAPPERS[label], pieces)
    return pieces


def output_format(profile: Profile, format: str | None) -> tuple[str, tuple[str, ...]]:
    """What `write_profile` writes, as in `gcov2`, and the compression around it."""
    name, version = _resolve(profile, format)
    name = next((word for word, known in _GCOV_VERSIONS.items() if known == version), name)
    return name, () if format else tuple(label for label in profile.storage if label in _WRAPPERS)


def require_writable(profile: Profile, format: str | None = None) -> None:
    """Refuse a format that would lose part of the profile, or that the compiler would misread."""
    if obstacle := find_obstacle(profile, *_resolve(profile, format)):
        raise SamplecheckError(obstacle.cause, remedy=obstacle.remedy, path=profile.path)


def _resolve(profile: Profile, format: str | None) -> tuple[str, str]:
    """As `Profile.format` and `Profile.gcov_version` spell it."""
    if format is None:
        return "pprof" if profile.stacks else profile.format, profile.gcov_version
    if format not in PROFILE_FORMATS:
        raise SamplecheckError(
            f"there is no profile format {format!r}", remedy=f"choose one of {', '.join(PROFILE_FORMATS)}"
        )
    if format.startswith("gcov"):
        return "gcov", _GCOV_VERSIONS.get(format, profile.gcov_version)
    return "raw" if format == "binary" else format, ""
