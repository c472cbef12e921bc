"""Small builds in which a compiler's way with names, or a later pass, decides what becomes of a profile.

Every record has a count of its own, so the counts that the compiler reports say which ones it applied.

    python -m support.lookups    # rebuilds fixtures/lookups
"""

import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from support.fixtures import LOOKUPS
from support.profile_files import gcov
from support.sketches import sketch_profile
from support.synthetic import llvm_profile, tool

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.matcher import match
from samplecheck.model.tables import ABSENT
from samplecheck.profiles.reader import read_profile
from samplecheck.programs.reader import read_program
from samplecheck.results.findings import Outcome

GCC16 = os.environ.get("GCC16")
ANSWERS = LOOKUPS.folder / "answers.json"
FIRST_COUNT = 1000

_LINK = ["-shared", "-nostdlib", "-Wl,-Bsymbolic", "-Wl,--noinhibit-exec", "-Wl,-z,noseparate-code"]
_INCIDENTAL = {"no-code", "salvaged-by-compiler"}
_RUSTC = "--crate-type=lib -O -Cdebuginfo=1 -Zdebug-info-for-profiling -Zunstable-options"


@dataclass(frozen=True)
class Case:
    compiler: str
    sources: str
    codes: str = ""
    """The diagnostics that are due, but for `_INCIDENTAL`."""
    flags: str = ""
    typed: str = ""
    """`name=key,...`: a function and its hot record, if any. `a/1/b` is inlined, `name@file` has a file."""
    release_flags: str = ""
    """Not for the build that is profiled."""
    form: str = "objects"
    """Or `linked`, `archive` or `ir`."""
    md5: bool = False
    asked: str = ""
    """The sources that the samples belong to, if not all."""


def _gcc(name, sources, typed, codes12="", codes16="", **options):
    yield f"gcc12-{name}", Case("gcc12", sources, codes12, typed=typed, **options)
    yield f"gcc16-{name}", Case("gcc16", sources, codes16, typed=typed, **options)


def _later(name, source, flags, codes="", forms=("linked", "ir")):
    for form in forms:
        yield f"{name}-{form}", Case("clang-19", source, codes, release_flags=flags, form=form)


_UNIQUE = "-funique-internal-linkage-names"
_SPLIT = "-mllvm -hot-cold-split=true"
_PARTIAL = "-mllvm -enable-partial-inlining -mllvm -skip-partial-inlining-cost-analysis"
_IR_OUTLINER = "-mllvm -ir-outliner -mllvm -ir-outlining-no-cost"
_MACHINE_OUTLINER = "-mllvm -enable-machine-outliner=always"
_INEXACT = "unmangled-names missing-functions"
_PROBES = "-fpseudo-probe-for-profiling -mllvm -salvage-stale-profile=false"
_DEFAULT_CHECKSUM = "probe-checksum-changed weak-default-checksum"
_LAMBDA = "_ZZ4calliENKUliE_clEi"
_COROUTINE = {"sources": "coroutine.cpp", "flags": "-std=c++20"}
_VERSIONS = "multiversioned-functions"

