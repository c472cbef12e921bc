"""From a `Profile` to the bytes of a file, unless something would be lost or misread."""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from hashlib import sha256
from itertools import chain

from samplecheck.errors import SamplecheckError
from samplecheck.files.compression import compressing
from samplecheck.files.kinds import FileKind, FileRole
from samplecheck.model.location import OFFSET_MASK
from samplecheck.model.profile import SATURATED, SHOULD_BE_INLINED, Keys, Profile
from samplecheck.model.tables import ABSENT
from samplecheck.profiles import PROFILE_FORMATS
from samplecheck.profiles import llvm_binary as layout
from samplecheck.profiles.gcov import DISCRIMINATOR_MASK, LLVM_VERSION
from samplecheck.profiles.gcov.write import write_gcov
from samplecheck.profiles.llvm_binary import SectionType
from samplecheck.profiles.llvm_binary.assemble import write_compact, write_extbinary, write_raw
from samplecheck.profiles.llvm_text.write import write_text
from samplecheck.profiles.totals import largest_discriminator, largest_offset, totals_are_sums

_LLVM_WRITERS = {"text": write_text, "raw": write_raw, "compact": write_compact, "extbinary": write_extbinary}
_GCOV_VERSIONS = {"gcov1": "1", "gcov2": "2", "gcov3": "3", "gcov704": LLVM_VERSION}
_WRAPPERS = {kind.name.lower(): kind for kind in FileKind if kind.role is FileRole.WRAPPER}

_ENDINGS = {"gzip": ".gz", "xz": ".xz", "bzip2": ".bz2", "zstd": ".zst"}

_HASH_RANGE = 1 << 64

_Obstacle = tuple[str, str]
"""A cause and a remedy."""

_KEEP_FORMAT = "keep the format of the input"
_USE_EXTBINARY = "write it as extbinary"

# What LLVM's text parser would split or take for something else, by the place where a name stands.
_PLAIN_NAME = re.compile(r"[A-Za-z_][\w.$]*", re.ASCII)
_BAD_HEADER = re.compile(r"^[ \t#\[]|\n")
_BAD_FRAME = re.compile(r"[:\n]| @( |$)")
_BAD_INLINEE = re.compile(r"^[ \t0-9]|^vtables |\n")
_BAD_TARGET = re.compile(r"^[ :]|^$|:[0-9]+ |\n")
_BAD_VTABLE = re.compile(r"[\s:]|^$", re.ASCII)


def write_profile(profile: Profile, format: str | None = None) -> Iterable[bytes]:
    """`format` is one of `PROFILE_FORMATS`, or None for that of the input with the compression around it.

    A refusal is raised at once, not while the result is consumed.
    """
    require_writable(profile, format)
    pieces: Iterable[bytes]
    match resolve_format(profile, format):
        case "pprof", _ if profile.stacks:
            from samplecheck.profiles.pprof import write_pprof

            if profile.stacks.tops and not any(one.start_line for one in profile.stacks.functions.values()):
                cause = "the profile has no start lines, without which Go's compiler refuses it"
                raise SamplecheckError(cause, remedy="name a build to take them from", path=profile.path)
            pieces = write_pprof(profile.stacks)
        case name, _ if name in _LLVM_WRITERS:
            pieces = _LLVM_WRITERS[name](profile)
        case _, version:
            pieces = write_gcov(profile, version, format == "gcov3" or "no-timestamps" not in profile.storage)
    for label in reversed(output_format(profile, format)[1]):
        pieces = compressing(_WRAPPERS[label], pieces)
    return pieces


def storage_for(profile: Profile, path: str) -> list[str]:
    """Only Go reads through compression, so that stays only where the file's name asks for it."""
    if profile.stacks:
        return profile.storage
    return [label for label in profile.storage if path.endswith(_ENDINGS.get(label, ""))]


def digest_of_written(profile: Profile, format: str | None, pieces: Iterable[bytes]) -> str:
    """What a reader will give as the digest of these pieces, which `write_profile` made."""
    if output_format(profile, format)[1]:
        plain = copy(profile)
        plain.storage = [label for label in profile.storage if label not in _WRAPPERS]
        pieces = write_profile(plain, format)
    return sha256(b"".join(pieces)).hexdigest()


def as_gcov(profile: Profile, format: str) -> bytes:
    """Leaves out what that version has no place for, such as totals, which `write_profile` would refuse."""
    _refuse(profile, chain(_in_any_format(profile), _in_gcov(profile)))
    return b"".join(write_gcov(profile, _GCOV_VERSIONS[format], True))


def output_format(profile: Profile, format: str | None) -> tuple[str, tuple[str, ...]]:
    """What `write_profile` writes, as in `gcov2`, and the compression around it."""
    name, version = resolve_format(profile, format)
    name = next((word for word, known in _GCOV_VERSIONS.items() if known == version), name)
    wrappers = () if format else tuple(label for label in profile.storage if label in _WRAPPERS)
    # Go reads no other compression.
    return name, ("gzip",) if wrappers and profile.stacks else wrappers


def require_writable(profile: Profile, format: str | None = None) -> None:
    """Refuse a format that would lose part of the profile, or that the compiler would misread."""
    _refuse(profile, _obstacles(profile, *resolve_format(profile, format)))


def resolve_format(profile: Profile, format: str | None) -> tuple[str, str]:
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


def _refuse(profile: Profile, obstacles: Iterable[_Obstacle]) -> None:
    for cause, remedy in obstacles:
        raise SamplecheckError(cause, remedy=remedy, path=profile.path)


