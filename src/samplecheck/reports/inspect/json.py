"""What `inspect` finds, as JSON. `inspect.schema.json` describes it."""

from collections.abc import Iterator

from samplecheck.reports.json_document import document, members_of
from samplecheck.reports.terminal import View
from samplecheck.results.inspect import Inspection, ProfileInspection, TargetInspection


def render(result: Inspection, view: View) -> Iterator[str]:
    members = members_of(result) | {"diagnostics": list(result.diagnostics)}
    if isinstance(result, ProfileInspection):
        members["hottest"] = [
            {"name": hot.name, "display_name": hot.display_name, "samples": hot.samples}
            for hot in result.hottest
        ]
    elif isinstance(result, TargetInspection):
        members |= {"units": list(result.units), "devices": list(result.devices)}
    return document({"kind": result.kind, **members})
