"""Typed profiles are for `calc`, whose optimised builds inline `peek` and whose -O0 builds call it."""

import json
import re
from functools import cache

import pytest
from support import ways
from support.fixtures import CALC, FIXTURES, NAMES, PROBES, REACH, SHAPES
from support.rocprof import detail, document

import samplecheck
from samplecheck.model.names.demangling import base_name
from samplecheck.results.reach import Omission, Reached

PROFILED, UNOPTIMISED = CALC.build("profiled"), CALC.build("clang-O0")
# Both run the line of `peek` that tests for a space, called from the line of `parse_factor` that peeks.
INLINED = "parse_factor:50:10\n 3: peek:50\n  2: 50\n"
CALLED = "parse_factor:10:10\n 3: 10 peek:10\npeek:50:10\n 2: 50\n"


@pytest.fixture
def reach(tmp_path):
    def reach(texts, target=PROFILED, **options):
        paths = []
        for text in [texts] if isinstance(texts, str) else texts:
            paths.append(tmp_path / f"run{len(paths)}")
            paths[-1].write_text(text)
        return samplecheck.reach(paths, target, **options)

    return reach


def covered(result):
    return {function.name for function in result.functions if function.count}


def absences(result):
    return {function.name: function.absence for function in result.uncovered_functions}


def points(result):
    return {(d.host, d.function.name, d.line, d.count) for d in result.details if d.count}


def lines(result):
    return {line: count for module in result.modules for line, count in module.lines.items() if count}


def left_out(result):
    return {part.reason: part for part in result.left_out}


def exact_counts(fixture):
    counts = json.loads((fixture.folder / "exact-counts.json").read_text())
    return {int(address, 16): count for address, count in counts.items()}


@pytest.mark.parametrize("fixture", [CALC, SHAPES], ids=["calc", "shapes"])
def test_covered_lines_are_those_that_ran(fixture):
    """A line that ran fewer than ten times may have no sample."""
    ran = exact_counts(fixture)
    result = samplecheck.reach(fixture.profile, fixture.build("profiled"))
    details = list(result.details)
    assert [d for d in details if ran.get(d.address, 0) >= 10 and not d.count] == []
    assert {d.function for d in details if d.count} <= {d.function for d in details if d.address in ran}


