import bz2
import gzip
import lzma
from functools import partial

import pytest
from support import zstd
from support.fuzzing import EDGE_VALUES, TEXT_TOKENS, fuzz
from support.profile_files import FORMATS, gcov, recorded

from samplecheck.profiles.inspection import inspect_profile
from samplecheck.profiles.reader import read_profile

PROFILE_TOKENS = (*TEXT_TOKENS, b":", b".", b"[", b"]", b" @ ", b"#", b"!", b"\0", b"\xff\xfe", b"vtables ")


def files(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(FORMATS.glob(pattern))]


SEEDS = {
    "text": [*files("*.txt"), (FORMATS / "contexts.txt").read_text().encode("utf-16")],
    "raw": files("*.raw", "*.compact"),
    "extbinary": files("*.extbinary"),
    "gcov": [gcov(recorded("lines.txt"), version) for version in (1, 2, 3)] + files("*-704.gcov"),
    "compressed": [
        compress(*files("lines.txt"))
        for compress in (partial(gzip.compress, mtime=0), bz2.compress, lzma.compress, zstd.compress)
    ],
}


@pytest.mark.parametrize("family", SEEDS)
def test_mutants_are_read_or_refused(tmp_path, family):
    tokens = PROFILE_TOKENS if family == "text" else EDGE_VALUES
    outcomes = fuzz(lambda path: inspect_profile(read_profile(path)), SEEDS[family], tmp_path, tokens=tokens)
    assert outcomes["refused"]
    assert outcomes["read"] or family == "compressed"  # checksums stop nearly every mutant
