"""The reports of `lock`."""

from collections.abc import Iterator

from samplecheck.reports.json_document import document, inputs, named
from samplecheck.reports.summary import ID_DIGITS
from samplecheck.reports.terminal import View, inert
from samplecheck.results.lock import LockResult
from samplecheck.results.text import counted, share_text


def render_table(result: LockResult, view: View) -> str:
    revision = f" at {result.revision[:ID_DIGITS]}" if result.revision else ""
    lines = [
        f"wrote {result.output}: {counted(result.functions, 'function')} "
        f"in {counted(result.files, 'file')}{revision}",
        f"{share_text(result.samples_in_source, result.samples)} of the samples are in that source"
        + (", and the build alone will judge the rest" if result.samples_in_source < result.samples else ""),
    ]
    return inert("\n".join(view.wrap(line, rest="  ") for line in lines)) + "\n"


def render_json(result: LockResult, view: View) -> Iterator[str]:
    figures = named(
        result, "output", "revision", "compilers", "files", "functions", "samples", "samples_in_source"
    )
    return document({**inputs(result.inputs), **figures, "diagnostics": list(result.warnings)})
