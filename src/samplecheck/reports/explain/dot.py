"""`explain` as a Graphviz graph, with one cluster for each function. The heavier a block, the redder."""

from collections.abc import Iterator

from samplecheck.reports import wording
from samplecheck.reports.explain.wording import block_name, line_ranges
from samplecheck.reports.terminal import View, inert
from samplecheck.results.explain import Explanation, FunctionExplanation
from samplecheck.results.text import printable

_LONGEST_SOURCE = 60
_SOURCE_LINES = 4
_DEEPEST_RED = 0.6
_WIDEST_EDGE = 4
# Graphviz expands entities in any label, and backslashes start its own escapes.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def render(result: Explanation, view: View) -> str:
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
