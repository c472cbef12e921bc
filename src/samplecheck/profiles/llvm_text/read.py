"""Text profiles as people save and type them: encodings, and what a compiler would make of each quirk."""

import codecs

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.text import decode_text
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import MIXED_CONTEXTS, Profile, unsigned
from samplecheck.model.tables import ABSENT, encode_name
from samplecheck.profiles.llvm_text.mistakes import CUT_OFF_REMEDY, explain
from samplecheck.profiles.llvm_text.scan import TextScanner

# Tools end every line. A larger file was not typed, so a missing last newline means a cut.
_LARGEST_TYPED_SIZE = 4096
# A typed total need not be exact, but it is seldom more than this many times its records.
_TYPED_TOTAL_SLACK = 2


def read_text(data: bytes, path: str) -> Profile:
    profile = Profile(path, "text")
    data = _as_plain_lines(data, profile)
    scanner = TextScanner(profile)
    try:
        scanner.scan(data)
    except MalformedError as error:
        if (
            not scanner.line.endswith(b"\n")
            and len(data) > _LARGEST_TYPED_SIZE
            and len(profile.instance_name)
        ):
            raise SamplecheckError(
                "the file is cut off in the middle of a line",
                remedy=CUT_OFF_REMEDY,
                path=profile.path,
                position=error.position,
            ) from None
        raise explain(error, scanner.line, profile) from None

    if not len(profile.instance_name):
        raise SamplecheckError(
            "the file has only comments and blank lines",
            remedy="add a function, or check the step that wrote the profile",
            path=profile.path,
        )
    if scanner.has_flat_marks:
        profile.storage.append("split-layout")
    if profile.vtables:
        profile.storage.append("vtables")
    if scanner.has_plain_instances and len(profile.contexts):
        profile.omissions.append(MIXED_CONTEXTS)
    _warn_of_quirks(scanner, profile)
    if not data.endswith(b"\n") and (len(data) > _LARGEST_TYPED_SIZE or _ends_before_its_total(profile)):
        profile.warnings.append(
            Diagnostic(
                "profile-cut-off",
                f"{profile.path}: line {scanner.line_number} has no line end, so the file may be cut off",
                f"if the file is complete, end it with a newline; otherwise {CUT_OFF_REMEDY}",
            )
        )
    return profile


def _as_plain_lines(data: bytes, profile: Profile) -> bytes:
    """UTF-8, or any other bytes that ASCII is part of, with lines that end in LF or CRLF."""
    if not data.isascii():  # a round trip of 44 MB would take 0.1 s and two more copies
        saved, data = data, encode_name(decode_text(data))
        resave = "save it as UTF-8 without a byte order mark"
        if saved.startswith(codecs.BOM_UTF8):
            _warn(profile, "the compiler takes the byte order mark for part of the first line", resave)
        elif saved != data:
            _warn(profile, "the file is UTF-16, which the compiler refuses", resave)

    if b"\n" not in data and b"\r" in data.rstrip():
        data = data.replace(b"\r", b"\n")
        _warn(profile, "lines end in a lone CR, which the compiler does not see", "save it with LF line ends")

    nul = data.find(b"\0")
    if nul >= 0:
        line = data.count(b"\n", 0, nul) + 1
        raise MalformedError("a NUL byte is in the text, as after an unfinished write", f"line {line}")
    return data


def _warn_of_quirks(scanner: TextScanner, profile: Profile) -> None:
    quirks = (
        (scanner.trailing_space_line, "ends in white space, which the compiler refuses", "remove it"),
        (
            scanner.early_indent_line,
            "is indented and comes before the first function, so the compiler will not recognise the file",
            "remove the line",
        ),
        (
            scanner.captured_line,
            "belongs to the inlined call above it, although it is not indented further",
            "indent by exactly one space for each level",
        ),
        (
            scanner.overflow_line,
            "brings a repeated count to 2^64, which the compiler refuses",
            "scale the counts down",
        ),
    )
    for line, problem, remedy in quirks:
        if line:
            _warn(profile, f"line {line} {problem}", remedy)
    if profile.hashed_names:
        profile.hashed_names = all(name.isdecimal() for name in profile.names.texts)
    if profile.hashed_names:
        _warn(
            profile,
            "the names are MD5 hashes, which the compiler cannot use in a text profile",
            "give the compiler the binary profile that this text came from",
        )


def _warn(profile: Profile, message: str, remedy: str) -> None:
    profile.warnings.append(Diagnostic("profile-syntax", f"{profile.path}: {message}", remedy))


def _ends_before_its_total(profile: Profile) -> bool:
    """Whether the last header or inlined call, or one around it, promises far more samples than come."""
    records = list(zip(profile.record_instance, profile.record_count, strict=True))
    instance = len(profile.instance_name) - 1
    while instance != ABSENT:
        # What is inlined into it comes after it.
        found = sum(unsigned(count) for owner, count in records if owner >= instance)
        if unsigned(profile.instance_total[instance]) > _TYPED_TOTAL_SLACK * found:
            return True
        instance = profile.instance_parent[instance]
    return False
