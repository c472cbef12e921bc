"""Each compiler applies a profile that `convert` made from real samples, by its own remarks or dumps."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.recordings import require_perf

import samplecheck
from samplecheck.profiles.reader import read_profile

CXX = """
namespace {
struct Walk {
    unsigned long at;
    __attribute__((noinline)) explicit Walk(unsigned long start) : at(start) {
        for (volatile int warm = 0; warm < 99; warm = warm + 1)
            at += warm & 1;
    }
    void step() {
        at = at % 2 ? 3 * at + 1 : at / 2;
    }
};
}

__attribute__((noinline)) static unsigned steps(Walk walk) {
    unsigned count = 0;
    while (walk.at > 1) {
        walk.step();
        count++;
    }
    return count;
}

int main() {
    unsigned sum = 0;
    for (unsigned long start = 1; start < 500000; start++)
        sum += steps(Walk(start));
    return sum == 0;
}
"""
RUST = """
#[inline(never)]
fn steps(mut n: u64) -> u64 {
    let mut count = 0;
    while n > 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        count += 1;
    }
    count
}

fn main() {
    println!("{}", (1..900_000).map(steps).sum::<u64>());
}
"""
CLANG = "-O2 -g -fdebug-info-for-profiling app.cpp"
CLANG_USE = "-fprofile-sample-use=prof.afdo -Rpass-analysis=sample-profile"
GCC_USE = "-fauto-profile=prof.afdo -fdump-ipa-afdo-details-blocks=/dev/stderr"
REMARK = r"Applied (\d+) samples"
# The build, what makes it use the profile and tell of it, and how it tells of a count.
COMPILERS = {
    "clang 19": (f"clang-19 {CLANG}", CLANG_USE, REMARK),
    "clang 22": (f"clang-22 {CLANG} -funique-internal-linkage-names", CLANG_USE, REMARK),
    "gcc 12": ("gcc-12 -O2 -g app.cpp", GCC_USE, r"count[: ]+(\d+)"),
    "gcc 16": (f"{os.environ.get('GCC16')} -O2 -g app.cpp", GCC_USE, r"count (\d+) in stmt"),
    "rustc": (
        "rustc -O -Cdebuginfo=1 -Zdebug-info-for-profiling -Csymbol-mangling-version=v0 app.rs",
        "-Zprofile-sample-use=prof.afdo -Cremark=sample-profile-impl",
        REMARK,
    ),
}


def output_of(command):
    done = subprocess.run(command.split(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_compiler_applies_the_counts_of_each_hot_function(compiler, tmp_path, monkeypatch):
    if compiler == "gcc 16" and not os.environ.get("GCC16"):
        pytest.skip("GCC16 does not name a compiler")
    require_perf(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RUSTC_BOOTSTRAP", "1")
    Path("app.cpp").write_text(CXX)
    Path("app.rs").write_text(RUST)
    build, use, told = COMPILERS[compiler]
    output_of(f"{build} -o app")
    output_of("perf record -q -N -e cpu-clock -F 10000 -o perf.data ./app")
    result = samplecheck.convert("perf.data", "app", "prof.afdo")
    assert result.compiler.startswith(compiler)

    applied = set(map(int, re.findall(told, output_of(f"{build} {use} -o release"))))
    profile, counts = read_profile("prof.afdo"), {}
    for instance, count in zip(profile.record_instance, profile.record_count, strict=True):
        counts.setdefault(profile.names.texts[profile.instance_name[instance]], set()).add(count)
    hot = {
        name: own
        for name, own in counts.items()
        if re.search(r"^step$|4stepEv|^_Z.5steps|WalkC|^_RNvC.*5steps$", name)
    }
    assert len(hot) == (1 if compiler == "rustc" else 3)
    assert [name for name, own in hot.items() if applied.isdisjoint(own - {0})] == []
    assert samplecheck.check("prof.afdo", "release", min_coverage=95).verdict == "pass"
