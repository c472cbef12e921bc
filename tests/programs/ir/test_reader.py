import codecs
import re
import sys

import pytest
from support.fixtures import CALC
from support.ir import module
from support.unlabelled import UNLABELLED

import samplecheck
from samplecheck.errors import SamplecheckError
from samplecheck.model.code import InstructionKind
from samplecheck.model.location import format_location
from samplecheck.model.program import ANY_CALLEE, NO_DISCRIMINATORS, UNOPTIMISED
from samplecheck.programs.ir import bitcode
from samplecheck.programs.reader import read_program

ORIGINAL = CALC.folder / "ir/original.ll"
SIMPLE = module("define void @f() #0 {\n  call void @g() {1.1}\n  ret void {2}\n}\ndeclare void @g()")


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "module.ll"
        path.unlink(missing_ok=True)  # overwriting makes some file systems flush
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_program([str(path)])

    return read


def site(program, function, location):
    return f"{program.name_of(function)}:{format_location(location)}"


def sites(program):
    return {site(program, *place) for place in zip(program.site_function, program.site_location, strict=True)}


def calls(program):
    columns = program.call_function, program.call_location, program.call_callee, program.call_is_inlined
    return {
        (site(program, *place), None if callee == ANY_CALLEE else program.names.texts[callee], inlined)
        for *place, callee, inlined in zip(*columns, strict=True)
    }


def test_sites_keep_the_raw_discriminator(read):
    program = read(SIMPLE)
    assert sites(program) == {"f:1.2", "f:2"}
    assert calls(program) == {("f:1.2", "g", False)}
    assert program.imports == {"g"}
    assert tuple(program.function_file[0]) == ("a.c", "/src")


@pytest.mark.parametrize(
    ("call", "kind", "callee"),
    [
        ("%x = tail call fastcc noundef dereferenceable(8) ptr @g(ptr @h)", InstructionKind.DIRECT_CALL, "g"),
        ("%x = call range(i32 0, 9) i32 (ptr, ...) @g(ptr %p)", InstructionKind.DIRECT_CALL, "g"),
        (
            '%"a;b" = call %"pair<void (*)(int), asm @x(>" @"\\01g \\22\\C3\\A9"()',
            InstructionKind.DIRECT_CALL,
            'g "é',
        ),
        ("call void %p(ptr @g)", InstructionKind.INDIRECT_CALL, None),
        ("%x = call %struct.S (i8*, ...) %7(i8* @g)", InstructionKind.INDIRECT_CALL, None),
        ("call void bitcast (void (i8*)* @g to void (i32*)*)(i32* %p)", InstructionKind.OPAQUE_CALL, "g"),
        ("call void @other_name()", InstructionKind.OPAQUE_CALL, "other_name"),
        ('call void asm sideeffect "call @g(); x, !dbg !1", ""()', InstructionKind.OPAQUE_CALL, None),
        ("call void inttoptr (i64 64 to ptr)(ptr @g)", InstructionKind.OPAQUE_CALL, None),
        ("call void @llvm.memset.p0.i64(ptr @g, i8 0, i64 8, i1 false)", InstructionKind.SKIPPED, None),
    ],
)
def test_callees(read, call, kind, callee):
    alias = "@other_name = dso_local alias void (), ptr @f\n"
    program = read(module(f"{alias}define void @f() #0 {{\n  {call} {{1}}\n  ret void\n}}"))
    [instruction] = program.bodies[0].cfg().blocks[0].instructions
    assert (instruction.kind, instruction.callee) == (kind, callee)
    expected = [callee] if callee or kind is InstructionKind.INDIRECT_CALL else []
    assert [found.callee for found in program.bodies[0].calls()] == expected
    assert calls(program) == {("f:1", name, False) for name in expected}
    assert program.aliases["other_name"] == ["f", "other_name"]


