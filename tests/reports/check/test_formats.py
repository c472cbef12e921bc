import re
from dataclasses import replace
from fractions import Fraction
from html.parser import HTMLParser
from urllib.parse import unquote, unquote_to_bytes

import pytest
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt
from support.findings import HOSTILE, drifted, findings, function, judge, many, stale
from support.pages import Page
from support.schemas import valid_report, valid_sarif

from samplecheck import Diagnostic, Status, reports
from samplecheck.gate.earlier import read_baseline
from samplecheck.model.names.demangling import without_types
from samplecheck.reports import CHECK_FORMATS, messages, summary
from samplecheck.reports.check import markdown
from samplecheck.reports.terminal import View
from samplecheck.results.check import Commit, History
from samplecheck.results.findings import ProfileUse, Use, UsedProfile
from samplecheck.results.text import decimal_text, printable, share_text


def render(format, result, **view):
    return "".join(reports.render("check", format, result, View(**view)))


def log(result, **view):
    """Standard error, when no table goes to standard output."""
    shown = View(**view)
    inputs = messages.diagnostic_warnings(shown, summary.input_warnings(result))
    return (
        inputs
        + messages.warnings(result, shown, with_causes=True)
        + messages.errors(result, shown, with_cause=True)
    )


def junit_problems(text):
    (suite,) = JUnitXml.fromstring(text.encode())
    return {case.name: case.result for case in suite}


def annotations(text):
    found = [re.fullmatch(r"::(error|warning|notice) ([^:]*)::(.*)", line) for line in text.splitlines()]
    return [
        (
            m[1],
            {key: unquote(value) for key, value in (p.split("=", 1) for p in m[2].split(","))},
            unquote(m[3]),
        )
        for m in found
    ]


class RenderedMarkdown(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(text))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_figures_round_down_and_a_loss_never_reads_as_nothing():
    assert decimal_text(Fraction(79_999, 1000), 1) == "79.9"
    assert decimal_text(Fraction(-2001, 1000), 1) == "-2.1"
    assert [share_text(part, 10**6) for part in (0, 1, 999_999)] == ["0.0%", "<0.1%", "99.9%"]


@pytest.mark.parametrize(
    ("matched", "shown", "verdict"), [(801_255, 80.125, "pass"), (801_249, 80.124, "fail")]
)
def test_a_figure_has_as_many_decimals_as_the_threshold(matched, shown, verdict):
    result = judge(findings(function("f", matched=matched, missing=10**6 - matched)), "80.125")
    assert render("table", result).startswith(f"{verdict.upper()}  {shown}% of samples match")
    assert valid_report(render("json", result))["summary"]["coverage"] == shown


@pytest.mark.parametrize(
    ("demangled", "short"),
    [
        ("void ns::Map<int, A<b>>::put<c>(int (*)(d)) const", "ns::Map<...>::put<...>(...) const"),
        ("unsigned long (anonymous namespace)::f()", "(anonymous namespace)::f()"),
        ("A<int>::operator<<(B<int>)", "A<...>::operator<<(...)"),
        ("A<int>::operator bool() const", "A<...>::operator bool() const"),
        ("f(int)::'lambda'(int)::operator()(int) const", "f(...)::'lambda'(...)::operator()(...) const"),
        ("<a::B<T> as c::D>::next", "<a::B<...> as c::D>::next"),
    ],
)
def test_a_long_name_loses_only_its_types(demangled, short):
    assert without_types(demangled) == short


def test_a_cause_without_samples_is_no_warning_about_the_inputs():
    cold = function("cold", status=Status.MISSING, missing=0, cause="gone")
    found = findings(function("f", matched=9), cold, diagnostics=[Diagnostic("gone", "is gone", "none")])
    assert "is gone" not in log(judge(found, 80)) + render("table", judge(found, 80))
    assert "is gone" in render("table", judge(found, 80, metric="records"))


