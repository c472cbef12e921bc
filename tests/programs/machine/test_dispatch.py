"""Threaded interpreters, in which every handler ends in a jump that may lead to any other."""

import random
import struct
from collections import Counter
from types import SimpleNamespace

import pytest
from support.machine import unreachable

from samplecheck.analysis.weights.blocks import direct_edges
from samplecheck.programs.machine.decoder import Decoder
from samplecheck.programs.machine.x86 import X86

START, TABLE = 0x1000, 0x100000
NEXT = bytes.fromhex("48ffc0")  # inc rax
JUMPS = {
    "through a table": bytes.fromhex("ff24c5") + struct.pack("<I", TABLE),  # jmp [TABLE + 8 * rax]
    "without a table": bytes.fromhex("ff27"),  # jmp [rdi]
}
every_jump = pytest.mark.parametrize("jump", JUMPS.values(), ids=JUMPS)


def interpreter(handlers, jump):
    """Its entry is like a handler, and the last handler returns."""
    handler = NEXT + jump
    code = handler * handlers + b"\xc3"
    table = b"".join(struct.pack("<Q", START + len(handler) * n) for n in range(1, handlers + 1))

    def bytes_at(address, length):
        data, offset = (code, address - START) if address < TABLE else (table, address - TABLE)
        return data[offset : offset + length]

    memory = SimpleNamespace(
        bytes_at=bytes_at, pointer_at=lambda _: None, bound_at=lambda _: None, landing_pads=lambda _: []
    )
    decoder, extents = Decoder(memory, X86()), [(START, START + len(code))]
    assert decoder.calls(extents, []) == [], "a jump is taken for a tail call"
    return decoder.cfg(extents, [])


@every_jump
def test_in_a_small_one_each_jump_leads_to_each_handler(jump):
    cfg = interpreter(64, jump)
    assert [block.successors for block in cfg.blocks] == [tuple(range(1, 65))] * 64 + [()]


@every_jump
@pytest.mark.parametrize("handlers", [65, 1000])
def test_in_a_large_one_they_share_a_dispatch_block(handlers, jump):
    cfg = interpreter(handlers, jump)
    *real, dispatch = cfg.blocks
    assert [block.successors for block in real] == [(len(real),)] * handlers + [()]
    assert dispatch.successors == tuple(range(1, handlers + 1))
    assert dispatch.is_dispatch
    assert not dispatch.is_exit and not unreachable(cfg)


def test_results_lead_from_the_jumps_straight_to_the_handlers():
    cfg, rng = interpreter(100, JUMPS["without a table"]), random.Random(1)
    hub, runs = len(cfg.blocks) - 1, [(rng.randrange(100), rng.randint(1, 100)) for _ in range(5000)]
    edges = Counter(edge for jump, handler in runs for edge in ((jump, hub), (hub, handler)))
    through = Counter()
    for (jump, handler), weight in direct_edges(cfg, edges).items():
        through.update({(jump, hub): weight, (hub, handler): weight})
    assert +through == edges and len(direct_edges(cfg, edges)) < 200
