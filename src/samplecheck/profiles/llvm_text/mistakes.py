"""Says what is wrong with a line of a text profile, and how to write it."""

import re
from typing import NamedTuple

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.model.location import OFFSET_MASK
from samplecheck.model.profile import MAX_CONTEXT_FRAMES, MAX_INLINE_DEPTH, Profile
from samplecheck.profiles.llvm_text import scan

CUT_OFF_REMEDY = "copy or generate the profile again"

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
_FINAL_CAUSES = (
    scan.EXPECTED_VTABLES,
    scan.AFTER_METADATA,
    scan.COUNT_TOO_LARGE,
    scan.TOO_DEEP,
)


class _Mistake(NamedTuple):
    pattern: str
    cause: str
    remedy: str


_LOCATION = r"\d+(\.\d+)?"
_MISTAKES = (
    _Mistake(r"(<{7}|={7}|>{7})( |$)", "a merge conflict is in the profile", "take one side's whole file"),
    _Mistake(r" *\t", "the line is indented with a tab", "indent with spaces, one for each level"),
    _Mistake(r".*[\xa0\u2000-\u200b\u3000]", "the line has a Unicode space", "retype it with plain spaces"),
    _Mistake(r" *(//|;|/\*|--)", "this is not a comment in a profile", "start a comment with `#`"),
    _Mistake(r".*\s(#|//)", "a comment follows the data", "put it on a line of its own, starting with `#`"),
    _Mistake(rf"-?{_LOCATION}:", "the record is not indented", "start the line with one space"),
    _Mistake(r"!", "the metadata is not indented", "start the line with one space"),
    _Mistake(r" +[^\d\s!-].*:\d+:\d+$", "the function header is indented", "start it in the first column"),
    _Mistake(r"[^\s\d][^:]*(::[^:]+)*:\d+$", "the header lacks its head count", _HEADER),
    _Mistake(r"[^\s\d][\w.]*:?$", "the header lacks its total and head counts", _HEADER),
    _Mistake(r"\S.*(:\s+\d|\s:)", "the header has a space beside a colon", _HEADER),
    _Mistake(
        r" +-\d",
        "the line offset is negative",
        f"offset 0 is the line with the function's name; for N lines above it, write {OFFSET_MASK + 1} - N",
    ),
    _Mistake(
        r" +\d{5,}: \d+$", f"the line offset is above {OFFSET_MASK}", "count from the function's first line"
    ),
    _Mistake(rf" +{_LOCATION}:?$", "the record has no count", _RECORD),
    _Mistake(
        rf" +{_LOCATION}(:\S|:\s\s|\s+:)", "the colon needs one space after it and none before", _RECORD
    ),
    _Mistake(rf" +{_LOCATION}\s", "the colon after the line offset is missing", _RECORD),
    _Mistake(
        rf" +{_LOCATION}: ([-+]\d|\d+[^\d\s:][^\s:]*( |$))",
        "the count is not a plain whole number",
        "write only digits: no sign, separator, fraction or unit",
    ),
    _Mistake(
        rf" +{_LOCATION}: [^\d\s][^:]*$",
        "expected a count, or CALLEE:TOTAL for an inlined call",
        "write ` 3: 100` for a line, ` 3: 100 parse:100` for a call and ` 3: parse:100` for an inlined call",
    ),
)


def explain(error: MalformedError, line: bytes, profile: Profile) -> SamplecheckError:
    text = line[:_EXAMINED_LENGTH].decode(errors="replace").rstrip(" \t\r\n")
    is_first = not len(profile.instance_name)
    cause, remedy = error.cause, _REMEDIES[error.cause]
    if cause not in _FINAL_CAUSES:
        mistake = next((mistake for mistake in _MISTAKES if re.match(mistake.pattern, text)), None)
        if is_first and re.match(rf" +{_LOCATION}: ", text):
            cause, remedy = "a record comes before any function header", f"above it, {_HEADER}"
        elif mistake:
            cause, remedy = mistake.cause, mistake.remedy
        elif is_first:
            cause = f"this is not a sample profile: {cause}"
    if not line.endswith(b"\n") and not is_first:
        remedy += f"; the file ends here without a newline, so if it was cut off, {CUT_OFF_REMEDY}"
    quoted = repr(text[:_QUOTED_LENGTH]) + ("..." if len(text) > _QUOTED_LENGTH else "")
    return SamplecheckError(f"{cause}: {quoted}", remedy=remedy, path=profile.path, position=error.position)
