"""Text profiles as people save and type them: encodings, quirks that a compiler misreads, and mistakes."""

import codecs
import re

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.text import decode_text
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.location import OFFSET_MASK
from samplecheck.model.profile import MAX_CONTEXT_FRAMES, MAX_INLINE_DEPTH, MIXED_CONTEXTS, Profile, unsigned
from samplecheck.model.tables import ABSENT, encode_name
from samplecheck.profiles.llvm_text import scan
from samplecheck.profiles.llvm_text.scan import TextScanner

# Tools end every line. A larger file was not typed, so a missing last newline means a cut.
_LARGEST_TYPED_SIZE = 4096
# A typed total need not be exact, but it is seldom more than this many times its records.
_TYPED_TOTAL_SLACK = 2

_CUT_OFF_REMEDY = "copy or generate the profile again"

_QUOTED_LENGTH = 100
# Patterns see only so much of a line, which bounds their backtracking.
_EXAMINED_LENGTH = 1000

_HEADER = "write NAME:TOTAL:HEAD without spaces, as in `main:1000:1`; HEAD counts the entries and may be 0"
_RECORD = "write one space, the line offset, a colon, a space and the count, as in ` 3: 100`"
_REMEDIES = {
    scan.EXPECTED_HEADER: _HEADER,
    scan.EXPECTED_RECORD: _RECORD,
    scan.EXPECTED_TARGET: "give each callee a count, as in ` 3: 100 parse:60 print:40`",
    scan.EXPECTED_VTABLES: "write it as in ` 3: vtables _ZTV1A:60 _ZTV1B:40`, or remove the line",
    scan.EXPECTED_METADATA: "correct or remove the line",
    scan.AFTER_METADATA: "move the lines that start with `!` below the function's records",
    scan.COUNT_TOO_LARGE: "scale the counts down; the largest is 18446744073709551615",
    scan.TOO_DEEP: (
        f"the limits are {MAX_INLINE_DEPTH} inlined calls and {MAX_CONTEXT_FRAMES} frames in a context; "
        "flatten it with `llvm-profdata merge --sample --convert-sample-profile-layout=flat`"
    ),
}
# These say all that there is to say, whatever the line looks like.
_FINAL_CAUSES = (scan.EXPECTED_VTABLES, scan.AFTER_METADATA, scan.COUNT_TOO_LARGE, scan.TOO_DEEP)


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
            cut = MalformedError("the file is cut off in the middle of a line", error.position)
            raise cut.in_file(path, _CUT_OFF_REMEDY) from None
        raise _explain(error, scanner.line, profile) from None

    if not len(profile.instance_name):
        remedy = "add a function, or check the step that wrote the profile"
        raise SamplecheckError("the file has only comments and blank lines", remedy=remedy, path=path)
    if scanner.has_flat_marks:
        profile.storage.append("split-layout")
    if profile.vtables:
        profile.storage.append("vtables")
    if scanner.has_plain_instances and len(profile.contexts):
        profile.omissions.append(MIXED_CONTEXTS)
    _warn_of_quirks(scanner, profile)
    if not data.endswith(b"\n") and (len(data) > _LARGEST_TYPED_SIZE or _ends_before_its_total(profile)):
        message = f"{path}: line {scanner.line_number} has no line end, so the file may be cut off"
        remedy = f"if the file is complete, end it with a newline; otherwise {_CUT_OFF_REMEDY}"
        profile.warnings.append(Diagnostic("profile-cut-off", message, remedy))
    return profile


def _as_plain_lines(data: bytes, profile: Profile) -> bytes:
    """UTF-8, or any other bytes that ASCII is part of, with lines that end in LF or CRLF."""
    if not data.isascii():  # a round trip of 44 MB would take 0.1 s and two more copies
        saved, data = data, encode_name(decode_text(data))
        resave = "save it as UTF-8 without a byte order mark"
        if saved.startswith(codecs.BOM_UTF8):
            # Before a comment or a blank line, LLVM refuses it aloud.
            profile.marks_first_name = not data.startswith((b"#", b"\r", b"\n", b" "))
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
    if line := scanner.trailing_space_line:
        _warn(profile, f"line {line} ends in white space, which the compiler refuses", "remove it")
    if line := scanner.early_indent_line:
        problem = (
            "is indented and comes before the first function, so the compiler will not recognise the file"
        )
        _warn(profile, f"line {line} {problem}", "remove the line")
    if line := scanner.captured_line:
        problem = "belongs to the inlined call above it, although it is not indented further"
        _warn(profile, f"line {line} {problem}", "indent by exactly one space for each level")
    if line := scanner.overflow_line:
        problem = "brings a repeated count to 2^64, which the compiler refuses"
        _warn(profile, f"line {line} {problem}", "scale the counts down")
    profile.hashed_names = profile.hashed_names and all(name.isdecimal() for name in profile.names.texts)
    if profile.hashed_names:
        problem = "the names are MD5 hashes, which the compiler cannot use in a text profile"
        _warn(profile, problem, "give the compiler the binary profile that this text came from")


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


