"""Records a case with perf, and works out its foreseen share with other tools than samplecheck."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

from accuracy.build import HERE
from accuracy.repairs import counts_by_key

Line = tuple[str, int]  # function and offset
WORKLOADS = {"same": ".", "part": "part", "other": "other"}


def script_of(case: Path, workload: str) -> Path:
    return HERE / "workloads" / WORKLOADS[workload] / f"{case.parent.name}.py"


def record(case: Path, workload: str) -> tuple[Path, Path]:
    """Three seconds of clock samples, and the copy of the case's library that ran. Both stay in the case."""
    name, site = case.parent.name, case.resolve() / "site"
    subject = tomllib.loads((HERE / "subjects.toml").read_text())[name]
    recording, module = site.with_name(f"perf-{workload}.data"), site / f"{subject['module']}.so"
    if not recording.exists():
        module.parent.mkdir(parents=True, exist_ok=True)
        for pattern in subject.get("python_files", []):
            for file in (case / "src").glob(pattern):
                shutil.copy(file, module.parent)
        shutil.copy(case / "app.so", module)
        script = str(script_of(case, workload))
        loop = f"import runpy, time\nwhile time.process_time() < 3: runpy.run_path({script!r})"
        perf = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "5000", "-o", recording]
        env = os.environ | {"PYTHONPATH": str(site)}
        subprocess.run([*perf, sys.executable, "-P", "-S", "-c", loop], env=env, check=True)
    return recording, module


def foreseen_by_other_tools(profile: Path, recording: Path, module: Path) -> float:
    """The percentage of the samples on lines that reach the hot threshold, over all their copies."""
    counts, pooled = counts_by_key(profile.read_text()), Counter[Line]()
    remaining = 0.99 * counts.total()
    threshold = next(count for _, count in counts.most_common() if (remaining := remaining - count) <= 0)
    for (*_, (name, location)), count in counts.items():
        pooled[name, int(location.partition(".")[0])] += count
    lines = _sampled_lines(recording, module)
    return 100 * sum(count for line, count in lines.items() if pooled[line] >= threshold) / lines.total()


def _sampled_lines(recording: Path, module: Path) -> Counter[Line]:
    headers = subprocess.check_output(["llvm-readelf-19", "-lW", module], text=True)
    offset, address = (int(field, 16) for field in re.findall(r"LOAD +(\w+) (\w+) .* R E ", headers)[0])
    script = ["perf", "script", "-i", recording, "-F", "ip,dso", "--show-mmap-events"]
    addresses: Counter[int] = Counter()
    for row in subprocess.check_output(script, text=True).splitlines():
        if str(module) in row and (mapping := re.search(r"\[(\w+)\(\w+\) @ (\w+) .*r-xp", row)):
            base = int(mapping[1], 16) - int(mapping[2], 16) + offset - address
        elif str(module) in row and "MMAP" not in row:
            addresses[int(row.split()[0], 16) - base] += 1
    symbolizer = ["llvm-symbolizer-19", "--output-style=JSON", "--no-demangle", "-e", module]
    answers = subprocess.check_output(symbolizer, input="\n".join(map(hex, addresses)), text=True)
    lines: Counter[Line] = Counter()
    for answer, count in zip(answers.splitlines(), addresses.values(), strict=True):
        if (frame := json.loads(answer)["Symbol"][0])["Line"]:
            lines[frame["FunctionName"], frame["Line"] - frame["StartLine"]] += count
    return lines