def test_markers_and_debug_records_are_not_code(read):
    code = """define void @f() #0 {
  call void @llvm.lifetime.start.p0(i64 4, ptr %p) {1}
  call void @llvm.dbg.value(metadata i32 0, metadata !1, metadata !DIExpression()) {2}
    #dbg_declare(ptr %p, !1, !DIExpression(), !4)
  call void @llvm.pseudoprobe(i64 1, i64 1, i32 0, i64 -1) {3}
  ; store i32 0, ptr %p, !dbg !999
  ret void {4}
}"""
    assert sites(read(module(code))) == {"f:4"}


def test_the_opening_brace_will_have_the_prologue(read):
    assert "f:7" in sites(read(SIMPLE.replace("line: 10,", "line: 10, scopeLine: 17,")))


def test_inline_stacks_become_inlined_calls(read):
    program = read(module("define void @f() #0 {\n  call void @k() {1.1 g 2 h -1}\n  ret void\n}"))
    assert calls(program) == {("f:1.2", "g", True), ("g:2", "h", True), ("h:65535", "k", False)}
    assert list(program.function_host) == [0, 0, 0]
    assert program.ir_modules[0].has_inlined_code


def test_terminators(read):
    code = """define void @f(i32 %0, ptr %1) #0 personality ptr @p {
  switch i32 %0, label %cleanup [
    i32 1, label %"a label"
    i32 2, label %cleanup ; a comment
  ] {1}

cleanup:                                          ; preds = %2
  invoke void @g()
          to label %"a label" unwind label %catch {2}

catch:
  %e = landingpad { ptr, i32 }
          cleanup
          catch ptr null {3}
  resume { ptr, i32 } %e

"a label":
  callbr void asm "label %x", "!i"()
          to label %9 [label %cleanup]

9:
  indirectbr ptr %1, [label %9, label %end]

end:
  unreachable
}"""
    program = read(module(code))
    assert [(b.label, b.successors, set(b.unlikely)) for b in program.bodies[0].cfg().blocks] == [
        ("2", (1, 3, 1), set()),
        ("cleanup", (3, 2), {2}),
        ("catch", (), set()),
        ("a label", (4, 1), set()),
        ("9", (4, 5), {5}),
        ("end", (), set()),
    ]
    assert sites(program) == {"f:1", "f:2", "f:3"}


def test_the_symbol_names_a_function_without_a_linkage_name(read):
    assert sites(read(SIMPLE.replace("@f()", "@_Z1fv.llvm.7()"))) == {"_Z1fv:1.2", "_Z1fv:2"}


def test_a_function_without_debug_information_is_a_gap(read):
    program = read("define void @bare() {\n  ret void\n}\n" + SIMPLE)
    assert set(program.gaps) == {"bare"}


def test_a_module_without_debug_information_is_refused(read):
    with pytest.raises(SamplecheckError, match="no debug information"):
        read("define void @bare() {\n  ret void\n}\n")


@pytest.mark.parametrize(
    ("body", "traits"),
    [
        ("call void @g() {1}\n  ret void {1}", UNOPTIMISED),
        ("call void @g() {1}\n  call void @h() {1}\n  ret void", UNOPTIMISED | NO_DISCRIMINATORS),
        ("br label %a {1}\na:\n  ret void {1}", UNOPTIMISED | NO_DISCRIMINATORS),
        ("br label %a {1}\na:\n  ret void {1.1}", UNOPTIMISED),
        ("tail call void @g() {1}\n  ret void {1}", 0),
    ],
)
def test_traits(read, body, traits):
    assert list(read(module(f"define void @f() #0 {{\n  {body}\n}}")).function_traits) == [traits]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", " \t\n\n").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: re.sub(r"(?m)^ +", "", text).encode(),
    ],
)
def test_the_way_a_file_is_saved_makes_no_difference(read, save):
    def content(program):
        return sites(program), calls(program), program.targets, [body.cfg() for body in program.bodies]

    text = ORIGINAL.read_text()
    assert content(read(save(text))) == content(read(text))


