"""No pass where the compiler applies little, and no doubt where all is sound. All counts are synthetic."""

import random
import re
import shlex
import struct
import subprocess
from pathlib import Path

import pytest
from support.command import run
from support.lookups import GCC16
from support.repository import Repository
from support.synthetic import llvm_profile, tool
from support.workshop import PROFILING, applied, build, codes, profiled, write

import samplecheck
from samplecheck.profiles.reader import read_profile
from samplecheck.profiles.writer import write_profile

HEAD = "extern volatile long sink;\nlong emit(long), other(long);\n"
BODY = """\
    long sum = 0;
    while (n > 1) {
        sum += emit(n);
        if (sum & 8)
            sum ^= other(sum);
        n = n & 1 ? 3 * n + 1 : n / 2;
    }
    return sum;
}
"""
WALK = f"{HEAD}__attribute__((noinline)) long walk(long n) {{\n{BODY}"
UNIQUE = "-funique-internal-linkage-names"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(profile, *targets, **options):
    return samplecheck.check(profile, targets, **{"min_coverage": 80} | options)


def shifted(text):
    return text.replace("    long sum = 0;\n", "    long sum = 0;\n\n\n")


def saved_as(profile, format, name=None):
    path = Path(name or f"p.{format}")
    path.write_bytes(b"".join(write_profile(read_profile(str(profile)), format)))
    return path


def gcc_reads(compiler, profile):
    command = [
        compiler,
        "-O2",
        "-g",
        f"-fauto-profile={profile}",
        "-fdump-ipa-afdo-details=dump",
        "-c",
        "a.c",
    ]
    return not subprocess.run(command, capture_output=True).returncode and "count" in Path("dump").read_text()


def follow_remedy(found):
    """Runs the command of a remedy, and gives the file that it writes."""
    words = shlex.split(re.search("`(.*)`", found.remedy)[1])
    assert run(*words[1:]).status == 0
    return words[-1]