def test_warnings_read_like_those_of_a_compiler():
    assert log(judge(stale(), 80), top=2).splitlines()[2:] == [
        "src/parse.c:41: warning: parse_value: 90% of samples match; "
        "1 of 2 available profile records (50%) match",
        "src/parse.c:58: note: from parse.c:58 on, lines moved down by 3",
        "samplecheck: warning: checksum: 0% of samples match; 0 of 1 available profile records (0%) match",
        "samplecheck: note: 1 more function not shown; --top 0 shows all",
        "samplecheck: note: 31.0% of samples: 1 function changed [source-drift]",
        "samplecheck: error: 59.0% of samples match, below the minimum of 80%; "
        "most to blame: parse_value, checksum",
    ]


def test_a_fresh_build_gets_a_short_table_and_no_warning():
    small = Diagnostic("no-code", "optimised away", "none", 2)
    result = judge(findings(function("f", matched=998, missing=2), diagnostics=[small]), 80)
    assert render("table", result, top=5, is_short=True) == "PASS  99.8% of samples match (minimum 80%)\n"
    assert log(result) == ""


@pytest.mark.parametrize("width", [60, 80, 200])
def test_the_table_fits_the_terminal(width):
    text = render("table", drifted("long_name/" * 50), width=width)
    # A compiler's kind of line stays whole, for editors and for grep.
    assert width - 12 < max(len(line) for line in text.splitlines() if ": warning: " not in line) <= width


def test_colour_changes_nothing_else():
    result = judge(stale(), 80)
    coloured = render("table", result, colour=True) + log(result, colour=True)
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == render("table", result) + log(result)


def test_json_holds_every_function_whatever_top_says():
    report = valid_report(render("json", judge(stale(), 80), top=1))
    assert [(f["display_name"], f["coverage"], f["lost_samples"]) for f in report["functions"]] == [
        ("parse_value", 90, 310),
        ("checksum", 0, 100),
        ("json::skip()", 0, 0),
        ("main", 100, 0),
    ]


def test_annotations_point_at_the_line_where_the_drift_starts():
    places = [
        (level, p.get("file"), p.get("line"))
        for level, p, _ in annotations(render("github", judge(stale(), 80)))
    ]
    assert places[0] == ("error", None, None)
    assert ("warning", "src/parse.c", "58") in places


def test_sarif_has_codes_as_rules_and_paths_from_the_repository():
    (run,) = valid_sarif(render("sarif", judge(stale(), 80)))["runs"]
    results = {result["ruleId"]: result for result in run["results"]}
    assert set(results) == {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert results["source-drift"]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/parse.c", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 58},
    }


@pytest.mark.parametrize(
    ("found", "problem"),
    [
        (findings(function("gone", file=None, line=None, status=Status.MISSING, missing=5)), Failure),
        (findings(), Error),
        (findings(function("f", matched=5)), None),
    ],
)
def test_every_format_agrees_on_the_verdict_without_a_source_line(found, problem):
    result = judge(found, 80)
    expected = ["error"] if problem else []
    assert [level for level, _, _ in annotations(render("github", result)) if level == "error"] == expected
    assert [r["level"] for r in valid_sarif(render("sarif", result))["runs"][0]["results"]] == expected
    assert list(map(type, junit_problems(render("junit", result))["coverage"])) == [problem] * len(expected)
    assert valid_report(render("json", result))["verdict"] == result.verdict
    assert result.verdict.upper() in render("markdown", result).splitlines()[0]
    assert Page(render("html", result)).text.split()[0] == f"{result.verdict.upper()}:"


def test_junit_has_a_case_for_each_threshold():
    problems = junit_problems(render("junit", judge(stale(), 50, per_function=True)))
    assert {name: len(found) for name, found in problems.items()} == {"coverage": 0, "per-function": 1}
    assert "checksum" in problems["per-function"][0].message


