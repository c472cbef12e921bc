"""Profiles with real keys and synthetic counts: llvm-profgen or create_gcov is told that all code ran."""

import re
import subprocess
from typing import NamedTuple

from support.gcov_samples import samples

COUNT = 1000
_START_UP = re.compile(r"_start|(de)?register_tm_clones|__do_global_dtors_aux|frame_dummy|_dl_\w+")


class Function(NamedTuple):
    symbol: str
    first: int
    last: int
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
        code = [int(at, 16) for at in re.findall(r"^ +([0-9a-f]+):\s+(?!int3|nop)\S", body, re.MULTILINE)]
        calls = re.findall(r"^ +([0-9a-f]+):\s+callq\s+0x([0-9a-f]+) <[^@>]+>", body, re.MULTILINE)
        if code and not _START_UP.fullmatch(symbol):
            found.append(Function(symbol, code[0], code[-1], [(int(a, 16), int(b, 16)) for a, b in calls]))
    return found


def llvm_profile(binary, profile, *flags, contexts=False):
    """With `contexts`, each function also runs once under each of its direct callers."""
    every = functions(binary)
    if contexts:
        by_address = {function.first: function for function in every}
        text = "[]\n" + _counts(every, "  ")
        for call, target in (call for function in every for call in function.calls):
            if target in by_address:
                text += f"[{call:#x}]\n" + _counts([by_address[target]], "  ")
    else:
        text = _counts(every, "")
    raw = profile.with_suffix(".raw")
    raw.write_text(text)
    command = ["llvm-profgen-19", f"--binary={binary}", f"--unsymbolized-profile={raw}", "--use-offset=0"]
    tool(*command, f"--output={profile}", *(flags or ["--format=text"]))
    raw.unlink()
    return profile


def gcc_profile(binary, profile):
    """autofdo 0.19 needs `-gdwarf-4 -no-pie`."""
    raw = profile.with_suffix(".raw")
    raw.write_text(samples(binary, [function.symbol for function in functions(binary)]))
    command = ["create_gcov", f"--binary={binary}", "--profiler=text", f"--profile={raw}"]
    tool(*command, f"--gcov={profile}", "--gcov_version=1")
    raw.unlink()
    return profile


def _counts(every, indent):
    ranges = [f"{function.first:x}-{function.last:x}:{COUNT}" for function in every]
    calls = [f"{call:x}->{target:x}:{COUNT}" for function in every for call, target in function.calls]
    return "".join(f"{indent}{line}\n" for line in (len(ranges), *ranges, len(calls), *calls))
