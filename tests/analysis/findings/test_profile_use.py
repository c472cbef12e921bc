import pytest
from support.fixtures import CALC, RUST, SHAPES
from support.ir import module
from support.profile_use import paths, use_of
from support.ways import saved

from samplecheck.analysis.findings.profile_use import profile_use
from samplecheck.analysis.matching.matcher import match
from samplecheck.model.targets import Compiler, DebugLevel, Unit
from samplecheck.profiles.reader import read_profile
from samplecheck.programs.reader import read_program

GCC = "GNU C17 12.2.0"
CLANG = "clang version 19.1.7"
RECORDING = f"{CLANG} /bin/clang -O2 -grecord-command-line"


@pytest.fixture
def built(tmp_path):
    """The answer for the two units of `shapes`, had they these producers. Only `main` may be profiled."""

    def built(main, shapes=None, *, section=(), directories=("/src", "/src"), only_main=False):
        profile = tmp_path / "profile"
        profile.write_text("main:9:1\n 1: 9\n" if only_main else SHAPES.profile.read_text())
        program = read_program([str(saved("clang", "plain"))])
        units = {
            name: Unit(name, text, Compiler.from_producer(text), DebugLevel.FULL, True, directory=directory)
            for name, text, directory in zip(
                ("main.cpp", "shapes.cpp"), (main, shapes or main), directories, strict=True
            )
        }
        program.body_unit = [units[unit.name] for unit in program.body_unit]
        program.targets[0].units, program.targets[0].recorded_commands = list(units.values()), list(section)
        return profile_use(match(read_profile(str(profile)), program))

    return built


@pytest.mark.parametrize(
    ("producer", "answer", "path"),
    [
        (f"{GCC} -g -O2", "no", None),
        (f"{GCC} -g -fprofile-use", "no", None),
        (f"{GCC} -g -fauto-profile-inlining", "no", None),
        (f"{GCC} -g -fauto-profile=my p.afdo -O2", "yes", "my p.afdo"),
        (f"{GCC} -g -fauto-profile", "yes", "fbdata.afdo"),
        (f"{GCC} -g -fauto-profile=p -fno-auto-profile", "no", None),
        (f"{GCC} -g -fauto-profile=p -fno-auto-profile -fauto-profile", "yes", "p"),
        (GCC, "unknown", None),
        (CLANG, "unknown", None),
        (f"Vendor (+pgo, -bolt, -mlgo) {CLANG}", "unknown", None),
        (RECORDING, "no", None),
        (f"{RECORDING} -fprofile-use=p.profdata", "no", None),
        (f"{RECORDING} -fprofile-sample-use", "no", None),
        (rf"{RECORDING} -D FLAGS=-g\ -fprofile-sample-use=p", "no", None),
        (rf"{RECORDING} -fprofile-sample-use=o -fauto-profile=my\ p -c a.c", "yes", "my p"),
        (f"{RECORDING} -fprofile-sample-use=p -fno-profile-sample-use", "no", None),
        (f"{RECORDING} -Xclang -fprofile-sample-use=p -fno-profile-sample-use", "yes", "p"),
        (f"{RECORDING} -fprofile-sample-use=p -O0 -Xlinker -O1", "no", None),
        (f"{RECORDING.replace('19', '22')} -fprofile-sample-use=p -O0", "yes", "p"),
    ],
)
def test_the_flags_in_a_producer(built, producer, answer, path):
    use = built(producer)
    assert (use.answer, use.warning) == (answer, None)
    assert paths(use) == ({path: ("main.cpp", "shapes.cpp")} if path else {})
    assert (use.remedy is None) == (answer == "yes")


@pytest.mark.parametrize(
    ("producer", "flag"), [(GCC, "-grecord-gcc-switches"), (CLANG, "-grecord-command-line")]
)
def test_one_silent_unit_keeps_it_unknown_and_its_flag_is_named(built, producer, flag):
    use = built(f"{GCC} -g", producer)
    assert (use.answer, use.without) == ("unknown", ("main.cpp",))
    assert flag in use.remedy


@pytest.mark.parametrize("other", [CLANG, f"{GCC} -fauto-profile=theirs"])
def test_units_without_profiled_functions_have_no_say(built, other):
    assert built(f"{GCC} -g", other, only_main=True).answer == "no"


def test_nor_has_assembly(built):
    assert built(f"{GCC} -g", "GNU AS 2.40").answer == "no"


def test_only_some_used_it(built):
    use = built(f"{GCC} -fauto-profile=p", f"{GCC} -g")
    assert (use.answer, use.without) == ("yes", ("shapes.cpp",))
    assert use.warning.message.endswith("only some profiled code: p for main.cpp; none for shapes.cpp")
    assert built(f"{GCC} -fauto-profile=p", CLANG).warning is None


