"""What `inspect` finds, as JSON."""

from dataclasses import asdict, fields

from samplecheck.reports.json_document import diagnostic, document
from samplecheck.reports.terminal import View
from samplecheck.results.inspect import (
    Inspection,
    ProfileInspection,
    TargetInspection,
)
from samplecheck.version import __version__


def render(result: Inspection, view: View) -> str:
    members = {field.name: getattr(result, field.name) for field in fields(result)}
    members["diagnostics"] = [diagnostic(found) for found in result.diagnostics]
    if isinstance(result, ProfileInspection):
        members["hottest"] = [
            {"name": hot.name, "display_name": hot.display_name, "samples": hot.samples}
            for hot in result.hottest
        ]
    elif isinstance(result, TargetInspection):
        members["units"] = [asdict(unit) for unit in result.units]
        members["coverage_mapping"] = asdict(result.coverage_mapping) if result.coverage_mapping else None
        members["devices"] = [asdict(device) for device in result.devices]
    return document({"samplecheck_version": __version__, "kind": result.kind, **members})
