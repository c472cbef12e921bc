"""Launch counts against Intel's DPC++, which runs kernels on the CPU. It is too large for CI.

SAMPLECHECK_DPCPP names the prefix of an installation: see docs/development.md.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.llvm_cov import INSTRUMENTED
from support.mappings import profile_of

import samplecheck

PREFIX = os.environ.get("SAMPLECHECK_DPCPP")


@pytest.mark.skipif(not PREFIX, reason="SAMPLECHECK_DPCPP is not set")
@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-g"], ["-O0", "--save-temps"]], ids=" ".join)
def test_launches_and_bodies_of_real_kernels(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    shutil.copy(INSTRUMENTED / "sycl" / "kernels.cpp", ".")
    runtime = {"OCL_ICD_VENDORS": f"{PREFIX}/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{PREFIX}/lib"}
    command = [Path(PREFIX, "bin", "icpx"), "-fsycl", "-fprofile-instr-generate", "-fcoverage-mapping"]
    subprocess.run([*command, *flags, "kernels.cpp", "-o", "app"], env=os.environ | runtime, check=True)
    profile = profile_of("app", 22, runtime)

    result = samplecheck.reach(profile, "app")
    assert [(kernel.display_name, kernel.launches, kernel.line) for kernel in result.kernels] == [
        ("Scale", 7, 20),
        ("main::'lambda'()", 5, 24),
        ("app::Fill", 2, 6),
        ("app::Pair<app::Fill, app::Fill>", 1, 28),
        ("Never", 0, 33),
    ]
    assert [module.name for module in result.modules] == ["kernels.cpp"]
    assert [function.line for function in result.uncovered_functions] == [33]
    assert samplecheck.check(profile, "app").samples.coverage == 100
