"""Seeded property tests: edit generated functions, and check the shift that is recovered."""

import random
from typing import NamedTuple

import pytest
from support.sketches import judge

from samplecheck.results.findings import Shift, Status

CALLEES = [f"callee{index}" for index in range(12)]
SEEDS = range(60)


class Statement(NamedTuple):
    discriminators: list[int]
    callee: str | None


def generate(rng, length):
    """A function's lines, from offset 0; None where a line has no code."""
    return [Statement([0], None)] + [statement(rng) if rng.random() < 0.6 else None for _ in range(length)]


def statement(rng):
    discriminators = [0, *range(1, rng.choice([1, 1, 1, 2, 4]))]
    return Statement(discriminators, rng.choice(CALLEES) if rng.random() < 0.3 else None)


def profile_of(lines):
    records = [
        f" {offset}.{discriminator}: 10" + (f" {line.callee}:10" if line.callee and not discriminator else "")
        for offset, line in enumerate(lines)
        if line
        for discriminator in line.discriminators
    ]
    # As llvm-profgen does, the profile lists a line that never ran.
    return "\n".join(["f:1:1", *records, "cold:0:0", " 0: 0", ""])


def program_of(lines, rng=None):
    """With `rng`, an optimiser removes a twentieth of the lines that call nothing."""
    sites = [
        f"{offset}.{discriminator}" + (f">{line.callee}" if line.callee and not discriminator else "")
        for offset, line in enumerate(lines)
        if line and (rng is None or line.callee or rng.random() > 0.05)
        for discriminator in line.discriminators
    ]
    return {"f": " ".join(sites), "cold": "0", **dict.fromkeys(CALLEES, "0")}


def shift_at(function, offset):
    return next((shift.lines for shift in reversed(function.shifts) if shift.offset <= offset), 0)


def misplaced(function, before, expected):
    """The offsets that kept their code and got another shift than `expected` gives them."""
    return [o for o, lines in expected.items() if before[o] and shift_at(function, o) != lines]


@pytest.mark.parametrize("seed", SEEDS)
def test_blank_lines_are_found_exactly(seed):
    rng = random.Random(seed)
    before = generate(rng, rng.randint(30, 80))
    at = rng.choice([offset for offset, line in enumerate(before[:-20]) if line and offset] or [1])
    count = rng.choice([1, 2, 3, 4, 30])
    after = [*before[:at], *[None] * count, *before[at:]]
    function = judge(profile_of(before), program_of(after))[1]["f"]
    assert function.status is Status.DRIFTED
    assert not misplaced(function, before, {o: count * (o >= at) for o in range(len(before))})


@pytest.mark.parametrize("seed", SEEDS)
def test_inserted_and_deleted_code_is_found_within_a_few_lines(seed):
    rng = random.Random(seed)
    before = generate(rng, 120)
    inserted_at, inserted = rng.randint(10, 40), rng.randint(1, 8)
    deleted_at, deleted = rng.randint(60, 85), rng.randint(1, 8)
    after = [
        *before[:inserted_at],
        *(statement(rng) for _ in range(inserted)),
        *before[inserted_at:deleted_at],
        *before[deleted_at + deleted :],
    ]
    function = judge(profile_of(before), program_of(after, rng))[1]["f"]
    expected = dict.fromkeys(range(inserted_at), 0)
    expected |= dict.fromkeys(range(inserted_at, deleted_at), inserted)
    expected |= dict.fromkeys(range(deleted_at + deleted, len(before)), inserted - deleted)
    # New lines can look like the old ones beside them, so the exact place of an edit may be open.
    assert len(misplaced(function, before, expected)) <= len(before) // 15
    assert (shift_at(function, 50), shift_at(function, 110)) == (inserted, inserted - deleted)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_optimiser_alone_causes_no_drift(seed):
    rng = random.Random(seed)
    lines = generate(rng, rng.randint(3, 150))
    findings, functions = judge(profile_of(lines), program_of(lines, rng))
    assert functions["f"].status is Status.FRESH
    assert findings.samples.shifted == 0


def test_a_function_of_ten_thousand_lines():
    before = generate(random.Random(0), 10_000)
    at = next(offset for offset in range(5000, 10_000) if before[offset])
    function = judge(profile_of(before), program_of([*before[:at], None, None, *before[at:]]))[1]["f"]
    assert function.shifts == (Shift(at, 2),)


def test_code_that_was_merged_with_its_twin_has_not_moved():
    rng = random.Random(1)
    start, twin, middle, end = (generate(rng, length)[1:] for length in (20, 40, 30, 20))
    twin = [line and line._replace(callee=None) for line in twin]
    before = [None, *start, *twin, *middle, *twin, *end]
    after = [None, *start, *twin, *middle, *[None] * len(twin), *end]
    assert judge(profile_of(before), program_of(after))[0].samples.shifted == 0
