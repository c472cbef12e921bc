"""Calls and control-flow graphs of the functions in fixtures/branches."""

import io
import random
from functools import cache

import pytest
from elftools.elf.elffile import ELFFile
from support.fixtures import BRANCHES
from support.machine import bodies, unreachable

from samplecheck.errors import SamplecheckError
from samplecheck.model.code import InstructionKind
from samplecheck.programs.machine.x86 import X86

every_build = pytest.mark.parametrize("build", ["clang-x86", "gcc-x86", "clang-aarch64"])


@cache
def functions(build):
    return bodies(BRANCHES.build(build))


def cfg_of(build, name):
    return functions(build)[name].cfg()


def callees(build, name):
    return [call.callee for call in functions(build)[name].calls()]


def calling(cfg, callee):
    return next(block for block in cfg.blocks if any(one.callee == callee for one in block.instructions))


@every_build
def test_the_entry_reaches_every_block(build):
    assert {name: unreachable(body.cfg()) for name, body in functions(build).items()} == {
        name: set() for name in functions(build)
    }


@every_build
def test_tail_calls_and_indirect_calls(build):
    assert callees(build, "tail") == ["imported"]
    assert callees(build, "through_pointer") == [None, None]
    assert callees(build, "through_table") == [None]
    (block,) = cfg_of(build, "tail").blocks
    assert block.is_exit and block.instructions[-1].kind is InstructionKind.DIRECT_CALL


@every_build
def test_a_switch_leads_to_each_case_and_is_no_call(build):
    assert max(len(block.successors) for block in cfg_of(build, "choose").blocks) == 14
    assert set(callees(build, "choose")) == {"leaf", "imported"}


@every_build
def test_a_computed_goto_leads_to_each_label(build):
    assert {len(block.successors) for block in cfg_of(build, "interpret").blocks} - {0, 1} == {4}
    assert callees(build, "interpret") == ["leaf"]


def test_a_conditional_tail_call_is_an_exit_with_a_successor():
    first, _ = cfg_of("clang-x86", "maybe_tail").blocks
    assert first.is_exit and first.successors == (1,)


@every_build
@pytest.mark.parametrize("callee", ["abort", "die"])
def test_nothing_follows_a_call_that_never_returns(build, callee):
    assert calling(cfg_of(build, "checked"), callee).successors == ()


@every_build
def test_a_landing_pad_is_an_unlikely_successor_of_its_call(build):
    cfg = cfg_of(build, "guarded")
    block = calling(cfg, "_Z9may_throwi")
    assert len(block.successors) == 2 and len(block.unlikely) == 1
    assert calling(cfg, "_Unwind_Resume").successors == ()


def test_a_cold_part_belongs_to_its_function():
    body = functions("gcc-x86")["mostly_hot"]
    _, (start, end) = body.extents()
    cold = calling(body.cfg(), "report")
    assert start <= cold.address < end and cold.successors
    assert sorted(callees("gcc-x86", "mostly_hot")) == ["leaf", "report", "report"]


@pytest.mark.parametrize("build", ["clang-x86", "gcc-x86"])
def test_decoding_goes_on_after_unknown_instructions(build):
    cfg = cfg_of(build, "recent")
    assert callees(build, "recent") == ["leaf"]
    assert len(cfg.blocks[0].successors) == 2
    assert len(cfg.undecoded) == 1


@pytest.mark.parametrize(
    "code",
    [
        "62f56c4858cb",  # vaddph zmm1, zmm2, zmm3
        "62f56c48584c2401",  # the same from [rsp + 64]
        "62f56c48580d00000000",  # and from [rip]
        "62f36c48c2cb01",  # vcmpph, with an immediate
        "c4e27b49c0",  # tilezero
    ],
)
def test_the_length_of_a_vector_instruction_that_capstone_lacks(code):
    ops = X86().decode(bytes.fromhex(code + "c3"), 0)
    assert [op.size for op in ops] == [len(code) // 2, 1]


def test_another_architecture_has_no_graph_and_no_named_callee():
    assert cfg_of("clang-riscv", "choose") is None
    assert callees("clang-riscv", "choose") == [None], "the jump of its switch could be a tail call"


@every_build
def test_damaged_code_and_tables_give_a_graph_or_our_error(build, tmp_path):
    original = BRANCHES.build(build).read_bytes()
    names = (".text", ".plt", ".rodata", ".data.rel.ro", ".eh_frame", ".gcc_except_table", ".rela.dyn")
    sections = [s for s in ELFFile(io.BytesIO(original)).iter_sections() if s.name in names]
    rng = random.Random(0)
    for round in range(25):
        data = bytearray(original)
        for section in rng.sample(sections, 2):
            for _ in range(1 + section["sh_size"] // 16):
                data[section["sh_offset"] + rng.randrange(section["sh_size"])] = rng.randrange(256)
        (damaged := tmp_path / str(round)).write_bytes(data)
        for body in bodies(damaged).values():
            try:
                blocks = body.cfg().blocks
            except SamplecheckError as error:
                assert error.path == str(damaged)
            else:
                assert all(successor < len(blocks) for block in blocks for successor in block.successors)