_LOCATION = r"\d+(\.\d+)?"
# Each is a pattern, a cause and a remedy.
_MISTAKES = (
    (r"(<{7}|={7}|>{7})( |$)", "a merge conflict is in the profile", "take one side's whole file"),
    (r" *\t", "the line is indented with a tab", "indent with spaces, one for each level"),
    (r".*[\xa0\u2000-\u200b\u3000]", "the line has a Unicode space", "retype it with plain spaces"),
    (r" *(//|;|/\*|--)", "this is not a comment in a profile", "start a comment with `#`"),
    (r".*\s(#|//)", "a comment follows the data", "put it on a line of its own, starting with `#`"),
    (rf"-?{_LOCATION}:", "the record is not indented", "start the line with one space"),
    (r"!", "the metadata is not indented", "start the line with one space"),
    (r" +[^\d\s!-].*:\d+:\d+$", "the function header is indented", "start it in the first column"),
    (r"[^\s\d][^:]*(::[^:]+)*:\d+$", "the header lacks its head count", _HEADER),
    (r"[^\s\d][\w.]*:?$", "the header lacks its total and head counts", _HEADER),
    (r"\S.*(:\s+\d|\s:)", "the header has a space beside a colon", _HEADER),
    (
        r" +-\d",
        "the line offset is negative",
        f"offset 0 is the line with the function's name; for N lines above it, write {OFFSET_MASK + 1} - N",
    ),
    (r" +\d{5,}: \d+$", f"the line offset is above {OFFSET_MASK}", "count from the function's first line"),
    (rf" +{_LOCATION}:?$", "the record has no count", _RECORD),
    (rf" +{_LOCATION}(:\S|:\s\s|\s+:)", "the colon needs one space after it and none before", _RECORD),
    (rf" +{_LOCATION}\s", "the colon after the line offset is missing", _RECORD),
    (
        rf" +{_LOCATION}: ([-+]\d|\d+[^\d\s:][^\s:]*( |$))",
        "the count is not a plain whole number",
        "write only digits: no sign, separator, fraction or unit",
    ),
    (
        rf" +{_LOCATION}: [^\d\s][^:]*$",
        "expected a count, or CALLEE:TOTAL for an inlined call",
        "write ` 3: 100` for a line, ` 3: 100 parse:100` for a call and ` 3: parse:100` for an inlined call",
    ),
)


def _explain(error: MalformedError, line: bytes, profile: Profile) -> SamplecheckError:
    text = line[:_EXAMINED_LENGTH].decode(errors="replace").rstrip(" \t\r\n")
    is_first = not len(profile.instance_name)
    cause, remedy = error.cause, _REMEDIES[error.cause]
    if cause not in _FINAL_CAUSES:
        mistake = next(((why, how) for pattern, why, how in _MISTAKES if re.match(pattern, text)), None)
        if is_first and re.match(rf" +{_LOCATION}: ", text):
            cause, remedy = "a record comes before any function header", f"above it, {_HEADER}"
        elif mistake:
            cause, remedy = mistake
        elif is_first:
            cause = f"this is not a sample profile: {cause}"
    if not line.endswith(b"\n") and not is_first:
        remedy += f"; the file ends here without a newline, so if it was cut off, {_CUT_OFF_REMEDY}"
    quoted = repr(text[:_QUOTED_LENGTH]) + ("..." if len(text) > _QUOTED_LENGTH else "")
    return SamplecheckError(f"{cause}: {quoted}", remedy=remedy, path=profile.path, position=error.position)