class TestFormats:
    TYPED = "walk:3000:10\n 3: 1000 emit:1000\n 4: 1000\n 5: 1000 other:1000\n"

    @pytest.mark.parametrize("format", ["raw", "extbinary", "gcov1", "gcov2", "gcov3", "gcov704"])
    @pytest.mark.parametrize("compiler", ["clang-19", "clang-22", "gcc-12", "gcc-16"])
    def test_only_what_the_compiler_reads_passes_and_the_remedy_makes_that(self, compiler, format):
        if compiler == "gcc-16" and not (compiler := GCC16):
            pytest.skip("GCC16 names no compiler")
        is_gcc = "gcc" in compiler

        def is_read(profile):
            return (
                gcc_reads(compiler, profile) if is_gcc else bool(applied(profile, "a.c", compiler=compiler))
            )

        write({"p.txt": self.TYPED, "a.c": WALK})
        tool(compiler, *(("-O2", "-g") if is_gcc else PROFILING), "-c", "a.c", "-o", "app.o")
        profile = saved_as("p.txt", format)
        result = samplecheck.check(profile, "app.o")
        assert result.verdict == ("pass" if is_read(profile) else "fail")
        for reason in result.reasons:
            assert is_read(made := follow_remedy(reason))
            assert check(made, "app.o").verdict == "pass"

    def test_text_for_gcc_passes_with_a_command_that_converts_its_discriminators_and_totals(self):
        build("app", {"a.c": WALK}, compiler="gcc-12", debug=("-O2", "-g"))
        result = check(llvm_profile(Path("app"), Path("my profile.txt")), "app")
        [need] = [found for found in result.diagnostics if found.code == "profile-needs-gcov"]
        assert result.verdict == "pass" and gcc_reads("gcc-12", follow_remedy(need))

    def test_gcov_3_without_timestamps_is_of_no_use_to_gcc_16(self):
        if not GCC16:
            pytest.skip("GCC16 names no compiler")
        write({"p.txt": self.TYPED, "a.c": WALK})
        profile = read_profile(str(saved_as("p.txt", "gcov3")))
        profile.storage.append("no-timestamps")
        Path("early").write_bytes(b"".join(write_profile(profile)))
        assert not gcc_reads(GCC16, "early")
        tool(GCC16, "-O2", "-g", "-c", "a.c", "-o", "app.o")
        [reason] = check("early", "app.o").reasons
        assert reason.code == "gcov-layout" and gcc_reads(GCC16, follow_remedy(reason))

    def test_the_compact_format_is_gone_from_newer_clangs(self):
        tool(
            "llvm-profdata-14", "merge", "--sample", "--compbinary", profiled({"a.c": WALK}), "-o", "compact"
        )
        assert applied("compact", "a.c") is None
        [reason] = check("compact", "old").reasons
        assert applied(follow_remedy(reason), "a.c")

    def test_hashes_in_text_match_nothing(self):
        tool(
            "llvm-profdata-19",
            "merge",
            "--sample",
            "--extbinary",
            "--use-md5",
            profiled({"a.c": WALK}),
            "-o",
            "md5",
        )
        tool("llvm-profdata-19", "merge", "--sample", "--text", "md5", "-o", "hashes.txt")
        assert not applied("hashes.txt", "a.c")
        assert (check("md5", "old").verdict, check("hashes.txt", "old").verdict) == ("pass", "fail")

    def test_compression_changes_only_what_is_said(self):
        tool("xz", "-k", profiled({"a.c": WALK}))
        result = check("old.prof.xz", "old")
        [need] = [found for found in result.diagnostics if found.code == "profile-compressed"]
        tool("sh", "-c", re.search("`(.*)`", need.remedy)[1])
        assert result.verdict == "pass" and applied("unpacked.prof", "a.c")

    @pytest.mark.parametrize(("hot", "verdict"), [("walk", "pass"), ("part", "fail")])
    def test_in_a_build_by_two_compilers_the_samples_decide(self, hot, verdict):
        write({f"{name}.c": WALK.replace("walk", name) for name in ("part", "idle", "spare")})
        tool("gcc-12", "-O2", "-g", "-fPIC", "-c", "part.c", "idle.c", "spare.c")
        build("app", {"a.c": WALK}, "part.o", "idle.o", "spare.o")
        cold = "part" if hot == "walk" else "walk"
        write({"p.txt": f"{hot}:900:1\n 3: 900\n{cold}:100:1\n 3: 100\n"})
        result = check(saved_as("p.txt", "extbinary"), "app")
        assert result.verdict == verdict and result.samples.matched == (900 if hot == "walk" else 100)

    @pytest.mark.parametrize("first", ["walk", "cold"])
    def test_a_byte_order_mark_costs_the_first_function_until_a_repair(self, first):
        build("app", {"a.c": f"{WALK}long cold(long n) {{\n  return emit(n) + 1;\n}}\n"})
        parts = {"walk": self.TYPED, "cold": "cold:1:1\n 1: 1\n"}
        Path("bom.txt").write_text(
            parts.pop(first) + "".join(parts.values()), encoding="utf-8-sig", newline="\r\n"
        )
        assert (6 in applied("bom.txt", "a.c")) == (first == "cold")
        assert check("bom.txt", "app").samples.lost == (3000 if first == "walk" else 1)
        assert samplecheck.repair("bom.txt", "app", "fixed.txt").coverage == 100
        assert {6, 14} <= applied("fixed.txt", "a.c")

    @pytest.mark.parametrize("flag", [False, True])
    @pytest.mark.parametrize("names", [["--use-md5"], []])
    def test_the_files_flag_says_whether_unique_suffixes_are_kept(self, names, flag):
        source = WALK.replace("long walk", "static long walk") + "long top(long n) { return walk(n) + 1; }\n"
        tool(
            "llvm-profdata-19",
            "merge",
            "--sample",
            "--extbinary",
            *names,
            profiled({"a.cpp": source}, UNIQUE),
            "-o",
            "p",
        )
        data = bytearray(Path("p").read_bytes())
        table, entry, name_table, unique_flags = 18, 32, 2, 12
        for start in range(table, table + entry * struct.unpack_from("<Q", data, table - 8)[0], entry):
            if data[start] == name_table:
                data[start + unique_flags] = data[start + unique_flags] & ~4 | 4 * flag
        Path("p").write_bytes(data)
        assert (6 in applied("p", "a.cpp", UNIQUE)) == flag
        assert check("p", "old").verdict == ("pass" if flag else "fail")


class TestCoroutines:
    SOURCE = """\
#include <coroutine>
extern volatile long sink;
struct Job { struct promise_type {
  Job get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
  std::suspend_always initial_suspend() { return {}; }
  std::suspend_always final_suspend() noexcept { return {}; }
  void return_void() {}
  void unhandled_exception() {} };
  std::coroutine_handle<promise_type> handle; };
Job tick(int n) {
  for (int i = 0; i < n; i++) {
    sink += i;
    co_await std::suspend_always{};
  }
}
"""

    def test_one_whose_wrappers_leave_no_trace_is_in_doubt_until_the_remedy_is_followed(self):
        result = check(profiled({"a.cpp": self.SOURCE}, "-std=c++20"), "old")
        assert result.verdict == "unknown" and "coroutines-may-be-skipped" in codes(result)
        flags = ["-std=c++20", *re.search("`(.*)`", result.reasons[0].remedy)[1].split()]
        assert 12 in applied("old.prof", "a.cpp", *flags)
        assert check("old.prof", build("new", {"a.cpp": self.SOURCE}, *flags)).verdict == "pass"