CASES = {
    "coroutine-19": Case("clang-19", codes="coroutines-may-be-skipped", **_COROUTINE),
    "coroutine-22": Case("clang-22", codes="suffixed-names", **_COROUTINE),
    "coroutine-22-repaired": Case("clang-22", typed="_Z4pumpi=4", **_COROUTINE),
    "regions-19": Case("clang-19", "regions.c", "openmp-regions shared-short-name", "-fopenmp"),
    "regions-22-ir": Case("clang-22", "regions.c", "openmp-regions shared-short-name", "-fopenmp", form="ir"),
    "clones-19": Case("clang-19", "clones.c", _VERSIONS),
    "clones-22-ir": Case("clang-22", "clones.c", _VERSIONS, form="ir"),
    "clones-new": Case("clang-22", "clones.c", _VERSIONS, typed="cl=2"),
    "versions-22": Case("clang-22", "versions.cpp", _VERSIONS),
    "unique": Case("clang-22", "one.c", "", _UNIQUE),
    "unique-md5": Case("clang-22", "one.c", "md5-unique-names", _UNIQUE, md5=True),
    "statics": Case("clang-19", "one.c two.c", "shared-profile"),
    "rust-legacy": Case("rustc", "dotted.rs", "dotted-names", "-Csymbol-mangling-version=legacy"),
    "rust-v0": Case("rustc", "dotted.rs", "", "-Csymbol-mangling-version=v0"),
    "split-when-profiled": Case("clang-19", "split.c", "outlined-in-profile", _SPLIT),
    **{
        f"weak-{order}-{form}": Case(
            "clang-19", sources, "source-drift", typed="hook=2", form=form, asked="strong.c"
        )
        for order, sources in (("first", "weak.c strong.c"), ("last", "strong.c weak.c"))
        for form in ("objects", "archive", "linked", "ir")
    },
    "probes-weak-first": Case("clang-19", "weak.c strong.c", _DEFAULT_CHECKSUM, _PROBES, asked="strong.c"),
    "probes-weak-first-ir": Case(
        "clang-19", "weak.c strong.c", _DEFAULT_CHECKSUM, _PROBES, form="ir", asked="strong.c"
    ),
    "probes-weak-first-linked": Case(
        "clang-19", "weak.c strong.c", "weak-default-checksum", _PROBES, form="linked", asked="strong.c"
    ),
    "probes-weak-last": Case("clang-19", "strong.c weak.c", "", _PROBES, form="linked", asked="strong.c"),
    **dict(_later("split", "split.c", _SPLIT)),
    **dict(_later("partial-inlining", "later.c", f"{_PARTIAL} -mllvm -inline-threshold=20")),
    **dict(_later("ir-outliner", "later.c", _IR_OUTLINER, "outlined-code")),
    **dict(_later("machine-outliner", "later.c", _MACHINE_OUTLINER, "outlined-code", ["linked"])),
    **dict(_later("block-sections", "later.c", "-fbasic-block-sections=all", "", ["linked"])),
    **dict(_later("merged", "later.c", "-Xclang -fmerge-functions", "folded-functions")),
    **dict(_gcc("late-suffix", "one.c", "work.constprop.0.isra.0=2")),
    **dict(_gcc("cold-suffix", "one.c", "work.cold=2", "", "suffixed-names")),
    **dict(_gcc("two-names", "one.c", "work=2,work.part.0=", "shadowed-names")),
    **dict(
        _gcc(
            "statics", "one.c two.c", "work.lto_priv.0@one.c=2,work.lto_priv.1@two.c=2", "shadowed-names", ""
        )
    ),
    **dict(_gcc("other-folder", "one.c", "work@/old/one.c=2")),
    **dict(_gcc("other-file", "one.c", "work@uno.c=2", "", "source-file-renamed")),
    **dict(_gcc("discriminator", "one.c", "work=2.256", "", "packed-discriminators")),
    **dict(_gcc("plain-names", "plain.cpp", "walk=2,fold<int>=2,_Z3runi/1/step=2")),
    **dict(_gcc("inexact-names", "plain.cpp", "geo::walk=2,fold=2", _INEXACT, _INEXACT)),
    **dict(_gcc("lambda", "plain.cpp", f"{_LAMBDA}=2", "no-start-line", "no-start-line")),
    **dict(_gcc("lambda-absolute", "plain.cpp", f"{_LAMBDA}=23", "no-start-line", "no-start-line")),
    **dict(_gcc("clones", "clones.c", "cl.avx2=2", "", _VERSIONS)),
    **dict(_gcc("versions", "versions.cpp", "_Z3sumi.avx2=2")),
    **dict(
        _gcc(
            "regions",
            "regions.c",
            "work=1,work._omp_fn.0=3",
            "no-start-line shadowed-names",
            "no-start-line",
            flags="-fopenmp",
        )
    ),
    "gcc12-call-site": Case("gcc12", "plain.cpp", "call-site-discriminators", typed="_Z3runi/1.1/step=2"),
    "gcc16-one-name": Case(
        "gcc16", "one.c three.c", "shadowed-names", typed="work@one.c=2,work@three.c=", asked="one.c"
    ),
    "gcc12-merged": Case("gcc12", "twins.c", "folded-functions", typed="left=2,right=3"),
}


