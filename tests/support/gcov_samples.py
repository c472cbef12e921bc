"""Synthetic samples in the text form that `create_gcov --profiler=text` reads.

python -m support.gcov_samples EXECUTABLE FUNCTION...
"""

import re
import subprocess
import sys

# Where a program that is not position-independent starts on x86-64.
IMAGE_BASE = 0x400000


def samples(executable, functions):
    """A different count for each instruction of the functions, and a branch for each direct call."""
    command = ["llvm-objdump-19", "--no-show-raw-insn", f"--disassemble-symbols={','.join(functions)}"]
    listing = subprocess.check_output([*command, executable], text=True)
    ranges, branches = [], []
    for address, instruction in re.findall(r"^ +([0-9a-f]+):\s+(.*)", listing, re.MULTILINE):
        offset = int(address, 16) - IMAGE_BASE
        count = 1000 + 10 * len(ranges)
        # create_gcov drops a function whose ranges all start where they end.
        ranges.append(f"{offset:x}-{offset + 1:x}:{count}")
        if call := re.match(r"callq\s+0x([0-9a-f]+)", instruction):
            branches.append(f"{offset:x}->{int(call[1], 16) - IMAGE_BASE:x}:{count}")
    return "\n".join([str(len(ranges)), *ranges, "0", str(len(branches)), *branches, ""])


if __name__ == "__main__":
    sys.stdout.write(samples(sys.argv[1], sys.argv[2:]))
