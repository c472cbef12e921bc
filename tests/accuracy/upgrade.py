"""Carries the profile of unchanged C++ from Clang and libc++ 19 to 22.

Debian cannot install both libraries, so their packages are unpacked into the folder.
"""

import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import NamedTuple

from accuracy.build import HERE, unpack, with_headers
from accuracy.repairs import fresh_profile, work

import samplecheck

PROGRAMS = {
    "containers": {"module": "containers", "sources": ["containers.cpp"], "flags": ["-std=c++17"]},
    "kiwisolver": tomllib.loads((HERE / "subjects.toml").read_text())["kiwisolver"],
}
SALVAGE = ("-mllvm", "-salvage-stale-profile", "-mllvm", "-salvage-unused-profile")


class Upgrade(NamedTuple):
    coverage_before: float
    coverage: float
    stale: float
    salvaged: float
    repaired: float
    """These three are the work above that of a build with a fresh profile, in percent."""


def library_flags(version: str, folder: Path) -> list[str]:
    home = folder / f"usr/lib/llvm-{version}"
    if not (home / "lib/libc++abi.a").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for package in (f"libc++-{version}-dev", f"libc++abi-{version}-dev"):
            subprocess.run(
                ["apt-get", "download", "-qq", package], cwd=folder, check=True, capture_output=True
            )
            subprocess.run(["dpkg", "-x", next(folder.glob(f"{package}_*.deb")), folder], check=True)
    archive = f"-Wl,--whole-archive,{home}/lib/libc++.a,--no-whole-archive"
    return ["-nostdinc++", "-nostdlib++", f"-isystem{home}/include/c++/v1", archive]


def measure(name: str, folder: Path) -> Upgrade:
    case = folder.resolve() / name / "case"
    subject = with_headers(PROGRAMS[name], case.parent)
    if not case.exists():
        source = (
            unpack(subject["package"], subject["profiled"], case.parent)
            if "package" in subject
            else HERE / name
        )
        shutil.copytree(source, case / "src")
    flags = {version: library_flags(version, folder.resolve() / "libc++") for version in ("19", "22")}
    stale, fresh = (fresh_profile(case, *flags[one], subject=subject, clang=one) for one in flags)
    result = samplecheck.repair(stale, fresh.parent / "profiled/app.so", case / "repaired.txt")
    best, *others = (
        work(case, profile.read_text(), *flags["22"], *more, subject=subject, clang="22")
        for profile, more in ((fresh, ()), (stale, ()), (stale, SALVAGE), (case / "repaired.txt", ()))
    )
    return Upgrade(
        float(result.coverage_before), float(result.coverage), *(100 * (one / best - 1) for one in others)
    )
