"""Profiles with real keys and synthetic counts: llvm-profgen or create_gcov is told that all code ran.

python -m support.synthetic EXECUTABLE PROFILE
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from support.gcov_samples import samples

COUNT = 1000
_CALL_SIZE = 5
_START_UP = re.compile(r"_start|(de)?register_tm_clones|__do_global_dtors_aux|frame_dummy|_dl_\w+")


class Function(NamedTuple):
    symbol: str
    code: list[tuple[int, str]]
    """The address and mnemonic of each instruction."""
    calls: list[tuple[int, int]]
    """The address of each direct call, and its target."""


def tool(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def functions(binary):
    listing = tool("llvm-objdump-19", "-d", "-j", ".text", "--no-show-raw-insn", binary)
    found = []
    for symbol, body in re.findall(r"^[0-9a-f]+ <(.+)>:\n((?:.+\n)+)", listing, re.MULTILINE):
        code = re.findall(r"^ +([0-9a-f]+):\s+(?!int3|nop)(\S+)", body, re.MULTILINE)
        calls = re.findall(r"^ +([0-9a-f]+):\s+callq\s+0x([0-9a-f]+) <[^@>]+>", body, re.MULTILINE)
        if code and not _START_UP.fullmatch(symbol):
            code = [(int(address, 16), mnemonic) for address, mnemonic in code]
            found.append(Function(symbol, code, [(int(a, 16), int(b, 16)) for a, b in calls]))
    return found


def llvm_profile(binary, profile, *flags, contexts=False):
    """With `contexts`, each function runs under each of its direct callers."""
    raw = profile.with_suffix(".raw")
    raw.write_text((_perf_script if contexts else _ranges_and_branches)(functions(binary)))
    source = [f"--perfscript={raw}"] if contexts else [f"--unsymbolized-profile={raw}", "--use-offset=0"]
    tool("llvm-profgen-19", f"--binary={binary}", *source, f"--output={profile}", *flags or ["--format=text"])
    raw.unlink()
    return profile


def gcc_profile(binary, profile):
    """autofdo 0.19 needs `-gdwarf-4 -no-pie`."""
    raw = profile.with_suffix(".raw")
    raw.write_text(samples(binary, [function.symbol for function in functions(binary)]))
    command = ["create_gcov", f"--binary={binary}", "--profiler=text", f"--profile={raw}"]
    tool(*command, f"--gcov={profile}", "--gcov_version=1")
    Path(f"{profile}.imports").unlink(missing_ok=True)
    raw.unlink()
    return profile


def _ranges_and_branches(every):
    ranges = [f"{function.code[0][0]:x}-{function.code[-1][0]:x}:{COUNT}" for function in every]
    calls = [f"{call:x}->{target:x}:{COUNT}" for function in every for call, target in function.calls]
    return "".join(f"{line}\n" for line in (len(ranges), *ranges, len(calls), *calls))


def _perf_script(every):
    """Samples with a call stack and two branches, between which lies one straight run of code."""
    callers = defaultdict(list)
    for call, target in (call for function in every for call in function.calls):
        callers[target].append(call)
    script = []
    for function in every:
        # A sample that ends in a function's first two instructions would be dropped.
        entry, leaf = function.code[0][0], function.code[:3][-1][0]
        for call in callers[entry] or [None]:
            for first, last in _straight_runs(function):
                stack = [leaf, call + _CALL_SIZE] if call else [leaf]
                origin = call if call and first == entry else last
                branches = f" {last:#x}/{leaf:#x}/P/-/-/0  {origin:#x}/{first:#x}/P/-/-/0"
                script += [str(COUNT), *(f"\t{address:x}" for address in stack), branches]
    return "\n".join(script) + "\n"


def _straight_runs(function):
    """None ends at a call or a return, which llvm-profgen would take for a change of context."""
    first = last = None
    for address, mnemonic in function.code:
        first = first or address
        if not mnemonic.startswith(("call", "ret")):
            last = address
        if mnemonic.startswith(("jmp", "ret")) or address == function.code[-1][0]:
            if last:
                yield first, last
            first = last = None


if __name__ == "__main__":
    executable, output = map(Path, sys.argv[1:])
    (gcc_profile if output.suffix == ".gcov" else llvm_profile)(executable, output)
