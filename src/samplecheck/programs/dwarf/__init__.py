"""The DWARF reader: line tables, inline scopes and call sites, one unit at a time."""