def test_markdown_fits_a_comment_however_much_there_is():
    text = render("markdown", many(300, "<>" * 2000))
    assert len(text) <= markdown.MAX_CHARACTERS
    assert re.search(r"And 2\d\d more", text)


PROSE = [format for format in CHECK_FORMATS if format not in ("json", "sarif")]


def against_a_baseline(shifted, missing, earlier=0, limit=1):
    """Of 100,000 samples, a function that changed loses `shifted`, and one that did not loses `missing`."""

    def found(shifted, missing):
        changed = function("changed", status=Status.DRIFTED, shifted=shifted, matched=50_000 - shifted)
        return findings(changed, function("same", missing=missing, matched=50_000 - missing, line=9))

    baseline = read_baseline("old.json", render("json", judge(found(0, earlier))).encode())
    return judge(found(shifted, missing), baseline=baseline, max_drop=limit)


@pytest.mark.parametrize("format", ["table", "markdown", "junit", "html"])
@pytest.mark.parametrize(
    ("losses", "line"),
    [
        (
            (15_230, 600),
            "-15.8 points from the baseline's 100.0%: -15.2 by 1 changed function, -0.6 by the rest",
        ),
        (
            (15_230, 0, 600),
            "-14.6 points from the baseline's 99.4%: -15.2 by 1 changed function, +0.6 by the rest",
        ),
    ],
)
def test_a_change_accounts_for_what_the_changed_functions_do_not(format, losses, line):
    text = render(format, against_a_baseline(*losses), width=200)
    assert line in (Page(text).text if format == "html" else text)


@pytest.mark.parametrize("format", [*PROSE, "sarif"])
def test_one_loss_has_one_figure(format):
    text = render(format, against_a_baseline(30_350, 0))
    assert "30.3" in text and "30.4" not in text and "the rest" not in text


@pytest.mark.parametrize(
    ("lost", "limit", "shown"), [(1_040, 1, "1.04"), (4, 0, "0.004"), (1_000, 0.5, "1.0")]
)
def test_a_fall_never_reads_as_within_the_limit_that_it_exceeds(lost, limit, shown):
    result = against_a_baseline(lost, 0, limit=limit)
    assert f"-{shown} points from" in render("table", result)
    assert f"fell by {shown} points" in result.reasons[0].message


@pytest.mark.parametrize("format", ["table", "markdown", "github", "junit"])
def test_the_instances_of_a_template_are_listed_once(format):
    instances = [function(f"sort{n}", status=Status.DRIFTED, shifted=10 + n) for n in range(3)]
    text = render(format, judge(findings(*instances, function("main", matched=67, line=9))), top=5)
    assert "sort2" in text and "sort1" not in text
    assert "2 more functions from the same lines, 33.0% together" in unquote(text)


@pytest.mark.parametrize("format", PROSE)
def test_every_format_for_people_offers_a_repair(format):
    text = render(format, replace(judge(stale(), 80), recoverable_samples=310))
    assert "A repair would recover about 31.0%" in text and "samplecheck repair prof.txt app -o" in text


@pytest.mark.parametrize("format", PROSE)
def test_that_the_use_of_the_profile_is_unknown_is_said_only_if_it_is_asked_for(format):
    def shown(answer, is_required=False):
        result = judge(replace(stale(), profile_use=ProfileUse(answer, remedy="x")))
        return render(format, replace(result, thresholds=replace(result.thresholds, require_use=is_required)))

    assert "profile used" not in shown(Use.UNKNOWN)
    assert "profile used: no" in shown(Use.NO)
    assert "profile used: unknown" in shown(Use.UNKNOWN, is_required=True)