def build(case, folder, scratch):
    """Write `profile` and the targets to `folder`. Return the counts that the compiler applies."""
    folder.mkdir(parents=True)
    profile = folder / "profile"
    if case.compiler.startswith("gcc"):
        profile.write_bytes(gcov(_typed(case.typed, case.compiler), 3 if case.compiler == "gcc16" else 2))
    else:
        profile.write_text(_typed_text(case.typed) if case.typed else _sampled(case, scratch))
    if case.md5:
        tool(
            "llvm-profdata-22",
            "merge",
            "--sample",
            "--extbinary",
            "--use-md5",
            profile,
            "-o",
            scratch / "md5",
        )
        shutil.move(scratch / "md5", profile)

    flags = case.release_flags.split()
    if case.form == "ir":
        _compile_all(case, folder, ".ll", *flags, "-S", "-emit-llvm")
    elif case.form == "objects":
        _compile_all(case, folder, ".o", *flags)
    elif case.form == "archive":
        tool("ar", "rcD", folder / "all.a", *_compile_all(case, scratch, ".o", *flags))
    else:
        _link(_compile_all(case, scratch, ".o", *flags), folder / "all.so")
    ask = {"gcc12": _ask_gcc12, "gcc16": _ask_gcc16, "rustc": _ask_rustc}.get(case.compiler, _ask_clang)
    sources = (case.asked or case.sources).split()
    applied = {number for source in sources for number in ask(case, source, profile, scratch / "answer")}
    return sorted(applied & set(read_profile(str(profile)).record_count))


def compare(case, folder, applied):
    """Nothing that the compiler applies is lost, and nothing is matched in a function that it passes over."""
    profile = read_profile(str(folder / "profile"))
    matching = match(profile, read_program([str(f) for f in sorted(folder.iterdir()) if f.name != "profile"]))
    roots = []
    for parent in profile.instance_parent:
        roots.append(len(roots) if parent == ABSENT else roots[parent])
    records = [
        (roots[profile.record_instance[record]], number, matching.outcome(record))
        for record, number in enumerate(profile.record_count)
        if number >= FIRST_COUNT
    ]
    read = {root for root, number, _ in records if number in applied}
    kept = (Outcome.MATCHED, Outcome.UNJUDGED)
    assert [(n, outcome) for _, n, outcome in records if n in applied and outcome not in kept] == []
    assert [n for root, n, outcome in records if root not in read and outcome is Outcome.MATCHED] == []
    assert {one.code for one in assess(matching).diagnostics} - _INCIDENTAL == set(case.codes.split())


def _compile(case, source, output, *flags):
    folder = LOOKUPS.source()
    if case.compiler == "rustc":
        command = ["rustc", *_RUSTC.split(), f"--remap-path-prefix={folder}=.", "--emit=obj"]
    else:
        driver = {"gcc12": "gcc-12", "gcc16": GCC16}.get(case.compiler, case.compiler)
        command = [driver, "-O2", "-g", "-w", "-c", "-fPIC", "-fno-semantic-interposition"]
        command += [f"-ffile-prefix-map={folder}=."] + ["-fdebug-info-for-profiling"] * (
            driver == case.compiler
        )
    environment = os.environ | {"RUSTC_BOOTSTRAP": "1", "PWD": str(folder)}
    tool(*command, *case.flags.split(), *flags, source, "-o", output, cwd=folder, env=environment)
    return output


