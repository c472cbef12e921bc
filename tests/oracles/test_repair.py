"""What compilers and llvm-profdata make of a repaired profile."""

import os
import re
from pathlib import Path

import pytest
from support.fixtures import CALC
from support.opt import VERSIONS, run
from support.sketches import sketch_profile

import samplecheck
from samplecheck.profiles.writer import write_profile

C = """\
void hit(long), miss(long), flush(long);
static inline long weigh(long value) {
    if (value & 8)
        hit(value + 1);
    return value * 3;
}
long scan(const long *values, int count) {
    long sum = 0;
    for (int i = 0; i < count; i++) {
        if (values[i] > 0)
            hit(values[i]);
        else
            miss(values[i]);
        if (values[i] & 1)
            sum += weigh(values[i]);
    }
    flush(sum);
    return sum;
}
long top(const long *values, int count) {
    if (count > 4)
        return scan(values, count) + 1;
    miss(count);
    return 0;
}
"""
RUST = """\
extern "C" { fn hit(v: i64); fn miss(v: i64); fn flush(v: i64); }
#[inline] unsafe fn weigh(value: i64) -> i64 {
    if value & 8 != 0 {
        hit(value + 1); }
    value * 3
}
#[no_mangle] #[inline(never)] pub unsafe fn scan(values: *const i64, count: isize) -> i64 {
    let (mut sum, mut i) = (0, 0);
    while i < count {
        if *values.offset(i) > 0 {
            hit(sum);
        } else {
            miss(sum); }
        i += 1; if *values.offset(i) & 1 != 0 {
            sum += weigh(*values.offset(i)); }
    }
    flush(sum);
    sum
}
#[no_mangle] pub unsafe fn top(values: *const i64, count: isize) -> i64 {
    if count > 4 {
        return scan(values, count) + 1; }
    miss(count as i64);
    0
}
"""
# The counts are synthetic.
PROFILE = """\
scan:420200:100
 1: 100
 2: 100000
 3: 100000
 4: 99000 hit:99000
 6: 1000 miss:1000
 7: 100000
 8: weigh:20000
  1: 9000
  2: 2000 hit:2000
  3: 9000
 10: 100 flush:100
top:220:110
 1: 110
 2: 100 scan:100
 3: 10 miss:10
"""
WEIGHTS = r'"(?:branch_weights|function_entry_count)", (.*)\}'


@pytest.fixture(autouse=True)
def _in_an_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edited(source):
    """Comments in a function and in its inlinee, and a new name."""
    source = re.sub(r"(?m)^(        if \(?\*?values)", r"// one\n// two\n\1", source)
    return re.sub(r"(?m)^(    if \(?value &)", r"// three\n\1", source).replace("scan", "search")


def clang(version):
    def weights(source, profile, target):
        flags = [f"clang-{version}", "-O2", "-g", "-fdebug-info-for-profiling", source]
        if target.suffix == ".ll":  # as a build that repairs before it optimises
            run(*flags, "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", target)
        else:
            run(*flags, f"-fprofile-sample-use={profile}", "-c", "-o", target)
        return re.findall(
            WEIGHTS, run(*flags, f"-fprofile-sample-use={profile}", "-S", "-emit-llvm", "-o", "-").stdout
        )

    return weights


def gcc(source, profile, target):
    dump = target.with_suffix(".dump")
    run(
        "gcc-12",
        "-O2",
        "-g",
        f"-fauto-profile={profile}",
        f"-fdump-ipa-afdo={dump}",
        "-c",
        source,
        "-o",
        target,
    )
    return re.findall(r"<bb \d+> \[count: (\d+)", dump.read_text())


def rustc(source, profile, target):
    ir = target.with_suffix(".ll")
    flags = ["-O", "-Cdebuginfo=1", "-Zdebug-info-for-profiling", f"-Zprofile-sample-use={profile}"]
    run(
        "rustc",
        "--crate-type=cdylib",
        "--crate-name=app",
        *flags,
        f"--emit=link={target},llvm-ir={ir}",
        source,
    )
    return re.findall(WEIGHTS, ir.read_text())


