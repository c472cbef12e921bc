"""From bytes to text, for every format that people can save from an editor or a shell."""

from samplecheck.errors import MalformedError


def decode_text(data: bytes, errors: str = "surrogateescape") -> str:
    """UTF-8, unless a byte order mark says UTF-16. The mark is dropped."""
    import webencodings

    try:
        return str(webencodings.decode(data, webencodings.UTF8, errors)[0])
    except UnicodeDecodeError as error:
        cause = f"the {error.encoding.upper()} text is cut off or damaged ({error.reason})"
        raise MalformedError(cause, f"offset {len(data) - len(error.object) + error.start:#x}") from None