def _compile_all(case, folder, suffix, *flags):
    """The numbers keep the order of the sources."""
    sources = enumerate(case.sources.split())
    return [
        _compile(case, one, folder / f"{index}-{Path(one).stem}{suffix}", *flags) for index, one in sources
    ]


def _link(objects, output):
    tool("clang-19", "-fuse-ld=lld-19", *_LINK, *objects, "-o", output)
    return output


def _sampled(case, scratch):
    profiled = _link(_compile_all(case, scratch, ".o"), scratch / "profiled")
    numbers = count(FIRST_COUNT)
    text = llvm_profile(profiled, scratch / "sampled").read_text()
    return re.sub(r"^( +[\d.]+: )\d+", lambda found: f"{found[1]}{next(numbers)}", text, flags=re.MULTILINE)


def _typed_text(typed):
    text = ""
    for index, entry in enumerate(typed.split(","), 1):
        stack, _, key = entry.partition("=")
        name, *inlined = stack.partition("@")[0].split("/")
        hot = index * FIRST_COUNT
        text += f"{name}:{hot}:1\n 0: 1\n"
        if inlined:
            text += f" {inlined[0]}: {inlined[1]}:{hot}\n "
        text += f" {key}: {hot}\n" if key else ""
    return text


def _typed(typed, compiler):
    """Names are numbered on the way through the text, so that one may occur twice."""
    entries = typed.split(",")
    profile = sketch_profile(_typed_text(",".join(f"n{i}~{entry}" for i, entry in enumerate(entries))))
    for row, name in enumerate(profile.names.texts):
        index, is_numbered, profile.names.texts[row] = name.rpartition("~")
        if is_numbered and (file := re.search(r"@(.*)=", entries[int(index[1:])])) and compiler == "gcc16":
            profile.name_files[row] = file[1]
    return profile


def _ask_clang(case, source, profile, answer):
    """A region or a version can be given the records of its namesake, which is no application."""
    flags = [f"-fprofile-sample-use={profile}", f"-foptimization-record-file={answer}"]
    _compile(case, source, os.devnull, *case.release_flags.split(), *flags)
    remarks = re.findall(
        r"AppliedSamples\n.*?Function: +(\S+).*?NumSamples: +'(\d+)", answer.read_text(), re.DOTALL
    )
    return [int(number) for function, number in remarks if ".omp_outlined" not in function]


def _ask_rustc(case, source, profile, answer):
    """rustc prints no remarks, but a function that it finds has an entry count."""
    _compile(case, source, answer, f"-Zprofile-sample-use={profile}", f"--emit=llvm-ir={answer}.ll")
    is_found = re.search(r'"function_entry_count", i64 \d', Path(f"{answer}.ll").read_text())
    return read_profile(str(profile)).record_count if is_found else []


def _ask_gcc(case, source, profile, answer, pattern):
    _compile(case, source, os.devnull, f"-fauto-profile={profile}", f"-fdump-ipa-afdo-details={answer}")
    return map(int, re.findall(pattern, answer.read_text()))


def _ask_gcc12(*question):
    return _ask_gcc(*question, r"<bb \d+> \[count: (\d+)")


def _ask_gcc16(*question):
    return _ask_gcc(*question, r"count (\d+) in stmt")


if __name__ == "__main__":
    answers = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
    for name, case in CASES.items():
        if GCC16 or case.compiler != "gcc16":
            shutil.rmtree(LOOKUPS.folder / "bin" / name, ignore_errors=True)
            with tempfile.TemporaryDirectory() as scratch:
                answers[name] = build(case, LOOKUPS.folder / "bin" / name, Path(scratch))
    rows = ",\n".join(f' "{name}": {answers[name]}' for name in CASES)
    ANSWERS.write_text(f"{{\n{rows}\n}}\n")
