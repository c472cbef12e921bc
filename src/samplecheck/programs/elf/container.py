"""The ELF container: its header and its sections."""

from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection

from samplecheck.errors import SamplecheckError
from samplecheck.model.tables import decode_name
from samplecheck.programs.files import TargetFile
from samplecheck.scan.cursor import Section

DAMAGED_REMEDY = "copy or build the file again"


@dataclass(frozen=True, slots=True)
class SectionHeader:
    name: str
    type: str
    flags: int
    address: int
    offset: int
    size: int
    link: int

    @property
    def is_code(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_EXECINSTR)

    @property
    def is_stored(self) -> bool:
        return self.type not in ("SHT_NOBITS", "SHT_NULL")


class ElfImage:
    """Addresses here are unsigned; the compiled scanner holds their bits (see `as_bits`)."""

    def __init__(self, file: TargetFile) -> None:
        self.file = file
        self.build_id: str | None = None
        try:
            with Path(file.path).open("rb") as stream:
                self._read_headers(ELFFile(stream))
        except (ELFError, OSError, OverflowError, ValueError) as error:
            raise SamplecheckError(
                f"the ELF file is cut off or damaged ({error})",
                remedy=DAMAGED_REMEDY,
                path=file.path,
                position="ELF headers",
            ) from None
        for header in self.headers:
            if header.is_stored and header.offset + header.size > file.size:
                raise SamplecheckError(
                    f"the file is cut off after {file.size} bytes",
                    remedy=DAMAGED_REMEDY,
                    path=file.path,
                    position=header.name,
                )
        self._by_name = {header.name: header for header in self.headers if header.is_stored}

    def _read_headers(self, elf: ELFFile) -> None:
        self.kind: str = elf["e_type"]
        self.machine: str = str(elf["e_machine"])
        self.architecture: str = elf.get_machine_arch()
        self.is_64_bit: bool = elf.elfclass == 64
        self.big_endian: bool = not elf.little_endian
        self.headers: list[SectionHeader] = []
        for section in elf.iter_sections():
            fields = ("sh_type", "sh_flags", "sh_addr", "sh_offset", "sh_size", "sh_link")
            self.headers.append(SectionHeader(section.name, *(section[field] for field in fields)))
            if isinstance(section, NoteSection) and section.name == ".note.gnu.build-id":
                self.build_id = next((note["n_desc"] for note in section.iter_notes()), None)

    def section(self, name: str) -> Section:
        """An empty section if there is none of that name."""
        header = self._by_name.get(name)
        start, size = (header.offset, header.size) if header else (0, 0)
        return Section(name, size, lambda at, length: self.file.read(start + at, length), self.big_endian)

    def contents(self, header: SectionHeader) -> bytes:
        return self.file.read(header.offset, header.size) if header.is_stored else b""

    def bytes_at(self, address: int, length: int) -> bytes:
        """What is loaded at `address`, up to the end of its section."""
        for header in self.headers:
            inside = address - header.address
            if header.flags & SH_FLAGS.SHF_ALLOC and header.is_stored and 0 <= inside < header.size:
                return self.file.read(header.offset + inside, min(length, header.size - inside))
        return b""

    def code_ranges(self) -> list[tuple[int, int]]:
        return [(h.address, h.address + h.size) for h in self.headers if h.is_code and h.size]

    def comments(self) -> list[str]:
        """The compilers and linkers that signed the file. Stripping leaves them in."""
        header = self._by_name.get(".comment")
        return [decode_name(text) for text in self.contents(header).split(b"\0") if text] if header else []


def as_bits(address: int) -> int:
    """An unsigned 64-bit address as the signed number with the same bits."""
    return (address + (1 << 63)) % (1 << 64) - (1 << 63)


def as_address(bits: int) -> int:
    return bits % (1 << 64)
