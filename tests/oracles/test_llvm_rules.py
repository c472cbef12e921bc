"""`--rules llvm` and flattening against opt and llvm-profdata, count for count."""

import random

import pytest
from support import opt
from support.fixtures import CALC, SHAPES
from support.ir import module
from support.profile_files import FORMATS

import samplecheck
from samplecheck.analysis.llvm import flatten
from samplecheck.profiles.reader import read_profile

PROGRAMS = [(CALC, "calc.c"), (SHAPES, "shapes.cpp")]
versions = pytest.mark.parametrize("version", opt.VERSIONS)


def assert_same_counts(version, profile, ir, their_profile=None, flags=()):
    theirs = opt.coverage_counts(version, their_profile or profile, ir.read_text(), *flags)
    assert theirs
    assert opt.our_counts(samplecheck.check(profile, ir, rules="llvm")) == theirs


def content(profile):
    names = [profile.names.texts[name] for name in profile.instance_name]
    keys = [(names[i], at) for i, at in zip(profile.record_instance, profile.record_location, strict=True)]
    targets = zip(profile.target_record, profile.target_name, profile.target_count, strict=True)
    return (
        set(zip(names, profile.instance_total, profile.instance_head, strict=True)),
        dict(zip(keys, profile.record_count, strict=True)),
        {(keys[record], profile.names.texts[name], count) for record, name, count in targets},
    )


@versions
@pytest.mark.parametrize("profile", [CALC.profile, SHAPES.profile, FORMATS / "contexts.txt"])
def test_flattening(version, profile, tmp_path):
    theirs = read_profile(str(opt.flatten(version, profile, tmp_path / "flat.txt")))
    assert content(flatten(read_profile(str(profile)))) == content(theirs)


@versions
@pytest.mark.parametrize(("fixture", "source"), PROGRAMS)
def test_real_code_before_and_after_inlining(version, fixture, source, tmp_path):
    before = opt.loader_input(version, fixture.source("edited") / source, fixture.profile, tmp_path / "in.ll")
    flat = opt.flatten(version, fixture.profile, tmp_path / "flat.txt")
    assert_same_counts(version, fixture.profile, before, flat)

    after = tmp_path / "inlined.ll"
    load = ["-passes=sample-profile", f"-sample-profile-file={fixture.profile}"]
    opt.run(f"opt-{version}", *load, "-S", before, "-o", after)
    assert_same_counts(version, fixture.profile, after)
    # The module's own summary now decides what is hot.
    louder = tmp_path / "louder.txt"
    louder.write_text(fixture.profile.read_text() + "other:1:1\n 1: 9999999999\n")
    assert_same_counts(version, louder, after)


NAMES = ["a", "b", "c.llvm.1", "c", "d.cold", "d", "e.__uniq.7", "e.__uniq.7.llvm.2", "g.part.1.llvm.2", "g"]
KEYS = ["0", "1", "1.1", "2", "2.3", "-2"]


def random_module(rng):
    def location():
        frames = [f"{rng.choice(KEYS)} {rng.choice(NAMES)}" for _ in range(rng.choice([0, 0, 1, 1, 2]))]
        return "{" + " ".join([*frames, rng.choice(KEYS)]) + "}"

    code = ["@alias = alias void (ptr), ptr @a", "declare void @llvm.donothing()"]
    for name in NAMES:
        code.append(f"define void @{name}(ptr %p) #0 {{")
        for _ in range(30):
            callee = rng.choice([f"@{rng.choice(NAMES)}", "@alias", "%p", 'asm "", "r"'])
            call = f"call void {callee}(ptr %p)"
            instruction = rng.choice([call, call, "store i32 0, ptr %p", "call void @llvm.donothing()"])
            code.append(f"  {instruction} {location()}")
        code += [f"  br label %end {location()}", "end:", f"  ret void {location()}", "}"]
    policy = rng.choice(["all", "selected", "none"])
    return module("\n".join(code)).replace("nounwind", f'"sample-profile-suffix-elision-policy"="{policy}"')


def random_profile(rng):
    def body(depth):
        keys = [key.replace("-2", "65534") for key in KEYS]
        lines = [f"{' ' * depth}{key}: {int(10 ** rng.uniform(-1, 5))}" for key in rng.sample(keys, 4)]
        for key, name in sorted({(rng.choice(keys), rng.choice(NAMES)) for _ in range(24 // depth**3)}):
            lines += [f"{' ' * depth}{key}: {name}:{int(10 ** rng.uniform(0, 5))}", *body(depth + 1)]
        return lines

    return "".join(f"{name}:{rng.choice([0, 9, 9, 9])}:1\n" + "\n".join(body(1)) + "\n" for name in NAMES)


@versions
@pytest.mark.parametrize("encoding", ["text", "extbinary", "md5", "symbols"])
def test_random_inlined_code(version, encoding, tmp_path):
    ir, text, binary, symbols = (tmp_path / name for name in ("in.ll", "prof.txt", "prof.afdo", "symbols"))
    symbols.write_text("a\nb\n")
    flags = {"md5": ["--use-md5"], "symbols": [f"--prof-sym-list={symbols}"]}.get(encoding, [])
    for seed in range(3):
        rng = random.Random(f"{encoding} {seed}")
        ir.write_text(random_module(rng))
        text.write_text(random_profile(rng))
        opt.run(f"llvm-profdata-{version}", "merge", "--sample", "--extbinary", *flags, text, "-o", binary)
        assert_same_counts(version, text if encoding == "text" else binary, ir)


@versions
def test_flow_sensitive_keys(version, tmp_path):
    ir, text, binary = (tmp_path / name for name in ("in.ll", "prof.txt", "prof.afdo"))
    ir.write_text(module("define void @f(ptr %p) #0 {\n  store i32 0, ptr %p {1.1}\n  ret void {2}\n}"))
    text.write_text("f:99:1\n 1.2: 5\n 1.258: 10\n 1.1: 20\n 2.4096: 40\n")
    opt.run(
        f"llvm-profdata-{version}", "merge", "--sample", "--extbinary", "--profile-isfs", text, "-o", binary
    )
    assert_same_counts(version, binary, ir, flags=["-enable-fs-discriminator"])
