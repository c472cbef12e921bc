"""Decoding and skipping one debugging information entry."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from samplecheck.files.cursor import Cursor
from samplecheck.model.tables import ABSENT
from samplecheck.programs.dwarf import constants as dw
from samplecheck.programs.dwarf.abbreviations import Abbreviation
from samplecheck.programs.dwarf.forms import VARIABLE_WIDTH, Encoding, is_unit_reference, read_value

# Added to an offset that counts from the start of a section in the dwz supplement.
IN_SUPPLEMENT: Final = 1 << 62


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

    def read(self, cursor: Cursor, abbreviation: Abbreviation, encoding: Encoding) -> None:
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


def skip_entry(cursor: Cursor, abbreviation: Abbreviation, encoding: Encoding) -> i64:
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
