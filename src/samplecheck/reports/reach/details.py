"""What the formats of `reach` share."""

from collections.abc import Callable

from samplecheck.results.reach import Detail

SourceLines = Callable[[str], list[str]]
"""Takes the name of a module. A renderer that is given one prints the details."""


def source_text(detail: Detail, source: SourceLines) -> str | None:
    """None if the file is gone or has become shorter."""
    lines = source(detail.function.module)
    return lines[detail.line - 1].strip() if 0 < detail.line <= len(lines) else None
