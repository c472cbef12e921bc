"""`explain` as JSON. `explain.schema.json` describes it."""

from collections.abc import Iterator

from samplecheck.reports.json_document import Json, document, tally
from samplecheck.reports.terminal import View
from samplecheck.results.explain import Explanation, FunctionExplanation, Record, WeightedBlock


def render(result: Explanation, view: View) -> Iterator[str]:
    inputs = result.inputs
    return document(
        {
            "profile": {"path": inputs.profile, "digest": inputs.profile_digest},
            "targets": [{"path": path} for path in inputs.targets],
            "inference": result.inference,
            "diagnostics": list(result.warnings),
            "functions": map(_function, result.functions),
        }
    )


def _function(function: FunctionExplanation) -> Json:
    result = function.result
    return {
        "name": result.name,
        "display_name": result.display_name,
        "file": result.file,
        "line": result.line,
        "status": result.status,
        "evidence": result.evidence,
        "explanation": result.explanation,
        "samples": tally(result.samples),
        "host": function.host,
        "notes": function.notes,
        "records": [_record(record, function.source) for record in function.records],
        "blocks": [_block(block) for block in function.blocks],
        "edges": function.edges,
    }


def _record(record: Record, source: dict[int, str]) -> Json:
    return {
        "offset": record.offset,
        "discriminator": record.discriminator,
        "samples": record.samples,
        "outcome": record.outcome,
        "line": record.line,
        "text": source.get(record.line or 0),
        "moved_to": record.moved_to,
        "blamed": record.blamed,
        "calls": [{"name": name, "count": count} for name, count in record.calls],
        "inlined_at": [site._asdict() for site in record.inlined_at],
    }


def _block(block: WeightedBlock) -> Json:
    return {
        **({"label": block.label} if block.address is None else {"address": block.address}),
        "body": block.body,
        "lines": block.lines,
        "sampled": block.sampled,
        "weight": block.weight,
        "weight_without_drift": block.weight_without_drift,
    }
