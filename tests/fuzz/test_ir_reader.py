import pytest
from support.fixtures import CALC
from support.fuzzing import TEXT_TOKENS, fuzz
from support.ir import function_with, module

import samplecheck
from samplecheck.analysis.weights.inference.flow import infer_flow
from samplecheck.analysis.weights.inference.propagation import propagate
from samplecheck.programs.reader import read_program

IR_TOKENS = (
    *TEXT_TOKENS,
    *(b'"', b"\\", b";", b"!", b"!4", b"!5", b"@", b"%", b"(", b")", b"{", b"}", b":", b"null", b"\xc2\xb2"),
    *(b"define ", b"label %", b", !dbg !5", b", inlinedAt: !6", b"\n}\n", b"\n  ]"),
)
SMALL = module(
    function_with("parse_sum", [(1, 2, 3), (1, 3), (3,), ()])
    + """@alias = alias void (), ptr @main
define void @main(ptr %0) #0 personality ptr @p {
  call void %0() {1.1 peek 2}
  invoke void @"parse_sum"()
          to label %a unwind label %a {2 peek 1 draw 3.1}
a:
  unreachable
}"""
)


def use_everything(path):
    for body in read_program([path]).bodies:
        cfg = body.cfg()
        sampled = [len(block.instructions) or None for block in cfg.blocks]
        infer_flow(cfg, sampled)
        propagate(cfg, sampled, 0)
    samplecheck.check(CALC.profile, path, rules="llvm")


@pytest.mark.parametrize(
    ("seed", "rounds"),
    [(SMALL.encode(), 200), ((CALC.folder / "ir/edited.ll").read_bytes(), 20)],
    ids=["small", "calc"],
)
def test_mutants_are_read_or_refused(tmp_path, seed, rounds):
    outcomes = fuzz(use_everything, [seed], tmp_path, rounds=rounds, tokens=IR_TOKENS)
    assert outcomes["refused"] and outcomes["read"]
