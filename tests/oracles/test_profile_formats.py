"""The profile readers against llvm-profdata, create_gcov and GCC."""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from support.gcov_samples import samples
from support.profile_files import FORMATS, contents, gcov, metadata, random_text, read_bytes, recorded

from samplecheck.errors import SamplecheckError
from samplecheck.model.summary import summarise
from samplecheck.profiles.lint import installed_gcc_major, refused_gcov_version
from samplecheck.profiles.reader import read_profile

OUTSIDE_PROFILES = "SAMPLECHECK_PROFILES"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)


def output(*command):
    done = run(*command)
    assert done.returncode == 0, done.stderr
    return done.stdout


def llvm_summary(path):
    """None if llvm-profdata refuses the file."""
    done = run("llvm-profdata-22", "show", "--sample", "--detailed-summary", path)
    if done.returncode:
        return None
    patterns = (
        r"Total functions: (\d+)",
        r"Total number of blocks: (\d+)",
        r"Total count: (\d+)",
        r">= (\d+) account for 99%",
    )
    return tuple(int(re.search(pattern, done.stdout)[1]) for pattern in patterns)


def llvm_contents(path):
    found = {}

    def location(entry):
        return f"{entry['line']}.{entry.get('discriminator', 0)}".removesuffix(".0")

    def walk(prefix, function):
        key = prefix + function["name"]
        found[key] = (function["total"], function.get("head", 0))
        for record in function.get("body", []):
            found[f"{key} {location(record)}"] = record["samples"]
            for call in record.get("calls", []):
                found[f"{key} {location(record)} -> {call['function']}"] = call["samples"]
        for site in function.get("callsites", []):
            for callee in site["samples"]:
                walk(f"{key} {location(site)} ", callee)

    for function in json.loads(output("llvm-profdata-22", "show", "--sample", "--show-format=json", path)):
        walk("", function)
    return found


@pytest.mark.parametrize("seed", range(6))
def test_random_text(tmp_path, seed):
    contexts = seed % 2 == 1
    profile = read_bytes(tmp_path, random_text(random.Random(seed), contexts=contexts))
    assert summarise(profile) == llvm_summary(profile.path)
    if not contexts:  # LLVM's JSON names a context by its last frame alone
        assert contents(profile) == llvm_contents(profile.path)


EXTBINARY = [
    ["--extbinary"],
    ["--extbinary", "--use-md5"],
    ["--extbinary", "--compress-all-sections", "--use-md5", "--gen-partial-profile", "-profile-isfs"],
    ["--extbinary", "--compress-all-sections", f"--prof-sym-list={FORMATS / 'symbols.txt'}"],
]
WRITERS = [
    *(
        (version, options, flavour)
        for version in (14, 19, 22)
        for options in EXTBINARY
        for flavour in ("", "contexts", "probes", "contexts probes")
    ),
    *((version, ["--binary"], "") for version in (14, 19, 22)),
    (14, ["--compbinary"], ""),
    (22, ["--extbinary", "--split-layout", "--compress-all-sections"], ""),
    (22, ["--extbinary", "--split-layout"], "probes"),
    (22, ["--extbinary", "-extbinary-write-vtable-type-prof"], ""),
]


@pytest.mark.parametrize("case", range(len(WRITERS)))
def test_what_llvm_profdata_writes(tmp_path, case):
    version, options, flavour = WRITERS[case]
    text = read_bytes(tmp_path, random_text(random.Random(case), **dict.fromkeys(flavour.split(), True)))
    # LLVM 14 replaces a repeated function where later versions add, so 22 merges them first.
    merged, written = tmp_path / "merged", tmp_path / "written"
    output("llvm-profdata-22", "merge", "--sample", "--text", text.path, "-o", merged)
    output(f"llvm-profdata-{version}", "merge", "--sample", *options, merged, "-o", written)

    binary = read_profile(str(written))
    hashed = "--use-md5" in options or "--compbinary" in options
    assert contents(binary) == contents(text, hashed=hashed)
    assert sorted(row[1:] for row in metadata(binary)) == sorted(row[1:] for row in metadata(text))
    assert summarise(binary) == summarise(text)


@pytest.mark.parametrize("compiler", [["gcc"], ["clang-19", "-fdebug-info-for-profiling"]])
def test_what_create_gcov_writes(tmp_path, compiler):
    program, counts = tmp_path / "walk", tmp_path / "samples"
    output(*compiler, "-O2", "-gdwarf-4", "-no-pie", FORMATS / "walk.c", "-o", program)
    counts.write_text(samples(program, ["main", "walk"]))
    create = ["create_gcov", f"--binary={program}", "--profiler=text", f"--profile={counts}"]
    output(*create, f"--gcov={tmp_path / 'default'}")
    expected = llvm_contents(tmp_path / "default")
    assert len(expected) > 5
    assert contents(read_profile(str(tmp_path / "default"))) == expected
    for version in (1, 2, 3):
        output(*create, f"--gcov={tmp_path / 'numbered'}", f"--gcov_version={version}")
        assert contents(read_profile(str(tmp_path / "numbered"))) == expected


@pytest.mark.parametrize("version", [1, 2, 3])
def test_gcc_uses_just_the_gcov_version_that_the_lint_accepts(tmp_path, version):
    """This also checks the test encoder's layout of that version, which `create_gcov` 0.19 cannot write."""
    profile = read_bytes(tmp_path, gcov(recorded("walk.txt"), version))
    dump = tmp_path / "dump"
    options = [f"-fauto-profile={profile.path}", f"-fdump-ipa-afdo-details-blocks={dump}"]
    done = run("gcc", "-O2", "-g", "-c", *options, FORMATS / "walk.c", "-o", tmp_path / "walk.o")
    used = (
        done.returncode == 0
        and dump.exists()
        and re.search(r"count:? ?[1-9]\d{3} \(auto FDO", dump.read_text())
    )
    assert bool(used) == (refused_gcov_version(profile, installed_gcc_major()) is None)


@pytest.mark.skipif(OUTSIDE_PROFILES not in os.environ, reason=f"{OUTSIDE_PROFILES} names no folder")
def test_outside_profiles_are_counted_or_refused_as_llvm_does():
    def our_summary(path):
        try:
            return summarise(read_profile(str(path)))
        except SamplecheckError:
            return None

    paths = [path for path in Path(os.environ[OUTSIDE_PROFILES]).rglob("*") if path.is_file()]
    assert paths
    assert {path: our_summary(path) for path in paths} == {path: llvm_summary(path) for path in paths}
