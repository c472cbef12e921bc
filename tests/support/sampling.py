"""Make a real llvm-profgen profile on a machine without branch-sampling hardware.

Callgrind counts every instruction and call. The counts are thinned with Poisson noise
to the size of a short `perf record -b` run, and llvm-profgen symbolises them.

    python -m support.sampling EXECUTABLE PROFILE [ARGUMENT...]
"""

import argparse
import json
import math
import random
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

SAMPLED_BLOCKS = 2_000_000
NORMAL_FROM_MEAN = 30


def record_profile(binary, stand_in, command, profile, env=None):
    """Write the text `profile`, and beside it the exact count of every executed address."""
    executed, calls = count_executions(binary, stand_in, command, env)
    run_profgen(binary, executed, calls, profile)
    exact = {hex(address): count for address, count in sorted(executed.items())}
    profile.with_name("exact-counts.json").write_text(json.dumps(exact))


def count_executions(binary, stand_in, command, env=None):
    """Executions by address and calls by (source, target).

    `command` must run or load `stand_in`, a copy of `binary` that is made here without
    debug information, because Valgrind 3.19 cannot read Clang's DWARF 5.
    """
    subprocess.run(["llvm-objcopy-19", "--strip-debug", binary, stand_in], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(scratch, "trace")
        callgrind = ["valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no"]
        callgrind += ["--compress-pos=no", "--compress-strings=no", "--skip-plt=no"]
        subprocess.run([*callgrind, f"--callgrind-out-file={trace}", *command], env=env, check=True)
        return _read_callgrind(trace, stand_in)


def run_profgen(binary, executed, calls, profile, version=19):
    with tempfile.TemporaryDirectory() as scratch:
        raw = Path(scratch, "raw")
        raw.write_text(_unsymbolized_profile(_straight_runs(executed, binary), calls))
        profgen = [f"llvm-profgen-{version}", f"--binary={binary}", f"--unsymbolized-profile={raw}"]
        profgen += ["--use-offset=0", "--format=text", f"--output={profile}"]
        subprocess.run(profgen, check=True, capture_output=True)


def poisson(rng, mean):
    if mean > NORMAL_FROM_MEAN:
        return max(0, round(rng.gauss(mean, math.sqrt(mean))))
    draws, elapsed = 0, rng.expovariate(1)
    while elapsed < mean:
        draws, elapsed = draws + 1, elapsed + rng.expovariate(1)
    return draws


def _read_callgrind(trace, module):
    """Executions by address and calls by (source, target), inside `module`."""
    executed, calls = Counter(), Counter()
    caller_object = callee_object = ""
    lines = iter(trace.read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            caller_object = line.removeprefix("ob=")
        elif line.startswith("cob="):
            callee_object = line.removeprefix("cob=")
        elif line.startswith("calls="):
            count, target = line.removeprefix("calls=").split()[:2]
            source = next(lines).split()[0]
            if caller_object == (callee_object or caller_object) == str(module):
                calls[int(source, 16), int(target, 16)] += int(count)
            callee_object = ""
        elif line.startswith("0x") and caller_object == str(module):
            address, count = line.split()[:2]
            executed[int(address, 16)] += int(count)
    return executed, calls


def _straight_runs(executed, module):
    """Group neighbouring instructions that ran equally often, as (first, last, count)."""
    listing = subprocess.check_output(
        ["llvm-objdump-19", "-d", "-j", ".text", "--no-show-raw-insn", module], text=True
    )
    runs = []
    previous = 0
    for line in listing.splitlines():
        instruction = re.match(r" +([0-9a-f]+):", line)
        if not instruction:
            previous = 0
            continue
        address = int(instruction[1], 16)
        if count := executed[address]:
            first = runs.pop()[0] if count == previous else address
            runs.append((first, address, count))
        previous = 0 if "\tj" in line or "\tret" in line else count
    return runs


def _unsymbolized_profile(runs, calls):
    rng = random.Random(0)
    rate = min(1.0, SAMPLED_BLOCKS / sum(count for _, _, count in runs))
    ranges = [f"{a:x}-{b:x}:{n}" for a, b, count in runs if (n := poisson(rng, count * rate))]
    branches = [
        f"{a:x}->{b:x}:{n}" for (a, b), count in sorted(calls.items()) if (n := poisson(rng, count * rate))
    ]
    return "\n".join([str(len(ranges)), *ranges, str(len(branches)), *branches, ""])


def main():
    parser = argparse.ArgumentParser(description="Profile one run of an executable.")
    parser.add_argument("executable", type=Path)
    parser.add_argument("profile", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        stand_in = Path(scratch, args.executable.name).resolve()
        record_profile(args.executable, stand_in, [stand_in, *args.arguments], args.profile)


if __name__ == "__main__":
    main()
