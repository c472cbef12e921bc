"""Attribute forms: how wide each one is, and how to read its value."""

from typing import Final

from mypy_extensions import i64

from samplecheck.files.cursor import Cursor
from samplecheck.programs import dwarf as dw

VARIABLE_WIDTH: Final[i64] = -1
# No form of DWARF's: it stands for `exprloc` in an attribute that holds an address.
ADDRESS_EXPRESSION: Final = 1 << 32
# An index of an address and an offset from that address make one value. The offset has the low bits.
ADDRESS_OFFSET_BITS: Final = 32

_DWARF64_MARK: Final = 0xFFFFFFFF


class Encoding:
    """The start of a unit or a line table: its extent, and the widths of what is in it."""

    def __init__(self, cursor: Cursor) -> None:
        self.start: i64 = cursor.tell()
        self.offset_size: i64 = 4
        length = cursor.u32()
        if length == _DWARF64_MARK:
            self.offset_size = 8
            length = cursor.u64()
        if length < 0 or length > cursor.remaining():
            raise cursor.error("a unit is longer than its section")
        self.length_size: i64 = cursor.tell() - self.start
        self.end: i64 = cursor.tell() + length
        self.version: i64 = cursor.u16() if length else 0
        self.address_size: i64 = 0

    def check_version(self, cursor: Cursor) -> None:
        if not 2 <= self.version <= 5:
            raise cursor.error(f"DWARF version {self.version} is not one of 2 to 5")

    def read_address_size(self, cursor: Cursor) -> None:
        self.address_size = cursor.u8()
        if self.address_size not in (2, 4, 8):
            raise cursor.error(f"addresses cannot be {self.address_size} bytes wide")

    def width(self, form: i64) -> i64:
        if form == dw.FORM_ADDR:
            return self.address_size
        if form == dw.FORM_REF_ADDR:
            return self.address_size if self.version == 2 else self.offset_size
        if form in (
            dw.FORM_STRP,
            dw.FORM_LINE_STRP,
            dw.FORM_SEC_OFFSET,
            dw.FORM_STRP_SUP,
            dw.FORM_GNU_REF_ALT,
            dw.FORM_GNU_STRP_ALT,
        ):
            return self.offset_size
        return _fixed_width(form)


def _fixed_width(form: i64) -> i64:
    if form in (dw.FORM_FLAG_PRESENT, dw.FORM_IMPLICIT_CONST):
        return 0
    if form in (dw.FORM_DATA1, dw.FORM_FLAG, dw.FORM_REF1, dw.FORM_STRX1, dw.FORM_ADDRX1):
        return 1
    if form in (dw.FORM_DATA2, dw.FORM_REF2, dw.FORM_STRX2, dw.FORM_ADDRX2):
        return 2
    if form in (dw.FORM_STRX3, dw.FORM_ADDRX3):
        return 3
    if form in (dw.FORM_DATA4, dw.FORM_REF4, dw.FORM_REF_SUP4, dw.FORM_STRX4, dw.FORM_ADDRX4):
        return 4
    if form in (dw.FORM_DATA8, dw.FORM_REF8, dw.FORM_REF_SIG8, dw.FORM_REF_SUP8):
        return 8
    return 16 if form == dw.FORM_DATA16 else VARIABLE_WIDTH


def read_value(cursor: Cursor, form: i64, width: i64) -> i64:
    """A number as it is, an inline string as its offset, and a block as 0."""
    if 0 <= width <= 8:
        return cursor.unsigned(width)
    if form == dw.FORM_EXPRLOC or form == dw.FORM_BLOCK:
        cursor.skip(cursor.uleb())
    elif form == dw.FORM_STRING:
        start = cursor.tell()
        cursor.skip_cstring()
        return start
    elif form == dw.FORM_SDATA:
        return cursor.sleb()
    elif _is_uleb(form):
        return cursor.uleb()
    elif form == dw.FORM_BLOCK1:
        cursor.skip(cursor.u8())
    elif form == dw.FORM_BLOCK2:
        cursor.skip(cursor.u16())
    elif form == dw.FORM_BLOCK4:
        cursor.skip(cursor.u32())
    elif form == dw.FORM_DATA16:
        cursor.skip(width)
    elif form == dw.FORM_LLVM_ADDRX_OFFSET:
        index = _shifted_index(cursor)
        return index | cursor.u32()
    elif form == ADDRESS_EXPRESSION:
        return _read_address_expression(cursor)
    else:
        raise cursor.error(f"unknown attribute form {hex(form)}")
    return 0


def _shifted_index(cursor: Cursor) -> i64:
    index = cursor.uleb()
    if index >> (ADDRESS_OFFSET_BITS - 1):
        raise cursor.error("the index of an address is out of range")
    return index << ADDRESS_OFFSET_BITS


def _read_address_expression(cursor: Cursor) -> i64:
    """Clang writes only one: an indexed address plus a constant."""
    length = cursor.uleb()
    start = cursor.tell()
    if cursor.u8() == dw.OP_ADDRX:
        value = _shifted_index(cursor)
        if cursor.tell() - start == length:
            return value
        if cursor.u8() == dw.OP_CONST4U:
            value |= cursor.u32()
            if cursor.u8() == dw.OP_PLUS and cursor.tell() - start == length:
                return value
    raise cursor.error("an address is an expression other than an indexed address plus a constant")


def _is_uleb(form: i64) -> bool:
    return form in (
        dw.FORM_UDATA,
        dw.FORM_ADDRX,
        dw.FORM_LOCLISTX,
        dw.FORM_RNGLISTX,
        dw.FORM_STRX,
        dw.FORM_REF_UDATA,
        dw.FORM_GNU_ADDR_INDEX,
        dw.FORM_GNU_STR_INDEX,
    )


def is_address_index(form: i64) -> bool:
    return form == dw.FORM_ADDRX or dw.FORM_ADDRX1 <= form <= dw.FORM_ADDRX4 or form == dw.FORM_GNU_ADDR_INDEX


def is_offset_address(form: i64) -> bool:
    return form == dw.FORM_LLVM_ADDRX_OFFSET or form == ADDRESS_EXPRESSION


def is_address(form: i64) -> bool:
    return form == dw.FORM_ADDR or is_address_index(form) or is_offset_address(form)


def is_string_index(form: i64) -> bool:
    return dw.FORM_STRX1 <= form <= dw.FORM_STRX4 or form == dw.FORM_STRX or form == dw.FORM_GNU_STR_INDEX


def is_unit_reference(form: i64) -> bool:
    return dw.FORM_REF1 <= form <= dw.FORM_REF_UDATA
