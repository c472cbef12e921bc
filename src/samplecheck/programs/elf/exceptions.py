"""Where exceptions land: `.eh_frame` leads from a function to its table of call sites."""

from samplecheck.files.cursor import Cursor
from samplecheck.programs.elf.container import ElfImage, as_address

# The DW_EH_PE encodings of a pointer. The low bits give its form.
_OMITTED = 0xFF
_FORM_MASK = 0x0F
_PC_RELATIVE = 0x10
_ULEB, _SLEB = 0x01, 0x09
_SIGNED = 0x08
_WIDTHS = {0x00: 8, 0x02: 2, 0x03: 4, 0x04: 8, 0x0A: 2, 0x0B: 4, 0x0C: 8}

_LONGEST_HEADER = 32


class ExceptionTables:
    """pyelftools would also decode every unwinding instruction, which takes seconds on a large file."""

    def __init__(self, image: ElfImage) -> None:
        self._image = image
        self._tables: dict[int, int] = {}
        for header in image.headers:
            if header.name == ".eh_frame":
                self._read_frames(header.address, image.bytes_at(header.address, header.size))

    def landing_pads(self, start: int) -> list[tuple[int, int, int]]:
        table = self._tables.get(start)
        if table is None:
            return []
        cursor = Cursor(self._image.bytes_at(table, _LONGEST_HEADER), ".gcc_except_table")
        encoding = cursor.u8()
        pads_start = start if encoding == _OMITTED else _pointer(cursor, encoding, table)
        if cursor.u8() != _OMITTED:
            cursor.uleb()  # where the caught types are
        encoding = cursor.u8()
        length = as_address(cursor.uleb())
        cursor = Cursor(self._image.bytes_at(table + cursor.tell(), length), cursor.name)
        pads = []
        while cursor.remaining():
            first, size, pad = (_number(cursor, encoding) for _ in range(3))
            cursor.uleb()  # the action
            if pad:
                pads.append((start + first, start + first + size, pads_start + pad))
        return pads

    def _read_frames(self, address: int, data: bytes) -> None:
        cursor = Cursor(data, ".eh_frame")
        encodings: dict[int, tuple[int, int] | None] = {}
        while cursor.remaining() and (length := cursor.u32()):
            body = cursor.tell()
            to_common_entry = cursor.u32()
            if to_common_entry == 0:
                encodings[body - 4] = _pointer_encodings(cursor)
            elif found := encodings.get(body - to_common_entry):
                of_code, of_table = found
                start = _pointer(cursor, of_code, address)
                _number(cursor, of_code)  # the size of the code
                cursor.uleb()  # the size of what follows
                if table := _pointer(cursor, of_table, address):
                    self._tables[start] = table
            cursor.seek(body + length)


def _pointer_encodings(cursor: Cursor) -> tuple[int, int] | None:
    """How the functions of a common entry point to their code and their table, if they have one."""
    cursor.u8()  # the version
    augmentation = cursor.cstring().decode("latin-1")
    if "L" not in augmentation:
        return None
    for _ in ("code alignment", "data alignment", "return register", "size of what follows"):
        cursor.uleb()
    encodings = {"R": 0}
    for letter in augmentation:
        if letter in "LPR":
            encodings[letter] = cursor.u8()
        if letter == "P":
            _number(cursor, encodings[letter])  # the personality routine
    return None if encodings["L"] == _OMITTED else (encodings["R"], encodings["L"])


def _pointer(cursor: Cursor, encoding: int, loaded_at: int) -> int:
    place = loaded_at + cursor.tell()
    value = _number(cursor, encoding)
    return as_address(place + value if value and encoding & _PC_RELATIVE else value)


def _number(cursor: Cursor, encoding: int) -> int:
    form = encoding & _FORM_MASK
    if form in (_ULEB, _SLEB):
        return cursor.uleb() if form == _ULEB else cursor.sleb()
    if form not in _WIDTHS:
        raise cursor.error(f"unknown pointer encoding {encoding:#x}")
    return int.from_bytes(cursor.take(_WIDTHS[form]), "little", signed=bool(form & _SIGNED))
