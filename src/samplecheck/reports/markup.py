"""Markdown in which names and paths stay text."""

import re
from collections.abc import Sequence

from samplecheck.reports import wording
from samplecheck.results.text import printable

_LONGEST_TEXT = 500

# Markup, and what forges turn into links. An underscore inside a word means nothing.
_SPECIAL = re.compile(r"[&<>|`*~\[\]\\$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def table(headers: Sequence[str], rows: wording.Rows, align: str) -> str:
    rule = ["---:" if side == "r" else "---" for side in align]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, rule, *rows))


def more(hidden: int, most: int) -> str:
    """About the functions that a table of at `most` so many rows leaves out."""
    return with_code(f"And {hidden:,} more. `--top` lists up to {most}, and `--format json` has all.")


def escaped(text: str) -> str:
    text = printable(text).strip()
    text = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."
    safe = _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], f"&#{ord(found[0])};"), text)
    # The comment keeps a forge from notifying someone who shares a name with a symbol version.
    return safe.replace("@", "@<!-- -->")


def code(text: str) -> str:
    return f"<code>{escaped(text)}</code>" if text else ""


def with_code(text: str) -> str:
    return quotes_as_code(escaped(text), "&#96;")


def quotes_as_code(markup: str, backtick: str) -> str:
    """Sentences quote flags in backticks. Those that do not pair up come from a name, and stay."""
    parts = markup.split(backtick)
    if len(parts) % 2 == 0 or "" in parts[1::2]:
        return markup
    return "".join(f"<code>{part}</code>" if index % 2 else part for index, part in enumerate(parts))
