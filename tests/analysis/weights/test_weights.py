"""Block weights and harm, from real builds of the fixtures."""

import json
import random
import re
from collections import Counter

import pytest
from support.fixtures import CALC, FIXTURES, SHAPES

import samplecheck
from samplecheck.analysis.weights.blocks import Method, weigh_samples
from samplecheck.analysis.weights.counts import Sample
from samplecheck.model.code import Block, Cfg

both = pytest.mark.parametrize("fixture", [CALC, SHAPES], ids=["calc", "shapes"])


def explained(target, name, profile=CALC.profile, **options):
    return samplecheck.explain(profile, target, name, **options).functions[0]


def weight_at(function, line):
    return max(block.weight for block in function.blocks if line in block.lines)


def line_of(text, version="original"):
    lines = (CALC.source(version) / "calc.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def harms(fixture, build):
    result = samplecheck.check(fixture.profile, fixture.build(build))
    return {function.name: function.harm for function in result.functions if function.harm}


@both
def test_weights_overlap_with_exact_counts(fixture):
    exact = json.loads((fixture.folder / "exact-counts.json").read_text())
    functions = samplecheck.explain(fixture.profile, fixture.build("profiled")).functions
    pairs = [(block.weight, exact.get(hex(block.address), 0)) for f in functions for block in f.blocks]
    inferred, executed = map(sum, zip(*pairs, strict=True))
    assert sum(min(weight / inferred, count / executed) for weight, count in pairs) > 0.92


@both
@pytest.mark.parametrize("build", ["release", "edited", "gcc-O2", "clang-22", "clang-O0"])
def test_flow_is_conserved_and_each_block_comes_once(fixture, build):
    functions = samplecheck.explain(fixture.profile, fixture.build(build)).functions
    addresses = Counter(block.address for function in functions for block in function.blocks)
    assert set(addresses.values()) == {1}
    for function in functions:
        for index, (block, leaving) in enumerate(zip(function.blocks, function.successors(), strict=True)):
            if index and function.blocks[index - 1].body == block.body:
                assert sum(edge.weight for edge in function.edges if edge.target == index) == block.weight
            if len(leaving) > 1:
                assert sum(edge.weight for edge in leaving) == block.weight


@pytest.mark.parametrize("inference", ["flow", "propagate"])
@pytest.mark.parametrize("target", ["bin/release", "bin/clang-O0", "bin/gcc-O2", "ir/original.ll"])
def test_a_biased_branch_shows_in_any_build(target, inference):
    function = explained(CALC.folder / target, "parse_factor", inference=inference)
    usual, rare = (weight_at(function, line_of(f"= parse_{what}(p)")) for what in ("number", "group"))
    assert 0.95 < usual / (usual + rare) < 0.99


def test_a_function_that_is_not_inlined_yet_gets_the_samples_of_all_its_copies():
    function = explained(CALC.folder / "ir/original.ll", "peek")
    line = line_of("while (*p->at == ' ')")
    assert function.host is None
    assert weight_at(function, line) >= sum(r.samples for r in function.records if r.key == "2.1") > 200_000


def test_a_call_that_is_newly_inlined_gets_its_share_of_the_callee(tmp_path):
    call = line_of("char next = peek(p)") - line_of("static long parse_factor")
    profile = tmp_path / "flat.txt"
    profile.write_text(
        f"parse_factor:1:100\n 1: 100\n {call}: 100 peek:100\npeek:1:1000\n 2: 1000\n 2.1: 1000\n 3: 500\n"
    )
    function = explained(CALC.build("profiled"), "parse_factor", profile)
    assert {block.sampled for block in function.blocks} - {None} == {50, 100}


def test_propagation_stops_when_told():
    stopped = explained(CALC.build("release"), "parse_sum", inference="propagate", max_propagate_iterations=0)
    assert not any(edge.weight for edge in stopped.edges)
    assert any(
        edge.weight for edge in explained(CALC.build("release"), "parse_sum", inference="propagate").edges
    )


def weights_of(*blocks, is_machine_code=True):
    cfg = Cfg(tuple(Block((), targets, address=0 if is_machine_code else None) for _, targets in blocks))
    samples = [[Sample(n, hash(key)) for key, n in records.items()] for records, _ in blocks]
    return weigh_samples(cfg, samples, 0, Method())


def test_a_record_is_an_upper_bound_in_machine_code_alone():
    blocks = ({"if": 1000}, (1, 2)), ({"if": 1000, "then": 10}, (2,)), ({"end": 1000}, ())
    assert weights_of(*blocks).blocks == (1000, 10, 1000)
    assert weights_of(*blocks, is_machine_code=False).sampled == [1000, 1000, 1000]


def test_a_block_that_only_shares_a_record_gets_half():
    blocks = ({"start": 1000, "if": 1000}, (1, 2)), ({"if": 1000}, (2,)), ({"end": 1000}, ())
    assert weights_of(*blocks).blocks == (1000, 500, 1000)


@both
@pytest.mark.parametrize("build", ["profiled", "release", "moved"])
def test_a_fresh_build_has_no_harm(fixture, build):
    assert harms(fixture, build) == {}


@both
def test_swapped_arms_flip_one_branch(fixture):
    (harm,) = harms(fixture, "swapped").values()
    (flip,) = harm.flips
    assert flip.share > 90 and flip.seen_share < 10


def test_a_flip_names_its_lines():
    (flip,) = harms(CALC, "swapped")["parse_factor"].flips
    assert flip.line == line_of("if (!is_digit(next))", "swapped")
    assert flip.usual_line == line_of("= parse_number(p)", "swapped")


def test_shifts_and_renames_do_harm_and_a_deleted_function_has_no_blocks():
    found = harms(CALC, "edited")
    assert set(found) == {"parse_product", "parse_sum"}
    assert 0 < found["parse_product"].misplaced < 100
    assert found["parse_sum"].misplaced == 100
    assert {cold.seen_weight for cold in found["parse_sum"].cold_blocks} == {0}


def test_undoing_a_rename_gives_the_weights_of_the_unchanged_function():
    renamed, unchanged = (explained(CALC.build(build), "parse_sum") for build in ("edited", "release"))
    assert renamed.blocks[0].weight == 0
    assert renamed.blocks[0].weight_without_drift == pytest.approx(unchanged.blocks[0].weight, rel=0.02)


def test_harm_to_a_function_that_is_only_inlined(tmp_path):
    """The later lines of `apply` move down in the profile, as if three had been deleted since."""
    lines, depth = [], None
    for line in CALC.profile.read_text().splitlines():
        indent = len(line) - len(line.lstrip())
        if depth is not None and indent > depth:
            line = re.sub(r"^( +)([4-6])\b", lambda found: f"{found[1]}{int(found[2]) + 3}", line)
        else:
            depth = indent if ": apply:" in line else None
        lines.append(line)
    (profile := tmp_path / "profile.txt").write_text("\n".join(lines) + "\n")
    result = samplecheck.check(profile, CALC.build("profiled"))
    (harmed,) = (function for function in result.functions if function.harm)
    assert harmed.name == "apply" and harmed.harm.misplaced > 0


def with_lines_moved(name, goals):
    """The profile of `calc`, with some lines of one function at other offsets."""
    lines, depths = [], {}
    for line in CALC.profile.read_text().splitlines():
        depth = len(line) - len(line.lstrip())
        if depths.get(depth - 1) == name:
            line = re.sub(r"\d+", lambda found: str(goals.get(int(found[0]), found[0])), line, count=1)
        instance = re.fullmatch(r"(?: +[\d.]+: )?([a-z_]+):\d+(?::\d+)?", line)
        depths[depth] = instance and instance[1]
        lines.append(line)
    return "\n".join(lines) + "\n"


def assert_the_repair_gives_the_weights_without_drift(profile, target, repaired):
    assert samplecheck.repair(profile, target, repaired).after.coverage > 80
    stale, mended = (samplecheck.explain(one, target).functions for one in (profile, repaired))
    weights = {function.result.name: [block.weight for block in function.blocks] for function in mended}
    assert any(function.is_distorted for function in stale)
    for function in stale:
        expected = weights.get(function.result.successor or function.result.name, [])
        assert [block.weight_without_drift for block in function.blocks] == expected, function.result.name


@both
@pytest.mark.parametrize("build", ["edited", "swapped"])
def test_the_weights_without_drift_are_those_of_the_repaired_profile(tmp_path, fixture, build):
    assert_the_repair_gives_the_weights_without_drift(fixture.profile, fixture.build(build), tmp_path / "out")


@pytest.mark.parametrize("seed", range(6))
def test_so_they_are_after_any_shift(tmp_path, seed):
    rng = random.Random(seed)
    name, first, lines = rng.choice(["parse_product", "parse_factor"]), rng.randint(1, 3), rng.randint(1, 4)
    (tmp_path / "stale").write_text(with_lines_moved(name, {at: at + lines for at in range(first, 30)}))
    assert_the_repair_gives_the_weights_without_drift(
        tmp_path / "stale", CALC.build("release"), tmp_path / "out"
    )


def test_rewritten_code_gets_no_all_clear():
    """Its hot lines went into a new helper, so no record is left to say what the right weights are."""
    folder = FIXTURES / "gcc16/bin/vm-O2-helper"
    result = samplecheck.check(folder / "profile.afdo", folder / "vm.o")
    assert (result.functions[0].name, result.functions[0].status, result.functions[0].harm) == (
        "run",
        "drifted",
        None,
    )
    assert [found.functions for found in result.diagnostics if found.code == "harm-not-measured"] == [
        ("run",)
    ]