@pytest.mark.parametrize(
    ("profile", "target"),
    [
        *((CALC.profile, CALC.build(name)) for name in ("release", "edited", "gcc-O0", "gcc-O2", "clang-22")),
        *((SHAPES.profile, SHAPES.build(name)) for name in ("release", "edited", "gcc-O0")),
        (CALC.profile, CALC.folder / "ir/original.ll"),
        (NAMES.profile, NAMES.build("folded")),
        (NAMES.folder / "profile.gcov", NAMES.build("gcc")),
    ],
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_the_parts_add_up(profile, target):
    result = samplecheck.reach(profile, target)
    details = list(result.details)
    assert result.addresses == Reached(sum(d.count > 0 for d in details), len(details))
    assert result.addresses.covered > 0
    assert sum(function.addresses.possible for function in result.functions) == len(details)
    assert sum(module.functions.possible for module in result.modules) == len(result.functions)
    modules = {module.name: module for module in result.modules}
    assert [d for d in details if d.count and not modules[d.function.module].lines[d.line]] == []
    assert [f for f in result.functions if bool(f.count) != (f.absence is None)] == []
    sizes = [function.size for function in result.uncovered_functions]
    assert sizes == sorted(sizes, reverse=True)


def test_an_added_function_leaves_coverage_at_100_and_shows_in_reach():
    assert samplecheck.check(REACH.extbinary, REACH.build("extended")).coverage == 100
    before = samplecheck.reach(REACH.extbinary, PROFILED)
    after = samplecheck.reach(REACH.extbinary, REACH.build("extended"))
    assert absences(before) == {"complain": "cold", "count_groups": "cold", "atoi": "cold"}
    assert absences(after) == absences(before) | {"count_digits": "new", "to_roman": "new"}
    assert after.uncovered_modules[0].name == "roman.c"
    assert after.addresses.covered == before.addresses.covered
    assert after.addresses.possible > before.addresses.possible


def test_a_hot_callee_does_not_cover_its_copy_in_new_code():
    result = samplecheck.reach(REACH.extbinary, REACH.build("extended"))
    copies = [d for d in result.details if d.host == "count_digits" and d.function.name == "is_digit"]
    assert copies and not any(copy.count for copy in copies)
    assert "is_digit" in covered(result)


def test_without_a_symbol_list_new_and_cold_look_alike():
    found = absences(samplecheck.reach(CALC.profile, REACH.build("extended")))
    assert found["to_roman"] == found["count_groups"] == "unsampled"


def test_only_matched_records_cover():
    result = samplecheck.reach(CALC.profile, CALC.build("edited"))
    assert absences(result)["parse_expression"] == "stale"  # renamed
    assert absences(result)["apply"] == "stale"  # its call site moved
    assert result.runs[0].lost == samplecheck.check(CALC.profile, CALC.build("edited")).samples.lost


def test_a_count_of_zero_covers_nothing(reach):
    result = reach("parse_number:5:0\n 3: 5\n 4: 0\nchecksum:0:0\n 3: 0\n")
    assert lines(result) == {36: 5}
    assert covered(result) == {"parse_number"}
    assert absences(result)["checksum"] == "cold"


@pytest.mark.parametrize("profile", [INLINED, CALLED], ids=["inlined", "called"])
@pytest.mark.parametrize(
    ("target", "host"), [(PROFILED, "parse_factor"), (UNOPTIMISED, "peek")], ids=["O2", "O0"]
)
def test_inlining_may_differ_from_the_profile(reach, profile, target, host):
    result = reach(profile, target)
    assert {point for point in points(result) if point[1] == "peek"} == {(host, "peek", 28, 50)}
    assert covered(result) == {"parse_factor", "peek"}
    assert lines(result).keys() == {28, 62}


def test_runs_add_across_formats():
    once = samplecheck.reach(CALC.profile, PROFILED)
    twice = samplecheck.reach([CALC.profile, CALC.extbinary], PROFILED)
    assert [d.count for d in twice.details] == [2 * d.count for d in once.details]
    assert lines(twice) == {line: 2 * count for line, count in lines(once).items()}


def test_runs_unite_all_sets(reach):
    result = reach(["parse_number:5:0\n 3: 5\n", document([detail(entry("checksum"), 3, "checksum")])])
    assert covered(result) == {"parse_number", "checksum"}


def test_counts_saturate(reach):
    most = 2**64 - 1
    assert lines(reach([f"parse_number:1:0\n 3: {most}\n"] * 2)) == {36: most}


def test_startup_code_and_code_without_debug_information_are_left_out():
    result = samplecheck.reach(SHAPES.profile, ways.saved("clang", "one-unit-without"))
    assert left_out(result)[Omission.STARTUP].functions == 7
    assert left_out(result)[Omission.NO_DEBUG_INFO].size > 0
    assert "shapes.cpp" not in {module.name for module in result.modules}
    assert "_start" not in {function.name for function in result.functions}
    assert [reason.code for reason in result.reasons] == ["too-little-debug-info"]


@pytest.mark.parametrize("way", ["mips", "riscv64", "kernel-addresses", "dwp", "module-xz"])
def test_other_architectures_and_containers(way):
    plain = samplecheck.reach(SHAPES.profile, ways.saved("clang", "plain"))
    result = samplecheck.reach(SHAPES.profile, ways.saved("clang", way))
    assert covered(result) == covered(plain)
    assert all(d.address >= (2**63 if way == "kernel-addresses" else 0) for d in result.details)


def test_ir_has_points_without_addresses():
    result = samplecheck.reach(CALC.profile, CALC.folder / "ir/original.ll")
    assert absences(result).keys() == {"complain", "count_groups", "atoi"}
    assert {d.address for d in result.details} == {None}


def test_each_point_knows_its_target():
    targets = [CALC.build("shared.so"), SHAPES.build("profiled")]
    result = samplecheck.reach(CALC.profile, targets)
    homes = {d.function.module: d.target for d in result.details}
    assert (homes["calc.c"], homes["shapes.cpp"]) == tuple(map(str, targets))


def test_probes_are_not_read_as_lines():
    result = samplecheck.reach(PROBES.profile, PROBES.build("release"))
    assert set(map(base_name, covered(result))) >= {"parse_number", "peek"}
    assert "count_groups" in absences(result)
    assert (result.addresses, lines(result), list(result.details)) == (Reached(0, 0), {}, [])
    edited = samplecheck.reach(PROBES.profile, PROBES.build("edited"))
    assert "parse_expression" in map(base_name, absences(edited))


def test_scope():
    result = samplecheck.reach(REACH.extbinary, REACH.build("extended"), exclude=["/usr/*", "to_roman", "x"])
    assert [module.name for module in result.modules] == ["calc.c"]
    assert left_out(result)[Omission.OUT_OF_SCOPE].functions == 2
    assert len(list(result.details)) == result.addresses.possible
    assert [found.code for found in result.diagnostics] == ["unused-pattern"]


@cache
def blocks(name):
    (function,) = samplecheck.explain(CALC.profile, PROFILED, name).functions
    return [block.address for block in function.blocks]


def entry(name):
    return blocks(name)[0]


def test_a_block_covers_its_code_with_exact_counts(reach):
    ran = exact_counts(CALC)
    names = ("parse_factor", "parse_group", "parse_product")
    result = reach(document([detail(at, ran.get(at, 0), name) for name in names for at in blocks(name)]))
    details = [d for d in result.details if d.host in names]
    assert [d for d in details if d.count < ran.get(d.address, 0)] == []
    assert {d.line for d in details if d.function.name == "parse_group" and not d.count} == {46, 47, 54}
    assert covered(result) == {*names, "peek", "is_digit", "apply"}
    assert (result.runs[0].strays, result.diagnostics) == ((), ())


def test_a_function_covers_only_its_entry(reach):
    result = reach(document([detail(entry("parse_group"), 9, "parse_group", block=False)]))
    assert points(result) == {("parse_group", "parse_group", 44, 9)}
    assert [found.code for found in result.diagnostics] == ["entries-only"]


def test_an_address_outside_its_function_covers_nothing(reach):
    good, moved = entry("checksum"), entry("parse_group")
    result = reach(
        document([detail(good, 1, "checksum"), detail(moved, 9, "generate"), detail(8, 2, "main")])
    )
    strays = [(stray.address, stray.function, stray.now_in) for stray in result.runs[0].strays]
    assert strays == [(moved, "generate", "parse_group"), (8, "main", None)]
    assert covered(result) == {"checksum"}
    assert absences(result)["generate"] == "stale"
    assert [(found.code, found.samples) for found in result.diagnostics] == [("stray-addresses", 11)]


@pytest.mark.parametrize(
    "spelling",
    ["geo::Circle::Circle", "geo::Circle::Circle(geo::Point,long)", "_ZN3geo6CircleC1ENS_5PointEl"],
)
def test_spellings_of_a_function(reach, spelling):
    target, name = SHAPES.build("profiled"), "_ZN3geo6CircleC2ENS_5PointEl"
    address = min(d.address for d in samplecheck.reach(SHAPES.profile, target).details if d.host == name)
    assert name in covered(reach(document([detail(address, 1, spelling)]), target))


@pytest.mark.parametrize("details", [[], [detail(8, 1, "_start")]], ids=["empty", "left-out"])
def test_addresses_that_say_nothing_do_not_pass(reach, details):
    assert reach(document(details)).verdict == "unknown"


def test_addresses_need_machine_code(reach):
    with pytest.raises(samplecheck.SamplecheckError, match="no machine code"):
        reach(document([detail(8, 1, "main")]), CALC.folder / "ir/original.ll")


def test_code_inlined_at_line_zero_is_not_possible(reach, tmp_path):
    """No record there is ever matched, so it would stay uncovered however often it ran."""
    module = tmp_path / "a.ll"
    module.write_text(
        """source_filename = "a.c"
define i32 @f(i32 %x) !dbg !2 {
  %a = add i32 %x, 1, !dbg !4
  ret i32 %a, !dbg !6
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 10, unit: !0)
!3 = distinct !DISubprogram(name: "g", file: !1, line: 1, unit: !0)
!4 = !DILocation(line: 2, scope: !3, inlinedAt: !5)
!5 = !DILocation(line: 0, scope: !2)
!6 = !DILocation(line: 11, scope: !2)
"""
    )
    result = reach("f:10:5\n 1: 5\n 65526: g:5\n  1: 5\n", module)
    assert (result.addresses, absences(result)) == (Reached(1, 1), {})
    assert left_out(result)[Omission.LINE_ZERO].size == 1


@pytest.mark.parametrize("build", ["nvcc.ptx", "nvcc.cubin"])
def test_device_code(build):
    kernel = FIXTURES / "kernel"
    result = samplecheck.reach(kernel / "profile-nvcc.txt", kernel / "bin" / build)
    assert result.reached("functions") == Reached(4, 4)
    assert 0 < result.addresses.covered < result.addresses.possible


def test_a_second_run_does_not_move_estimated_starts(reach):
    """The second profile would fit if `parse_number` started four lines further up."""
    target, first = CALC.folder / "levels/line-tables-original", CALC.profile.read_text()
    once = reach(first, target)
    twice = reach([first, "parse_number:9:0\n 7: 3\n 8: 3\n 11: 3\n"], target)
    assert twice.addresses == once.addresses


def test_the_order_of_profiles_does_not_matter_where_start_lines_are_estimated(reach):
    fresh = CALC.profile.read_text()
    shifted = re.sub(r"(?m)^( +)(\d{1,3})\b", lambda found: f"{found[1]}{int(found[2]) + 3}", fresh)
    target = CALC.folder / "levels/directives-original"
    alone = [reach(text, target).runs[0].matched for text in (fresh, shifted)]
    forward, backward = reach([fresh, shifted], target), reach([shifted, fresh], target)
    assert [run.matched for run in forward.runs] == [run.matched for run in backward.runs[::-1]] == alone
    assert alone[0] and (forward.functions, forward.modules) == (backward.functions, backward.modules)


def test_every_command_warns_of_a_gcov_version_that_the_compiler_refuses():
    inputs = NAMES.folder / "profile.gcov", NAMES.build("gcc")
    for found in (
        samplecheck.check(*inputs).reasons,
        samplecheck.explain(*inputs).warnings,
        samplecheck.reach(*inputs).diagnostics,
    ):
        assert "gcov-version" in [diagnostic.code for diagnostic in found]
