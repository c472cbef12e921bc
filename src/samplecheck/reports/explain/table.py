"""`explain` for a terminal: the records beside the source, then the blocks with their edges."""

from collections import defaultdict
from collections.abc import Iterator

from samplecheck.model.location import FIRST_WRAPPED_OFFSET, OFFSET_MASK
from samplecheck.model.targets import source_path
from samplecheck.reports import wording
from samplecheck.reports.explain.selection import chosen_records, chosen_weights
from samplecheck.reports.explain.wording import block_name, line_ranges
from samplecheck.reports.terminal import Colour, View, inert, shorten
from samplecheck.results.explain import Explanation, FunctionExplanation, Record, WeightedEdge
from samplecheck.results.percent import share_text
from samplecheck.results.text import counted, printable

_CONTEXT_LINES = 2
_EDGES_IN_A_ROW = 2
_EDGES_OF_A_CHOSEN_BLOCK = 3
_LONGEST_CULPRIT = 24
_LONGEST_CALLEE = 32
_TAB_WIDTH = 4
_NARROWEST_SOURCE = 20

_RowsByLine = dict[int | None, list[list[str]]]


def render(result: Explanation, view: View) -> str:
    sections = (text for function in result.functions for text in _sections(result, function, view))
    return inert("\n\n".join(sections)) + "\n"


def _sections(result: Explanation, function: FunctionExplanation, view: View) -> Iterator[str]:
    found = function.result
    path = found.file and source_path(found.file, found.directory, result.inputs.source_root)
    title = "  ".join(filter(None, (wording.name(found), wording.place(path, found.line), found.status)))
    remarks = [wording.figures(found).removeprefix(f"{wording.name(found)}: "), wording.explanation(found)]
    if path and not function.source:
        remarks.append("its source was not found: try --source-root or --path-map")
    if function.host:
        remarks.append(
            f"it runs inlined; the blocks are those of its copy in {wording.short_name(function.host)}"
        )
    remarks += function.notes
    lines = [view.wrap(remark, "  ", "    ") for remark in remarks if remark]
    yield "\n".join([view.paint(printable(title), Colour.BOLD), *lines])
    yield from _listing(function, view)
    yield from _weights(function, view)


def _listing(function: FunctionExplanation, view: View) -> Iterator[str]:
    own = function.pooled_records()
    records = [*own, *function.lost_below]
    chosen = chosen_records(records, view.limit)
    rows: _RowsByLine = defaultdict(list)
    for index in chosen:
        rows[records[index].line].append(_record_cells(records[index], is_inlined=index >= len(own)))
    is_whole = len(chosen) == len(records)
    marks = {function.result.line, function.result.drift_line}
    marks.update(line for record in records if is_whole for line in (record.line, record.moved_to))
    near = {line + step for line in marks if line for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    if rows:
        recorded = {record.line for record in records}
        for line in near & function.source.keys():
            rows.setdefault(line, [["..." if line in recorded else "", "", ""]])
        yield _beside_source(function, rows, view)
    if not is_whole:
        yield _left_out(view, chosen, [record.samples for record in records], "record", "samples")


def _weights(function: FunctionExplanation, view: View) -> Iterator[str]:
    chosen = chosen_weights(function.blocks, view.limit)
    if chosen:
        yield _blocks(function, chosen, view)
    if len(chosen) < len(function.blocks):
        weights = [block.weight + block.weight_without_drift for block in function.blocks]
        yield _left_out(view, chosen, weights, "block", "weight")


def _left_out(view: View, chosen: list[int], amounts: list[int], noun: str, unit: str) -> str:
    part, whole = sum(amounts[index] for index in chosen), sum(amounts)
    share = f"with {share_text(part, whole, 0)} of the {unit}" if whole else "since all are idle"
    return view.wrap(f"showing {len(chosen):,} of {counted(len(amounts), noun)}, {share}; --top 0 shows all")


def _beside_source(function: FunctionExplanation, by_line: _RowsByLine, view: View) -> str:
    rows, sources = [], []
    for line in [*sorted(filter(None, by_line)), None]:
        for index, cells in enumerate(by_line.get(line, [])):
            rows.append([*cells, "" if index or not line else str(line)])
            sources.append("" if index or not line else function.source.get(line, ""))
    table = view.table(["Key", "Samples", "Outcome", "Line"], rows, "lrlr").split("\n")
    if not function.source:
        return "\n".join(table)
    # Source text keeps its indentation and loses its end, neither of which a table's cell would.
    width = max(map(len, table))
    room = max(view.width - width - 2, _NARROWEST_SOURCE)
    texts = [
        "Source",
        "-" * len("Source"),
        *(printable(text.expandtabs(_TAB_WIDTH))[:room] for text in sources),
    ]
    return "\n".join(f"{row:{width}}  {text}".rstrip() for row, text in zip(table, texts, strict=True))


def _record_cells(record: Record, *, is_inlined: bool) -> list[str]:
    outcome = record.outcome.replace("_", " ")
    if record.blamed and record.callee:
        outcome = f"callee {outcome}"
    elif record.blamed:
        outcome += f" in {shorten(wording.short_name(record.blamed), _LONGEST_CULPRIT)}"
    elif record.moved_to:
        outcome += f", now at {record.moved_to}"
    key = record.key
    if record.offset >= FIRST_WRAPPED_OFFSET:
        key += f" ({OFFSET_MASK + 1 - record.offset:,} above)"
    if record.callee is not None:
        key += f" {shorten(record.callee.rpartition('/')[2], _LONGEST_CALLEE)}"
    return [key + " inlined" * is_inlined, f"{record.samples:,}", outcome]


def _blocks(function: FunctionExplanation, chosen: list[int], view: View) -> str:
    distorted = function.is_distorted
    headers = ["Block", "Lines", "Sampled", "Weight", *["Without drift"] * distorted, "Edges"]
    rows = []
    successors = function.successors()
    most_edges = _EDGES_OF_A_CHOSEN_BLOCK if len(chosen) < len(function.blocks) else None
    for position in chosen:
        block, edges = function.blocks[position], successors[position]
        sampled = "-" if block.sampled is None else f"{block.sampled:,}"
        undone = [f"{block.weight_without_drift:,}"] * distorted
        cells = [block_name(block), line_ranges(block.lines), sampled, f"{block.weight:,}", *undone]
        total = sum(edge.weight for edge in edges) if len(edges) > 1 else 0
        texts = [_edge(function, edges[index], total) for index in chosen_weights(edges, most_edges)]
        if len(texts) < len(edges):
            texts.append(f"{len(edges) - len(texts):,} more")
        for first in range(0, len(texts) or 1, _EDGES_IN_A_ROW):
            rows.append([*cells, ", ".join(texts[first : first + _EDGES_IN_A_ROW])])
            cells = [""] * len(cells)
    return view.table(headers, rows, "llrr" + "r" * distorted + "l", shrink=(1,))


def _edge(function: FunctionExplanation, edge: WeightedEdge, total: int) -> str:
    share = f" ({share_text(edge.weight, total, 0)})" if total else ""
    return f"{block_name(function.blocks[edge.target])}: {edge.weight:,}{share}"
