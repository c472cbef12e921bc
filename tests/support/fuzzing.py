"""A seeded mutation fuzzer for anything that reads a file.

The suite runs a fixed number of rounds. For a long run under a 2 GB cap, give each test a time:

    SAMPLECHECK_FUZZ_SECONDS=60 SAMPLECHECK_FUZZ_SEED=1 pytest tests/fuzz
"""

import faulthandler
import os
import random
import resource
import sys
import time
from collections import Counter
from contextlib import contextmanager

import pytest

from samplecheck.errors import SamplecheckError

MEMORY_CAP = 2 << 30
HANG_SECONDS = 30

EDGE_VALUES = (
    *(b"\0", b"\x01", b"\x7f", b"\x80", b"\xff"),
    *(b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0\0\0\x80"),
    *(b"\0" * 8, b"\xff" * 8, b"\xff" * 7 + b"\x7f", b"\0" * 7 + b"\x80"),
    # The same edges as LEB128.
    *(b"\xff" * 4 + b"\x0f", b"\xff" * 8 + b"\x7f", b"\x80" * 9 + b"\x01", b"\xff" * 9 + b"\x01"),
)
TEXT_TOKENS = (b" ", b"\t", b"\n", b"\r", b"-", b"0", b"65536", b"4294967296", b"%d" % (2**64 - 1), b"9" * 30)


def fuzz(read, seeds, folder, *, rounds=300, tokens=EDGE_VALUES):
    """Call `read(path)` on mutants of the `seeds` (bytes). It may return, or raise `SamplecheckError`.

    `tokens` are what mutations insert. An input that fails, crashes or hangs stays in `folder`.
    Returns how many mutants were "read" and how many "refused".
    """
    seconds = float(os.environ.get("SAMPLECHECK_FUZZ_SECONDS", 0))
    rng = random.Random(int(os.environ.get("SAMPLECHECK_FUZZ_SEED", 0)))
    path = folder / "mutant"
    outcomes = Counter()
    deadline = time.monotonic() + seconds
    with _memory_cap(MEMORY_CAP if seconds else None):
        while time.monotonic() < deadline if seconds else outcomes.total() < rounds:
            path.unlink(missing_ok=True)  # overwriting makes some file systems flush
            path.write_bytes(mutate(rng, rng.choice(seeds), tokens))
            outcomes[_attempt(read, path)] += 1
    print(f"{outcomes['read']} mutants read, {outcomes['refused']} refused")
    return outcomes


def mutate(rng, data, tokens=EDGE_VALUES):
    mutant = bytearray(data)
    for _ in range(rng.choice((1, 1, 1, 2, 3, 8))):
        at = rng.randrange(len(mutant) + 1)
        token = rng.choice(tokens)
        source = rng.randrange(len(data))
        piece = data[source : source + rng.randint(1, 64)]
        match rng.randrange(10):
            case 0 | 1 if at < len(mutant):
                mutant[at] ^= 1 << rng.randrange(8)
            case 2 | 3:
                mutant[at : at + 1] = rng.randbytes(1)
            case 4 | 5:
                mutant[at : at + len(token)] = token
            case 6:
                mutant[at:at] = token
            case 7:
                mutant[at:at] = piece * rng.choice((1, 1, 2, 600))
            case 8:
                del mutant[at : at + rng.randint(1, 16)]
            case _:
                del mutant[at:]
    return bytes(mutant)


def _attempt(read, path):
    # A signal handler would not get its turn inside a compiled loop.
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
    try:
        read(str(path))
    except SamplecheckError as error:
        assert not isinstance(error.__context__, MemoryError), f"{path} exhausts the memory"
        assert error.cause and error.remedy, f"{path} is refused without a cause or a remedy"
        return "refused"
    except Exception as error:
        pytest.fail(f"{path} raises {error!r}")
    finally:
        faulthandler.cancel_dump_traceback_later()
    return "read"


@contextmanager
def _memory_cap(size):
    before = resource.getrlimit(resource.RLIMIT_AS)
    if size and not 0 <= before[0] <= size:
        resource.setrlimit(resource.RLIMIT_AS, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
