"""LLVM's coverage mapping: the source regions of a function, and the counters that count them."""

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from samplecheck.model.targets import NO_FILE, SourceFile

# The kinds of region, numbered as `llvm-cov export` numbers them.
CODE: Final = 0
EXPANSION: Final = 1
SKIPPED: Final = 2
GAP: Final = 3
BRANCH: Final = 4
MCDC_DECISION: Final = 5
MCDC_BRANCH: Final = 6

# A counter is a tag in its low bits, and above them the index of a count or of an expression.
TAG_BITS: Final = 2
TAG_MASK: Final = 3
ZERO: Final = 0
COUNT: Final = 1
DIFFERENCE: Final = 2
SUM: Final = 3

END_OF_LINE: Final = 0xFFFFFFFF

_COUNT_RANGE: Final = 1 << 64
_FIRST_NEGATIVE: Final = 1 << 63
# Clang 22 leaves the top four bits of a hash clear, and earlier versions use them.
_PORTABLE_HASH_BITS: Final = (1 << 60) - 1


def portable_hash(hash: int) -> int:
    """What all versions of Clang agree on in the hash of a function's control flow."""
    return hash & _PORTABLE_HASH_BITS


class Region:
    """Lines and columns count from 1, and the end is exclusive."""

    def __init__(self, kind: i64, file: i64, line: i64, column: i64, end_line: i64, end_column: i64) -> None:
        self.kind = kind
        self.file = file  # an index of `Mapping.files`
        self.line = line
        self.column = column
        self.end_line = end_line
        self.end_column = end_column
        self.counter: i64 = ZERO  # for a branch, how often its condition held
        self.false_counter: i64 = ZERO
        self.expanded_file: i64 = 0


class Mapping:
    def __init__(self) -> None:
        # Each expansion of a macro has an entry of its own, so files repeat.
        self.files: list[SourceFile] = []
        # The operands of each expression. The counter that refers to it has the operator.
        self.expressions: list[tuple[int, int]] = []
        # The indexes of the expressions, each after those that it uses.
        self.order: list[int] = []
        self.regions: list[Region] = []
        # How many counts the function's profile must have.
        self.counts_needed = 0


class Evaluation:
    def __init__(self, mapping: Mapping, counts: list[int]) -> None:
        """Without counts, every counter is 0."""
        self._counts = counts
        self._operands = [(0, 0)] * len(mapping.expressions)
        for index in mapping.order:
            left, right = mapping.expressions[index]
            self._operands[index] = self._wrapped(left), self._wrapped(right)

    def count(self, counter: i64) -> int:
        """Threads lose updates and `exit` skips some, so a difference can be negative. It counts as 0."""
        value = self._wrapped(counter)
        return 0 if value >= _FIRST_NEGATIVE and counter & TAG_MASK != COUNT else value

    def _wrapped(self, counter: i64) -> int:
        tag, index = counter & TAG_MASK, counter >> TAG_BITS
        if tag == ZERO or not self._counts:
            return 0
        if tag == COUNT:
            return self._counts[index]
        left, right = self._operands[index]
        return (left + right if tag == SUM else left - right) % _COUNT_RANGE


class MappedFunction:
    """Its regions take far more memory than their encoding, so they are decoded whenever they are wanted."""

    def __init__(self, name: str, hash: int, decode: Callable[[], Mapping]) -> None:
        # As the profile has it, so a local function's starts with its main file: `main.c:step`.
        self.name = name
        self.hash = hash
        self.decode = decode
        self.file = NO_FILE
        self.line = 0
        self.end_line = 0
        self.target = 0  # a row of the program's targets
        # The compiler wrote its source, and it counts in no total.
        self.is_generated = False


class MappedKernel:
    """A SYCL kernel."""

    def __init__(self, name: str, type: str) -> None:
        self.name = name
        self.type = type  # the class or lambda that it is named after, demangled
        # The entry counts of these add up to its launches.
        self.tellers: list[MappedFunction] = []
        # The host's copies of its code, which never run.
        self.bodies: list[MappedFunction] = []


class Instrumentation:
    """What the targets were built with by `-fprofile-instr-generate -fcoverage-mapping`."""

    def __init__(self) -> None:
        self.versions: set[int] = set()
        # Among them those that the compiler saw but made no code for, whose one region never runs.
        self.functions: list[MappedFunction] = []
        # For each function with code, mapped or not: its hashes, and the counts that each needs.
        self.hashes: dict[str, dict[int, int]] = {}
        self.kernels: list[MappedKernel] = []


def lines_of_counters(function: MappedFunction) -> dict[int, int]:
    """For each counter, the first line of the function's own file that it counts."""
    mapping = function.decode()
    uses = lines_of_macro_uses(mapping)
    lines: dict[int, int] = {}
    for region in mapping.regions:
        if region.counter & TAG_MASK == COUNT:
            lines.setdefault(region.counter >> TAG_BITS, uses.get(region.file, region.line))
    return lines


def lines_of_macro_uses(mapping: Mapping) -> dict[int, int]:
    """For each expanded file, the line of the function that leads to it."""
    lines: dict[int, int] = {}
    for region in mapping.regions:
        if region.kind == EXPANSION:
            lines[region.expanded_file] = lines.get(region.file, region.line)
    return lines
