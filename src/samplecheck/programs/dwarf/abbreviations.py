"""Abbreviations, and decoding or skipping the entry that one describes.

An abbreviation says what the scan does with each kind of entry, and how far to jump over it.
"""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from samplecheck.files.cursor import Cursor
from samplecheck.model.tables import ABSENT
from samplecheck.programs import dwarf as dw
from samplecheck.programs.dwarf.forms import (
    ADDRESS_EXPRESSION,
    VARIABLE_WIDTH,
    Encoding,
    is_unit_reference,
    read_value,
)

MAX_CODE: Final = 1 << 18
MAX_ATTRIBUTES: Final = 1024

# What the scan does with an entry.
SKIP: Final = 0
SKIP_SUBTREE: Final = 1  # nothing below it has code, and it says where its sibling is
FUNCTION: Final = 2
INLINED: Final = 3
CALL: Final = 4
CLASS: Final = 5  # it says where its sibling is

# What an entry reveals, mostly about the debug level of its unit. They are bits.
HAS_TYPES: Final = 1
HAS_DECLARATIONS: Final = 2  # start lines and linkage names
LISTS_CALLS: Final = 4  # GCC also claims to list all calls at levels where it lists none, so look for one
IS_FUNCTION: Final = 8

# What an abbreviation's attributes say by just being there. They are bits.
_ONLY_DECLARED: Final = 1
_TYPED: Final = 2
_NAMED_IN_FULL: Final = 4
_PLACED: Final = 8
_GIVES_SIBLING: Final = 16

# Added to an offset that counts from the start of a section in the dwz supplement.
IN_SUPPLEMENT: Final = 1 << 62

# The reader wants the value of each attribute that it has a name for, unless being there says it all.
_NAMED: Final = {number for name, number in vars(dw).items() if name.startswith("AT_")}
_WANTED: Final = _NAMED - {dw.AT_TYPE, dw.AT_PROTOTYPED, dw.AT_DECLARATION}
_IS_WANTED: Final = bytes([attribute in _WANTED for attribute in range(max(_WANTED) + 1)])


def _is_wanted(attribute: i64) -> bool:
    return 0 <= attribute < len(_IS_WANTED) and _IS_WANTED[attribute] != 0


def _sign_of(attribute: i64) -> i64:
    if attribute in (dw.AT_TYPE, dw.AT_PROTOTYPED):
        return _TYPED
    if attribute in (dw.AT_DECL_LINE, dw.AT_LINKAGE_NAME, dw.AT_MIPS_LINKAGE_NAME):
        return _NAMED_IN_FULL
    if attribute in (dw.AT_LOW_PC, dw.AT_RANGES):
        return _PLACED
    if attribute == dw.AT_SIBLING:
        return _GIVES_SIBLING
    return _ONLY_DECLARED if attribute == dw.AT_DECLARATION else i64(0)


class Attributes:
    """Of all abbreviations of a table: those that are wanted, or that must be read to find their end."""

    def __init__(self) -> None:
        self.gaps: vec[i64] = vec[i64]()  # the bytes of the others that come before it
        self.names: vec[i64] = vec[i64]()
        self.forms: vec[i64] = vec[i64]()
        self.widths: vec[i64] = vec[i64]()
        self.constants: vec[i64] = vec[i64]()
        self.gap: i64 = 0  # after the latest

    def read(self, cursor: Cursor, encoding: Encoding) -> i64:
        """Add those of one abbreviation, and return the signs of all that it has."""
        signs: i64 = 0
        self.gap = 0
        for _ in range(i64(MAX_ATTRIBUTES + 1)):
            name = cursor.uleb()
            form = cursor.uleb()
            if name == 0 and form == 0:
                return signs
            signs |= _sign_of(name)
            is_address = name in (dw.AT_LOW_PC, dw.AT_HIGH_PC, dw.AT_CALL_RETURN_PC, dw.AT_CALL_PC)
            if form == dw.FORM_EXPRLOC and is_address:
                form = ADDRESS_EXPRESSION
            width = encoding.width(form)
            constant = cursor.sleb() if form == dw.FORM_IMPLICIT_CONST else i64(0)
            if width == VARIABLE_WIDTH or _is_wanted(name):
                self.gaps = append(self.gaps, self.gap)
                self.names = append(self.names, name)
                self.forms = append(self.forms, form)
                self.widths = append(self.widths, width)
                self.constants = append(self.constants, constant)
                self.gap = 0
            else:
                self.gap += width
        raise cursor.error(f"an abbreviation has more than the limit of {MAX_ATTRIBUTES} attributes")


