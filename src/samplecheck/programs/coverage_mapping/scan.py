"""Decodes the coverage mapping of one function. Its encoding has only grown from version 1 to 7."""

from typing import Final

from mypy_extensions import i64

from samplecheck.files.cursor import Cursor
from samplecheck.model import coverage_mapping as model
from samplecheck.model.coverage_mapping import Mapping, Region
from samplecheck.model.targets import SourceFile

MAX_COUNTERS: Final = 1 << 22
MAX_REGION_LINES: Final = 1 << 20

# A region's head is a counter. If its tag is zero, the next bit marks an expansion, and the
# rest is the expanded file or else the kind.
_EXPANSION_BIT: Final = 1 << model.TAG_BITS
_KIND_SHIFT: Final = model.TAG_BITS + 1
_GAP_BIT: Final = 1 << 31
_LARGEST_FIELD: Final = 0xFFFFFFFF
_DECISION_FIELDS: Final = 2  # its place in the bitmap, and its number of conditions
_CONDITION_FIELDS: Final = 3  # its id, and the ids that follow when it is true and false


def is_placeholder(mapping: Mapping) -> bool:
    """The shape of what Clang writes for a function that it saw but made no code for."""
    regions = mapping.regions
    return len(regions) == 1 and not mapping.expressions and regions[0].counter == model.ZERO


class MappingDecoder:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._mapping = Mapping()
        self._expressions: i64 = 0

    def decode(self, filenames: list[SourceFile]) -> Mapping:
        """`filenames` are those of the function's unit."""
        mapping = self._mapping
        for _ in range(self._size()):
            mapping.files.append(filenames[self._index(self._field(), len(filenames), "file name")])
        self._expressions = self._size()
        for _ in range(self._expressions):
            left = self._counter(self._field())
            mapping.expressions.append((left, self._counter(self._field())))
        self._order_expressions()

        first_regions: list[Region | None] = []
        for file in range(len(mapping.files)):
            first = len(mapping.regions)
            line: i64 = 0
            for _ in range(self._size()):
                region = self._region(file, line)
                line = region.line
                mapping.regions.append(region)
            first_regions.append(mapping.regions[first] if first < len(mapping.regions) else None)
        self._count_expansions(first_regions)
        return mapping

    def _field(self) -> i64:
        value = self._cursor.uleb()
        if value < 0 or value > _LARGEST_FIELD:
            raise self._cursor.error("a number does not fit in 32 bits")
        return value

    def _size(self) -> i64:
        size = self._field()
        if size > self._cursor.remaining():
            raise self._cursor.error(f"the data ends early, before {size} announced entries")
        return size

    def _index(self, index: i64, size: i64, what: str) -> i64:
        if index >= size:
            raise self._cursor.error(f"there is no {what} {index} among {size}")
        return index

    def _counter(self, counter: i64) -> i64:
        tag, index = counter & model.TAG_MASK, counter >> model.TAG_BITS
        if tag == model.ZERO:
            return model.ZERO
        if tag != model.COUNT:
            self._index(index, self._expressions, "expression")
        elif index >= MAX_COUNTERS:
            raise self._cursor.error(f"counter {index} is beyond the limit of {MAX_COUNTERS} in a function")
        elif index >= self._mapping.counts_needed:
            self._mapping.counts_needed = index + 1
        return counter

    def _region(self, file: i64, previous_line: i64) -> Region:
        region = Region(model.CODE, file, 0, 0, 0, 0)
        self._read_head(region)
        region.line = previous_line + self._field()
        region.column = self._field()
        lines = self._field()
        region.end_line = region.line + lines
        region.end_column = self._field()
        if region.end_column & _GAP_BIT:
            region.kind = model.GAP
            region.end_column -= _GAP_BIT
        if region.column == 0 and region.end_column == 0:
            region.column, region.end_column = 1, model.END_OF_LINE
        if lines == 0 and region.end_column < region.column:
            raise self._cursor.error(f"a region on line {region.line} ends before it starts")
        if lines > MAX_REGION_LINES:
            raise self._cursor.error(f"a region is longer than the limit of {MAX_REGION_LINES} lines")
        return region

    def _read_head(self, region: Region) -> None:
        head = self._field()
        if head & model.TAG_MASK != model.ZERO:
            region.counter = self._counter(head)
            return
        if head & _EXPANSION_BIT:
            region.kind = model.EXPANSION
            region.expanded_file = self._index(head >> _KIND_SHIFT, len(self._mapping.files), "expanded file")
            return
        kind = region.kind = head >> _KIND_SHIFT
        unused: i64 = 0  # no count depends on the rest of MC/DC
        if kind in (model.BRANCH, model.MCDC_BRANCH):
            region.counter = self._counter(self._field())
            region.false_counter = self._counter(self._field())
            unused = _CONDITION_FIELDS if kind == model.MCDC_BRANCH else 0
        elif kind == model.MCDC_DECISION:
            unused = _DECISION_FIELDS
        elif kind not in (model.CODE, model.SKIPPED):
            raise self._cursor.error(f"a region has the unknown kind {kind}")
        for _ in range(unused):
            self._field()

    def _order_expressions(self) -> None:
        """A long `switch` nests expressions thousands deep, so this keeps a stack of its own."""
        expressions, order = self._mapping.expressions, self._mapping.order
        is_open = [False] * len(expressions)
        is_done = [False] * len(expressions)
        for root in range(len(expressions)):
            stack = [] if is_done[root] else [root]
            while stack:
                index = stack[-1]
                is_open[index] = True
                left, right = expressions[index]
                operand = left if _is_pending(left, is_done) else right
                if not _is_pending(operand, is_done):
                    is_done[index] = True
                    order.append(stack.pop())
                elif is_open[operand >> model.TAG_BITS]:
                    raise self._cursor.error(f"expression {index} depends on itself")
                else:
                    stack.append(operand >> model.TAG_BITS)

    def _count_expansions(self, first_regions: list[Region | None]) -> None:
        """An expansion runs as often as the first region of what it expands to, which may be another."""
        counted: set[Region] = set()
        for region in self._mapping.regions:
            chain: list[Region] = []
            link: Region | None = region
            while link is not None and link.kind == model.EXPANSION and link not in counted:
                if len(chain) > len(first_regions):
                    raise self._cursor.error(f"file {link.file} expands to itself")
                chain.append(link)
                link = first_regions[link.expanded_file]
            for expansion in chain:
                expansion.counter = model.ZERO if link is None else link.counter
                counted.add(expansion)


def _is_pending(counter: i64, is_done: list[bool]) -> bool:
    return counter & model.TAG_MASK >= model.DIFFERENCE and not is_done[counter >> model.TAG_BITS]
