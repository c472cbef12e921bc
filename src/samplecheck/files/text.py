"""From bytes to text, for every format that people can save from an editor or a shell."""

import re

from samplecheck.errors import MalformedError

_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_CONTROLS = {b"a": b"\a", b"b": b"\b", b"t": b"\t", b"n": b"\n", b"v": b"\v", b"f": b"\f", b"r": b"\r"}


def decode_text(data: bytes, errors: str = "surrogateescape") -> str:
    """UTF-8, unless a byte order mark says UTF-16. The mark is dropped."""
    import webencodings

    try:
        return str(webencodings.decode(data, webencodings.UTF8, errors)[0])
    except UnicodeDecodeError as error:
        cause = f"the {error.encoding.upper()} text is cut off or damaged ({error.reason})"
        raise MalformedError(cause, f"offset {len(data) - len(error.object) + error.start:#x}") from None


def unescape(text: str) -> str:
    """The inside of a quoted path, as Git, a preprocessor or an assembler printer escapes it."""
    data = text.encode("utf-8", "surrogateescape")
    data = _ESCAPE.sub(
        lambda found: bytes([int(found[1], 8)]) if len(found[1]) > 1 else _CONTROLS.get(found[1], found[1]),
        data,
    )
    return data.decode("utf-8", "surrogateescape")
