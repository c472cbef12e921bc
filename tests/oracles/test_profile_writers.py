"""The profile writers against llvm-profdata, Clang, GCC and dump_gcov."""

import os
import re
import struct
import subprocess
from pathlib import Path

import pytest
from support.fixtures import FIXTURES
from support.lookups import GCC16
from support.profile_files import EXTBINARY_MAGIC, FORMATS, read_bytes, recorded
from support.writing import FLAVOURS, edited_text, flavoured_text, random_edits, renaming, summed, written

from samplecheck.errors import SamplecheckError
from samplecheck.model.edit import Edits, edit_profile
from samplecheck.model.location import pack
from samplecheck.model.names.mangling import name_hash
from samplecheck.model.profile import unsigned
from samplecheck.model.tables import ABSENT
from samplecheck.profiles.reader import read_profile

OUTSIDE_PROFILES = os.environ.get("SAMPLECHECK_PROFILES")
VTABLES = "-extbinary-write-vtable-type-prof"


def output(*command):
    done = subprocess.run(command, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


def merge(version, path, *options):
    return output(f"llvm-profdata-{version}", "merge", "--sample", *options, path, "-o", "-")


def convert(version, source, target, *options):
    output(f"llvm-profdata-{version}", "merge", "--sample", *options, source, "-o", target)
    return target


def save(path, data):
    path.write_bytes(data)
    return path


def shown(version, path):
    """The content, the summary, the symbol list and each section's flags."""
    show = [f"llvm-profdata-{version}", "show", "--sample", path]
    sections = output(*show, "--show-sec-info-only") if path.read_bytes().startswith(EXTBINARY_MAGIC) else b""
    # llvm-profdata crashes when it is asked for a symbol list that is not there.
    symbols = ["--show-prof-sym-list"] if re.search(rb"SymbolList.*Size: [1-9]", sections) else []
    details = output(*show, "--detailed-summary", "--function=none", *symbols)
    return merge(version, path, "--text"), details, re.findall(rb"(\w+) - .*Flags: (.*)", sections)


def readers(profile):
    return [14] if profile.format == "compact" else [22] if "vtables" in profile.storage else [19, 22]


def assert_unchanged(path, folder):
    profile = read_profile(str(path))
    ours = save(folder / "ours", written(profile))
    for version in readers(profile):
        assert shown(version, ours) == shown(version, path), path


def assert_edited(source, options, folder, seed=0):
    """Editing what llvm-profdata wrote gives what it writes from the edited text."""
    text = read_profile(str(source))
    profile = read_profile(str(convert(22, source, folder / "input", *options)))
    for drops in (False, True):
        names = renaming(text, seed)
        plan, edits = random_edits(text, seed, drops), random_edits(profile, seed, drops)
        plan.names = [names[name] for name in plan.names]
        if profile.hashed_names:
            names = {str(name_hash(old)): str(name_hash(new)) for old, new in names.items()}
        edits.names = [names[name] for name in edits.names]
        lines = edited_text(text, plan).encode(errors="surrogateescape")
        if not lines:
            continue
        theirs = convert(22, save(folder / "lines", lines), folder / "theirs", *options)
        ours = save(folder / "ours", written(edit_profile(profile, edits)))
        for reader in readers(profile):
            found, expected = shown(reader, ours), shown(reader, theirs)
            assert found[1] == expected[1], source
            # Flags that the edits make needless stay. After drops, the totals are our own rule.
            compared = without_totals if drops else bytes
            assert compared(found[0]) == compared(expected[0]), source


def without_totals(text):
    text = re.sub(rb"(?m)^(\S.*):\d+(:\d+)$", rb"\1\2", text)
    text = re.sub(rb"(?m)^( +[\d.]+: (?!\d+( |$)|vtables ).*):\d+$", rb"\1", text)
    return sorted(re.split(rb"\n(?=\S)", text.rstrip(b"\n")))


SYMBOLS = f"--prof-sym-list={FORMATS / 'symbols.txt'}"
EXTBINARY = [
    [],
    ["--use-md5"],
    ["--compress-all-sections", "--gen-partial-profile", "-profile-isfs", SYMBOLS],
]
ENCODINGS = [
    *((22, ["--text"], flavour) for flavour in FLAVOURS[:4]),
    *((22, ["--extbinary", *options], flavour) for options in EXTBINARY for flavour in FLAVOURS[:4]),
    (22, ["--binary"], ""),
    (14, ["--compbinary"], ""),
    (22, ["--extbinary", "--split-layout", "--compress-all-sections"], ""),
    (22, ["--extbinary", "--split-layout", "--use-md5"], "probes"),
    (22, ["--extbinary", VTABLES], "vtables"),
    (22, ["--extbinary", VTABLES, "--use-md5", "--split-layout"], "vtables"),
]


@pytest.mark.parametrize("case", range(len(ENCODINGS)))
def test_random_profiles_in_each_encoding(tmp_path, case):
    version, options, flavour = ENCODINGS[case]
    source = save(tmp_path / "source", flavoured_text(case, flavour).encode())
    if version == 14:  # which replaces a repeated function where later versions add
        assert_unchanged(
            convert(14, save(source, merge(22, source, "--text")), tmp_path / "old", *options), tmp_path
        )
    else:
        assert_unchanged(convert(version, source, tmp_path / "encoded", *options), tmp_path)
        assert_edited(source, options, tmp_path, seed=case)


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_conversions_are_those_of_llvm_profdata(tmp_path, flavour):
    profile = read_bytes(tmp_path, flavoured_text(7, flavour))
    source = Path(profile.path)
    theirs = convert(22, source, tmp_path / "theirs", "--extbinary", *[VTABLES] * bool(profile.vtables))
    assert shown(22, save(tmp_path / "ours", written(profile, "extbinary"))) == shown(22, theirs)
    assert_unchanged(source, tmp_path)
    if not profile.vtables:  # which LLVM writes twice where a location has a record and an inlinee
        assert written(profile) == merge(22, source, "--text")
    if not flavour:
        assert written(profile, "raw") == merge(22, source, "--binary")


def test_flat_marks_in_text(tmp_path):
    text = merge(22, FORMATS / "lines.txt", "--text", "--split-layout")
    assert b"!Flat" in text
    assert written(read_bytes(tmp_path, text)) == text


def test_the_fixtures(tmp_path):
    patterns = ["*/profile.txt", "*/profile.afdo", "formats/lines*", "formats/*.extbinary", "formats/*704*"]
    paths = {path for pattern in patterns for path in FIXTURES.glob(pattern)}
    assert len(paths) > 20
    for path in sorted(paths):
        assert_unchanged(path, tmp_path)
    for name in ("contexts.txt", "probes.txt", "lines.txt"):
        assert_edited(FORMATS / name, ["--extbinary"], tmp_path)


@pytest.mark.skipif(not OUTSIDE_PROFILES, reason="SAMPLECHECK_PROFILES names no folder")
def test_outside_profiles(tmp_path):
    profiles = []
    for path in sorted(Path(OUTSIDE_PROFILES).rglob("*")):
        try:
            profiles.append(read_profile(str(path)))
        except SamplecheckError:
            continue  # the readers' oracle sees that LLVM refuses the same
    assert profiles
    for profile in profiles:
        path = Path(profile.path)
        assert_unchanged(path, tmp_path)
        ours = save(tmp_path / "converted", written(profile, "extbinary"))
        for version in readers(profile):
            assert merge(version, ours, "--text") == merge(version, path, "--text"), path
        # Where repeated counts overflow, llvm-profdata refuses the edited text.
        if sum(map(unsigned, [*profile.instance_total, *profile.record_count])) < 1 << 64:
            assert_edited(path, ["--extbinary", *[VTABLES] * bool(profile.vtables)], tmp_path)


WALK_CONTEXTS = (
    "[main]:900:1\n 1: 450 walk:450\n 2: 450\n[main:1 @ walk]:9000:450\n 1: 9000\n[walk]:70:7\n 1: 70\n"
)


@pytest.mark.parametrize(
    ("version", "text", "options"),
    [
        *((version, None, ["--extbinary", *options]) for version in (19, 22) for options in EXTBINARY),
        (22, None, ["--extbinary", "--split-layout"]),
        (22, None, ["--binary"]),
        (19, WALK_CONTEXTS, ["--extbinary"]),
        (22, WALK_CONTEXTS, ["--extbinary", "--use-md5"]),
        (14, None, ["--compbinary"]),
    ],
)
def test_clang_finds_the_functions(tmp_path, version, text, options):
    """It goes through the table of offsets, which llvm-profdata never reads."""
    source = save(tmp_path / "source", text.encode()) if text else FORMATS / "walk.txt"
    theirs = convert(version, source, tmp_path / "theirs", *options)
    ours = save(tmp_path / "ours", written(read_profile(str(theirs))))
    command = [f"clang-{version}", "-O2", "-g", "-S", "-emit-llvm", FORMATS / "walk.c", "-o", "-"]
    found, expected = (output(*command, f"-fprofile-sample-use={path}") for path in (ours, theirs))
    assert re.search(rb'"function_entry_count", i64 [1-9]', found)
    assert found == expected


def dump_gcov(path, version):
    return output("dump_gcov", f"-gcov_version={version}", path)


@pytest.mark.parametrize(("name", "version"), [("walk-1.gcov", 1), ("walk-704.gcov", 0x3430372A)])
def test_dump_gcov_shows_the_same(tmp_path, name, version):
    ours = save(tmp_path / "ours", written(recorded(name)))
    assert b"twice" in dump_gcov(ours, version)
    assert dump_gcov(ours, version) == dump_gcov(FORMATS / name, version)


@pytest.mark.parametrize("seed", range(3))
def test_random_gcov_profiles(tmp_path, seed):
    text = summed(tmp_path, seed)
    profile = read_bytes(tmp_path, written(text, "gcov704"))
    edited = edit_profile(profile, random_edits(profile, seed, drops=True))
    lines = save(tmp_path / "lines", edited_text(text, random_edits(text, seed, drops=True)).encode())
    ours = save(tmp_path / "ours", written(edited))
    for version in (19, 22):
        assert without_totals(merge(version, ours, "--text")) == without_totals(
            merge(version, lines, "--text")
        )
    assert b"total:" in dump_gcov(save(ours, written(edited, "gcov1")), 1)

    # Upstream's `create_gcov` counts the summary as LLVM does.
    summary = shown(22, lines)[1]
    cutoffs = struct.iter_unpack("<I2Q", written(edited, "gcov3")[64 : 64 + 16 * 20])
    expected = re.findall(rb"(\d+) blocks .*count >= (\d+)", summary)
    assert [(records, count) for _, count, records in cutoffs] == [(int(a), int(b)) for a, b in expected]


@pytest.mark.parametrize(("compiler", "format"), [("gcc-12", "gcov2"), (GCC16, "gcov3")])
def test_gcc_counts_an_edited_profile_as_it_did_the_original(tmp_path, compiler, format):
    if not compiler:
        pytest.skip("GCC16 names no compiler")

    def counts(source, profile):
        path, dump = save(tmp_path / "afdo", written(profile, format)), tmp_path / "dump"
        options = [f"-fauto-profile={path}", f"-fdump-ipa-afdo-details-blocks={dump}"]
        output(compiler, "-O2", "-g", "-c", *options, source, "-o", tmp_path / "walk.o")
        return re.findall(r"basic block \d+, loop depth \d+, count (\d+) \(auto FDO", dump.read_text())

    profile = recorded("walk-1.gcov")
    if format == "gcov3":
        profile.name_files = dict.fromkeys(range(1, len(profile.names)), "walk.c")
    expected = counts(FORMATS / "walk.c", profile)
    assert len(set(expected)) > 1

    # `walk` gets another name, another file and two more lines at its top.
    text = re.sub(r"(walk\(.*\{)", r"\1\n\n", (FORMATS / "walk.c").read_text(), count=1)
    source = save(tmp_path / "stroll.c", text.replace("walk", "stroll").encode())
    edits = Edits(profile)
    walk = profile.find_top_level(profile.names.find("walk"))
    assert walk != ABSENT
    for owners, column in (
        (profile.record_instance, edits.record_location),
        (profile.instance_parent, edits.instance_site),
    ):
        for row, owner in enumerate(owners):
            column[row] += pack(2, 0) * (owner == walk)
    edits.names[profile.instance_name[walk]] = "stroll"
    edits.name_files = dict.fromkeys(profile.name_files, "stroll.c")
    assert counts(source, profile) != expected
    assert counts(source, edit_profile(profile, edits)) == expected
