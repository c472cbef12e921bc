"""The reports of `convert`."""

from collections.abc import Iterator

from samplecheck.reports.json_document import document, members_of, targets
from samplecheck.reports.terminal import View, inert
from samplecheck.results.convert import ConvertResult
from samplecheck.results.text import counted, share_text


def render_table(result: ConvertResult, view: View) -> str:
    reader = f" for {result.compiler}" if result.compiler else ""
    lines = [
        f"wrote {result.output} ({result.profile_format}{reader})"
        + f" and {result.lock}" * bool(result.lock),
        f"{counted(result.functions, 'source function')} from {counted(result.samples_used, 'sample')} "
        f"of {result.event}, {share_text(result.samples_used, result.samples)} of the recording",
    ]
    rest = {
        "outside the targets, as in other libraries or the kernel": result.samples_outside,
        "in code without usable source lines": result.samples - result.samples_outside - result.samples_used,
    }
    if parts := [
        f"{share_text(count, result.samples)} {where}" for where, count in rest.items() if count > 0
    ]:
        lines.append(f"left out: {'; '.join(parts)}")
    return inert("\n".join(view.wrap(line, rest="  ") for line in lines)) + "\n"


def render_json(result: ConvertResult, view: View) -> Iterator[str]:
    members = members_of(result) | targets(result.targets)
    members["diagnostics"] = list(members.pop("warnings"))
    return document(members)
