"""Abbreviations, each turned into a plan for reading or skipping its entries."""

from typing import Final

from mypy_extensions import i64

from samplecheck.scan.cursor import Cursor
from samplecheck.scan.dwarf import constants as dw
from samplecheck.scan.dwarf.forms import VARIABLE_WIDTH, Encoding

MAX_CODE: Final = 1 << 18
MAX_ATTRIBUTES: Final = 1024

# What the scan does with an entry.
SKIP: Final = 0
SKIP_SUBTREE: Final = 1  # nothing below it has code, and it says where its sibling is
FUNCTION: Final = 2
INLINED: Final = 3
CALL: Final = 4

# What an entry reveals about the debug level of its unit. They are bits.
HAS_TYPES: Final = 1
HAS_DECLARATIONS: Final = 2  # start lines and linkage names
LISTS_CALLS: Final = 4

_WANTED: Final = frozenset(
    [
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
    ]
)
_CALLS_LISTED: Final = frozenset(
    [dw.AT_CALL_ALL_CALLS, dw.AT_CALL_ALL_TAIL_CALLS, dw.AT_GNU_ALL_CALL_SITES, dw.AT_GNU_ALL_TAIL_CALL_SITES]
)


class Step:
    """Jump over `gap` bytes, then read one attribute."""

    def __init__(self, attribute: i64, form: i64, width: i64, constant: i64) -> None:
        self.gap: i64 = 0
        self.attribute = attribute
        self.form = form
        self.width = width
        self.constant = constant


class Plan:
    """Visits the attributes that are wanted or have no fixed width, and jumps over the rest."""

    def __init__(self, attributes: list[Step], wanted: frozenset[int]) -> None:
        self.steps: list[Step] = []
        self.last_gap: i64 = 0
        for attribute in attributes:
            if attribute.width == VARIABLE_WIDTH or attribute.attribute in wanted:
                step = Step(attribute.attribute, attribute.form, attribute.width, attribute.constant)
                step.gap = self.last_gap
                self.steps.append(step)
                self.last_gap = 0
            else:
                self.last_gap += attribute.width


class Abbreviation:
    def __init__(self, tag: i64, has_children: bool, attributes: list[Step]) -> None:
        names = {int(attribute.attribute) for attribute in attributes}
        self.tag = tag
        self.has_children = has_children
        self.marks: i64 = _marks(tag, names)
        self.action: i64 = _action(tag, names)
        self.read_plan = Plan(attributes, _WANTED)
        self.skip_plan = Plan(attributes, frozenset([dw.AT_SIBLING] if self.action == SKIP_SUBTREE else []))


def _marks(tag: i64, attributes: set[int]) -> i64:
    if dw.AT_DECLARATION in attributes:
        return 0  # Clang describes the external functions that a unit calls at every level
    marks: i64 = 0 if attributes.isdisjoint(_CALLS_LISTED) else LISTS_CALLS
    # dwz moves types to units that are imported, and GCC's LTO leaves them with the origins of parameters.
    is_typed = tag == dw.TAG_IMPORTED_UNIT or tag == dw.TAG_FORMAL_PARAMETER
    if is_typed or dw.AT_TYPE in attributes or dw.AT_PROTOTYPED in attributes:
        marks |= HAS_TYPES
    if not attributes.isdisjoint([dw.AT_DECL_LINE, dw.AT_LINKAGE_NAME, dw.AT_MIPS_LINKAGE_NAME]):
        marks |= HAS_DECLARATIONS
    return marks


def _action(tag: i64, attributes: set[int]) -> i64:
    if tag == dw.TAG_INLINED_SUBROUTINE:
        return INLINED
    if tag == dw.TAG_CALL_SITE or tag == dw.TAG_GNU_CALL_SITE:
        return CALL
    if tag == dw.TAG_SUBPROGRAM and (dw.AT_LOW_PC in attributes or dw.AT_RANGES in attributes):
        return FUNCTION
    if dw.AT_SIBLING in attributes and (tag == dw.TAG_ENUMERATION_TYPE or tag == dw.TAG_SUBROUTINE_TYPE):
        return SKIP_SUBTREE
    return SKIP


class AbbreviationTable:
    def __init__(self, cursor: Cursor, encoding: Encoding) -> None:
        self._by_code: list[Abbreviation | None] = []
        while cursor.remaining():
            code = cursor.uleb()
            if code == 0:
                break
            if code < 0 or code > MAX_CODE:
                raise cursor.error(f"abbreviation code {code} is above the limit of {MAX_CODE}")
            tag = cursor.uleb()
            has_children = cursor.u8() != 0
            while len(self._by_code) <= code:
                self._by_code.append(None)
            self._by_code[code] = Abbreviation(tag, has_children, _read_attributes(cursor, encoding))

    def find(self, code: i64, entries: Cursor) -> Abbreviation:
        abbreviation = self._by_code[code] if 0 <= code < len(self._by_code) else None
        if abbreviation is None:
            raise entries.error(f"abbreviation code {code} is not defined")
        return abbreviation


def _read_attributes(cursor: Cursor, encoding: Encoding) -> list[Step]:
    attributes: list[Step] = []
    while True:
        attribute = cursor.uleb()
        form = cursor.uleb()
        if attribute == 0 and form == 0:
            return attributes
        if len(attributes) == MAX_ATTRIBUTES:
            raise cursor.error(f"an abbreviation has more than the limit of {MAX_ATTRIBUTES} attributes")
        constant: i64 = cursor.sleb() if form == dw.FORM_IMPLICIT_CONST else 0
        attributes.append(Step(attribute, form, encoding.width(form), constant))