@pytest.mark.parametrize(
    ("first", "second", "directories", "differ"),
    [
        ("old", "new", ("/src", "/src"), True),
        ("p", "p", ("/src/a", "/src/b"), True),
        ("p", "../p", ("/src", "/src/lib"), False),
        ("/src/p", "./p", ("/src", "/src"), False),
        ("/src/p", "../p", (".", "."), False),
        ("old", "new", (".", "."), True),
    ],
)
def test_paths_are_compared_as_files(built, first, second, directories, differ):
    use = built(*(f"{GCC} -fauto-profile={path}" for path in (first, second)), directories=directories)
    assert (len(use.profiles), bool(use.warning)) == (1 + differ, differ)


@pytest.mark.parametrize(
    ("producer", "section", "answer"),
    [
        (CLANG, ["clang -O2 -c main.cpp", "clang -O2 -c /elsewhere/shapes.cpp"], "no"),
        (CLANG, ["clang -O2 main.cpp shapes.cpp -fprofile-sample-use=p"], "yes"),
        (CLANG, ["clang -O2 -c main.cpp"], "unknown"),
        (CLANG, ["clang -O2 -c other.cpp -fprofile-sample-use=p"], "unknown"),
        (CLANG, [f"{GCC} -O2"], "unknown"),
        (GCC, [f"{GCC} -fauto-profile=p"], "yes"),
        (GCC, [f"{GCC} -fauto-profile=p", f"{GCC} -O2"], "unknown"),
        (GCC, [f"{GCC} -O2"], "unknown"),
    ],
)
def test_a_recorded_command_speaks_only_for_its_own_units(built, producer, section, answer):
    assert built(producer, section=section).answer == answer


def ir(name, summary=None, *, marks="", attribute="", command=None):
    text = module(f"define void @{name}(){marks} #0 {{\n  ret void {{1}}\n}}")
    text = text.replace("nounwind", f"nounwind {attribute}")
    if summary:
        text = text.replace("flags = !{!2}", "flags = !{!2, !90}")
        text += '!90 = !{i32 1, !"ProfileSummary", !91}\n!91 = !{!92, !93}\n'
        text += '!92 = !{{!"ProfileFormat", !"{}"}}\n!93 = !{{!"TotalCount", i64 {}}}\n'.format(*summary)
    return text + (f'!llvm.commandline = !{{!95}}\n!95 = !{{!"clang {command} a.c"}}\n' if command else "")


@pytest.fixture
def modules(tmp_path, monkeypatch):
    def modules(*texts):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "profile").write_text("f:9:1\n 1: 9\ng:9:1\n 1: 9\n")
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.ll").write_text(text)
        return use_of("profile", *(f"{number}.ll" for number in range(len(texts))))

    return modules


OPTIMISED = " local_unnamed_addr"
MARKED = '"use-sample-profile"'


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (ir("f", ("SampleProfile", 18), marks=OPTIMISED), "yes"),
        (ir("f", ("InstrProf", 18), marks=OPTIMISED), "no"),
        (ir("f", marks=OPTIMISED), "no"),
        (ir("f", marks=OPTIMISED, attribute=MARKED), "no"),
        (ir("f"), "unknown"),
        (ir("f", attribute=MARKED), "yes"),
        (ir("f", attribute=f"optnone {MARKED}"), "unknown"),
        (ir("f", attribute="nosync"), "no"),
        (ir("f", command="-O0"), "no"),
        (ir("f", command="-O2 -Xclang -disable-llvm-passes"), "unknown"),
    ],
    ids=lambda value: value if len(value) < 9 else "",
)
def test_ir(modules, text, answer):
    assert modules(text).answer == answer


def test_modules_are_compared_by_their_summaries(modules):
    first = ir("f", ("SampleProfile", 18), command=r"-O2 -fprofile-sample-use=my\\ p")
    same = modules(first, ir("g", ("SampleProfile", 18)), ir("unprofiled", marks=OPTIMISED))
    assert (paths(same), same.warning) == ({"my p": ("0.ll", "1.ll")}, None)
    message = modules(first, ir("g", ("SampleProfile", 7))).warning.message
    assert "different sample profiles: my p (18 samples" in message and "a profile (7 samples" in message


@pytest.mark.parametrize("way", ["plain", "lto", "dwz", "dwp-4", "thin-archive", "debuglink"])
def test_gcc_records_its_flags_however_the_build_is_stored(way):
    use = use_of(SHAPES.profile, saved("gcc", way))
    assert (use.answer, use.without) == ("no", ("main.cpp", "shapes.cpp"))
    assert "-fauto-profile" in use.remedy


@pytest.mark.parametrize(
    ("profile", "target", "remedy"),
    [
        (CALC.profile, CALC.build("release"), "-grecord-command-line"),
        (CALC.profile, CALC.folder / "ir/original.ll", "optimised IR"),
        (RUST.folder / "v0.txt", RUST.build("v0"), "--emit=llvm-ir"),
    ],
)
def test_builds_that_record_nothing(profile, target, remedy):
    use = use_of(profile, target)
    assert (use.answer, remedy in use.remedy) == ("unknown", True)
