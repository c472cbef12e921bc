"""ELF files with DWARF."""