class TestTwins:
    @staticmethod
    def files(marks, one=str, two=str):
        twin = WALK.replace("__attribute__((noinline))", marks)
        return {
            "one.cpp": one(twin) + "long one(long n) { return walk(n) + 1; }\n",
            "two.cpp": two(twin) + "long two(long n) { return walk(n) + 2; }\n",
        }

    @pytest.mark.parametrize("marks", ["static inline", "static __attribute__((noinline))"])
    @pytest.mark.parametrize("edited", ["one", "two"])
    def test_neither_vouches_for_the_other(self, marks, edited):
        Repository.create(".", self.files(marks))
        profile = profiled(self.files(marks))
        assert check(profile, "old").samples.in_doubt == 0
        new = build("new", self.files(marks, **{edited: shifted}))
        for since in (None, "old"):
            result = check(profile, new, since=since)
            assert result.verdict != "pass" and "shared-profile" in codes(result)

    def test_an_old_library_does_not_vouch_for_the_probes_of_a_new_one(self):
        probes = "-fpseudo-probe-for-profiling"
        profile = profiled({"a.c": WALK}, probes, name="old.so")
        build("new.so", {"a.c": WALK.replace("    return sum;", "    return sum ? sum : emit(0);")}, probes)
        assert check(profile, "old.so", "old.so").verdict == "pass"
        assert check(profile, "new.so").verdict == "fail"
        assert check(profile, "old.so", "new.so").verdict == "unknown"

    def test_nor_does_an_old_program_for_the_counters_of_a_new_one(self):
        program = WALK + "".join(f"long {name}(long n) {{ return n; }}\n" for name in ("emit", "other"))
        program += "int main(void) { return !walk(27); }\n"
        for name, text in (("old", program), ("new", program.replace("sum & 8", "sum & 8 && n > 3"))):
            write({"a.c": text})
            tool("clang-19", "-fprofile-instr-generate=run.profraw", "-fcoverage-mapping", "a.c", "-o", name)
        tool("./old")
        tool("llvm-profdata-19", "merge", "run.profraw", "-o", "run.profdata")
        verdicts = [check("run.profdata", *targets).verdict for targets in (["old"], ["new"], ["old", "new"])]
        assert verdicts == ["pass", "fail", "unknown"]


class TestNames:
    CALLER = "long top(long n) { return walk(n) + 1; }\n"

    @pytest.mark.parametrize("compiler", ["clang-19", "gcc-12"])
    def test_a_function_that_was_renamed_and_lengthened_is_not_taken_for_merged(self, compiler):
        old = WALK.replace("long walk", "static long walk") + self.CALLER
        new = old.replace("walk", "stroll").replace("    while", "\n" * 20 + "    while")
        new += "long seldom(long n) { return stroll(n) + 2; }\n"
        llvm_profile(build("old", {"a.c": old}, compiler=compiler, debug=("-O1", "-g")), Path("p"))
        result = check("p", build("new", {"a.c": new}, compiler=compiler, debug=("-O1", "-g")))
        assert result.verdict == "fail" and "folded-functions" not in codes(result)

    def test_a_function_that_is_no_longer_static_is_told_so(self):
        profile = profiled({"a.c": WALK.replace("long walk", "static long walk") + self.CALLER}, UNIQUE)
        result = check(profile, build("new", {"a.c": WALK + self.CALLER}, UNIQUE))
        assert (result.verdict, result.functions[0].cause) == ("fail", "linkage-changed")

    @pytest.mark.parametrize("flags", [(), (UNIQUE,)])
    def test_an_inlined_function_that_became_multiversioned_is_lost_and_not_in_doubt(self, flags):
        plain = WALK.replace("__attribute__((noinline))", "static") + self.CALLER
        cloned = plain.replace("static", 'static __attribute__((target_clones("avx2", "default")))')
        profile = profiled({"a.cpp": plain}, *flags)
        result = check(profile, build("new", {"a.cpp": cloned}, *flags, "-c"))
        assert 6 not in applied(profile, "a.cpp", *flags)
        assert (result.verdict, result.samples.in_doubt) == ("fail", 0)

    def test_with_probes_a_function_in_a_new_namespace_may_be_salvaged(self):
        probes = "-fpseudo-probe-for-profiling"
        profile = profiled({"a.cpp": WALK + self.CALLER}, probes)
        moved = WALK.replace("__attribute__", "namespace v2 { __attribute__") + "} using v2::walk;\n"
        result = check(profile, build("new", {"a.cpp": moved + self.CALLER}, probes))
        assert "salvaged-by-compiler" in codes(result)


