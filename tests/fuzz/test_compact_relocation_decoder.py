"""The decoder of compact relocations reads what LLVM's encoding rules write, and refuses the rest."""

import random

import pytest

from samplecheck.errors import MalformedError
from samplecheck.files.cursor import Cursor
from samplecheck.programs.elf.relocations import compact_entries

ROUNDS = 300


def leb(value, signed=False):
    data = bytearray()
    while not (-64 <= value < 64 if signed else value < 128):
        data.append(value & 127 | 128)
        value >>= 7
    return bytes([*data, value & 127])


def wrapped(value, bits):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def encode(entries, bits, shift, has_addends):
    data = leb(len(entries) << 3 | has_addends << 2 | shift)
    for before, entry in zip([(0, 0, 0, 0), *entries], entries, strict=False):
        widths = (32, 32, bits)[: 2 + has_addends]
        steps = [wrapped(entry[at] - before[at], width) for at, width in enumerate(widths, 1)]
        flags = sum(bool(step) << at for at, step in enumerate(steps))
        data += leb((entry[0] - before[0]) % (1 << bits) >> shift << len(steps) | flags)
        data += b"".join(leb(step, signed=True) for step in steps if step)
    return data


def table(rng):
    bits, shift, has_addends = rng.choice([32, 64]), rng.randrange(4), rng.random() < 0.7

    def number(most):
        return rng.getrandbits(rng.choice([0, 1, 7, most]))

    entries = [
        (number(bits - shift) << shift, number(32), number(32), number(bits) if has_addends else None)
        for _ in range(rng.randrange(1, 20))
    ]
    return entries, bits, encode(entries, bits, shift, has_addends)


def decode(data, bits):
    entries = compact_entries(Cursor(data, ".crel.text"), bits)
    return [(*fields, addend and addend % (1 << bits)) for *fields, addend in entries]


def test_any_table_is_read_back():
    rng = random.Random(1)
    for _ in range(ROUNDS):
        entries, bits, data = table(rng)
        assert decode(data, bits) == entries


def test_a_table_that_is_cut_off_is_refused():
    rng = random.Random(2)
    for _ in range(ROUNDS):
        _, bits, data = table(rng)
        with pytest.raises(MalformedError):
            decode(data[: rng.randrange(len(data))], bits)


def test_noise_is_refused_or_gives_fewer_entries_than_bytes():
    rng = random.Random(3)
    refused = 0
    for _ in range(ROUNDS):
        data = rng.randbytes(rng.randrange(1, 60))
        try:
            assert len(decode(data, 64)) < len(data)
        except MalformedError:
            refused += 1
    assert 0 < refused < ROUNDS
