"""Measure samplecheck against its peers. Each figure is the median ratio of paired runs."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from support.fixtures import CALC
from tabulate import tabulate

SAMPLECHECK = [sys.executable, "-m", "samplecheck"]
LIST_LIBRARIES = """
import atexit, runpy, sys
own = {*sys.stdlib_module_names, "samplecheck", "__main__", *sys.modules}
libraries = lambda: (n for n, m in sys.modules.items() if n.split(".")[0] not in own and m.__spec__)
atexit.register(lambda: print(",".join(libraries()), file=sys.stderr))
runpy.run_module("samplecheck", run_name="__main__")
"""


class Usage(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


class Case(NamedTuple):
    title: str
    ours: list
    peer_name: str
    peers: list[list]
    """Their times add up. The memory is the first one's."""
    limits: dict[str, float | None]
    """The ratios to print, each with its target if it has one."""
    coverage: tuple[float, float] | None = None
    """The range in which the answer must lie, so that a quick wrong answer cannot count."""


def measure(command):
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)


def android_profiles():
    folder = os.environ.get("ANDROID_PROFILES")
    versions = {"old": "3.42", "new": "3.44"} if folder else {}
    return {side: Path(folder, f"sqlite-{version}.afdo").resolve() for side, version in versions.items()}


def cases(folder):
    def check(profile, program="app", *flags, command="check"):
        output = ["--no-config", "--exit-zero", "--format", "json", "--output", folder / "report.json"]
        flags = flags or ["--jobs", "1"] * (command == "check")
        return [*SAMPLECHECK, command, *output, *flags, folder / profile, folder / program]

    def llvm(profile, program):
        return [
            ["llvm-gsymutil-22", "--convert", folder / program, "--num-threads=1", "-o", folder / "gsym"],
            ["llvm-profdata-22", "show", "--sample", "--function=main", folder / profile],
        ]

    def against_llvm(title, profile, limits, coverage):
        return Case(title, check(profile), "LLVM", llvm(profile, "app"), limits, coverage)

    def against_fresh(title, command, limits, coverage):
        return Case(title, command, "fresh, text", [check("profile.txt")], limits, coverage)

    fresh, stale = (97, 100), (0, 70)
    if profiles := android_profiles():
        old, new, library = profiles["old"], profiles["new"], "sqlite/new.so"
        table = [*SAMPLECHECK, "--no-config", "--no-lock", "--min-coverage", "95", new, folder / library]
        yield Case("SQLite, a pass, as a table", table, "LLVM", llvm(new, library), {"cpu": 5})
        since = ["--since", "old", "--source-root", folder / "sqlite/src"]
        for title, profile, flags, limit, coverage in (
            ("SQLite, a pass, as JSON", new, [], 10, (95, 100)),
            ("SQLite, stale", old, [], 10, stale),
            ("SQLite, stale, with --since", old, since, 20, stale),
        ):
            ours = check(profile, library, "--no-lock", *flags)
            yield Case(title, ours, "LLVM", llvm(profile, library), {"cpu": limit}, coverage)
    yield against_llvm("fresh, text", "profile.txt", {"cpu": 0.65, "megabytes": 0.25}, fresh)
    yield against_llvm("fresh, extbinary", "profile.afdo", {"cpu": 0.65, "megabytes": 0.25}, fresh)
    yield against_llvm("a third shifted", "profile-stale.txt", {"cpu": 1.1}, stale)
    yield against_fresh("a tenth of the profile", check("profile-tenth.txt"), {"cpu": 0.55}, fresh)
    scaling = {"cpu": 11.0, "megabytes": None}
    yield against_fresh("ten times the records", check("profile-tenfold.txt"), scaling, fresh)
    yield against_fresh("ten times the units", check("profile.txt", "app-tenfold"), scaling, fresh)
    yield against_fresh("100,000 missing names", check("profile-renamed.txt"), {"cpu": 2.5}, stale)
    yield against_fresh("a 10,000-line function", check("long.txt", "long.so"), {"cpu": None}, stale)
    repair = [
        *SAMPLECHECK,
        "repair",
        "--no-config",
        "--jobs",
        "1",
        "--format",
        f"json:{folder / 'report.json'}",
    ]
    repair += ["--output", folder / "repaired.txt", folder / "profile-stale.txt", folder / "app"]
    limits = {"cpu": 1.5, "megabytes": 1.5}
    yield Case("repair", repair, "a third shifted", [check("profile-stale.txt")], limits, (85, 100))
    diff = [*SAMPLECHECK, "diff", "--no-config", "--format", "json", "--output", folder / "report.json"]
    diff += [
        "--baseline",
        folder / "baseline.json",
        "--patch",
        folder / "change.patch",
        folder / "profile.txt",
    ]
    yield against_fresh("diff", diff, {"cpu": 0.5}, (50, 99))
    reach = check("profile.txt", command="reach")
    yield Case("reach", reach, "fresh, text", [check("profile.txt")], {"cpu": None, "megabytes": None})
    for program, title in (("app", "--jobs 2"), ("app-tenfold", "--jobs 2, ten times the units")):
        two, one = (check("profile.txt", program, "--jobs", jobs) for jobs in "21")
        yield Case(title, two, "--jobs 1", [one], {"wall": 0.7}, fresh)
    inspect = [*SAMPLECHECK, "inspect", "--no-config", folder / "perf.data"]
    script = ["perf", "script", "-F", "ip", "-i", folder / "perf.data"]
    yield Case("a million samples", inspect, "perf script", [script], {"cpu": 1.0, "megabytes": None})

    arguments = ["--no-config", "--format", "json", CALC.profile, CALC.build("release")]
    listing = subprocess.run(
        [sys.executable, "-c", LIST_LIBRARIES, *arguments], capture_output=True, text=True
    )
    imports = [sys.executable, "-c", f"import {listing.stderr.splitlines()[-1]}"]
    yield Case("a fixture", [*SAMPLECHECK, *arguments], "its imports", [imports], {"cpu": 1.5})