@mypyc_attr(acyclic=True)
class _Abbreviation:
    def __init__(self, cursor: Cursor, attributes: Attributes, encoding: Encoding) -> None:
        self.tag: i64 = cursor.uleb()
        self.has_children = cursor.u8() != 0
        self.attributes: Final = attributes
        self.first: i64 = len(attributes.names)
        signs = attributes.read(cursor, encoding)
        self.end: i64 = len(attributes.names)
        self.last_gap: i64 = attributes.gap
        self.marks: i64 = _marks(self.tag, signs) | (IS_FUNCTION if self.tag == dw.TAG_SUBPROGRAM else 0)
        self.action: i64 = _action(self.tag, signs)

    def width(self) -> i64:
        total = self.last_gap
        for at in range(self.first, self.end):
            if self.attributes.widths[at] == VARIABLE_WIDTH:
                return VARIABLE_WIDTH
            total += self.attributes.gaps[at] + self.attributes.widths[at]
        return total


def _marks(tag: i64, signs: i64) -> i64:
    if signs & _ONLY_DECLARED:
        return 0  # Clang describes the external functions that a unit calls at every level
    marks: i64 = LISTS_CALLS if tag == dw.TAG_CALL_SITE or tag == dw.TAG_GNU_CALL_SITE else 0
    # dwz moves types to units that are imported, and GCC's LTO leaves them with the origins of parameters.
    if tag == dw.TAG_IMPORTED_UNIT or tag == dw.TAG_FORMAL_PARAMETER or signs & _TYPED:
        marks |= HAS_TYPES
    if signs & _NAMED_IN_FULL:
        marks |= HAS_DECLARATIONS
    return marks


def _action(tag: i64, signs: i64) -> i64:
    if tag == dw.TAG_INLINED_SUBROUTINE:
        return INLINED
    if tag == dw.TAG_CALL_SITE or tag == dw.TAG_GNU_CALL_SITE:
        return CALL
    if tag == dw.TAG_SUBPROGRAM and signs & _PLACED:
        return FUNCTION
    if signs & _GIVES_SIBLING and (tag == dw.TAG_ENUMERATION_TYPE or tag == dw.TAG_SUBROUTINE_TYPE):
        return SKIP_SUBTREE
    if signs & _GIVES_SIBLING and (tag == dw.TAG_STRUCTURE_TYPE or tag == dw.TAG_CLASS_TYPE):
        return CLASS
    return SKIP


class AbbreviationTable:
    """Most entries only need to be jumped over. For those, the arrays, which go by code, are enough."""

    def __init__(self, cursor: Cursor, encoding: Encoding) -> None:
        self._by_code: list[_Abbreviation | None] = []
        # VARIABLE_WIDTH also where the code is not defined, or its entries must be looked at.
        self.jumps: vec[i64] = vec[i64]()
        self.marks: vec[i64] = vec[i64]()
        self.has_children: vec[bool] = vec[bool]()
        attributes = Attributes()
        while cursor.remaining():
            code = cursor.uleb()
            if code == 0:
                break
            if code < 0 or code > MAX_CODE:
                raise cursor.error(f"abbreviation code {code} is above the limit of {MAX_CODE}")
            while len(self._by_code) <= code:
                self._by_code.append(None)
                self.jumps = append(self.jumps, VARIABLE_WIDTH)
                self.marks = append(self.marks, 0)
                self.has_children = append(self.has_children, False)
            abbreviation = _Abbreviation(cursor, attributes, encoding)
            self._by_code[code] = abbreviation
            self.jumps[code] = abbreviation.width() if abbreviation.action == SKIP else VARIABLE_WIDTH
            self.marks[code] = abbreviation.marks
            self.has_children[code] = abbreviation.has_children

    def find(self, code: i64, entries: Cursor) -> _Abbreviation:
        abbreviation = self._by_code[code] if 0 <= code < len(self._by_code) else None
        if abbreviation is None:
            raise entries.error(f"abbreviation code {code} is not defined")
        return abbreviation


@mypyc_attr(acyclic=True)
class Value:
    """An attribute whose meaning depends on its form. The form is 0 when the entry lacks it."""

    def __init__(self) -> None:
        self.form: i64 = 0
        self.number: i64 = 0

    def set(self, form: i64, number: i64) -> None:
        self.form = form
        self.number = number


