"""Device code against Clang's driver, its profile loader and llvm-symbolizer. None needs a GPU toolkit."""

import re

import pytest
from support import opt
from support.fixtures import KERNEL
from support.symbolizer import llvm_stacks, our_stacks

import samplecheck
from samplecheck.programs.reader import read_program

# Without a toolkit, Clang writes a version of PTX that knows no newer architecture.
CUDA = "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=absent --cuda-gpu-arch=sm_52 blur.cu"
OPENMP = "-fopenmp --offload-arch=sm_52 -nogpulib --cuda-path=absent --offload-device-only scale.c"
HIP = "-x hip --cuda-device-only --offload-arch=gfx90a -nogpuinc -nogpulib --no-gpu-bundle-output blur.cu"
LEVELS = {
    None: "none",
    "line-directives-only": "line-directives-only",
    "line-tables-only": "line-tables-only",
    "constructor": "full",
}


def clang(flags, *more, version=22):
    return opt.run(f"clang-{version}", *flags.split(), *more, cwd=KERNEL.source())


@pytest.mark.parametrize("language", [CUDA, OPENMP], ids=["cuda", "openmp"])
@pytest.mark.parametrize(
    ("flags", "level"),
    [
        ("-O2", "none"),
        ("-O2 -g0", "none"),
        ("-O0 -gline-directives-only", "line-directives-only"),
        ("-O2 -gline-directives-only", "line-directives-only"),
        ("-O2 -g", "line-directives-only"),
        ("-O2 -gline-tables-only", "line-directives-only"),
        ("-O0 -gline-tables-only", "line-tables-only"),
        ("-O2 -gline-tables-only --cuda-noopt-device-debug", "line-tables-only"),
        ("-O0 -g", "full"),
        ("-O2 -g --cuda-noopt-device-debug", "full"),
    ],
)
def test_the_level_is_what_the_driver_asks_for(language, flags, level, tmp_path):
    jobs = clang(f"{language} {flags} -S -###").stderr
    asked = re.search(r'"-triple" "nvptx.*-debug-info-kind=([\w-]+)', jobs)
    assert LEVELS[asked and asked[1]] == level
    for form in ([], ["-emit-llvm"]):
        clang(f"{language} {flags} -S", *form, "-o", tmp_path / "device")
        found = samplecheck.inspect(tmp_path / "device")
        assert [found.debug_level, *(device.debug_level for device in found.devices)] == [level, level]


@pytest.mark.parametrize("version", [14, 19])
@pytest.mark.parametrize("flags", ["-O2 -g", "-O2 -g --cuda-noopt-device-debug", "-O0 -g"])
def test_ptx_of_older_versions(version, flags, tmp_path):
    clang(f"{CUDA} {flags} -S -o", tmp_path / "blur.ptx", version=version)
    result = samplecheck.check(KERNEL.profile, tmp_path / "blur.ptx", min_coverage=100)
    # Line directives alone leave the inlined functions in doubt.
    assert (result.verdict, result.samples.lost) == ("unknown" if flags == "-O2 -g" else "pass", 0)


@pytest.mark.parametrize("flags", ["-O2 -g -fdebug-info-for-profiling", "-O0 -g"])
def test_amdgpu_stacks_are_those_of_llvm_symbolizer(flags, tmp_path):
    path = tmp_path / "blur.hsaco"
    clang(f"{HIP} {flags} -o", path)
    program = read_program([str(path)])
    addresses = sorted(at for body in program.bodies for ends in body.extents() for at in range(*ends, 4))
    ours = our_stacks(program, addresses)
    assert len(addresses) > 90
    assert [ours[address] for address in addresses] == [[stack] for stack in llvm_stacks(path, addresses)]


@pytest.mark.parametrize("language", [CUDA, HIP], ids=["cuda", "hip"])
def test_llvm_rules_count_as_clang_warns(language, tmp_path):
    profile = tmp_path / "stale.txt"
    profile.write_text(
        "_Z4blurPKiPiii:60:9\n 1: 9\n 2: 9\n 6.1: 9\n 12: 9\n 40: 24\n_Z5shadeii:9:3\n 3: 3\n 4: 6\n"
    )
    # The driver keeps both flags from device code.
    flags = f"{language} -O2 -g -Xclang -fdebug-info-for-profiling -Xclang -fprofile-sample-use={profile}"
    done = clang(
        f"{flags} -S -o /dev/null -mllvm -sample-profile-check-record-coverage=100",
        *("-mllvm", "-print-before=sample-profile"),
    )
    warning = r"^warning: .*:(\d+): (\d+) of (\d+) available profile records.*\n"
    theirs = sorted(tuple(map(int, found)) for found in re.findall(warning, done.stderr, re.M))
    module = re.sub(rf"{warning}|^\d+ warnings? generated.*\n", "", done.stderr, flags=re.M)
    (tmp_path / "device.ll").write_text(module)
    result = samplecheck.check(profile, tmp_path / "device.ll", rules="llvm")
    assert theirs == [(26, 1, 2), (34, 2, 5)]
    assert [count[1:4] for count in opt.our_counts(result) if count[4] == "records"] == theirs
