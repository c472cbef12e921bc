"""Compares the inline stack of every instruction of an ELF file with llvm-symbolizer's."""

import re
import subprocess
from bisect import bisect_right
from collections import Counter, defaultdict

from samplecheck.model.names.suffixes import source_name
from samplecheck.programs.reader import read_program

_FRAME = re.compile(r"^(\S.*)\n((?:  .*\n)+)", re.MULTILINE)


def instruction_addresses(path):
    command = ["llvm-objdump-19", "--disassemble", "--no-show-raw-insn", path]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [int(address, 16) for address in re.findall(r"^ *([0-9a-f]+): ", listing, re.MULTILINE)]


def llvm_stacks(path, addresses):
    """For each address, (function, start line, line, discriminator) from the outermost frame inward."""
    command = ["llvm-symbolizer-19", "--verbose", "--no-demangle", f"--obj={path}"]
    questions = "".join(f"{address:#x}\n" for address in addresses)
    output = subprocess.run(command, input=questions, capture_output=True, text=True, check=True).stdout
    return [_stack(answer + "\n") for answer in output.rstrip("\n").split("\n\n")]


def _stack(answer):
    frames = []
    for name, details in _FRAME.findall(answer):
        fields = dict(line.strip().partition(": ")[::2] for line in details.splitlines())
        numbers = (int(fields.get(key, 0)) for key in ("Function start line", "Line", "Discriminator"))
        frames.append((name, *numbers))
    return frames[::-1]


def our_stacks(program, addresses):
    """For each address a list of stacks, since folded functions share their code."""
    stacks = defaultdict(list)
    for body in program.bodies:
        for span in body.spans():
            stack = [tuple(frame)[:4] for frame in span.stack]
            first, last = bisect_right(addresses, span.start - 1), bisect_right(addresses, span.end - 1)
            for address in addresses[first:last]:
                stacks[address].append(stack)
    return stacks


def compare(path, *, is_object=False):
    """Count the instructions that are "equal", or are on no function's line ("outside"); list the others.

    In an object, llvm-symbolizer names a function after any symbol at its offset, whatever the section.
    """
    program = read_program([str(path)])
    addresses = sorted(instruction_addresses(path))
    ours = our_stacks(program, addresses)
    counts = Counter()
    differences = []
    for address, theirs in zip(addresses, llvm_stacks(path, addresses), strict=True):
        if not ours[address] and not any(start and line for _, start, line, _ in theirs):
            counts["outside"] += 1
        elif any(_same(stack, theirs, program.aliases, is_object) for stack in ours[address]):
            counts["equal"] += 1
        else:
            differences.append((hex(address), ours[address], theirs))
    return counts, differences


def _same(ours, theirs, aliases, any_name):
    # llvm-symbolizer takes the outermost name from the symbol table, where clones have suffixes.
    name, symbol = ours[0][0], source_name(theirs[0][0])
    is_named_alike = any_name or source_name(name) == symbol or name in aliases.get(symbol, ())
    return is_named_alike and ours[0][1:] == theirs[0][1:] and ours[1:] == theirs[1:]