class TestSparseEvidence:
    def test_without_discriminators_only_the_source_proves_the_blocks_of_a_line(self):
        loop = "extern volatile long sink;\nvoid spin(int n) {\n  for (int i = 0; i < n; i++) sink += i;\n}\n"
        Repository.create(".", {"a.c": loop})
        write({"p": "spin:1000:1\n 1.1: 500\n 1.2: 500\n 2: 1\n"})
        plain = build("plain", {"a.c": loop}, debug=("-O2", "-g"))
        assert check("p", plain).verdict == "unknown"
        assert check("p", plain, since="old").verdict == "pass"
        with_profile = build("release", {"a.c": loop}, "-fprofile-sample-use=p", debug=("-O2", "-g"))
        assert check("p", with_profile).verdict == "pass"

    def test_a_profile_that_lost_its_line_numbers_is_no_pass(self):
        names = [f"walk{number}" for number in range(6)]
        source = HEAD + "".join(f"long {name}(long n) {{\n{BODY}" for name in names)
        write({"p": "".join(f"{name}:100:1\n 0: 100\n" for name in names)})
        result = check("p", build("app", {"a.c": source}))
        assert result.verdict == "unknown" and "zero-offsets" in codes(result)

    def test_a_since_that_is_too_new_does_not_hide_an_inlined_function_that_became_shorter(self):
        def source(padding):
            inner = f"static inline long walk(long n) {{\n{padding}{BODY}"
            return f"{HEAD}{inner}long top(long n) {{\n{'  sink += n;' * 2}\n  return walk(n) + 1;\n}}\n"

        profile = profiled({"a.c": source("    // A note.\n" * 12)})
        Repository.create(".", {"a.c": source("")})
        new = build("new", {"a.c": source("")})
        assert check(profile, new).verdict == check(profile, new, since="old").verdict == "fail"


_MISLEADING = [
    "",
    "#define END }\n    if (sink) { sink--; END",
    "#define BEGIN {\n    if (sink) BEGIN sink--; }",
    "    if (sink) <% sink--; }",
    "#if NEVER\n}\n#endif",
    "#if NEVER\n{ {\n#endif",
    '    emit((long)R"x(}})x");',
    "#line 40",
]
_HIDING = [
    ("-O2",),
    ("-O2", "-g"),
    ("-O2", "-gline-tables-only"),
    ("-O2", "-gline-directives-only"),
    ("-O2", "-g", "-fdebug-info-for-profiling", "-gsplit-dwarf"),
    PROFILING,
]


@pytest.mark.parametrize("seed", range(24))
def test_hidden_debug_information_or_misleading_source_turns_no_failure_into_a_pass(seed):
    """Each minimum is just above the highest figure of the build with all its debug information."""
    rng = random.Random(seed)

    def function(name, marks=""):
        lines = BODY.split("\n")
        lines.insert(rng.randrange(1, 3), rng.choice(_MISLEADING))
        return f"{marks} long {name}(long n) {{\n" + "\n".join(lines)

    old = {"shared.h": HEAD + function("common", "static inline").replace("#line 40", "")}
    for unit in "abc":
        calls = f"long {unit}_top(long n) {{\n  return common(n) + 1;\n}}\n" * rng.randrange(2)
        old[f"{unit}.cpp"] = f'#include "shared.h"\n{calls}{function(unit)}'
    Repository.create(".", old)
    profile = profiled(old)
    new = old | {
        name: old[name].replace(above, f"\n{above}")
        for name in rng.sample(sorted(old), 2)
        for above in [rng.choice(["    while", "        if (sum", "        n = "])]
    }
    truth = check(profile, build("new", new), since="old").coverage_range.highest
    seen = check(profile, "new").coverage_range.highest
    for unit in "abc":
        tool("clang-19", *rng.choice(_HIDING), "-w", "-fPIC", "-c", f"{unit}.cpp")
        Path(f"{unit}.dwo").unlink(missing_ok=True)
    tool("clang-19", "-shared", "-nostdlib", "a.o", "b.o", "c.o", "-o", "hidden")
    for target in ("new", "hidden"):
        for since, highest in (([], seen), (["--since=old"], min(truth, seen))):
            if highest < 100:
                assert run(f"--min-coverage={int(highest) + 1}", *since, profile, target).status != 0
