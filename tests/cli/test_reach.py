import json
from pathlib import Path

import pytest
import typer
from support.command import run
from support.fixtures import CALC, PROBES, REACH, ROOT, SHAPES
from support.schemas import valid_reach_report
from support.tracefiles import nested

from samplecheck.cli.app import app

INPUTS = (REACH.extbinary, REACH.build("extended"))
IR = CALC.folder / "ir/original.ll"
PROBED = (PROBES.profile, PROBES.build("release"))


def report(*arguments):
    return valid_reach_report(run("reach", "--format", "json", *arguments).out)


def test_json():
    found = report(*INPUTS)
    assert found["summary"]["functions"] == {"covered": 13, "possible": 18, "percent": 72.22}
    assert found["uncovered"]["functions"] == ["to_roman", "complain", "count_groups", "count_digits", "atoi"]
    assert found["uncovered"]["modules"] == ["roman.c", "/usr/include/stdlib.h"]
    addresses = found["summary"]["addresses"]
    assert len(set(found["uncovered"]["addresses"])) == addresses["possible"] - addresses["covered"]
    assert found["kernels"] == [] and "details" not in found


@pytest.mark.parametrize("inputs", [(CALC.profile, IR), PROBED], ids=["ir", "probes"])
def test_json_without_addresses(inputs):
    assert report("--details", *inputs)["uncovered"]["addresses"] == []


def test_details_quote_the_source_if_it_is_there():
    inputs = ("--details", CALC.profile, CALC.build("profiled"))
    hottest = max(report("--source-root", CALC.source(), *inputs)["details"], key=lambda d: d["count"])
    assert (hottest["module"], hottest["function"], hottest["line"]) == ("calc.c", "parse_number", 36)
    assert hottest["source"] == "while (is_digit(*p->at)) {"
    assert {d["source"] for d in report(*inputs)["details"] if d["module"] == "calc.c"} == {None}


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("", 0),
        ("--min-reach 65.32", 0),
        ("--min-reach 65.33", 1),
        ("--min-reach 70 --exit-zero", 0),
        ("--min-reach 70 --reach-metric functions", 0),
        ("--min-reach 100 --reach-metric modules --include calc.c", 0),
        ("--min-reach 0 --exclude * --exit-zero", 2),
        ("--min-reach 101", 2),
        ("--reach-metric lines", 2),
    ],
)
def test_gate(options, status):
    assert run("reach", *options.split(), *INPUTS).status == status


def test_a_failure_names_the_largest_uncovered_code():
    (reason,) = report("--min-reach", "90", *INPUTS)["reasons"]
    assert (reason["code"], reason["functions"][0]) == ("reach-below-minimum", "to_roman")


def test_any_run_without_samples_is_no_pass():
    Path("idle.txt").write_text("main:0:0\n 2: 0\n")
    done = run("reach", "--profile", "idle.txt", *INPUTS)
    assert done.status == 2 and "idle.txt: the profile has no samples" in done.err


def test_probes_gate_on_functions_only():
    assert "--reach-metric functions" in run("reach", "--min-reach", "0", *PROBED).err
    assert run("reach", "--min-reach", "0", *PROBED).status == 2
    assert run("reach", "--min-reach", "50", "--reach-metric", "functions", *PROBED).status == 0


def test_settings():
    Path("samplecheck.toml").write_text('min-reach = 70\nmin-coverage = 99\nformat = "junit"\n')
    assert run("reach", *INPUTS).status == 1
    assert run(*INPUTS).status == 0
    Path("samplecheck.toml").write_text('min-reach = 70\nexclude = "roman.c"\nreach-metric = "functions"\n')
    assert report(*INPUTS)["summary"]["functions"]["possible"] == 17
    assert run("reach", *INPUTS).status == 0


def test_a_report_does_not_overwrite_a_further_profile():
    Path("more.txt").write_text(CALC.profile.read_text())
    assert "overwrite an input" in run("reach", "--profile", "more.txt", "-o", "more.txt", *INPUTS).err


def test_lcov_functions_agree_with_the_lines_up_to_the_next_one(tmp_path):
    rows = run("reach", "--format", "lcov", *nested(tmp_path)).out.split()
    assert [row for row in rows if row.startswith("FN:")] == [
        *("FN:10,outer", "FN:10,unused", "FN:10,unused_too", "FN:30,last"),
        *("FN:40,late", "FN:42,inner", "FN:42,on_a_hot_line"),
    ]
    assert {"DA:10,4", "DA:13,0", "DA:30,0", "DA:40,7", "DA:42,3", "FNF:7", "FNH:3"} <= set(rows)


def test_lcov():
    records = run("reach", "--format", "lcov", *INPUTS).out.split("end_of_record\n")
    calc, roman = (record.splitlines() for record in records[1:3])
    assert {"SF:calc.c", "FN:168,count_digits", "FNDA:0,count_digits", "FNH:13", "DA:172,0"} <= set(calc)
    counts = [int(row.partition(",")[2]) for row in calc if row.startswith("DA:")]
    assert calc[-2:] == [f"LF:{len(counts)}", f"LH:{sum(map(bool, counts))}"]
    assert roman[-1] == "LH:0"


@pytest.mark.parametrize("fixture", [CALC, SHAPES], ids=["calc", "shapes"])
def test_rocprof_sys_reads_back(fixture):
    target = fixture.build("profiled")
    first = report("--details", "--format", "rocprof-sys:run.json", fixture.profile, target)
    again = report("--details", "run.json", target)
    assert (again["details"], again["summary"]) == (first["details"], first["summary"])
    assert again["diagnostics"] == []
    assert "stray-addresses" in run("reach", "run.json", fixture.build("edited")).err


def test_rocprof_sys_has_the_shape_of_the_profiler():
    coverage = json.loads(run("reach", "--format", "rocprof-sys", *INPUTS).out)["rocprofsys"]["coverage"]
    summary, details = coverage["summary"], coverage["details"]
    assert (summary["count"], summary["size"]) == (sum(d["count"] > 0 for d in details), len(details))
    assert summary["possible"]["modules"] == ["calc.c", "roman.c", "stdlib.h"]
    assert summary["coverage"]["functions"] == 13 / 18
    objects = (summary, summary["covered"], summary["possible"], *details[:2])
    assert ["cereal_class_version" in one for one in objects] == [True, True, False, True, False]
    order = [(d["count"], d["module"], d["function"], d["address"]) for d in details]
    assert order == sorted(order, reverse=True)


@pytest.mark.parametrize(
    ("format", "inputs"), [("rocprof-sys", (CALC.profile, IR)), ("rocprof-sys", PROBED), ("lcov", PROBED)]
)
def test_a_format_refuses_what_it_cannot_hold(format, inputs):
    done = run("reach", "--format", format, "-o", "out", *inputs)
    assert done.status == 2 and f"the {format} format lists" in done.err
    assert list(Path().iterdir()) == []


def test_every_option_is_documented():
    manual = (ROOT / "docs/reach.md").read_text()
    options = [
        p for p in typer.main.get_command(app).commands["reach"].params if p.param_type_name == "option"
    ]
    assert [p.opts[0] for p in options if f"`{p.opts[0]}" not in manual] == []
