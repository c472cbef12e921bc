"""Bounds-checked reading of binary data, whose errors give the section and the offset."""

from collections.abc import Callable
from typing import Final

from librt.strings import read_i64_be, read_i64_le
from mypy_extensions import i64

from samplecheck.errors import MalformedError

LEB_MORE: Final = 0x80
LEB_PAYLOAD: Final = 0x7F
_LEB_SIGN: Final = 0x40
LEB_BITS: Final = 7
_TOP_BIT: Final = 63
_ONLY_TOP_BIT: Final = -(1 << 63)
# Assemblers pad numbers that a linker may patch, so a few bytes beyond the ten that count are legal.
_LONGEST_LEB_BITS: Final = 20 * LEB_BITS

_WORD: Final = 8
# Larger blocks double the cost of a miss, which is every read where the strings lie in no order.
_BLOCK_SIZE: Final = 1 << 14
_BLOCK_OVERLAP: Final = 1 << 10
_KEPT_BLOCKS: Final = 1024


class Cursor:
    """Reads `data` from the front. An unsigned 64-bit value comes back as its bits, so it may be negative."""

    def __init__(self, data: bytes, name: str, big_endian: bool = False) -> None:
        self.name = name
        self.big_endian = big_endian
        self.size: i64 = len(data)
        # `data` is the part of the section that starts at `base`, and `index` points into it.
        self.data = data
        self.base: i64 = 0
        self.index: i64 = 0

    def tell(self) -> i64:
        return self.base + self.index

    def remaining(self) -> i64:
        return self.size - self.tell()

    def error(self, cause: str) -> MalformedError:
        offset = f"offset {hex(self.tell())}"
        return MalformedError(cause, f"{self.name}, {offset}" if self.name else offset)

    def seek(self, offset: i64) -> None:
        if offset < 0 or offset > self.size:
            raise self.error(f"offset {hex(offset)} lies outside the {self.size} bytes of data")
        if offset < self.base:
            self.data = b""
            self.base = offset
        self.index = offset - self.base

    def skip(self, count: i64) -> None:
        if count < 0 or count > self.remaining():
            raise self.error("the data ends early")
        self.index += count

    def require(self, count: i64) -> None:
        """Make sure that the next `count` bytes are in `data`."""
        if count < 0 or count > len(self.data) - self.index:
            self._load(count)

    def _load(self, count: i64) -> None:
        raise self.error("the data ends early")

    def take(self, count: i64) -> bytes:
        self.require(count)
        self.index += count
        return self.data[self.index - count : self.index]

    def u8(self) -> i64:
        if self.index >= i64(len(self.data)):
            self._load(1)
        index = self.index
        self.index = index + 1
        return self.data[index]

    def u16(self) -> i64:
        return self.unsigned(2)

    def u32(self) -> i64:
        return self.unsigned(4)

    def u64(self) -> i64:
        return self.unsigned(_WORD)

    def unsigned(self, width: i64) -> i64:
        """A number of up to eight bytes. Cutting it out of a whole word takes no branch on the width."""
        data, start = self.data, self.index
        if not 0 < width <= _WORD <= len(data) - start:
            return int.from_bytes(
                self.take(width), "big" if self.big_endian else "little", signed=width == _WORD
            )
        self.index = start + width
        spare = 8 * (_WORD - width)
        word = read_i64_be(data, start) >> spare if self.big_endian else read_i64_le(data, start)
        return word & ((1 << (8 * width)) - 1) if spare else word

    def uleb(self) -> i64:
        byte = self.u8()
        return byte if byte < LEB_MORE else self._long_leb(byte, False)

    def sleb(self) -> i64:
        return self._long_leb(self.u8(), True)

    def _long_leb(self, byte: i64, signed: bool) -> i64:
        value = byte & LEB_PAYLOAD
        shift: i64 = LEB_BITS
        while byte >= LEB_MORE:
            byte = self.u8()
            payload = byte & LEB_PAYLOAD
            if shift < _TOP_BIT:
                value |= payload << shift
            elif shift >= _LONGEST_LEB_BITS or (not signed and payload > (1 if shift == _TOP_BIT else 0)):
                raise self.error("a number does not fit in 64 bits")
            elif shift == _TOP_BIT and payload & 1:
                value |= _ONLY_TOP_BIT
            shift += LEB_BITS
        if signed and shift <= _TOP_BIT and byte & _LEB_SIGN:
            value |= i64(-1) << shift
        return value

    def cstring(self) -> bytes:
        """The bytes up to the next NUL, which is consumed too."""
        length = self._string_length()
        self.index += length + 1
        return self.data[self.index - length - 1 : self.index - 1]

    def skip_cstring(self) -> None:
        while self.u8():
            pass

    def _string_length(self) -> i64:
        while (end := self.data.find(b"\0", self.index)) < 0:
            length: i64 = max(len(self.data) - self.index, 0)
            self._load(max(length + 1, min(2 * length, self.remaining())))
        return end - self.index


class Section:
    """Bytes that are fetched piece by piece, so that memory does not grow with the file."""

    def __init__(self, name: str, size: i64, read: Callable[[int, int], bytes], big_endian: bool) -> None:
        """`read` takes an offset and a length."""
        self.name = name
        self.size = size
        self.read = read
        self.big_endian = big_endian


class SectionCursor(Cursor):
    """A cursor that holds only a window of its section, and moves the window as it goes."""

    def __init__(self, section: Section, window: i64) -> None:
        super().__init__(b"", section.name, section.big_endian)
        self.size = section.size
        self._section = section
        self._window = window

    def _load(self, count: i64) -> None:
        remaining = self.remaining()
        if count < 0 or count > remaining:
            raise self.error("the section ends early")
        self.base = self.tell()
        self.index = 0
        self.data = self._section.read(self.base, min(max(count, self._window), remaining))
        if len(self.data) < count:
            raise self.error("the file is cut off")


class BlockCursor(SectionCursor):
    """For short reads that jump about within a region, as those of a unit's names do."""

    def __init__(self, section: Section) -> None:
        super().__init__(section, _BLOCK_OVERLAP)
        self._blocks: dict[int, bytes] = {}

    def _load(self, count: i64) -> None:
        offset = self.tell()
        start = offset - offset % _BLOCK_SIZE
        block = self._blocks.get(start)
        if block is None:
            if len(self._blocks) == _KEPT_BLOCKS:
                del self._blocks[next(iter(self._blocks))]
            length = max(min(_BLOCK_SIZE + _BLOCK_OVERLAP, self.size - start), 0)
            block = self._blocks[start] = self._section.read(start, length)
        if 0 <= count <= len(block) - (offset - start):
            self.data = block
            self.base = start
            self.index = offset - start
        else:
            super()._load(count)
