"""The reports of `explain`. `explain.schema.json` describes the JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import chain, groupby, zip_longest

from samplecheck.model.location import FIRST_WRAPPED_OFFSET, OFFSET_MASK
from samplecheck.model.names.demangling import display_name
from samplecheck.reports import wording
from samplecheck.reports.json_document import Json, document, inputs, named, tally
from samplecheck.reports.terminal import Colour, View, inert, shorten
from samplecheck.results.explain import Explanation, FunctionExplanation, Record, WeightedBlock, WeightedEdge
from samplecheck.results.findings import Outcome
from samplecheck.results.text import counted, printable, share_text

_CONTEXT_LINES = 2
_EDGES_IN_A_ROW = 2
_EDGES_OF_A_CHOSEN_BLOCK = 3
_LONGEST_CULPRIT = 24
_LONGEST_CALLEE = 32
TAB_WIDTH = 4
_NARROWEST_SOURCE = 20

_RowsByLine = dict[int | None, list[list[str]]]

_LONGEST_SOURCE = 60
_SOURCE_LINES = 4
_DEEPEST_RED = 0.6
_WIDEST_EDGE = 4
# Graphviz expands entities in any label, and backslashes start its own escapes.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def render_table(result: Explanation, view: View) -> str:
    """The records beside the source, then the blocks with their edges."""
    sections = (text for function in result.functions for text in _sections(result, function, view))
    return inert("\n\n".join(sections)) + "\n"


def _sections(result: Explanation, function: FunctionExplanation, view: View) -> Iterator[str]:
    found = function.result
    path = wording.path(result, found)
    title = "  ".join(filter(None, (wording.name(found), wording.start(result, found), found.status)))
    remarks = [wording.own_figures(found), wording.explanation(found)]
    if path and not function.source:
        remarks.append("its source was not found below the source root: try --source-root or --path-map")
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
    records = pooled([*function.records, *function.inlined])
    samples = [record.samples for record in records]
    chosen = _choose(samples, [record.samples * record.outcome.is_lost for record in records], view.limit)
    rows: _RowsByLine = defaultdict(list)
    for index in chosen:
        rows[records[index].line].append(_record_cells(records[index]))
    is_whole = len(chosen) == len(records)
    marks = {function.result.line, function.result.drift_line}
    marks.update(line for record in records if is_whole for line in (record.line, record.moved_to))
    if rows:
        recorded = {record.line for record in records}
        for line in around(marks) & function.source.keys():
            rows.setdefault(line, [["..." if line in recorded else "", "", ""]])
        yield _beside_source(function, rows, view)
    if not is_whole:
        yield _left_out(view, chosen, samples, "record", "samples")


def around(lines: Iterable[int | None]) -> set[int]:
    return {line + step for line in lines if line for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}


def _weights(function: FunctionExplanation, view: View) -> Iterator[str]:
    chosen = _chosen_weights(function.blocks, view.limit)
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
        *(printable(text.expandtabs(TAB_WIDTH))[:room] for text in sources),
    ]
    return "\n".join(f"{row:{width}}  {text}".rstrip() for row, text in zip(table, texts, strict=True))


def pooled(records: Iterable[Record]) -> list[Record]:
    """Adds up those that differ only in where they were inlined and in what they call."""
    pools: Counter[Record] = Counter()
    for record in records:
        pools[replace(record, samples=0, calls=(), inlined_at=())] += record.samples
    return [replace(key, samples=samples) for key, samples in pools.items()]


def outcome_text(record: Record, arrow: str) -> str:
    """A record that is a call has two functions, so it says which of them is meant."""
    words = record.outcome.words
    if record.callee and (record.blamed or record.outcome is Outcome.RENAMED):
        return f"{'callee' if record.blamed else 'caller'} {words}"
    if record.blamed:
        return f"{words} in {shorten(wording.short_name(record.blamed), _LONGEST_CULPRIT)}"
    return f"{words}{arrow}{record.moved_to}" if record.moved_to else words


def callee_name(callee: str) -> str:
    return shorten(display_name(callee).rpartition("/")[2], _LONGEST_CALLEE)


def _record_cells(record: Record) -> list[str]:
    key = record.key + " inlined" * record.is_inlined
    if record.offset >= FIRST_WRAPPED_OFFSET:
        key += f" ({OFFSET_MASK + 1 - record.offset:,} above)"
    if record.callee is not None:
        key += f" {callee_name(record.callee)}"
    return [key, f"{record.samples:,}", outcome_text(record, ", now at ")]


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
        texts = [_edge(function, edges[index], total) for index in _chosen_weights(edges, most_edges)]
        if len(texts) < len(edges):
            texts.append(f"{len(edges) - len(texts):,} more")
        for first in range(0, len(texts) or 1, _EDGES_IN_A_ROW):
            rows.append([*cells, ", ".join(texts[first : first + _EDGES_IN_A_ROW])])
            cells = [""] * len(cells)
    return view.table(headers, rows, "llrr" + "r" * distorted + "l", shrink=(1,))


def _edge(function: FunctionExplanation, edge: WeightedEdge, total: int) -> str:
    share = f" ({share_text(edge.weight, total, 0)})" if total else ""
    return f"{block_name(function.blocks[edge.target])}: {edge.weight:,}{share}"


def _chosen_weights(parts: Sequence[WeightedBlock | WeightedEdge], limit: int | None) -> list[int]:
    """The positions of some blocks or edges."""
    weights = [max(part.weight, part.weight_without_drift) for part in parts]
    return _choose(weights, [abs(part.weight - part.weight_without_drift) for part in parts], limit)


def _choose(heat: list[int], drift: list[int], limit: int | None) -> list[int]:
    """All if they fit. Otherwise the most drifted and the hottest in turn, and none that is idle."""
    positions = range(len(heat))
    if limit is None or len(positions) <= limit:
        return list(positions)
    rankings = (nlargest(limit, filter(by.__getitem__, positions), by.__getitem__) for by in (drift, heat))
    in_turn = dict.fromkeys(chain.from_iterable(zip_longest(*rankings)))
    return sorted([position for position in in_turn if position is not None][:limit])


def block_name(block: WeightedBlock) -> str:
    if block.address is not None:
        return f"{block.address:#x}"
    label = block.label or ""
    return label if label.startswith(("$", "<")) else f"%{label}"  # PTX has no such mark


def line_ranges(lines: Sequence[int]) -> str:
    """Sorted lines as `3-5,9`."""
    runs = ([line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def render_dot(result: Explanation, view: View) -> str:
    """A Graphviz graph, with one cluster for each function. The heavier a block, the redder."""
    lines = ["digraph samplecheck {", '  node [shape=box, style=filled, fontname="monospace"]']
    for number, function in enumerate(result.functions):
        lines += [f"  subgraph cluster_{number} {{", *(f"    {s}" for s in _cluster(function, number)), "  }"]
    return inert("\n".join([*lines, "}\n"]))


def _cluster(function: FunctionExplanation, number: int) -> Iterator[str]:
    title = [f"{wording.name(function.result)} ({function.result.status})"]
    if function.host:
        title.append(f"inlined into {wording.short_name(function.host)}")
    yield f"label={_label([*title, *function.notes])}"
    if not function.blocks:
        # Graphviz does not draw an empty cluster.
        yield f'f{number} [label="no blocks", shape=plain, style=""]'
    heaviest = max((block.weight for block in function.blocks), default=0) or 1
    for index, block in enumerate(function.blocks):
        text = [block_name(block) + (f"  line {line_ranges(block.lines)}" if block.lines else "")]
        text.append(
            f"weight {block.weight:,}" + ("" if block.sampled is None else f", sampled {block.sampled:,}")
        )
        if block.weight != block.weight_without_drift:
            text.append(f"without drift {block.weight_without_drift:,}")
        shown = [function.source[line] for line in block.lines if line in function.source][:_SOURCE_LINES]
        text += [line.strip()[:_LONGEST_SOURCE] for line in shown]
        colour = f"0 {_DEEPEST_RED * block.weight / heaviest:.2f} 1"
        yield f'f{number}b{index} [label={_label(text)}, fillcolor="{colour}"]'
    for edge in function.edges:
        width = 1 + (_WIDEST_EDGE - 1) * min(edge.weight / heaviest, 1)
        ends = f"f{number}b{edge.source} -> f{number}b{edge.target}"
        yield f'{ends} [label="{edge.weight:,}", penwidth={width:.1f}]'


def _label(lines: list[str]) -> str:
    return '"' + "".join(printable(line).translate(_ESCAPES) + "\\l" for line in lines) + '"'


def render_json(result: Explanation, view: View) -> Iterator[str]:
    return document(
        {
            **inputs(result.inputs),
            "inference": result.inference,
            "diagnostics": list(result.warnings),
            "functions": map(_function_json, result.functions),
        }
    )


def _function_json(function: FunctionExplanation) -> Json:
    result = function.result
    return {
        **named(result, "name", "display_name", "file", "line", "status", "evidence", "explanation"),
        "samples": tally(result.samples),
        **named(function, "host", "notes"),
        "records": [_record_json(record, function.source) for record in function.records],
        "blocks": [_block_json(block) for block in function.blocks],
        "edges": function.edges,
    }


def _record_json(record: Record, source: dict[int, str]) -> Json:
    return {
        **named(record, "offset", "discriminator", "samples", "outcome", "line"),
        "text": source.get(record.line or 0),
        **named(record, "moved_to", "blamed"),
        "calls": [{"name": name, "count": count} for name, count in record.calls],
        "inlined_at": [site._asdict() for site in record.inlined_at],
    }


def _block_json(block: WeightedBlock) -> Json:
    place = "label" if block.address is None else "address"
    return named(block, place, "body", "lines", "sampled", "weight", "weight_without_drift")
