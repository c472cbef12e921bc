import pytest
from support.fixtures import KERNEL
from support.fuzzing import EDGE_VALUES, TEXT_TOKENS, fuzz

import samplecheck

PTX_TOKENS = (
    *TEXT_TOKENS,
    *(b'"', b"\\", b";", b":", b",", b"{", b"}", b"(", b")", b"@", b"/*", b"//", b"\xc2\xb2", b" @[ a:1 ]"),
    *(
        b"\n.loc 1 0 0\n",
        b"\nret;",
        b"\nbra $L__BB1_3;",
        b"\n.entry e(){",
        b"\n.b8 255\n",
        b".branchtargets ",
    ),
)


def use_everything(path):
    for architecture in {device.architecture for device in getattr(samplecheck.inspect(path), "devices", ())}:
        for profile in (KERNEL.profile, KERNEL.folder / "profile-nvcc.txt"):
            samplecheck.check(profile, path, arch=architecture)
            samplecheck.explain(profile, path, arch=architecture)
        samplecheck.reach(profile, path, arch=architecture)


@pytest.mark.parametrize(
    ("names", "tokens"),
    [
        (["nvcc.ptx", "clang.ptx", "clang-full.ptx"], PTX_TOKENS),
        (["nvcc.cubin", "nvcc-sm100.cubin", "clang-full.cubin", "amdgpu.hsaco"], EDGE_VALUES),
        (["one-lz4.fatbin", "two.hipfb", "hip-host.o", "openmp-host.o"], EDGE_VALUES),
    ],
    ids=["ptx", "code", "containers"],
)
def test_mutants_are_read_or_refused(tmp_path, names, tokens):
    seeds = [KERNEL.build(name).read_bytes() for name in names]
    outcomes = fuzz(use_everything, seeds, tmp_path, rounds=40, tokens=tokens)
    assert outcomes["refused"] and outcomes["read"]
