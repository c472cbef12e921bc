"""Whether a build used a profile, against whether the live compiler loads it."""

import os
import subprocess
from pathlib import Path

import pytest
from support.command import run
from support.fixtures import CALC
from support.profile_use import paths, use_of

import samplecheck
from samplecheck.programs.elf import reader

GCCS = {"gcc": "gcov2"} | ({os.environ["GCC16"]: "gcov3"} if os.environ.get("GCC16") else {})
CLANGS = ["clang-19", "clang-22"]
SOURCES = {
    "a.c": "int f(int x) {\n  return x * 3;\n}\n",
    "b.c": "int g(int x) {\n  return x / 7;\n}\n",
    "main.c": "int f(int), g(int);\nint main(int count, char **words) {\n  return f(count) + g(count);\n}\n",
    "p": "f:900:1\n 1: 900\ng:800:1\n 1: 800\n",
    "my p": "f:90:1\n 1: 90\n",
    "flags": "-fprofile-sample-use=p",
}
USE = "-fprofile-sample-use=p"
BEFORE_THE_LOADER = "-S -emit-llvm -Xclang -disable-llvm-passes"


def sh(script):
    environment = os.environ | {"RUSTC_BOOTSTRAP": "1"}
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in SOURCES.items():
        Path(name).write_text(text)


@pytest.fixture(params=GCCS, ids=GCCS.values())
def gcc(request, sources):
    sh(f"{request.param} -O2 -g -c a.c b.c")
    for name in ("p.afdo", "fbdata.afdo", "my p.afdo"):
        samplecheck.repair("p", ["a.o", "b.o"], name, profile_format=GCCS[request.param])
    return f"{request.param} -O2 -g"


@pytest.mark.parametrize(
    "recording", ["", "-gsplit-dwarf", "-g0 -g1", "-gno-record-gcc-switches -frecord-gcc-switches"]
)
@pytest.mark.parametrize(
    ("flags", "path"),
    [
        ("", None),
        ("-fprofile-use", None),
        ("-fauto-profile", "fbdata.afdo"),
        ("'-fauto-profile=my p.afdo'", "my p.afdo"),
        ("-fauto-profile=p.afdo -O0", "p.afdo"),
        ("-fauto-profile=p.afdo -fno-auto-profile", None),
        ("-fno-auto-profile -fauto-profile=p.afdo", "p.afdo"),
        ("-fauto-profile=p.afdo -fno-auto-profile -fauto-profile", "p.afdo"),
    ],
)
def test_gcc(gcc, recording, flags, path):
    sh(f"{gcc} {recording} {flags} -fdump-ipa-afdo -c a.c")
    assert any(Path().glob("a.c.*.afdo")) == bool(path)
    use = use_of("p", "a.o")
    assert (use.answer, paths(use)) == (("yes", {path: ("a.c",)}) if path else ("no", {}))


def test_gcc_without_its_switches(gcc):
    sh(f"{gcc} -gno-record-gcc-switches -fauto-profile=p.afdo -c a.c")
    use = use_of("p", "a.o")
    assert use.answer == "unknown"
    sh(f"{gcc} -gno-record-gcc-switches -fauto-profile=p.afdo -c a.c {use.remedy.split('`')[1]}")
    assert use_of("p", "a.o").answer == "yes"


@pytest.mark.parametrize("jobs", [1, 4])
def test_gccs_lto_goes_by_each_source_and_not_by_the_link(gcc, jobs, monkeypatch):
    monkeypatch.setattr(reader, "SMALLEST_BATCH", 1)
    compile, link = f"{gcc} -flto -fPIC -c", f"{gcc} -flto -shared a.o b.o -o app"
    sh(f"{compile} a.c b.c; {link} -fauto-profile=p.afdo -fdump-ipa-afdo")
    assert not any(Path().glob("app*.afdo"))
    assert use_of("p", "app", jobs=jobs).answer == "no"
    sh(f"{compile} a.c -fauto-profile=p.afdo; {link}")
    use = use_of("p", "app", jobs=jobs)
    assert (paths(use), use.without) == ({"p.afdo": ("a.c",)}, ("b.c",))


def test_code_that_others_compiled_counts_only_if_it_is_profiled(gcc):
    Path("b.s").write_text(".globl g\n.type g,@function\ng: ret\n.size g,1\n.section .note.GNU-stack\n")
    sh(f"{gcc} -c a.c b.s; clang-22 -g -c main.c; gcc -static a.o b.o main.o -o app")
    assert use_of("p", "app").answer == "no"
    sh(f"clang-22 -g -O2 {USE} -c a.c b.c; {gcc} -c main.c; gcc a.o b.o main.o -o app")
    assert use_of("p", "app").answer == "unknown"


