"""What the symbol table says about functions and source files."""

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property

from samplecheck.errors import SamplecheckError
from samplecheck.model.names.suffixes import is_part
from samplecheck.model.tables import decode_name
from samplecheck.programs.elf.container import DAMAGED_REMEDY, MAX_TABLE_SIZE, ElfImage, as_address

_STT_FUNC = 2
_STT_FILE = 4
_STT_GNU_IFUNC = 10
_TYPE_MASK = 0xF
_BINDING_SHIFT = 4
_STB_GLOBAL = 1
_STB_WEAK = 2
_SHN_UNDEF = 0
# The lowest bit of a function's address selects Thumb, MIPS16 or microMIPS.
_HAS_MODE_BIT = ("EM_ARM", "EM_MIPS")

# Defined by a build with `-enable-fs-discriminator`.
_FLOW_SENSITIVE_MARK = b"__llvm_fs_discriminator__\0"


@dataclass
class Symbols:
    functions: dict[int, list[str]] = field(default_factory=dict)
    """The names at each address."""
    sizes: dict[int, int] = field(default_factory=dict)
    imports: set[str] = field(default_factory=set)
    externals: dict[int, str] = field(default_factory=dict)
    """The imports of an object file, by the spare addresses that its calls now go to."""
    source_files: list[str] = field(default_factory=list)
    flow_sensitive: bool = False
    has_locals: bool = False
    has_descriptors: bool = False
    weak: set[str] = field(default_factory=set)
    strong: set[str] = field(default_factory=set)
    """The external functions of an object file."""

    @cached_property
    def addresses(self) -> dict[str, int]:
        return {name: address for address, names in self.functions.items() for name in names}


def read_symbols(image: ElfImage, debug_image: ElfImage | None = None) -> Symbols:
    """Stripping moves the full table to the debug file."""
    home = debug_image if debug_image and not image.table("SHT_SYMTAB") else image
    table = home.table("SHT_SYMTAB")
    symbols = Symbols(has_locals=table is not None)
    if table is None:
        home, table = image, image.table("SHT_DYNSYM")
    if table is None or table.link >= len(home.headers):
        return symbols
    strings = home.contents(home.headers[table.link]) + b"\0"
    symbols.flow_sensitive = _FLOW_SENSITIVE_MARK in strings
    descriptors = next((header for header in image.headers if header.name == ".opd"), None)
    symbols.has_descriptors = descriptors is not None
    name_bytes = 0
    is_object = image.is_object
    for name_at, info, section, value, size in home.symbols(table):
        kind = info & _TYPE_MASK
        if section != _SHN_UNDEF and kind not in (_STT_FUNC, _STT_GNU_IFUNC, _STT_FILE):
            continue
        end = strings.find(b"\0", name_at)
        if end <= name_at:
            continue
        name_bytes += end - name_at  # names can overlap
        if name_bytes > MAX_TABLE_SIZE:
            raise SamplecheckError(
                f"the names of the symbols exceed the limit of {MAX_TABLE_SIZE >> 20} MiB",
                remedy=DAMAGED_REMEDY,
                path=home.file.path,
                position=table.name,
            )
        name = decode_name(strings[name_at:end])
        if kind == _STT_FILE:
            symbols.source_files.append(name)
            continue
        name = name.partition("@")[0]  # some linkers append the symbol's version
        if section == _SHN_UNDEF:
            symbols.imports.add(name)
            if is_object:
                symbols.externals[value] = name
            continue
        if is_object and info >> _BINDING_SHIFT in (_STB_GLOBAL, _STB_WEAK):
            (symbols.weak if info >> _BINDING_SHIFT == _STB_WEAK else symbols.strong).add(name)
        if image.machine in _HAS_MODE_BIT:
            value &= ~1
        elif descriptors and 0 <= value - descriptors.address < descriptors.size:
            # In the first PPC64 ABI, a function's symbol is at a descriptor that points to the code.
            value = int.from_bytes(image.bytes_at(value, 8), "big") or value
        symbols.functions.setdefault(as_address(value), []).append(name)
        symbols.sizes[as_address(value)] = size
    return symbols


class Overrides:
    """Weak definitions that give way to strong ones. Their code and debug information stay, but never run."""

    def __init__(self, symbols: Symbols, strong_elsewhere: frozenset[str]) -> None:
        self._symbols = symbols
        # Those of an object that another target overrides.
        self.names = strong_elsewhere & symbols.weak
        # Where local symbols were discarded, or symbols are not at the code, live code lacks one too.
        self._marks_live_code = bool(symbols.source_files) and not symbols.has_descriptors

    def is_overridden(self, name: str, extents: list[tuple[int, int]]) -> bool:
        """Whether the function that is described at these addresses is not the one that its name leads to."""
        if extents[0][0] in self._symbols.functions or not self._marks_live_code:
            return name in self.names
        # Padding for patches may come before the symbol, and the entry need not be in the first range.
        starts = self._starts
        has_symbol = any(bisect_left(starts, start) < bisect_left(starts, end) for start, end in extents)
        return name in (self.names if has_symbol else self._symbols.addresses)

    def precedes_override(self, name: str, start: int) -> bool:
        """Of an overridden function. A linker keeps the order of its inputs."""
        return name in self.names or start < self._symbols.addresses[name]

    @cached_property
    def _starts(self) -> list[int]:
        """A cold part keeps its symbol, which is local."""
        return sorted(at for at, names in self._symbols.functions.items() if not is_part(names[0]))
