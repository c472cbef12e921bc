"""The numbers that LLVM gives to whatever has no name. Parameters, blocks and values share one series."""

import re
from collections.abc import Container, Iterable, Iterator

from samplecheck.programs.ir.syntax import STRING

_TOKEN = re.compile(rf"[%@]?(?:{STRING}|[-\w$.]++)|[][(){{}}<>,]")
_RESULT = re.compile(r"\s*+%(?:(\d++) *+=)?")
# Only attributes and the return type come before the callee. `void (i32)*` is a pointer.
_VOID_CALL = re.compile(r"[^@%]*?\bvoid (?!\([^@%]*\)\*)")
_WITHOUT_VALUE = frozenset(
    "store fence ret br switch indirectbr resume catchret cleanupret unreachable".split()  # noqa: SIM905
)


def unwritten_labels(
    header: str, lines: Iterable[re.Match[str]], terminators: Container[str]
) -> Iterator[str]:
    """Those of a function's blocks that have no label, in order. It reads only as far as it is asked."""
    number = 0
    for parameter in _parameters(header):
        name = parameter[-1] if len(parameter) > 1 else ""
        number = _after(name[1:], number) if name.startswith("%") else number + 1
    starts_block = True
    for line in lines:
        label, opcode = line["label"], line["opcode"]
        if label:
            number, starts_block = _after(label, number), False
        elif opcode:
            if starts_block:
                yield str(number)
                number += 1
            if result := _RESULT.match(line[0]):
                number = _after(result[1] or "", number)
            elif opcode not in _WITHOUT_VALUE and not _VOID_CALL.match(line["operands"]):
                number += 1
            starts_block = opcode in terminators


def _after(name: str, number: int) -> int:
    """A number that is written out can skip some. LLVM's have 32 bits."""
    return int(name) + 1 if name.isdecimal() and len(name) <= 10 else number


def _parameters(header: str) -> Iterator[list[str]]:
    """The words of each. A part in brackets leaves only its opening one."""
    words: list[str] = []
    depth = 0
    for token in _TOKEN.findall(header):
        if depth == 1 and token in ",)":
            if words and words != ["..."]:
                yield words
            if token == ")":
                return
            words = []
        elif depth == 1:
            words.append(token)
        depth += (token in "([{<") - (token in ")]}>")
