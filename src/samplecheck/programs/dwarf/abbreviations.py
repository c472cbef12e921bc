"""Abbreviations: what the scan does with each kind of entry, and how far to jump over it."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from samplecheck.files.cursor import Cursor
from samplecheck.programs.dwarf import constants as dw
from samplecheck.programs.dwarf.forms import ADDRESS_EXPRESSION, VARIABLE_WIDTH, Encoding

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


def _is_wanted(attribute: i64) -> bool:
    return attribute in (
        dw.AT_NAME,
        dw.AT_LINKAGE_NAME,
        dw.AT_MIPS_LINKAGE_NAME,
        dw.AT_DECL_FILE,
        dw.AT_DECL_LINE,
        dw.AT_ABSTRACT_ORIGIN,
        dw.AT_SPECIFICATION,
        dw.AT_CALL_ORIGIN,
        dw.AT_LOW_PC,
        dw.AT_HIGH_PC,
        dw.AT_RANGES,
        dw.AT_CALL_LINE,
        dw.AT_GNU_DISCRIMINATOR,
        dw.AT_CALL_RETURN_PC,
        dw.AT_CALL_PC,
        dw.AT_SIBLING,
        dw.AT_STMT_LIST,
        dw.AT_COMP_DIR,
        dw.AT_PRODUCER,
        dw.AT_STR_OFFSETS_BASE,
        dw.AT_ADDR_BASE,
        dw.AT_GNU_ADDR_BASE,
        dw.AT_RNGLISTS_BASE,
        dw.AT_LANGUAGE,
        dw.AT_DWO_NAME,
        dw.AT_GNU_DWO_NAME,
        dw.AT_GNU_DWO_ID,
        dw.AT_GNU_RANGES_BASE,
    )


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
class Abbreviation:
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
        self._by_code: list[Abbreviation | None] = []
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
            abbreviation = Abbreviation(cursor, attributes, encoding)
            self._by_code[code] = abbreviation
            self.jumps[code] = abbreviation.width() if abbreviation.action == SKIP else VARIABLE_WIDTH
            self.marks[code] = abbreviation.marks
            self.has_children[code] = abbreviation.has_children

    def find(self, code: i64, entries: Cursor) -> Abbreviation:
        abbreviation = self._by_code[code] if 0 <= code < len(self._by_code) else None
        if abbreviation is None:
            raise entries.error(f"abbreviation code {code} is not defined")
        return abbreviation