def test_a_file_that_is_cut_off_anywhere_is_refused(read):
    for length in range(1, len(SIMPLE) - 1):
        with pytest.raises(SamplecheckError):
            read(SIMPLE[:length])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  ret void", "<<<<<<< HEAD\n  ret void", "line 3: '<<<<<<< HEAD' is not LLVM IR"),
        ("declare", "a.c:1: warning: x\ndeclare", "line 5: 'a.c:1: warning: x' is not LLVM IR"),
        ("}\ndeclare", "declare", "line 1: the body of f has no end"),
        ("  ret void", "\0", "line 3: the text holds NUL bytes|binary data"),
        ("!dbg !7", "!dbg !70", "line 3: !70 is used but never defined"),
        ("!dbg !7", "!dbg !1", "line 9: !1 is used as a DILocation, but is none"),
        ("scope: !4, file", "scope: !5, file", "line 14: !5 is its own scope"),
        ("scope: !4)", "scope: !4, inlinedAt: !7)", "line 16: !7 is inlined into itself"),
        ("line: 12", "line: 4294967296", "line 16: !7 has a line that is not a 32-bit number"),
        ("\n!7 =", "\n!6 =", "line 16: !6 is defined twice"),
        ("ret void", "br label %nowhere", "line 3: there is no block %nowhere"),
        ("@g(), ", "noundef " * 99 + ", ", "line 2: the call has no callee"),
        ("ret void", "fence acquire", "line 4: the last block has no terminator"),
    ],
)
def test_damage_is_named_with_its_line(read, old, new, message):
    with pytest.raises(SamplecheckError, match=f"module.ll: .*({message})"):
        read(SIMPLE.replace(old, new)).bodies[0].cfg()


def test_the_matcher_finds_the_edits():
    def blamed(name):
        result = samplecheck.check(CALC.profile, CALC.folder / "ir" / name)
        return {f.name: f.status for f in result.functions if f.status.blamed}

    assert blamed("original.ll") == {}
    expected = {"parse_product": "drifted", "parse_sum": "renamed", "checksum": "missing"}
    assert blamed("edited.ll").items() >= expected.items()


def test_a_directory_stands_for_the_targets_below_it(tmp_path):
    for name, text in {
        "deep/er/a.txt": SIMPLE,
        "bare.ll": "define void @bare() {\n  ret void\n}\n",
        "notes.ll": "not IR",
        ".cache/b.ll": SIMPLE,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    program = read_program([str(tmp_path), str(tmp_path / "deep")])
    assert [target.path for target in program.targets] == [f"{tmp_path}/bare.ll", f"{tmp_path}/deep/er/a.txt"]
    assert set(program.gaps) == {"bare"}


def test_a_directory_without_targets_is_refused(tmp_path):
    with pytest.raises(SamplecheckError, match="the directory holds no"):
        read_program([str(tmp_path)])


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """A PATH with nothing on it but the scripts that a test adds, and no llvmlite."""
    monkeypatch.setattr(bitcode, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", str(tmp_path))

    def add(name, code):
        (tmp_path / name).write_text(f"#!{sys.executable}\nimport sys\n{code}\n")
        (tmp_path / name).chmod(0o755)

    return add


def test_bitcode_needs_a_reader(read, tools):
    with pytest.raises(SamplecheckError, match="needs llvmlite or llvm-dis"):
        read(b"BC\xc0\xde")


def test_each_bitcode_reader_gets_its_turn(read, tools):
    tools("llvm-dis-9", "sys.exit('never asked')")
    tools("llvm-dis-19", "sys.exit('llvm-dis: error: Unknown attribute kind')")
    with pytest.raises(SamplecheckError, match=r"\(llvm-dis-19: Unknown attribute kind\)"):
        read(b"BC\xc0\xde")
    tools("llvm-dis", f"print({SIMPLE!r})")
    assert sites(read(b"BC\xc0\xde")) == {"f:1.2", "f:2"}


@pytest.mark.parametrize(("code", "labels"), UNLABELLED.values(), ids=UNLABELLED)
def test_blocks_without_labels_get_llvms_numbers(read, code, labels):
    assert [block.label for block in read(module(code)).bodies[0].cfg().blocks] == labels
