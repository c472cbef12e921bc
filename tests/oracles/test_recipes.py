"""The manual's recipes, as they stand there, with the live tools."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.fixtures import CALC, ROOT
from support.profile_use import use_of
from support.recordings import require_perf

from samplecheck.model.location import discriminator_of
from samplecheck.programs.reader import read_program

RUST_PROGRAM = """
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
    println!("{}", (1..1_500_000).map(steps).sum::<u64>());
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RUSTC_BOOTSTRAP", "1")


def script(page, heading):
    """The first one below the heading."""
    text = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2]
    return re.search(r"```sh\n(.*?)```", text, re.DOTALL)[1]


def follow(recipe, llvm):
    path = os.pathsep.join(
        [f"/usr/lib/llvm-{llvm}/bin", str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    done = subprocess.run(
        ["bash", "-ec", recipe], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def on_the_clock(compiler):
    """The compiler's recipe, with the lines that need no branch sampling in place of the three that do."""
    require_perf(Path())
    lines = script("collecting.md", "Without branch sampling")
    recipe = script("collecting.md", compiler)
    binary = re.search(r"--binary=(\S+)", recipe)[1]
    lines = lines.replace("./app", f"./{binary}").replace(" app ", f" {binary} ")
    return re.sub(r"perf record -b .*\n.*\nsamplecheck lock .*\n", lambda _: lines, recipe)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_readme_leads_from_a_recording_to_a_pass_and_a_failure(compiler):
    require_perf(Path())
    text = (ROOT / "README.md").read_text().partition("# Try it on your own code")[2]
    source, recipe, builds = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)[:3]
    Path("app.c").write_text(source)
    with_clang = iter(builds.splitlines())
    output = follow(
        recipe if compiler == "gcc" else re.sub(r"gcc .*", lambda _: next(with_clang), recipe), 19
    )
    assert "PASS  100.0%" in output and "warning" not in output
    Path("app.c").write_text(source.replace("    while", "\n\n\n    while"))
    assert "FAIL" in follow("! " + re.search(r"`(samplecheck diff .*?)`", text)[1], 19)


def test_the_profile_by_hand_passes_and_then_fails():
    source = re.search(r"```c\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    text = (ROOT / "docs/collecting.md").read_text().partition("# A profile by hand")[2]
    profile, recipe = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)
    Path("app.c").write_text(source)
    Path("prof.txt").write_text(profile)
    assert "100.0%" in follow(re.search(r"`(gcc .*?)`", text)[1] + "\n" + recipe, 19)
    Path("app.c").write_text(source.replace("    while", "\n\n\n    while"))
    assert "FAIL" in follow("! " + recipe.splitlines()[-1], 19)


@pytest.mark.parametrize("llvm", [19, 22])
def test_clang_on_samples_of_the_clock(llvm):
    Path("app.c").write_text((CALC.source() / "calc.c").read_text().replace(": 2000;", ": 200000;"))
    recipe = on_the_clock("Clang").replace("flags='", "flags='-Rpass-analysis=sample-profile ")
    output = follow(recipe, llvm)
    assert "PASS" in output and re.search(r"Applied [1-9]\d* samples", output)
    assert use_of("prof.afdo", "app").answer == "yes"


def test_rust_on_samples_of_the_clock():
    Path("Cargo.toml").write_text('[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n')
    Path("src").mkdir()
    Path("src/main.rs").write_text(RUST_PROGRAM)
    recipe = (
        on_the_clock("Rust")
        .replace(" +nightly", "")
        .replace('FLAGS="', 'FLAGS="-Cremark=sample-profile-impl ')
    )
    output = follow(recipe, 22)
    assert "PASS" in output and re.search(r"Applied [1-9]\d* samples", output)


@pytest.mark.parametrize("llvm", [19, 22])
def test_opt_numbers_flow_sensitive_discriminators_only_when_told(llvm):
    shutil.copy(CALC.source() / "calc.c", "calc.c")
    flags = "-O2 -g -fdebug-info-for-profiling -mllvm -enable-fs-discriminator -w"
    flags += f" -fprofile-sample-use={CALC.profile} -mllvm -print-before=sample-profile"
    follow(f"clang {flags} -c calc.c 2> real.ll", llvm)
    making = script("targets.md", "Making the IR").rpartition("samplecheck")[0]

    def keys(path):
        return {key for key in read_program([path]).site_location if discriminator_of(key)}

    follow(making, llvm)
    assert not keys("real.ll") <= keys("calc.ll")
    follow(making.replace("opt -S", "opt -S -enable-fs-discriminator"), llvm)
    assert keys("real.ll") <= keys("calc.ll")