@pytest.mark.parametrize("clang", CLANGS)
@pytest.mark.parametrize(
    "recording",
    [
        "-grecord-command-line",
        "-grecord-gcc-switches -gsplit-dwarf",
        "-frecord-command-line -ffile-prefix-map=$PWD=.",
        "-frecord-gcc-switches -emit-llvm -S",
        "-grecord-command-line -flto=thin",
    ],
)
@pytest.mark.parametrize(
    ("flags", "path"),
    [
        ("-O2", None),
        ("-O2 -fprofile-generate", None),
        (f"-O2 {USE}", "p"),
        (f"-O0 {USE}", "p"),
        ("-Os '-fauto-profile=my p'", "my p"),
        ("-O2 @flags", "p"),
        (f"-O2 {USE} -fno-auto-profile", None),
        (f"-O2 -Xclang {USE} -fno-profile-sample-use", "p"),
        (f"-O2 '-DFLAGS=-g {USE}'", None),
    ],
)
def test_clang(clang, recording, flags, path):
    remarks = sh(f"{clang} -g {recording} {flags} -Rpass-analysis=sample-profile -c $PWD/a.c -o target")
    use = use_of("p", "target")
    assert (use.answer, list(paths(use))) == (("yes", [path]) if "Applied" in remarks else ("no", []))


@pytest.mark.parametrize("clang", CLANGS)
@pytest.mark.parametrize("recording", ["-grecord-command-line", "-frecord-command-line"])
@pytest.mark.parametrize("lto", ["", "-flto", "-flto=thin"])
def test_clangs_units_keep_their_own_flags(clang, recording, lto):
    clang += f" -O2 -g -fPIC {lto} {recording}"
    link = (
        f"{clang} -fuse-ld=lld -shared a.o b.o -o app {USE} -Wl,-mllvm,-pass-remarks-analysis=sample-profile"
    )
    assert "Applied" not in sh(f"{clang} -c a.c; {clang} -c b.c; {link}")
    assert use_of("p", "app").answer == "no"
    sh(f"{clang} -c a.c {USE}; {link}")
    use = use_of("p", "app")
    assert (paths(use), use.without) == ({"p": ("a.c",)}, ("b.c",))
    sh(f"cp p copy; {clang} -c b.c -fprofile-sample-use=copy; {link}")
    assert "different sample profiles" in use_of("p", "app").warning.message


@pytest.mark.parametrize("clang", CLANGS)
@pytest.mark.parametrize(
    ("flags", "answer"),
    [
        (f"-c {USE} -o target", "unknown"),
        (f"-S -emit-llvm {USE} -o target", "yes"),
        ("-S -emit-llvm -o target", "no"),
        ("-S -emit-llvm -fprofile-instr-use=counts -o target", "no"),
        (f"{BEFORE_THE_LOADER} -o target", "unknown"),
        (f"{BEFORE_THE_LOADER} -grecord-command-line -o target", "unknown"),
        (f"{BEFORE_THE_LOADER} {USE} -o target", "yes"),
        (f"-c {USE} -mllvm -print-before=sample-profile 2> target", "yes"),
    ],
)
def test_clang_without_a_record_and_before_the_loader(clang, flags, answer):
    sh(r"printf 'f\n0\n1\n900\n' | llvm-profdata-19 merge - -o counts")
    sh(f"{clang} -w -O2 -g -fdebug-info-for-profiling a.c {flags}")
    assert use_of("p", "target").answer == answer


@pytest.mark.parametrize("clang", CLANGS)
def test_modules_of_one_profile_have_one_summary(clang):
    sh(f"llvm-profdata-19 merge --sample --extbinary p -o p.bin; {clang} -O2 -g -flto -c a.c {USE}")
    sh(f"{clang} -O2 -g -flto -c b.c -fprofile-sample-use=p.bin")
    [profile] = use_of("p", "a.o", "b.o").profiles
    assert profile.summary == "1700 samples, 2 records, 2 functions, 900 in the hottest record"
    sh(f"{clang} -O2 -g -flto -c b.c '-fprofile-sample-use=my p'")
    assert "different sample profiles" in use_of("p", "a.o", "b.o").warning.message


@pytest.mark.parametrize(("flags", "answer"), [("", "no"), ("-Zprofile-sample-use=p", "yes")])
def test_rustc(flags, answer):
    Path("r.rs").write_text("#[no_mangle]\npub fn f(x: i32) -> i32 {\n    x * 3\n}\n")
    sh(f"rustc -O -Cdebuginfo=1 --crate-type=lib --emit=llvm-ir,obj {flags} r.rs")
    assert (use_of("p", "r.ll").answer, use_of("p", "r.o").answer) == (answer, "unknown")


@pytest.mark.parametrize(
    ("flag", "status"), [(f"-fprofile-sample-use={CALC.profile}", 0), ("-DFORGOTTEN", 1)]
)
def test_the_gate_requires_it(tmp_path, flag, status):
    flags = ["-O2", "-w", "-g", "-fdebug-info-for-profiling", "-grecord-command-line", flag]
    subprocess.run(["clang-19", *flags, CALC.source() / "calc.c", "-o", tmp_path / "app"], check=True)
    assert run("--no-config", "--require-use", CALC.profile, tmp_path / "app").status == status
