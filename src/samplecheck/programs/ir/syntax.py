"""The lexical rules of textual IR."""

import re

from samplecheck.errors import MalformedError
from samplecheck.model.tables import decode_name, encode_name

# A quote or a line break inside a string is always escaped.
STRING = r'"[^"\n]*+"'
NAME = rf"(?:[-\w$.]++|{STRING})"

_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
# Or else what is to stay: a string, a line's comment, or all that follows a comment that never ends.
_BLOCK_COMMENT = re.compile(rf"/\*(?s:.*?)\*/|({STRING}|;.*+|/\*(?s:.*+))")
_CODE = re.compile(rf'(?:[^";\n]++|{STRING})*+')


def unquote(token: str) -> str:
    """The text that a name or a string stands for."""
    if not token.startswith('"'):
        return token
    if "\\" not in token:
        return token[1:-1]
    return decode_name(_ESCAPE.sub(_unescape, encode_name(token[1:-1])))


def _unescape(escape: re.Match[bytes]) -> bytes:
    return b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)])


def symbol(token: str) -> str:
    # A leading \01 tells the back end not to decorate the name.
    return unquote(token).removeprefix("\x01")


def without_comments(text: str) -> str:
    return "\n".join(code[0] for line in text.split("\n") if (code := _CODE.match(line)))


def without_block_comments(text: str) -> str:
    """Every line keeps its number."""
    if "/*" not in text:
        return text
    return _BLOCK_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n") or " ", text)


def malformed(text: str, offset: int, cause: str) -> MalformedError:
    """`text` is a `Module`'s, in which a line break precedes every line."""
    line = text.count("\n", 0, offset)
    return MalformedError(cause, f"line {line}")


def not_ir(text: str, offset: int) -> MalformedError:
    excerpt = text[offset : offset + 40].partition("\n")[0].strip()
    return malformed(text, offset, f"{excerpt!r} is not LLVM IR")
