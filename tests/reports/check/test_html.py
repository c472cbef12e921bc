import re
import shlex
from dataclasses import replace

import pytest
from support.command import run
from support.findings import HOSTILE, drifted, many
from support.fixtures import CALC, SHAPES
from support.pages import Page

import samplecheck
from samplecheck import reports
from samplecheck.analysis import explain
from samplecheck.reports.check import html as html_page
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


def lines_of(listing):
    return [line for run in listing.passages for line in run.lines]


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
    listing = html_page.listing(result.details[0])
    old, new = (
        (CALC.source(version) / "calc.c").read_text().splitlines() for version in ("original", "edited")
    )
    start = next(
        number for number, text in enumerate(old) if "long parse_product(" in text and ";" not in text
    )
    lines = {line.number: line for line in lines_of(listing)}
    moved = [record for line in lines.values() for record in line.records if record.moved_to]
    assert len(moved) > 4
    for record in moved:
        arrival = lines[record.moved_to]
        assert " " * arrival.indent + arrival.text == new[arrival.number - 1] == old[start + record.offset]


@pytest.mark.parametrize("fixture", [CALC, SHAPES], ids=["calc", "shapes"])
@pytest.mark.parametrize("build", ["edited", "swapped"])
def test_the_lines_of_a_function_account_for_all_that_it_loses(fixture, build):
    details = samplecheck.check(fixture.profile, fixture.build(build), details=50).details
    assert details
    for detail in details:
        records = [record for line in lines_of(html_page.listing(detail)) for record in line.records]
        lost = [r for r in records if not r.blamed and r.outcome not in (Outcome.MATCHED, Outcome.UNJUDGED)]
        assert sum(record.samples for record in lost) == detail.result.lost_samples


def test_source_is_found_through_a_path_map():
    assert "long right = parse_factor(p);" in report(f"--path-map=.={CALC.source('edited')}").text


@pytest.mark.parametrize("content", [None, b"", b"int short_file;\n", b"\xff\x00</script>\x1b\n" * 200])
def test_source_that_is_gone_or_replaced_costs_only_the_source(tmp_path, content):
    if content is not None:
        (tmp_path / "calc.c").write_bytes(content)
    page, whole = report("--source-root", tmp_path), report("--source-root", CALC.source("edited"))
    assert page.graphs == whole.graphs != []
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
    monkeypatch.setattr(html_page, "MAX_ROWS", 5)
    page = page_of(many(8))
    assert len(page.rows) == 5
    assert "the worst 5 of 8 functions" in page.text
    assert "here for the worst 0 functions" in page.text


def test_of_a_very_long_function_the_start_of_the_drift_is_shown(monkeypatch):
    monkeypatch.setattr(html_page, "MAX_LINES", 400)
    records = tuple(Record(n, 0, 1, Outcome.SHIFTED, n, n + 900, None, (), ()) for n in range(41, 2041))
    result = replace(drifted("f").functions[0], drift_line=1000)
    page = page_of(with_detail(result=result, records=records, source={}))
    assert [row["data-line"] for row in page.of_class("start")] == ["1000"]
    assert len(page.of_class("count")) == 400
    assert "2,500 more lines not shown" in page.text


def test_many_callers_share_a_row_and_the_worst_come_first():
    records = tuple(Record(1, 0, n, Outcome.SHIFTED, 42, None, f"c{n}", (), ()) for n in range(1, 101))
    listing = html_page.listing(with_detail(records=records).details[0])
    assert [record.samples for line in lines_of(listing) for record in line.records] == [5050]
    assert listing.callers[:3] == ["c100", "c99", "c98"]


def test_each_name_has_an_address_of_its_own_that_needs_no_escaping():
    names = [*HOSTILE, "a b", "a%20b", "\udcff", "\\xff", "x" * 5000 + "1", "x" * 5000 + "2"]
    addresses = set(map(html_page.address, names))
    assert len(addresses) == len(names)
    assert all(re.fullmatch(r"#function=[\w.~%-]{1,1300}", address, re.ASCII) for address in addresses)


@pytest.mark.parametrize("fixture", [CALC, SHAPES], ids=["calc", "shapes"])
@pytest.mark.parametrize("build", ["edited", "swapped"])
def test_the_causes_and_the_filter_count_the_same_drifted_functions(fixture, build):
    text = page_of(samplecheck.check(fixture.profile, fixture.build(build))).text
    assert re.findall(r"have moved in (\d+) function", text) == re.findall(r"drifted \((\d+)\)", text) != []


def test_a_line_whose_samples_are_all_in_callees_has_them_and_is_not_folded(tmp_path):
    profile = tmp_path / "profile.txt"
    profile.write_text("parse_product:9:0\n 1: 1\n 9: apply:7000\n  2: 7000\n  65500: 5\n")
    [found] = samplecheck.explain(
        profile, CALC.build("release"), "parse_product", source_root=CALC.source()
    ).functions
    [(is_folded, line)] = [
        (passage.is_folded, line)
        for passage in html_page.listing(found).passages
        for line in passage.lines
        if "apply(" in line.text
    ]
    assert not is_folded
    assert [(r.samples, r.outcome, r.is_inlined) for r in line.records] == [(7000, "matched", True)]
    shown = run("explain", profile, CALC.build("release"), "parse_product").out
    assert re.search(r"9 inlined +7,000 +matched", shown)


def test_inlined_samples_that_another_function_loses_say_so(tmp_path):
    (tmp_path / "profile.txt").write_text("parse_product:9:0\n 9: apply:70\n  2: 60\n  2.77: 10\n")
    [found] = samplecheck.explain(tmp_path / "profile.txt", CALC.build("release"), "parse_product").functions
    assert [(record.samples, record.blamed) for record in found.inlined] == [(60, None), (10, "a callee")]


def test_the_page_offers_the_repair_that_the_table_does():
    sentence, command = run("--no-config", CALC.profile, CALC.build("edited")).out.splitlines()[-2:]
    assert shlex.split(command)[:2] == ["samplecheck", "repair"]
    assert f"{sentence} {command.strip()}" in report().text
    assert "repair" not in page_of(samplecheck.check(CALC.profile, CALC.build("release"))).text


def test_the_parts_of_an_inlined_copy_hang_on_its_host():
    weights = [5, 5, 90, 83]
    blocks = tuple(WeightedBlock(n, None, 0, (n,), None, weight, weight) for n, weight in enumerate(weights))
    edges = (WeightedEdge(0, 1, 5, 5), WeightedEdge(2, 3, 83, 83), WeightedEdge(3, 2, 83, 83))
    graph = html_page.graph(with_detail(blocks=blocks, edges=edges).details[0])
    assert (graph.blocks[0].name, graph.blocks[0].weight) == ("<host>", "12")
    assert {(e.target, e.weight) for e in graph.edges if e.source == 0} == {(1, "5"), (3, "7")}