def check_answer(case, report):
    """Reads only the top of the report: this process's peak memory is inherited by those that it starts."""
    with report.open() as lines:
        summary = next(line for line in lines if line.startswith('  "summary"'))
    coverage = json.loads("{" + summary.rstrip(",\n") + "}")["summary"]["coverage"]
    if not case.coverage[0] <= coverage <= case.coverage[1]:
        sys.exit(f"{case.title}: coverage {coverage} is outside {case.coverage}")


def compare(case, folder, runs):
    """One row for each of the case's ratios."""
    pairs = []
    for _ in range(runs):
        peers = [measure(command) for command in case.peers]
        peer = Usage(sum(p.cpu for p in peers), sum(p.wall for p in peers), peers[0].megabytes)
        pairs.append((measure(case.ours), peer))
        if case.coverage:
            check_answer(case, folder / "report.json")
    for quantity, limit in case.limits.items():
        ours, peer = ([getattr(usage, quantity) for usage in side] for side in zip(*pairs, strict=True))
        ratio = median(a / b for a, b in zip(ours, peer, strict=True))
        verdict = "" if limit is None else "met" if ratio <= limit else "MISSED"
        yield [case.title, quantity, median(ours), case.peer_name, median(peer), ratio, limit, verdict]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what benchmarks.inputs built")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", metavar="TEXT", help="the cases with this in their title")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    rows = []
    for case in cases(folder):
        if arguments.only in case.title:
            found = list(compare(case, folder, arguments.runs))
            # The whole takes over ten minutes, so each figure is also shown when it is known.
            print(tabulate(found, tablefmt="plain", floatfmt=".2f"), file=sys.stderr, flush=True)
            rows += found
    headers = ["Case", "Quantity", "Ours", "Peer", "Peer's", "Ratio", "Target", ""]
    print(tabulate(rows, headers, floatfmt=".2f"))


if __name__ == "__main__":
    main()
