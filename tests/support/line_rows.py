"""The rows of an ELF file's line tables, as (address, file, line, discriminator) by table offset."""

from elftools.elf.elffile import ELFFile

from samplecheck.files.access import open_file
from samplecheck.programs.dwarf.lines import LineHeader, LineRows
from samplecheck.programs.dwarf.units import CodeRanges, DebugFile
from samplecheck.programs.elf.container import ElfImage, as_address


def pyelftools_rows(path):
    tables = {}
    with path.open("rb") as stream:
        dwarf = ELFFile(stream).get_dwarf_info()
        for unit in dwarf.iter_CUs():
            states = [entry.state for entry in dwarf.line_program_for_CU(unit).get_entries() if entry.state]
            offset = unit.get_top_DIE().attributes["DW_AT_stmt_list"].value
            tables[offset] = [
                (state.address, state.file, state.line, state.discriminator) for state in states
            ]
    return tables


def our_rows(path, offsets):
    file = DebugFile(ElfImage(open_file(str(path))).section)
    tables = {}
    for offset in offsets:
        rows = LineRows(LineHeader(file, offset, ""), CodeRanges([]))
        columns = (map(as_address, rows.addresses), rows.files, rows.lines, rows.discriminators)
        tables[offset] = list(zip(*columns, strict=True))[: rows.size]
    return tables
