"""Small edits to the bytes of an ELF file."""

import io

from elftools.elf.elffile import ELFFile


def section_range(data, name):
    section = ELFFile(io.BytesIO(data)).get_section_by_name(name)
    return range(section["sh_offset"], section["sh_offset"] + section["sh_size"])


def patched(data, name, offset, replacement):
    """With `replacement` written at `offset` of the section."""
    at = section_range(data, name)[offset]
    return data[:at] + replacement + data[at + len(replacement) :]


def units(data):
    return list(ELFFile(io.BytesIO(data)).get_dwarf_info().iter_CUs())
