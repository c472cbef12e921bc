"""Names through real compilers and linkers. The profiles have real keys and synthetic counts."""

import os
import shutil
from functools import cache

import pytest
from support.command import run
from support.fixtures import NAMES
from support.reports import codes, function, not_fresh, report
from support.synthetic import gcc_profile, llvm_profile, tool

from samplecheck.profiles.reader import read_profile
from samplecheck.profiles.writer import as_gcov

CLANG = "clang++-19 -O2 -g -fdebug-info-for-profiling -ffunction-sections -fuse-ld=lld-19"
GCC = "g++ -O2 -gdwarf-4 -no-pie"
# How to build, and what the symbol table then shows.
BUILDS = {
    "clang": (CLANG, ".specialized."),
    "thin-lto": (f"{CLANG} -flto=thin", ".llvm."),
    "full-lto": (f"{CLANG} -flto", "FiiiEi."),
    "split": (f"{CLANG} -mllvm -hot-cold-split -mllvm -hotcoldsplit-threshold=-1", ".cold."),
    "unique": (f"{CLANG} -funique-internal-linkage-names", ".__uniq."),
    "unique-thin": (f"{CLANG} -funique-internal-linkage-names -flto=thin", ".llvm."),
    "gold-icf": (f"{CLANG} -fuse-ld=gold -Wl,--icf=all", "twin_b"),
    "lld-icf": (f"{CLANG} -Wl,--icf=all", "twin_b"),
    "gcc": (GCC, ".constprop.0.isra.0"),
    "gcc-whole": (f"{GCC} -fno-ipa-icf -fno-ipa-sra -fno-ipa-cp -fno-partial-inlining", ".cold"),
    "gcc-O3": (f"{GCC} -O3", ".part.0"),
    "gcc-lto": (f"{GCC} -flto -flto-partition=max", ".lto_priv."),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")

    @cache
    def build(name):
        command, mark = BUILDS[name]
        tool(*command.split(), "main.cpp", "other.cpp", "-o", folder / name, cwd=NAMES.source())
        assert mark in tool("llvm-nm-19", folder / name)
        return folder / name

    return build


def profile_of(binary, folder):
    if not binary.name.startswith("gcc"):
        return llvm_profile(binary, folder / "profile")
    # Debian's `create_gcov` writes only a version that its GCC does not read.
    profile = gcc_profile(binary, folder / "profile")
    profile.write_bytes(as_gcov(read_profile(str(profile)), "gcov2"))
    return profile


@pytest.mark.parametrize(
    ("profiled", "target"),
    [
        *(("clang", target) for target in ("thin-lto", "full-lto", "split", "gold-icf")),
        *((profiled, "clang") for profiled in ("thin-lto", "full-lto", "lld-icf")),
        ("unique", "unique-thin"),
        ("unique-thin", "unique"),
        ("gcc-whole", "gcc"),
        ("gcc-whole", "gcc-O3"),
        ("gcc", "gcc-whole"),
        ("gcc-O3", "gcc-whole"),
        ("gcc-lto", "gcc-lto"),
    ],
)
def test_clones_parts_and_aliases_are_not_stale(built, tmp_path, profiled, target):
    found = report(profile_of(built(profiled), tmp_path), built(target))
    assert not_fresh(found) == {}
    assert found["summary"]["coverage"] > 88


@pytest.mark.parametrize(("profiled", "target"), [("clang", "lld-icf"), ("gcc-whole", "gcc-lto")])
def test_a_folded_function_without_lines_of_its_own_is_unjudged(built, tmp_path, profiled, target):
    found = report(profile_of(built(profiled), tmp_path), built(target))
    assert not_fresh(found) == {"twin_b": "unjudged"}
    assert "folded-functions" in codes(found)


def test_a_folded_function_that_keeps_its_lines_shows_its_drift(built, tmp_path):
    sources = shutil.copytree(NAMES.source(), tmp_path / "edited")
    main = sources / "main.cpp"
    main.write_text(main.read_text().replace("twin_b(int n)\n{\n", "twin_b(int n)\n{\n\n\n\n"))
    tool(*BUILDS["gold-icf"][0].split(), "main.cpp", "other.cpp", "-o", "app", cwd=sources)
    assert not_fresh(report(profile_of(built("clang"), tmp_path), sources / "app")) == {"twin_b": "drifted"}


def test_a_local_function_that_gcc_now_inlines_everywhere_is_found(tmp_path):
    source = """static int step(int n) {
        n *= n % 7;
        return n % 5; }
        int main(int n, char **) { return step(n); }"""
    tool(*GCC.split(), "-fno-inline", "-xc++", "-", "-o", tmp_path / "gcc", input=source)
    tool(*GCC.split(), "-xc++", "-", "-o", tmp_path / "inlined", input=source)
    assert "step" not in tool("llvm-nm-19", tmp_path / "inlined")
    found = report(profile_of(tmp_path / "gcc", tmp_path), tmp_path / "inlined")
    assert function(found, "_ZL4stepi")["status"] == "fresh"


def test_too_many_inlined_namesakes_are_unjudged(tmp_path):
    moduli = range(11, 21)
    source = "".join(f"namespace n{k} {{ static int f(int v) {{ return v * v % {k}; }} }}\n" for k in moduli)
    source += "int main(int n, char **) {" + "".join(f"n = n{k}::f(n);\n" for k in moduli) + "return n; }"
    tool(*GCC.split(), "-fno-inline", "-xc++", "-", "-o", tmp_path / "gcc", input=source)
    tool(*GCC.split(), "-xc++", "-", "-o", tmp_path / "inlined", input=source)
    found = run("--format", "json", profile_of(tmp_path / "gcc", tmp_path), tmp_path / "inlined").json
    assert codes(found)[0] == "ambiguous-local-functions"


@pytest.mark.parametrize("target", ["clang", "thin-lto", "lld-icf"])
def test_an_md5_profile_gives_the_same_report(built, tmp_path, target):
    plain = profile_of(built("clang"), tmp_path)
    tool("llvm-profdata-19", "merge", "--sample", "--extbinary", "--use-md5", plain, "-o", tmp_path / "md5")
    hashed, named = report(tmp_path / "md5", built(target)), report(plain, built(target))
    assert (hashed["summary"], hashed["functions"]) == (named["summary"], named["functions"])


def test_only_an_extbinary_profile_finds_functions_that_gained_a_unique_suffix(built, tmp_path):
    text = profile_of(built("clang"), tmp_path)
    tool("llvm-profdata-19", "merge", "--sample", "--extbinary", text, "-o", tmp_path / "binary")
    assert not_fresh(report(tmp_path / "binary", built("unique"))) == {}
    assert codes(report(text, built("unique"))) == ["unique-suffix-changed"]


def test_another_source_path_changes_the_unique_suffixes(built, tmp_path):
    tool(*BUILDS["unique"][0].split(), "./main.cpp", "other.cpp", "-o", tmp_path / "app", cwd=NAMES.source())
    found = report(profile_of(built("unique"), tmp_path), tmp_path / "app")
    assert codes(found) == ["unique-suffix-changed"]
    assert set(not_fresh(found).values()) == {"renamed"}


@pytest.mark.parametrize("symbol", ["_Z6twin_ai.llvm.42", "_Z6twin_ai.avx2.0", "other_name"])
def test_ir_is_found_by_its_symbol(built, tmp_path, symbol):
    ir = tool(*CLANG.split()[:-1], "-S", "-emit-llvm", "main.cpp", "-o", "-", cwd=NAMES.source())
    (tmp_path / "main.ll").write_text(ir.replace("@_Z6twin_ai(", f"@{symbol}("))
    profile = profile_of(built("clang"), tmp_path)
    name = symbol.partition(".")[0]
    profile.write_text(profile.read_text().replace("_Z6twin_ai", name))
    found = function(report(profile, tmp_path / "main.ll"), name)
    assert (found["status"], found["coverage"]) == ("fresh", 100)


RUST = """
#[inline(never)]
fn largest<T: PartialOrd + Copy>(items: &[T]) -> T {
    let mut best = items[0];
    for &item in items {
        if item > best {
            best = item;
        }
    }
    best
}

fn main() {
    let lengths: Vec<usize> = std::env::args().map(|argument| argument.len()).collect();
    let halves: Vec<f32> = lengths.iter().map(|&length| length as f32 / 2.0).collect();
    println!("{} {}", largest(&lengths), largest(&halves));
}
"""


@pytest.mark.parametrize("mangling", ["", "-Csymbol-mangling-version=v0"])
def test_a_cargo_version_bump_gets_the_rust_diagnosis(tmp_path, mangling):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/main.rs").write_text(RUST)

    def build(version):
        manifest = (
            f'[package]\nname="demo"\nversion="{version}"\nedition="2021"\n[profile.release]\ndebug=1\n'
        )
        (tmp_path / "Cargo.toml").write_text(manifest)
        flags = {"RUSTFLAGS": f"-Cprefer-dynamic {mangling}", "CARGO_TARGET_DIR": "target"}
        tool("cargo", "build", "--release", "--offline", cwd=tmp_path, env=os.environ | flags)
        return tmp_path / "target/release/demo"

    profile = llvm_profile(binary := build("0.1.0"), tmp_path / "profile")
    # A legacy name of a trait's method has dots.
    assert codes(report(profile, binary)) == ([] if mangling else ["dotted-names"])
    found = report(profile, build("0.2.0"))
    assert codes(found)[0] == "rust-hash-changed"
    assert set(not_fresh(found).values()) - {"unjudged"} == {"renamed"}