class Entry:
    """The attributes that matter of the entry that was read last. One object serves a whole scan."""

    def __init__(self) -> None:
        self.name: Final = Value()
        self.linkage_name: Final = Value()
        # The abstract origin, the specification or the callee. A reference within the unit
        # has become an offset in the section.
        self.origin: Final = Value()
        self.low_pc: Final = Value()
        self.high_pc: Final = Value()
        self.ranges: Final = Value()
        self.call_pc: Final = Value()
        self.decl_file: i64 = ABSENT
        self.decl_line: i64 = ABSENT
        self.call_line: i64 = 0
        self.discriminator: i64 = 0
        # Whatever else is wanted; kept only for the entry of a unit.
        self.others: dict[int, Value] | None = None

    def read(self, cursor: Cursor, abbreviation: _Abbreviation, encoding: Encoding) -> None:
        self.name.form = self.linkage_name.form = self.origin.form = 0
        self.low_pc.form = self.high_pc.form = self.ranges.form = self.call_pc.form = 0
        self.decl_file = self.decl_line = ABSENT
        self.call_line = self.discriminator = 0
        attributes = abbreviation.attributes
        for at in range(abbreviation.first, abbreviation.end):
            cursor.index += attributes.gaps[at]
            form = attributes.forms[at]
            if form == dw.FORM_IMPLICIT_CONST:
                number = attributes.constants[at]
            elif form == dw.FORM_INDIRECT:
                form = cursor.uleb()
                number = read_value(cursor, form, encoding.width(form))
            else:
                number = read_value(cursor, form, attributes.widths[at])
            self._keep(attributes.names[at], form, number, encoding)
        cursor.index += abbreviation.last_gap

    def origin_offset(self) -> i64:
        """The offset of the entry that this one refers to, or `ABSENT`."""
        form = self.origin.form
        if dw.FORM_REF_ADDR <= form <= dw.FORM_REF_UDATA:
            return self.origin.number
        if form == dw.FORM_GNU_REF_ALT or form == dw.FORM_REF_SUP4 or form == dw.FORM_REF_SUP8:
            return self.origin.number | IN_SUPPLEMENT
        return ABSENT

    def _keep(self, attribute: i64, form: i64, number: i64, encoding: Encoding) -> None:
        if attribute in (dw.AT_ABSTRACT_ORIGIN, dw.AT_SPECIFICATION, dw.AT_CALL_ORIGIN):
            self.origin.set(form, number + encoding.start if is_unit_reference(form) else number)
        elif attribute == dw.AT_CALL_LINE:
            self.call_line = number
        elif attribute == dw.AT_LOW_PC or attribute == dw.AT_CALL_RETURN_PC:
            self.low_pc.set(form, number)
        elif attribute == dw.AT_HIGH_PC:
            self.high_pc.set(form, number)
        elif attribute == dw.AT_RANGES:
            self.ranges.set(form, number)
        elif attribute == dw.AT_NAME:
            self.name.set(form, number)
        elif attribute == dw.AT_LINKAGE_NAME or attribute == dw.AT_MIPS_LINKAGE_NAME:
            self.linkage_name.set(form, number)
        elif attribute == dw.AT_DECL_FILE:
            self.decl_file = number
        elif attribute == dw.AT_DECL_LINE:
            self.decl_line = number
        elif attribute == dw.AT_GNU_DISCRIMINATOR:
            self.discriminator = number
        elif attribute == dw.AT_CALL_PC:
            self.call_pc.set(form, number)
        elif self.others is not None:
            value = Value()
            value.set(form, number)
            self.others[attribute] = value


def skip_entry(cursor: Cursor, abbreviation: _Abbreviation, encoding: Encoding) -> i64:
    """Return the offset of the entry's sibling, or `ABSENT` if it does not give one."""
    sibling: i64 = ABSENT
    attributes = abbreviation.attributes
    for at in range(abbreviation.first, abbreviation.end):
        cursor.index += attributes.gaps[at]
        form = attributes.forms[at]
        width = attributes.widths[at]
        if attributes.names[at] == dw.AT_SIBLING and is_unit_reference(form):
            sibling = encoding.start + read_value(cursor, form, width)
        elif width != VARIABLE_WIDTH:
            cursor.index += width
        elif form == dw.FORM_INDIRECT:
            form = cursor.uleb()
            read_value(cursor, form, encoding.width(form))
        else:
            read_value(cursor, form, width)
    cursor.index += abbreviation.last_gap
    return sibling
