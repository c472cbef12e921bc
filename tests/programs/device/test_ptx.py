"""The syntax of PTX, on modules that are written here."""

import pytest
from support.fixtures import KERNEL

from samplecheck.errors import SamplecheckError
from samplecheck.programs.reader import read_program

HEAD = ".version 8.0\n.target sm_90a\n.address_size 64\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "module"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_program([str(path)])

    return read


def kernel(body, tail=""):
    return f'{HEAD}.entry k()\n{{\n.loc 1 10 0\n{body}\n}}\n.file 1 "k.cu", 1700000000, 99\n{tail}'


def edges(program):
    blocks = program.bodies[0].cfg().blocks
    return {b.label: [blocks[to].label for to in b.successors] + ["out"] * b.is_exit for b in blocks}


def stacks(program):
    return [[(f.function, f.start_line, f.line) for f in s.stack] for b in program.bodies for s in b.spans()]


def test_branches(read):
    program = read(
        kernel("""
        @!%p1 ret;
        $L__tmp0: table: .branchtargets A,
            B;
        brx.idx %r1, table;
        A: ld.v2.u32 {%r1, %r2}, [%rd1]; @%p2 bra.uni B; // bra A;
        trap;
        B: /* bra A; */ ld.shared::cta.u32 %r1, [x]; exit;""")
    )
    assert edges(program) == {
        "<0>": ["<1>", "out"],
        "<1>": ["A", "B"],
        "A": ["B", "<3>"],
        "<3>": ["out"],
        "B": ["out"],
    }


def test_inline_assembly_repeats_its_labels(read):
    wait = "{ .reg .pred p; WAIT: nanosleep.u32 1; @p bra WAIT; }\n"
    assert edges(read(kernel(f"{wait}{wait}ret;"))) == {
        "WAIT": ["WAIT", "WAIT<1>"],
        "WAIT<1>": ["WAIT<1>", "<2>"],
        "<2>": ["out"],
    }


def test_calls_and_declarations(read):
    body = """call.uni f; call g, (p0); @%p call (r0), // the result
        h, ( ); proto : .callprototype (.param .b32 _) _ (); call (r0), %rd1, (), proto; ret;"""
    tail = """.extern .func (.param .b32 r) h (.param .b32 p) .noreturn;
        .global .b8 text[2] = {1, 2}; .pragma "a;b";
        .entry other() .maxntid 64, 1, 1 .pragma "nounroll"; { ret; }"""
    program = read(kernel(body, tail))
    assert [call.callee for call in program.bodies[0].calls()] == ["f", "g", "h", None]
    assert (program.imports, list(program.gaps)) == ({"h"}, ["other"])
    assert program.targets[0].architecture == "compute_90a"


def test_the_three_ways_to_name_an_inlined_function(read):
    body = """.loc 1 12 3
        .loc 1 5 1, function_name names, inlined_at 1 12 3
        .loc 1 2 1, function_name names+2, inlined_at 1 5 1
        mov.u32 %r1, 0;
        .loc 1 8 1, function_name .debug_str+4, inlined_at 1 13 3
        ret;"""
    program = read(kernel(body, ".section .debug_str {\nnames:\n.b8 97,0,0x62,0\n.b8 99\n.b8 0\n}"))
    assert stacks(program) == [[("k", 10, 12), ("a", 5, 5), ("b", 2, 2)], [("k", 10, 13), ("c", 8, 8)]]


def test_clangs_comments_lead_to_the_call(read):
    program = read(kernel(".loc 1 2 7 // a.h:2:7 @[ a.h:5:1 @[ k.cu:12:3 ] ]\nret;"))
    assert stacks(program) == [[("k", 10, 12)]]


def test_paths_have_escapes(read):
    program = read(kernel("ret;").replace('"k.cu"', r'"C:\\caf\303\251/k.cu"'))
    assert program.function_file[0].path == "C:\\café/k.cu"


@pytest.mark.parametrize("name", ["nvcc.ptx", "clang-full.ptx"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(read, name, encoding):
    text = KERNEL.build(name).read_text()
    assert stacks(read(text.replace("\n", "\r\n").encode(encoding))) == stacks(read(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (kernel("bra GONE;"), "line 7: there is no label 'GONE'"),
        (kernel(".loc 2 1 1\nret;"), "line 7: no `.file` has the number 2"),
        (kernel(".loc 1\nret;"), "line 7: `.loc` needs"),
        (kernel(".loc 1 2 3, function_name gone, inlined_at 1 10 0\nret;"), "has no name at gone"),
        (kernel("{" * 300), "deeper than the limit"),
        (kernel("ret;", "<<<<<<< HEAD"), "line 10: '<<<<<<< HEAD' starts no complete"),
        (kernel("ret;").replace("sm_90a", "sm_90, debug"), "the section is absent"),
        (HEAD + ".entry k() {\nret;", "ends inside k"),
        (".version 8.0\n", "no `.target`"),
    ],
)
def test_damage(read, text, message):
    with pytest.raises(SamplecheckError, match=message):
        read(text)