@pytest.mark.parametrize(("format", "reader"), [("html", Page), ("markdown", RenderedMarkdown)])
def test_markup_has_code_where_text_has_backticks(format, reader):
    why = "only the `.__uniq` suffix changed"
    culprit = function("f", status=Status.RENAMED, renamed=9, matched=1, explanation=why)
    found = findings(
        culprit, diagnostics=[Diagnostic("suffix", why, "run `repair`", 9), Diagnostic("w", why, why)]
    )
    result = judge(replace(found, profile_use=ProfileUse(Use.NO, remedy="pass `-pgo`")), 80)
    text = reader(render(format, result)).text
    assert "`" not in text and "pass -pgo" in text and "the .__uniq suffix" in text


@pytest.mark.parametrize("text", HOSTILE)
class TestNamesStayText:
    @pytest.mark.parametrize("format", CHECK_FORMATS)
    def test_output_is_utf8_without_control_codes(self, text, format):
        assert not re.search(
            r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", render(format, drifted(text)).encode().decode()
        )

    def test_in_a_log(self, text):
        for line in (render("table", drifted(text)) + log(drifted(text))).split("\n"):
            assert line.isprintable()
            assert not line.lstrip().startswith("::")
            assert "##[" not in line

    def test_in_json(self, text):
        name = valid_report(render("json", drifted(text)))["functions"][0]["name"]
        assert name == text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")

    def test_in_markdown(self, text):
        page, plain = (RenderedMarkdown(render("markdown", drifted(t))) for t in (text, "plain"))
        assert [tag for tag in page.tags if tag != "code"] == [tag for tag in plain.tags if tag != "code"]
        assert page.text.count(printable(text)) >= 3

    def test_in_html(self, text):
        page, plain = (Page(render("html", drifted(t))) for t in (text, "plain"))
        assert page.structure == plain.structure
        assert page.text.count(printable(text)) >= 10
        assert page.rows[0]["name"] == page.rows[0]["why"] == printable(text)

    def test_in_annotations(self, text):
        found = annotations(render("github", drifted(text)))
        assert [level for level, _, _ in found] == ["error", "notice", "warning"]
        assert set(found[2][1]) == {"file", "line", "title"}
        assert found[2][2].endswith(printable(text))

    def test_in_junit(self, text):
        (failure,) = junit_problems(render("junit", drifted(text)))["coverage"]
        assert failure.message.endswith(printable(text))

    def test_in_sarif(self, text):
        result = valid_sarif(render("sarif", drifted(text)))["runs"][0]["results"][1]
        uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        assert re.fullmatch(r"[\w%./~-]+", uri)
        assert unquote_to_bytes(uri) == text.replace("//", "/").encode("utf-8", "surrogateescape")
        assert not re.search(r"(?<!\{)\{0\}|(?<!\\)\]\(", result["message"]["text"])
        assert result["message"]["text"].isprintable()


def test_a_profile_of_another_name_is_not_taken_for_the_checked_one():
    def shown(path):
        use = ProfileUse(Use.YES, (UsedProfile(path, None, ("a.c",)),))
        return render("table", judge(replace(stale(), profile_use=use)))

    assert "profile used: yes (out/prof.txt)" in shown("out/prof.txt")
    assert "profile used: old.txt, which may be another" in shown("old.txt")


def test_the_slightest_causes_are_named_once_for_each_code():
    causes = [Diagnostic("source-drift", "moved", "x", 300)]
    causes += [Diagnostic("no-code", message, "x", 2) for message in "abc"]
    assert "also: 0.6% [no-code]\n" in render(
        "table", judge(replace(stale(), diagnostics=causes), 80), top=5, is_short=True
    )


@pytest.mark.parametrize("format", ["table", "markdown", "github", "junit"])
def test_the_commits_say_how_much_of_the_loss_they_leave_out(format):
    def shown(untraced):
        result = judge(stale(), 80)
        commit = Commit("0" * 40, "An author", "An edit", result.samples.lost - untraced)
        return unquote(render(format, replace(result, history=History("old", None, (), (commit,)))))

    assert "Most samples were displaced by" in shown(0)
    assert "Apart from 20.0% that no edit accounts for" in shown(200)
