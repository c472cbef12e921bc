import random
from dataclasses import replace
from itertools import combinations, pairwise

import pytest
from support.command import run
from support.findings import drifted, many
from support.fixtures import CALC, SHAPES
from support.pages import Page

import samplecheck
from samplecheck import reports
from samplecheck.analysis.explain import explainer as explain
from samplecheck.reports.check.html import functions, graph, source
from samplecheck.reports.check.html.layers import lay_out
from samplecheck.reports.terminal import View
from samplecheck.results.explain import Record, WeightedBlock, WeightedEdge
from samplecheck.results.findings import Outcome


def report(*options):
    done = run("--no-config", "--format=html", *options, CALC.profile, CALC.build("edited"))
    assert done.status == 0, done.err
    return Page(done.out)


def page_of(result):
    return Page(reports.render("check", "html", result, View()))


def with_detail(**fields):
    result = drifted("f")
    return replace(result, details=(replace(result.details[0], **fields),))


def test_the_table_agrees_with_json_whatever_top_says():
    listed = run("--format=json", CALC.profile, CALC.build("edited")).json["functions"]
    assert [(r["name"], r["status"], r["samples"], r["lost"] or "0") for r in report("--top=1").rows] == [
        (f["name"], f["status"], f"{f['samples']['total']:,}", f"{f['lost_samples']:,}") for f in listed
    ]


def test_a_baseline_shows_its_change_and_what_is_new():
    page = report("--baseline", CALC.folder / "baseline-v1.json")
    assert "points from the baseline's" in page.text
    assert [row["name"] for row in page.rows if row["new"]] == ["parse_product", "parse_sum", "checksum"]


def test_samples_lead_from_their_old_line_to_their_new_one():
    result = samplecheck.check(
        CALC.profile, CALC.build("edited"), details=1, source_root=CALC.source("edited")
    )
    listing = source.listing(result.details[0])
    old, new = (
        (CALC.source(version) / "calc.c").read_text().splitlines() for version in ("original", "edited")
    )
    start = next(
        number for number, text in enumerate(old) if "long parse_product(" in text and ";" not in text
    )
    assert len(listing.moves) > 4
    for move in listing.moves:
        arrival = listing.rows[move.end]
        assert arrival.text == new[arrival.line - 1] == old[start + listing.rows[move.start].record.offset]


@pytest.mark.parametrize("fixture", [CALC, SHAPES], ids=["calc", "shapes"])
@pytest.mark.parametrize("build", ["edited", "swapped"])
def test_the_lines_of_a_function_account_for_all_that_it_loses(fixture, build):
    details = samplecheck.check(fixture.profile, fixture.build(build), details=50).details
    assert details
    for detail in details:
        records = [row.record for row in source.listing(detail).rows if row.record]
        lost = [r for r in records if not r.blamed and r.outcome not in (Outcome.MATCHED, Outcome.UNJUDGED)]
        assert sum(record.samples for record in lost) == detail.result.lost_samples


def test_source_is_found_through_a_path_map():
    assert "long right = parse_factor(p);" in report(f"--path-map=.={CALC.source('edited')}").text


@pytest.mark.parametrize("content", [None, b"", b"int short_file;\n", b"\xff\x00</script>\x1b\n" * 200])
def test_source_that_is_gone_or_replaced_costs_only_the_source(tmp_path, content):
    if content is not None:
        (tmp_path / "calc.c").write_bytes(content)
    page, whole = report("--source-root", tmp_path), report("--source-root", CALC.source("edited"))
    assert page.of_class("block") == whole.of_class("block") != []
    assert len(page.of_class("shifted")) == len(whole.of_class("shifted"))
    assert ("source file was not found" in page.text) != ("\\xff\\x00</script>\\x1b" in page.text)


def test_only_html_pays_for_the_details(monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(explain, "explain_functions", lambda *arguments, **options: calls.append(1) or ())
    run("--format=json", CALC.profile, CALC.build("edited"))
    assert not calls
    run("--format=json", f"--format=html:{tmp_path / 'r.html'}", CALC.profile, CALC.build("edited"))
    assert calls


def test_a_build_that_cannot_be_judged_says_why(tmp_path):
    (tmp_path / "zero.txt").write_text("main:0:0\n 1: 0\n")
    done = run("--format=html", tmp_path / "zero.txt", CALC.build("release"))
    assert done.status == 2
    assert "no-samples" in Page(done.out).text


def test_the_page_says_how_many_functions_it_leaves_out(monkeypatch):
    monkeypatch.setattr(functions, "MAX_ROWS", 5)
    page = page_of(many(8))
    assert len(page.rows) == 5
    assert "the worst 5 of 8 functions" in page.text
    assert "the worst 0 of the 8 functions" in page.text


def test_of_a_large_graph_the_heaviest_blocks_are_drawn():
    blocks = tuple(WeightedBlock(n, None, 0, (n,), None, 0, n) for n in range(1, 1001))
    page = page_of(with_detail(blocks=blocks, edges=tuple(WeightedEdge(n, n + 1, 0, n) for n in range(999))))
    assert [int(block["data-lines"]) for block in page.of_class("block")] == list(range(801, 1001))
    assert "200 of 1,000 blocks, 199 of 999 edges" in page.text


def test_of_a_long_function_the_start_of_the_drift_is_shown():
    records = tuple(Record(n, 0, 1, Outcome.SHIFTED, n, n + 900, None, (), ()) for n in range(41, 2041))
    result = replace(drifted("f").functions[0], drift_line=1000)
    page = page_of(with_detail(result=result, records=records))
    assert [row["data-line"] for row in page.of_class("start")] == ["1000"]
    assert len(page.of_class("count")) == source.MAX_ROWS
    assert "2,500 more rows not shown" in page.text


@pytest.mark.parametrize(
    ("count", "text"),
    [(0, "0"), (999, "999"), (1000, "1.00k"), (57_894, "57.8k"), (999_999, "999k"), (2**64 - 1, "18.4E")],
)
def test_a_weight_fits_its_box(count, text):
    assert graph.brief(count) == text


@pytest.mark.parametrize("seed", range(20))
def test_in_any_graph_nothing_overlaps_and_only_loops_lead_up(seed):
    rng = random.Random(seed)
    nodes = range(rng.randint(1, 30))
    edges = list({(rng.choice(nodes), rng.choice(nodes)) for _ in range(rng.randint(0, 50))})
    forward = [(a, b) for a, b in edges if a < b]
    layout = lay_out(nodes, edges, 100)
    points = {*layout.nodes.values(), *(point for route in layout.routes.values() for point in route)}
    for a, b in combinations(points, 2):
        assert a.layer != b.layer or abs(a.x - b.x) >= (a.width + b.width) / 2 - 1
    assert all(0 < point.x < layout.width for point in points)
    for (a, b), route in layout.routes.items():
        assert {route[0], route[-1]} == {layout.nodes[a], layout.nodes[b]}
        assert all(lower.layer == upper.layer + 1 for upper, lower in pairwise(route))
    placed = lay_out(nodes, forward, 100).nodes
    assert all(placed[a].layer < placed[b].layer for a, b in forward)
