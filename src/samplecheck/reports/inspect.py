"""The reports of `inspect`. `inspect.schema.json` describes the JSON."""

from collections.abc import Iterator

from samplecheck.model.names.demangling import plain_name
from samplecheck.model.targets import DebugLevel
from samplecheck.reports.json_document import document, members_of, named
from samplecheck.reports.terminal import View, inert
from samplecheck.results.inspect import (
    InspectedMapping,
    Inspection,
    ProfileInspection,
    RecordingInspection,
    TargetInspection,
)
from samplecheck.results.text import counted


def render_json(result: Inspection, view: View) -> Iterator[str]:
    members = members_of(result) | {"diagnostics": list(result.diagnostics)}
    if isinstance(result, ProfileInspection):
        members["hottest"] = [named(hot, "name", "display_name", "samples") for hot in result.hottest]
    elif isinstance(result, TargetInspection):
        members |= {"units": list(result.units), "devices": list(result.devices)}
    return document({"kind": result.kind, **members})


def render_table(result: Inspection, view: View) -> str:
    if isinstance(result, ProfileInspection):
        sections = _profile(result, view)
    elif isinstance(result, TargetInspection):
        sections = _target(result, view)
    elif isinstance(result, RecordingInspection):
        sections = [_recording(result, view)]
    else:
        sections = [_facts(result.path, {"kind": result.description}, view)]
    for found in result.diagnostics:
        message = view.wrap(f"{found.message} [{found.code}]", rest="  ")
        sections.append(f"{message}\n{view.wrap(found.remedy, '  remedy: ', '  ')}")
    return inert("\n\n".join(sections)) + "\n"


def _profile(result: ProfileInspection, view: View) -> list[str]:
    facts = {
        "kind": f"{'instrumentation' if result.is_instrumented else 'sample'} profile, {result.format}",
        "flags": ", ".join(result.flags) or "none",
        "functions": f"{result.functions:,}",
        "records": f"{result.records:,}",
        "samples": f"{result.samples:,}",
        "hot threshold": f"{result.hot_threshold:,}",
    }
    rows = [(plain_name(hot.name), f"{hot.samples:,}") for hot in result.hottest]
    hottest = [view.table(("Hottest functions", "Samples"), rows, "lr", shrink=(0,))] if rows else []
    return [_facts(result.path, facts, view), *hottest]


def _recording(result: RecordingInspection, view: View) -> str:
    others = (f"{count:,} of {event}" for event, count in result.events.items() if event != result.event)
    facts = {
        "kind": "perf recording",
        "flags": ", ".join(result.flags) or "none",
        "architecture": result.architecture or "",
        "samples": f"{result.samples:,}" + f" of {result.event}" * bool(result.event),
        "not used": ", ".join(others),
        "lost": f"{result.lost:,}" if result.lost else "",
        "processes": f"{result.processes:,}",
        "sampled files": f"{result.files:,}, of which {result.build_ids:,} with a build ID",
    }
    return _facts(result.path, facts, view)


def _target(result: TargetInspection, view: View) -> list[str]:
    facts = {
        "kind": f"target, {result.format}",
        "files": f"{result.files:,}" if result.files != 1 else "",
        "architecture": ", ".join(result.architectures),
        "build id": result.build_id or "none",
        "debug files": _some(result.debug_files, view),
        "producers": _some(result.producers, view),
        "debug level": result.debug_level,
        "discriminators": ", ".join(result.discriminators) or "none",
        "pseudo-probes": "yes" if result.pseudo_probes else "no",
        "functions": f"{result.functions:,}",
        "coverage mapping": _coverage_mapping(result.coverage_mapping) if result.coverage_mapping else "",
    }
    sections = [_facts(result.path, facts, view)]
    units = sorted(
        result.units, key=lambda unit: (list(DebugLevel).index(unit.debug_level), not unit.approximate)
    )
    rows = [
        (
            unit.name or unit.target,
            unit.compiler,
            unit.debug_level + " (approximate)" * unit.approximate,
            "yes" if unit.discriminators else "no",
        )
        for unit in units[: view.limit]
    ]
    if rows:
        table = view.table(("Unit", "Compiler", "Debug level", "Discriminators"), rows, "llll", shrink=(0,))
        hidden = len(units) - len(rows)
        sections.append(f"{table}\nand {hidden:,} more; --top 0 lists all" if hidden else table)
    if result.devices and result.architectures != (result.devices[0].architecture,):
        devices = [
            (device.architecture, device.format, device.debug_level + " (approximate)" * device.approximate)
            for device in result.devices
        ]
        sections.append(view.table(("Device", "Format", "Debug level"), devices, "lll", shrink=(0,)))
    return sections


def _coverage_mapping(mapping: InspectedMapping) -> str:
    contents = [counted(mapping.functions, "function"), counted(mapping.files, "source file")]
    if mapping.kernels:
        contents.append(counted(mapping.kernels, "SYCL kernel"))
    return f"version {', '.join(map(str, mapping.versions))}: {', '.join(contents)}"


def _some(texts: tuple[str, ...], view: View) -> str:
    shown = texts[: view.limit]
    return "; ".join(shown) + (f"; and {len(texts) - len(shown):,} more" if len(shown) < len(texts) else "")


def _facts(title: str, facts: dict[str, str], view: View) -> str:
    width = max(len(label) for label, value in facts.items() if value) + len("    ")
    lines = [
        view.wrap(value, f"  {label}".ljust(width), " " * width) for label, value in facts.items() if value
    ]
    return "\n".join([view.wrap(title), *lines])