def _obstacles(profile: Profile, format: str, gcov_version: str) -> Iterator[_Obstacle]:
    if profile.keys is Keys.CALL_EDGES:
        if format != "pprof":
            yield "`go build` reads only pprof", "leave out --profile-format"
        return
    yield from _in_any_format(profile)
    if lost := [what for what, homes in _features(profile) if format not in homes]:
        yield (f"the {format} format has no place for the profile's {', '.join(lost)}", _USE_EXTBINARY)
    if gcov_version != "3" and (profile.name_files or any(profile.timestamps.values())):
        yield "only gcov version 3 has a place for source files and timestamps", _KEEP_FORMAT
    if (format == "gcov") != (profile.keys is Keys.GCOV) and _largest_discriminator(profile):
        yield "discriminators mean different things in gcov and in LLVM's formats", _KEEP_FORMAT
    if format == "text":
        yield from _in_text(profile)
    elif format == "gcov":
        yield from _in_gcov(profile)
        if not totals_are_sums(profile):
            yield ("gcov has no place for totals that are not the sums of their records", _KEEP_FORMAT)
    else:
        yield from _in_llvm_binary(profile)
    if format == "gcov" and not gcov_version:
        yield (
            "each GCC reads only one gcov version, and the input has none",
            "choose gcov1 up to GCC 11, gcov2 for 12 to 15, or gcov3 from 16",
        )


def _in_any_format(profile: Profile) -> Iterator[_Obstacle]:
    if not profile.kind.is_sampled:
        yield (
            "this is an instrumentation profile, and samplecheck writes only sample profiles",
            "run an instrumented build of the new source",
        )
    if profile.omissions:
        yield (
            f"writing the profile would lose {profile.omissions[0]}",
            "make it again with llvm-profgen, or convert it with `llvm-profdata merge --sample "
            "--convert-sample-profile-layout=flat`",
        )
    if len(profile.contexts) and SATURATED in profile.instance_total:
        yield "the totals of the contexts add up to more than 64 bits hold", "scale the counts down"


def _features(profile: Profile) -> Iterator[tuple[str, tuple[str, ...]]]:
    """What the profile has that not every format holds, with the formats that do."""
    flags = profile.section_flags.get(SectionType.SUMMARY, 0)
    attributes = set(profile.instance_attributes) - {0}
    # In text, only such an attribute says that the profile is pre-inlined.
    shows_pre_inlining = any(bits & SHOULD_BE_INLINED for bits in attributes)
    for what, present, others in (
        ("MD5 names", profile.hashed_names, ("compact",)),
        ("symbol list", profile.symbols, ()),
        ("partial flag", profile.partial, ()),
        ("flow-sensitive flag", profile.keys is Keys.FLOW_SENSITIVE or flags & layout.FLOW_SENSITIVE, ()),
        ("pre-inlined flag", flags & layout.PRE_INLINED and not shows_pre_inlining, ()),
        ("contexts", len(profile.contexts), ("text",)),
        ("probe checksums", profile.keys is Keys.PROBES, ("text",)),
        ("attributes", attributes, ("text",)),
        ("vtable counts", profile.vtables, ("text",)),
        ("split layout", "split-layout" in profile.storage, ("text",)),
    ):
        if present:
            yield what, ("extbinary", *others)


def _in_text(profile: Profile) -> Iterator[_Obstacle]:
    if not len(profile.instance_name):
        yield "no function is left, and LLVM refuses an empty text profile", _USE_EXTBINARY
    texts = profile.names.texts
    unusual = {row for row, name in enumerate(texts) if not _PLAIN_NAME.fullmatch(name)}
    if not unusual:
        return
    places = {(name, _BAD_TARGET) for name in profile.target_name if name in unusual}
    places |= {
        (name, _BAD_VTABLE) for counts in profile.vtables.values() for name in counts if name in unusual
    }
    for name, parent in zip(profile.instance_name, profile.instance_parent, strict=True):
        if name in unusual:
            plain = _BAD_HEADER if parent == ABSENT else _BAD_INLINEE
            places.add((name, _BAD_FRAME if len(profile.contexts) else plain))
    if misread := [texts[name] for name, pattern in places if pattern.search(texts[name])]:
        yield f"LLVM would misread the name {min(misread)!r} in a text profile", _USE_EXTBINARY


def _in_llvm_binary(profile: Profile) -> Iterator[_Obstacle]:
    if largest_offset(profile.record_location) > OFFSET_MASK:
        yield (f"LLVM refuses a line offset above {OFFSET_MASK} in a binary profile", "write it as text")
    if len(profile.contexts) and "split-layout" in profile.storage:
        yield "LLVM cannot read contexts in the split layout", "remove the `!Flat` lines"
    if profile.hashed_names:
        for name in profile.names.texts:
            if not (name.isascii() and name.isdecimal() and len(name) <= 20 and int(name) < _HASH_RANGE):
                yield f"the name {name!r} is no MD5 hash, unlike the others", "correct that name"


def _in_gcov(profile: Profile) -> Iterator[_Obstacle]:
    offset = max(largest_offset(profile.record_location), largest_offset(profile.instance_site))
    if offset > OFFSET_MASK or _largest_discriminator(profile) > DISCRIMINATOR_MASK:
        yield "a line offset or a discriminator exceeds gcov's 16 bits", "write it as text"


def _largest_discriminator(profile: Profile) -> int:
    return max(largest_discriminator(profile.record_location), largest_discriminator(profile.instance_site))
