import pytest
from support.fuzzing import EDGE_VALUES, TEXT_TOKENS, fuzz
from support.llvm_cov import INSTRUMENTED

import samplecheck

BIN = INSTRUMENTED / "bin"
TARGETS = {
    "container": ["tally.covmapping", "sum-old.covmapping"],
    "elf": ["sum-v1", "sum-v1-powerpc", "sum-v3", "sum-mcdc.o", "sycl"],
    "mach-o": ["sum-universal.o"],
}


@pytest.mark.parametrize("family", TARGETS)
def test_mutant_targets_are_counted_or_refused(tmp_path, family):
    seeds = [(BIN / name).read_bytes() for name in TARGETS[family]]
    arch = "arm64" if family == "mach-o" else None
    profiles = [INSTRUMENTED / f"{name}.profdata" for name in ("tally", "sum", "sycl")]
    outcomes = fuzz(lambda path: samplecheck.reach(profiles, path, arch=arch), seeds, tmp_path)
    assert outcomes["read"] and outcomes["refused"]


@pytest.mark.parametrize(
    ("pattern", "tokens"), [("*.profdata", EDGE_VALUES), ("*.proftext", (*TEXT_TOKENS, b"$", b":", b"#"))]
)
def test_mutant_profiles_are_checked_or_refused(tmp_path, pattern, tokens):
    seeds = [path.read_bytes() for path in sorted(INSTRUMENTED.glob(pattern))]
    target = BIN / "tally.covmapping"
    outcomes = fuzz(lambda path: samplecheck.check(path, target, details=3), seeds, tmp_path, tokens=tokens)
    assert outcomes["read"] and outcomes["refused"]