@pytest.mark.parametrize(
    ("weights", "file", "target", "format"),
    [
        *((clang(v), "app.c", target, "text") for v in VERSIONS for target in ("app.o", "app.ll")),
        (clang("22"), "app.c", "app.o", "extbinary"),
        (gcc, "app.c", "app.o", "gcov2"),
        (rustc, "app.rs", "app.so", "extbinary"),
    ],
)
def test_the_repaired_profile_gives_the_weights_of_the_fresh_build(
    monkeypatch, weights, file, target, format
):
    monkeypatch.setitem(os.environ, "RUSTC_BOOTSTRAP", "1")
    source, target, profile = Path(file), Path(target), Path("profile")
    text = RUST if source.suffix == ".rs" else C
    source.write_text(text)
    profile.write_text(PROFILE)
    typed = PROFILE
    if weights is rustc:  # whose generic mangling hashes the toolchain
        weights(source, profile, target)
        typed = PROFILE.replace(
            "weigh", re.search(r'linkageName: "(\w*weigh\w*)"', Path("app.ll").read_text())[1]
        )
    profile.write_bytes(b"".join(write_profile(sketch_profile(typed), format)))
    fresh = weights(source, profile, target)

    source.write_text(edited(text))
    stale = weights(source, profile, target)
    result = samplecheck.repair(profile, target, "repaired")
    assert {one.action for one in result.functions} == {"moved", "renamed"}
    assert weights(source, "repaired", target) == fresh != stale


ENCODINGS = {
    "raw": "--binary",
    "extbinary": "--extbinary",
    "compressed": "--extbinary --compress-all-sections",
    "md5": "--extbinary --use-md5",
    "partial": "--extbinary --gen-partial-profile",
    "split": "--extbinary --split-layout",
    "flow-sensitive": "--extbinary --profile-isfs",
    "symbols": "--extbinary --prof-sym-list=symbols",
}


@pytest.mark.parametrize(
    ("version", "encoding"),
    [
        (v, encoding) for v in VERSIONS for encoding in ENCODINGS if (v, encoding) != ("19", "split")
    ],  # too old
)
def test_repairing_and_encoding_can_come_in_either_order(version, encoding):
    def encode(source, output, symbols):
        Path("symbols").write_text(symbols)
        run(
            f"llvm-profdata-{version}",
            "merge",
            "--sample",
            *ENCODINGS[encoding].split(),
            source,
            "-o",
            output,
        )

    def shown(file):
        flags = ["--detailed-summary", *["--show-prof-sym-list"] * (encoding == "symbols")]
        return run(f"llvm-profdata-{version}", "show", "--sample", *flags, file).stdout

    samplecheck.repair(CALC.profile, CALC.build("edited"), "repaired.txt")
    encode("repaired.txt", "expected", "cold\nparse_expression\n")
    encode(CALC.profile, "stale", "cold\nparse_sum\n")
    samplecheck.repair("stale", CALC.build("edited"), "repaired")
    assert shown("repaired") == shown("expected") != shown("stale")
    assert samplecheck.inspect("repaired").flags == samplecheck.inspect("stale").flags


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("format", ["text", "extbinary"])
def test_a_context_follows_its_call_and_its_new_name(version, format):
    template = """\
[parse_group:7 @ {sum}:2 @ parse_product:{call} @ parse_factor]:70:70
 1: 70
[parse_group:7 @ {sum}:2 @ parse_product]:50:10
 1: 10
 2: 10 parse_factor:10
 {call}: 30 parse_factor:30
[parse_group:7 @ {sum}]:45:10
 1: 10
 2: 10 parse_product:10
 4: 5
 5: 5 parse_product:5
 6: 5
 8: 10
[parse_group]:40:10
 1: 10
 2: 10
 7: 10 {sum}:10
 8: 10
"""
    Path("stale").write_text(template.format(sum="parse_sum", call=8))
    Path("expected").write_text(template.format(sum="parse_expression", call=11))
    samplecheck.repair("stale", CALC.build("edited"), "repaired", profile_format=format)
    found, expected = (
        run(f"llvm-profdata-{version}", "merge", "--sample", "--text", file, "-o", "-").stdout
        for file in ("repaired", "expected")
    )
    assert found == expected
