"""A report that fits a pull-request comment or a job summary."""

import re
from collections.abc import Sequence

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.reports import wording
from samplecheck.reports.terminal import View
from samplecheck.results.check import CheckResult, Verdict
from samplecheck.results.findings import FunctionResult
from samplecheck.results.text import printable

MAX_CHARACTERS = 60_000
"""GitHub refuses a comment of more than 65,536."""

_MAX_ROWS = 100
_MAX_CAUSES = 8
_LONGEST_TEXT = 500

# Markup, and what forges turn into links. An underscore inside a word means nothing.
_SPECIAL = re.compile(r"[&<>|`*~\[\]\\$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def render(result: CheckResult, view: View) -> str:
    sections = [f"### samplecheck: {result.verdict.upper()}", _text(wording.headline(result))]
    sections += map(_text, wording.context(result))
    if result.verdict is Verdict.UNKNOWN:
        sections.append(f"Remedy: {_remedy(result.reasons[0].remedy)}")
    if result.samples.total:
        rows = [list(map(_text, row)) for row in wording.outcome_rows(result)]
        sections.append(_table(wording.OUTCOME_HEADERS, rows, "lrrrr"))
    if causes := (wording.causes(result) + wording.input_warnings(result))[:_MAX_CAUSES]:
        sections.append("\n".join(_cause(result, cause) for cause in causes))
    start = "\n\n".join(sections) + "\n"
    limit = min(view.limit or _MAX_ROWS, _MAX_ROWS)
    while len(report := start + _functions(result, limit)) > MAX_CHARACTERS and limit:
        limit //= 2
    return report


def _cause(result: CheckResult, cause: Diagnostic) -> str:
    text = _text(wording.cause(result, cause))
    return f"- {text} ({_code(cause.code)})<br>Remedy: {_remedy(cause.remedy)}"


def _functions(result: CheckResult, limit: int) -> str:
    listing = wording.listing(result, limit)
    if not listing.rows:
        return ""
    rows = [
        [_code(name), _code(source), *map(_text, figures), _why(function)]
        for function, (name, source, *figures) in zip(listing.functions, listing.rows, strict=True)
    ]
    rest = f"\nAnd {listing.hidden:,} more.\n" if listing.hidden else ""
    return f"\n{_table([*listing.headers, 'Why'], rows, 'lllrrl')}\n{rest}"


def _why(function: FunctionResult) -> str:
    return "<br>".join(map(_text, filter(None, (wording.explanation(function), wording.harm(function)))))


def _table(headers: Sequence[str], rows: wording.Rows, align: str) -> str:
    rule = ["---:" if side == "r" else "---" for side in align]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, rule, *rows))


def _text(text: str) -> str:
    text = printable(text).strip()
    text = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."
    escaped = _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], f"&#{ord(found[0])};"), text)
    # The comment keeps a forge from notifying someone who shares a name with a symbol version.
    return escaped.replace("@", "@<!-- -->")


def _code(text: str) -> str:
    return f"<code>{_text(text)}</code>" if text else ""


def _remedy(text: str) -> str:
    """Remedies quote flags in backticks."""
    return re.sub(r"&#96;(.+?)&#96;", r"<code>\1</code>", _text(text))
